"""Finds secrets, remembers them, and masks them in values and text."""

from __future__ import annotations

import base64
import functools
import html
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

from .. import limits
from ..errors import Fault
from ..values.data import Pending, as_text, from_base64, from_hex, is_number

MASK = "***"
_LONG = 8  # shorter secrets would match ordinary words, so they are masked only at their own field
_ENDINGS = r"password|passwd|pwd|secret|token|authorization|cookie|api[-_ ]?key|private[-_ ]?key|密码"
_STARTS = (*(re.split(r"\[", ending)[0] for ending in _ENDINGS.split("|")), "://", "bearer", "basic", "digest")
_QUOTED = r"""(?:"(?P<a>(?:[^"\\\n]|\\.)*+)"|'(?P<b>(?:[^'\\\n]|\\.)*+)')"""
_TOKEN = r"(?=[a-z._-]*[\d~+/=])[a-z\d._~+/=-]{8,}"  # in free text, told from a word by a digit or a symbol
_WORDS = re.compile(r"[A-Za-z][a-z]{0,14}|[^\W\d]+[,:]? [^\n]*")
_SCHEME = re.compile(r"(?i)(?:Bearer|Basic|Digest|Token) +")
_OTHER_SCHEME = re.compile(r"[A-Za-z][\w-]* +((?=\S*\d)\S{8,})")
_TEMPLATE_ONLY = re.compile(r"(?i)\s*(?:(?:Bearer|Basic|Token) +)?(?:\{\{.*\}\}|<[^<>]*>)\s*")
_NOT_A_VALUE = re.compile(r"null|true|false|None|~|[|>][-+]?|<<<|value|(?:response|items|value|request)\.\S+")


class Secrets:
    """One for each process: a secret seen in one task is masked in all later output."""

    def __init__(self, extra_names: Collection[str] = (), enabled: bool = True) -> None:
        self.enabled = enabled
        ends = "|".join([_ENDINGS, *(rf"(?<![^\W_]){re.escape(name)}" for name in extra_names)])
        self._name = re.compile(rf"(?i)(?:{ends})\]?$")
        # How text from a server or a user holds a secret. The last group that matches is the secret.
        self._in_text = re.compile(
            rf"""(?i)(?:{ends})(?:\]|%5D)?(?:["']?\s*[:=]\s*{_QUOTED}|\\+":\s*\\+"(?P<g>[^"\\]+)|["']\s*:\s*(?P<n>\d+)"""
            r"""|%22%3A(?:%20|\+)?%22(?P<i>(?:(?!%22)[^&\s])+)"""
            rf"""|=(?!=)(?P<c>[^&\s"'<>;]+)|\s*[:=] +(?P<h>(?:Basic +)?{_TOKEN})"""
            r"""|>(?:<!\[CDATA\[)?(?P<d>[^<>\s\]]+)(?:\]\]>)?</)"""
            r"""|://[^/\s:@"?#]*:(?P<e>[^/\s"?#]+)@"""
            rf"""|\bBearer +(?!\w+=["\w])(?P<f>{_TOKEN}|[a-z]{{20,}})"""
        )
        # Starmaps and env files have more ways to say it, and are never ordinary text after such a name.
        self._in_source = re.compile(
            rf"""(?i)(?:(?:{ends}|bearer)["'`\]]*\s*(?:[:：=!]=?|\s(?:eq|ne|contains|starts_with|ends_with)\s"""
            rf"""|,(?:\s*"?op"?: *"?\w+"?,)?\s*"?value"?:)|(?:basic|digest)["']?\s*:\s*\[[^,\]]*,)\s*"""
            rf"""(?:{_QUOTED}|(?P<c>(?:\{{\{{.*?\}}\}}|[^\n,}}\]`&])+))"""
            r"""|cookies["']?\s*:\s*\{(?P<d>[^{}\n]+)\}"""
        )
        self._starts = (*_STARTS, *(name.lower() for name in extra_names))
        # Requests repeat the same names and short values.
        self.is_secret = functools.lru_cache(10_000)(self._is_secret)
        self._in_short_text = functools.lru_cache(1_000)(self._secrets_in)
        self._seen: set[str] = set()
        self._spares_words = False
        self._fresh: list[str] = []
        self._by_head: dict[str, set[str]] = {}

    def _is_secret(self, name: str) -> bool:
        return name == "cookies" or self._name.search(name) is not None

    def is_secret_path(self, keys: tuple[str, ...]) -> bool:
        """Whether a path leads to a secret, or into one."""
        return self.enabled and any(self.is_secret(key) or (key == "auth" and "request" in keys) for key in keys)

    def add(self, value: Any) -> None:
        """Remember a value, and all that is in it, as secret."""
        if isinstance(value, dict | list):
            for part in value.values() if isinstance(value, dict) else value:
                self.add(part)
        elif isinstance(value, bytes):
            self.add(value.decode(errors="replace"))
        elif is_number(value):
            self.add(str(getattr(value, "text", value)))
        elif isinstance(value, str) and len(value) >= _LONG and value not in self._seen:
            if isinstance(value, Pending) or _TEMPLATE_ONLY.fullmatch(value):
                return
            if schemed := _OTHER_SCHEME.fullmatch(value):
                self.add(schemed[1])
            elif self._spares_words and _WORDS.fullmatch(value) and not _SCHEME.match(value):
                return
            self._seen.add(value)
            if scheme := _SCHEME.match(value):
                self.add(value[scheme.end() :])
                return
            self._fresh.append(value)
            # A key is quoted line by line, and a server may echo a value without its padding.
            for line in value.splitlines():
                self.add(line.strip())

    def learn(self, value: Any, name: str = "", depth: int = 0, most: int | None = None) -> None:
        """Remember the secrets in a value that goes by this name. `most` bounds the look at each list."""
        if not self.enabled or depth > limits.NESTING:
            return
        if self.is_secret(name):
            self.add(value)
            if isinstance(value, str) and name.lower() in ("cookie", "set-cookie"):
                pattern = r"(?:^|;) *[^=;]+=([^;]*)" if name.lower() == "cookie" else r"(?:^|, )[^=;, ]+=([^;,]*)"
                self.add([found.strip('"') for found in re.findall(pattern, value)])
        elif isinstance(value, str):
            for text in self._in_short_text(value) if len(value) < 100 else self._secrets_in(value):
                self.add([text, unquote_plus(text)])
        elif isinstance(value, dict):
            if _is_login(name, value):
                self.add([part[-1] if isinstance(part, list) and part else part for part in value.values()])
            for key, part in list(dict.items(value)):
                if isinstance(key, str):
                    self.learn(part, key, depth + 1, most)
        elif isinstance(value, list):
            for part in value[:most]:
                self.learn(part, "", depth + 1, most)

    def _secrets_in(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self._spans(text, self._in_text)] if len(text) > _LONG else []

    def learn_answer(self, value: Any, name: str = "", most: int | None = None) -> None:
        """As `learn`, for what a server said. There `password: required` is a message, masked only at its field."""
        self._spares_words = True
        try:
            self.learn(value, name, most=most)
        finally:
            self._spares_words = False

    def learn_source(self, text: str) -> None:
        """Remember the secrets that are written out in a starmap."""
        self.learn(text)
        self.add([text[start:end] for start, end in self._spans(text, self._in_source)])

    def holds_any(self, value: Any) -> bool:
        """Whether there is a secret in the value, even if masking is off."""
        judge = self if self.enabled else Secrets()
        return bool(judge.value(value) != Secrets(enabled=False).value(value))

    def text(self, text: str) -> str:
        if not self.enabled:
            return text
        return _cover(text, [*self._known_in(text), *self._spans(text, self._in_text)])

    def traceback(self, text: str) -> str:
        """Mask what pytest wrote about Python code: `token=f()` there is code, and long values are already cut."""
        if not self.enabled:
            return text
        spans = [*self._known_in(text), *self._spans(text, self._in_text, without="c")]
        for dots in re.finditer(r"\.\.\.", text) if self._by_head else ():
            before, after = text[: dots.start()], text[dots.end() :]
            for secret in self._seen:
                for size in range(4, min(len(secret), 300)):
                    spans += [(dots.start() - size, dots.start())] * before.endswith(secret[:size])
                    spans += [(dots.end(), dots.end() + size)] * after.startswith(secret[-size:])
        return _cover(text, spans)

    def source(self, line: str) -> str:
        """Mask a quoted line of a starmap or an env file."""
        return self.text(_cover(line, list(self._spans(line, self._in_source)))) if self.enabled else line

    def value(self, value: Any, name: str = "", depth: int = 0) -> Any:
        """A masked copy, fit to be written as JSON."""
        secret = self.enabled and self.is_secret(name)
        if depth > limits.NESTING:
            return "..."
        if isinstance(value, dict):
            if self.enabled and _is_login(name, value):
                return {key: [*part[:1], MASK] if isinstance(part, list) else MASK for key, part in value.items()}
            return {
                self.text(str(key)): self.value(part, name if secret else str(key), depth + 1)
                for key, part in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(part, name, depth + 1) for part in value]
        if value is None or isinstance(value, bool) or value == "":
            return value
        if isinstance(value, bytes):
            return MASK if secret else f"<{len(value)} bytes>"
        text = str(value) if is_number(value) else as_text(value)
        if secret and not (isinstance(value, Pending) and _TEMPLATE_ONLY.fullmatch(text)):
            return scheme[0] + MASK if (scheme := _SCHEME.match(text)) else MASK
        if self.enabled and name.endswith(("base64", "hex")) and self._encodes_secret(name, text):
            return MASK
        masked = self.text(text)
        return value if is_number(value) and masked == text and abs(value) != math.inf else masked

    def _encodes_secret(self, name: str, text: str) -> bool:
        try:
            plain = (from_hex if name.endswith("hex") else from_base64)(text).decode(errors="replace")
        except Fault:
            return False
        return self.text(plain) != plain

    def _matches(self, text: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """Tries the pattern only where a match can start, which is fifty times as fast as a search."""
        lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
        for start in self._starts:
            at = lowered.find(start)
            while at >= 0:
                if match := pattern.match(text, at):
                    yield match
                at = lowered.find(start, match.end() if match else at + 1)

    def _spans(self, text: str, pattern: re.Pattern[str], without: str = "") -> Iterator[tuple[int, int]]:
        for match in self._matches(text, pattern):
            group = match.lastgroup or 0
            found = match[group].rstrip()
            if (
                found
                and group != without
                and not (_TEMPLATE_ONLY.fullmatch(found) or _NOT_A_VALUE.fullmatch(found) or found[:2] == "{{")
            ):
                scheme = _SCHEME.match(found)
                yield match.start(group) + (scheme.end() if scheme else 0), match.start(group) + len(found)

    def _known_in(self, text: str) -> Iterator[tuple[int, int]]:
        # Spellings are worked out only when something is written, which a passing task never needs.
        while self._fresh:
            for spelling in _spellings(self._fresh.pop()):
                if len(spelling) >= _LONG:
                    self._by_head.setdefault(spelling[:_LONG], set()).add(spelling)
        heads: Iterable[str] = self._by_head
        if len(self._by_head) > 200:
            heads = self._by_head.keys() & {text[at : at + _LONG] for at in range(len(text) - _LONG + 1)}
        for head in list(heads):
            at = text.find(head)
            while at >= 0:
                yield from ((at, at + len(whole)) for whole in self._by_head[head] if text.startswith(whole, at))
                at = text.find(head, at + 1)


def _is_login(name: str, value: dict[str, Any]) -> bool:
    return name == "auth" and not {"bearer", "basic", "digest"}.isdisjoint(value)


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    found = {secret, quote(raw), quote(raw, safe=""), quote_plus(raw), raw.hex(), repr(secret)[1:-1], repr(raw)[2:-1]}
    found |= {json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    for encoded in (quote(raw, safe=""), quote_plus(raw)):
        found |= {quote(encoded, safe=""), re.sub(r"%\w\w", lambda escape: escape[0].lower(), encoded)}
    found.add(json.dumps(secret)[1:-1].replace("/", r"\/"))  # as PHP writes it
    found |= {html.escape(secret), html.escape(secret, quote=False)}
    found.add(base64.b64encode(raw).decode())
    for shift in range(3):
        # Inside longer Base64 (user:password) the secret can start at any of three offsets.
        encoded = base64.b64encode(bytes(shift) + raw).decode()
        found.add(encoded[(shift * 4 + 2) // 3 : (shift + len(raw)) * 4 // 3])
    return found


def _cover(text: str, spans: list[tuple[int, int]]) -> str:
    """Replace the spans, overlapping ones as one."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
