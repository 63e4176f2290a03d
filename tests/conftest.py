import asyncio
import importlib
import logging
import pkgutil
import threading

import demo
import pytest
from demo.background import Background
from demo.tls import Authority
from harness import Runner
from httpbin import app as httpbin_app
from lab import Lab
from werkzeug.serving import make_server

import pytest_starmap

# pytester forgets the modules that an inner run imports, and some can't be imported twice.
for module in pkgutil.walk_packages(pytest_starmap.__path__, "pytest_starmap."):
    importlib.import_module(module.name)
for name in (
    "jsonschema_rs",
    "regex",
    "httpx",
    "aiohttp_socks",
    "socksio",
    "yarl",
    "jsonpath_rfc9535",
    "lxml.etree",
    "jwt",
    "dotenv.parser",
    "brotli",
    "h2.connection",
    "httpcore",
):
    importlib.import_module(name)


@pytest.fixture(scope="session")
def background():
    with Background() as running:
        yield running


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def httpbin():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, httpbin_app, threaded=True)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def demo_env(tmp_path_factory):
    with demo.servers(tmp_path_factory.mktemp("demo")) as env:
        yield env


@pytest.fixture(scope="session")
def running_lab(background):
    lab = Lab()
    lab.url = f"http://127.0.0.1:{background.serve_app(lab.app)}"
    return lab


@pytest.fixture
def lab(running_lab):
    running_lab.seen.clear()
    running_lab.most_running = 0
    return running_lab


@pytest.fixture(scope="session")
def starmap_env(running_lab, demo_env, httpbin):
    """For the `starmap` fixture: relative URLs go to the lab."""
    return {**demo_env, "base_url": running_lab.url, "shop": demo_env["base_url"], "httpbin": httpbin}


@pytest.fixture
def run(pytester, monkeypatch, lab, starmap_env):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("COLUMNS", "200")
    for name in ("CI", "BUILD_NUMBER", "PYTEST_XDIST_WORKER", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    return Runner(pytester, starmap_env)


@pytest.fixture
def refused(starmap):
    """The report of a request that must fail."""

    def attempt(request, **keys):
        with pytest.raises((AssertionError, pytest_starmap.StarmapError)) as caught:
            starmap.request(request, **keys)
        return str(caught.value)

    return attempt


@pytest.fixture
def speak(background):
    """Serve a script on a new port. Bytes are sent, a number waits, and None reads what the client says."""

    def serve(*script, ssl=None):
        async def handler(reader, writer):
            for action in script:
                if action is None:
                    await reader.read(65536)
                elif isinstance(action, bytes):
                    writer.write(action)
                    await writer.drain()
                else:
                    await asyncio.sleep(action)

        return background.serve(handler, ssl)

    return serve
