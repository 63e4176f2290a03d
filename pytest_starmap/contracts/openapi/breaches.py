"""How an answer breaks its contract, and the words for that."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...masking.secrets import Secrets
from ...values.data import MISSING, a_type, json_dumps
from .nodes import Node

_LISTED = 10
_LONGEST_SHOWN = 60  # A longer value is not cut, since masking could not find a secret in a part of it.


class Breach(NamedTuple):
    """One way in which an answer differs from the document."""

    reason: str  # never quotes `value`, which may be secret
    node: Node  # the place in the document
    path: tuple[str, ...] = ()  # the place in the response, such as body_json, id
    value: Any = MISSING
    keyword: str = ""  # of the schema, if it is one that is broken


class Broken(NamedTuple):
    """All the breaches by one answer."""

    operation: str  # its name, or for an undocumented one the request's method and path
    status: int
    breaches: list[Breach]

    @property
    def may_pass_off(self) -> bool:
        """Whether only the status is undocumented, as while a server starts, so that waiting may help."""
        return self.breaches[0].path == ("status",)

    def cause(self, secrets: Secrets) -> str:
        """Return a heading, and then each breach with its place. Those of one rule are told once."""
        by_rule: dict[Any, list[Breach]] = {}
        for breach in self.breaches:
            name = breach.path[-1:] if breach.value is MISSING else ()
            by_rule.setdefault((breach.node.file, breach.node.keys, breach.reason, name), []).append(breach)
        lines = [f"the answer to {self.operation} breaks the API's contract"]
        for first, *others in list(by_rule.values())[:_LISTED]:
            more = f" (and {len(others):,} more like it)" if others else ""
            lines += [f"  {_sentence(first, secrets)}{more}", f"    {first.node.where}  {first.node.pointer}"]
        if len(by_rule) > _LISTED:
            lines.append(f"  ... and {len(by_rule) - _LISTED:,} more")
        return "\n".join(lines)

    def fix(self) -> str:
        entries = f"`{self.operation} {self.status}`"
        if any(breach.keyword for breach in self.breaches):
            entries += ", or a place above,"
        return f"correct the server or the document; to let it pass for now, list {entries} under `accept` in `openapi`"


def _sentence(breach: Breach, secrets: Secrets) -> str:
    if not breach.path:
        return breach.reason
    path = ("response", *breach.path)
    return f"{'.'.join(path)} is {_shown(breach.value, path, secrets)}: {breach.reason}"


def _shown(value: Any, path: tuple[str, ...], secrets: Secrets) -> str:
    if value is MISSING:
        return "missing"
    if isinstance(value, dict | list) or secrets.is_secret_path(path) or len(json_dumps(value)) > _LONGEST_SHOWN:
        return a_type(value)
    return json_dumps(value)
