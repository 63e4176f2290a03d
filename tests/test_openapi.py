"""`openapi`: every response is held to its operation in an API document."""

import itertools
import json

import pytest
from harness import get, tasks

import pytest_starmap
from pytest_starmap.plugin.coverage import coverage_report

USER = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}
_NUMBERS = itertools.count()


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def responding(schema, status="200", media="application/json", **more):
    return {"responses": {status: {"content": {media: {"schema": schema}}, **more}}}


def document(paths, version="3.0.3", schemas=None, **more):
    return {"openapi": version, "paths": paths, "components": {"schemas": schemas or {}}, **more}


@pytest.fixture(scope="module", autouse=True)
def no_coverage_in_our_own_summary(pytestconfig):
    yield
    coverage_report(pytestconfig).contracts = None


@pytest.fixture
def judged(starmap, lab, tmp_path):
    """Have the lab give an answer, and return the report of its breaches, which is empty if there is none."""

    def judge(api, body=None, url="/a", status=200, headers=(), accept=(), **request):
        path = tmp_path / f"api{next(_NUMBERS)}.json"
        path.write_text(api if isinstance(api, str) else json.dumps(api, indent=1))
        text = body.decode() if isinstance(body, bytes) else json.dumps(body)
        params = {"json": text, "status": status, **{f"h-{name}": value for name, value in dict(headers).items()}}
        request = {"url": url, "params": params, "openapi": {"file": str(path), "accept": list(accept)}, **request}
        try:
            starmap.request(request, asserts=["ok in [true, false]"])
        except (AssertionError, pytest_starmap.StarmapError) as error:
            return str(error)
        return ""

    return judge


def assert_told(report, told):
    assert (told in report) if told else (report == ""), report


PET = {
    "oneOf": [ref("Cat"), ref("Dog")],
    "discriminator": {"propertyName": "kind", "mapping": {"hound": "#/components/schemas/Dog", "puss": "Cat"}},
}
SCHEMAS = {
    "User": USER,
    "Tree": {"properties": {"size": {"type": "integer"}, "children": {"items": ref("Tree")}}},
    "Secret": {"type": "string", "writeOnly": True},
    "Login": {"required": ["id", "word"], "properties": {"word": ref("Secret")}},
    "Cat": {"properties": {"lives": {"type": "integer"}}},
    "Dog": {"properties": {"bark": {"type": "string"}}},
}


@pytest.mark.parametrize(
    ("version", "schema", "good", "bad", "told"),
    [
        ("3.0.3", ref("User"), {"id": 1}, {"id": "1"}, "response.body_json.id is"),
        ("3.0.3", ref("User"), {"id": 1, "more": 1}, {}, "response.body_json.id is missing"),
        ("3.0.3", {"items": {"properties": {"by": ref("User")}}}, [], [{"by": None}], "/schema/items/properties/by"),
        ("3.0.3", ref("Tree"), {"children": [{}]}, {"children": [{"size": "x"}]}, "body_json.children.0.size"),
        ("3.0.3", {"type": "string", "nullable": True}, None, 1, "string"),
        ("3.0.3", {"nullable": True, "allOf": [ref("User")]}, None, {}, "#/components/schemas/User"),
        ("3.0.3", {"nullable": True, "enum": ["a"]}, None, "b", '"a"'),
        ("3.0.3", {"properties": {"nullable": {"type": "string"}}}, {}, {"nullable": None}, "body_json.nullable"),
        ("3.0.3", {"minimum": 0, "exclusiveMinimum": True}, 1, 0, "minimum"),
        ("3.0.3", {"maximum": 1, "exclusiveMaximum": False}, 1, 2, "maximum"),
        ("3.0.3", {"type": "integer", "format": "int32"}, 2**31 - 1, 2**31, "maximum"),
        ("3.0.3", {"format": "date-time"}, "2030-01-01T00:00:00Z", "soon", "date-time"),
        ("3.0.3", {"multipleOf": 0.01}, 19.99, 19.995, "multiple"),
        ("3.0.3", ref("Login"), {"id": 1}, {"id": 1, "word": "x"}, "`writeOnly`"),
        ("3.0.3", {"allOf": [ref("Login"), {"required": ["word"]}]}, {"id": 1}, {}, "body_json.id is missing"),
        ("3.0.3", {**ref("User"), "required": ["name"]}, {"id": 1}, {}, "body_json.id"),
        ("3.0.3", {"example": {"$ref": "nowhere"}, "enum": [{"$ref": "x"}]}, {"$ref": "x"}, {}, "body_json"),
        ("3.0.3", PET, {"kind": "Cat", "bark": 1}, {"kind": "hound", "bark": 1}, "body_json.bark"),
        ("3.0.3", PET, {"kind": "Dog"}, {"kind": "puss", "lives": "9"}, "body_json.lives"),
        ("3.1.0", {**ref("User"), "required": ["name"]}, {"id": 1, "name": 1}, {"id": 1}, "body_json.name"),
        ("3.1.0", {"type": ["string", "null"]}, None, 1, "string"),
        ("3.1.0", {"prefixItems": [{"const": None}], "items": False}, [None], [None, 1], "body_json"),
        ("3.1.0", {"allOf": [ref("User")], "unevaluatedProperties": False}, {"id": 1}, {"id": 1, "x": 1}, "json.x"),
    ],
)
def test_a_body_is_held_to_its_schema(judged, version, schema, good, bad, told):
    api = document({"/a": {"get": responding(schema)}}, version, SCHEMAS)
    assert judged(api, good) == ""
    assert told in judged(api, bad)


def test_swagger_2(judged):
    schema = {"properties": {"user": {"$ref": "#/definitions/User"}, "note": {"type": "string", "x-nullable": True}}}
    ok = {"schema": schema, "headers": {"X-Total": {"type": "integer"}}}
    paths = {
        "/a": {"get": {"responses": {"200": {"$ref": "#/responses/Ok"}, "404": {"description": "none"}}}},
        "/file": {"get": {"produces": ["image/png"], "responses": {"200": {"schema": {"type": "file"}}}}},
    }
    api = {"swagger": "2.0", "basePath": "/v1", "produces": ["application/json", "text/html"], "paths": paths}
    api |= {"responses": {"Ok": ok}, "definitions": {"User": USER}}
    assert judged(api, {"user": {"id": 1}, "note": None}, "/v1/a", headers={"X-Total": "3"}) == ""
    assert judged(api, {"message": "none"}, "/v1/a", 404) == ""
    assert judged(api, b"PNG", "/v1/file", headers={"Content-Type": "image/png"}) == ""
    assert "#/definitions/User/properties/id" in judged(api, {"user": {"id": None}}, "/v1/a")
    assert "response.headers.x-total" in judged(api, {}, "/v1/a", headers={"X-Total": "many"})
    assert "the document has image/png" in judged(api, {}, "/v1/file")
    assert "its paths stand under /v1" in judged(api, {}, "/a")


PATHS = ("/", "/users/me", "/users/{id}", "/users/{id}/keys", "/files/{name}.json", "/files/{name}", "/a b")


@pytest.mark.parametrize(
    ("servers", "mount", "url", "told"),
    [
        ([], "", "/", "GET / breaks"),
        ([], "", "/users/me", "GET /users/me breaks"),
        ([], "", "/users/a%2Fb", "GET /users/{id} breaks"),
        ([], "", "/files/a.b.json", "GET /files/{name}.json breaks"),
        ([], "", "/files/a.xml", "GET /files/{name} breaks"),
        ([], "", "/a b", "GET /a b breaks"),
        ([], "", "/users/", "no such operation"),
        ([], "", "/users/1/kyes", "the nearest is GET /users/{id}/keys"),
        (
            [{"url": "{root}", "variables": {"root": {"default": "https://x"}}}],
            "",
            "/typo/users/1",
            "no such operation",
        ),
        ([], "/staging", "/users/1", "GET /users/{id} breaks"),
        ([{"url": "https://api.example.com/v1/"}], "", "/v1/users/1", "GET /users/{id} breaks"),
        ([{"url": "https://api.example.com/v1"}], "/v1", "/", "GET / breaks"),
        ([{"url": "/v1"}], "", "/v10/users/1", "its paths stand under /v1"),
        ([{"url": "/v1"}], "/staging/v1", "/users/1", "GET /users/{id} breaks"),
        ([{"url": "/v1"}], "/staging", "/v1/users/1", "GET /users/{id} breaks"),
        (
            [{"url": "{scheme}://x/{v}", "variables": {"v": {"default": "v1", "enum": ["v1", "v2"]}}}],
            "",
            "/v2/users/1",
            "{id} breaks",
        ),
        (
            [{"url": "/{v}", "variables": {"v": {"default": "v1", "enum": ["v1"]}}}],
            "",
            "/v2/users/1",
            "no such operation",
        ),
        ([{"url": "/{base}", "variables": {"base": {"default": "api/v1"}}}], "", "/api/v1/users/1", "{id} breaks"),
    ],
)
def test_which_operation_a_url_belongs_to(judged, lab, servers, mount, url, told):
    api = document({path: {"get": {"responses": {"418": {}}}} for path in reversed(PATHS)}, servers=servers)
    assert told in judged(api, url=url, base_url=lab.url + mount)


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"body": {"id": 1}}, ""),
        ({"body": {"id": 1}, "headers": {"Content-Type": "Application/JSON; charset=utf-8"}}, ""),
        ({"method": "POST"}, "that path has GET, HEAD"),
        ({"method": "HEAD"}, ""),
        ({"status": 500}, "response.status is 500: the document has 200, 204, 404, 4XX"),
        ({"status": 204}, ""),
        ({"status": 404, "body": b"anything"}, ""),
        ({"status": 422, "body": {}, "headers": {"Content-Type": "application/problem+json"}}, "body_json.title"),
        ({"body": b"<html>", "headers": {"Content-Type": "text/html"}}, 'content_type is "text/html"'),
        ({"body": b"{"}, "it is not JSON"),
        ({"body": b""}, "it is not JSON"),
    ],
)
def test_method_status_and_content_type(judged, answer, told):
    operation = responding(USER)
    problem = responding({"required": ["title"]}, "4xx", "application/*")
    operation["responses"] |= {"204": operation["responses"]["200"], "404": {}, **problem["responses"]}
    assert_told(judged(document({"/a": {"get": operation, "head": operation}}), **answer), told)


def test_a_page_of_html_does_not_pass_for_an_object_under_any_type(judged):
    api = document({"/a": {"get": responding(USER, "default", "*/*")}})
    assert "response.body_text" in judged(api, b"<html>", headers={"Content-Type": "text/html"})


@pytest.mark.parametrize(
    ("schema", "value", "told"),
    [
        ({"type": "integer", "minimum": 10}, "12", ""),
        ({"type": "integer", "minimum": 10}, "5", "minimum"),
        ({"type": "integer"}, None, "response.headers.x-n is missing"),
        ({"type": "string", "pattern": "^[0-9]+$"}, "12", ""),
        ({"type": "boolean"}, "yes", "boolean"),
        ({"type": "array", "items": {"type": "integer"}}, "1, 2", ""),
        ({"type": "array", "items": {"type": "integer"}}, "1, x", "response.headers.x-n"),
        ({"minLength": 3}, "12", "shorter"),
        ({"format": "uuid"}, "1", "uuid"),
    ],
)
def test_headers(judged, schema, value, told):
    api = document({"/a": {"get": responding({}, headers={"X-N": {"required": True, "schema": schema}})}})
    assert_told(judged(api, headers={} if value is None else {"X-N": value}), told)


def test_the_answer_after_redirects(judged, httpbin):
    api = document({"/a": {"post": {"responses": {"303": {}}}}, "/b": {"get": responding(USER)}})
    follow = {"method": "POST", "follow_redirects": True}
    assert "GET /b breaks" in judged(api, status=303, headers={"Location": "/b"}, **follow)
    assert judged(api, status=303, headers={"Location": f"{httpbin}/get"}, **follow) == ""
    assert "response.status is 302" in judged(api, status=302, headers={"Location": f"{httpbin}/get"}, **follow)


@pytest.mark.parametrize(
    ("accept", "answer", "told"),
    [
        ("GET /users/{id}", {"body": {}}, ""),
        ("GET /users/{id}", {"body": {}, "url": "/users/me"}, "GET /users/me breaks"),
        ("GET /users/{id} 500", {"status": 500}, ""),
        ("GET /users/{id} 500", {"body": {}}, "list `GET /users/{id} 200`"),
        ("GET /health/{part}", {"url": "/health/db"}, ""),
        ("#/components/schemas/User/properties/id", {"body": {"id": "1"}}, ""),
        ("#/components/schemas/User/properties/id", {"body": {}}, "body_json.id is missing"),
        ("#/components/schemas/Usr", {}, "did you mean `User`?"),
        ("/users/{id}", {}, "neither an operation nor a place"),
        (None, {}, "put a place in quotes"),
    ],
)
def test_a_known_breach_can_be_accepted_and_the_rest_stays_checked(judged, accept, answer, told):
    api = document({path: {"get": responding(ref("User"))} for path in ("/users/{id}", "/users/me")}, schemas=SCHEMAS)
    assert_told(judged(api, **{"url": "/users/1", **answer}, accept=[accept]), told)


@pytest.mark.parametrize(
    ("schema", "told"),
    [
        (ref("Usr"), "did you mean `User`?"),
        ({"$ref": "absent.yaml#/User"}, "can't read"),
        ({"$ref": "LAB/schema.json"}, "is a URL, and none is fetched"),
        (ref("Loop"), "goes in a circle"),
        ({"type": "int"}, "`type` must be one of string"),
        ({"pattern": "(["}, "is not valid: in `pattern`"),
        ({"properties": ["a"]}, "must be a mapping"),
    ],
)
def test_a_broken_schema_is_a_fault_at_its_line(judged, lab, schema, told):
    api = document({"/a": {"get": responding(schema)}}, schemas={"User": USER, "Loop": ref("Loop")})
    report = judged(json.dumps(api, indent=1).replace("LAB", lab.url))
    assert told in report
    assert int(report.partition(".json:")[2].partition(":")[0]) > 9
    assert lab.paths == ["a"]


def test_a_broken_part_of_the_document_can_be_accepted(judged):
    schemas = {"User": {"required": ["id"], "properties": {"team": ref("Nowhere")}}}
    api = document({"/a": {"get": responding(ref("User"))}}, schemas=schemas)
    assert judged(api, {"id": 1, "team": 1}, accept=["#/components/schemas/User/properties/team"]) == ""


def test_subtypes_that_take_in_their_own_parent(judged):
    pet = {"required": ["name"], "oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}}
    schemas = {name: {"allOf": [ref("Pet"), SCHEMAS[name]]} for name in ("Cat", "Dog")}
    api = document({"/a": {"get": responding(ref("Pet"))}}, schemas={"Pet": pet, **schemas})
    assert judged(api, {"kind": "Cat", "name": "Tom"}) == ""
    assert "body_json.name is missing" in judged(api, {"kind": "Cat"})
    assert "body_json.lives" in judged(api, {"kind": "Cat", "name": "Tom", "lives": "9"})
    assert "breaks the API's contract" in judged(api, {"kind": "Fish", "name": "Wanda"})


def test_one_layer_of_the_env_names_the_document_and_another_accepts(run, lab):
    files = {"a.star.md": tasks(accepted=get("health"), other=get("nothing")), **FILES}
    files["more.yaml"] = "http: {openapi: {accept: [GET /health]}}"
    assert run(files, ENV_FILE, "--starmap-env-file=more.yaml").verdicts == {"accepted": "PASSED", "other": "FAILED"}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[]", "not an OpenAPI or Swagger document"),
        ('{"type": "object"}', "not an OpenAPI or Swagger document"),
        ('{"openapi": "4.0.0"}', "version 4.0.0 of OpenAPI is not supported"),
        ('{"openapi": "3.1.0", "paths": {}}', "describes no operation"),
        ('{"openapi": "3.1.0",\n"paths": []}', ".json:2"),
        ('{"openapi": "3.1.0"\n\n"paths": {}}', ".json:3"),
    ],
)
def test_a_broken_document_stops_the_request(judged, lab, text, told):
    assert told in judged(text)
    assert not lab.seen


API = """
    openapi: 3.0.3
    paths:
      /users/{id}:
        $ref: parts/paths.yaml#/user
      /orders:
        get:
          description: see ticket #12, and {{ this }}
          responses: {200: {description: ok}}
        post:
          responses: {201: {description: made}}
"""
FILES = {
    "env/e.yaml": "http: {openapi: api.yaml}",
    "env/api.yaml": API,
    "env/parts/paths.yaml": """
        user:
          get:
            responses:
              200:
                content: {application/json: {schema: {$ref: "user.json"}}}
              404: {description: none}
    """,
    "env/parts/user.json": '{"type": "object", "properties": {\n"password": {"type": "integer"},\n"method": {"enum": ["GET"]}}}',
}
ENV_FILE = "--starmap-env-file=env/e.yaml"


def test_one_line_of_env_checks_a_suite(run, lab, httpbin):
    text = tasks(
        good=get("users/1"),
        bad="""request: {url: /users/1, params: {json: '{"password": "tiny", "method": 7}'}}""",
        excused=get("users/1?status=500", "response.status == 500"),
        in_batch="items: [{request: {url: /orders}}, {request: {url: /nothing}}]",
        off="request: {url: /nothing, openapi: null}",
        elsewhere=f"request: {{url: '{httpbin}/get'}}",
    )
    result = run({"a.star.md": text, **FILES}, ENV_FILE).fails(
        "the answer to GET /users/{id} breaks the API's contract",
        "response.body_json.method is 7",
        "env/parts/user.json:3  #/properties/method",
        "env/api.yaml: 2 of 3 operations, 2 of 4 documented statuses",
        "1 response from another origin was not checked",
        "POST /orders",
        "GET /users/{id}: 404",
    )
    assert [name for name, verdict in result.order if verdict == "FAILED"] == ["bad", "excused", "in_batch"]
    assert "POST /orders" not in run.again(ENV_FILE, "-q").out


def test_neither_a_later_try_nor_a_bound_on_failures_excuses_a_breach(run, lab):
    text = tasks(
        starting="request: {url: '/orders?fail=1'}\npoll: {timeout: 20, interval: 0.01}",
        polled="request: {url: /users/1, method: GET, params: {json: '[]'}}\npoll: {timeout: 20, interval: 0.01}",
        bounded="items: [{request: {url: /nothing}}]\nasserts: [summary.fail <= 1]",
    )
    result = run({"a.star.md": text, **FILES}, ENV_FILE)
    assert result.verdicts == {"starting": "PASSED", "polled": "FAILED", "bounded": "FAILED"}
    assert lab.paths == ["orders", "orders", "users/1", "nothing"]


def test_a_breach_shows_no_secret(judged):
    api = document({"/a": {"get": responding({"additionalProperties": {"type": "integer"}})}})
    breach = judged(api, {"password": "tiny"}).partition("response.body_json.password")[2].partition("\n")[0]
    assert breach
    assert "tiny" not in breach


def test_a_service_keeps_the_contract_only_with_the_base_url(run, lab):
    services = {"user": {}, "same": {"base_url": f"{lab.url}/"}, "other": {"base_url": f"{lab.url}/other"}}
    text = tasks(**{name: f"# service: {name}\n" + get("nothing") for name in services})
    result = run({"a.star.md": text, **FILES}, ENV_FILE, env={"base_url": lab.url, "services": services})
    assert result.verdicts == {"user": "FAILED", "same": "FAILED", "other": "PASSED"}


def test_a_dry_run_finds_a_broken_reference_and_reports_no_coverage(run, lab):
    result = run({"a.star.md": tasks(a=get("users/1"), b=get("nothing")), **FILES}, ENV_FILE, "--starmap-validate")
    assert (result.exit, "operations" in result.out) == (0, False)
    (run.path / "env/parts/user.json").unlink()
    run.again(ENV_FILE, "--starmap-validate").fails("env/parts/paths.yaml:5", "can't read")
    assert not lab.seen


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("openapi: api.yaml", "put it under `http:`"),
        ("http: {openapi: apy.yaml}", "can't read"),
        ("http: {openapi: ''}", "must be the name of a file"),
        ("http: {openapi: 'http://127.0.0.1:1/api.json'}", "no URL is fetched"),
        ("http: {openapi: {file: api.yaml, acept: []}}", "did you mean `accept`?"),
    ],
)
def test_a_wrong_line_of_env_never_turns_the_check_off(run, lab, line, told):
    result = run({"a.star.md": get("orders"), **FILES, "env/e.yaml": f"a: 1\n{line}"}, ENV_FILE).says("e.yaml:2", told)
    assert (result.exit != 0, lab.seen) == (True, [])


@pytest.mark.parametrize("options", [("--starmap-jobs=2",), ("-p", "xdist", "-n2", "--dist=loadfile")])
def test_coverage_is_whole_when_files_run_side_by_side(run, options):
    files = {"a.star.md": get("users/1"), "b.star.md": get("orders"), **FILES}
    result = run(files, ENV_FILE, *options, process="xdist" in options).passes()
    result.says("env/api.yaml: 2 of 3 operations, 2 of 4 documented statuses")
