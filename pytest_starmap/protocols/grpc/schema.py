"""Protobuf types, and messages to and from JSON."""

from __future__ import annotations

import contextlib
import difflib
import functools
import importlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError

from pytest_starmap import BrokeOff, Exchange, Fault

_WELL_KNOWN = ("any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers")
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]*={0,2}\s*")  # either alphabet, and perhaps in lines


class UnknownType(Fault):
    """A `google.protobuf.Any` holds a message whose type the schema lacks."""

    def __init__(self, name: str) -> None:
        cause = f"a message holds an Any of the type {name}, which is not known"
        super().__init__(cause, "give a `proto` file that defines or imports it")
        self.name = name


class ProtoTypes:
    """The types that a .proto file or a server describes, apart from those of the user's own process."""

    def __init__(self) -> None:
        self._pool = descriptor_pool.DescriptorPool()
        self._added: set[str] = set()
        self._services: dict[str, Any] = {}
        self._methods: dict[str, Method] = {}

    def has_file(self, name: str) -> bool:
        return name in self._added

    def has_service(self, name: str) -> bool:
        return name in self._services

    def add(self, files: Iterable[Any]) -> None:
        """Add FileDescriptorProtos, in any order."""
        by_name = {file.name: file for file in files}
        for name in list(by_name):
            self._add_file(name, by_name)

    def _add_file(self, name: str, waiting: dict[str, Any]) -> None:
        if name in self._added:
            return
        file = waiting.pop(name, None) or _well_known_file(name)
        if file is None:
            return
        for dependency in file.dependency:
            self._add_file(dependency, waiting)
        _drop_imports(file, set(file.dependency) - self._added)
        try:
            described = self._pool.AddSerializedFile(file.SerializeToString())
        except TypeError as error:
            raise Fault(f"the types of {name} can't be used: {error}", "give the service's file in `proto`") from None
        self._added.add(name)
        self._services.update({service.full_name: service for service in described.services_by_name.values()})

    def FindMessageTypeByName(self, name: str) -> Any:
        """Look up the type inside an Any. json_format calls this, since it is given the schema as its pool."""
        with contextlib.suppress(KeyError):
            return self._pool.FindMessageTypeByName(name)
        if name.startswith("google.protobuf."):
            for short_name in _WELL_KNOWN:
                self._add_file(f"google/protobuf/{short_name}.proto", {})
            with contextlib.suppress(KeyError):
                return self._pool.FindMessageTypeByName(name)
        raise UnknownType(name)

    def method(self, exchange: Exchange) -> Method:
        """Return the method that the request's `rpc` names."""
        rpc = exchange.request["rpc"]
        if rpc not in self._methods:
            service_name, _, name = rpc.partition("/")
            if service_name not in self._services:
                raise no_such_service(exchange, exchange.request["proto"], self._services)
            methods = self._services[service_name].methods_by_name
            if name not in methods:
                raise exchange.fault("rpc", f"{service_name} has no method `{name}`", _nearest(name, methods))
            self._methods[rpc] = Method(methods[name], self)
        return self._methods[rpc]


class Method:
    """One method of a service, which converts its messages."""

    def __init__(self, descriptor: Any, schema: ProtoTypes) -> None:
        self.path = f"/{descriptor.containing_service.full_name}/{descriptor.name}"
        self.sends_many: bool = descriptor.client_streaming
        self.answers_many: bool = descriptor.server_streaming
        self._input = message_factory.GetMessageClass(descriptor.input_type)
        self._output = message_factory.GetMessageClass(descriptor.output_type)
        self._schema = schema

    def serialize(self, value: Any, exchange: Exchange, field: str) -> bytes:
        type_name = self._input.DESCRIPTOR.full_name
        # Well-known types such as Timestamp are written as text, and every other message as a mapping.
        if not isinstance(value, Mapping) and not type_name.startswith("google.protobuf."):
            raise exchange.fault(field, f"a {type_name} is written as a mapping of its fields")
        try:
            message = json_format.ParseDict(value, self._input(), descriptor_pool=self._schema)
            _check_base64(value, self._input.DESCRIPTOR, field)
            return bytes(message.SerializeToString())
        except UnknownType:
            raise
        except Exception as error:  # besides its ParseError, the library lets built-in errors through
            cause = " ".join(str(error).split())
            raise exchange.fault(field, f"`{field}` is not a {type_name}: {cause}") from None

    def parse(self, data: bytes) -> Any:
        try:
            return json_format.MessageToDict(
                self._output.FromString(data),
                always_print_fields_with_no_presence=True,
                preserving_proto_field_name=True,
                descriptor_pool=self._schema,
            )
        except (DecodeError, json_format.Error, ValueError) as error:
            raise BrokeOff("protocol", f"the answer is not a {self._output.DESCRIPTOR.full_name}: {error}") from None


def _check_base64(value: Any, message_type: Any, name: str) -> None:
    """Refuse bytes that are not written as Base64. The library would skip the other characters, and send the rest."""
    if message_type is None or message_type.full_name == "google.protobuf.BytesValue":
        if value is not None and not (isinstance(value, str) and _BASE64.fullmatch(value)):
            raise ValueError(f"`{name}` holds bytes, which are written as Base64; b64encode() gives that")
    elif value and not message_type.full_name.startswith("google.protobuf."):
        for field in _fields_with_bytes(message_type):
            stated = value.get(field.name, value.get(field.json_name))
            if stated and field.message_type and field.message_type.GetOptions().map_entry:
                stated = [{"value": each} for each in stated.values()]
            for each in stated if isinstance(stated, list) else [stated]:
                _check_base64(each, field.message_type, field.name)


@functools.lru_cache(maxsize=256)
def _fields_with_bytes(message_type: Any) -> list[Any]:
    """Return the fields that hold bytes, or messages that may."""
    return [field for field in message_type.fields if field.type in (field.TYPE_BYTES, field.TYPE_MESSAGE)]


def no_such_service(exchange: Exchange, owner: str, known: Iterable[str]) -> Fault:
    name = exchange.request["rpc"].partition("/")[0]
    return exchange.fault("rpc", f"{owner} has no service `{name}`", _nearest(name, known))


def _nearest(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = [each for each in names if each.endswith(f".{name}")] or difflib.get_close_matches(name, names, 1, 0.8)
    if close:
        return f"did you mean `{close[0]}`?"
    return f"it has: {', '.join(names)}" if names else "it defines none"


def _well_known_file(name: str) -> Any:
    """Return a file that comes with protobuf, which servers may leave out, or else None."""
    short_name = name.removeprefix("google/protobuf/").removesuffix(".proto")
    if name != f"google/protobuf/{short_name}.proto" or short_name not in (*_WELL_KNOWN, "descriptor"):
        return None
    module = importlib.import_module(f"google.protobuf.{short_name}_pb2")
    return descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def _drop_imports(file: Any, missing: set[str]) -> None:
    """Go on without imports that a server can't supply. Go servers often lack those that only define options."""
    if missing:
        public = [file.dependency[index] for index in file.public_dependency]
        kept = [name for name in file.dependency if name not in missing]
        file.dependency[:] = kept
        file.public_dependency[:] = [index for index, name in enumerate(kept) if name in public]
        del file.weak_dependency[:]
