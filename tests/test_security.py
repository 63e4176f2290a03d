"""Security steps, against published vectors."""

import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from harness import tasks


def raw(text):
    return f"{{{{ hex_decode('{text}', as_text=False) }}}}"


def step(security, *asserts):
    return json.dumps({"security": security, "asserts": list(asserts)})


def gives(value):
    return {"path": "value", "value": value}


def run_all(run, steps):
    assert len(run(tasks(**{f"t{n}": text for n, text in enumerate(steps)})).passes().verdicts) == len(steps)


# RFC 1321, and the "abc" examples of FIPS 180.
DIGESTS = {
    "md5": "900150983cd24fb0d6963f7d28e17f72",
    "sha1": "a9993e364706816aba3e25717850c26c9cd0d89d",
    "sha224": "23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7",
    "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    "sha384": "cb00753f45a35e8bb5a03d699ac65007272c32ab0eded1631a8b605a43ff5bed8086072ba1e7cc2358baeca134c825a7",
    "sha512": "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f",
}
# Test case 2 of RFC 2202 and of RFC 4231.
HMACS = {
    "md5": "750c783e6ab0b503eaa86e310a5db738",
    "sha1": "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79",
    "sha224": "a30e01098bc6dbbf45690f3a7e9e6d0f8bbea2a39e6148008fd05e44",
    "sha256": "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
    "sha384": "af45d2e376484031617f78d2b58a6b1b9c7ef464f5a01b47e42ec3736322445e8e2240ca5e69e2c78b3239ecfab21649",
    "sha512": "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea2505549758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737",
}


def test_digests(run):
    steps = [step({"kind": kind, "input_value": "abc"}, gives(value)) for kind, value in DIGESTS.items()]
    keyed = {"secret": "Jefe", "input_value": "what do ya want for nothing?"}
    steps += [step({"kind": f"hmac_{kind}", **keyed}, gives(value)) for kind, value in HMACS.items()]
    steps.append(step({"kind": "md5", "input_value": "abc", "out_mode": "base64"}, gives("kAFQmDzST7DWlj99KOF/cg==")))
    steps.append(step({"kind": "md5", "input_value": "abc", "out_mode": "base64url"}, gives("kAFQmDzST7DWlj99KOF_cg")))
    run_all(run, steps)


def test_aes(run):
    # NIST SP 800-38A, F.1.1 and F.2.1; our padding adds a block.
    block = {
        "kind": "aes_encrypt",
        "out_mode": "hex",
        "key": raw("2b7e151628aed2a6abf7158809cf4f3c"),
        "input_value": raw("6bc1bee22e409f96e93d7e117393172a"),
    }
    # Test case 2 of the GCM specification.
    gcm, sealed = (
        {"mode": "gcm", "out_mode": "hex", "key": raw("00" * 16), "iv": raw("00" * 12)},
        "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf",
    )
    text = {"key": "0123456789abcdef", "iv": "fedcba9876543210"}
    steps = [
        step({**block, "mode": "ecb"}, "value starts_with 3ad77bb40d7a3660a89ecaf32466ef97", "value|len == 64"),
        step({**block, "iv": raw(bytes(range(16)).hex())}, "value starts_with 7649abac8119b246cee98e9b12e9197d"),
        step({"kind": "aes_encrypt", **gcm, "input_value": raw("00" * 16)}, gives(sealed)),
        step({"kind": "aes_decrypt", **gcm, "input_value": sealed}, gives("\0" * 16)),
        step({"kind": "aes_decrypt", **gcm, "input_value": sealed, "aad": "other"}, "ok == false"),
        step({"kind": "aes_encrypt", **text, "input_value": "世", "output": "c"})
        + "\n"
        + step({"kind": "aes_decrypt", **text, "input_value": "{{ c }}"}, gives("世")),
    ]
    run_all(run, steps)


# RFC 7515, A.1. It expired in 2011.
JWS = "eyJ0eXAiOiJKV1QiLA0KICJhbGciOiJIUzI1NiJ9.eyJpc3MiOiJqb2UiLA0KICJleHAiOjEzMDA4MTkzODAsDQogImh0dHA6Ly9leGFtcGxlLmNvbS9pc19yb290Ijp0cnVlfQ.dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
JWS_KEY = "{{ b64decode('AyM1SysPpbyDfgZld3umj1qzKObwVMkoqQ-EstJQLr_T-1qS0gZH75aKtMN3Yj0iPS4hcgUuTwjAzZr1Z9CAow', as_text=False) }}"


def test_the_jws_vector(run):
    run(step({"kind": "jwt_verify_hs256", "token": JWS, "secret": JWS_KEY})).fails("Signature has expired")
    run(step({"kind": "jwt_verify_hs256", "token": JWS, "secret": "wrong"})).fails("Signature verification failed")
    run(step({"kind": "jwt_decode_unverified", "token": JWS}, "value.iss == joe")).passes()


# RFC 7515, A.2 and A.3: each key, and the header and signature that go round the payload of A.1.
SIGNED = {
    "rs256": (
        {
            "kty": "RSA",
            "e": "AQAB",
            "n": "ofgWCuLjybRlzo0tZWJjNiuSfb4p4fAkd_wWJcyQoTbji9k0l8W26mPddxHmfHQp-Vaw-4qPCJrcS2mJPMEzP1Pt0Bm4d4QlL-yRT-SFd2lZS-pCgNMsD1W_YpRPEwOWvG6b32690r2jZ47soMZo9wGzjb_7OMg0LOL-bSf63kpaSHSXndS5z5rexMdbBYUsLA9e-KXBdQOS-UTo7WTBEMa2R2CapHg665xsmtdVMTBQY4uDZlxvb3qCo5ZwKh9kG4LT6_I5IhlJH7aGhyxXFvUK-DWNmoudF8NAco9_h9iaGNj8q2ethFkMLs91kzk2PAcDTW9gb54h4FRWyuXpoQ",
        },
        "eyJhbGciOiJSUzI1NiJ9",
        "cC4hiUPoj9Eetdgtv3hF80EGrhuB__dzERat0XF9g2VtQgr9PJbu3XOiZj5RZmh7AAuHIm4Bh-0Qc_lF5YKt_O8W2Fp5jujGbds9uJdbF9CUAr7t1dnZcAcQjbKBYNX4BAynRFdiuB--f_nZLgrnbyTyWzO75vRK5h6xBArLIARNPvkSjtQBMHlb1L07Qe7K0GarZRmB_eSN9383LcOLn6_dO--xi12jzDwusC-eOkHWEsqtFZESc6BfI7noOPqvhJ1phCnvWh6IeYI2w9QOYEUipUTI8np6LbgGY9Fs98rqVt5AXLIhWkWywlVmtVrBp0igcN_IoypGlUPQGe77Rw",
    ),
    "es256": (
        {
            "kty": "EC",
            "crv": "P-256",
            "x": "f83OJ3D2xF1Bg8vub9tLe1gHMzV76e8Tus9uPHvRVEU",
            "y": "x_FEzRu9m36HLN_tue659LNpXW6pCyStikYjKIWI5a0",
        },
        "eyJhbGciOiJFUzI1NiJ9",
        "DtEhU3ljbEg8L38VWAfUAqOyKAM6-Xx-F4GawxaepmXFCgfTjDxw5djxLa8ISlSApmWQxfKTUJqPP3-Kg6NU1Q",
    ),
}


@pytest.mark.parametrize("name", SIGNED)
def test_the_signed_jws_vectors(run, name):
    jwk, header, signature = SIGNED[name]
    key, signed = {"public_key": public_pem(jwt.PyJWK(jwk).key)}, f"{header}.{JWS.split('.')[1]}"
    verify = {"kind": f"jwt_verify_{name}", **key}
    # The claims are looked at only once the signature holds.
    run(step({**verify, "token": f"{signed}.{signature}"})).fails("Signature has expired")
    run(step({**verify, "token": f"{signed}.A{signature[1:]}"})).fails("Signature verification failed")
    if name == "rs256":
        verify = {"kind": "rsa_verify", "input_value": signed, "signature": signature, "out_mode": "base64url"}
        run(step({**verify, **key}, gives(True))).passes()


def public_pem(key):
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def pems(key):
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = public_pem(key.public_key())
    return {"private_key": private.decode()}, {"public_key": "".join(public.splitlines()[1:-1])}


@pytest.fixture(scope="module")
def rsa_key():
    return rsa.generate_private_key(65537, 2048)


def test_tokens_verify_only_with_the_right_key_and_claims(run, rsa_key):
    keys = {
        "hs256": ({"secret": "s"},) * 2,
        "rs256": pems(rsa_key),
        "es256": pems(ec.generate_private_key(ec.SECP256R1())),
    }
    steps = []
    for name, (private, public) in keys.items():
        sign = step(
            {
                "kind": f"jwt_{name}",
                "payload": {"aud": "shop", "iss": "us", "sub": 1},
                "headers": {"kid": "k"},
                "output": "t",
                **private,
            }
        )
        verify = {"kind": f"jwt_verify_{name}", "token": "{{ t }}", **public}
        steps.append("\n".join([sign, step({**verify, "audience": "shop", "issuer": "us"}, "value.sub == 1")]))
        for wrong in ({"audience": "other"}, {"issuer": "other"}, {"token": "{{ t[:-6] }}AAAAAA"}):
            steps.append("\n".join([sign, step({**verify, **wrong}, "ok == false")]))
    run_all(run, steps)


def test_rsa_agrees_with_the_standard_paddings(run, rsa_key):
    (private, public), sha, data = pems(rsa_key), hashes.SHA256(), {"input_value": "世", "out_mode": "hex"}
    steps = [
        step({"kind": "rsa_sign", **data, **private}, gives(rsa_key.sign("世".encode(), padding.PKCS1v15(), sha).hex()))
    ]
    for suffix, scheme in (("", padding.PKCS1v15()), ("_pss_sha256", padding.PSS(padding.MGF1(sha), 20))):
        verify = {
            "kind": f"rsa_verify{suffix}",
            **data,
            **public,
            "signature": rsa_key.sign("世".encode(), scheme, sha).hex(),
        }
        steps += [step(verify, gives(True)), step({**verify, "input_value": "x"}, "ok == false")]
        steps.append(
            step({"kind": f"rsa_sign{suffix}", **data, **private, "output": "s"})
            + "\n"
            + step({**verify, "signature": "{{ s }}"})
        )
    other, _ = pems(rsa.generate_private_key(65537, 2048))
    for suffix, scheme in (("", padding.PKCS1v15()), ("_oaep_sha256", padding.OAEP(padding.MGF1(sha), sha, None))):
        decrypt = {
            "kind": f"rsa_decrypt{suffix}",
            **data,
            **private,
            "input_value": rsa_key.public_key().encrypt("世".encode(), scheme).hex(),
        }
        steps.append(step(decrypt, gives("世")))
        steps.append(
            step({"kind": f"rsa_encrypt{suffix}", **data, **public, "output": "c"})
            + "\n"
            + step({**decrypt, "input_value": "{{ c }}"}, gives("世"))
        )
    run_all(run, [*steps, step({**decrypt, **other}, "ok == false")])


def test_query_like(run):
    fields = {"kind": "query_like", "data": {"b": "x y&", "a": True}}
    run_all(
        run,
        [
            step({**fields, "prefix": "<", "suffix": ">"}, gives("<a=true&b=x y&>")),
            step({**fields, "sort": False}, gives("b=x y&&a=true")),
        ],
    )


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"kind": "sha265", "input_value": "a"}, "did you mean `sha256`?"),
        ({"kind": "sha256", "input_value": "a", "secret": "s"}, "use `kind: hmac_sha256`"),
        ({"kind": "hmac_sha256", "input_value": "a", "secret": None}, "needs `secret`"),
        ({"kind": "jwt_verify_hs256", "token": JWS, "secret": "s", "audience": None}, "would not be checked"),
        ({"kind": "rsa_sign", "input_value": "a", "private_key": "nonsense"}, "is not a private key"),
        ({"kind": "aes_encrypt", "input_value": "a", "key": "k" * 16}, "an `iv` of 16 bytes"),
    ],
)
def test_a_mistake_is_never_taken_for_a_failed_verification(run, fields, told):
    assert run(step(fields, "ok == false")).says(told).exit != 0


def test_a_token_from_a_clock_that_is_ahead(run):
    def verified(claim, seconds, holds, **more):
        signing = {"kind": "jwt_hs256", "payload": {claim: int(time.time()) + seconds}, "secret": "k", "output": "t"}
        verifying = {"kind": "jwt_verify_hs256", "token": "Bearer {{ t }}", "secret": "k", **more}
        return f"{step(signing)}\n{step(verifying, f'ok == {json.dumps(holds)}')}"

    steps = {
        "issued_just_now": verified("iat", 5, True),
        "valid_just_now": verified("nbf", 5, True),
        "from_the_future": verified("nbf", 600, False),
        "with_leeway": verified("iat", 600, True, leeway=900),
        "just_expired": verified("exp", -1, False),
        "expired_with_leeway": verified("exp", -1, True, leeway=900),
    }
    run(tasks(**steps), "-W", "error").passes()
