"""Templates, helpers, paths, suffixes and ops."""

import base64
import json
import re
import time

import pytest

DATA = {
    "zero": 0, "no": False, "yes": True, "one": 1, "nil": None, "blank": "", "text": "Hello 世界", "digits": "007", "half": 0.5,
    "list": [3, 1, 2, 1], "none": [], "odd.key": 1, "items": 2, "nested": '{"a": {"b": [5]}}', "csv": " a,b ",
    "users": [{"id": 1, "name": "Ada", "tags": ["x"]}, {"id": 2, "name": "Bo", "tags": ["y", "z"]}, {"id": 3}],
    "xml": '<r xmlns:n="urn:n"><a k="v">1</a><a>2</a><n:b>x</n:b></r>', "b64": "aGk",
    "jwt": "e30." + base64.urlsafe_b64encode(b'{"sub":"ada"}').decode() + ".x",
}  # fmt: skip
MIRROR = {"url": "/mirror", "json": DATA}


def on_body(check):
    """`$` stands for the body."""
    if isinstance(check, str):
        return check.replace("$", "response.body_json", 1)
    return {**check, "path": on_body(check["path"])}


def each(path, op, value=None):
    return {"path": path, "op": op, "value": value, "each": True}


HOLDS = [
    "$.zero == 0", "$.no == false", "$.one == 1.0", "$.nil == null", '$.digits == "007"', "$.digits == 007", "$.text == 'Hello 世界'",
    "$.nil != 0", '$.blank != null', "$.half > 0", "$.half <= 0.5", '$.text lt "I"', "$.one>=1",
    "$.text contains 世界", "$.list contains 2", "$ contains nil", "$.text not_contains bye", "$.list not_contains 4",
    "$.one in [1, 2]", '$.text not_in ["a"]', "$.nil exists", "$.gone not_exists", "$.nil.deeper not_exists",
    "$.nil empty", "$.blank empty", "$.none empty", "$.zero not_empty", "$.no not_empty", r"$.half regex ^0\.\d$", "$.text regex [世]",
    "$.text starts_with Hello", "$.text ends_with 界", "$.one type integer", "$.half type number", "$.nil type null",
    '$ subset {"users": [{"id": 1}, {}, {"id": 3}], "no": false}', '$.users.0 schema {"required": ["id"]}',
    "$.list.0 == 3", "$.list[-1] == 1", "$.list.-2 == 2", "$.users.first.name == Ada", "$.users.last.id == 3", '$["odd.key"] == 1',
    '$.users.*.name == ["Ada", "Bo"]', '$.users[*].tags.* == ["x", "y", "z"]', "$.users[?id > 1].id == [2, 3]",
    "$.users[?name == Bo] exists", "$.users[?id == 9] not_exists", "$.users[?id == 9]|len == 0", "$.users.*.gone not_exists",
    "$.users[?tags contains z].id|first == 2", "$.users[?id in [1, {{ 1 + 1 }}]]|len == 2", "$.list[?@ > 1] == [3, 2]", "$.list.{{ 1 }} == 1",
    '$.users.*.name != ["Ada"]', '$.users.*.name not_in [[]]',
    "$.nested|json|pick:a.b.0 == 5", "$.text|len == 8", "$.list|last == 1", "$.digits|int == 7", "$.digits|float == 7", '$.yes|str == "true"',
    '$.users.*.name|lower == ["ada", "bo"]', "$.users.0.name|upper == ADA", '$.csv|trim|split:, == ["a", "b"]', '$.users.2|keys == ["id"]',
    "$.list|sort|unique == [1, 2, 3]", "$.list|sum == 7", "$.list|min == 1", "$.list|max == 3", "$.list|percentile:50 == 1",
    "$.list|percentile:95 == 3", '$.list|join == "3121"', '$.list|join:" | " == "3 | 1 | 2 | 1"', "$.text|regex:'(l+)o|x' == ll",
    "$.b64|b64decode == hi", "$.jwt|jwt|pick:sub == ada", '$|jsonpath:"$.users[?@.id == 2].name" == ["Bo"]', "$|jsonpath:$.one == 1",
    '$.xml|xpath://a == ["1", "2"]', "$.xml|xpath://a/@k == v", "$.xml|xpath:count(//a) == 2", "$.xml|xpath://n:b == x",
    "response.headers.CONTENT-type starts_with application/json", "request.json.one == 1", "kind == http", "error not_exists",
    each("$.users.*.id", "gt", 0), each("$.list", "type", "integer"),
]  # fmt: skip
FAILS = [
    ("$.one == 0", "1 (number)"), ("$.yes == false", "true (boolean)"), ("$.yes == 1", "1 (number)"), ("$.zero == false", "0 (number)"),
    ('$.one == "1"', '"1" (string)'), ("$.list == [3, true, 2, 1]", "at 1: 1 (number), expected true"), ("$.nil == 0", "actual:   null"),
    ("$.blank == null", '"" (string)'), ("$.gone == null", "has no `gone`"), ("$.gone != 1", "is missing"), ("$.gone empty", "is missing"),
    ("$.digits != 7", "can't compare a string with a number"), ('$.one not_in ["1"]', "can't compare a number with a string"),
    ("$.one != true", "a number with a boolean"), ("$.list not_contains true", "a boolean with a number"), ('$.digits lt "1"', "|float"),
    ("$.digits > 1", "a string with a number"), ("$.yes > 0", "a boolean with a number"), ("$.nil < 1", "null with a number"),
    ("$.one not_contains 1", "can't look for"), ("$.digits not_contains 7", "can't look for"), ("$.yes in [1]", "but it is true"),
    ("$.nil not_exists", "but it is null"), ("$.zero empty", "but it is 0"), ("$.none not_empty", "but it is []"), ("$.list regex 1", "an array"),
    ("$.yes type integer", "boolean"), ("$.half type integer", "0.5"), ('$ subset {"users": [{"id": 1}]}', "at users"),
    ('$ subset {"gone": null}', "at gone: nothing"), ('$.users.2 schema {"required": ["name"]}', "'name' is a required property"),
    ("$.users.0.nmae exists", "did you mean `name`?"), ("$.users.5 exists", "an array with no `5`"), ("$.users[?id == 9] exists", "[]"),
    ("$.users.*.gone empty", "no element"), ("$.users[?id == 1].0 exists", "write |first"), ("$.text|json not_exists", "|json failed"),
    ("$.text|int == 0", "not a whole number"), ("$.users.*.name|int|sum == 0", "not a whole number"), ("$.none|max == 0", "is missing"),
    (each("$.none", "gt", 0), "the list is empty"), (each("$.users.*.name", "not_empty"), "1 of the elements lack the path"),
    (each("$.list", "gt", 1), "at 1: 1 (number)"), (each("$.one", "eq", 1), "needs a list"),
    ('$.users[?id > "0"] empty', "the filter can't compare"), ('$.list not_contains "1"', "can't compare"),
    ("$.users[?id == 1].name != Ada", "always differs"), ('$.users.*.name not_in ["Ada"]', "always differs"),
    ("$.text contains {{ '' }}", "would prove nothing"), ("$.text != env", "names a variable"), ("response.events not_exists", "has no field"),
]  # fmt: skip


@pytest.mark.parametrize("check", HOLDS, ids=str)
def test_a_check_that_holds(starmap, check):
    assert starmap.request(MIRROR, asserts=[on_body(check)])["ok"]


@pytest.mark.parametrize(("check", "told"), FAILS, ids=str)
def test_a_check_that_fails_says_why(refused, check, told):
    assert told in refused(MIRROR, asserts=[on_body(check)])


def test_not_exists_fails_on_a_body_that_is_not_json(starmap, refused):
    request = {"url": "/mirror", "body": "<html>"}
    assert "is not JSON" in refused(request, asserts=["response.body_json.error not_exists"])
    assert "body_json" not in starmap.request(request, asserts=["response.body_json not_exists"])["response"]


def test_a_schema_in_a_file_can_refer_to_its_neighbours(run):
    files = {"s/user.json": '{"properties": {"count": {"$ref": "n.yaml"}}}', "s/n.yaml": "type: string"}
    run({**files, "a.star.md": "request: {url: /a}\nresponse.body_json schema s/user.json"}).fails(
        "at count: 1 (number)"
    )


VARIABLES = {"n": 123, "s": "123", "obj": {"items": [1], "b": None, "a": "x y"}, "quote": 'a"b\\'}
VALUES = [
    ("{{ n }}", 123), ("{{ s }}", "123"), ("{{ n }}{{ s }}", "123123"), ("{{ obj.items }}", [1]), ("{{ quote }}", 'a"b\\'),
    ("a {{ true }} {{ obj.b }} {{ obj.items }} {{ 'x' ~ none }}", "a true null [1] xnull"), ("{% a %} {# b #}\r\n{{ n }}\n", "{% a %} {# b #}\r\n123\n"),
    ("{{ '{{' }} }}", "{{ }}"), ('{"a":{{ {"b": n} }}}', '{"a":{"b":123}}'), ("{{ s | int + 1 }}", 124), ("{{ (1, 2) }}", [1, 2]),
    ("{{ null }}", None), ("{{ nope | default(1) }}", 1), ("{{ nope.deep is defined }}", False), ("{{ template_vars.n }}", 123),
    ("{{ [round_index, loop_index, attempt] }}", [1, 1, 1]), ("{{ coalesce(nope, none, '', [], {}, 0, 1) }}", 0), ("{{ coalesce(obj.gone, false) }}", False),
    ("{{ pick(obj, 'items.0') }}", 1), ("{{ pick(obj, 'x.y', 'd') }}", "d"), ("{{ format_ts(86400) }}", "1970-01-02T00:00:00Z"),
    ("{{ format_ts(1700000000123, '%Y') }}", "2023"), ("{{ offset_ts('2027-01-02T08:00:00+08:00', days=1, minutes=-1) }}", "2027-01-02T23:59:00Z"),
    ("{{ offset_ts(10, seconds=5, out='s') }}", 15), ("{{ offset_ts(1700000000123, hours=1, out='ms') }}", 1700003600123),
    ("{{ b64encode('世') }}", "5LiW"), ("{{ b64decode('5LiW') }}", "世"), ("{{ hex_encode(b64decode('/w==', as_text=False)) }}", "ff"),
    ("{{ hex_decode('6869') }}", "hi"), ("{{ json_dumps({'b': '世', 'a': 1}, sort_keys=True) }}", '{"a":1,"b":"世"}'), ("{{ json_loads('[1]') }}", [1]),
    ("{{ urlencode({'a': 'x y', 'b': [1, true]}) }}", "a=x+y&b=1&b=true"), ("{{ urldecode('a=x+y&b=1&b=2') }}", {"a": "x y", "b": ["1", "2"]}),
    ("{{ urldecode('x%20y') }}", "x y"), ("{{ dict_merge({'a': {'b': 1}}, {'a': {'c': 2}}) }}", {"a": {"b": 1, "c": 2}}),
    ("{{ json_dumps(sort_keys(obj)) }}", '{"a":"x y","b":null,"items":[1]}'), ("{{ canonical_query({'b': '~*', 'a': 'x y'}) }}", "a=x%20y&b=~%2A"),
    ("{{ gzip_decode(b64encode(gzip_encode('世'))) }}", "世"), ("{{ zlib_decode(zlib_encode('a')) }}", "a"), ("{{ getenv('NO_SUCH', 'd') }}", "d"),
    ("{{ nonce(4, 'a') }}", "aaaa"), ("{{ read_file('lab.py')[:3] }}", '"""'),
]  # fmt: skip


@pytest.mark.parametrize(("template", "value"), VALUES)
def test_a_templates_value(starmap, template, value):
    sent = starmap.request({"url": "/mirror", "json": [template]}, template_vars=VARIABLES)["response"]["body_text"]
    assert json.dumps(json.loads(sent)) == json.dumps([value])


def test_time_and_ids(starmap):
    templates = ["{{ now_s() }}", "{{ now_ms() }}", "{{ now_iso() }}", "{{ uuid4() }}", "{{ nonce() }}"]
    seconds, millis, iso, uuid, nonce = starmap.render({"url": "/", "json": templates})["request"]["json"]
    assert seconds == pytest.approx(time.time(), abs=600)
    assert millis == pytest.approx(seconds * 1000, abs=600_000)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [0-9a-f-]{36} [A-Za-z0-9]{16}", f"{iso} {uuid} {nonce}")


@pytest.mark.parametrize(
    ("template", "told"),
    [
        ("{{ qoute }}", "did you mean `quote`?"), ("{{ [nope] }}", "`nope` is undefined"), ("{{ {'a': nope} | tojson }}", "undefined"),
        ("{{ nope is none }}", "undefined"), ("{{ b64encode(nope) }}", "undefined"), ("{{ obj.keys }}", "no key `keys`"),
        ("{{ base_url }}", "did you mean `env.base_url`?"), ("{{ uuid4 }}", "did you mean `uuid4()`?"), ("{{ uuid() }}", "did you mean `uuid4`?"),
        ("{{ 'x' | int }}", "not a whole number"), ("{{ 'x' | float }}", "not a number"), ("{{ 1 if false }}", "give `if` an `else`"),
        ("{{ getenv('NO_SUCH') }}", "NO_SUCH is not set"), ("{{ read_file('no-such') }}", "can't read"), ("a{{ gzip_encode('a') }}", "b64encode"),
        ("{{ s.__class__ }}", "sandbox"), ("{{ s | attr('__class__') }}", "sandbox"), ("{{ '{0.__class__}'.format(s) }}", "sandbox"),
        ("{{ obj.items.append(1) }}", "sandbox"), ("{{ self }}", "undefined"), ("{{ env.raw }}", "no key `raw`"), ("{{ lipsum() }}", "unknown function"),
        ("{{ '{0.makers}'.format(env) }}", "no key"), ("{{ env | attr('raw') }}", "raw"),
    ],
)  # fmt: skip
def test_a_bad_template_is_an_error_and_nothing_is_sent(refused, lab, template, told):
    assert told in refused({"url": "/a", "json": [template]}, template_vars=VARIABLES)
    assert lab.seen == []


def test_extracted_values_keep_their_type_and_are_never_templates(starmap, lab):
    body = '{"n": 7, "s": "007", "t": "{{ "{{" }} x }}"}'
    starmap.request({"url": "/mirror", "body": body}, extract={name: f"response.body_json.{name}" for name in "nst"})
    starmap.request({"url": "/a", "json": ["{{ n }}", "{{ s }}", "{{ t }}", "<{{ t }}>"]})
    assert json.loads(lab.seen[1]["body"]) == [7, "007", "{{ x }}", "<{{ x }}>"]


def test_template_vars_are_evaluated_once_and_in_order(starmap):
    variables = {"nonce": "{{ nonce() }}", "twice": "{{ nonce }}{{ nonce }}"}
    one, two = starmap.render({"url": "/", "json": ["{{ nonce }}", "{{ twice }}"]}, template_vars=variables)["request"][
        "json"
    ]
    assert two == one * 2


@pytest.mark.parametrize(
    ("url", "value", "target"),
    [
        ("/a/{{ v }}", "x y/世?#%", "/a/x%20y/%E4%B8%96%3F%23%25"),
        ("/a?q={{ v }}", "1&b=2 /+", "/a?q=1%26b%3D2%20%2F%2B"),
        ("/a?{{ v }}", "b=1&c=2", "/a?b=1&c=2"),
        ("/a/{{ raw(v) }}", "x?y=%20", "/a/x?y=%20"),
        ("{{ env.base_url }}/a b/%20{{ v }}", 0, "/a%20b/%200"),
    ],
)
def test_values_in_a_url_are_encoded_once(starmap, lab, url, value, target):
    starmap.request({"url": url}, template_vars={"v": value})
    assert lab.seen[0]["target"] == target


@pytest.mark.parametrize("value", [None, "", ".", "..", "../x", "/"])
def test_a_path_value_never_names_another_resource(refused, lab, value):
    assert "another resource" in refused({"method": "DELETE", "url": "/users/{{ id }}"}, template_vars={"id": value})
    assert lab.seen == []
