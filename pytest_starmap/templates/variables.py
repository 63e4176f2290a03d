"""What a name in a template stands for."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from jinja2.sandbox import safe_range

from ..errors import Fault, Source, suggest
from ..values.data import MISSING, Lazy
from .dynamic import render
from .helpers import LOCAL_HELPERS
from .sandbox import Unknown
from .scope import Scope

_JINJA_FUNCTIONS: Mapping[str, Any] = {"range": safe_range, "dict": dict}


class _Undefined(Unknown):
    """An undefined variable. The near names are worked out only if it is used."""

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        name, scope = str(self._undefined_name), self._undefined_obj
        if name in scope.env:
            fix = f"did you mean `env.{name}`?"
        elif name == "vars":
            fix = "in a template, write a variable's name without `vars.`"
        elif name in ("response", "summary"):
            fix = "only a check's value can read the result; elsewhere, `extract` it first"
        elif name in scope.helpers:
            fix = f"did you mean `{name}()`?"
        else:
            fix = suggest(name, ["env", *scope.variables()], "set it with `template_vars` or `extract`; defined here")
        return f"`{name}` is undefined\n{fix}"


def variable(name: str, scope: Scope) -> Any:
    """Return a variable's value, or an undefined value that raises when it is used."""
    if name == "env":
        return env_view(scope.env, scope)
    if name == "template_vars":
        return scope.variables()
    value = scope.get(name)
    return _Undefined(obj=scope, name=name) if value is MISSING else value


def function(name: str, scope: Scope, source: Source) -> Any:
    """Return the function that a template in `source` calls by this name."""
    if name in scope.helpers:
        helper = scope.helpers[name]
        return functools.partial(helper, source, scope.secrets) if helper in LOCAL_HELPERS else helper
    if callable(found := _JINJA_FUNCTIONS.get(name) or scope.get(name)):
        return found
    raise Fault(f"unknown function `{name}()` in a template", suggest(name, scope.helpers))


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
