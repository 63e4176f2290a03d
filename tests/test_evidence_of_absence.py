"""A check holds only if it could have failed, and values are compared as what they are."""

import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import pytest_starmap

LONG = "2936.23380448434092597"
SOAP = '<s:Envelope xmlns:s="urn:s"><s:Body><s:Fault code="7">bad</s:Fault></s:Body></s:Envelope>'
BODY = json.dumps({
    "items": [{"id": 1, "title": "private", "price": 7, "open": False}, {"id": 2, "title": "b", "price": "9", "note": "n"}],
    "none": [], "nil": None, "user": {"password": "x", "role": "admin", "emails": ["a"]}, "text": '{"a": 1}', "ids": [1, "a"],
    "at": "2027-01-04T11:30:00+02:00", "naive": "2027-01-04T11:30:00", "nanos": "2027-01-04T11:30:00.000000002Z",
    "http": "Mon, 04 Jan 2027 10:00:00 GMT", "times": ["2027-01-04T10:00:00Z", "2027-01-04T11:30:00+02:00"], "never": "never",
    "nine": "9", "sizes": ["9", "10"], "version": "1.10.0", "tenths": [0.1, 0.2], "cost": 19.99, "opened": 3, "closed": 5, "vars": {"a": 1},
    "soap": SOAP, "plain": '<r xmlns="urn:x"><Fault/><div>4</div><Errors/></r>', "one": "<r><Key>a.txt</Key><n>4</n></r>",
    "page": "<!doctype html><title>T</title><P CLASS=a>x&nbsp;y<br>", "fragment": "Hi <a href='/v?a=1&b=2'>go</a><br>", "cut": "<r><Fault>", "cn": "错误",
    "long": "LONG", "longs": ["LONG", "0.00000000000000003"], "fixed": "19.90",
}).replace('"LONG"', LONG).replace('"0.00000000000000003"', "0.00000000000000003").replace('"19.90"', "19.90")  # fmt: skip
MIRROR = {"url": "/mirror", "body_text": BODY.replace("{{", "{ {")}


def on_body(check):
    """`~` stands for the body."""
    if isinstance(check, str):
        return check.replace("~", "response.body_json")
    return {**check, "path": on_body(check["path"])}


def schema(path, value):
    return {"path": path, "op": "schema", "value": value}


HOLDS = [
    "~.items[?title == public] not_exists", "~.none[?titel == a] not_exists", "~.items[?error exists] not_exists", "~.nil[?a == 1] not_exists",
    "~.items[?note == other]|len == 0", "~.items[?gone|default:false == true] empty", "~.error.code not_exists", "~.user.email not_exists",
    "~.items.*.id not_contains 3", "~.none not_contains a", "~.user not_contains name", '~.user not_in [null, false, 0, ""]', "~.user != null",
    '~.items not_contains {"id": 3, "title": "c", "price": 1, "open": true}', '~.items[?@ subset {"title": "c"}] not_exists',
    '~|jsonpath:"$.items[?@.id==3]"|len == 0', '~|jsonpath:"$.items[?@.id==3]" not_exists', '~|jsonpath:"$.items[?@.id==2]" exists',
    "~|jsonpath:$..secret not_exists", '~|jsonpath:"$.items[?@.error]" empty', '~|jsonpath:$.items[*].title|upper == ["PRIVATE", "B"]',
    "~|jsonpath:\"$.items[?match(@.title, 'p.*')].id\" == [1]", f'~|jsonpath:"$.longs[?@ == {LONG}]"|len == 1',
    "~.soap|xpath://Fault == bad", "~.soap|xpath://s:Fault/@code == '7'", "~.soap|xpath:/Envelope/Body/*[@code=7]|len == 1",
    '~.plain|xpath:"//div div 2 * count(//Fault | //div)" == 4', "~.plain|xpath://Error not_exists", "~.one|xpath://Key|len == 1",
    "~.one|xpath://Gone|len == 0", "~.one|xpath:string(//Key)|len == 5", "~.one|xpath://Key|first == a.txt", "~.one|xpath://n|int|sum == 4",
    {"path": "~.one|xpath://Key", "op": "ends_with", "value": ".txt", "each": True}, "~.page|xpath://P/@CLASS == a", "~.fragment|xpath://a/@href == /v?a=1&b=2",
    '~.at < "2027-01-04T10:00:00Z"', '~.at >= "2027-01-04T09:30:00Z"', "~.http > {{ ~.at }}", '~.nanos > "2027-01-04T11:30:00.000000001Z"',
    '~.naive > "2027-01-04"', '~.times|max == "2027-01-04T10:00:00Z"', '~.times|sort|first == {{ ~.at }}', "~.sizes.*|float|max == 10", '~.version > "1.9.0"',
    f"~.long == {LONG}", f"~.long < {LONG[:-1]}9", "~.longs|sum == 2936.233804484340926", "~.tenths|sum == 0.3", '~.fixed|str == "19.90"', "~.fixed == 19.9",
    f'~.long|str|float == {LONG}', f"~.long == {{{{ {LONG} }}}}", "~.long == {{ ~.longs.0 + 1 - 1 }}", "~.cost == {{ 59.97 - 2 * ~.cost }}",
    schema("~.cost", {"multipleOf": 0.01}), schema("~.never", {"pattern": r"^\p{L}+$"}), schema("~.at", {"format": "date-time"}),
    schema("~.user", {"type": "object", "x-own": 1, "javaType": "U", "properties": {"requird": {"format": "int32"}}}),
    "~.closed >= {{ ~.opened }}", "~.items[?id == {{ ~.opened - 1 }}].title|first == b", "~.vars.a == 1",
    "~.gone|default:0 == 0", "~.gone.deeper|default:null == null", "~.nil|default:1 == null", '~.gone|default:"0" == "0"', "~.gone|default:[1, 2]|len == 2",
    "~.gone|default:{} == {}", "~.gone|default:{{ 1 + 1 }} == 2", '~.items.*.note|default:x == ["x", "n"]', "~.items.*.gone|default:1|sum == 2",
    "~.none|first|default:x == x", "~.gone|str|default:null == null", "~.opened|default:0 == 3",
    "~.opened 应为 3", "~.opened应等于3", "~.opened不应为4", "~.items 不为空", "~.none应为空", "~.gone不存在", "~.never包含eve", "~.never 应不包含 x",
    "~.items|len不小于2", "~.opened 不大于 3", "~.items[?id大于1]存在", "~.never != [DONE]",
    "~|jsonpath:$..secret|len == 0", "~|jsonpath:$..secret empty", '~|jsonpath:"$.none[*].id" empty', "~|jsonpath:$.nil.a not_exists", "~.items.0._id not_exists",
    "~.at == {{ ~.times | min }}", "~.at == {{ ~.times | sort(reverse=true) | last }}", "~.items.1.title == {{ ['b', 'A'] | max }}", "~.opened == {{ 3 if 1 < 2 < 3 != 4 else 0 }}",
    "~|jsonpath:\"$.times[?@ > '2028-01-01']\" empty", "~.gone matches <string?>", "~.user|keys not_contains Role", "~.page|xpath:\"//p[@id='b']\" not_exists", "~.soap|xpath://Fault[@detail] not_exists",
    '~.at < "2027-01-04T10:00:00Z[UTC]"', '~.at < "2027-01-04 10:00:00 +0000 UTC"', '~.at < "Mon, 04 Jan 2027 05:00:00 EST"', '~.naive < "2027-W01-2"',
]  # fmt: skip
FAILS = [
    ("~.items[?titel == private] not_exists", "did you mean `title`?"), ("~.items[?titel == private]|len == 0", "no element that has `titel`"),
    ("response.body_text not_contains 错误", "JSON's escapes"), ('~.user != {"role": "admin"}', "compared whole"),
    ('~.items[?@ matches {"title": "private"}] empty', "compared whole"), ("~.items[?@ matches gone.json] empty", "is missing or empty"),
    ("~.items[?titel exists] empty", "did you mean `title`?"), ("~.items[?name == private] not_exists", "|default:"),
    ('~.items[?id == "1"] not_exists', "can't compare a string with a number"), ('~.items[?id in ["1", 5]] not_exists', "can't compare"),
    ("~.items[?open == 0] not_exists", "a number with a boolean"), ("~.items[?price > 8] not_exists", "can't compare"),
    ('~.items[?@ subset {"titel": "private"}] not_exists', "`titel`"), ('~.ids[?@ == "1"] not_exists', "can't compare"),
    ("~.items[?titel == private]|default:[] empty", "`titel`"), ("~.itms[?title == private] not_exists", "slip for `items`"),
    ("~.rows.*.title not_exists", "no list to look in"), ("~.usr.password not_exists", "slip for `user`"), ("~.items.title not_exists", "*.title"),
    ("~.text.a not_exists", "|json"), ("~.items[?id == 1].0 not_exists", "|first"), ("~.items.*.title|json not_exists", "|json failed"),
    ('~.items not_contains "private"', "a string with an object"), ('~.items not_contains {"title": "private"}', "compared whole"),
    ("~.items.*.id not_contains [1, 2]", "an array with a number"), ('~.ids not_contains "1"', "can't compare"), ("~.user not_contains admin", "only at the keys"),
    ("~.user.emails != a", "an array with a string"), ('~.tenths != ["0.1", "0.2"]', "only in the types"), ("~.opened not_in []", "prove nothing"),
    ('~.opened not_in ["3", true]', "can't compare"), ("~ subset {}", "prove nothing"),
    ("~|jsonpath:\"$.items[?@.titel=='private']\"|len == 0", "no element has"), ("~|jsonpath:\"$.items[?@.id=='1']\" not_exists", "can't compare"),
    ("~|jsonpath:\"$.itms[?@.id==1]\" not_exists", "to look in"), ("~|jsonpath:$.items[*].titel not_contains private", "missing"),
    ("~|jsonpath:$.items[*].title != private", "always differs"), ("~|jsonpath:\"$.items[?match(@.id, '1')]\" not_exists", "can't compare"),
    ("~|jsonpath:\"$.items[?match(@.title, '(')]\" not_exists", "not a valid regular expression"),
    ("~.soap|xpath://Fault not_exists", '"bad"'), ("~.plain|xpath://Fault not_exists", 'but it is ""'), ("~.soap|xpath:count(//fault) == 0", "did you mean `Fault`?"),
    ("~.soap|xpath://Fault[@cod=7] not_exists", "did you mean `code`?"), ("~.soap|xpath://soap:Fault not_exists", "prefix"), ("~.cut|xpath://Error not_exists", "not XML"),
    ('~.at > "2027-01-04T10:00:00Z"', "but it is"), ('~.naive < "2028-01-01T00:00:00Z"', "offset"), ('~.never > "2027-01-04"', "no ISO 8601"),
    ('~.nine > "10"', "|float"), ('~.never > "10"', "|float"), ("~.sizes|max == '9'", "|float"), ('~.version < "1.9.0"', "but it is"),
    (f"~.long == {LONG[:-1]}9", f"but it is {LONG}"), (f"~.long >= {LONG[:-1]}9", LONG), (f'~.long schema {{"minimum": {LONG[:-1]}9}}', "minimum"),
    (schema("~", {"requird": ["x"]}), "did you mean `required`?"), (schema("~", {"properties": {"cost": {"tpye": "string"}}}), "did you mean `type`?"),
    (schema("~", {"type": "object", "cost": {"type": "string"}}), "under `properties`"), (schema("~", {"title": "T"}), "no keyword that checks"),
    (schema("~.items", {"required": ["x"]}), "applies to an array"), (schema("~.never", {"format": "datetime"}), "did you mean `date-time`?"),
    *((schema("~.text", {"format": name}), f'not a "{name}"') for name in ("date-time", "uri", "time", "duration", "hostname")),
    (schema("~.text", {"$schema": "http://json-schema.org/draft-07/schema#", "format": "uuid"}), "uuid"), (schema("~", {"type": "objct"}), "not valid at type"),
    (schema("~", {"$ref": "http://127.0.0.1:1/a.json"}), "nothing is fetched"),
    ("~.closed == {{ ~.closed }}", "with itself"), ("~.closed > {{ ~.opend }}", "did you mean `opened`?"), ("~.closed > ~.opened", "{{ response.body_json.opened }}"),
    ("~.gone|default == 1", "needs a value"), ("~.gone|default:None == null", "write null"), ("~.items.id|default:0 == 0", "*.id"),
    ("~.never应该不存在", "where the path ends"), ("~.never 不应为 a或b", "part of a sentence"), ("~.never 不应为空值", "takes no value"),
    ("~.user.emails not_contains [a]", "not JSON"), ({"path": "~.ids", "op": "ne", "value": [], "any_order": True}, "means nothing to `ne`"),
    ("~|jsonpath:$..titel not_contains private", "nothing has that name"), ("~|jsonpath:$.usr.password not_exists", "did you mean `user`?"),
    ("~|jsonpath:$.items.title not_exists", "has no keys"), ("~|jsonpath:$.rows[*].title not_exists", "to look in"), ("~|jsonpath:$.text[*] empty", "has no elements"),
    ('~|jsonpath:"$.items[?length(@.labels) > 0]" empty', "no element has"), ('~|jsonpath:"$.items[?@.id == $.opend]" empty', "no element has"),
    ("~|jsonpath:\"$.times[?@ < '2027-01-04T09:45:00Z']\" empty", "by its characters"), ("~|jsonpath:\"$.sizes[?@ > '9']\" empty", "by its characters"),
    ("~.nine == {{ ~.sizes | max }}", "|float"), ("~.opened == {{ 3 if '1' < ~.nine > '10' else 0 }}", "|float"),
    ("~.user.Password not_exists", "slip for `password`"), ("response.headers.content_type not_exists", "slip for `content-type`"),
    ("~.items[?@ contains private] not_exists", "only at the keys"), ("~.usr.role matches <integer?>", "slip for `user`"),
    ("~.soap|xpath://Fault[@status=7] not_exists", "no `Fault` has `status`"), ("~.soap|xpath:string(//Falt) != bad", "did you mean `Fault`?"),
    (schema("~.items", {"type": "array", "required": ["x"]}), "under `items`"), (schema("~.nine", {"type": "string", "minimum": 10}), "no effect"),
    (schema("~", {"properties": {}, "additionalProperties": True}), "no keyword that checks"),
    (schema("~", {"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}), "no keyword `const`"),
]  # fmt: skip


@pytest.mark.parametrize("check", HOLDS, ids=str)
def test_a_check_that_could_have_failed_holds(starmap, check):
    assert starmap.request(MIRROR, asserts=[on_body(check)])["ok"]


@pytest.mark.parametrize(("check", "told"), FAILS, ids=str)
def test_a_check_that_would_hold_by_accident_is_red(refused, check, told):
    assert told in refused(MIRROR, asserts=[on_body(check)]).partition("http request:")[0]


@pytest.mark.parametrize(
    ("less", "more"),
    [("$9.00", "$10.00"), ("9%", "10%"), ("9 MB", "10 MB"), ("9,000.50", "10,000.50"), ("02.01.2027", "01.02.2027"), ("11:30+02:00", "10:00Z")],
)  # fmt: skip
def test_text_whose_characters_mislead_is_not_ordered(refused, less, more):
    request = {"url": "/mirror", "json": [less]}
    assert "compared as text" in (told := refused(request, asserts=[on_body(f'~.0 > "{more}"')])) or "in order" in told
    assert "StarmapError" in refused(request, when=f"{{{{ '{less}' is gt '{more}' }}}}")


@pytest.mark.parametrize(
    ("text", "told"), [("caf&#233;", "character references"), ("cafÃ©", "Latin-1"), ("c\0a\0f\0é\0", "UTF-16")]
)
def test_another_spelling_hides_no_text(starmap, refused, text, told):
    request = {"url": "/mirror", "body_text": f"{text} &lt;b&gt;"}
    assert told in refused(request, asserts=["response.body_text not_contains café"])
    assert starmap.request(request, asserts=["response.body_text not_contains <b>"])["ok"]


WORDS = st.sampled_from(["title", "status", "owner_id", "isOpen", "kind"])
SCALARS = st.one_of(
    st.integers(-3, 1000), st.booleans(), st.sampled_from(["a", "7", "true", "1.5", "世"]), st.just(1.5)
)
ROWS = st.lists(st.dictionaries(WORDS, SCALARS | st.none(), max_size=3), max_size=3)


def slips(key):
    return [key[1:], key + key[-1], key[1] + key[0] + key[2:], key.upper(), key[:-1] + "x"]


def other_types(value):
    if not isinstance(value, str):
        return [
            json.dumps(value),
            [value],
            *([int(value)] if isinstance(value, bool) else [bool(value)] if value in (0, 1) else []),
        ]
    return [[value], *([json.loads(value)] if value in ("7", "true", "1.5") else [])]


def negative_checks(key, value):
    """Each way to say that no row has this value under this key."""
    text = json.dumps(value)
    yield from (f"~.rows[?{key} == {text}]{end}" for end in (" not_exists", " empty", "|len == 0", " == []"))
    yield f"~.rows[?{key} in [{text}]] not_exists"
    yield f"~.rows[?@ subset {json.dumps({key: value})}] not_exists"
    yield f"~.rows not_contains {json.dumps({key: value})}"
    yield f"~.rows.*.{key} not_contains {text}"
    yield f"~.rows.last.{key} != {text}"
    yield f"~.rows.last.{key} not_in [{text}]"
    yield {"path": f"~.rows.*.{key}", "op": "ne", "value": value, "each": True}
    if not isinstance(value, list):
        yield f"~|jsonpath:'$.rows[?@.{key} == {text}]' not_exists"


def test_no_slip_makes_a_negative_check_pass_while_the_thing_is_there(starmap):
    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    @given(ROWS, WORDS, SCALARS, st.data())
    def attempt(rows, key, value, data):
        body = {"rows": [*rows, {"id": 1, key: value}]}
        slip, other = data.draw(st.sampled_from(slips(key))), data.draw(st.sampled_from(other_types(value)))
        assume(all(slip not in row for row in rows))
        checks = [
            *negative_checks(key, value),
            *negative_checks(slip, value),
            *negative_checks(key, other),
            f"~.rows[?{slip} exists] not_exists",
        ]
        with pytest.raises(AssertionError) as caught:
            starmap.request({"url": "/mirror", "json": body}, asserts=list(map(on_body, checks)))
        assert str(caught.value).count("E   AssertionError") == len(checks)

    attempt()


GBK = '{"msg": "错误", "ok": "fine", "错误": 1, "xml": "<a>错误</a>", "list": ["错误"]}'.encode("gbk").hex()


@pytest.mark.parametrize(
    "check",
    [
        "response.body_text not_contains 错误", "response.body_text|lower|trim not_contains 错误", "response.body_text|regex:错误 not_exists",
        "response.body_text|split:, not_contains 错误", "~.msg != 错误", '~.msg not_in ["错误"]', "~.list not_contains 错误", "~.list[?@ contains 错] not_exists",
        "~.错误 not_exists", "~ not_contains 错误", "~.list|join not_contains 错误", "~.xml|xpath:\"//a[.='错误']\" not_exists", "vars.msg not_contains 错误",
    ],
)  # fmt: skip
def test_text_that_could_not_be_decoded_proves_no_absence(refused, check):
    request = {"url": "/mirror", "body_hex": GBK}
    assert "could not be decoded" in refused(
        request, extract={"msg": "response.body_json.msg"}, asserts=[on_body(check)]
    )


@pytest.mark.parametrize("check", ["~.0 != Zürich", "~ not_contains Zürich", "~.0 not_contains ü", "~.0 == Zürich"])
def test_accents_that_are_spelled_apart_are_named(refused, check):
    assert "Unicode NFD" in refused({"url": "/mirror", "json": ["Zu\u0308rich"]}, asserts=[on_body(check)])


def test_what_was_decoded_can_still_be_checked(starmap):
    checks = ["response.body_json.ok != bad", "response.body_text contains fine"]
    assert starmap.request({"url": "/mirror", "body_hex": GBK}, asserts=checks)["ok"]
    assert starmap.request({"url": "/mirror", "body_text": "\ufffd"}, asserts=["response.body_text not_contains a"])[
        "ok"
    ]


def test_a_number_keeps_its_digits_from_one_step_to_the_next(run, lab):
    run(f"""
        ```yaml
        - request: {{url: /mirror, json: {{a: {LONG}, b: 19.90, c: 0.00001}}}}
          extract: {{all: response.body_json}}
        - request: {{url: "/a/{{{{ all.a }}}}", params: {{c: "{{{{ all.c }}}}"}}, json: ["{{{{ all }}}}", "{{{{ all | tojson }}}}", "{{{{ -all.a }}}}"]}}
        ```
    """).passes()
    assert lab.seen[1]["target"] == f"/a/{LONG}?c=0.00001"
    assert lab.seen[1]["body"].count(LONG) == 3
    assert lab.seen[1]["body"].startswith(f'[{{"a":{LONG},"b":19.90,"c":0.00001}}')


def test_vars_reads_a_variable_and_makes_its_task_needed(run, lab):
    text = """
        # name: first
        request: {url: /a}
        extract: {total: response.body_json.count}
        ---
        # name: second
        request: {url: /b}
        vars.total == 1
        vars.never not_exists
        vars.never|default:2 == 2
        ---
        # name: slip
        request: {url: /c}
        vars.totl not_exists
    """
    result = run(text).fails("slip for `total`")
    assert result.verdicts == {"first": "PASSED", "second": "PASSED", "slip": "FAILED"}
    lab.seen.clear()
    assert run.again("-k", "second").passes().verdicts.keys() == {"first", "second"}


def test_a_dry_run_finds_a_slip_in_vars(starmap):
    keys = {
        "extract": {"total": "response.status"},
        "asserts": ["vars.total == 1", "vars.a not_exists", "vars.b|default:1 == 1"],
    }
    assert starmap.render({"url": "/a"}, **keys)["request"]
    with pytest.raises(pytest_starmap.StarmapError, match="did you mean `count`"):
        starmap.render({"url": "/a"}, template_vars={"count": 1}, asserts=["vars.cuont == 1"])


@pytest.mark.parametrize(
    "own_id", ["https://example.com/s/root.json", "/schemas/root", "root.json", "urn:example:root"]
)
@pytest.mark.parametrize(
    ("part", "told"),
    [
        ({"requird": ["x"]}, "did you mean `required`?"),
        ({"required": "x"}, "not valid"),
        ({"maxProperties": 1}, "more than 1 propert"),
    ],
)
def test_a_schemas_neighbour_is_read_and_checked_whatever_its_id(refused, tmp_path, own_id, part, told):
    reference = (tmp_path / "v2/part.json").as_uri() if own_id.startswith("urn") else "v2/part.json"
    (tmp_path / "v2").mkdir()
    (tmp_path / "v2/part.json").write_text(json.dumps(part))
    (tmp_path / "root.json").write_text(json.dumps({"$id": own_id, "$ref": reference}))
    assert told in refused({"url": "/a"}, asserts=[on_body(schema("~", str(tmp_path / "root.json")))])


def test_a_variable_comes_before_the_result_and_a_dry_run_knows_both(starmap):
    keys = {"template_vars": {"response": {"status": 7}}, "asserts": ["response.status != {{ response.status + 0 }}"]}
    assert starmap.render({"url": "/a"}, asserts=["response.size > {{ response.body_json.count }}"])["request"]
    assert starmap.request({"url": "/a"}, **keys)["ok"]


def test_poll_tries_again_while_the_result_lacks_what_the_value_reads(starmap, lab):
    check = "response.body_json.count == {{ [none, none, {'n': 2}][response.body_json.count].n }}"
    starmap.request({"url": "/a"}, poll={"timeout": 20, "interval": 0}, asserts=[check])
    assert lab.paths == ["a", "a"]


@pytest.mark.parametrize(
    ("check", "excuses"),
    [
        *((check, False) for check in ("summary.pass <= 3", "summary.fail >= 0", "summary.fail > 1", "summary.fail != 1", "summary.pass >= 0", "summary.pass != 2")),
        *((check, True) for check in ("summary.fail <= 2", "summary.fail == 2", "summary.fail in [1, 2]", "summary.pass >= 1", "summary.pass == 1")),
    ],
)  # fmt: skip
def test_only_a_bound_on_failures_excuses_them(starmap, check, excuses):
    items = [{"request": {"url": f"/a?status={status}"}} for status in (500, 200, 500)]
    if excuses:
        assert starmap.batch(items, fail_fast=False, asserts=[check])["summary"]["fail"] == 2
    else:
        with pytest.raises(AssertionError, match="2 of 3 items failed"):
            starmap.batch(items, fail_fast=False, asserts=[check])


SLOW = "(a|aa)+$"


@pytest.mark.parametrize(
    "check",
    [
        {"path": "~.0", "op": "regex", "value": SLOW}, {"path": "~", "op": "regex", "value": SLOW, "each": True}, f"~.*|regex:'{SLOW}' not_exists",
        {"path": "~.0", "op": "matches", "value": f"<regex {SLOW}>"}, f"~|jsonpath:\"$[?search(@, '{SLOW}')]\" empty", f"~[?@ regex {SLOW}] empty",
        schema("~.0", {"not": {"pattern": f"(?=a){SLOW}"}}),
    ],
    ids=str,
)  # fmt: skip
def test_a_pattern_that_never_ends_is_stopped_and_named(starmap, monkeypatch, check):
    monkeypatch.setattr("pytest_starmap.limits.PATTERN_SECONDS", 0.05)
    with pytest.raises(pytest_starmap.StarmapError) as caught:
        starmap.request({"url": "/mirror", "json": ["a" * 60 + "b"] * 500}, asserts=[on_body(check)])
    assert f"{SLOW}` was stopped" in str(caught.value)


def test_patterns_mean_what_they_do_in_python(refused):
    assert "but it is" in refused(
        {"url": "/mirror", "body": "y" * 600_000}, asserts=["response.body_text regex .*success.*"]
    )
    assert "but it is" in refused({"url": "/mirror", "body": "y"}, asserts=["response.body_text regex x{e}"])
    assert "repeat more than" in refused({"url": "/a"}, asserts=["response.body_text regex (a{9999}){9999}"])


def test_schemas_in_files(run):
    user = {"type": "object", "properties": {"count": {"type": "string"}}}
    files = {
        "s/root.json": json.dumps({"$id": "https://example.com/s/root.json", "$ref": "v2/user.json"}),
        "s/user.json": '{"type": "object"}',
        "s/v2/user.json": json.dumps({"allOf": [{"$ref": "../../defs.json#/definitions/User"}]}),
        "defs.json": json.dumps({"definitions": {"User": user}}),
        "api.yaml": "openapi: 3.0.3\ninfo: {title: t, version: '1'}\npaths: {/a: {get: {responses: {}}}}\ncomponents: {schemas: {N: {type: string, nullable: true}}}",
    }
    checks = {"by_id": "s/root.json", "pointer": "defs.json#/definitions/User", "api": "api.yaml#/components/schemas/N"}
    text = "\n---\n".join(
        f"# name: {name}\nrequest: {{url: /{name}}}\nresponse.body_json schema {file}" for name, file in checks.items()
    )
    text += "\n---\n# name: nullable\nrequest: {url: '/a?json=null'}\nresponse.body_json schema api.yaml#/components/schemas/N"
    result = run({**files, "a.star.md": text}).fails('at count: 1 (number); it is not of type "string"')
    assert result.verdicts == {"by_id": "FAILED", "pointer": "FAILED", "api": "FAILED", "nullable": "PASSED"}
    text = "request: {url: /a}\n" + "".join(
        f"response.body_json schema {name}\n" for name in ("api.yaml", "defs.json", "defs.json#/definitions/Usr")
    )
    run({"a.star.md": text}).is_refused("a whole API document", "no keyword that checks anything", "Usr")
