"""What TCP and UDP share: a payload, and bytes that are read as text only when asked."""

from __future__ import annotations

from typing import Any

from ...values.data import decode_as
from ..base import Exchange
from ..payloads import body_field, raw_payload


def prepare_payload(exchange: Exchange) -> None:
    if (name := body_field(exchange)) and name != "sends":
        exchange.payload = raw_payload(exchange, name, exchange.request["encoding"])


def start_response(exchange: Exchange, peer: Any, body: bytearray) -> list[str]:
    """Set up the response, and return its list of messages. The caller fills that list and `body`."""
    messages: list[str] = []
    exchange.response.update(remote={"host": peer[0], "port": peer[1]}, messages=messages)
    encoding = exchange.request["encoding"]
    exchange.response.makers = {
        "body_text": lambda _: decode_as(bytes(body), encoding),
        "body_hex": lambda _: body.hex(),
    }
    return messages
