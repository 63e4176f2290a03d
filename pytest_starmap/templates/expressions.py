"""One Jinja expression: the names it uses, and its value."""

from __future__ import annotations

import functools
import re
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError

from ..errors import Fault, Source, describe
from ..values.data import MISSING, Lazy, Pending, is_pending
from .rewriting import INSERTED, Rewriter
from .sandbox import Sandbox
from .scope import Scope
from .sizes import allow, settle, too_large
from .variables import env_view as env_view
from .variables import function, variable

_MAY_GUARD = re.compile(r"\b(?:default|d|defined|undefined|coalesce|pick|if|and|or)\b")
_DOTTED_NAME = re.compile(r"(?!(?i:true|false|none|null|not)\b)[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+", re.ASCII)
_sandbox = functools.cache(Sandbox)


class Expression:
    """What stands between `{{` and `}}`. Most are only a name with keys, and those are looked up without Jinja."""

    # The variables, `env.NAME` for each key of the env, and `name()` for each function.
    uses: frozenset[str]

    def __init__(self, text: str) -> None:
        self.text = text
        self._root, *self._keys = text.split(".") if _DOTTED_NAME.fullmatch(text) else [""]
        if not self._root:
            names = self._parsed[1]
            self.uses = frozenset(names.uses | {f"{name}()" for name in names.functions})
        elif self._keys and self._root in ("env", "template_vars"):
            self.uses = frozenset((self._root, f"env.{self._keys[0]}" if self._root == "env" else self._keys[0]))
        else:
            self.uses = frozenset((self._root,))

    @functools.cached_property
    def _parsed(self) -> tuple[nodes.Node, Rewriter]:
        names = Rewriter(self.text, _sandbox())
        try:
            body: Any = _sandbox().parse(f"{{{{ {self.text} }}}}").body
            (tree,) = body[0].nodes
            return names.visit(tree), names
        except (jinja2.TemplateSyntaxError, RecursionError, ValueError) as error:
            reason = getattr(error, "message", None) or "it is too long or nested too deeply"
            reason = reason.replace("'end of print statement'", "the end")
            fix = "to send the braces themselves, write {{ '{{' }}"
            raise Fault(f"not a valid expression ({reason}): {{{{ {self.text} }}}}", fix) from None

    @functools.cached_property
    def _compiled(self) -> jinja2.Template:
        # Compiling costs five times the parse, and a deselected task never needs it.
        tree = nodes.Template([nodes.Assign(nodes.Name("result", "store"), self._parsed[0])])
        return _sandbox().from_string(tree.set_lineno(1).set_environment(_sandbox()))  # type: ignore[arg-type]

    def evaluate(self, scope: Scope, source: Source) -> Any:
        if self._root:
            value = variable(self._root, scope)
            for key in self._keys:
                value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
            if value is None or isinstance(value, str | int | float):
                return value
            if isinstance(value, dict | list):
                return settle(value)[0]
        return self._evaluate_in_jinja(scope, source)

    def _rehearse(self, scope: Scope, source: Source) -> Pending:
        """Return a placeholder for a dry run, which can't know the value but can tell if other names are undefined."""
        if not _MAY_GUARD.search(self.text):
            for name in sorted(self.uses - {self.text}):
                if all(map(str.isidentifier, name.split("."))) and name not in ("env", "template_vars"):
                    expression(name).evaluate(scope, source)
        return Pending(f"<{self.text}>")

    def _evaluate_in_jinja(self, scope: Scope, source: Source) -> Any:
        given: dict[str, Any] = dict(INSERTED)
        names = self._parsed[1]
        for name in names.functions:
            given[f"f_{name}"] = function(name, scope, source)
        for name in names.variables:
            value = given[f"v_{name}"] = variable(name, scope)
            if isinstance(value, Pending):
                return self._rehearse(scope, source)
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
