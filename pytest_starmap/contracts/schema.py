"""The op `schema`."""

from __future__ import annotations

import functools
import posixpath
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from ..checks.differences import Difference
from ..checks.ops import Incomparable, Op
from ..errors import Fault, Source
from ..syntax.datafiles import load_data
from ..values.data import MISSING, a_type, child, json_dumps, try_json, type_name
from .keywords import refuse_slips, types_checked
from .validation import InvalidSchema, Schema

# Schemas refer to files by URIs. This made-up root stands for the starmap's folder, and is deep enough for any `../`.
_FOLDER = "file:///" + "_/" * 32
_INLINE = _FOLDER + "(inline)"


class _Files:
    """The local files that one schema is made of."""

    def __init__(self, origin: Source) -> None:
        self.origin = origin
        self.loaded: dict[str, Any] = {}
        # A schema may call itself by an http `$id`. Its neighbours by that address are then its neighbours on disk.
        self.folders = {_FOLDER: "."}

    def add(self, uri: str, data: Any, name: str) -> None:
        self.loaded[uri] = data
        self.loaded.setdefault(urljoin(_FOLDER, quote(name)), data)  # `target` goes by files, and not by `$id`
        own_id = child(data, "$id") if "$id" in data else child(data, "id")
        if isinstance(own_id, str):
            self.folders.setdefault(urljoin(urljoin(uri, own_id), "."), posixpath.dirname(name) or ".")

    def read(self, uri: str) -> Any:
        if uri not in self.loaded:
            data = load_data(self.origin.sibling(name := self._name_of(uri)))
            if not isinstance(data, dict):
                raise Fault(f"{name} holds {a_type(data)}, and a schema is a mapping with keywords")
            self.add(uri, data, name)
        return self.loaded[uri]

    def _name_of(self, uri: str) -> str:
        """Return the file that a URI stands for, as a path from the starmap's folder."""
        wanted = urlsplit(uri)
        around = [base for base in self.folders if uri.startswith(base)]
        beside = [base for base in self.folders if urlsplit(base)[:2] == wanted[:2]]
        if not around and wanted.scheme == "file" and not wanted.path.startswith("/_/"):
            return unquote(wanted.path)  # it was written as an absolute path
        if bases := around or beside:
            base = max(bases, key=len)
            relative = unquote(posixpath.relpath(wanted.path or "/", urlsplit(base).path or "/"))
            return posixpath.normpath(posixpath.join(self.folders[base], relative))
        fix = "nothing is fetched from the network; save the file, and name it by a relative path"
        raise Fault(f"the schema's `$ref` to `{uri}` can't be found", fix)

    def target(self, uri: str) -> Any:
        """Return the part of a file that a URI names by a JSON pointer, or MISSING if only the validator can tell."""
        file, pointer = urldefrag(uri)
        if file not in self.loaded or not (pointer.startswith("/") or not pointer):
            return MISSING
        keys = (unquote(key).replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])
        return functools.reduce(child, keys, self.loaded[file])


class _Contract:
    """A schema that is ready to check values, and that was itself checked for slips."""

    def __init__(self, value: Any, origin: Source) -> None:
        files, is_in_api_document = _Files(origin), False
        if isinstance(value, str):
            name, _, pointer = value.partition("#")
            file = urljoin(_FOLDER, quote(Path(name).as_posix()))
            document, uri = files.read(file), f"{file}#{quote(unquote(pointer))}"
            is_in_api_document = "openapi" in document or "swagger" in document
            if is_in_api_document and not pointer:
                fix = f"name one of its schemas, as in {name}#/components/schemas/User, or set the field `openapi`"
                raise Fault(f"{name} is a whole API document, which as a schema would accept anything", fix)
        else:
            files.add(uri := _INLINE, value, "")
        if is_in_api_document:
            self.schema = _in_api_document(origin.sibling(name), pointer)
        else:
            self.schema = Schema(value if uri == _INLINE else {"$ref": uri}, _INLINE, files.read)
            refuse_slips(uri, files.target)
        self.types = types_checked(uri, files.target)
        if not self.types:
            fix = "give it a keyword such as `type` or `required`, or name a part, as in FILE#/definitions/User"
            raise Fault("the schema has no keyword that checks anything", fix)

    def holds(self, actual: Any) -> bool:
        if type_name(actual) not in self.types:
            raise Incomparable(f"nothing in the schema applies to {a_type(actual)}; add `type`, or check another path")
        return not self.schema.violations(actual)

    def differences(self, actual: Any) -> list[Difference]:
        return [violation.difference for violation in self.schema.violations(actual)]


def _in_api_document(source: Source, pointer: str) -> Schema:
    """Return a schema of an OpenAPI document, whose dialect has words of its own, such as `nullable`."""
    from .openapi.bundle import Bundle
    from .openapi.document import ApiDocument
    from .openapi.nodes import Node

    document = ApiDocument(source)
    return Bundle(Node(f"#{pointer}", document.root.file, ()).target(), document, lambda node: False).schema


@functools.lru_cache(maxsize=256)
def _contract(text: str, origin: Source) -> _Contract:
    """Compile a schema once for each starmap that states it."""
    return _Contract(try_json(text), origin)


def _accepts(value: Any, source: Source) -> _Contract:
    if not (value and isinstance(value, dict | str)):
        raise Fault(f"a schema is a mapping with keywords, or a file's name, not {a_type(value) if value else 'empty'}")
    try:
        return _contract(json_dumps(value), source)
    except InvalidSchema as invalid:
        cause = f"{value}: {invalid.cause}" if isinstance(value, str) else invalid.cause
        types = "a type is object, array, string, number, integer, boolean or null"
        raise Fault(cause, types if "type" in invalid.keys[-2:] else "") from None


SCHEMA = Op(
    "schema",
    lambda actual, contract: contract.holds(actual),
    _accepts,
    lambda actual, contract: contract.differences(actual),
)
