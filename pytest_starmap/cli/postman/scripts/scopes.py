"""The names that a script defines."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..logic.terms import ALWAYS, Predicate, Term


@dataclass
class LocalNames:
    """The names of one block or function. The outermost holds those that are assigned without a declaration."""

    outer: LocalNames | None = None
    is_function: bool = True
    guard: Predicate = ALWAYS  # under which the block runs
    loops: int = 0  # how many loops over the response were open at its start
    values: dict[str, Term] = field(default_factory=dict)

    def owner(self, name: str) -> LocalNames:
        """Return the nearest block that has the name, or else the outermost."""
        return self if name in self.values or self.outer is None else self.outer.owner(name)

    def get(self, name: str) -> Term | None:
        return self.owner(name).values.get(name)

    def function_block(self) -> LocalNames:
        """Return the block that a `var` belongs to."""
        return self if self.is_function or self.outer is None else self.outer.function_block()
