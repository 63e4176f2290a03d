"""XPath on XML and HTML."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import Fault
from ..values.data import MISSING, try_json
from ..values.markup import parse_html, parse_xml
from .absence import NoEvidence, resembling

_NAME = r"[^\W\d][\w.-]*+"
_TOKEN = re.compile(
    rf""""[^"]*"|'[^']*'|[\d.]++|\$?(?P<name>{_NAME})(?P<prefixed>:(?:{_NAME}|\*))?(?P<called>\s*+(?:\(|::))?|\S"""
)
_FIRST_TAG = re.compile(r"<(!doctype\s++html|[a-z][\w:-]*+)", re.IGNORECASE)
# The elements that the HTML standard has gained since lxml's list was made.
_NEWER_TAGS = ("main", "template", "picture", "dialog")


class _NameTest(NamedTuple):
    """A name without a prefix in a query."""

    name: str
    start: int
    is_target: bool  # it is the last name outside all predicates, and so names what the query looks for
    compared_in: str  # the element in whose predicate it is compared with something, if any


def _name_tests(query: str) -> Iterator[_NameTest]:
    """Find the bare names, which XPath 1.0 tells from operators such as `div` by what stands before them."""
    found, depth, wants_operand = [], 0, True
    for token in _TOKEN.finditer(query):
        if token["name"] and wants_operand and not (token["prefixed"] or token["called"] or token[0][0] == "$"):
            found.append((token["name"], token.start(), depth))
        depth += {"[": 1, "]": -1}.get(token[0], 0)
        if token["called"]:
            wants_operand = True
        elif token["name"] or token[0] == "*":
            wants_operand = not wants_operand
        else:
            wants_operand = token[0] in "@([,/|+-=!<>"
    target = max((start for _, start, depth in found if depth == 0), default=-1)
    for position, (name, start, depth) in enumerate(found):
        owners = [other for other, _, outer in found[:position] if outer < depth]
        is_compared = query[start + len(name) :].lstrip().startswith(("=", "!=", "<", ">"))
        yield _NameTest(name, start, start == target, owners[-1] if owners and is_compared else "")


def _parsed(text: str) -> tuple[Any, bool]:
    """Return the root, and whether it is HTML. Broken XML is never read as HTML, which would hide that it is broken."""
    from lxml.html import defs

    first = _FIRST_TAG.search(text)
    tag = first[1].lower() if first else ""
    is_page = tag == "html" or tag.startswith("!")
    is_declared_xml = text.lstrip().startswith("<?xml")
    if is_page and not is_declared_xml:
        return parse_html(text), True
    try:
        return parse_xml(text), False
    except Fault:
        is_fragment = (tag in defs.tags or tag in _NEWER_TAGS) and not is_declared_xml and try_json(text) is MISSING
        if is_page or is_fragment:
            return parse_html(text), True
        raise


class XPath:
    """A query. A bare name matches in any namespace, and prefixes are those that the document declares."""

    def __init__(self, text: str) -> None:
        from lxml import etree

        try:
            etree.XPath(text)
        except (etree.XPathError, ValueError) as error:
            raise Fault(f"`{text}` is not valid XPath: {error}") from None
        self.text = text
        self._tests = list(_name_tests(text))

    def find(self, text: str) -> Any:
        """Return the text of each node in a list, or else the number, text or boolean that the query computes."""
        root, is_html = _parsed(text)
        names = {test.name: test.name.lower() if is_html else test.name for test in self._tests}
        has_namespaces = not is_html and "xmlns" in text
        if not (found := self._run(root, names, has_namespaces)):
            self._demand_evidence(root, names, has_namespaces, is_html, reads_text=found == "")
        if not isinstance(found, list):
            return int(found) if isinstance(found, float) and found.is_integer() else _a_value(found)
        return [node.xpath("string()", smart_strings=False) if hasattr(node, "xpath") else node for node in found]

    def _run(self, root: Any, names: dict[str, str], has_namespaces: bool) -> Any:
        """Run the query with each of its bare names replaced."""
        from lxml import etree

        query = self.text
        for test in reversed(self._tests):
            name = f"*[local-name()='{names[test.name]}']" if has_namespaces else names[test.name]
            query = query[: test.start] + name + query[test.start + len(test.name) :]
        nodes = root.iter("*") if has_namespaces and ":" in query else ()
        prefixes = {prefix: uri for node in nodes for prefix, uri in node.nsmap.items() if prefix}
        try:
            return root.xpath(query, namespaces=prefixes, smart_strings=False)
        except etree.LxmlError as error:
            raise Fault(f"the query can't be run on this document: {error}") from None

    def _demand_evidence(
        self, root: Any, names: dict[str, str], has_namespaces: bool, is_html: bool, reads_text: bool
    ) -> None:
        """Raise if the query found nothing only because of a slip in a name."""
        present = {str(name).rpartition("}")[2] for node in root.iter("*") for name in (node.tag, *node.attrib)}
        for test in self._tests:
            if names[test.name] in present:
                continue
            for near in resembling(names[test.name], sorted(filter(re.compile(_NAME).fullmatch, present))):
                # What is looked for may rightly be absent beside a similar name, as <Error> is from <Errors/>.
                is_slip = reads_text or not test.is_target or near.lower() == test.name.lower()
                if is_slip and self._run(root, names | {test.name: near}, has_namespaces):
                    raise NoEvidence(f"the document has no `{test.name}`", f"did you mean `{near}`?")
            # In HTML, any element may lack any attribute.
            if test.compared_in in present and not is_html:
                fix = "if it may be absent, check that alone, with no comparison"
                raise NoEvidence(f"no `{test.compared_in}` has `{test.name}`", fix)


def _a_value(found: Any) -> Any:
    if found != found:
        raise Fault("the query gives NaN, so what it reads is missing or no number")
    return found
