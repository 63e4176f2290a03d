"""gRPC. This package uses only what `pytest_starmap` exports, as a protocol in a plugin would."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
from collections.abc import Mapping
from typing import Any

from pytest_starmap import Exchange, Fault, Field, Protocol, standard_fields

from .address import authority

_LIBRARIES = ("grpc", "grpc_reflection", "grpc_tools")
_RPC = re.compile(r"/?((?:\w+\.)*\w+)[/.](\w+)", re.ASCII)


def _rpc(name: str, value: Any) -> str:
    match = _RPC.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match:
        raise Fault(f"`{name}` must name a service and a method", "write it as package.Service/Method")
    return f"{match[1]}/{match[2]}"


def _file(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise Fault(f"`{name}` must be the path of a .proto file")
    return value


@functools.cache
def _module(name: str) -> Any:
    """Import a module of this package. They need the extra and are slow to load, so that waits for a request."""
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise Fault("gRPC needs packages that are not installed", "run: pip install 'pytest-starmap[grpc]'")
    return importlib.import_module(f"{__name__}.{name}")


def _prepare(exchange: Exchange) -> None:
    _module("request").prepare(exchange)


def _shown_request(request: Mapping[str, Any]) -> Mapping[str, Any]:
    scheme = "grpcs" if request.get("tls") else "grpc"
    others = ("proto", "headers", "json", "sends", "max_messages", "until", "idle_timeout")
    address = {"url": f"{scheme}://{authority(request['host'], request.get('port'))}", "rpc": request["rpc"]}
    return address | {name: request[name] for name in others if name in request}


def _shown_response(response: Mapping[str, Any]) -> Mapping[str, Any]:
    """Leave out what is empty, and the list of messages where `body_json` is its only one."""
    names = ["code", "message", "headers", "trailers"]
    shown = {name: response[name] for name in names if response.get(name)}
    if response.get("code", "") is None:
        shown = {"code": None, "note": "we stopped the stream before the server gave its code", **shown}
    if "body_json" in response:
        return {**shown, "body_json": response["body_json"]}
    return shown | {name: response[name] for name in ("messages_json", "ended") if response.get(name)}


GRPC = Protocol(
    "grpc",
    {
        **standard_fields("url", "host", "port", "tls", "headers", "json"),
        **standard_fields("sends", "max_messages", "until", "idle_timeout"),
        "rpc": Field(_rpc, required=True),
        "proto": Field(_file),
    },
    dict.fromkeys(("code", "message", "headers", "trailers", "body_json", "messages_json", "ended")),
    send=lambda exchange: _module("call").send(exchange),
    prepare=_prepare,
    schemes={"grpc": {"tls": False}, "grpcs": {"tls": "implicit"}},
    streams=True,
    guest=True,
    show_request=_shown_request,
    show_response=_shown_response,
    repeat=lambda request, locate: _module("grpcurl").command(request, locate),
)
