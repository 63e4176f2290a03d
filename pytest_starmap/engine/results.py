"""What an action gave. Paths, users' hooks and evidence read a result through its `mapping()`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..protocols.base import Protocol
from ..values.data import MISSING


class Error(NamedTuple):
    """Why an exchange broke off."""

    type: str
    message: str


class Summary(NamedTuple):
    """How the items of a batch ended."""

    total: int
    passed: int
    failed: int
    skipped: int


@dataclass(slots=True, kw_only=True)
class Result:
    """The fields that every action has. `sleep` has no others."""

    kind: str
    ok: bool = False
    elapsed_ms: float | None = None  # None if nothing was sent
    extract: dict[str, Any] = field(default_factory=dict)
    name: str | None = MISSING  # only an item of a batch has this field

    def mapping(self) -> dict[str, Any]:
        """Return the result in the form that the manual documents."""
        fields = {"ok": self.ok, "kind": self.kind}
        self._add_own_fields(fields)
        if self.elapsed_ms is not None:
            fields["elapsed_ms"] = self.elapsed_ms
        if self.name is not MISSING:
            fields["name"] = self.name
        fields["extract"] = self.extract
        return fields

    def brief(self) -> Result:
        """Return only the fields that every action has, so that the rest can be freed."""
        return Result(kind=self.kind, ok=self.ok, elapsed_ms=self.elapsed_ms, extract=self.extract, name=self.name)

    def _add_own_fields(self, fields: dict[str, Any]) -> None:
        """Add what only this kind of result has."""


@dataclass(slots=True, kw_only=True)
class ValueResult(Result):
    """The result of `security` or `call`."""

    value: Any = MISSING

    def _add_own_fields(self, fields: dict[str, Any]) -> None:
        if self.value is not MISSING:
            fields["value"] = self.value


@dataclass(slots=True, kw_only=True)
class RequestResult(Result):
    """One exchange. Its request and response hold the fields that its protocol's table names."""

    protocol: Protocol
    request: dict[str, Any]
    response: dict[str, Any] | None = None  # None if nothing was sent
    error: Error | None = None

    def _add_own_fields(self, fields: dict[str, Any]) -> None:
        fields["request"] = self.request
        if self.response is not None:
            fields["response"] = self.response
        if self.error:
            fields["error"] = self.error._asdict()


@dataclass(slots=True, kw_only=True)
class BatchResult(Result):
    """The results of a batch's items, in written order."""

    summary: Summary
    items: list[Result]

    def _add_own_fields(self, fields: dict[str, Any]) -> None:
        fields["summary"] = dict(zip(("total", "pass", "fail", "skipped"), self.summary, strict=True))
        fields["items"] = [item.mapping() for item in self.items]
