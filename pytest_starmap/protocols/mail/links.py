"""Finds the links in a mail."""

from __future__ import annotations

import re

from ...values.markup import parse_html

# An app's link has a scheme of its own. Text that runs into `https://`, as in `here.https://`, is not part of one.
_SCHEME = r"https?|(?<![a-z\d+.-])(?![a-z\d+.-]*https?://)[a-z][a-z\d+.-]*"
# Latin, Greek and Cyrillic letters belong to a link. Chinese or Japanese text may follow one without a space.
_IN_TEXT = re.compile(rf"(?:{_SCHEME})://[!#-;=?-~\u00c0-\u052f\u1e00-\u1fff]+", re.ASCII | re.IGNORECASE)
_OPENING = {")": "(", "]": "["}
_LEADS_SOMEWHERE = re.compile(r"(?i)(?!(?:mailto|tel|sms|javascript|data|cid|about):)[a-z][a-z\d+.-]+:")
_ANCHORS_AND_TEXT = "//a/@href | //area/@href | //text()[not(parent::script or parent::style)]"


def links_in(body_text: str, html_body: str) -> list[str]:
    """Return each link once, in the order of the text and then of the HTML."""
    links = _in_text(body_text)
    for found in parse_html(html_body).xpath(_ANCHORS_AND_TEXT) if html_body else ():
        if not found.is_attribute:
            links += _in_text(str(found))
        # A browser ignores the line breaks and tabs inside a URL.
        elif _LEADS_SOMEWHERE.match(href := re.sub(r"[\t\r\n]", "", found).strip()):
            links.append(str(href))
    return list(dict.fromkeys(links))


def _in_text(text: str) -> list[str]:
    return [_trimmed(link) for link in _IN_TEXT.findall(text)]


def _trimmed(link: str) -> str:
    """Cut off the punctuation of the sentence around a link, and the brackets that the link did not open."""
    unopened = {closing: link.count(closing) - link.count(opening) for closing, opening in _OPENING.items()}
    end = len(link)
    while (last := link[end - 1]) in ".,;:!?'" or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return link[:end]
