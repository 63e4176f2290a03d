"""Digests, tokens, signatures and ciphers. The cryptography is hashlib's, PyJWT's and cryptography's."""

from __future__ import annotations

import base64
import hashlib
import hmac
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from .errors import Fault, suggest
from .templates.helpers import pairs
from .values.data import a_type, as_bytes, as_text, from_base64, from_hex, to_base64

Fields = dict[str, Any]


class Rejected(Exception):
    """A verification or decryption failed, which makes the step not `ok`."""


@dataclass(frozen=True)
class Operation:
    run: Callable[[Fields], Any]
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_ENCODERS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": to_base64,
    "base64url": lambda raw: base64.urlsafe_b64encode(raw).decode().rstrip("="),
}


def _choice(fields: Fields, name: str, default: str, options: Collection[str]) -> str:
    if (value := as_text(fields.get(name, default)).lower()) not in options:
        raise Fault(f"unknown {name} `{value}`", suggest(value, options))
    return value


def _encoded(raw: bytes, fields: Fields, default: str = "base64") -> str:
    return _ENCODERS[_choice(fields, "out_mode", default, _ENCODERS)](raw)


def _binary(fields: Fields, name: str) -> bytes:
    """A signature or ciphertext: bytes, or text in the form that `out_mode` names."""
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


def _digest(algorithm: str, fields: Fields) -> str:
    data = as_bytes(fields["input_value"])
    if "secret" in fields:
        return _encoded(hmac.digest(as_bytes(fields["secret"]), data, algorithm), fields, "hex")
    return _encoded(hashlib.new(algorithm, data).digest(), fields, "hex")


def _key(fields: Fields, name: str) -> Any:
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


def _rsa_key(fields: Fields, name: str) -> Any:
    from cryptography.hazmat.primitives.asymmetric import rsa

    if not isinstance(key := _key(fields, name), rsa.RSAPrivateKey | rsa.RSAPublicKey):
        raise Fault(f"`{name}` is not an RSA key")
    return key


def _jwt(algorithm: str, verify: bool, fields: Fields) -> Any:
    import jwt

    name = "secret" if algorithm == "HS256" else "public_key" if verify else "private_key"
    key = as_bytes(fields[name]) if name == "secret" else _key(fields, name)
    for field in ("payload", "headers"):
        if not isinstance(fields.get(field, {}), dict):
            raise Fault(f"`{field}` must be an object, not {a_type(fields[field])}")
    try:
        with warnings.catch_warnings():
            # The key is the system under test's choice; PyJWT's advice on its length is of no use here.
            warnings.simplefilter("ignore")
            if not verify:
                return jwt.encode(fields["payload"], key, algorithm, {**fields.get("headers", {}), "alg": algorithm})
            options: Any = {"verify_aud": "audience" in fields, "verify_sub": False, "verify_jti": False}
            claims: Fields = {name: fields.get(name) for name in ("audience", "issuer")}
            return jwt.decode(as_bytes(fields["token"]), key, [algorithm], options, **claims)
    except jwt.InvalidTokenError as error:
        raise (Rejected if verify else Fault)(f"the token is not valid: {error}") from None
    except (jwt.PyJWTError, TypeError, ValueError) as error:
        raise Fault(f"{algorithm} can't use these fields: {error}") from None


def _jwt_unverified(fields: Fields) -> Any:
    import jwt

    try:
        return jwt.decode(as_bytes(fields["token"]), options={"verify_signature": False})
    except jwt.InvalidTokenError as error:
        raise Rejected(f"the token is not a JWT: {error}") from None


def _rsa_signature(pss: bool, fields: Fields) -> Any:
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


def _rsa_cipher(oaep: bool, fields: Fields) -> Any:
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


def _aes(encrypt: bool, fields: Fields) -> Any:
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


def _query_like(fields: Fields) -> str:
    data, sort = fields["data"], as_text(fields.get("sort", True))
    if not isinstance(data, dict):
        raise Fault(f"`data` must be an object, not {a_type(data)}")
    if sort not in ("true", "false"):
        raise Fault("`sort` must be true or false")
    text = "&".join(f"{name}={value}" for name, value in pairs(dict(sorted(data.items())) if sort == "true" else data))
    return as_text(fields.get("prefix", "")) + text + as_text(fields.get("suffix", ""))


def _operations() -> dict[str, Operation]:
    data, out, claims = ("input_value",), ("out_mode",), ("audience", "issuer")
    table = {}
    for name in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512"):
        table[name] = Operation(partial(_digest, name), data, out)
        table[f"hmac_{name}"] = Operation(partial(_digest, name), (*data, "secret"), out)
    for name in ("hs256", "rs256", "es256"):
        signs, verifies = ("secret", "secret") if name == "hs256" else ("private_key", "public_key")
        table[f"jwt_{name}"] = Operation(partial(_jwt, name.upper(), False), ("payload", signs), ("headers",))
        table[f"jwt_verify_{name}"] = Operation(partial(_jwt, name.upper(), True), ("token", verifies), claims)
    table["jwt_decode_unverified"] = Operation(_jwt_unverified, ("token",))
    for name in ("", "_pss_sha256"):
        run = partial(_rsa_signature, bool(name))
        table[f"rsa_sign{name}"] = Operation(run, (*data, "private_key"), out)
        table[f"rsa_verify{name}"] = Operation(run, (*data, "signature", "public_key"), out)
    for name in ("", "_oaep_sha256"):
        table[f"rsa_encrypt{name}"] = Operation(partial(_rsa_cipher, bool(name)), (*data, "public_key"), out)
        table[f"rsa_decrypt{name}"] = Operation(partial(_rsa_cipher, bool(name)), (*data, "private_key"), out)
    for name in ("encrypt", "decrypt"):
        table[f"aes_{name}"] = Operation(partial(_aes, name == "encrypt"), (*data, "key"), ("iv", "mode", "aad", *out))
    table["query_like"] = Operation(_query_like, ("data",), ("sort", "prefix", "suffix"))
    return table


OPERATIONS = _operations()


def operation_for(kind: Any, given: Collection[str]) -> Operation:
    """The operation of this kind, once it is sure to use exactly the fields that were given."""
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
