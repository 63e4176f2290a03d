"""Suites that wait for their server, and a large `foreach`."""

import asyncio
import contextlib
import subprocess
import sys

import suites
from daemons import free_port
from sides import RUNS, Side, ours

WORKERS = (4, 8, 12, 16)
ROWS = """```cfg
overlap: tasks
```

# name: user
# cases: rows.csv

```yaml
request:
  url: "/users/{{ id }}"
  params: {team: "{{ env.team }}"}
extract:
  user_id: response.body_json.id
asserts:
  - response.status == 200
  - response.body_json.ok == true
  - response.body_json.name == Ada
```
"""
K6 = """import http from "k6/http";
import { check } from "k6";
import execution from "k6/execution";
export const options = { vus: 50, iterations: %d, thresholds: { checks: ["rate==1"] } };
export default function () {
  const response = http.get(`${__ENV.URL}/users/${execution.scenario.iterationInTest}`, { tags: { name: "user" } });
  check(response, { status: (r) => r.status === 200, name: (r) => r.json().name === "Ada" });
}
"""


def slow(side):
    side.server = "slow_url"
    return side


def with_xdist(files, plugin=""):
    """One side for each number of workers. The best of them counts."""
    return [slow(Side(files, plugin, ("-p", "xdist", "-n", str(count)))) for count in WORKERS]


def foreach(count):
    step = "foreach: rows.csv\nconcurrency: 50\nrequest: {url: '/users/{{ item.id }}'}\n"
    checks = "asserts:\n  - response.status == 200\n  - response.body_json.name == {{ item.name }}"
    return {**suites.table(count), **suites.starmap(step + checks)}


def foreach_by_hand(count):
    script = suites.script("""
import aiohttp, csv
rows = iter(list(csv.DictReader(open("rows.csv"))))
async with aiohttp.ClientSession(URL) as session:
    async def worker():
        for row in rows:
            async with session.get(f"/users/{row['id']}") as response:
                assert response.status == 200 and (await response.json())["name"] == row["name"]
    await asyncio.gather(*(worker() for _ in range(50)))
""")
    return {**suites.table(count), **script}


def comparisons():
    jobs = ("--starmap-jobs", "40")
    in_files = slow(ours(suites.tasks(400, per_file=10), *jobs))
    in_rows = slow(ours({**suites.table(400), "rows.star.md": ROWS}, *jobs))
    tavern = with_xdist(suites.tavern_tests(400, per_file=10), "tavern")
    by_hand = with_xdist(suites.python_tests(400, per_file=10))
    for name, side in (("400 tasks in 40 files", in_files), ("400 rows in one file", in_rows)):
        yield f"50 ms server: {name}", side, tavern, "Tavern with xdist", 3
        yield f"50 ms server: {name}", side, by_hand, "hand-written with xdist", 3
    batch = ours(foreach(20_000))
    yield "foreach over 20,000 rows", batch, Side(foreach_by_hand(20_000)), "bare aiohttp in pytest", RUNS
    k6 = Side({"load.js": K6 % 20_000}, command=("k6", "run", "--quiet", "--no-usage-report", "--address=", "load.js"))
    yield "foreach over 20,000 rows", batch, k6, "k6", 3


def loads():
    yield "load: foreach over 20,000 rows", ours(foreach(20_000))
    yield "load: foreach over 20,000 rows, bare aiohttp", Side(foreach_by_hand(20_000))


@contextlib.contextmanager
def serving(folder):
    port = free_port()
    with subprocess.Popen(
        [sys.executable, __file__, str(port)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        server.stdout.readline()
        yield {"slow_url": f"http://127.0.0.1:{port}"}


async def serve_slowly(port):
    from aiohttp import web

    async def answer(request):
        await asyncio.sleep(0.05)
        return web.json_response({"ok": True, "id": 7, "name": "Ada"})

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(serve_slowly(int(sys.argv[1])))
