"""The env's `services`: named sets of request fields, for a second server or a second user."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import Fault, Where, suggest
from ..model import Setting
from ..protocols.base import Protocol
from ..templates.dynamic import render
from ..templates.scope import Scope
from ..values.data import Pending, a_type, as_text
from .env import MergedEnv
from .layers import Layer, written_scheme
from .toolkit import Toolkit


@dataclass(frozen=True, slots=True, eq=False)
class Service:
    """One entry of `services`. Its fields are not yet rendered."""

    name: str
    fields: Layer
    sections: frozenset[str]  # of the protocols that it is meant for


class Services:
    """The services of one env. Each is checked on first use, since an env may also hold plain data by that name."""

    def __init__(self, env: MergedEnv, toolkit: Toolkit) -> None:
        stated = env.get("services")
        self._stated = {str(name): fields for name, fields in stated.items()} if isinstance(stated, dict) else {}
        self._places = env.places
        self._toolkit = toolkit
        self._checked: dict[str, Service] = {}
        # A dry run can't know which service a name from a response picks.
        self._unknown = Service("<service>", {"base_url": Pending("<base_url>")}, frozenset(toolkit.sections))

    def picked_by(self, setting: Setting, scope: Scope) -> Service:
        name = render(setting.value, scope)
        if isinstance(name, Pending):
            return self._unknown
        if name is None or name == "" or isinstance(name, dict | list):
            shown = "empty" if name == "" else a_type(name)
            raise Fault(f"`service` is {shown}, not a name", "check where the value comes from", setting.where)
        return self.named(as_text(name), setting.where)

    def possible_for(self, setting: Setting) -> list[Service]:
        """Return the sound services that a setting may pick. A template may pick any."""
        found = []
        for name in [setting.value] if isinstance(setting.value, str) else self._stated:
            try:
                found.append(self.named(name, setting.where))
            except Fault:
                continue  # Preparing the request reports it, when the whole env is known.
        return found

    def verify(self, settings: Iterable[Setting]) -> None:
        """Raise Fault for a written name that picks no sound service. A template waits until it is rendered."""
        for setting in settings:
            if isinstance(setting.value, str):
                self.named(setting.value, setting.where)

    def named(self, name: str, where: Where) -> Service:
        if name not in self._checked:
            if name not in self._stated:
                how_to_add = f"add `services: {{{name}: {{...}}}}` to the env, or pass the env file that has it"
                raise Fault(
                    f"the env has no service `{name}`", suggest(name, self._stated, "it has") or how_to_add, where
                )
            self._checked[name] = self._check(name, where)
        return self._checked[name]

    def _check(self, name: str, picked_at: Where) -> Service:
        def fault(cause: str, fix: str, path: str = "") -> Fault:
            where = self._places.get(f"services.{name}{path}", self._places.get("services"))
            return Fault(cause, fix, where if where and where.line else picked_at)

        fields = {} if self._stated[name] is None else self._stated[name]
        if not isinstance(fields, dict):
            cause = f"the service `{name}` must be a mapping of request fields, not {a_type(fields)}"
            raise fault(cause, f"write it as {name}: {{base_url: ...}}")
        known = self._toolkit.vocabulary.all_fields
        for field in fields:
            if field not in known:
                cause = f"the service `{name}` holds request fields, and `{field}` is not one"
                fix = suggest(str(field), sorted(known), "keep other data at the top of the env; a request has")
                raise fault(cause, fix, f".{field}")
        fitting = [protocol for protocol in self._toolkit.protocols.values() if self._fits(fields, protocol)]
        if not fitting:
            cause = f"no protocol has all the fields of the service `{name}`: {', '.join(fields)}"
            raise fault(cause, "give each protocol a service of its own")
        if "headers" in fields and any(protocol.section == "http" for protocol in fitting):
            # Mail has `headers` too, and must not carry a web user's key.
            fitting = [protocol for protocol in fitting if "password" not in protocol.fields]
        return Service(name, fields, frozenset(protocol.section for protocol in fitting))

    def _fits(self, fields: Layer, protocol: Protocol) -> bool:
        scheme = written_scheme(fields.get("url"))
        return fields.keys() <= self._toolkit.sections[protocol.section] and (not scheme or scheme in protocol.schemes)
