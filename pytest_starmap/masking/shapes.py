"""Finds the secrets that show in free text, by their own form or by the name before them.

A server chooses this text, so every pattern must take time in proportion to it. Each repeat is therefore bounded, or
is possessive and stops at a character that the pattern itself starts with.
"""

from __future__ import annotations

import functools
import re
import string
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .names import BUILT_IN_NAMES, Names, is_ordinary_value
from .spans import Span, last_group, shifted


class Shape(NamedTuple):
    """A form that secrets have. The last group of `pattern` that matches is the secret."""

    signs: tuple[str, ...]  # only a text that has one of these is searched, which spares most texts
    pattern: re.Pattern[str]
    confirms: Callable[[str], object] = bool


SCHEME = re.compile(r"(?i)(?:Bearer|Basic|Digest|Token) +")
# A template, or what a dry run puts in place of a value.
PLACEHOLDER = re.compile(r"(?i)\s*+(?:(?:Bearer|Basic|Token) +)?(?:\{\{.*\}\}|<[^<>]*>)\s*")
# The credentials of OAuth, SAML and signed URLs whose names are too common to be secret outside a query or a form.
QUERY_CREDENTIALS = (
    *("code", "assertion", "ticket", "oauth_verifier", "oauth_signature", "samlresponse"),
    *("sig", "signature", "x-amz-signature", "x-goog-signature", "x-oss-signature", "q-signature", "hmac"),
)
# GitHub, GitLab and Slack; OpenAI, Stripe and Google.
_ISSUED_PREFIXES = (
    *("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-"),
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "AIza"),
)
_JWT_STARTS = ("eyJ", "eyAi", "ewog")  # Base64 of `{"`, and of the same with a space or a new line between
_WORDS = re.compile(r"[A-Z]?[a-z._-]{1,19}|[A-Z._-]{1,19}|(?:[A-Z][a-z]{3,12}){2,3}")


def looks_generated(text: str) -> bool:
    """Return whether text could be a credential, as against a word or a short code such as `US` or `NOT_FOUND`."""
    return len(text) >= 8 and not _WORDS.fullmatch(text)


def is_query_credential(text: str) -> bool:
    """Return whether the value of one of QUERY_CREDENTIALS is one. Long codes that are words have underscores."""
    return looks_generated(text) or (len(text) >= 14 and "_" not in text)


_SHAPES = {
    "JWT": Shape(
        _JWT_STARTS,
        re.compile(rf"((?:{'|'.join(_JWT_STARTS)})[\w-]*+(?:\.{{1,2}}[\w-]++){{0,4}}+)", re.ASCII),
        lambda text: text.find(".") >= 15 and len(text) >= 30,
    ),
    "PEM private key, whole or cut short": Shape(
        ("PRIVATE KEY",),
        re.compile(
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:((?:[^-]|-(?!----))++)-----END|((?:(?:\s|\\[rn]){0,40}+[A-Za-z\d+/=]{16,}+)++))"
        ),
    ),
    "password in a URL": Shape(("@",), re.compile(r"""://[^/\s:@"?#]*+:([^/\s"?#]+)@""")),
    "token as a URL's user": Shape(("@",), re.compile(r"://([\w-]{20,}+)@"), looks_generated),
    "credential in a query or a form": Shape(
        ("=",),
        re.compile(rf"""(?i)(?:^|[?&#;]|\\u0026)(?:{"|".join(QUERY_CREDENTIALS)})=([^&#\s"'<>\\]++)"""),
        is_query_credential,
    ),
    "credential in a query inside a URL": Shape(
        ("%3D", "%3d"),
        re.compile(rf"""(?i)%(?:3F|26)(?:{"|".join(QUERY_CREDENTIALS)})%3D((?:(?!%26)[^&#\s"'<>\\])++)"""),
        is_query_credential,
    ),
    "bearer token": Shape(
        ("earer ", "EARER "),
        # A challenge, such as `Bearer realm="api"`, holds none.
        re.compile(r"""(?i)\bBearer +(?!\w{1,40}=["\w])([\w.~+/=-]++)""", re.ASCII),
        looks_generated,
    ),
    "token with its issuer's prefix": Shape(
        _ISSUED_PREFIXES,
        re.compile(rf"(?<![\w-])((?:{'|'.join(_ISSUED_PREFIXES)})[\w-]{{20,}}+)", re.ASCII),
        re.compile(r"[A-Z\d]").search,
    ),
}

QUOTED = r"""(?:"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)')"""
# What may follow a secret's name. In each, the last group that matches is the secret.
_AFTER_A_NAME = {
    "JSON, an attribute, Python": rf"""["']?\s{{0,20}}[:=]\s{{0,20}}{QUOTED}""",
    "a JSON number": r"""["']\s{0,20}:\s{0,20}(\d++)""",
    "JSON inside a JSON string": r"""\\{1,7}":\s?\\{1,7}"([^"\\]++)""",
    "JSON inside HTML": r"&quot;:\s?&quot;([^&]++)",
    "JSON inside a URL": r"%22%3A(?:%20|\+)?%22((?:(?!%22)[^&\s])++)",
    "a query inside a URL": r"""%3D((?:(?!%26)[^&\s"'<>])++)""",
    "a query, a form, a cookie": r"""=(?!=)(?P<bare>[^&\s"'<>;]++)""",
    "a part of a multipart body": r'"\r?\n\r?\n([^\r\n]++)(?=\r?\n--)',
    "a header of cookies": r"""(?<=cookie): (?P<cookies>[\w.-]{1,80}+=[^\r\n"'\\{},]*+)""",
    "a header, a line of a log": (
        r"(?: ?[:=] {1,20}|：)(?:(?:Basic|Bearer|Token|ApiKey|Negotiate) )?(?P<loose>[a-z\d._~+/=!@#$%^-]++)"
    ),
}
_VALUE = re.compile(rf"(?:\]|%5D)?(?:{'|'.join(_AFTER_A_NAME.values())})", re.IGNORECASE)
_ELEMENT = re.compile(r"<([\w:.-]{1,80}+)(?:\s[^<>]*+)?>\s*+(?:<!\[CDATA\[)?([^<>\]]++)(?:\]\]>\s*+)?</")
_FORM_TAG = re.compile(r"(?i)<(?:input|meta)\s[^<>]*+>")
_ATTRIBUTE = re.compile(r"""(?i)\s(name|id|type|value|content) ?= ?(?:"([^"]*+)"|'([^']*+)'|([^\s"'>]++))""")
# Every form above needs one of these. Most URLs and values have none, and one search says so quickest.
_ANY_SIGN = re.compile(rf"""[=@<%"'&\s：]|{"|".join(_JWT_STARTS + _ISSUED_PREFIXES)}""")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_LONGEST_NAME = 64


def _shaped(text: str) -> Iterator[Span]:
    for signs, pattern, confirms in _SHAPES.values():
        for sign in signs:
            if sign in text:
                yield from (last_group(m) for m in pattern.finditer(text) if confirms(m[m.lastindex or 0]))
                break


@functools.cache
def _name_ends(names: Names) -> re.Pattern[str]:
    """Return a pattern for lower-case text that goes from the stem of a secret name to the name's end."""
    stems = [stem for stem in names.stems if not any(other != stem and stem.startswith(other) for other in names.stems)]
    spaced = ["api key", "access key", "secret key", "private key"]
    return re.compile(rf"(?:{'|'.join(map(re.escape, spaced + sorted(stems)))})[\w.-]{{0,{_LONGEST_NAME}}}+")


def named_values(text: str, names: Names, value: re.Pattern[str]) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield each secret name in the text that the pattern `value` matches right after, with that match."""
    lowered = text.replace("İ", "i").lower()  # İ is the one letter whose lower case is longer
    pattern, at = _name_ends(names), 0
    while stem := pattern.search(lowered, at):
        at = stem.end()
        before = text[max(stem.start() - _LONGEST_NAME, 0) : stem.start()]
        name = before[len(before.rstrip(_NAME_CHARACTERS)) :] + text[stem.start() : at]
        if names.is_secret(name) and (match := value.match(text, at)):
            yield name, match
            at = match.end()


def trimmed(text: str, span: Span, name: str) -> Iterator[Span]:
    """Yield the span of a named value without its scheme, unless the value is no secret at all."""
    found = text[span.start : span.end].rstrip()
    if not (is_ordinary_value(name, found) or PLACEHOLDER.fullmatch(found) or found.startswith("{{")):
        scheme = SCHEME.match(found)
        yield Span(span.start + (scheme.end() if scheme else 0), span.start + len(found))


def _in_markup(text: str, names: Names) -> Iterator[Span]:
    for element in _ELEMENT.finditer(text):
        if names.is_secret(element[1]):
            yield from trimmed(text, last_group(element), element[1])
    for tag in _FORM_TAG.finditer(text):
        attributes = {match[1].lower(): last_group(match) for match in _ATTRIBUTE.finditer(text, *tag.span())}
        labels = [text[slice(*attributes[key])] for key in ("name", "id", "type") if key in attributes]
        if value := attributes.get("value") or attributes.get("content"):
            # OAuth and SAML can also answer with a form that posts itself.
            is_posted = any(label.lower() in QUERY_CREDENTIALS for label in labels)
            if any(map(names.is_secret, labels)) or (is_posted and is_query_credential(text[slice(*value)])):
                yield from trimmed(text, value, "")


def find_secrets(text: str, names: Names = BUILT_IN_NAMES, is_code: bool = False) -> list[Span]:
    """Return where secrets show in a text. In Python code, `token=make()` is not one."""
    if len(text) < 200 and not _ANY_SIGN.search(text):
        return []
    spans = [span for span in _shaped(text) if not PLACEHOLDER.fullmatch(text, *span)]
    if "=" in text or ":" in text or "%3" in text or "：" in text:
        for name, match in named_values(text, names, _VALUE):
            is_prose = match["loose"] and not looks_generated(match["loose"])
            if match["cookies"]:
                spans += shifted(find_in_secret(match["cookies"], name), match.start("cookies"))
            elif not is_prose and not (is_code and match["bare"]):
                spans += trimmed(text, last_group(match), name)
    if "<" in text:
        spans += _in_markup(text, names)
    return spans


_COOKIE_PART = re.compile(r"(?:[^;,]|,(?! ?[^\s=;,]++=))++")
_COOKIE_ATTRIBUTES = frozenset(
    ("expires", "max-age", "domain", "path", "samesite", "priority", "secure", "httponly", "partitioned")
)


def find_in_secret(text: str, name: str) -> list[Span]:
    """Return the parts of a secret field's text that must be hidden: all but a scheme, or cookies' names and flags."""
    if name.lower() not in ("cookie", "set-cookie"):
        scheme = SCHEME.match(text)
        return [Span(scheme.end() if scheme else 0, len(text))]
    spans = []
    for part in _COOKIE_PART.finditer(text):
        key, _, value = part[0].partition("=")
        if name.lower() == "cookie" or key.strip().lower() not in _COOKIE_ATTRIBUTES:
            # Without a value, the part may be a bare token that ends in Base64's padding.
            is_pair = bool(value.strip("=")) or len(key) < 16
            hidden = value if is_pair and "=" in part[0] else part[0].lstrip()
            if hidden:
                spans.append(Span(part.end() - len(hidden), part.end()))
    return spans
