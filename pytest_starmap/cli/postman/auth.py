"""Postman's kinds of authorization, as request fields."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..records import Todo
from ..text import Value
from .collection import Json, objects_at, text_at
from .filling import Filler, known_text
from .logic.terms import NULL, Choice, Claim, Constant, Not, Stored, Term, concatenated


@dataclass(frozen=True)
class AuthFields:
    """What authorization adds to a request. A header whose value is null at run time is not sent."""

    auth: dict[str, Value] | None = None
    headers: list[tuple[str, list[Term]]] = field(default_factory=list)
    query: list[Term] = field(default_factory=list)


def credentials(auth: Json, filler: Filler, has_own_header: bool) -> AuthFields:
    """Return what the request's or its nearest folder's `auth` sends."""
    kind = text_at(auth, "type")
    given = _settings(auth, kind)

    def setting(name: str) -> Value:
        return filler.phrase(text_at(given, name))

    match kind:
        case "" | "noauth":
            return AuthFields()
        case "basic" | "digest":
            return AuthFields({kind: [setting("username"), setting("password")]})
        case "bearer":
            return _token(filler.terms(text_at(given, "token")), "Bearer", has_own_header)
        case "apikey":
            name, value = text_at(given, "key"), text_at(given, "value")
            # Any name may carry the key, so the writer could not tell that it is one.
            key: list[Term] = filler.terms(value) if "{{" in value else [Stored("api_key", Constant(value))]
            if given.get("in") == "query":
                return AuthFields(query=[*filler.terms(f"{name}="), *key])
            return AuthFields(headers=[(name, key)] if name else [])
        case "oauth2":
            # Newman never fetches a token: it sends the saved one, or none.
            token = text_at(given, "accessToken")
            if given.get("addTokenTo") in ("queryParams", "url"):
                return AuthFields(query=filler.terms(f"access_token={token}") if token else [])
            terms = filler.terms(token) or [Stored("access_token", Constant(""))]
            return _token(terms, given.get("headerPrefix", "Bearer"), has_own_header)
        case "awsv4" if not given.get("addAuthDataToQuery"):
            keys = {"access_key": setting("accessKey"), "secret_key": setting("secretKey")}
            keys |= {"region": setting("region") or "us-east-1", "service": setting("service") or "execute-api"}
            return AuthFields(
                {"aws_sigv4": keys | ({"session_token": token} if (token := setting("sessionToken")) else {})}
            )
    filler.todos.append(Todo(f"Not imported: authorization of the type `{kind}`. The request is sent without it."))
    return AuthFields()


def _settings(auth: Json, kind: str) -> Json:
    """Return the settings, which format 2.0 keeps in an object and 2.1 in a list."""
    if isinstance(given := auth.get(kind), dict):
        return given
    return {text_at(entry, "key"): entry.get("value") for entry in objects_at(auth, kind)}


def _token(token: list[Term], prefix: object, has_own_header: bool) -> AuthFields:
    """Return the Authorization header for a token. For an empty token, Postman sends none."""
    value = [Constant(f"{str(prefix).strip()} " if prefix else ""), *token]
    if known_text(concatenated(*token)) != "":
        return AuthFields(headers=[("Authorization", value)])
    if not token or has_own_header:
        return AuthFields()
    is_filled_in = Not(Claim(token[0], "eq", Constant("")))
    return AuthFields(headers=[("Authorization", [Choice(is_filled_in, concatenated(*value), NULL)])])
