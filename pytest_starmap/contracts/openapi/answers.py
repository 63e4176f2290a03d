"""What one documented response promises, and how an answer breaks that promise."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...values.data import MISSING, try_json
from .breaches import Breach
from .bundle import Bundle
from .document import ApiDocument, Operation
from .nodes import Node

# Other bodies, such as XML, CSV or an image, have no reading that a JSON Schema could judge.
_READ_AS_TEXT = ("text/plain", "text/html")
_ASK_FOR_A_TYPE = ("type", "enum", "const", "anyOf", "oneOf")


class _Header(NamedTuple):
    name: str
    node: Node
    schema: Bundle | None


class DocumentedResponse:
    """One status of one operation, with its schemas compiled."""

    def __init__(
        self, node: Node, operation: Operation, document: ApiDocument, compile: Callable[[Node], Bundle]
    ) -> None:
        def compiled(schema: Node) -> Bundle | None:
            return compile(schema) if schema.exists else None

        is_swagger = document.version == "2.0"
        self._headers = []
        for name, stated in node["headers"].entries():
            header = stated.resolved()
            if name.lower() != "content-type":
                self._headers.append(
                    _Header(name.lower(), header, compiled(header if is_swagger else header["schema"]))
                )
        self._content: dict[str, Bundle | None]
        if is_swagger:
            self._types = (operation.node if operation.node["produces"].exists else document.root)["produces"]
            types = [element.text() for element in self._types.elements()] or ["*/*"]
            self._content = dict.fromkeys(map(_essence, types), compiled(node["schema"]))
            self._has_body = node["schema"].exists
        else:
            self._types = node["content"]
            self._content = {_essence(name): compiled(media["schema"]) for name, media in self._types.entries()}
            self._has_body = any(self._content.values())

    def breaches(self, method: str, response: Mapping[str, Any]) -> Iterator[Breach]:
        for name, node, schema in self._headers:
            if (text := response["headers"].get(name)) is None:
                if node["required"].value is True:
                    yield Breach("the document requires it", node, ("headers", name))
            elif schema:
                yield from _breaches_by_text(schema, text, ("headers", name))
        if method != "HEAD" and response["status"] not in (204, 205, 304) and self._content:
            yield from self._body_breaches(response)

    def _body_breaches(self, response: Mapping[str, Any]) -> list[Breach]:
        content_type = response.get("content_type") or ""
        if response["size"] == 0 and not self._has_body:
            return []
        ranges = (content_type, content_type.partition("/")[0] + "/*", "*/*")
        documented = next((name for name in ranges if name in self._content), None)
        if documented is None:
            reason = f"the document has {', '.join(self._content)}"
            return [Breach(reason, self._types, ("content_type",), content_type or MISSING)]
        if (schema := self._content[documented]) is None:
            return []
        if content_type.endswith(("/json", "+json")):
            if (body := response.get("body_json", MISSING)) is MISSING:
                return [Breach("it is not JSON", self._types, ("body_text",), response["body_text"])]
            return schema.breaches(body, ("body_json",))
        if content_type in _READ_AS_TEXT or not content_type:
            return _breaches_by_text(schema, response["body_text"], ("body_text",))
        return []


def _essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _breaches_by_text(schema: Bundle, text: str, path: tuple[str, ...]) -> list[Breach]:
    """Judge text. Where the schema wants another type, it may stand for JSON, or for a list with commas."""
    parts = [part.strip() for part in text.split(",")]
    readings = [text, _as_json(text), parts, [_as_json(part) for part in parts]]
    results = []
    for reading in readings:
        results.append(breaches := schema.breaches(reading, path))
        if not any(breach.keyword in _ASK_FOR_A_TYPE for breach in breaches):
            return breaches
    return results[0]


def _as_json(text: str) -> Any:
    return text if (value := try_json(text)) is MISSING else value
