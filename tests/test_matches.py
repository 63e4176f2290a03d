"""`matches`, `any_order`, the list of differences, and snapshots."""

import itertools
import json
import random

import pytest
from harness import tasks

UUID = "0b0e4c1e-6f5a-4b7e-9d55-3f0c1a2b3c4d"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEifQ.c2lnbmF0dXJlLXNpZ25hdHVyZQ"


def compare(actual, expected, op="matches", **more):
    request = {"url": "/mirror", "body_text": json.dumps(actual, indent=1)}
    return {"request": request, "asserts": [{"path": "response.body_json", "op": op, "value": expected, **more}]}


@pytest.mark.parametrize(
    ("placeholder", "good", "bad"),
    [
        ("<any>", [None, 0, {}], []), ("<string>", [""], [1, None]), ("<number>", [1, 0.5], [True, "1"]), ("<integer>", [1, 1.0], [0.5, True]),
        ("<boolean>", [False], [0]), ("<array>", [[]], [{}]), ("<object>", [{}], [[]]), ("<uuid>", [UUID], [UUID + "\n", "a"]),
        ("<datetime>", ["2027-01-04T10:00:00.5+02:00", "Mon, 04 Jan 2027 10:00:00 GMT"], ["2027-01-04", "2027-13-04T10:00:00Z", 5]),
        ("<regex ^A-\\d+$>", ["A-1"], ["A-", 1]), ("<regex ^https?>", ["http"], [None]), ("<regex? ^a>", ["a", None], ["b"]),
        ("<regex ^a$?>", ["a", None], ["ab"]), ("<string?>", ["a", None], [1]), ("<b>", ["<b>"], ["b"]),
    ],
)  # fmt: skip
def test_what_a_placeholder_admits(starmap, refused, placeholder, good, bad):
    assert starmap.request(**compare(good, [placeholder] * len(good)))["ok"]
    told = refused(**compare([*bad, 0], [*[placeholder] * len(bad), -1]))
    assert told.count("E     at ") == len(bad) + 1


def test_every_difference_is_listed_by_its_path(refused):
    actual = {"id": "7", "user": {"name": "Bo", "odd.key": 1, "password": "hunter2"}, "tags": ["a", "c"], "n": 1}
    expected = {
        "id": "<integer>",
        "user": {"name": "Ada", "age": "<any>", "note": "<string?>"},
        "tags": ["a", "b", "c"],
        "n": "<integr>",
    }
    assert [
        line.removeprefix("E     ")
        for line in refused(**compare(actual, expected)).splitlines()
        if line.startswith("E     ")
    ] == [
        'at id: "7" (string), expected <integer>',
        'at user.name: "Bo" (string), expected "Ada" (string)',
        "at user.age: nothing, expected <any>",
        'at user["odd.key"]: 1 (number), which is not expected',
        "at user.password: *** (string), which is not expected",
        'at tags.1: nothing, expected "b" (string)',
        'at n: 1 (number), expected "<integr>" (string)',
        "  that is text, and no placeholder of `matches`; did you mean `integer`?",
    ]


@pytest.mark.parametrize("op", ["eq", "subset", "matches"])
@pytest.mark.parametrize("any_order", [False, True])
def test_a_large_body_with_two_slips_gives_two_lines(refused, op, any_order):
    expected = [{"id": n, "name": f"n{n}", "tags": ["a", "b"], "open": True} for n in range(200)]
    actual = [
        {**row, "open": False} if row["id"] == 7 else row
        for row in expected
        if row["id"] != 7 + any_order * 100 or not any_order
    ]
    actual = actual[::-1] if any_order else [*actual, {"id": 200}]
    told = refused(**compare(actual, expected, op, any_order=any_order))
    assert "there are 2 differences" in told
    assert f"at {191 if any_order else 7}.open: false (boolean), expected true" in told
    assert ('at *: nothing, expected {"id": 107' if any_order else 'at 200: {"id": 200}, which is not expected') in told


def test_a_lost_element_is_one_difference_beside_other_slips(refused):
    expected = [{"id": n, "name": f"n{n}", "text": "word " * 50} for n in range(50)]
    actual = [
        {"id": 99},
        *expected[:9],
        *expected[10:40],
        {**expected[40], "text": "word " * 49 + "ward "},
        *expected[41:],
    ]
    told = refused(**compare(actual, expected, "eq"))
    assert "there are 3 differences" in told
    for line in (
        'at 0: {"id": 99}, which is not',
        'at 9: nothing, expected {"id": 9',
        "at 40.text: the text differs",
        "from character 246",
    ):
        assert line in told


def test_any_order_holds_at_any_depth_and_counts_repeats(starmap, refused):
    assert starmap.request(**compare({"a": [[2, 1], [3]], "b": 1}, {"a": [[3], [1.0, 2]]}, "subset", any_order=True))[
        "ok"
    ]
    assert starmap.request(**compare(["a"], ["<string?>", "<string>"], any_order=True))["ok"]
    assert "1 difference" in refused(**compare([1, 1, 2], [1, 2, 2], "eq", any_order=True))
    assert "1 difference" in refused(**compare([1, 2], [2, True], "eq", any_order=True))
    assert "1 difference" in refused(**compare([1], ["<any>"], "eq"))


def test_any_order_finds_a_pairing_whenever_there_is_one(starmap):
    admits = {
        "<any>": {1, 2, 0.5, "a", "b"},
        "<number>": {1, 2, 0.5},
        "<integer>": {1, 2},
        "<string>": {"a", "b"},
        "<regex a>": {"a"},
        1: {1},
        "b": {"b"},
    }
    chance, verdicts = random.Random(1), set()
    for _ in range(120):
        actual, expected = (
            chance.choices([1, 2, 0.5, "a", "b"], k=5),
            chance.choices(list(admits), [4, 3, 2, 3, 1, 1, 1], k=5),
        )
        can = any(
            all(value in admits[wanted] for value, wanted in zip(order, expected, strict=True))
            for order in itertools.permutations(actual)
        )
        times = chance.choice([1, 3])  # a longer list goes through the index
        try:
            did = starmap.request(
                **compare(
                    [{"v": value} for value in actual] * times,
                    [{"v": value} for value in expected] * times,
                    any_order=True,
                )
            )["ok"]
        except AssertionError:
            did = False
        assert did == can, (actual, expected)
        verdicts.add(can)
    assert verdicts == {True, False}


def snapped(body, name="s/a.json", query="", more=""):
    return f"```yaml\nrequest: {{url: '/mirror{query}', json: {json.dumps(body)}}}\nasserts: [response.body_json matches {name}{more}]\n```"


@pytest.mark.parametrize("name", ["s/a.json", "s/a.yaml"])
def test_a_snapshot_is_written_with_placeholders_and_then_holds(run, name):
    body = {
        "id": UUID, "at": "2027-01-04T10:00:00Z", "created_at": 1799000000, "size": 1799000000, "url": f"/a.b/{UUID}", "access": JWT, "password": "pw",
        "echo": "the-env-secret-1", "rows": [{"yes": "no", "a: b": [[1.5], {}]}, None], "text": "世\n#", "like": "<any>", "null": "007",
    }  # fmt: skip
    env = {"base_url": run.env["base_url"], "api_key": "the-env-secret-1"}
    run(snapped(body, name), env=env).fails("is missing or empty; run with --starmap-update")
    run.again("--starmap-update", "--starmap-validate")
    assert not (run.path / "s").exists()
    run.again("--starmap-update", "--starmap-show-secrets").passes().says("1 written as a snapshot", name)
    written = (run.path / name).read_text("utf-8")
    assert not any(text in written for text in (UUID, JWT, '"pw"', "the-env-secret-1", "2027"))
    if name.endswith("json"):
        placeholders = {
            "id": "<uuid>",
            "at": "<datetime>",
            "created_at": "<integer>",
            "url": r"<regex ^/a\.b/[0-9a-fA-F-]{36}$>",
            "like": "<regex ^<any>$>",
        }
        assert json.loads(written) == body | placeholders | dict.fromkeys(("access", "password", "echo"), "<string>")
    assert "written as" not in run.again("--starmap-update").passes().out
    run(snapped(body | {"size": 1}, name), env=env).fails("at size: 1 (number), expected 1799000000")


def test_a_time_inside_text_may_change(run):
    run(snapped({"note": "Paid (2027-01-04T10:00:00.5Z)"}), "--starmap-update").passes()
    run(snapped({"note": "Paid (2028-02-05T11:01:01Z)"})).passes()
    run(snapped({"note": "Owed (2028-02-05T11:01:01Z)"})).fails("at note")


def test_an_update_keeps_the_placeholders_that_still_hold(run):
    old = {
        "n": "<integer>",
        "was": "<integer>",
        "note": "<string?>",
        "gone": 1,
        "rows": [{"id": "<integer>", "v": 1}, {"id": "<integer>", "v": 2}],
    }
    body = {"n": 5, "was": "x", "new": True, "rows": [{"id": 8, "v": 2}]}
    run({"a.star.md": snapped(body), "s/a.json": "\ufeff" + json.dumps(old) + "\r\n"}, "--starmap-update").passes()
    kept = {"n": "<integer>", "was": "x", "note": "<string?>", "rows": [{"id": "<integer>", "v": 2}], "new": True}
    assert json.loads((run.path / "s/a.json").read_text()) == kept


def test_a_step_that_went_wrong_is_never_recorded(run):
    text = tasks(
        refused=snapped({"a": 1}, "refused.json", "?status=500"),
        other_assert=snapped({"a": 1}, "other.json", more=", response.status == 201"),
        expected=snapped({"a": 1}, "expected.json", "?status=404", ", response.status == 404"),
        commented=snapped({"a": 1}, "commented.yaml"),
        no_path="request: {url: /a}\nresponse.body_json.gone matches gone.json",
    )
    result = run({"a.star.md": text, "commented.yaml": "a: 2  # why\n"}, "--starmap-update").fails(
        "its comments would be lost"
    )
    assert [name for name, verdict in result.order if verdict == "PASSED"] == ["expected"]
    assert [path.name for path in run.path.glob("*.json")] == ["expected.json"]
    assert (run.path / "commented.yaml").read_text() == "a: 2  # why\n"


def test_poll_waits_for_a_snapshot_before_it_is_rewritten(run):
    def polled(name, timeout):
        return f"```yaml\nrequest: {{url: /{name}}}\npoll: {{timeout: {timeout}, interval: 0}}\nasserts: [response.body_json.count matches {name}.json]\n```"

    run(
        {"a.star.md": tasks(met=polled("met", 20), unmet=polled("unmet", 0.05)), "met.json": "3", "unmet.json": "0"},
        "--starmap-update",
    ).passes()
    assert (run.path / "met.json").read_text() == "3"
    assert int((run.path / "unmet.json").read_text()) >= 1


@pytest.mark.parametrize("options", [(), ("-p", "xdist", "-n", "2")], ids=["serial", "xdist"])
def test_tasks_that_share_a_snapshot_do_not_fight(run, options):
    files = {
        f"{name}.star.md": tasks(
            **{f"{name}_same": snapped({"a": 1}, "same.json"), f"{name}_clash": snapped({"a": name}, "clash.json")}
        )
        for name in "ab"
    }
    result = run(files, "--starmap-update", *options, process=bool(options)).fails(
        "give each its own file", "2 written as a snapshot"
    )
    (loser,) = [name for name, verdict in result.order if verdict == "FAILED"]
    assert json.loads((run.path / "clash.json").read_text()) == {"a": "a" if loser == "b_clash" else "b"}


def test_text_after_matches_must_name_a_file(run):
    run("request: {url: /a}\nresponse.body_json.path matches ^/a").is_refused("for a pattern use `regex`")
    run({"a.star.md": snapped({}), "s/a.json": '{\n"a": 1,,}'}).fails("a.json:2")
