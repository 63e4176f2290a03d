"""What a name in a template stands for."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from ..errors import Fault
from ..values.data import Lazy
from .dynamic import render
from .scope import Scope


def variable(name: str, scope: Scope) -> Any:
    """Return a variable's value, or MISSING."""
    if name == "env":
        return env_view(scope.env, scope)
    if name == "template_vars":
        return scope.variables()
    return scope.get(name)


class _EnvView(Lazy):
    """The env, which shows its keys and never its values."""

    __slots__ = ()

    def __repr__(self) -> str:
        # pytest prints locals and arguments cut short, where masking could no longer find the secrets.
        return f"<env with {', '.join(self.makers)}>"


def env_view(env: Mapping[str, Any], scope: Scope) -> Lazy:
    """Return the env as templates read it: a value that is a template is rendered when it is used."""
    view = _EnvView(None, _makers(tuple(env)))
    view.raw = env, scope
    return view


@functools.lru_cache(maxsize=256)
def _makers(keys: tuple[str, ...]) -> Mapping[str, Any]:
    return {key: functools.partial(_env_value, key) for key in keys}


def _env_value(key: str, view: Lazy) -> Any:
    env, scope = view.raw
    if isinstance(env[key], dict):
        return env_view(env[key], scope)
    reading = f"reading env {id(env)} {key}"
    if scope.get(reading) is True:
        raise Fault(f"`env.{key}` is defined by itself")
    value = render(env[key], scope.child({reading: True}))
    scope.secrets.learn(value, key)
    return value
