"""Request defaults: what the env offers a request of each protocol, with or without a service."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from ..errors import Fault, Where, one_typo_from
from ..model import Setting, Step
from ..protocols.base import Protocol
from ..templates.dynamic import Dynamic, is_dynamic, names_in, render
from ..templates.scope import Scope
from ..values.data import Pending, as_text
from . import kinds
from .env import TOP_DEFAULTS, MergedEnv
from .layers import Layer, inherited, normalized, without_login
from .services import Service, Services
from .toolkit import Toolkit


@dataclass(frozen=True, eq=False)
class Defaults:
    """What the env offers one protocol, with or without a service. The fields are not yet rendered."""

    protocol: Protocol
    fields: Layer
    places: dict[str, Where]  # of the fields that stand in a file
    owner: str  # names the section or the service in messages
    homes: tuple[str, ...] = ("base_url",)  # the fields that may hold the URL which its credentials are for

    @functools.cached_property
    def constant(self) -> Layer | None:
        """The normalized fields, if none holds a template, so that they are the same for every request."""
        return None if is_dynamic(self.fields) else normalized(self.fields, self.protocol)


class RunEnv:
    """The run's env as one file sees it."""

    def __init__(self, values: dict[str, Any], toolkit: Toolkit) -> None:
        # Plain values, as a program that checks a starmap gives them, have no lines.
        self.values = values if isinstance(values, MergedEnv) else MergedEnv(values, {})
        self.toolkit = toolkit
        self.services = Services(self.values, toolkit)
        self._defaults: dict[tuple[Protocol, Service | None], Defaults] = {}

    def defaults(self, protocol: Protocol, service: Service | None = None) -> Defaults:
        key = protocol, service
        if key not in self._defaults:
            if service and protocol.section in service.sections:
                self._defaults[key] = self._of_service(protocol, service)
            else:
                self._defaults[key] = self._of_section(protocol)
        return self._defaults[key]

    def _of_section(self, protocol: Protocol) -> Defaults:
        section = self.values.get(protocol.section)
        section = section if isinstance(section, dict) else {}
        top = {name: self.values[name] for name in TOP_DEFAULTS if name in self.values}
        places = {**self._places("", top), **self._places(f"{protocol.section}.", section)}
        for name in section.keys() - self.toolkit.sections[protocol.section]:
            # Only a guest's section can have other keys. They are data, unless they look like a slip.
            if near := one_typo_from(str(name), protocol.fields):
                cause = f"the section `{protocol.section}:` holds request fields, and `{name}` is not one"
                raise Fault(cause, f"did you mean `{near}`?", places.get(name))
        return Defaults(protocol, _known_to(protocol, top | section), places, f"`{protocol.section}:`")

    def _of_service(self, protocol: Protocol, service: Service) -> Defaults:
        section, own = self.defaults(protocol), _known_to(protocol, service.fields)
        if "host" in protocol.fields and own.keys().isdisjoint(("url", "host")):
            kept = _for_another_user(section.fields, own, protocol)
        else:
            kept = {name: value for name, value in section.fields.items() if name in TOP_DEFAULTS}
        if contract := section.fields.get("openapi"):
            bases = section.fields.get("base_url"), own.get("base_url")
            kept["openapi"] = _IfSameUrl(*bases, contract) if "base_url" in own else contract
        places = {name: where for name, where in section.places.items() if name not in own}
        places |= self._places(f"services.{service.name}.", own)
        homes = ("url", "base_url") if "url" in own and "base_url" not in own else ("base_url",)
        return Defaults(protocol, kept | own, places, f"the service `{service.name}`", homes)

    def _places(self, prefix: str, fields: Layer) -> dict[str, Where]:
        found = {name: self.values.places.get(prefix + name) for name in fields}
        return {name: where for name, where in found.items() if where and where.line}

    def inherited_names(self, step: Step, holder: Step, service: Setting | None) -> frozenset[str]:
        """Return what the templates read in the defaults that a request inherits.

        `holder` is the step itself or its batch, and `service` the nearest one.
        """
        if step.request is None:
            return frozenset()
        layers = [fields.data for fields in (holder.shared_env, holder.env) if fields]
        step_env = {name: value for layer in layers for name, value in layer.items()}
        choices: list[Service | None] = [*self.services.possible_for(service)] if service else [None]
        names = names_in(service and service.value)
        for choice in choices:
            try:
                kind = holder.kind or kinds.infer(step.request.data, step_env, {}, self.toolkit, choice).kind
            except Fault:
                kind = "http"
            offered = self.defaults(self.toolkit.protocols[kind], choice).fields
            for layer in (*layers, step.request.data):
                offered = inherited(offered, layer)
            names |= names_in(offered)
        return names


def _known_to(protocol: Protocol, fields: Layer) -> Layer:
    return {name: value for name, value in fields.items() if name in protocol.fields}


def _for_another_user(section: Layer, own: Layer, protocol: Protocol) -> Layer:
    """Return what a service keeps of a section whose server it shares: all but the credentials that it replaces."""
    kept = dict(section)
    if "password" not in protocol.fields:
        kept.pop("headers", None)
    if "username" in own or "password" in own:
        kept.pop("password", None)
        if "url" in kept:
            kept["url"] = _WithoutLogin(kept["url"])
    return kept


class _IfSameUrl(Dynamic):
    """A value that a service inherits only if its `base_url` turns out to be the env's."""

    def __init__(self, url: Any, other_url: Any, value: Any) -> None:
        self.urls = url, other_url
        self.value = value
        self.uses = names_in([url, other_url, value])

    def render(self, scope: Scope) -> Any:
        url, other_url = (as_text(render(each, scope)).strip().rstrip("/") for each in self.urls)
        return render(self.value, scope) if url == other_url else None


class _WithoutLogin(Dynamic):
    """A section's `url`, less the user name and password in it."""

    def __init__(self, url: Any) -> None:
        self.url = url
        self.uses = names_in(url)

    def render(self, scope: Scope) -> Any:
        url = render(self.url, scope)
        return without_login(url) if isinstance(url, str) and not isinstance(url, Pending) else url
