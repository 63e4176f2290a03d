"""Postman collections for the tests of the import, and a server's answers to them."""

import json
from pathlib import Path

from aiohttp import web
from importing import imported

SCHEMA = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"
GONE = object()
GOOD = {
    "id": 7,
    "name": "Green tea",
    "price": 4.5,
    "token": "abc.def.ghi",
    "ok": True,
    "note": None,
    "tags": ["hot", "leaf"],
    "none": [],
    "owner": {"id": 1, "email": "ada@example.com"},
    "rows": [{"id": 1, "kind": "a", "size": 3}, {"id": 2, "kind": "b", "size": 5}],
    "odd key": "x",
}
VARIABLES = {"wanted": "Green tea", "wantedId": "7"}


def answer(status=200, headers=None, body=None, **changes):
    """The good answer, with some keys changed or GONE, or with another whole body."""
    data = {key: value for key, value in (GOOD | changes).items() if value is not GONE}
    headers = {"Content-Type": "application/json", "X-Trace": "t-1"} | (headers or {})
    return status, {k: v for k, v in headers.items() if v is not GONE}, json.dumps(data) if body is None else body


# Each script passes with the good answer, and fails with the one beside it. `j` is the parsed body.
SCRIPTS = [
    ("pm.response.to.have.status(200)", answer(201)),
    ("pm.response.to.have.status('OK')", answer(202)),
    ("pm.response.to.be.ok", answer(201)),
    ("pm.response.to.be.success", answer(404)),
    ("pm.response.to.not.be.error", answer(500)),
    ("pm.expect(pm.response.code).to.be.oneOf([200, 201])", answer(202)),
    ("pm.expect([200, 404]).to.include(pm.response.code)", answer(201)),
    ("pm.expect(pm.response.code).to.be.below(500)", answer(503)),
    ("pm.expect(pm.response.code).to.not.equal(201)", answer(201)),
    ("pm.expect(pm.response.code === 200 || pm.response.code === 204).to.be.true", answer(201)),
    ("pm.response.to.be.json", answer(body="<p>")),
    ("pm.response.to.have.header('x-trace')", answer(headers={"X-Trace": GONE})),
    ("pm.response.to.not.have.header('X-Debug')", answer(headers={"X-Debug": "1"})),
    ("pm.response.to.have.header('X-Trace', 't-1')", answer(headers={"X-Trace": "t-12"})),
    ("pm.expect(pm.response.headers.get('Content-Type')).to.include('json')", answer(headers={"Content-Type": "text/plain"})),
    ("pm.expect(pm.response.text()).to.include('Green')", answer(name="Red")),
    ("pm.expect(pm.response.text()).to.not.include('error')", answer(error=1)),
    ("pm.response.to.have.jsonBody('owner.id', 1)", answer(owner={"id": 2})),
    ("pm.response.to.have.jsonSchema({type: 'object', required: ['id']})", answer(id=GONE)),
    ("pm.expect(tv4.validate(j, {properties: {id: {type: 'number'}}})).to.be.true", answer(id="7")),
    ("pm.expect(j.id).to.equal(7)", answer(id="7")),
    ("pm.expect(j.ok).to.be.true", answer(ok=1)),
    ("pm.expect(j.note).to.be.null", answer(note=GONE)),
    ("pm.expect(j.id).to.exist", answer(id=None)),
    ("pm.expect(j.note).to.not.exist", answer(note="")),
    ("pm.expect(j.owner.password).to.be.undefined", answer(owner=GONE)),
    ("pm.expect(j.owner).to.not.have.property('password')", answer(owner={"password": None})),
    ("pm.expect(j.none).to.be.ok; pm.expect(j.id).to.be.ok", answer(id=0)),
    ("pm.expect(j.name).to.not.be.empty", answer(name=5)),
    ("pm.expect(j.none).to.be.empty", answer(none=None)),
    ("pm.expect(j.id).to.not.eql('')", answer(id="")),
    ("pm.expect(j.name).to.not.eql('Coffee')", answer(name="Coffee")),
    ("pm.expect(j.tags).to.eql(['hot', 'leaf'])", answer(tags=["leaf", "hot"])),
    ("pm.expect(j.owner).to.deep.equal({id: 1, email: 'ada@example.com'})", answer(owner={"id": 1})),
    ("pm.expect(j.tags).to.include('hot')", answer(tags={"hot": 1})),
    ("pm.expect(j.tags).to.not.include('cold')", answer(tags=None)),
    ("pm.expect(j.owner).to.include({id: 1})", answer(owner={"id": 2})),
    ("pm.expect(j.rows).to.deep.include({id: 2, kind: 'b', size: 5})", answer(rows=[{"id": 2}])),
    ("pm.expect(j.tags).to.have.members(['leaf', 'hot'])", answer(tags=["hot", "leaf", "hot"])),
    ("pm.expect(j.owner).to.have.all.keys('id', 'email')", answer(owner={"id": 1, "email": "", "x": 1})),
    ("pm.expect(j).to.include.keys(['id', 'name'])", answer(name=GONE)),
    ("pm.expect(j).to.have.any.keys('uuid', 'id')", answer(id=GONE)),
    ("pm.expect(j).to.have.property('name').that.is.a('string').and.is.not.empty", answer(name="")),
    ("pm.expect(j).to.have.nested.property('rows[1].kind', 'b')", answer(rows=[{"kind": "b"}])),
    ("pm.expect(j.rows).to.be.an('array').with.lengthOf.at.least(1)", answer(rows=[])),
    ("pm.expect(j.tags).to.have.lengthOf(2)", answer(tags={"a": 1, "b": 2})),
    ("pm.expect(j.tags.length).to.be.above(0)", answer(tags={"error": "x"})),
    ("pm.expect(Object.keys(j.owner).length).to.eql(2)", answer(owner={"id": 1})),
    ("pm.expect(j.price).to.be.within(1, 5)", answer(price="4")),
    ("pm.expect(j.price).to.not.be.within(1, 2)", answer(price="4")),
    ("pm.expect(j.price).to.be.closeTo(4, 0.6)", answer(price=4.7)),
    ("pm.expect(j.owner.email).to.match(/^\\w+@[a-z.]+$/i)", answer(owner={"email": "adé@example.com"})),
    ("pm.expect(j.name).to.match(/tea$/)", answer(name="tea\n")),
    ("pm.expect(j.name).to.not.match(/^Red/)", answer(name="Red tea")),
    ("pm.expect(j.name.toLowerCase()).to.contain('green')", answer(name="Red")),
    ("pm.expect(j.token.split('.')).to.have.length(3)", answer(token="a.b")),
    ("pm.expect(j.name.startsWith('Green')).to.be.true", answer(name="A Green")),
    ("pm.expect(j['odd key']).to.eql(`x`)", answer(**{"odd key": "y"})),
    ("pm.expect(typeof j.id).to.eql('number')", answer(id="7")),
    ("pm.expect(Array.isArray(j.none)).to.be.true", answer(none={})),
    ("pm.expect(j.rows[j.rows.length - 1].id).to.eql(2)", answer(rows=[{"id": 2}, {"id": 1}])),
    ("pm.expect(j.rows[0].id).to.eql(j.owner.id)", answer(owner={"id": 3})),
    ("pm.expect(j.rows[0].size + j.rows[1].size).to.eql(8)", answer(rows=[{"size": 1}, {"size": 1}])),
    ("pm.expect(j.name).to.eql(pm.collectionVariables.get('wanted'))", answer(name="Red")),
    ("pm.expect(j.id).to.eql(parseInt(pm.variables.get('wantedId')))", answer(id=8)),
    ("pm.expect(String(j.id)).to.eql(pm.variables.get('wantedId'))", answer(id=8)),
    ("pm.expect(j.uuid || j.id).to.eql(7)", answer(uuid="u")),
    ("pm.expect(j.owner?.email).to.be.a('string')", answer(owner=None)),
    ("const {owner: {id}, tags: [first]} = j; pm.expect(id).to.eql(1); pm.expect(first).to.eql('hot')", answer(tags=["x"])),
    ("['id', 'name'].forEach(key => pm.expect(j).to.have.property(key))", answer(name=GONE)),
    ("j.rows.forEach(function (row) { pm.expect(row.id).to.be.a('number'); pm.expect(row.kind).to.not.be.empty })", answer(rows=[{"id": 1, "kind": "a"}, {"id": 2, "kind": ""}])),
    ("j.none.forEach(row => pm.expect(row).to.have.property('id'))", answer(none=[{}])),
    ("for (const row of j.rows) { if (row.kind === 'b') pm.expect(row.size).to.be.above(4) }", answer(rows=[{"kind": "b", "size": 4}])),
    ("for (var i = 0; i < j.rows.length; i++) { pm.expect(j.rows[i].size).to.be.below(6) }", answer(rows=[{"size": 6}])),
    ("pm.expect(j.rows.every(row => row.id > 0)).to.be.true", answer(rows=[{"id": 1}, {"id": 0}])),
    ("pm.expect(j.rows.some(row => row.kind === 'b' && row.id === 2)).to.eql(true)", answer(rows=[{"id": 1, "kind": "b"}])),
    ("const row = j.rows.find(r => r.kind === 'b'); pm.expect(row).to.exist; pm.expect(row.size).to.eql(5)", answer(rows=[{"kind": "b", "size": 4}])),
    ("pm.expect(j.rows.find(r => r.id === 9)).to.be.undefined", answer(rows=[{"id": 9}])),
    ("pm.expect(j.rows.filter(r => r.size > 4).length).to.eql(1)", answer(rows=[{"size": 5}, {"size": 6}])),
    ("pm.expect(j.rows.map(r => r.kind)).to.include('b')", answer(rows=[{"kind": "a"}])),
    ("j.rows.forEach(r => { pm.expect(r.size).to.exist; pm.expect(r.kind.toUpperCase()).to.match(/^[AB]$/) })", answer(rows=[{"size": 1, "kind": "c"}])),
    ("pm.expect(j.rows.find(r => r.id + '' == 2 + '')).to.exist", answer(rows=[{"id": 1}])),
    ("pm.expect(j.tags.length).to.not.eql(0); pm.expect(j.name).to.not.include(pm.variables.get('wantedId'))", answer(name="No. 7")),
    ("function has(o, key) { pm.expect(o).to.have.property(key) }\nhas(j.owner, 'email')", answer(owner={})),
    ("if (j.rows.length > 0) { pm.expect(j.rows[0]).to.have.property('kind') }", answer(rows=[{}])),
    ("if (j.none.length) { pm.expect(j.none[0].id).to.exist } else { pm.expect(j.id).to.eql(7) }", answer(id=8)),
    ("if (j.hasOwnProperty('extra')) pm.expect(j.extra).to.be.a('string')", answer(extra=None)),
    ("if (pm.response.code === 200) { pm.expect(j.id).to.eql(7) } else if (pm.response.code === 404) { pm.expect(j.error).to.exist }", answer(404)),
    ("if (pm.response.code !== 200) { throw new Error('no') }", answer(201)),
    ("if (!j.ok) { pm.expect.fail('not ok') }", answer(ok=False)),
    ("if (!j.ok) return; pm.expect(j.id).to.eql(7)", answer(id=8)),
    ("console.log('owner', j.owner.email, j.price.toFixed(2))", answer(owner=None)),
    ("try { pm.expect(j.owner.id).to.eql(1) } catch (e) { pm.expect.fail(e.message) }", answer(owner=None)),
    ("let fine = true; try { j.owner.email.length } catch (e) { fine = false } pm.expect(fine).to.be.true", answer(owner=None)),
    ("try { pm.globals.set('x', j.gone.id) } catch (e) { console.log(e.message) } pm.expect(j.id).to.eql(7)", answer(id=8)),
    ("const owner = j.owner || {}; pm.expect(Number.isInteger(owner.id)).to.be.true", answer(owner={"id": 1.5})),
    ("const valid = new (require('ajv'))().compile({required: ['id']}); pm.expect(valid(j), JSON.stringify(valid.errors)).to.be.true", answer(id=GONE)),
    ("pm.response.to.have.jsonSchema({$id: 'http://example.com/root.json', properties: {tags: {$id: '#/properties/tags', examples: [[]], items: [{enum: ['hot']}]}, id: {example: 1, nullable: true}}})", answer(tags=["x"])),
    ("pm.expect(j.id).to.eql(Number(pm.environment.get('unset') || 7))", answer(id=8)),
    ("pm.environment.set('seen', j.name); pm.expect(pm.environment.get('seen')).to.eql('Green tea')", answer(name="x")),
    ("tests['status'] = responseCode.code === 200;", answer(201)),
    ("tests['reason'] = responseCode.name.has('OK');", answer(201)),
    ("tests['text'] = responseBody.has('Green');", answer(name="Red")),
    ("tests['header'] = postman.getResponseHeader('X-Trace');", answer(headers={"X-Trace": GONE})),
    ("var d = JSON.parse(responseBody); tests['own'] = d.hasOwnProperty('note');", answer(note=GONE)),
    ("var d = JSON.parse(responseBody); tests['loose'] = d.id == '7' && d.note == null;", answer(id=8)),
    ("var d = JSON.parse(responseBody); tests['loose'] = d.id == pm.variables.get('wantedId');", answer(id=8)),
    ("var d = JSON.parse(responseBody); tests['index'] = d.tags.indexOf('hot') !== -1;", answer(tags=["x"])),
    ("var d = JSON.parse(responseBody); tests['either'] = d.name === 'Mate' || d.price < 5;", answer(price=5)),
    ("var d = JSON.parse(responseBody); tests['date'] = /^\\w+\\./.test(d.token);", answer(token="abc")),
    ("var is200 = responseCode.code === 200; tests['a'] = is200; if (is200) { var d = JSON.parse(responseBody); tests['b'] = 'id' in d; }", answer(id=GONE)),
    ("var d = JSON.parse(responseBody); tests['x'] = false; if (d.id === 7) { tests['x'] = true; }", answer(id=8)),
]  # fmt: skip


def whole_script(script):
    """A sample as it stands in a collection: in `pm.test`, unless it has the old style."""
    if "tests[" in script:
        return script
    return f"pm.test('sample', function () {{\nconst j = pm.response.json();\n{script}\n}});"


class Answers:
    """Gives each answer a path, and serves it there."""

    def __init__(self):
        self.by_path = {}

    def path(self, given):
        self.by_path[path := f"/{len(self.by_path)}"] = given
        return path

    def __call__(self, received):
        status, headers, body = self.by_path.get(received.target.partition("?")[0]) or answer()
        response = web.Response(status=status, headers=headers, body=body.encode())
        response.force_close()  # Newman may not exit while a connection is open
        return response


def event(listen, script):
    return {"listen": listen, "script": {"type": "text/javascript", "exec": script.split("\n")}}


def item(name, url, test="", before="", **request):
    events = [event(listen, script) for listen, script in (("prerequest", before), ("test", test)) if script]
    if isinstance(request.get("header"), dict):
        request["header"] = pairs(**request["header"])
    return {"name": name, "event": events, "request": {"method": "GET", "url": url, **request}}


def pairs(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def auth(kind, **settings):
    return {"type": kind, kind: pairs(**settings)}


def raw(text, language=None):
    return {"mode": "raw", "raw": text, **({"options": {"raw": {"language": language}}} if language else {})}


def collection(*items, variables=None, **keys):
    return {"info": {"name": "Shop", "schema": SCHEMA}, "item": items, "variable": pairs(**variables or {}), **keys}


def import_collection(data, environment=None):
    """Save a collection as c.json, and an environment as e.json, and import them."""
    options = []
    if environment is not None:
        Path("e.json").write_text(json.dumps({"name": "local", "values": environment}))
        options = ["--env", "e.json"]
    return imported("postman", json.dumps(data), "c.json", options=options)
