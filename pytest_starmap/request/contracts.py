"""The field `openapi`: the run's API documents, and the check of one exchange against its own."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..errors import Fault, Source, Where, suggest
from ..protocols import urls
from ..protocols.base import Exchange
from ..values import coerce
from ..values.data import Pending, is_pending

if TYPE_CHECKING:
    from ..contracts.openapi.breaches import Broken
    from ..contracts.openapi.contract import Api, Call, Contract
    from ..contracts.openapi.coverage import Coverage

_KEYS = ("file", "accept")


class Contracts:
    """The API documents of one process. Each is read when a request first names it."""

    def __init__(self) -> None:
        self._start = Path.cwd()
        self._apis: dict[Path, Api | Fault] = {}
        self._contracts: dict[tuple[Any, str, tuple[str, ...]], Contract] = {}
        self._lock = threading.Lock()

    def coverage(self) -> list[Coverage]:
        return [api.coverage for api in self._apis.values() if not isinstance(api, Fault)]

    def named_by(self, value: Any, where: Where) -> Contract | None:
        """Return the contract that a value of `openapi` names. A dry run may not know it yet."""
        if is_pending(value):
            return None
        try:
            name, accepted = _file_and_accepted(value)
            key = where.source.folder, name, accepted
            if key not in self._contracts:
                with self._lock:
                    self._contracts[key] = self._contract(where.source.path(name), accepted)
        except Fault as fault:
            raise fault.at(where) from None
        return self._contracts[key]

    def _contract(self, path: Path, accepted: tuple[str, ...]) -> Contract:
        from ..contracts.openapi.accepted import Accepted
        from ..contracts.openapi.contract import Api, Contract
        from ..contracts.openapi.document import ApiDocument

        path = Path(os.path.normpath(path))
        if path not in self._apis:
            name = path.relative_to(self._start) if path.is_relative_to(self._start) else path
            try:
                self._apis[path] = Api(ApiDocument(Source.read(path, str(name))))
            except Fault as fault:
                self._apis[path] = fault
        if isinstance(api := self._apis[path], Fault):
            raise Fault(api.cause, api.fix, api.where)
        return Contract(api, Accepted(accepted))


def _file_and_accepted(value: Any) -> tuple[str, tuple[str, ...]]:
    stated = value if isinstance(value, dict) else {"file": value}
    for key in stated:
        if key not in _KEYS:
            raise Fault(f"`openapi` has no key `{key}`", suggest(key, _KEYS))
    if "file" not in stated:
        raise Fault("`openapi` needs `file`", "write openapi: {file: api.yaml, accept: [...]}")
    if not isinstance(name := stated["file"], str) or not name:
        raise coerce.wrong("openapi", "the name of a file", name, "`openapi: null` turns the check off")
    if urls.scheme_of(name):
        raise Fault("`openapi` names a file, and no URL is fetched", "save the document, and name that file")
    entries = [] if stated.get("accept") is None else stated["accept"]
    if not isinstance(entries, list):
        raise coerce.wrong("accept", "a list", entries)
    if None in entries:
        raise Fault("an entry of `accept` is empty", "put a place in quotes, or YAML takes its `#` for a comment")
    return name, tuple(coerce.text("accept", entry) for entry in entries)


class ContractCheck:
    """Holds one exchange to a contract. `applies` is false if the request goes to another server than it describes."""

    def __init__(self, contract: Contract, exchange: Exchange, applies: bool) -> None:
        self._contract = contract
        self._exchange = exchange
        self._applies = applies

    def rehearse(self) -> None:
        """In a dry run, raise the faults in the part of the document that the request would use."""
        request = self._exchange.request
        if self._applies and urls.scheme_of(request["url"]) and not isinstance(request["method"], Pending):
            self._contract.rehearse(self._call(request["method"], request["url"]))

    def judge(self, is_complete: bool) -> Broken | None:
        """Return how the answer breaks the contract. Of one that broke off, only the status is checked."""
        request, response = self._exchange.request, self._exchange.response
        if "status" not in response:
            return None
        if not self._applies:
            self._contract.api.coverage.elsewhere += 1
            return None
        if response["url"] != request["url"] and urls.origin(response["url"]) != urls.origin(request["url"]):
            # Redirects led away from the API, whose own answer was the first of them.
            first = response["redirects"][0]
            return self._contract.check(self._call(request["method"], request["url"]), first["status"], None)
        call = self._call(response.raw.method, response["url"])
        return self._contract.check(call, response["status"], response if is_complete else None)

    def _call(self, method: str, url: str) -> Call:
        from ..contracts.openapi.contract import Call

        return Call(method, urlsplit(url).path, urlsplit(self._exchange.request.get("base_url", "")).path)
