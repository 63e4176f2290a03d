"""A saved request as the fields that send what Newman sends."""

from __future__ import annotations

import re
from pathlib import Path

from ..fields import FORM, http_fields
from ..records import NewStep
from ..text import Value
from .auth import credentials
from .bodies import MULTIPART, BodyReader, Payload
from .collection import Json, SavedRequest, enabled_at, object_at, text_at
from .filling import Filler, known_text, needs_encoding
from .logic.conditions import choice
from .logic.spelling import obstacle_in
from .logic.terms import NULL, UNDEFINED, Concatenation, Constant, Term, concatenated
from .naming import Naming
from .scripts.trace import Trace
from .urls import split_url, url_text

HeaderTerms = list[tuple[str, list[Term]]]
# Postman leaves out the body of these, unless the request sets `disableBodyPruning`.
_WITHOUT_BODY = ("GET", "COPY", "HEAD", "PURGE", "UNLOCK")


def method_of(request: Json) -> str:
    return text_at(request, "method").upper() or "GET"


def fill_request(
    step: NewStep, saved: SavedRequest, trace: Trace, filler: Filler, naming: Naming, folder: Path
) -> None:
    """Give a step its `request` and its `service`."""
    request, behaviour, method = saved.request, saved.settings.behaviour, method_of(saved.request)
    headers = _changed_by_scripts([(name, filler.terms(value)) for name, value in _header_texts(request)], trace)
    login = credentials(saved.settings.auth, filler, has_own_header=bool(_named(headers, "authorization")))
    for name in [name for name, _ in login.headers] + (["authorization"] if login.auth else []):
        headers = _without(headers, name)

    stated_type = "".join(known_text(term) or "" for term in _named(headers, "content-type")).lower()
    payload = Payload()
    if method not in _WITHOUT_BODY or behaviour.get("disableBodyPruning"):
        payload = BodyReader(filler, naming.env, folder).payload(object_at(request, "body"), stated_type)
    headers = _with_content_type([*headers, *login.headers], payload, stated_type)

    text = url_text(request).partition("#")[0]
    url = _url(step, text, filler, naming)
    if login.query:
        url += [Constant("&" if "?" in text else "?"), *login.query]
    step.request = _fields(method, url, headers, payload, filler)
    if login.auth:
        step.request["auth"] = login.auth
    step.request |= _options(behaviour)


def _header_texts(request: Json) -> list[tuple[str, str]]:
    if isinstance(lines := request.get("header"), str):
        return re.findall(r"(?m)^([^:/\n]+):[ \t]*(.*?)\s*$", lines)
    pairs = (
        (text_at(entry, "key").strip(), text_at(entry, "value").strip()) for entry in enabled_at(request, "header")
    )
    return [(name, value) for name, value in pairs if name]


def _named(headers: HeaderTerms, name: str) -> list[Term]:
    return next((value for key, value in headers if key.lower() == name.lower()), [])


def _without(headers: HeaderTerms, name: str) -> HeaderTerms:
    return [(key, value) for key, value in headers if key.lower() != name.lower()]


def _changed_by_scripts(headers: HeaderTerms, trace: Trace) -> HeaderTerms:
    for change in trace.headers:
        before = _named(headers, change.name) if change.replaces else []
        wanted = NULL if change.value == UNDEFINED else concatenated(change.value)
        value = choice(change.guard, wanted, concatenated(*before) if before else NULL)
        if obstacle := obstacle_in(value):
            trace.add_todo(obstacle, change.statement)
            continue
        if change.replaces:
            headers = _without(headers, change.name)
        if isinstance(value, Constant) and value != NULL:
            headers = [*headers, (change.name, list(trace.variables.substituted(value.value).parts))]
        elif value != NULL:
            headers = [*headers, (change.name, list(value.parts) if isinstance(value, Concatenation) else [value])]
    return headers


def _with_content_type(headers: HeaderTerms, payload: Payload, stated_type: str) -> HeaderTerms:
    """Return the headers with the body's type. Postman replaces a stated one that does not fit a form."""
    is_form = payload.content_type in (FORM, MULTIPART)
    if is_form and (not stated_type.startswith(payload.content_type) or payload.content_type == MULTIPART):
        headers = _without(headers, "content-type")
    is_implied = payload.content_type == FORM or "files" in payload.fields
    if payload.content_type and not is_implied and not _named(headers, "content-type"):
        return [*headers, ("Content-Type", [Constant(payload.content_type)])]
    return headers


def _url(step: NewStep, text: str, filler: Filler, naming: Naming) -> list[Term]:
    """Set the step's service, and return what is left of the URL."""
    url = split_url(text, filler)
    if not url.address:
        return url.rest
    naming.used.update(url.variables)
    if "@" in url.address:
        return [Constant(url.address), *url.rest]  # the writer takes the login out of it
    step.service = naming.env.service_for(url.address, url.variables[0] if url.variables else "")
    if url.is_placeholder:
        naming.blanks[f"services.{step.service}.base_url" if step.service else "base_url"] = None
    starts_with_slash = bool(url.rest) and (known_text(url.rest[0]) or "").startswith("/")
    return url.rest if starts_with_slash else [Constant("/"), *url.rest]


def _fields(method: str, url: list[Term], headers: HeaderTerms, payload: Payload, filler: Filler) -> dict[str, Value]:
    body = [] if payload.text is None else filler.terms(payload.text)
    # A value with quotes or escapes in it is a piece of JSON, which `json` would escape once more.
    stays_text = any(re.search(r'["\\]', known_text(term) or "") for term in body if not isinstance(term, Constant))
    marked_url, marked_body = filler.marked(url), filler.marked(body)
    pairs = [(filler.marked(filler.terms(name)), filler.marked(value)) for name, value in headers]
    fields = http_fields(method, marked_url, pairs, marked_body.encode(errors="replace") if body else None)
    if "params" in fields and any(map(needs_encoding, url)):
        fields["url"] = marked_url
        del fields["params"]
    if (stays_text or "body_base64" in fields) and body:
        fields = {**http_fields(method, "", pairs), "url": fields["url"], **_only(fields, "params")}
        fields |= {"method": method, "body_text": marked_body}
    spellings = {"url": filler.code_in_url, "json": filler.code_of_text, "body_text": filler.code_of_text}
    restored = {name: filler.restored(value, spellings.get(name)) for name, value in fields.items()}
    return {"method": method, **restored, **payload.fields} if payload.fields else restored


def _only(fields: dict[str, Value], name: str) -> dict[str, Value]:
    return {name: fields[name]} if name in fields else {}


def _options(behaviour: Json) -> dict[str, Value]:
    options: dict[str, Value] = {}
    if behaviour.get("followRedirects") is False:
        options["follow_redirects"] = False
    if behaviour.get("strictSSL") is False:
        options["verify"] = False
    if behaviour.get("disableCookies"):
        options["cookies"] = None
    return options
