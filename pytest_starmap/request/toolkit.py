"""The helpers, ops and protocols of a run: the built-in ones, and those that plugins add."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..checks.ops import OPS, custom_op
from ..contracts.schema import SCHEMA
from ..contracts.snapshots import MATCHES
from ..model import Vocabulary
from ..protocols.base import Protocol
from ..protocols.tables import COMMON
from ..templates.helpers import HELPERS

Functions = Mapping[str, Callable[..., Any]]


class Toolkit:
    """What one folder's starmaps can use. Of two with the same name, the later wins."""

    def __init__(self, helpers: Functions, ops: Functions, protocols: Iterable[Protocol]) -> None:
        self.protocols = {
            protocol.kind: dataclasses.replace(
                protocol,
                fields={
                    **protocol.fields,
                    **{name: field for name, field in COMMON.items() if name not in protocol.fields},
                },
                section=protocol.section or protocol.kind,
            )
            for protocol in protocols
        }
        fields = {kind: frozenset(protocol.fields) for kind, protocol in self.protocols.items()}
        self.sections: dict[str, frozenset[str]] = {}
        for kind, protocol in self.protocols.items():
            self.sections[protocol.section] = self.sections.get(protocol.section, frozenset()) | fields[kind]
        # An env may hold plain data under the name of a guest's section.
        regular_sections = {protocol.section for protocol in self.protocols.values() if not protocol.guest}
        self.guest_sections = self.sections.keys() - regular_sections
        shapes = {kind: protocol.response for kind, protocol in self.protocols.items()}
        any_response: dict[str, Any] = {}
        for shape in shapes.values():
            for name, inner in shape.items():
                # Where protocols disagree on what a field holds, that is checked once the protocol is known.
                any_response[name] = inner if any_response.get(name, inner) == inner else None
        self.vocabulary = Vocabulary(
            ops={op.name: op for op in (*OPS, SCHEMA, MATCHES, *(custom_op(*pair) for pair in ops.items()))},
            helpers={**HELPERS, **helpers},
            fields=fields,
            shapes=shapes,
            all_fields=frozenset().union(*fields.values()),
            any_response=any_response,
        )
