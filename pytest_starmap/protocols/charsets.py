"""The characters that browsers read by the WHATWG Encoding Standard, and that Python's codecs lack."""

from __future__ import annotations

import codecs
import contextlib

_HANDLER = "pytest-starmap.whatwg"
_WITH_GAPS = ("windows-", "gbk", "gb18030", "big5", "euc-jp", "iso-2022-jp")
_FIRST_BYTE = {"euc_jp": 0xA1, "iso2022_jp_ext": 0x21}  # that of the first row and cell


def error_handler(encoding_name: str) -> str:
    """Return the `errors` argument that reads those characters, and any other bad bytes as U+FFFD."""
    return _HANDLER if encoding_name.startswith(_WITH_GAPS) else "replace"


def _fill_gap(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    codec, pair = error.encoding, error.object[error.start : error.start + 2]
    if codec == "charmap" and pair[0] < 0xA0:
        return chr(pair[0]), error.start + 1
    if codec == "gb18030" and pair[0] == 0x80:
        return "€", error.start + 1
    # The vendors' additions, such as ① and €, are in Python's Windows code pages.
    with contextlib.suppress(UnicodeError):
        if codec == "big5hkscs":
            return pair.decode("cp950"), error.start + 2
        if codec in _FIRST_BYTE and (shifted := _as_shift_jis(pair, _FIRST_BYTE[codec])):
            return shifted.decode("cp932"), error.start + 2
    return "\ufffd", error.end


def _as_shift_jis(pair: bytes, lowest: int) -> bytes:
    """Return the Shift_JIS bytes for a row and a cell of JIS X 0208, each counted from `lowest`, or else nothing."""
    if len(pair) < 2 or not all(lowest <= byte < lowest + 94 for byte in pair):
        return b""
    lead, trail = divmod((pair[0] - lowest) * 94 + pair[1] - lowest, 188)
    return bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)])


codecs.register_error(_HANDLER, _fill_gap)
