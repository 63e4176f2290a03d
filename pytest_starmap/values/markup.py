"""Parses HTML and XML. Nothing outside the text is ever loaded."""

from __future__ import annotations

from typing import Any

from ..errors import Fault


def parse_html(text: str) -> Any:
    """Return the lxml root of an HTML page or fragment. Any text is HTML, so this never fails."""
    from lxml import etree

    # The text is decoded already, whatever its <meta> says. Without `huge_tree`, deep parts are dropped in silence.
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(text.encode(errors="replace"), parser) if text.strip() else None
    return etree.Element("html") if root is None else root


def parse_xml(text: str) -> Any:
    """Return the lxml root of a well-formed XML document."""
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    try:
        return etree.fromstring(text.strip().encode(errors="replace"), parser)
    except etree.LxmlError as error:
        raise Fault(f"the text is not XML: {error}") from None
