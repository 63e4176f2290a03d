"""Keeps a server's `{{ }}` from becoming a template when a Python test sends it back."""

from __future__ import annotations

import re
from typing import Any

_OPENING = re.compile(r"\{\{(?=(.{0,200}?\}\}|))", re.DOTALL)


class ServerText:
    """The templates that servers have sent. It goes by their text, since an f-string would lose a mark on a string."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def remember(self, result: dict[str, Any]) -> None:
        responses = [each.get("response") or {} for each in (result, *result.get("items", ()))]
        # A body is decoded only when it is asked for.
        waiting: list[Any] = [[each.get("body_text"), each.get("body_json"), each] for each in responses]
        while waiting:
            if isinstance(value := waiting.pop(), str):
                if "{{" in value:
                    self._seen.update(_OPENING.findall(value))
            elif isinstance(value, dict):
                waiting += [*dict.keys(value), *dict.values(value)]
            elif isinstance(value, list):
                waiting += value

    def escaped(self, data: Any) -> Any:
        if not self._seen:
            return data
        if isinstance(data, str):
            return _OPENING.sub(lambda match: "{{ '{{' }}" if match[1] in self._seen else match[0], data)
        if isinstance(data, dict):
            return {self.escaped(key): self.escaped(value) for key, value in data.items()}
        return [self.escaped(value) for value in data] if isinstance(data, list | tuple) else data
