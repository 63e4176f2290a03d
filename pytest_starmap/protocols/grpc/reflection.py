"""Asks a server for its types."""

from __future__ import annotations

import asyncio
from typing import Any

import grpc
from google.protobuf import descriptor_pb2
from google.protobuf.message import DecodeError
from grpc_reflection.v1alpha import reflection_pb2

from pytest_starmap import BrokeOff, Exchange, Fault

from .schema import ProtoTypes, no_such_service
from .status import check_delivery

# The two versions have the same messages. Old servers have only the second, and some new ones only the first.
_PATHS = tuple(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo" for version in ("v1", "v1alpha"))


class Reflection:
    """The types of one server, each fetched when it is first needed."""

    def __init__(self, channel: Any) -> None:
        self.schema = ProtoTypes()
        self._channel = channel
        self._paths = _PATHS
        self._lock = asyncio.Lock()  # the items of a batch all need the same service at once

    async def learn_service(self, exchange: Exchange) -> None:
        name = exchange.request["rpc"].partition("/")[0]
        if self.schema.has_service(name):
            return
        async with self._lock:
            if not self.schema.has_service(name):
                await self.learn(exchange, name)
        if not self.schema.has_service(name):
            answer = await self._ask(exchange, list_services="*")
            raise no_such_service(exchange, "the server", [each.name for each in answer.list_services_response.service])

    async def learn(self, exchange: Exchange, symbol: str) -> None:
        """Add the file that defines a service or a type to the schema, if the server has one."""
        files = await self._files(exchange, file_containing_symbol=symbol)
        asked = set(files)
        while wanted := {name for file in files.values() for name in file.dependency} - asked:
            for name in wanted:
                if name not in files and not self.schema.has_file(name):
                    files |= await self._files(exchange, file_by_filename=name)
            asked |= wanted
        self.schema.add(files.values())

    async def _files(self, exchange: Exchange, **question: str) -> dict[str, Any]:
        answer = await self._ask(exchange, **question)
        described = answer.file_descriptor_response.file_descriptor_proto
        return {file.name: file for file in (_parsed(descriptor_pb2.FileDescriptorProto, raw) for raw in described)}

    async def _ask(self, exchange: Exchange, **question: str) -> Any:
        waiting_for, exchange.waiting_for = exchange.waiting_for, "the server's reflection"
        message = reflection_pb2.ServerReflectionRequest(**question).SerializeToString()
        for path in self._paths:
            # One question a call: on the wire that is a client stream of one message.
            call = self._channel.unary_stream(path)(message, metadata=exchange.prepared.metadata)
            try:
                answer = await call.read()
            except grpc.aio.AioRpcError as error:
                check_delivery(exchange, self._channel, error)
                if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                    raise _refused(exchange, error) from None
            else:
                self._paths, exchange.waiting_for = (path,), waiting_for
                return _parsed(reflection_pb2.ServerReflectionResponse, answer or b"")
            finally:
                call.cancel()
        cause = "the server has no reflection, so its types are not known"
        raise exchange.fault("rpc", cause, "give the service's .proto file in `proto`")


def _refused(exchange: Exchange, error: Any) -> Fault:
    """This must not become `response.code`: a test that the method is guarded would pass without calling it."""
    cause = f"the server answered reflection with {error.code().name} {error.details()}, so the method was not called"
    return exchange.fault("rpc", cause, "give the service's .proto file in `proto`, or credentials in `headers`")


def _parsed(message_type: Any, data: bytes) -> Any:
    try:
        return message_type.FromString(data)
    except DecodeError:
        raise BrokeOff("protocol", "the server's reflection sent something that is not protobuf") from None
