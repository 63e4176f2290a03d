"""Digests, tokens, signatures and ciphers. The cryptography is hashlib's, PyJWT's and cryptography's."""

from __future__ import annotations

import base64
import hashlib
import hmac
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from .errors import Fault, suggest
from .templates.helpers import pairs
from .values import coerce
from .values.data import a_type, as_bytes, as_text, from_base64, from_hex, json_dumps, to_base64
from .values.tokens import jwt_claims

Arguments = dict[str, Any]  # the fields of a `security` step
# A token that was made a moment ago, by a clock that is ahead of ours, is not from the future.
_CLOCK_SKEW_SECONDS = 10


class Rejected(Exception):
    """A verification or decryption failed, which makes the step not `ok`."""


@dataclass(frozen=True)
class SecurityKind:
    """A kind of `security` step: its function, and the fields that it needs and may have."""

    run: Callable[[Arguments], Any]
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_ENCODERS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": to_base64,
    "base64url": lambda raw: base64.urlsafe_b64encode(raw).decode().rstrip("="),
}


def _choice(fields: Arguments, name: str, default: str, options: Collection[str]) -> str:
    if (value := as_text(fields.get(name, default)).lower()) not in options:
        raise Fault(f"unknown {name} `{value}`", suggest(value, options))
    return value


def _encoded(raw: bytes, fields: Arguments, default: str = "base64") -> str:
    return _ENCODERS[_choice(fields, "out_mode", default, _ENCODERS)](raw)


def _binary(fields: Arguments, name: str) -> bytes:
    """Read a signature or ciphertext: bytes, or text in the form that `out_mode` names."""
    if isinstance(value := fields[name], bytes):
        return value
    read = from_hex if _choice(fields, "out_mode", "base64", _ENCODERS) == "hex" else from_base64
    try:
        return read(value)
    except Fault as fault:
        raise Rejected(f"`{name}`: {fault.cause}") from None


def _plain(raw: bytes) -> str | bytes:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


def _digest(algorithm: str, fields: Arguments) -> str:
    data = as_bytes(fields["input_value"])
    if "secret" in fields:
        return _encoded(hmac.digest(as_bytes(fields["secret"]), data, algorithm), fields, "hex")
    return _encoded(hashlib.new(algorithm, data).digest(), fields, "hex")


def _key(fields: Arguments, name: str) -> Any:
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization as forms

    raw = as_bytes(fields[name]).strip()
    try:
        if b"BEGIN CERTIFICATE" in raw and name == "public_key":
            return x509.load_pem_x509_certificate(raw).public_key()
        if b"-----BEGIN" in raw:
            # A key from an environment variable often has its line breaks spelled out.
            pem = raw.replace(b"\\n", b"\n")
            return forms.load_pem_private_key(pem, None) if name == "private_key" else forms.load_pem_public_key(pem)
        der = fields[name] if isinstance(fields[name], bytes) and not raw.isascii() else from_base64(raw)
        return forms.load_der_private_key(der, None) if name == "private_key" else forms.load_der_public_key(der)
    except (ValueError, TypeError, Fault):
        fix = "give it unencrypted, as PEM or bare Base64; read_file() reads it from a file"
        raise Fault(f"`{name}` is not a {name.replace('_', ' ')}", fix) from None


def _rsa_key(fields: Arguments, name: str) -> Any:
    from cryptography.hazmat.primitives.asymmetric import rsa

    if not isinstance(key := _key(fields, name), rsa.RSAPrivateKey | rsa.RSAPublicKey):
        raise Fault(f"`{name}` is not an RSA key")
    return key


def _jwt_key(algorithm: str, fields: Arguments, pem_field: str) -> Any:
    """Return the key as a PyJWK, the one form that every version of PyJWT takes without a warning."""
    import jwt

    name = "secret" if algorithm == "HS256" else pem_field
    key = as_bytes(fields[name]) if name == "secret" else _key(fields, name)
    if name == "secret" and key:
        # The secret's length is not the tester's choice. HMAC pads it with zeros anyway, and PyJWT then does not warn.
        key = key.ljust(32, b"\0")
    try:
        method = jwt.get_algorithm_by_name(algorithm)
        return jwt.PyJWK(method.to_jwk(method.prepare_key(key), as_dict=True), algorithm)
    except (jwt.PyJWTError, TypeError, ValueError) as error:
        raise Fault(f"{algorithm} can't use this `{name}`: {error}") from None


def _jwt_sign(algorithm: str, fields: Arguments) -> str:
    import jwt

    key = _jwt_key(algorithm, fields, "private_key")
    for field in ("payload", "headers"):
        if not isinstance(fields.get(field, {}), dict):
            raise Fault(f"`{field}` must be an object, not {a_type(fields[field])}")
    try:
        # The payload is written here, since PyJWT would round long numbers and refuse claims that are wrong on purpose.
        payload = as_bytes(json_dumps(fields["payload"], ensure_ascii=True))
        return jwt.api_jws.encode(payload, key, algorithm, {**fields.get("headers", {}), "alg": algorithm})
    except (jwt.PyJWTError, TypeError, ValueError, Warning) as error:
        raise Fault(f"{algorithm} can't use these fields: {error}") from None


def _jwt_verify(algorithm: str, fields: Arguments) -> Any:
    import jwt

    key, token = _jwt_key(algorithm, fields, "public_key"), _token(fields)
    leeway = coerce.seconds("leeway", fields.get("leeway", _CLOCK_SKEW_SECONDS))
    options: Any = {"verify_aud": "audience" in fields, "verify_sub": False, "verify_jti": False}
    expected = {name: fields.get(name) for name in ("audience", "issuer")}
    try:
        claims = jwt.decode(token, key, [algorithm], options, leeway=leeway, **expected)
    except jwt.InvalidTokenError as error:
        fix = " (if the server's clock is ahead, set `leeway`)" if isinstance(error, jwt.ImmatureSignatureError) else ""
        raise Rejected(f"the token is not valid: {error}{fix}") from None
    except (jwt.PyJWTError, TypeError, ValueError, Warning) as error:
        raise Fault(f"{algorithm} can't use these fields: {error}") from None
    # PyJWT has one leeway for all times, but an expired token may pass only if the step asks for that.
    if "leeway" not in fields and "exp" in claims and float(claims["exp"]) <= time.time():
        raise Rejected("the token is not valid: Signature has expired")
    return jwt_claims(token)


def _jwt_unverified(fields: Arguments) -> Any:
    try:
        return jwt_claims(_token(fields))
    except Fault:
        raise Rejected("the token is not a JWT") from None


def _token(fields: Arguments) -> str:
    """Return the `token`, which may be a whole Authorization header. Else a test for a bad token would pass on that."""
    token = as_bytes(fields["token"]).decode(errors="replace").strip()
    return token[7:].strip() if token.lower().startswith("bearer ") else token


def _rsa_signature(pss: bool, fields: Arguments) -> Any:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric import padding
    from cryptography.hazmat.primitives.hashes import SHA256

    verify = "signature" in fields
    salt: Any = padding.PSS.AUTO if verify else padding.PSS.DIGEST_LENGTH
    scheme = padding.PSS(padding.MGF1(SHA256()), salt) if pss else padding.PKCS1v15()
    data = as_bytes(fields["input_value"])
    if not verify:
        return _encoded(_rsa_key(fields, "private_key").sign(data, scheme, SHA256()), fields)
    try:
        _rsa_key(fields, "public_key").verify(_binary(fields, "signature"), data, scheme, SHA256())
    except InvalidSignature:
        raise Rejected("the signature does not match") from None
    return True


def _rsa_cipher(oaep: bool, fields: Arguments) -> Any:
    from cryptography.hazmat.primitives.asymmetric import padding
    from cryptography.hazmat.primitives.hashes import SHA256

    scheme = padding.OAEP(padding.MGF1(SHA256()), SHA256(), None) if oaep else padding.PKCS1v15()
    try:
        if "public_key" in fields:
            return _encoded(_rsa_key(fields, "public_key").encrypt(as_bytes(fields["input_value"]), scheme), fields)
        plain = _plain(_rsa_key(fields, "private_key").decrypt(_binary(fields, "input_value"), scheme))
    except ValueError:
        if "public_key" in fields:
            raise Fault("`input_value` is too long for this RSA key") from None
        raise Rejected("decryption failed") from None
    # With PKCS#1 v1.5, OpenSSL answers a wrong key with random bytes instead of an error.
    if not oaep and not (isinstance(plain, str) and plain):
        raise Rejected("decryption failed: it gave no UTF-8 text")
    return plain


def _aes(encrypt: bool, fields: Arguments) -> Any:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes
    from cryptography.hazmat.primitives.padding import PKCS7

    mode = _choice(fields, "mode", "cbc", ("cbc", "ecb", "gcm"))
    key, iv, aad = (as_bytes(fields.get(name, b"")) for name in ("key", "iv", "aad"))
    as_binary = "for a key or iv in hex or Base64, use hex_decode(..., as_text=False) or b64decode(..., as_text=False)"
    if len(key) not in (16, 24, 32):
        raise Fault(f"an AES key has 16, 24 or 32 bytes, not {len(key)}", as_binary)
    fits, rule = {"cbc": (len(iv) == 16, "16"), "ecb": (not iv, "0"), "gcm": (8 <= len(iv) <= 128, "8 to 128")}[mode]
    if not fits:
        raise Fault(f"{mode} takes an `iv` of {rule} bytes, not {len(iv)}", as_binary)
    if aad and mode != "gcm":
        raise Fault(f"{mode} can't authenticate `aad`", "use `mode: gcm`")
    data = as_bytes(fields["input_value"]) if encrypt else _binary(fields, "input_value")
    try:
        if mode == "gcm":
            gcm = aead.AESGCM(key)
            return _encoded(gcm.encrypt(iv, data, aad), fields) if encrypt else _plain(gcm.decrypt(iv, data, aad))
        cipher = Cipher(algorithms.AES(key), modes.CBC(iv) if mode == "cbc" else modes.ECB())
        pad = PKCS7(128)
        stages: Any = (pad.padder(), cipher.encryptor()) if encrypt else (cipher.decryptor(), pad.unpadder())
        for stage in stages:
            data = stage.update(data) + stage.finalize()
    except (ValueError, InvalidTag):
        raise Rejected("decryption failed: the key, iv or data is wrong") from None
    return _encoded(data, fields) if encrypt else _plain(data)


def _query_like(fields: Arguments) -> str:
    data, sort = fields["data"], as_text(fields.get("sort", True))
    if not isinstance(data, dict):
        raise Fault(f"`data` must be an object, not {a_type(data)}")
    if sort not in ("true", "false"):
        raise Fault("`sort` must be true or false")
    text = "&".join(f"{name}={value}" for name, value in pairs(dict(sorted(data.items())) if sort == "true" else data))
    return as_text(fields.get("prefix", "")) + text + as_text(fields.get("suffix", ""))


def _operations() -> dict[str, SecurityKind]:
    data, out, claims = ("input_value",), ("out_mode",), ("audience", "issuer", "leeway")
    table = {}
    for name in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512"):
        table[name] = SecurityKind(partial(_digest, name), data, out)
        table[f"hmac_{name}"] = SecurityKind(partial(_digest, name), (*data, "secret"), out)
    for name in ("hs256", "rs256", "es256"):
        signs, verifies = ("secret", "secret") if name == "hs256" else ("private_key", "public_key")
        table[f"jwt_{name}"] = SecurityKind(partial(_jwt_sign, name.upper()), ("payload", signs), ("headers",))
        table[f"jwt_verify_{name}"] = SecurityKind(partial(_jwt_verify, name.upper()), ("token", verifies), claims)
    table["jwt_decode_unverified"] = SecurityKind(_jwt_unverified, ("token",))
    for name in ("", "_pss_sha256"):
        run = partial(_rsa_signature, bool(name))
        table[f"rsa_sign{name}"] = SecurityKind(run, (*data, "private_key"), out)
        table[f"rsa_verify{name}"] = SecurityKind(run, (*data, "signature", "public_key"), out)
    for name in ("", "_oaep_sha256"):
        table[f"rsa_encrypt{name}"] = SecurityKind(partial(_rsa_cipher, bool(name)), (*data, "public_key"), out)
        table[f"rsa_decrypt{name}"] = SecurityKind(partial(_rsa_cipher, bool(name)), (*data, "private_key"), out)
    for name in ("encrypt", "decrypt"):
        table[f"aes_{name}"] = SecurityKind(
            partial(_aes, name == "encrypt"), (*data, "key"), ("iv", "mode", "aad", *out)
        )
    table["query_like"] = SecurityKind(_query_like, ("data",), ("sort", "prefix", "suffix"))
    return table


OPERATIONS = _operations()


def operation_for(kind: Any, given: Collection[str]) -> SecurityKind:
    """Return the operation of this kind, once it is sure to use exactly the fields that were given."""
    if not isinstance(kind, str) or kind not in OPERATIONS:
        cause = "`security` needs a `kind`" if kind is None else f"unknown security kind `{kind}`"
        raise Fault(cause, suggest(str(kind), OPERATIONS))
    operation = OPERATIONS[kind]
    known = (*operation.required, *operation.optional, "kind", "output")
    for name in given:
        if name not in known:
            keyed = name == "secret" and f"hmac_{kind}" in OPERATIONS
            raise Fault(f"{kind} has no field `{name}`", f"use `kind: hmac_{kind}`" if keyed else suggest(name, known))
    for name in operation.required:
        if name not in given:
            raise Fault(f"{kind} needs `{name}`, which is missing or null")
    return operation
