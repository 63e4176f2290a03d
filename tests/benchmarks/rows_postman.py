"""How the time of importing a Postman collection grows."""

import json

from rows_import import URL, importing

SCRIPT = """
const body = pm.response.json();
pm.test('created', () => { pm.response.to.have.status(201); pm.expect(body.name).to.be.a('string').and.not.empty; });
pm.environment.set('id%d', body.id);
"""


def postman(count):
    """Each request has tests, and uses the id that the one before it got."""
    items = [
        {
            "name": f"item {n}",
            "request": {"method": "POST", "url": f"{URL}/items/{{{{id{n}}}}}"},
            "event": [{"listen": "test", "script": {"exec": SCRIPT % (n + 1)}}],
        }
        for n in range(count)
    ]
    return json.dumps({"item": items})


def comparisons():
    yield "import postman: 5,000 requests", importing(postman, 5000), importing(postman, 500), "a tenth", 3
