"""How gRPC spells a server's address."""

from __future__ import annotations


def authority(host: str, port: object) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
