"""An expression that Jinja runs. This module and Jinja are imported only once a starmap has such an expression."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import safe_range

from ..errors import Fault, Source, describe, suggest
from ..values.data import MISSING, Lazy, Pending, is_pending
from .helpers import LOCAL_HELPERS
from .rewriting import INSERTED, Rewriter
from .sandbox import Sandbox, Unknown
from .scope import Scope
from .sizes import allow, settle, too_large
from .variables import variable

_SANDBOX = Sandbox()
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


def _function(name: str, scope: Scope, source: Source) -> Any:
    """Return the function that a template in `source` calls by this name."""
    if name in scope.helpers:
        helper = scope.helpers[name]
        return functools.partial(helper, source, scope.secrets) if helper in LOCAL_HELPERS else helper
    if callable(found := _JINJA_FUNCTIONS.get(name) or scope.get(name)):
        return found
    raise Fault(f"unknown function `{name}()` in a template", suggest(name, scope.helpers))


class Program:
    """A parsed expression. One that is not valid raises Fault."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names = Rewriter(text, _SANDBOX)
        try:
            body: Any = _SANDBOX.parse(f"{{{{ {text} }}}}").body
            (tree,) = body[0].nodes
            self._tree = self.names.visit(tree)
        except (jinja2.TemplateSyntaxError, RecursionError, ValueError) as error:
            reason = getattr(error, "message", None) or "it is too long or nested too deeply"
            reason = reason.replace("'end of print statement'", "the end")
            fix = "to send the braces themselves, write {{ '{{' }}"
            raise Fault(f"not a valid expression ({reason}): {{{{ {self.text} }}}}", fix) from None

    @functools.cached_property
    def _compiled(self) -> jinja2.Template:
        # Compiling costs five times the parse, and a deselected task never needs it.
        tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), self._tree)])
        return _SANDBOX.from_string(tree.set_lineno(1).set_environment(_SANDBOX))  # type: ignore[arg-type]

    def run(self, scope: Scope, source: Source) -> Any:
        given: dict[str, Any] = dict(INSERTED)
        for name in self.names.functions:
            given[f"f_{name}"] = _function(name, scope, source)
        for name in self.names.variables:
            value = variable(name, scope)
            given[f"v_{name}"] = _Undefined(obj=scope, name=name) if value is MISSING else value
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
