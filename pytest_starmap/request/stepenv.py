"""A step's own `env`: request fields that all of its requests share, and values for its templates."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from ..errors import Where
from ..model import Fields, Step
from ..protocols.base import Protocol
from ..syntax.mappings import unknown_field
from ..templates.dynamic import Dynamic, render
from ..templates.scope import Scope
from ..values.data import MISSING
from .layers import Layer, normalized, overlay
from .toolkit import Toolkit


class _Once(Dynamic):
    """A value of a step's `env`. It is rendered once, over the run's env, whoever asks first."""

    uses = frozenset[str]()

    def __init__(self, data: Any, scope: Scope) -> None:
        self.data = data
        self.scope = scope
        self.value = MISSING

    def render(self, scope: Scope) -> Any:
        if self.value is MISSING:
            self.value = render(self.data, self.scope)
        return self.value


class StepEnv:
    """The `env` of one step, or of all the items of a batch. It lives as long as the step."""

    def __init__(self, step: Step, scope: Scope) -> None:
        self.step = step
        self.scope = scope
        self._layers: list[tuple[Fields, dict[str, _Once]]] = []
        self._merged: dict[Protocol | None, Layer] = {}
        self._latest_request: Layer = {}
        for fields in (step.shared_env, step.env):
            if fields:
                values = {name: _Once(value, self.scope) for name, value in fields.data.items()}
                self._layers.append((fields, values))
                self.scope = self.scope.with_env({**self.scope.env, **values})

    def place(self, name: str) -> Where | None:
        return next((fields.place(name) for fields, _ in reversed(self._layers) if name in fields.data), None)

    def written_and_rendered(self) -> list[tuple[Layer, Layer]]:
        """Return each layer twice: with its templates, and with their values."""
        return [(fields.data, render(values, self.scope)) for fields, values in self._layers]

    def learn_secrets(self, request: Layer) -> None:
        """Look for secrets in a finished request. What it shares with the item before has been looked at."""
        latest, self._latest_request = self._latest_request, request
        self.scope.secrets.learn({name: value for name, value in request.items() if latest.get(name) != value})

    def everything(self) -> Layer:
        """Return all its values, as clues to the protocol."""
        if None not in self._merged:
            merged: Layer = {}
            for _, values in self._layers:
                merged = overlay(merged, render(values, self.scope))
            self._merged[None] = merged
        return self._merged[None]

    def fields_for(self, protocol: Protocol, toolkit: Toolkit, names_read: Callable[[], Collection[str]]) -> Layer:
        """Return this protocol's fields. Any other key must serve another protocol, or a template."""
        if protocol not in self._merged:
            merged: Layer = {}
            for fields, values in self._layers:
                for name in values.keys() - protocol.fields.keys():
                    serves_another = fields is self.step.shared_env and name in toolkit.vocabulary.all_fields
                    if not serves_another and f"env.{name}" not in names_read():
                        fault = unknown_field(name, protocol.fields, f"`env` holds request fields, and {protocol.kind}")
                        raise fault.at(fields.place(name))
                layer = {name: value for name, value in render(values, self.scope).items() if name in protocol.fields}
                merged = overlay(merged, normalized(layer, protocol))
            self._merged[protocol] = merged
        return self._merged[protocol]
