"""The names that a template can see."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, cast

from ..masking.secrets import Secrets
from ..values.data import MISSING

BUILT_IN = ("env", "template_vars", "round_index", "loop_index", "attempt", "task_name")
Layers = tuple[dict[str, Any], *tuple[Mapping[str, Any], ...]]


class Scope:
    """Layers of variables, nearest first. A name bound to MISSING hides the layers behind it."""

    __slots__ = ("env", "helpers", "layers", "own", "secrets")

    def __init__(
        self,
        layers: Layers,
        env: Mapping[str, Any],
        helpers: Mapping[str, Callable[..., Any]],
        secrets: Secrets,
    ) -> None:
        self.layers = layers
        self.own = layers[0]  # where new variables go
        self.env = env
        self.helpers = helpers
        self.secrets = secrets

    def child(self, own: dict[str, Any], *behind: Mapping[str, Any]) -> Scope:
        layers = (own, *behind, *self.layers)
        return Scope(cast(Layers, layers), self.env, self.helpers, self.secrets)

    def with_env(self, env: Mapping[str, Any]) -> Scope:
        return Scope(self.layers, env, self.helpers, self.secrets)

    def get(self, name: str) -> Any:
        for layer in self.layers:
            if name in layer:
                return layer[name]
        return MISSING

    def bind(self, name: str, value: Any) -> None:
        self.secrets.learn(value, name)
        self.own[name] = value

    def variables(self) -> dict[str, Any]:
        merged = {name: value for layer in reversed(self.layers) for name, value in layer.items()}
        return {name: value for name, value in merged.items() if value is not MISSING}
