"""From the options of one run of curl to the requests that it sends."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from ...errors import Fault
from ...protocols.urls import scheme_of, with_query
from ..fields import FORM, header_value, http_fields
from ..names import snake_case
from ..text import Value
from .bodies import DATA_OPTIONS, FORM_OPTIONS, Bodies
from .files import LocalFiles
from .globs import expanded_urls
from .options import HARMLESS, Option, unknown_names
from .quoting import as_bytes, as_word
from .standins import StandIns

_HOST = re.compile(
    r"(?i)(?:[^/@\s]*@)?(?:localhost|[^\s/:]+\.[^\s/:]+|[\w-]+(?=:\d|/)|\[[\da-f:]+\])(?::\d+)?(?:[/?]|\Z)"
)
_LOGIN_IN_URL = re.compile(r"\A(\w+://)([^/?#]*)@")
_ADDRESS_PLACEHOLDER = re.compile(r"(?:\{+|<)([\w -]+)(?:\}+|>)(?=/)")
_HEADER_OPTIONS = {"user-agent": "User-Agent", "referer": "Referer"}


class Transfer:
    """The options up to a `--next`. Each is taken as it is honoured, so those that are left over were not."""

    def __init__(self, options: list[Option], bodies: Bodies, files: LocalFiles, stand_ins: StandIns) -> None:
        self._options = options
        self._taken = set(HARMLESS)
        self._bodies = bodies
        self._files = files
        self._stand_ins = stand_ins
        cookies = [option.value for option in self._all("cookie")]
        self._cookies = "; ".join(cookie for cookie in cookies if "=" in cookie)
        self.jars_read = [cookie for cookie in cookies if cookie and "=" not in cookie]
        self.jar_written = self._last("cookie-jar")

    def not_honoured(self) -> list[str]:
        """Return the names of the options that the requests leave out."""
        return list(dict.fromkeys(name for name, value in self._options if value and name not in self._taken))

    def requests(self) -> list[dict[str, Value]]:
        """Return the fields of each request, with stand-ins still in them."""
        if len(self._all("url")) > 1 and (unknown := unknown_names(self._options)):
            raise Fault(f"the option --{unknown[0]} is not known, and its value can't be told from a URL", "remove it")
        urls = [self._absolute(option.value) for option in self._all("url")]
        if not urls:
            raise Fault(
                "the command has no URL", "paste the whole command, with `\\` at the end of each line but the last"
            )
        if len(urls) > 1 and any(map(self._stand_ins.pattern.fullmatch, urls)):
            raise Fault("a variable stands where it may hold options", "write its value into the command")
        if not self._last("globoff"):
            urls = [each for url in urls for each in expanded_urls(url)]
        return [self._request(url) for url in urls]

    def _all(self, *names: str) -> list[Option]:
        self._taken.update(names)
        return [option for option in self._options if option.name in names]

    def _last(self, *names: str) -> str | None:
        options = self._all(*names)
        return options[-1].value if options else None

    def _absolute(self, url: str) -> str:
        url = url.strip()
        if scheme := scheme_of(url):
            if scheme not in ("http", "https"):
                raise Fault(f"only http and https are imported, not {scheme}", "write this request by hand")
            return scheme + url[len(scheme) :]
        if self._stand_ins.pattern.match(url):
            return url
        if placeholder := _ADDRESS_PLACEHOLDER.match(url):
            return self._stand_ins.new(f"getenv('{snake_case(placeholder[1]).upper()}')") + url[placeholder.end() :]
        if not _HOST.match(url):
            raise Fault("a word of the command is neither an option nor a URL", "check its quotes and its placeholders")
        return f"http://{url}"

    def _request(self, url: str) -> dict[str, Value]:
        url, auth = self._without_login(url.partition("#")[0])
        data, form, upload = self._all(*DATA_OPTIONS), self._all(*FORM_OPTIONS), self._all("upload-file")[:1]
        if sum(map(bool, (data, form, upload))) > 1:
            raise Fault("curl takes only one of --data, --form and --upload-file", "keep one")
        if self._last("get"):
            url, data = with_query(url, self._bodies.data(data)), []
        url = with_query(url, self._bodies.data(self._all("url-query")))
        if upload and re.fullmatch(r"\w+://[^/?]*|[^?]*/", url) and upload[0].value != "-":
            url = f"{url.removesuffix('/')}/{quote(PurePosixPath(upload[0].value).name)}"

        implied = "HEAD" if self._last("head") else "PUT" if upload else "POST" if data or form else "GET"
        parts = self._bodies.multipart(form)
        headers = self._headers(url, data, needs_multipart_type=parts.keys() == {"form"})
        if parts and not re.match(r"(?i)multipart/|\Z", header_value(dict(headers), "content-type")):
            raise Fault("--form makes a multipart body, but Content-Type names another type", "remove that header")
        path = self._bodies.whole_file(data or upload)
        body = as_bytes(self._bodies.data(data or upload)) if (data or upload) and path is None else None
        fields = http_fields(self._last("request") or implied, _bytes_encoded(url), headers, body)
        if "body_base64" in fields and self._stand_ins.pattern.search(as_word(body or b"")):
            raise Fault("the body has variables, but is not UTF-8 text", "send it from a file with --data-binary")
        if path is not None:
            fields["body_file"] = path
        fields |= parts
        if form or path is not None:
            fields = {"method": "GET"} | fields
        if auth and not any(name.lower() == "authorization" for name, _ in headers):
            fields["auth"] = auth
        return fields | self._connection()

    def _headers(self, url: str, data: list[Option], needs_multipart_type: bool) -> list[tuple[str, str | None]]:
        """Return the stated headers, after those that other options imply and that none of them replaces."""
        implied: dict[str, str | None] = {}
        for option, name in _HEADER_OPTIONS.items():
            if (value := self._last(option)) is not None:
                implied[name] = value.removesuffix(";auto") or None
        if byte_range := self._last("range"):
            implied["Range"] = f"bytes={byte_range}" if "-" in byte_range else f"bytes={byte_range}-"
        if self._cookies:
            implied["Cookie"] = self._cookies
        if any(option.name == "json" for option in data):
            implied |= {"Content-Type": "application/json", "Accept": "application/json"}
        elif data or needs_multipart_type:
            implied["Content-Type"] = FORM if data else "multipart/form-data"
        if any(":" not in value and self._stand_ins.pattern.search(value) for _, value in self._all("header")):
            raise Fault("a variable holds a whole header", 'write the name out, as in -H "Authorization: $VALUE"')
        stated = [header for option in self._all("header") if (header := _header(option.value))]
        names = {name.lower() for name, _ in stated}
        headers = [(name, value) for name, value in implied.items() if name.lower() not in names] + stated
        # These two say what is sent anyway.
        needless = {("host", url.partition("://")[2].partition("/")[0]), ("accept", "*/*")}
        return [(name, value) for name, value in headers if (name.lower(), value) not in needless]

    def _without_login(self, url: str) -> tuple[str, dict[str, Value] | None]:
        """Return the URL without its `user:password@`, and the `auth` field."""
        login = None
        if in_url := _LOGIN_IN_URL.match(url):
            url, login = in_url[1] + url[in_url.end() :], list(map(unquote, in_url[2].partition(":")[::2]))
        if user := self._last("user"):
            login = self._user_and_password(user)
        if token := self._last("oauth2-bearer"):
            return url, {"bearer": token}
        if login and (provider := self._last("aws-sigv4")):
            return url, {"aws_sigv4": _sigv4(provider, url, login)}
        if any(name in ("ntlm", "negotiate", "anyauth") and value for name, value in self._options):
            return url, None  # as Basic, the password would go out in the clear
        return url, {"digest" if self._last("digest") else "basic": login} if login else None

    def _user_and_password(self, user: str) -> list[str]:
        if ":" in user:
            return user.split(":", 1)
        if self._stand_ins.pattern.fullmatch(user):
            both = self._stand_ins.as_code(user)
            return [self._stand_ins.new(f"{both}.partition(':')[{index}]") for index in (0, 2)]
        # curl would ask for the password.
        return [user, self._stand_ins.new("getenv('PASSWORD')", env_name="password")]

    def _connection(self) -> dict[str, Value]:
        fields: dict[str, Value] = {}
        if self._last("location"):
            fields["follow_redirects"] = True
        if self._last("http2"):
            fields["http2"] = True
        if (seconds := self._last("max-time")) and not re.fullmatch(r"0*\.?0*", seconds):
            fields["timeout"] = int(seconds) if seconds.isdecimal() else seconds
        if authorities := self._last("cacert", "capath", "proxy-cacert", "proxy-capath"):
            fields["verify"] = self._files.path(authorities)
        # One setting verifies both the server and the proxy, and only the server's may turn that off.
        if self._last("insecure"):
            self._taken.add("proxy-insecure")
            fields["verify"] = False
        if certificate := self._last("cert"):
            if re.search(r".{2}:", certificate):
                raise Fault("a certificate with a password can't be used", "save its key without one")
            fields["cert"] = [self._files.path(name) for name in (certificate, self._last("key")) if name]
        if (proxy := self._last("proxy")) is not None:
            login = self._last("proxy-user")
            scheme, _, address = proxy.rpartition("://")
            userinfo = f"{quote(login, safe=':')}@" if login else ""
            fields["proxy"] = f"{scheme or 'http'}://{userinfo}{address}" if proxy else False
        if ("noproxy", "*") in self._options:
            self._taken.add("noproxy")
            fields["proxy"] = False
        return fields


def _header(text: str) -> tuple[str, str | None] | None:
    """Read `-H`, where `Name:` removes a header and `Name;` sends an empty one. curl ignores other text without `:`."""
    if text.startswith("@"):
        raise Fault("headers from a file can't be carried over", "give each with its own -H")
    name, colon, value = text.partition(":")
    if colon and name:
        return name.strip(), value.strip() or None
    return (text[:-1], "") if text.endswith(";") and not colon else None


def _bytes_encoded(url: str) -> str:
    return re.sub(r"[\udc80-\udcff]", lambda byte: quote(as_bytes(byte[0])), url)


def _sigv4(provider: str, url: str, login: list[str]) -> dict[str, str]:
    """Return the `aws_sigv4` settings. Without them in the option, curl takes service and region from the host."""
    stated = [*provider.split(":"), "", "", ""]
    labels = [*url.partition("://")[2].split("."), ""]
    if stated[0] != "aws" or stated[1] not in ("amz", ""):
        raise Fault("--aws-sigv4 is carried over only for aws:amz", "sign this request with `security` steps")
    region, service = stated[2] or labels[1], stated[3] or labels[0]
    return {"access_key": login[0], "secret_key": login[1], "region": region, "service": service}
