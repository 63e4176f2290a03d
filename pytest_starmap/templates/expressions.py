"""One Jinja expression: the names it uses, and its value."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import safe_range
from jinja2.visitor import NodeTransformer

from ..errors import Fault, Source, describe, suggest
from ..values.data import MISSING, Lazy, Pending, is_pending
from .helpers import LOCAL_HELPERS
from .sandbox import Sandbox, Unknown, allow, concat, settle, too_large
from .scope import Scope

_SANDBOX = Sandbox()
_MAY_GUARD = re.compile(r"\b(?:default|d|defined|undefined|coalesce|pick|if|and|or)\b")
_JINJA_FUNCTIONS: Mapping[str, Any] = {"range": safe_range, "dict": dict}


class _Names(NodeTransformer):
    """Notes the names, and keeps variables apart from functions, so that `nonce` can hold `nonce()`."""

    def __init__(self) -> None:
        self.variables: set[str] = set()
        self.functions: set[str] = set()
        self.uses: set[str] = set()

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if node.name == "null":
            return nodes.Const(None)
        self.variables.add(node.name)
        self.uses.add(node.name)
        return nodes.Name(f"v_{node.name}", "load")

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        if not isinstance(node.node, nodes.Name):
            return self.generic_visit(node)
        name = node.node.name
        self.functions.add(name)
        node.node = nodes.Const(None)
        self.generic_visit(node)
        node.node = nodes.Name(f"f_{name}", "load")
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return nodes.Call(nodes.Name("concat", "load"), node.nodes, [], None, None)

    def visit_Getattr(self, node: nodes.Getattr | nodes.Getitem) -> nodes.Node:
        key = node.attr if isinstance(node, nodes.Getattr) else getattr(node.arg, "value", None)
        if isinstance(node.node, nodes.Name) and isinstance(key, str):
            if node.node.name == "env":
                self.uses.add(f"env.{key}")
            elif node.node.name == "template_vars":
                self.uses.add(key)
        return self.generic_visit(node)

    visit_Getitem = visit_Getattr

    def visit_Filter(self, node: nodes.Filter | nodes.Test) -> nodes.Node:
        noun, known = ("filter", _SANDBOX.filters) if isinstance(node, nodes.Filter) else ("test", _SANDBOX.tests)
        if node.name not in known:
            raise Fault(f"unknown {noun} `{node.name}` in a template", suggest(node.name, known))
        return self.generic_visit(node)

    visit_Test = visit_Filter


class Expression:
    """`uses` holds the variables, `env.NAME` for each key of the env, and `name()` for each function."""

    def __init__(self, text: str) -> None:
        self.text = text
        names = _Names()
        try:
            body: Any = _SANDBOX.parse(f"{{{{ {text} }}}}").body
            (tree,) = body[0].nodes
            self._tree = names.visit(tree)
        except (jinja2.TemplateSyntaxError, RecursionError, ValueError) as error:
            reason = getattr(error, "message", None) or "it is too long or nested too deeply"
            reason = reason.replace("'end of print statement'", "the end")
            fix = "to send the braces themselves, write {{ '{{' }}"
            raise Fault(f"not a valid expression ({reason}): {{{{ {text} }}}}", fix) from None
        self._variables = [(name, f"v_{name}") for name in names.variables]
        self._functions = names.functions
        self.uses = frozenset(names.uses | {f"{name}()" for name in names.functions})

    @functools.cached_property
    def _compiled(self) -> jinja2.Template:
        # Compiling costs five times the parse, and a deselected task never needs it.
        tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), self._tree)])
        return _SANDBOX.from_string(tree.set_lineno(1).set_environment(_SANDBOX))  # type: ignore[arg-type]

    def _rehearse(self, scope: Scope, source: Source) -> Pending:
        """A dry run can't know the value, but it can tell whether the other names are defined."""
        if not _MAY_GUARD.search(self.text):
            for name in sorted(self.uses - {self.text}):
                if all(map(str.isidentifier, name.split("."))) and name not in ("env", "template_vars"):
                    expression(name).evaluate(scope, source)
        return Pending(f"<{self.text}>")

    def evaluate(self, scope: Scope, source: Source) -> Any:
        given: dict[str, Any] = {"concat": concat}
        for name in self._functions:
            given[f"f_{name}"] = _function(name, scope, source)
        for name, alias in self._variables:
            value = given[alias] = _variable(name, scope)
            if isinstance(value, Pending):
                return value if self.text == name else self._rehearse(scope, source)
        try:
            context = self._compiled.new_context(given, shared=True)
            for _ in self._compiled.root_render_func(context):
                pass
            result = context.vars["result"]
            if isinstance(result, str):
                allow(len(result))
                return result
            result = settle(result)[0]
        except Fault:
            raise
        except MemoryError:
            too_large()
        except jinja2.UndefinedError as error:
            cause, _, fix = str(error).partition("\n")
            raise Fault(f"{{{{ {self.text} }}}}: {cause}", fix) from None
        except SecurityError as error:
            raise Fault(f"{{{{ {self.text} }}}} reaches outside the template sandbox: {error}") from None
        except Exception as error:
            if any(is_pending(value) for value in given.values() if not isinstance(value, Lazy)):
                return Pending(f"<{self.text}>")
            raise Fault(f"{{{{ {self.text} }}}} failed: {describe(error)}") from None
        if callable(result):
            raise Fault(f"{{{{ {self.text} }}}} is a function, not a value", "call it: add ()")
        return result


expression = functools.lru_cache(maxsize=4096)(Expression)


class _Undefined(Unknown):
    """An undefined variable. The near names are worked out only if it is used."""

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        name, scope = str(self._undefined_name), self._undefined_obj
        if name in scope.env:
            fix = f"did you mean `env.{name}`?"
        elif name in scope.helpers:
            fix = f"did you mean `{name}()`?"
        else:
            fix = suggest(name, ["env", *scope.variables()], "set it with `template_vars` or `extract`; defined here")
        return f"`{name}` is undefined\n{fix}"


def _variable(name: str, scope: Scope) -> Any:
    if name == "env":
        return env_view(scope.env, scope)
    if name == "template_vars":
        return scope.variables()
    value = scope.get(name)
    return _Undefined(obj=scope, name=name) if value is MISSING else value


def _function(name: str, scope: Scope, source: Source) -> Any:
    if name in scope.helpers:
        helper = scope.helpers[name]
        return functools.partial(helper, source, scope.secrets) if helper in LOCAL_HELPERS else helper
    if callable(found := _JINJA_FUNCTIONS.get(name) or scope.get(name)):
        return found
    raise Fault(f"unknown function `{name}()` in a template", suggest(name, scope.helpers))


class _EnvView(Lazy):
    __slots__ = ()

    def __repr__(self) -> str:
        # pytest prints locals and arguments cut short, where masking could no longer find the secrets.
        return f"<env with {', '.join(self.makers)}>"


def env_view(env: Mapping[str, Any], scope: Scope) -> Lazy:
    """The env as templates read it: a value that is a template is rendered when it is used."""
    view = _EnvView(None, _makers(tuple(env)))
    view.raw = env, scope
    return view


@functools.lru_cache(maxsize=256)
def _makers(keys: tuple[str, ...]) -> Mapping[str, Any]:
    return {key: functools.partial(_env_value, key) for key in keys}


def _env_value(key: str, view: Lazy) -> Any:
    from .template import render  # templates are built on this module

    env, scope = view.raw
    if isinstance(env[key], dict):
        return env_view(env[key], scope)
    reading = f"reading env {id(env)} {key}"
    if scope.get(reading) is True:
        raise Fault(f"`env.{key}` is defined by itself")
    value = render(env[key], scope.child({reading: True}))
    scope.secrets.learn(value, key)
    return value
