"""The functions that templates can call."""

from __future__ import annotations

import os
import re
import secrets
import string
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Any
from urllib.parse import parse_qsl, quote, unquote_plus
from urllib.parse import urlencode as encode_pairs

from .. import limits
from ..errors import Fault, Source, read_bytes
from ..masking.secrets import Secrets
from ..values import compression, data
from ..values.data import MISSING, a_type, as_bytes, from_base64, from_hex, is_empty, is_number
from ..values.times import read_instant
from .sizes import Unset, allow, too_large
from .urltext import Encoded, Raw, keeping_gaps

_ISO = "%Y-%m-%dT%H:%M:%SZ"
_GZIP = 16 + zlib.MAX_WBITS


def _moment(ts: Any) -> datetime:
    if ts is None:
        return datetime.now(UTC)
    if isinstance(ts, str) and not re.fullmatch(r"-?\d+(\.\d+)?", ts):
        if instant := read_instant(ts):
            moment = instant.moment + timedelta(microseconds=int(instant.fraction * 1_000_000))
        else:
            moment = datetime.fromisoformat(ts)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not (is_number(ts) or isinstance(ts, str)):
        raise Fault(f"a time is seconds, milliseconds or ISO text, not {a_type(ts)}")
    # As seconds, 1e11 would be the year 5138.
    return datetime.fromtimestamp(float(ts) / 1000 if abs(float(ts)) >= 1e11 else float(ts), UTC)


def format_ts(ts: Any, fmt: str = _ISO) -> str:
    if ts is None:
        raise Fault("format_ts() got null", "for the present time, use now_iso() or pass now_s()")
    return _moment(ts).strftime(fmt)


def offset_ts(
    ts: Any = None, seconds: float = 0, minutes: float = 0, hours: float = 0, days: float = 0, out: str = "iso"
) -> str | int:
    moment = _moment(ts) + timedelta(seconds=seconds, minutes=minutes, hours=hours, days=days)
    if out == "iso":
        return moment.strftime(_ISO)
    if out not in ("s", "ms"):
        raise Fault(f"offset_ts() has no output `{out}`", "use iso, s or ms")
    return (moment - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1 if out == "ms" else 1000)


def nonce(length: int = 16, alphabet: str | None = None) -> str:
    allow(length)
    return "".join(secrets.SystemRandom().choices(alphabet or string.ascii_letters + string.digits, k=length))


def pick(obj: Any, path: Any, default: Any = None) -> Any:
    for key in str(path).split("."):
        if (obj := data.child(obj, key)) is MISSING:
            return default
    return obj


def coalesce(*values: Any) -> Any:
    return next((value for value in values if not isinstance(value, Unset) and not is_empty(value)), None)


coalesce.takes_undefined = True  # type: ignore[attr-defined]


def decoded(raw: bytes, as_text: bool = True) -> str | bytes:
    try:
        return raw.decode() if as_text else raw
    except UnicodeDecodeError:
        raise Fault("the bytes are not UTF-8 text", "pass as_text=False to keep them as bytes") from None


def json_loads(v: Any) -> Any:
    text = decoded(v) if isinstance(v, bytes) else v
    if not isinstance(text, str) or (value := data.try_json(text)) is MISSING:
        raise Fault(f"{a_type(v)} that is not JSON text can't be parsed as JSON")
    return value


def pairs(obj: Any) -> Iterator[tuple[str, str]]:
    """Yield names and values as text. A list repeats its name, and null leaves it out."""
    if not isinstance(obj, dict):
        raise Fault(f"expected an object, got {a_type(obj)}")
    for name, values in obj.items():
        for value in values if isinstance(values, list) else (values,):
            if value is not None:
                yield name, data.as_text(value)


def urlencode(obj: Any) -> str:
    if isinstance(obj, dict):
        query: str = keeping_gaps(lambda params: encode_pairs(list(pairs(params))), obj)
        return query
    text: str = keeping_gaps(lambda value: quote(as_bytes(value), safe=""), obj)
    return text if is_empty(obj) else Encoded(text)


def urldecode(text: str) -> Any:
    if not re.fullmatch(r"\??[^=&?/\s]++=.*+", text, re.DOTALL):
        return unquote_plus(text)
    found: dict[str, list[str]] = {}
    for name, value in parse_qsl(text.removeprefix("?"), keep_blank_values=True):
        found.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


def dict_merge(*objects: Any) -> Any:
    for obj in objects:
        if not isinstance(obj, dict):
            raise Fault(f"dict_merge() takes objects, not {a_type(obj)}")
    return reduce(data.merge, objects, {})


def sort_keys(obj: Any) -> Any:
    if isinstance(obj, dict):
        return {key: sort_keys(obj[key]) for key in sorted(obj)}
    return [sort_keys(value) for value in obj] if isinstance(obj, list) else obj


def canonical_query(obj: Any) -> str:
    return "&".join(map("=".join, sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs(obj))))


def _inflate(v: Any, coding: str) -> str | bytes:
    try:
        return decoded(
            compression.inflate(v if isinstance(v, bytes) else from_base64(v), coding, limits.RENDERED_BYTES)
        )
    except compression.TooLarge:
        too_large()
    except compression.Corrupt as corrupt:
        raise Fault(f"the compressed data {corrupt}") from None


def getenv(source: Source, known: Secrets, name: str, default: Any = MISSING) -> Any:
    source.local("getenv()")
    if (value := os.environ.get(name, default)) is MISSING:
        raise Fault(f"the environment variable {name} is not set", f'set it, or give a default: getenv("{name}", "")')
    known.learn(value, name)
    return value


def read_file(source: Source, known: Secrets, path: str, as_text: bool = True) -> str | bytes:
    raw = read_bytes(source.path(path), limits.RENDERED_BYTES + 1)
    allow(len(raw))
    return str(decoded(raw)).removeprefix("\ufeff") if as_text else raw


# These are also handed the starmap that calls them, and the run's secrets.
LOCAL_HELPERS = (getenv, read_file)

HELPERS: dict[str, Callable[..., Any]] = {
    "now_s": lambda: int(time.time()),
    "now_ms": lambda: time.time_ns() // 1_000_000,
    "now_iso": lambda: _moment(None).strftime(_ISO),
    "format_ts": format_ts,
    "offset_ts": offset_ts,
    "uuid4": lambda: str(uuid.uuid4()),
    "nonce": nonce,
    "pick": pick,
    "coalesce": coalesce,
    "b64encode": lambda v: data.to_base64(as_bytes(v)),
    "b64decode": lambda v, as_text=True: decoded(from_base64(v), as_text),
    "hex_encode": lambda v: as_bytes(v).hex(),
    "hex_decode": lambda v, as_text=True: decoded(from_hex(v), as_text),
    "json_dumps": data.json_dumps,
    "json_loads": json_loads,
    "urlencode": urlencode,
    "urldecode": urldecode,
    "dict_merge": dict_merge,
    "sort_keys": sort_keys,
    "canonical_query": lambda obj: keeping_gaps(canonical_query, obj),
    "gzip_encode": lambda v: zlib.compress(as_bytes(v), wbits=_GZIP),
    "gzip_decode": lambda v: _inflate(v, "gzip"),
    "zlib_encode": lambda v: zlib.compress(as_bytes(v)),
    "zlib_decode": lambda v: _inflate(v, "deflate"),
    "getenv": getenv,
    "read_file": read_file,
    "raw": lambda v: Raw(data.as_text(v)),
}
