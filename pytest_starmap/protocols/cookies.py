"""Cookies in layers, so that a task can start from those of the hooks and of the tasks it needs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from .urls import is_loopback, origin

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

# (domain, path, name) to the cookie and the origin that set it; None marks one that was deleted.
Changes = dict[tuple[str, str, str], Any]


class Jar:
    __slots__ = ("changes", "parent")

    def __init__(self, parent: Jar | None = None, changes: Changes | None = None) -> None:
        self.parent = parent
        self.changes: Changes = dict(changes or ())

    def _all(self) -> Changes:
        inherited = self.parent._all() if self.parent else None
        return inherited | self.changes if inherited else self.changes

    def header(self, url: str, own_origin_only: bool = False) -> str:
        """The Cookie header for a URL. Cookies ignore ports, so a redirect asks for those of its origin only."""
        if not (kept := self._all()):
            return ""
        jar = _standard_jar(
            entry for entry in kept.values() if entry and (entry[1] == origin(url) or not own_origin_only)
        )
        jar.add_cookie_header(request := _request(url))
        return str(request.get_header("Cookie", ""))

    def store(self, url: str, set_cookies: list[str]) -> dict[str, str]:
        """Take a response's Set-Cookie headers, and give the cookies that they set."""
        from email.message import Message
        from types import SimpleNamespace

        request, headers = _request(url), Message()
        host = re.escape((origin(url) or ("", ""))[1])
        for value in set_cookies:
            # http.cookiejar loses a cookie whose Domain is a dotless host, such as localhost.
            headers["Set-Cookie"] = value if "." in host else re.sub(rf"(?i);\s*domain=\.?{host}\s*(?=;|$)", "", value)
        before = {key: entry for key, entry in self._all().items() if entry}
        jar = _standard_jar(before.values())
        response: Any = SimpleNamespace(info=lambda: headers)
        jar.extract_cookies(response, request)
        after = {(cookie.domain, cookie.path, cookie.name): cookie for cookie in jar}
        fresh = {
            key: (cookie, origin(url)) for key, cookie in after.items() if before.get(key, (None,))[0] is not cookie
        }
        self.changes.update({**dict.fromkeys(before.keys() - after.keys()), **fresh})
        pairs = (value.partition(";")[0].partition("=") for value in set_cookies)
        return {name.strip(): value.strip() for name, _, value in pairs}


def _standard_jar(entries: Any) -> CookieJar:
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
    for cookie, _ in entries:
        jar.set_cookie(cookie)
    return jar


def _request(url: str) -> Any:
    from urllib.request import Request

    scheme, host, _ = origin(url) or ("http", "", 0)
    # Browsers and curl count loopback as secure, which lets a Secure cookie work against a local server.
    return Request(("https" if is_loopback(host) else scheme) + url[url.index("://") :])
