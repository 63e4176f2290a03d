"""Keeps a server's `{{ }}` from becoming a template when a Python test sends it back."""

from __future__ import annotations

import re
from typing import Any

_OPENING = re.compile(r"\{\{(?=(.{0,200}?\}\}|))", re.DOTALL)


class Echoes:
    """Goes by the text, because an f-string would lose any mark on the string that held it."""

    def __init__(self) -> None:
        self._heard: set[str] = set()

    def hear(self, result: dict[str, Any]) -> None:
        waiting: list[Any] = [each.get("response") for each in (result, *result.get("items", ()))]
        while waiting:
            if isinstance(value := waiting.pop(), str):
                if "{{" in value:
                    self._heard.update(_OPENING.findall(value))
            elif isinstance(value, dict):
                waiting += [*dict.keys(value), *dict.values(value)]
            elif isinstance(value, list):
                waiting += value

    def escaped(self, data: Any) -> Any:
        if not self._heard:
            return data
        if isinstance(data, str):
            return _OPENING.sub(lambda match: "{{ '{{' }}" if match[1] in self._heard else match[0], data)
        if isinstance(data, dict):
            return {self.escaped(key): self.escaped(value) for key, value in data.items()}
        return [self.escaped(value) for value in data] if isinstance(data, list | tuple) else data
