"""Digest authentication, by RFC 7616.

httpx has it too, but without SHA-512-256, `auth-int`, several challenges in a header, or a backslash in a user's name.
"""

from __future__ import annotations

import hashlib
import re
import secrets

from .hops import Hop
from .parameters import challenges

_HASHES = {"md5": "md5", "sha": "sha1", "sha-256": "sha256", "sha-512": "sha512", "sha-512-256": "sha512_256"}


def usable_challenge(header: str) -> dict[str, str] | None:
    """Return the first Digest challenge in WWW-Authenticate that we can answer. Servers put their favourite first."""
    for scheme, challenge in challenges(header):
        if scheme == "digest" and "nonce" in challenge and _hash_name(challenge) and _quality(challenge) is not None:
            return challenge
    return None


def authorization(challenge: dict[str, str], user: str, password: str, hop: Hop) -> str:
    """Return the Authorization header that answers a usable challenge for this request."""

    def hashed(*parts: str | bytes) -> str:
        data = b":".join(part if isinstance(part, bytes) else part.encode() for part in parts)
        return hashlib.new(_hash_name(challenge), data, usedforsecurity=False).hexdigest()

    realm, nonce, quality = challenge.get("realm", ""), challenge["nonce"], _quality(challenge)
    target = "/" + re.sub(r"^[^/]*//[^/?]*/?", "", hop.url)
    count, client_nonce = "00000001", secrets.token_hex(16)
    key = hashed(user, realm, password)
    if challenge.get("algorithm", "").lower().endswith("-sess"):
        key = hashed(key, nonce, client_nonce)
    if quality == "auth-int":
        request = hashed(hop.method, target, hashed(hop.payload or b""))
    else:
        request = hashed(hop.method, target)

    quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": target}
    bare: dict[str, str] = {}
    if quality:
        quoted |= {"cnonce": client_nonce, "response": hashed(key, nonce, count, client_nonce, quality, request)}
        bare |= {"qop": quality, "nc": count}
    else:
        quoted["response"] = hashed(key, nonce, request)
    if "opaque" in challenge:
        quoted["opaque"] = challenge["opaque"]
    if "algorithm" in challenge:
        bare["algorithm"] = challenge["algorithm"]
    if challenge.get("userhash", "").lower() == "true":
        quoted["username"], bare["userhash"] = hashed(user, realm), "true"
    fields = {name: _quoted(value) for name, value in quoted.items()} | bare
    return "Digest " + ", ".join(f"{name}={value}" for name, value in fields.items())


def _hash_name(challenge: dict[str, str]) -> str:
    name = _HASHES.get(challenge.get("algorithm", "md5").lower().removesuffix("-sess"), "")
    return name if name in hashlib.algorithms_available else ""


def _quality(challenge: dict[str, str]) -> str | None:
    """Return the quality of protection to use: empty if the server names none, and None if we have none of them."""
    offered = challenge.get("qop", "").lower().replace(",", " ").split()
    return next((name for name in ("auth", "auth-int") if name in offered), None) if offered else ""


def _quoted(value: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
