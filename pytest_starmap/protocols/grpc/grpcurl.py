"""The grpcurl command that repeats a call."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .address import authority
from .protoc import compile_file
from .request import stated_messages

_LONGEST = 4000
Locate = Callable[[str], Path]


def command(request: Mapping[str, Any], locate: Locate) -> list[str]:
    words = ["grpcurl", *_tls_options(request, locate), "-emit-defaults", "-max-time", f"{request['timeout']:g}"]
    if "proto" in request:
        path = locate(request["proto"])
        for folder in compile_file(path).import_paths:
            words += ["-import-path", str(folder)]
        words += ["-proto", path.resolve().name]
    for name, values in request.get("headers", {}).items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                words += ["-H", f"{name}: {value}"]
    if messages := stated_messages(request):
        data = " ".join(json.dumps(entry["json"], ensure_ascii=False) for entry in messages)
        words += ["-d", data if len(data) <= _LONGEST else "@"]  # with `@`, grpcurl reads standard input
    return [*words, authority(request["host"], request["port"]), request["rpc"]]


def _tls_options(request: Mapping[str, Any], locate: Locate) -> Iterator[str]:
    if not request.get("tls"):
        yield "-plaintext"
        return
    if request["verify"] is False:
        yield "-insecure"
    elif request["verify"] is not True:
        yield from ("-cacert", str(locate(request["verify"])))
    if own := request.get("cert"):
        yield from ("-cert", str(locate(own[0])), "-key", str(locate(own[-1])))
