"""Postman's dynamic variables, such as `{{$guid}}`, as expressions that give values of the same form."""

from __future__ import annotations

from .logic.terms import Formula

_WORD = "nonce(8, 'abcdefghijklmnopqrstuvwxyz')"
_NAME = f"{_WORD} | capitalize"
_FILE = f"{_WORD} ~ '.txt'"
_HEX = "'0123456789abcdef'"
_ISO = "'%Y-%m-%dT%H:%M:%S.000Z'"


def _digits(count: int) -> str:
    return f"nonce({count}, '123456789')"


def _repeated(code: str, count: int, separator: str) -> str:
    return f" ~ '{separator}' ~ ".join([code] * count)


def _one_of(words: str) -> str:
    return f"{words.split()} | random"


# Each key lists variables by their names without `$random`.
_RANDOM_TEXT = {
    "UUID": "uuid4()",
    "AlphaNumeric": "nonce(1, 'abcdefghijklmnopqrstuvwxyz0123456789')",
    "Password": "nonce(15)",
    "Email ExampleEmail": f"{_WORD} ~ '@example.com'",
    "UserName Word Noun Verb Ingverb Adjective LoremWord DomainWord DatabaseColumn": _WORD,
    "BsAdjective BsBuzz BsNoun CatchPhraseAdjective CatchPhraseDescriptor CatchPhraseNoun": _WORD,
    "FirstName LastName City Country Department Product ProductAdjective ProductMaterial": _NAME,
    "JobDescriptor JobArea JobType CurrencyName": _NAME,
    "FullName StreetName CompanyName ProductName JobTitle BankAccountName": _repeated(_NAME, 2, " "),
    "Words LoremWords Bs CatchPhrase Phrase": _repeated(_WORD, 3, " "),
    "LoremSentence LoremSentences LoremParagraph LoremParagraphs LoremText LoremLines": (
        f"{_NAME} ~ ' ' ~ {_repeated(_WORD, 2, ' ')} ~ '.'"
    ),
    "LoremSlug": _repeated(_WORD, 3, "-"),
    "StreetAddress": f"{_digits(3)} ~ ' ' ~ {_NAME} ~ ' Street'",
    "PhoneNumber": f"{_repeated(_digits(3), 2, '-')} ~ '-' ~ {_digits(4)}",
    "PhoneNumberExt": f"{_digits(2)} ~ '-' ~ {_repeated(_digits(3), 2, '-')} ~ '-' ~ {_digits(4)}",
    "BankAccount": _digits(8),
    "CreditCardMask": _digits(4),
    "Price": f"{_digits(3)} ~ '.00'",
    "Latitude Longitude": f"(range(-89, 90) | random) ~ '.' ~ {_digits(4)}",
    "Semver": _repeated(_digits(1), 3, "."),
    "IP": "'192.0.2.' ~ (range(1, 255) | random)",
    "IPV6": f"'2001:db8::' ~ nonce(4, {_HEX})",
    "MACAddress": _repeated(f"nonce(2, {_HEX})", 6, ":"),
    "HexColor": f"'#' ~ nonce(6, {_HEX})",
    "DomainName": f"{_WORD} ~ '.example'",
    "Url": f"'https://' ~ {_WORD} ~ '.example'",
    "ImageUrl AvatarImage AbstractImage AnimalsImage BusinessImage CatsImage CityImage FoodImage NightlifeImage "
    "FashionImage PeopleImage NatureImage SportsImage TransportImage": f"'https://' ~ {_WORD} ~ '.example/a.jpg'",
    "FileName CommonFileName": _FILE,
    "FilePath": f"'/tmp/' ~ {_FILE}",
    "DirectoryPath": f"'/tmp/' ~ {_WORD}",
    "UserAgent": f"'Mozilla/5.0 (' ~ {_WORD} ~ ')'",
    "DatePast": "format_ts(offset_ts(days=-(range(1, 365) | random)), '%a %b %d %Y %H:%M:%S GMT+0000')",
    "DateRecent": "format_ts(offset_ts(hours=-(range(1, 24) | random)), '%a %b %d %Y %H:%M:%S GMT+0000')",
    "DateFuture": "format_ts(offset_ts(days=range(1, 365) | random), '%a %b %d %Y %H:%M:%S GMT+0000')",
    "Color": _one_of("red green blue yellow"),
    "Locale": _one_of("en de fr ja"),
    "CountryCode": _one_of("US DE FR JP"),
    "CurrencyCode": _one_of("USD EUR GBP JPY"),
    "CurrencySymbol": _one_of("$ € £"),
    "Month": _one_of("January April July October"),
    "Weekday": _one_of("Monday Wednesday Friday Sunday"),
    "NamePrefix": _one_of("Mr. Ms. Dr."),
    "NameSuffix": _one_of("Jr. Sr. PhD"),
    "CompanySuffix": _one_of("Inc LLC Group"),
    "Abbreviation": _one_of("HTTP SQL XML"),
    "Protocol": _one_of("http https"),
    "DomainSuffix": _one_of("com org net"),
    "TransactionType": _one_of("deposit withdrawal payment invoice"),
    "MimeType": _one_of("text/plain image/png application/pdf"),
    "FileType CommonFileType": _one_of("text image audio video"),
    "FileExt CommonFileExt": _one_of("txt png pdf"),
}

DYNAMIC_VARIABLES = {
    "$guid": Formula("uuid4()", kind="string", is_volatile=True),
    "$timestamp": Formula("now_s()", kind="number", is_volatile=True),
    "$isoTimestamp": Formula(f"format_ts(now_s(), {_ISO})", kind="string", is_volatile=True),
    "$randomInt": Formula("range(1001) | random", kind="number", is_volatile=True),
    "$randomBoolean": Formula("[true, false] | random", kind="boolean", is_volatile=True),
} | {
    f"$random{name}": Formula(code, kind="string", is_volatile=True)
    for names, code in _RANDOM_TEXT.items()
    for name in names.split()
}
