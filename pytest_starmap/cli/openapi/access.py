"""The servers and the security schemes of an API document, as the env's defaults and its services."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple
from urllib.parse import urljoin

from ...contracts.openapi.document import ApiDocument, Operation
from ...contracts.openapi.nodes import Node
from ...protocols.urls import scheme_of
from ..envfile import EnvFile
from ..text import Expr, Value, joined

_NO_HOST = "http://localhost"
_FIELD_FOR_KEYS = {"header": "headers", "query": "params", "cookie": "cookies"}


class _Way(NamedTuple):
    """Where an operation is served, and the names of the schemes that it is called with."""

    base_url: str
    schemes: tuple[str, ...]


class Access:
    """Fills the env with the way that most operations are called, and with a service for each other way."""

    def __init__(self, document: ApiDocument, env: EnvFile, document_path: str) -> None:
        self.credentials: list[str] = []  # the env's keys that the user must fill in
        self.lacks_host = False
        self._document = document
        self._env = env
        self._document_path = document_path
        root = document.root
        self._schemes = (
            root["securityDefinitions"] if document.version == "2.0" else root["components"]["securitySchemes"]
        )
        ways = Counter(map(self._way, document.operations))
        self._usual = max(ways, key=lambda way: (bool(way.schemes), ways[way]))
        self._services: dict[_Way, str | None] = {self._usual: None}
        env.service_for(self._usual.base_url)
        env.http = {"openapi": document_path, **self._fields(self._usual)}

    def service(self, operation: Operation) -> str | None:
        """Return the service that the operation's task uses, if it needs one."""
        way = self._way(operation)
        if way not in self._services:
            fields = self._fields(way)
            if way.base_url != self._usual.base_url:
                fields = {"base_url": way.base_url, "openapi": self._document_path, **fields}
            title = " ".join(way.schemes) or "anonymous"
            self._services[way] = self._env.add_service("server" if "base_url" in fields else title, fields)
        return self._services[way]

    def provided(self, operation: Operation) -> set[tuple[str, str]]:
        """Return the place and the lower-case name of each parameter that the env fills for the operation."""
        schemes = {name: self._schemes[name].resolved() for name in self._way(operation).schemes if self._kind(name)}
        return {
            (scheme["in"].text(), scheme["name"].text().lower())
            if self._kind(name) == "apikey"
            else ("header", "authorization")
            for name, scheme in schemes.items()
        }

    def unsupported(self, operation: Operation) -> list[str]:
        """Return the operation's schemes that the env does not provide for."""
        return [name for name in self._way(operation).schemes if not self._kind(name)]

    def _way(self, operation: Operation) -> _Way:
        url = self._document.server_urls(operation)[0]
        if not scheme_of(url):
            self.lacks_host |= not url.startswith("//")
            url = f"https:{url}" if url.startswith("//") else urljoin(_NO_HOST, url)
        holder = operation.node if operation.node["security"].exists else self._document.root
        choices = [tuple(name for name, _ in choice.entries()) for choice in holder["security"].elements()]
        # An empty choice makes signing in optional, but an operation usually shows more with it.
        usable = [names for names in choices if names and all(map(self._kind, names))]
        return _Way(url.rstrip("/"), next(iter(usable or choices), ()))

    def _kind(self, name: str) -> str:
        """Return how a scheme's credential is sent, or nothing if that can't be stated."""
        scheme = self._schemes[name].resolved()
        kind = scheme["type"].text().lower()
        if kind == "http":
            kind = scheme["scheme"].text().lower()
        if kind == "apikey":
            return kind if scheme["in"].text() in _FIELD_FOR_KEYS else ""
        if kind in ("oauth2", "openidconnect"):
            return "oauth2" if _token_flow(scheme) else "bearer"
        return kind if kind in ("basic", "digest", "bearer") else ""

    def _fields(self, way: _Way) -> dict[str, Value]:
        fields: dict[str, Value] = {}
        for name in way.schemes:
            scheme, kind = self._schemes[name].resolved(), self._kind(name)
            if kind == "apikey":
                key = scheme["name"].text()
                fields.setdefault(_FIELD_FOR_KEYS[scheme["in"].text()], {})[key] = self._credential(key)
            elif kind == "bearer":
                fields["auth"] = {kind: self._credential("token")}
            elif kind == "oauth2":
                fields["auth"] = {kind: self._oauth2(name, scheme, way)}
            elif kind:
                fields["auth"] = {kind: [self._credential("username"), self._credential("password")]}
        return fields

    def _oauth2(self, name: str, scheme: Node, way: _Way) -> dict[str, Value]:
        flow = _token_flow(scheme)
        assert flow  # or its kind would be `bearer`
        token_url = flow.node["tokenUrl"].text()
        if not scheme_of(token_url):
            token_url = urljoin(f"{way.base_url}/", token_url)
        # One on the API's own server follows `base_url` to wherever the user points that.
        path = token_url.removeprefix(f"{way.base_url}/")
        follows = path != token_url and way.base_url == self._usual.base_url
        settings: dict[str, Value] = {"token_url": joined(Expr("env.base_url"), f"/{path}") if follows else token_url}
        asked = (
            ("client_id", "client_secret", "username", "password") if flow.has_user else ("client_id", "client_secret")
        )
        settings |= {key: self._credential(key) for key in asked}
        holders = [self._document.root, *(operation.node for operation in self._document.operations)]
        choices = [choice[name] for holder in holders for choice in holder["security"].elements()]
        if scopes := dict.fromkeys(scope.text() for choice in choices for scope in choice.elements()):
            settings["scope"] = " ".join(scopes)
        return settings

    def _credential(self, title: str) -> Expr:
        reader = self._env.keep(title.lower().removeprefix("x-"), "CHANGE_ME")
        if (name := reader.code.removeprefix("env.")) not in self.credentials:
            self.credentials.append(name)
        return reader


class _TokenFlow(NamedTuple):
    node: Node
    has_user: bool


def _token_flow(scheme: Node) -> _TokenFlow | None:
    """Return the OAuth2 flow that needs no browser, if the scheme has one."""
    for name, swagger_name in (("clientCredentials", "application"), ("password", "password")):
        flow = scheme if scheme["flow"].value == swagger_name else scheme["flows"][name]
        if flow["tokenUrl"].exists:
            return _TokenFlow(flow, name == "password")
    return None
