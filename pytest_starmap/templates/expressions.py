"""One expression: the names it uses, and its value."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, Any

from ..errors import Source
from ..values.data import MISSING, Pending
from .scope import Scope
from .sizes import settle
from .variables import variable

if TYPE_CHECKING:
    from .program import Program

_SCALARS = (str, int, float, type(None))
_MAY_GUARD = re.compile(r"\b(?:default|d|defined|undefined|coalesce|pick|if|and|or)\b")
_DOTTED_NAME = re.compile(r"(?!(?i:true|false|none|null|not)\b)[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+", re.ASCII)


class Expression:
    """What stands between `{{` and `}}`. Most are only a name with keys, and those are looked up without Jinja."""

    # The variables, `env.NAME` for each key of the env, and `name()` for each function.
    uses: frozenset[str]

    def __init__(self, text: str) -> None:
        self.text = text
        self._root, *self._keys = text.split(".") if _DOTTED_NAME.fullmatch(text) else [""]
        if not self._root:
            names = self._program.names
            self.uses = frozenset(names.uses | {f"{name}()" for name in names.functions})
        elif self._keys and self._root in ("env", "template_vars"):
            self.uses = frozenset((self._root, f"env.{self._keys[0]}" if self._root == "env" else self._keys[0]))
        else:
            self.uses = frozenset((self._root,))

    @functools.cached_property
    def _program(self) -> Program:
        from .program import Program

        return Program(self.text)

    def evaluate(self, scope: Scope, source: Source) -> Any:
        if self._root:
            value = variable(self._root, scope)
            for key in self._keys:
                value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
            if isinstance(value, _SCALARS):
                return value
            if isinstance(value, dict | list):
                return settle(value)[0]
        if any(isinstance(scope.get(name), Pending) for name in self._program.names.variables):
            return self._rehearse(scope, source)
        return self._program.run(scope, source)

    def _rehearse(self, scope: Scope, source: Source) -> Pending:
        """Return a placeholder for a dry run, which can't know the value but can tell if other names are undefined."""
        if not _MAY_GUARD.search(self.text):
            for name in sorted(self.uses - {self.text}):
                if all(map(str.isidentifier, name.split("."))) and name not in ("env", "template_vars"):
                    expression(name).evaluate(scope, source)
        return Pending(f"<{self.text}>")


expression = functools.lru_cache(maxsize=4096)(Expression)
