"""Cookies by RFC 6265, kept in layers so that a task can start from those of the hooks and of the tasks it needs.

http.cookiejar is not used because it predates that RFC: it misreads two-digit years and empty or dotless domains.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .urls import ip_address, is_loopback

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class SetCookie:
    """One Set-Cookie header, as the server stated it."""

    name: str
    value: str
    domain: str | None
    path: str | None
    expires: str | None
    max_age: int | None
    secure: bool
    http_only: bool
    same_site: str | None

    @classmethod
    def parse(cls, header: str) -> SetCookie | None:
        """Return the cookie, or None if the header does not start with `name=`."""
        first, *rest = header.split(";")
        name, equals, value = first.partition("=")
        if not equals or not name.strip():
            return None
        # Servers that follow RFC 2109 put quotes around attributes, as in Path="/".
        pairs = (part.partition("=") for part in rest)
        attributes = {key.strip().lower(): text.strip(' \t"') for key, _, text in pairs}
        max_age = attributes.get("max-age", "")
        return cls(
            name=name.strip(),
            value=value.strip(" \t"),
            domain=attributes.get("domain", "").removeprefix(".").lower() or None,
            path=attributes.get("path") or None,
            expires=attributes.get("expires") or None,
            max_age=int(max_age) if re.fullmatch(r"-?[0-9]{1,100}", max_age) else None,
            secure="secure" in attributes,
            http_only="httponly" in attributes,
            same_site=attributes.get("samesite", "").capitalize() or None,
        )

    def mapping(self) -> dict[str, Any]:
        """Return the cookie as `response.set_cookies.NAME` holds it."""
        names = ("value", "domain", "path", "expires", "max_age", "secure", "http_only", "same_site")
        return {name: getattr(self, name) for name in names}

    def deadline(self) -> float:
        """Return the time at which the cookie ends, if it has just arrived."""
        from email.utils import mktime_tz, parsedate_tz

        if self.max_age is not None:
            return time.time() + self.max_age
        try:
            date = parsedate_tz(self.expires or "")
            return mktime_tz(date) if date else float("inf")
        except (ValueError, OverflowError):
            return float("inf")


class CookieSite(NamedTuple):
    """The parts of a request that decide which cookies it sets and gets."""

    host: str
    port: int | None  # None for the scheme's default
    path: str
    secure: bool

    @classmethod
    def of(cls, url: str, host_header: str = "") -> CookieSite:
        """Return the site of a request. As in curl, a stated Host header stands for the URL's host."""
        parts = urlsplit(url)
        host = parts.hostname or ""
        # Browsers and curl count loopback as secure, which lets a Secure cookie work against a local server.
        secure = parts.scheme in ("https", "wss") or is_loopback(host)
        stated = re.sub(r":[0-9]*$", "", host_header).strip("[]").lower()
        return cls(stated or host, parts.port, parts.path or "/", secure)

    def is_within(self, domain: str) -> bool:
        """Return whether the host is this domain or a name under it. A top-level domain has no names under it."""
        return self.host == domain or ("." in domain and self.host.endswith(f".{domain}") and not ip_address(self.host))


class CookieKey(NamedTuple):
    """What makes a cookie replace an earlier one."""

    service: str
    domain: str
    subdomains: bool
    path: str
    name: str


class KeptCookie(NamedTuple):
    """A cookie in the jar. One that the server deleted stays, past its deadline, to hide that of an outer layer."""

    stated: SetCookie
    deadline: float
    port: int | None  # of the server that set it


Changes = dict[CookieKey, KeptCookie]


class Jar:
    """One layer of cookies, over those of its parent."""

    __slots__ = ("changes", "parent", "service")

    def __init__(self, parent: Jar | None = None, changes: Changes | None = None) -> None:
        self.parent = parent
        self.changes: Changes = dict(changes or ())
        self.service = ""

    def for_service(self, name: str) -> Jar:
        """Return a view of this layer that reads and writes only the cookies of one service."""
        view = Jar(self.parent)
        view.changes, view.service = self.changes, name
        return view

    def _all(self) -> Changes:
        inherited = self.parent._all() if self.parent else None
        return inherited | self.changes if inherited else self.changes

    def pairs(self, url: str, host_header: str = "", foreign: bool = False) -> list[tuple[str, str]]:
        """Return the names and values to send to a URL, those with the longest path first.

        Cookies ignore ports. So after a redirect to a `foreign` origin, one that names no Domain goes only to the
        port that set it.
        """
        if not (kept := self._all()):
            return []
        site, now = CookieSite.of(url, host_header), time.time()
        found = [
            (key, cookie.stated.value)
            for key, cookie in kept.items()
            if key.service == self.service
            and cookie.deadline > now
            and (site.is_within(key.domain) if key.subdomains else site.host == key.domain)
            and (site.path == key.path or site.path.startswith(key.path.removesuffix("/") + "/"))
            and (site.secure or not cookie.stated.secure)
            and (not foreign or cookie.stated.domain or cookie.port == site.port)
        ]
        found.sort(key=lambda entry: -len(entry[0].path))
        return [(key.name, value) for key, value in found]

    def store(self, url: str, cookies: Iterable[SetCookie], host_header: str = "") -> None:
        """Keep those of a response's cookies that a browser would accept."""
        site = CookieSite.of(url, host_header)
        for cookie in cookies:
            if not _acceptable(cookie, site):
                continue
            domain = cookie.domain or site.host
            subdomains = cookie.domain is not None and "." in domain and not ip_address(domain)
            folder = site.path.rpartition("/")[0] or "/"
            path = cookie.path if cookie.path and cookie.path.startswith("/") else folder
            key = CookieKey(self.service, domain, subdomains, path, cookie.name)
            self.changes[key] = KeptCookie(cookie, cookie.deadline(), site.port)


def _acceptable(cookie: SetCookie, site: CookieSite) -> bool:
    if _CONTROL.search(cookie.name + cookie.value) or (cookie.secure and not site.secure):
        return False
    if cookie.name.startswith("__Host-"):
        return cookie.secure and cookie.path == "/" and cookie.domain is None
    if cookie.name.startswith("__Secure-") and not cookie.secure:
        return False
    return cookie.domain is None or site.is_within(cookie.domain)
