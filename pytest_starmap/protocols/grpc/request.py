"""Checks a gRPC request, and turns its fields into metadata and messages."""

from __future__ import annotations

import base64
import binascii
import re
from dataclasses import dataclass
from typing import Any

from pytest_starmap import Exchange, Stream

from .protoc import compiled
from .schema import Method, ProtoTypes

Metadata = list[tuple[str, str | bytes]]
MESSAGE = {"message": None, "message_json": None}  # what `until` sees
_KEY = re.compile(r"[0-9a-z_.-]+")
# The library would replace or drop these, so what the step states would not be what is sent.
_RESERVED = re.compile(r"content-(type|length)|te|host|connection|user-agent|grpc-(timeout|(accept-)?encoding)")
_ENDING_FIELDS = ("max_messages", "until", "idle_timeout")


@dataclass(slots=True)
class CallPlan:
    metadata: Metadata
    schema: ProtoTypes | None = None  # from `proto`; without one, the server is asked
    messages: list[bytes] | None = None  # what to send, once there is a schema


def prepare(exchange: Exchange) -> None:
    request = exchange.request
    if request.get("tls") == "starttls":
        raise exchange.fault("tls", "gRPC has no STARTTLS", "use a grpcs:// URL, or `tls: implicit`")
    if "port" not in request:
        if not request.get("tls"):
            raise exchange.fault("url", "the address has no port", "write it as grpc://host:50051")
        request["port"] = 443
    for name in ("cert", "verify"):
        if name in exchange.stated and request.get(name) and not request.get("tls") and exchange.is_known("host"):
            raise exchange.fault(name, f"`{name}` is for TLS, which this request does not use", "use a grpcs:// URL")
    if "json" in request and "sends" in request:
        raise exchange.fault("sends", "the request has both `json` and `sends`", "keep one")
    if "sends" in request and exchange.is_known("sends"):
        if not all(isinstance(entry, dict) and "json" in entry for entry in stated_messages(request)):
            raise exchange.fault("sends", "for gRPC, an entry of `sends` is {json: ...} or {expect: ...}")
    if "until" in request:
        Stream(exchange).check_until(MESSAGE)
    exchange.prepared = prepared = CallPlan([])
    if "headers" in request and exchange.is_known("headers"):
        prepared.metadata = _metadata(exchange)
    if "proto" in request and exchange.is_known("proto", "rpc"):
        prepared.schema = compiled(exchange.path("proto", request["proto"]), exchange).schema
        method = prepared.schema.method(exchange)
        if exchange.is_known("json", "sends"):
            prepared.messages = serialized(exchange, method)


def _metadata(exchange: Exchange) -> Metadata:
    metadata: Metadata = []
    for name, values in exchange.request["headers"].items():
        key = name.lower()
        if values is None:
            continue
        if not _KEY.fullmatch(key):
            raise exchange.fault(
                "headers", f"{name} is not a name for metadata", "use letters, digits, `-`, `_` and `.`"
            )
        if _RESERVED.fullmatch(key):
            raise exchange.fault("headers", f"gRPC sets {name} itself", "remove it")
        for value in values if isinstance(values, list) else [values]:
            metadata.append((key, _metadata_value(exchange, key, value)))
    return metadata


def _metadata_value(exchange: Exchange, key: str, value: str) -> str | bytes:
    if key.endswith("-bin"):
        try:
            return base64.b64decode(value + "=" * (-len(value) % 4), validate=True)
        except (binascii.Error, ValueError):
            raise exchange.fault("headers", f"{key} is binary, so it must be Base64", "use b64encode()") from None
    if not (value.isascii() and value.isprintable()):
        fix = f"encode it, or send it as Base64 under the name {key}-bin"
        raise exchange.fault("headers", f"{key} holds a character that is not printable ASCII", fix)
    return value


def stated_messages(request: Any) -> list[Any]:
    """Return the entries of `sends` that are messages, or else `json` as such an entry."""
    if "sends" in request:
        return [entry for entry in request["sends"] if not (isinstance(entry, dict) and "expect" in entry)]
    return [{"json": request["json"]}] if "json" in request else []


def serialized(exchange: Exchange, method: Method) -> list[bytes]:
    """Return all the messages to send, so that a mistake in the last is found before the first goes out."""
    request = exchange.request
    field = "sends" if "sends" in request else "json"
    entries = stated_messages(request)
    if not method.sends_many and len(entries) > 1:
        raise exchange.fault(field, f"{request['rpc']} takes one message, not {len(entries)}", "give it in `json`")
    if not method.answers_many:
        unused = [name for name in _ENDING_FIELDS if name in exchange.stated and name in request]
        if len(entries) < len(request.get("sends", ())):
            unused.append("expect")
        if unused:
            cause = f"{request['rpc']} answers with one message, so `{unused[0]}` has no stream to work on"
            raise exchange.fault(unused[0], cause, "remove it")
        for name in _ENDING_FIELDS:
            request.pop(name, None)  # a default that is meant for streams must not cut this call short
    if not entries and not method.sends_many:
        return [b""]  # a message whose fields all have their defaults
    return [method.serialize(entry["json"], exchange, field) for entry in entries]
