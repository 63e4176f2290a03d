"""Reads a JSON Web Token without verifying it."""

from __future__ import annotations

from typing import Any

from ..errors import Fault
from .data import decode_as, from_base64, try_json


def jwt_claims(token: str) -> dict[str, Any]:
    """Return the claims of a token, which may still have `Bearer ` before it."""
    parts = token.removeprefix("Bearer ").split(".")
    if len(parts) != 3 or not isinstance(claims := try_json(decode_as(from_base64(parts[1]))), dict):
        raise Fault("the text is not a JWT")
    return claims
