"""--starmap-code: starmaps that are not found by their file name."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pytest

from .. import limits
from ..errors import Fault, describe
from .lazy import runtime_of

if TYPE_CHECKING:
    import httpx

_SECONDS = 30


class Sources:
    """Standard input and URLs are read once, by the process that the user started."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        given = list(dict.fromkeys(config.getoption("starmap_code")))
        files = [text for text in given if text != "-" and not re.match("(?i)inline:|https?://", text)]
        self.paths = [Path(os.path.abspath(config.invocation_params.dir / name)) for name in files]
        if sent := getattr(config, "workerinput", {}).get("starmap_code"):
            self.alone, self.texts = sent
        else:
            for name, path in zip(files, self.paths, strict=True):
                if not path.is_file():
                    raise pytest.UsageError(
                        f"--starmap-code {name}: no such file; for a starmap's own text, write inline:TEXT"
                    )
            self.alone = config.args_source != pytest.Config.ArgsSource.ARGS
            others = [text for text in given if text not in files]
            self.texts = [
                self._read(text, f"-{number}" if len(others) > 1 else "") for number, text in enumerate(others, 1)
            ]
        config.pluginmanager.register(self, "starmap-sources")

    def for_workers(self) -> Any:
        return self.alone, self.texts

    def _read(self, given: str, number: str) -> tuple[str, bytes, bool]:
        """Return a name, the bytes, and whether they came from a URL."""
        if given == "-":
            return "<stdin>", self._standard_input(), False
        if given[:7].lower() == "inline:":
            return f"<inline{number}>", os.fsencode(given[7:]), False
        # The name leaves out the URL's login and query, which may be secret.
        name = re.sub(r"[^\w.-]", "_", urlsplit(given).path.rstrip("/").rpartition("/")[2])
        return f"<url{number}>{name}", _download(given, name), True

    def _standard_input(self) -> bytes:
        capture: Any = self.config.pluginmanager.getplugin("capturemanager")
        if capture:
            capture.suspend_global_capture(in_=True)
        return sys.stdin.buffer.read(limits.FILE_BYTES + 1)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        self.config.args = ([] if self.alone else self.config.args) + [str(path) for path in self.paths]

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(collector, pytest.Session):
            report.result += [runtime_of(self.config).text_node(collector, *text) for text in self.texts]
        return report


def _download(url: str, name: str) -> bytes:
    """Return a starmap's bytes, fetched with the trusted certificates and the proxies that any request has."""
    import httpx

    data, deadline = bytearray(), time.monotonic() + _SECONDS
    try:
        request = httpx.Request("GET", url, headers={"User-Agent": "pytest-starmap", "Accept-Encoding": "identity"})
        for _ in range(limits.REDIRECTS + 1):
            # Each server may have another proxy, and so a client of its own.
            with _client_for(str(request.url)) as client, closing(client.send(request, stream=True)) as response:
                if response.next_request:
                    request = response.next_request
                    continue
                if not response.is_success:
                    raise pytest.UsageError(f"--starmap-code: the server answered {response.status_code} for {name}")
                for chunk in response.iter_raw():
                    data += chunk
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout(f"it took more than {_SECONDS} s")
                    if len(data) > limits.FILE_BYTES:
                        break
                return bytes(data)
        raise httpx.TooManyRedirects(f"there are more redirects than the limit of {limits.REDIRECTS}")
    except (httpx.HTTPError, httpx.InvalidURL, Fault) as error:
        raise pytest.UsageError(f"--starmap-code: can't download {name}: {describe(error)}") from None


def _client_for(url: str) -> httpx.Client:
    import httpx

    from ..protocols import tls, urls
    from ..protocols.http import proxies

    server = urls.origin(url)
    proxy = proxies.proxy_for(None, server) if server else None
    context = tls.context_for(True, purpose="download")
    return httpx.Client(
        verify=context,
        proxy=httpx.Proxy(proxy.url, ssl_context=context if proxy.scheme == "https" else None) if proxy else None,
        timeout=_SECONDS,
        trust_env=False,
    )
