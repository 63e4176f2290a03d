"""`auth: {aws_sigv4: ...}`: AWS Signature Version 4, in the Authorization header."""

from __future__ import annotations

import hashlib
import hmac
import posixpath
import time
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

from ..values.data import Headers

_ALGORITHM = "AWS4-HMAC-SHA256"
_SIGNED = ("host", "content-type", "content-md5", "x-amz-")
# These services refuse a request that does not state its body's hash.
_WANT_BODY_HASH = ("s3", "aoss", "glacier")


class Signer(NamedTuple):
    """Signs one request, and those that its redirects lead to."""

    access_key: str
    secret_key: str
    region: str
    service: str
    session_token: str = ""
    stated_time: str = ""  # an X-Amz-Date header that the request states
    stated_hash: str = ""  # an X-Amz-Content-Sha256 header that it states, such as UNSIGNED-PAYLOAD

    def sign(self, method: str, url: str, headers: Headers, payload: bytes | None) -> None:
        """Add the signature to the headers of a request that is about to be sent."""
        now = headers["X-Amz-Date"] = self.stated_time or time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        body_hash = self.stated_hash or hashlib.sha256(payload or b"").hexdigest()
        if self.service.startswith(_WANT_BODY_HASH):
            headers["X-Amz-Content-Sha256"] = body_hash
        if self.session_token:
            headers["X-Amz-Security-Token"] = self.session_token

        parts = urlsplit(url)
        signed = _canonical_headers({"host": parts.netloc, **headers})
        names = ";".join(signed)
        lines = "".join(f"{name}:{value}\n" for name, value in signed.items())
        request = [method, self._canonical_path(parts.path), _canonical_query(parts.query), lines, names, body_hash]
        scope = [now[:8], self.region, self.service, "aws4_request"]
        to_sign = [_ALGORITHM, now, "/".join(scope), hashlib.sha256("\n".join(request).encode()).hexdigest()]

        # Each part of the scope derives the next key, and the last key signs.
        digest = f"AWS4{self.secret_key}".encode()
        for message in (*scope, "\n".join(to_sign)):
            digest = hmac.digest(digest, message.encode(), "sha256")
        credential = "/".join([self.access_key, *scope])
        headers["Authorization"] = (
            f"{_ALGORITHM} Credential={credential}, SignedHeaders={names}, Signature={digest.hex()}"
        )

    def _canonical_path(self, path: str) -> str:
        """Return the path as the service signs it: S3 encodes the object's key, and others encode the path again."""
        if self.service.startswith("s3"):
            return quote(unquote_to_bytes(path or "/"))
        normal = posixpath.normpath("/" + path.lstrip("/"))
        return quote(normal + "/" if path.endswith("/") and normal != "/" else normal)


def _canonical_headers(headers: dict[str, str | list[str]]) -> dict[str, str]:
    """Return the headers to sign. Others are left out, because a proxy may change them."""
    found = {}
    for name, value in headers.items():
        if name.lower().startswith(_SIGNED):
            values = value if isinstance(value, list) else [value]
            found[name.lower()] = ",".join(" ".join(part.split()) for part in values)
    return dict(sorted(found.items()))


def _canonical_query(query: str) -> str:
    def encoded(text: str) -> str:
        return quote(unquote_to_bytes(text.replace("+", " ")), safe="")

    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return "&".join(map("=".join, sorted((encoded(name), encoded(value)) for name, _, value in pairs)))
