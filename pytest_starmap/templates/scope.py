"""The names that a template can see."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..masking.secrets import Secrets
from ..values.data import MISSING

BUILT_IN = ("env", "template_vars", "round_index", "loop_index", "attempt", "task_name")


class Scope:
    """Layers of variables, nearest first. A name bound to MISSING hides the layers behind it."""

    __slots__ = ("env", "helpers", "layers", "secrets")

    def __init__(
        self,
        layers: tuple[dict[str, Any], ...],
        env: Mapping[str, Any],
        helpers: Mapping[str, Callable[..., Any]],
        secrets: Secrets,
    ) -> None:
        self.layers = layers
        self.env = env
        self.helpers = helpers
        self.secrets = secrets

    def child(self, *layers: dict[str, Any]) -> Scope:
        return Scope(layers + self.layers, self.env, self.helpers, self.secrets)

    def with_env(self, env: Mapping[str, Any]) -> Scope:
        return Scope(self.layers, env, self.helpers, self.secrets)

    def get(self, name: str) -> Any:
        for layer in self.layers:
            if name in layer:
                return layer[name]
        return MISSING

    def bind(self, name: str, value: Any) -> None:
        self.secrets.learn(value, name)
        self.layers[0][name] = value

    def variables(self) -> dict[str, Any]:
        merged = {name: value for layer in reversed(self.layers) for name, value in layer.items()}
        return {name: value for name, value in merged.items() if value is not MISSING}
