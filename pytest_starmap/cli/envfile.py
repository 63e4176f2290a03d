"""The env file of an import, which holds its addresses and credentials."""

from __future__ import annotations

import re

from ..request.env import MISPLACED, TOP_DEFAULTS
from .names import UniqueNames, VariableNames, snake_case
from .text import Expr, Phrase, Value, joined
from .vocabulary import built_in_toolkit
from .yamltext import yaml_lines

_HEAD = "# Addresses and credentials. Keep this file out of version control if it holds real ones."


class EnvFile:
    """The content of `env.yaml`."""

    def __init__(self) -> None:
        self.base_url: Phrase | None = None
        self.http: dict[str, Value] = {}  # request defaults for `base_url`
        self.services: dict[str, dict[str, Value]] = {}
        self.values: dict[str, Value] = {}
        self.secrets: dict[str, Expr] = {}  # each literal credential, and the expression that reads it
        # At the top of an env, these names are request defaults or are refused as misplaced ones.
        self._names = VariableNames([*TOP_DEFAULTS, *MISPLACED, "services", *built_in_toolkit().sections])
        self._kept: dict[tuple[str, str], Expr] = {}
        self._service_names = UniqueNames("server")
        self._service_at: dict[Phrase, str] = {}

    def keep(self, title: str, value: Value) -> Expr:
        """Store a value under a free name like `title`, and return the expression that reads it."""
        key = snake_case(title), repr(value)
        if key not in self._kept:
            name = self._names.new(title)
            self.values[name] = value
            self._kept[key] = Expr(f"env.{name}")
        return self._kept[key]

    def keep_secret(self, title: str, value: Value) -> Expr:
        """Store a credential as `keep` does. The writer also takes it out of descriptions and todos."""
        if isinstance(value, str) and re.fullmatch(r"(?:\w+ )?\*\*\*", value):
            # A failure report masked it, so only the user knows it.
            variable = Expr(f"getenv('{snake_case(title).upper()}')")
            return self.keep(title, joined(value.removesuffix("***"), variable))
        reader = self.keep(title, value)
        if isinstance(value, str):
            self.secrets.setdefault(value, reader)
        return reader

    def service_for(self, base_url: Phrase, title: str = "") -> str | None:
        """Return the service at this address. The first address is the env's own `base_url`, and has none."""
        if self.base_url is None:
            self.base_url = base_url
        if base_url == self.base_url:
            return None
        if base_url not in self._service_at:
            self._service_at[base_url] = self.add_service(title or _server_title(base_url), {"base_url": base_url})
        return self._service_at[base_url]

    def add_service(self, title: str, fields: dict[str, Value]) -> str:
        """Add a service with these request fields, and return its name."""
        name = self._service_names.new(title)
        self.services[name] = fields
        return name

    def text(self) -> str:
        """Return the file's content."""
        lines = [_HEAD, *yaml_lines({"base_url": self.base_url} if self.base_url else {})]
        for name, section in (("http", self.http), ("services", self.services)):
            if section:
                lines += [f"{name}:", *yaml_lines(section, indent=2)]
        return "\n".join([*lines, *yaml_lines(self.values), ""])


def _server_title(base_url: Phrase) -> str:
    """Return a word for a server that does not give its whole address away: `auth` for https://auth.example.com."""
    match = re.match(r"\w+://(?:www\.|api\.)?([A-Za-z][\w-]*)\.", base_url) if isinstance(base_url, str) else None
    return match[1] if match else "server"
