"""How the time of `starmap import` grows. Each side is one Python test that runs the command."""

import json

from sides import Side

URL = "http://127.0.0.1:8000"
TEST = """
from pytest_starmap.cli.main import main

def test_import(tmp_path):
    assert main(["import", "{kind}", "input.txt", "-o", str(tmp_path / "out")]) == 0
"""


def curl(count):
    return "".join(f"curl {URL}/items/{n} -H 'Authorization: Bearer t0ken{n}' --json '[{n}]'\n" for n in range(count))


def har(count):
    """Each request uses the id that the one before it got."""
    entries = [
        {
            "request": {"method": "POST", "url": f"{URL}/items/{n}"},
            "response": {"status": 201, "content": {"text": json.dumps({"id": n + 1, "rows": [{"id": n}] * 20})}},
        }
        for n in range(count)
    ]
    return json.dumps({"log": {"entries": entries}})


def openapi(count):
    body = {"content": {"application/json": {"schema": {"properties": {"name": {"type": "string"}}}}}}
    paths = {f"/things{n}/{{id}}": {"put": {"requestBody": body, "responses": {"200": {}}}} for n in range(count)}
    return json.dumps({"openapi": "3.1.0", "paths": paths})


def importing(make, count):
    return Side({"input.txt": make(count), "test_import.py": TEST.format(kind=make.__name__)})


def comparisons():
    for make in (curl, har, openapi):
        name = f"import {make.__name__}: 5,000 requests"
        yield name, importing(make, 5000), importing(make, 500), "a tenth", 3
