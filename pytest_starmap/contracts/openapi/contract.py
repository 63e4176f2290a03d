"""Checks answers against an API document, and tallies what they covered."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any, NamedTuple

from .accepted import Accepted
from .answers import DocumentedResponse
from .breaches import Breach, Broken
from .bundle import Bundle
from .coverage import Coverage
from .document import ApiDocument, Operation
from .nodes import DocumentFile, Node
from .routes import Router, segments_of


class Call(NamedTuple):
    """The request that an answer belongs to."""

    method: str
    path: str
    mount: str  # the path of its `base_url`


class Api:
    """One document, as every contract that names it shares it."""

    def __init__(self, document: ApiDocument) -> None:
        self.document = document
        self.router = Router(document)
        self.responses = {operation: operation.responses() for operation in document.operations}
        documented = {operation.name: list(responses) for operation, responses in self.responses.items()}
        self.coverage = Coverage(document.source.name, documented)


class Contract:
    """A document, less what is accepted. A response's schemas are compiled when it is first seen."""

    def __init__(self, api: Api, accepted: Accepted) -> None:
        self.api = api
        self._accepted = accepted
        self._accepted_places = {(node.file, node.keys) for node in accepted.nodes(api.document.root)}
        self._compiled: dict[tuple[Operation, str], DocumentedResponse] = {}
        self._bundles: dict[tuple[DocumentFile, tuple[str, ...]], Bundle] = {}
        api.coverage.accepted.update(accepted.places)

    def rehearse(self, call: Call) -> None:
        """Raise the faults in the part of the document that the answer would be checked against."""
        if operation := self.api.router.find(call.method, call.path, call.mount):
            for status in self.api.responses[operation]:
                self._documented(operation, status)

    def check(self, call: Call, status: int, response: Mapping[str, Any] | None) -> Broken | None:
        """Return how the answer breaks the contract, if it does. Without `response`, only the status is checked."""
        operation = self.api.router.find(call.method, call.path, call.mount)
        if operation is None:
            return self._undocumented(call, status)
        responses = self.api.responses[operation]
        key = next((key for key in (str(status), f"{status // 100}XX", "default") if key in responses), None)
        self.api.coverage.seen.setdefault(operation.name, set()).update([key] if key else [])
        if entry := self._accepted.for_operation(operation, status):
            self.api.coverage.accepted.add(entry)
            return None
        if key is None:
            reason = f"the document has {', '.join(responses) or 'no response'}"
            breaches = [Breach(reason, operation.node["responses"], ("status",), status)]
        else:
            breaches = list(self._documented(operation, key).breaches(call.method, response)) if response else []
        return Broken(operation.name, status, breaches) if breaches else None

    def _undocumented(self, call: Call, status: int) -> Broken | None:
        router = self.api.router
        paths = [rest for _, rest in router.readings(call.path, call.mount)]
        if entry := self._accepted.for_undocumented(call.method, [*paths, segments_of(call.path)], status):
            self.api.coverage.accepted.add(entry)
            return None
        path = "/" + "/".join(paths[0]) if paths else call.path
        operations = self.api.document.operations
        methods = dict.fromkeys(operation.method for operation in operations)
        if not paths:
            hint = f"; its paths stand under {' or '.join(router.base_paths)}"
        elif others := [method for method in methods if router.find(method, call.path, call.mount)]:
            hint = f"; that path has {', '.join(others)}"
        else:
            near = difflib.get_close_matches(f"{call.method} {path}"[:200], self.api.coverage.documented, n=1)
            hint = f"; the nearest is {near[0]}" if near else ""
        breach = Breach(f"the document has no such operation{hint}", self.api.document.root["paths"])
        return Broken(f"{call.method} {path}", status, [breach])

    def _documented(self, operation: Operation, status: str) -> DocumentedResponse:
        key = operation, status
        if key not in self._compiled:
            node = self.api.responses[operation][status].resolved()
            self._compiled[key] = DocumentedResponse(node, operation, self.api.document, self._bundle)
        return self._compiled[key]

    def _bundle(self, node: Node) -> Bundle:
        """Return a compiled schema. Operations that share a response share its schema too."""
        place = node.file, node.keys
        if place not in self._bundles:
            try:
                self._bundles[place] = Bundle(node, self.api.document, self._is_accepted)
            except RecursionError:
                raise node.fault("the schema is nested too deeply") from None
        return self._bundles[place]

    def _is_accepted(self, node: Node) -> bool:
        return (node.file, node.keys) in self._accepted_places
