"""The HTTP path, against bare aiohttp in pytest."""

from sides import RUNS, Side, ours
from suites import script, starmap


def rows(count, request="{url: '/users/{{ item.id }}', params: {name: '{{ item.name }}'}}"):
    table = "id,name\n" + "".join(f"{n},user {n}\n" for n in range(count))
    asserts = "[response.status == 200, response.body_json.ok == true]"
    step = f"foreach: rows.csv\nconcurrency: 50\nrequest: {request}\nasserts: {asserts}"
    return {**starmap(step), "rows.csv": table}


def rows_by_hand(count, call='get(f"{URL}/users/{row[\'id\']}", params={"name": row["name"]})'):
    test = script(f"""
import aiohttp, csv
rows = iter(list(csv.DictReader(open("rows.csv"))))
async with aiohttp.ClientSession() as session:
    async def worker():
        for row in rows:
            async with session.{call} as response:
                assert response.status == 200 and (await response.json())["ok"] is True
    await asyncio.gather(*(worker() for _ in range(50)))
""")
    return {**test, "rows.csv": rows(count)["rows.csv"]}


def comparisons():
    """(name, our side, the other side, its name, runs)"""
    yield "foreach over 20,000 rows at concurrency 50", ours(rows(20_000)), Side(rows_by_hand(20_000)), "aiohttp", RUNS
    yield (
        "5,000 JSON posts at concurrency 50",
        ours(rows(5_000, "{url: /users, json: '{{ item }}'}")),
        Side(rows_by_hand(5_000, 'post(f"{URL}/users", json=row)')),
        "aiohttp",
        RUNS,
    )


def loads():
    yield "load: foreach over 20,000 rows", ours(rows(20_000))
