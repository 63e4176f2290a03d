"""Finds the links in a mail."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...values.markup import parse_html

# An app's link has a scheme of its own. Text that runs into `https://`, as in `here.https://`, is not part of one.
_IN_TEXT = re.compile(
    r"(?:https?|(?<![a-z\d+.-])(?![a-z\d+.-]*https?://)[a-z][a-z\d+.-]*)://[!#-;=?-~]+", re.ASCII | re.IGNORECASE
)
_LEADS_SOMEWHERE = re.compile(r"(?i)(?!(?:mailto|tel|sms|javascript|data|cid|about):)[a-z][a-z\d+.-]+:")
_ANCHORS_AND_TEXT = "//a/@href | //area/@href | //text()[not(parent::script or parent::style)]"


def links_in(body_text: str, html_body: str) -> list[str]:
    """Return each link once, in the order of the text and then of the HTML."""
    links = list(_in_text(body_text))
    for found in parse_html(html_body).xpath(_ANCHORS_AND_TEXT) if html_body else ():
        if not found.is_attribute:
            links += _in_text(str(found))
        # A browser ignores the line breaks and tabs inside a URL.
        elif _LEADS_SOMEWHERE.match(href := re.sub(r"[\t\r\n]", "", found).strip()):
            links.append(str(href))
    return list(dict.fromkeys(links))


def _in_text(text: str) -> Iterator[str]:
    for link in _IN_TEXT.findall(text):
        # The punctuation of the sentence around a link is not part of it, nor is a bracket that it did not open.
        unopened = "".join(closing for opening, closing in ("()", "[]") if opening not in link)
        yield link.rstrip(f".,;:!?'{unopened}")
