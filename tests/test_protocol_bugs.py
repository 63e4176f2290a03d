"""Which exceptions of a protocol count as the server's doing."""

from harness import tasks

PLUGIN = """
import errno, httpx
from pytest_starmap import Field, Protocol

def wrapped(outer):
    outer.__cause__ = ConnectionRefusedError(1225, "The remote computer refused the network connection")
    return outer

ERRORS = {
    "key": KeyError("a"),
    "value": ValueError("a"),
    "file": FileNotFoundError(errno.ENOENT, "No such file", "a"),
    "own": type("OwnError", (Exception,), {})(),
    "in_handler": wrapped(KeyError("a")),
    "reset": ConnectionResetError(),
    "end": EOFError(),
    "library": wrapped(httpx.ConnectError("no")),
}

async def send(exchange):
    raise ERRORS[exchange.request["raises"]]

def pytest_starmap_protocols():
    return [Protocol("faulty", {"raises": Field()}, {}, send)]
"""


def test_a_bug_in_a_protocol_is_never_the_servers_error(run):
    step = "kind: faulty\nrequest: {raises: %s}\nasserts: [ok == false, error.type != timeout%s]"
    bugs = {name: step % (name, "") for name in ("key", "value", "file", "own", "in_handler")}
    windows = step % ("library", """, 'error.message == "could not connect: Connection refused"'""")
    starmap = tasks(**bugs, reset=step % ("reset", ""), end=step % ("end", ""), library=windows)
    result = run(starmap, conftest=PLUGIN).fails("the faulty protocol has a bug: KeyError: 'a'")
    assert [name for name, verdict in result.order if verdict == "PASSED"] == ["reset", "end", "library"]
