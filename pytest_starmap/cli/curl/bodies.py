"""The body that curl makes of `-d`, `--json`, `-F`, `-T` and their kin."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import quote_plus

from ...errors import Fault
from ...values.data import to_base64
from ..fields import grouped
from ..text import Value
from .files import LocalFiles
from .options import Option
from .quoting import as_bytes
from .standins import StandIns

DATA_OPTIONS = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
FORM_OPTIONS = ("form", "form-string")
# The only types that curl tells from a file's name.
_TYPES = {
    ".gif": "image/gif",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".htm": "text/html",
    ".html": "text/html",
    ".pdf": "application/pdf",
    ".xml": "application/xml",
}
_FORM_WORD = re.compile(r'\s*"((?:[^"\\]|\\.)*+)"\s*(?=;|\Z)|([^;]*)', re.DOTALL)
_FORM_SETTING = re.compile(r";\s*(\w+)=")
_FORM_TYPE = re.compile(r".*?(?=;\s*(?:filename|headers|encoder)=|\Z)", re.DOTALL)


class Bodies:
    """Reads the body options of one run of curl. `piped` has the content of `-` and of each `<(...)`."""

    def __init__(self, piped: Mapping[str, str | None], files: LocalFiles, stand_ins: StandIns) -> None:
        self._piped = piped
        self._files = files
        self._stand_ins = stand_ins

    def whole_file(self, options: list[Option]) -> str | None:
        """Return the path of the file that is the whole body, byte for byte, if there is one."""
        match options:
            case [Option("data-binary" | "json", value)] if value.startswith("@") and value[1:] not in self._piped:
                return self._files.path(value[1:])
            case [Option("upload-file", name)] if name not in self._piped:
                return self._files.path(name)
        return None

    def data(self, options: list[Option]) -> str:
        """Return the values of data options as one text."""
        pieces = []
        for number, option in enumerate(options):
            pieces += ["&" if number and option.name != "json" else "", self._piece(option)]
        return "".join(pieces)

    def _piece(self, option: Option) -> str:
        name, value = option
        if name == "upload-file":
            return self._content(value)
        if name == "url-query" and value.startswith("+"):
            return value[1:]
        if name in ("data-urlencode", "url-query"):
            return self._url_encoded(value)
        if name == "data-raw" or not value.startswith("@"):
            return value
        content = self._content(value[1:])
        return self._stand_ins.without_line_ends(content) if name in ("data", "data-ascii") else content

    def _url_encoded(self, value: str) -> str:
        name, separator, content = value.partition("=" if "=" in value else "@")
        if not separator:
            name, content = "", value
        elif separator == "@":
            content = self._content(content)
        encoded = self._stand_ins.url_encoded(quote_plus(as_bytes(content)))
        return f"{name}={encoded}" if name else encoded

    def _content(self, name: str) -> str:
        if name not in self._piped:
            return self._files.content(name)
        if (content := self._piped[name]) is None:
            raise Fault("curl's standard input is not known", "save it to a file, and name that after the `@`")
        return content

    def multipart(self, options: list[Option]) -> dict[str, Value]:
        """Return the fields `form` and `files` for the form options."""
        texts, files = [], []
        for option in options:
            name, equals, value = option.value.partition("=")
            if not equals:
                raise Fault(f"--{option.name} takes NAME=VALUE", "correct the command")
            part = {"text": value} if option.name == "form-string" else self._part(value)
            if part.keys() == {"text"}:
                texts.append((name, part["text"]))
            else:
                files.append({"field": name, **part})
        return {name: value for name, value in {"form": grouped(texts), "files": files}.items() if value}

    def _part(self, value: str) -> dict[str, str]:
        sign = value[:1] if value.startswith(("@", "<")) else ""
        word, settings = _form_value(value[len(sign) :])
        part = {"filename": settings.pop("filename")} if "filename" in settings else {}
        if sign == "@" and word not in self._piped:
            part["path"] = self._files.path(word)
        else:
            part |= _inline(self._content(word) if sign else word)
            if sign == "@":
                part.setdefault("filename", PurePosixPath(word).name)
        names = (part.get("filename", ""), word if sign == "@" else "")
        guesses = (_TYPES.get(PurePosixPath(name).suffix.lower()) for name in names)
        fallback = "application/octet-stream" if sign == "@" else "text/plain" if "filename" in part else None
        if content_type := settings.pop("type", None) or next(filter(None, guesses), fallback):
            part["content_type"] = content_type
        if settings:
            raise Fault(f"`;{next(iter(settings))}=` in --form can't be carried over", "remove it")
        return part


def _inline(content: str) -> dict[str, str]:
    is_binary = re.search(r"[\0\udc80-\udcff]", content)
    return {"base64": to_base64(as_bytes(content))} if is_binary else {"text": content}


def _form_value(text: str) -> tuple[str, dict[str, str]]:
    """Return the first word of a `-F` value, and the settings after it, such as `;type=text/csv`."""
    first, at = _form_word(text, 0)
    settings = {}
    while setting := _FORM_SETTING.match(text, at):
        # A type may have parameters of its own, after further semicolons.
        if setting[1] == "type" and (whole := _FORM_TYPE.match(text, setting.end())):
            settings["type"], at = whole[0], whole.end()
        else:
            settings[setting[1]], at = _form_word(text, setting.end())
    return first, settings


def _form_word(text: str, start: int) -> tuple[str, int]:
    word = _FORM_WORD.match(text, start)
    assert word  # the pattern also matches nothing
    return word[2].strip(" \t") if word[1] is None else re.sub(r'\\(["\\])', r"\1", word[1]), word.end()
