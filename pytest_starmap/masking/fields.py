"""Which fields of an object hold a secret, where the key alone does not tell."""

from __future__ import annotations

from typing import Any

from .names import Names
from .shapes import QUERY_CREDENTIALS, is_query_credential

# As in {name: Authorization, value: ...}, or an upload's {field: private_key, text: ...}.
_LABELS = ("name", "key", "field", "Name", "Key")
LABELLED = frozenset(("value", "text", "base64", "Value"))
# Whether one of these keys holds a secret depends on what stands around it.
AMBIGUOUS_KEYS = LABELLED | {"key", "id", *QUERY_CREDENTIALS}
_OF_A_SERVICE = frozenset(("base_url", "url", "host", "auth", "headers", "params", "cookies", "username"))


def is_secret_field(names: Names, mapping: dict[Any, Any], key: str, parent: str, parent_is_secret: bool) -> bool:
    """Return whether `mapping[key]` is secret. The mapping itself goes by the name `parent`."""
    if names.is_secret_key(key, parent, parent_is_secret):
        # A service may be called `expired_token`, and its address is no secret for that.
        return not (parent == "services" and isinstance(part := mapping[key], dict) and _OF_A_SERVICE & part.keys())
    if key in LABELLED:
        return any(isinstance(label := dict.get(mapping, each), str) and names.is_secret(label) for each in _LABELS)
    if key in QUERY_CREDENTIALS and (parent in ("params", "form") or dict.__contains__(mapping, "grant_type")):
        return isinstance(part := mapping[key], str) and is_query_credential(part)
    return False
