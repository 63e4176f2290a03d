"""JSON-like values: their types, their equality and their spelling as text."""

from __future__ import annotations

import base64
import binascii
import enum
import json
import re
import secrets
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

from ..errors import Fault
from .headers import Headers as Headers
from .numbers import Written, exact, parse_float


class _Missing(enum.Enum):
    MISSING = "missing"


MISSING: Any = _Missing.MISSING


class Pending(str):
    """In a dry run, a value that only a real run can know, such as `<token>`."""


GARBLED = "part of the text could not be decoded, so what it seems to lack may be there; check its charset"


class Garbled(str):
    """Text that could not be decoded cleanly. What it seems to lack may stand in the lost parts."""


class Lazy(dict[str, Any]):
    """An object with fields that are computed on first use. A maker may answer MISSING."""

    __slots__ = ("makers", "raw")

    def __init__(
        self, ready: Mapping[str, Any] | None = None, makers: Mapping[str, Callable[[Lazy], Any]] | None = None
    ) -> None:
        dict.__init__(self, ready or ())
        self.makers = makers or {}
        self.raw: Any = b""

    def __missing__(self, key: str) -> Any:
        if (value := self.get(key, MISSING)) is MISSING:
            raise KeyError(key)
        return value

    def get(self, key: str, default: Any = None) -> Any:
        value = dict.get(self, key, MISSING)
        if value is MISSING:
            if key not in self.makers or (value := self.makers[key](self)) is MISSING:
                return default
            self[key] = value
        return value

    def __contains__(self, key: Any) -> bool:
        return self.get(key, MISSING) is not MISSING

    def _whole(self) -> dict[str, Any]:
        for key in self.makers:
            self.get(key)
        return dict(dict.items(self))

    def keys(self) -> Any:
        return self._whole().keys()

    def items(self) -> Any:
        return self._whole().items()

    def values(self) -> Any:
        return self._whole().values()

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole())

    def __len__(self) -> int:
        return len(self._whole())

    def __eq__(self, other: object) -> bool:
        return self._whole() == other

    def __ne__(self, other: object) -> bool:
        return self._whole() != other

    def __repr__(self) -> str:
        return repr(self._whole())


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | bytes | list | dict) and len(value) == 0)


def is_pending(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(is_pending, value.values()))
    if isinstance(value, list):
        return any(map(is_pending, value))
    return isinstance(value, Pending)


def type_name(value: Any) -> str:
    if value is None:
        return "null"
    for kind, name in ((bool, "boolean"), (int | float, "number"), (str, "string"), (list, "array"), (dict, "object")):
        if isinstance(value, kind):
            return name
    return type(value).__name__


def a_type(value: Any) -> str:
    """Return the type with its article, for sentences."""
    name = type_name(value)
    return name if name in ("null", "bytes") else f"an {name}" if name[0] in "aeiou" else f"a {name}"


def equal(left: Any, right: Any) -> bool:
    """Return whether two values are equal as JSON: 1 equals 1.0, but never true."""
    if isinstance(left, str) or (type(left) is type(right) is int):
        return bool(left == right)
    if isinstance(left, dict):
        return (
            isinstance(right, dict)
            and len(left) == len(right)
            and all(equal(left.get(key, MISSING), value) for key, value in right.items())
        )
    if isinstance(left, list):
        return isinstance(right, list) and len(left) == len(right) and all(map(equal, left, right))
    if type(left) is not type(right) and is_number(left) and is_number(right):
        return exact(left) == exact(right)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def identity(value: Any) -> Hashable:
    """Return a stand-in that can be hashed, and that is equal for values that are equal as JSON."""
    if isinstance(value, str) or type(value) is int:
        return value
    if isinstance(value, dict):
        return frozenset((key, identity(part)) for key, part in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    if isinstance(value, float):
        return exact(value)
    return type(value).__name__, repr(value)


def _not_json(value: Any) -> NoReturn:
    fix = "wrap it in b64encode() or hex_encode()" if isinstance(value, bytes) else "turn it into text or a number"
    raise Fault(f"{a_type(value)} can't be written as JSON or text", fix)


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return a copy in which `change` was applied to each key and to each value that holds no others."""
    if isinstance(value, dict):
        return {change(key): map_leaves(part, change) for key, part in value.items()}
    return [map_leaves(part, change) for part in value] if isinstance(value, list | tuple) else change(value)


def _holds_written(value: Any) -> bool:
    if isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, list | tuple):
        return isinstance(value, Written)
    return any(_holds_written(part) for part in value if type(part) not in (str, int))


def dumps(value: Any, **options: Any) -> str:
    """Return what `json.dumps` does, but with every digit of each number."""
    if not _holds_written(value):
        return json.dumps(value, **options)
    # `json` has no hook for numbers, so they travel through it as marked strings.
    mark = secrets.token_hex(16)
    marked = map_leaves(value, lambda leaf: mark + leaf.text if isinstance(leaf, Written) else leaf)
    return re.sub(f'"{mark}([^"]*)"', r"\1", json.dumps(marked, **options))


def json_dumps(v: Any, ensure_ascii: bool = False, sort_keys: bool = False) -> str:
    """Return compact JSON. Templates call this by its parameters' names."""
    try:
        return dumps(
            v, ensure_ascii=ensure_ascii, sort_keys=sort_keys, separators=(",", ":"), allow_nan=False, default=_not_json
        )
    except (ValueError, TypeError, RecursionError) as error:
        raise Fault(f"the value can't be written as JSON: {error}") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


_JSON_SPACE = " \t\r\n"
_decode = json.JSONDecoder(parse_float=parse_float, parse_constant=_refuse_constant).raw_decode


def try_json(text: str) -> Any:
    """Return the parsed text, or MISSING."""
    try:
        value, end = _decode(bare := text.removeprefix("\ufeff").lstrip(_JSON_SPACE))
        return MISSING if bare[end:].strip(_JSON_SPACE) else derived_from(text, value)
    except (ValueError, RecursionError):
        return MISSING


def derived_from(source: Any, value: Any) -> Any:
    """Return a value that was made from `source`. If that is Garbled, so is each text in it that has a lost part."""
    if not isinstance(source, Garbled) or not isinstance(value, str | list | dict):
        return value
    return map_leaves(value, lambda leaf: Garbled(leaf) if isinstance(leaf, str) and "\ufffd" in leaf else leaf)


def as_text(value: Any) -> str:
    """Return text as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    if type(value) is int or isinstance(value, Written):
        return repr(value)
    if value is None or isinstance(value, int | float | list | dict | bytes):
        return json_dumps(value)
    # Fixtures give paths, UUIDs and dates.
    return str(value)


def as_bytes(value: Any, encoding: str = "utf-8") -> bytes:
    try:
        return value if isinstance(value, bytes) else as_text(value).encode(encoding)
    except UnicodeError:
        raise Fault(f"the text has a character that {encoding} can't hold") from None


def decode_as(data: bytes, encoding: str = "utf-8") -> str:
    """Return the text, which is Garbled if the bytes don't fit. An encoding that does not exist is read as UTF-8."""
    try:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            return Garbled(data.decode(encoding, "replace"))
    except (LookupError, ValueError):
        return decode_as(data)


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: Any) -> bytes:
    """Decode Base64 in either alphabet, with or without padding and line breaks."""
    compact = b"".join(as_bytes(text).split()).rstrip(b"=")
    try:
        return base64.b64decode(compact + b"=" * (-len(compact) % 4), altchars=b"-_", validate=True)
    except binascii.Error:
        raise Fault("the value is not Base64") from None


def from_hex(text: Any) -> bytes:
    try:
        return bytes.fromhex(as_bytes(text).decode())
    except ValueError:
        raise Fault("the value is not hexadecimal", "write two digits a byte, such as '0a ff'") from None


def merge(under: Any, over: Any) -> Any:
    """Return `over` laid on `under`. Objects merge at every depth, and anything else is replaced."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    merged = dict(under)
    for key, value in over.items():
        merged[key] = merge(under.get(key), value)
    return merged


def nested(keys: Sequence[str], value: Any) -> Any:
    """Return the value under these keys, each inside the one before."""
    for key in reversed(keys):
        value = {key: value}
    return value


_ENDS = {"first": 0, "last": -1}


def list_index(key: str) -> int | None:
    """Return the position that a path's key means in a list, if it means one."""
    digits = key.removeprefix("-")
    return int(key) if digits.isascii() and digits.isdigit() and len(digits) < 19 else _ENDS.get(key)


def child(value: Any, key: str) -> Any:
    """Return what one key of a path leads to, or MISSING."""
    if isinstance(value, dict):
        return value.get(key, MISSING)
    if isinstance(value, list) and (index := list_index(key)) is not None and -len(value) <= index < len(value):
        return value[index]
    return MISSING
