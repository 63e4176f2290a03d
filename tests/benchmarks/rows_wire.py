"""gRPC and webhooks, against hand-written clients."""

import subprocess
import sys
import tempfile
from pathlib import Path

import suites
from demo.stock import PROTO
from sides import RUNS, Side, ours

GENERATED_CLIENT = """
import grpc, stock_pb2, stock_pb2_grpc
async with grpc.aio.insecure_channel(ENV["grpc"]["url"].removeprefix("grpc://")) as channel:
    stock = stock_pb2_grpc.StockStub(channel)
"""


def with_stubs(body):
    """Return a hand-written gRPC test, with the code that protoc generates for it."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = (f"--python_out={folder}", f"--grpc_python_out={folder}")
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO.parent}", *outputs, PROTO], check=True)
        stubs = {path.name: path.read_text() for path in Path(folder).iterdir()}
    return {**stubs, **suites.script(GENERATED_CLIENT + body)}


def calls(count):
    return suites.starmap(f"""foreach: '{{{{ range({count}) }}}}'
request: {{rpc: demo.Stock/Get, json: {{product: Tea}}}}
asserts: [response.body_json.on_hand == 12]""")


def calls_by_hand(count):
    return with_stubs(f"""    for n in range({count}):
        assert (await stock.Get(stock_pb2.Query(product="Tea"), timeout=30)).on_hand == 12""")


def stream(count):
    return suites.starmap(f"""request: {{rpc: demo.Stock/Check, sends: "{{{{ [{{'json': {{'product': 'Tea'}}}}] * {count} }}}}"}}
asserts: [response.messages_json|len == {count}, "response.messages_json.*.on_hand|unique == [12]"]""")


def stream_by_hand(count):
    return with_stubs(f"""    queries = (stock_pb2.Query(product="Tea") for _ in range({count}))
    assert [level.on_hand async for level in stock.Check(queries, timeout=30)] == [12] * {count}""")


def hooks(count):
    step = """kind: webhook
request: {timeout: 5}
during:
  - request: {url: "{{ env.shop }}/api/hooks", json: {target: "{{ webhook_url }}/paid"}}
asserts: [response.requests.first.body_json.event == paid]"""
    return {"work.star.md": "\n---\n".join(f"# name: t{n}\n```yaml\n{step}\n```\n" for n in range(count))}


def hooks_by_hand(count):
    test = f"""
import asyncio, json, os, aiohttp, pytest
from aiohttp import web
SHOP = json.loads(os.environ["ENV"])["shop"]

@pytest.fixture(scope="session")
def runner():
    with asyncio.Runner() as runner:
        yield runner

@pytest.fixture(scope="session")
def client(runner):
    async def opened():
        return aiohttp.ClientSession()
    yield (session := runner.run(opened()))
    runner.run(session.close())

async def paid(client):
    calls = asyncio.Queue()
    async def receive(request):
        calls.put_nowait(await request.json())
        return web.Response()
    listener = web.ServerRunner(web.Server(receive))
    await listener.setup()
    await web.TCPSite(listener, "127.0.0.1", 0).start()
    target = "http://127.0.0.1:%d/paid" % listener.addresses[0][1]
    async with client.post(SHOP + "/api/hooks", json={{"target": target}}, raise_for_status=True) as answer:
        await answer.read()
    assert (await asyncio.wait_for(calls.get(), 5))["event"] == "paid"
    await listener.cleanup()

@pytest.mark.parametrize("n", range({count}))
def test_paid(runner, client, n):
    runner.run(paid(client))
"""
    return {"test_hooks.py": test}


def deliveries(count):
    return suites.starmap(f"""kind: webhook
request: {{max_requests: {count}, timeout: 60}}
during:
  - foreach: '{{{{ range({count}) }}}}'
    request: {{url: "{{{{ env.shop }}}}/api/hooks", json: {{target: "{{{{ webhook_url }}}}/paid"}}}}
asserts: ['response.requests.*.body_json.event|unique == ["paid"]']""")


def deliveries_by_hand(count):
    return suites.script(f"""
import aiohttp
from aiohttp import web
events = []
async def receive(request):
    events.append((await request.json())["event"])
    return web.Response()
listener = web.ServerRunner(web.Server(receive))
await listener.setup()
await web.TCPSite(listener, "127.0.0.1", 0).start()
target = "http://127.0.0.1:%d/paid" % listener.addresses[0][1]
async with aiohttp.ClientSession(raise_for_status=True) as client:
    for n in range({count}):
        async with client.post(ENV["shop"] + "/api/hooks", json={{"target": target}}) as answer:
            await answer.read()
await listener.cleanup()
assert events == ["paid"] * {count}
""")


def comparisons():
    """Yield (name, our side, the other side, its name, runs)."""
    for name, count, make, by_hand in (
        ("2,000 gRPC calls", 2000, calls, calls_by_hand),
        ("5,000 gRPC messages each way", 5000, stream, stream_by_hand),
        ("1,000 calls to one webhook", 1000, deliveries, deliveries_by_hand),
        ("500 tasks with a webhook each", 500, hooks, hooks_by_hand),
    ):
        yield name, ours(make(count)), Side(by_hand(count)), "hand-written", RUNS
