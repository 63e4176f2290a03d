"""Which names hold a secret. A name is judged by its words, so `DB_PASS` holds one and `passenger` does not."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Sequence
from itertools import pairwise


def _table(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These also count at the end of a longer word, since names such as PGPASSWORD and JSESSIONID are run together.
_ENDINGS = (
    *("password", "passwd", "pwd", "passphrase", "secret", "token", "authorization", "cookie"),
    *("sessid", "密码", "口令", "密钥", "秘钥", "私钥", "令牌", "授权码"),
)
SECRET_WORDS = _table(
    "pass pw passcode passwords secrets tokens cookies credential credentials creds jwt jwts bearer sid csrf xsrf otp"
    " totp psw pswd mnemonic authorisation dbpass userpass adminpass rootpass keypass storepass passwordhash"
).union(_ENDINGS)
# `key` is too common to count alone, as in `sort_key`. It counts beside one of these.
_KINDS_OF_KEY = _table(
    "api access secret private priv signing sign auth subscription encryption master session client consumer app"
    " shared license hmac aes ssh functions application account service admin deploy webhook crypto cipher decryption"
    " rsa tls ssl"
)
# Right before `key`, these make it an ordinary one again, as in `api_cache_key`.
_ORDINARY_KEYS = _table("sort cache idempotency partition foreign routing object group")
_SECRET_PHRASES = (
    *(("session", "id"), ("auth", "header"), ("code", "verifier"), ("client", "assertion")),
    *(("auth", "code"), ("device", "code"), ("recovery", "code"), ("recovery", "codes"), ("backup", "codes")),
)
# The rarer word of each phrase that has no secret word or section in it.
_OTHER_STEMS = _table("key verifier assertion device recovery backup")
# An object's name and a key of it that make a secret's name together.
_SECRET_PAIRS = {("session", "id"), *((kind, "key") for kind in _table("api auth session signing encryption ssh"))}
# A header's name arrives in lower case, which runs the words of `signingKey` together.
_RUN_TOGETHER = (*(f"{kind}key" for kind in _KINDS_OF_KEY), *map("".join, _SECRET_PHRASES))
# As the last word, these name a credential if they hold text, and a mere section if they hold an object.
_SECTIONS = _table("auth authentication session")

# A name that ends in one of these tells something about a secret, as `token_type` does, and is not the secret.
_PROPERTIES = _table(
    "type kind name username label description status state error message format algorithm alg version scope"
    " scopes method methods mode policy rules strength required enabled supported field issuer audience region"
    " count length len size limit rate usage used remaining details age ttl lifetime timeout expires expiry"
    " expiration exp expiresin at date time seconds minutes days ms domain path samesite index"
    " symbol balance price percentage consent"
)
# These say where a secret is kept. Inside an object of secrets they count for nothing: a URL there may be the secret.
_PLACES = _table("url uri endpoint file dir arn")
# Language models count their tokens.
_COUNTING = _table("max min total num number prompt completion input output cached reasoning remaining")
_ORDINARY_PHRASES = (("summary", "pass"), ("token", "id"), ("key", "id"))
# These only say where a list goes on.
_CURSORS = _table("pagetoken nextpagetoken paginationtoken continuationtoken nextcontinuationtoken")
# Nothing, a boolean, or a placeholder of the op `matches`.
_ORDINARY_VALUE = re.compile(
    r"(?i)|true|false|null|none|<(?:any|string|number|integer|boolean|array|object|uuid|datetime|regex .*)\??>"
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")


def words_of(name: str) -> tuple[str, ...]:
    """Split a name in snake, kebab or camel case into lower-case words. Digits are words of their own."""
    return tuple(word.lower() for word in _WORD.findall(name))


def _has_phrase(words: Sequence[str], phrase: Sequence[str]) -> bool:
    return any(words[at : at + len(phrase)] == phrase for at in range(len(words)))


def _is_property(words: tuple[str, ...]) -> bool:
    return "".join(words[-1:]) in _PROPERTIES or "".join(words[-2:]) in _PROPERTIES


def _name_a_secret_key(words: tuple[str, ...]) -> bool:
    if "public" in words or _KINDS_OF_KEY.isdisjoint(words):
        return False
    return any(word in ("key", "keys") and before not in _ORDINARY_KEYS for before, word in pairwise(("", *words)))


def _are_secret(words: tuple[str, ...]) -> bool:
    if not words or _is_property(words) or words[-1] in _PLACES:
        return False
    if words[-2:] in _ORDINARY_PHRASES:
        return words[-3:] == ("access", "key", "id")  # half of a login at AWS
    if "tokens" in words and not _COUNTING.isdisjoint(words):
        return False
    if words[-1] in _SECTIONS or any(word in SECRET_WORDS or word.endswith(_ENDINGS) for word in words):
        return True
    if _name_a_secret_key(words) or any(joined in word for word in words for joined in _RUN_TOGETHER):
        return True
    return any(_has_phrase(words, phrase) for phrase in _SECRET_PHRASES)


class Names:
    """The names that hold a secret: those of the tables above, and the user's own."""

    def __init__(self, extra: Collection[str] = ()) -> None:
        self._extra = [words for words in map(words_of, extra) if words]
        # Every secret name holds one of these in lower case, so text without any needs no closer look.
        self.stems = SECRET_WORDS | _SECTIONS | _OTHER_STEMS | {words[0] for words in self._extra}
        # Requests repeat the same few names.
        self.is_secret = functools.lru_cache(10_000)(self._is_secret)
        self.is_secret_key = functools.lru_cache(10_000)(self._is_secret_key)

    def _is_secret(self, name: str) -> bool:
        words = words_of(name)
        if self._is_listed(words):
            return True
        # Case may be mixed at random, as in `passWord`, which splits a word in two.
        return "".join(words) not in _CURSORS and (_are_secret(words) or name.lower().endswith(_ENDINGS))

    def _is_listed(self, words: tuple[str, ...]) -> bool:
        return any(_has_phrase(words, phrase) or "".join(phrase) in words for phrase in self._extra)

    def _is_secret_key(self, key: str, parent: str, parent_is_secret: bool) -> bool:
        """Return whether a key holds a secret, given the name of the object that it is in."""
        if (parent, key) in _ORDINARY_PHRASES and not parent_is_secret:
            return False
        if self.is_secret(key) or is_login(key, parent) or (parent.lower(), key.lower()) in _SECRET_PAIRS:
            return True
        if not parent_is_secret or is_section(parent):
            return False
        # The keys of `cookies` are names that a server chose, so none of them is a property.
        return parent.lower().endswith("cookies") or not _is_property(words_of(key))

    def is_secret_path(self, keys: Sequence[str]) -> bool:
        """Return whether a path leads to a secret. Its suffixes stand among the keys, as in `("token", "|len")`."""
        parent, is_secret = "", False
        for key in keys:
            if key in ("|len", "|keys", "|jwt"):
                parent, is_secret = "", False
            elif not key.startswith("|") and not key.lstrip("-").isdigit():
                parent, is_secret = key, self.is_secret_key(key, parent, is_secret)
        return is_secret


def is_login(key: str, parent: str) -> bool:
    """Return whether a key holds the pair of a user name and a password."""
    return parent == "auth" and key in ("basic", "digest")


def is_section(name: str) -> bool:
    """Return whether an object of this secret name, such as `auth`, has ordinary fields too."""
    return not _SECTIONS.isdisjoint(words_of(name)[-1:])


def is_ordinary_value(name: str, text: str) -> bool:
    """Return whether a value is plainly no secret, whatever its name says."""
    return _ORDINARY_VALUE.fullmatch(text) is not None or (text.isdigit() and name.lower().endswith("tokens"))


BUILT_IN_NAMES = Names()


def is_secret_name(name: str) -> bool:
    """Return whether a field, header or variable of this name holds a secret, by the built-in tables alone."""
    return BUILT_IN_NAMES.is_secret(name)
