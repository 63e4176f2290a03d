"""The fields that several protocols share. A protocol's module, and its library, load when it is first used."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

from .. import limits
from ..checks.shapes import fields as shape
from ..values import coerce
from . import fields
from .base import Exchange, Field, Protocol


def _later(module: str, function: str) -> Callable[[Exchange], Any]:
    load = functools.cache(lambda: getattr(importlib.import_module(f"{__package__}.{module}"), function))
    return lambda exchange: load()(exchange)


COMMON = {
    "timeout": Field(coerce.duration, 30),
    "max_bytes": Field(coerce.count, limits.RESPONSE_BYTES),
    "verify": Field(fields.verify, True),
    "cert": Field(fields.cert),
}
PAYLOADS = {
    "body_text": Field(fields.content),
    "body_hex": Field(fields.encoded),
    "body_base64": Field(fields.encoded),
    "body_file": Field(fields.argument),
}
# A request that states one of these replaces whichever of the others it inherits.
BODIES = ("json", "form", "files", "body", *PAYLOADS, "sends")
ALIASES = {"json_body": "json", "payload_text": "body_text", "payload_base64": "body_base64"}
MERGED = ("headers", "json", "params", "form", "variables")
PATHS = ("verify", "cert", "save_dir", "body_file", "proto")

TEXT, LINE, FLAG = Field(coerce.text), Field(coerce.line), Field(coerce.boolean)
SAVING = {"save_response": FLAG, "save_dir": Field(fields.argument)}
IDLE = {"idle_timeout": Field(coerce.duration)}
SENDS = {"sends": Field(fields.listed(fields.send_entry))}
FILES = [shape("kind mime_type filename size sha256 path")]
_STANDARD = {
    "url": LINE,
    "host": Field(fields.host, required=True),
    "port": Field(fields.port),
    "tls": Field(fields.tls),
    "username": LINE,
    "password": LINE,
    "headers": Field(fields.headers),
    "json": Field(),
    **SENDS,
    "max_messages": Field(coerce.count),
    "until": Field(fields.until),
    **IDLE,
}


def standard_fields(*names: str) -> dict[str, Field]:
    """Return these request fields, checked as they are in the built-in protocols."""
    return {name: _STANDARD[name] for name in names}


def built_in(module: str, own: dict[str, Field], response: dict[str, Any], prepare: str = "", **more: Any) -> Protocol:
    """Describe the protocol that a module of this package implements. Its kind is the module's name."""
    kind = more.pop("kind", module.rpartition(".")[2])
    return Protocol(kind, own, response, _later(module, "send"), _later(prepare or module, "prepare"), **more)
