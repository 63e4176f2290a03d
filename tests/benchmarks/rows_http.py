"""Requests with a body, against bare aiohttp in pytest."""

from sides import RUNS, Side, ours
from suites import script, starmap


def rows(count):
    table = "id,name\n" + "".join(f"{n},user {n}\n" for n in range(count))
    asserts = "[response.status == 200, response.body_json.ok == true]"
    request = "{url: /users, json: '{{ item }}'}"
    step = f"foreach: rows.csv\nconcurrency: 50\nrequest: {request}\nasserts: {asserts}"
    return {**starmap(step), "rows.csv": table}


def rows_by_hand(count):
    test = script("""
import aiohttp, csv
rows = iter(list(csv.DictReader(open("rows.csv"))))
async with aiohttp.ClientSession() as session:
    async def worker():
        for row in rows:
            async with session.post(f"{URL}/users", json=row) as response:
                assert response.status == 200 and (await response.json())["ok"] is True
    await asyncio.gather(*(worker() for _ in range(50)))
""")
    return {**test, "rows.csv": rows(count)["rows.csv"]}


def comparisons():
    """(name, our side, the other side, its name, runs)"""
    yield "5,000 JSON posts at concurrency 50", ours(rows(5_000)), Side(rows_by_hand(5_000)), "aiohttp", RUNS
