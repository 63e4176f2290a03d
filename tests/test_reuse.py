"""`use`, `collect` and `starmap_setup`, and the cleanup that goes with them."""

import json

import pytest
from harness import cfg, fence, get, tasks

USER = (
    fence("prefix", get("check/{{ name }}"))
    + fence("suffix", "request: {method: DELETE, url: '/undo{{ id }}/{{ name }}'}")
    + fence("rule", "response.status == 200")
    + get("make/{{ name }}?status={{ status | default(200) }}", "extract: {id: response.body_json.path}")
)
COMMON = {"common.md": cfg(global_suffix=get("global")) + tasks(user=USER, plain=get("plain"))}


def use(name, more=""):
    return f"- {{use: common.md::user, with: {{name: {name}{more}}}}}"


def test_use_runs_the_whole_task_and_its_suffix_after_the_users_own(run, lab):
    body = fence("", f"{use('a')}\n{use('b')}\n- use: common.md::plain")
    run({**COMMON, "a.star.md": cfg(item_suffix=get("item")) + fence("suffix", get("own")) + body}).passes()
    assert lab.paths == [
        "check/a",
        "make/a",
        "check/b",
        "make/b",
        "plain",
        "own",
        "undo/make/b/b",
        "undo/make/a/a",
        "item",
    ]


def test_a_used_tasks_rule_counts_and_its_suffix_runs_when_it_fails(run, lab):
    run({**COMMON, "a.star.md": fence("", use("a", ", status: 201"))}).fails(
        "eq 200, but it is 201", "used at a.star.md"
    )
    assert lab.paths[-1] == "undo/make/a/a"


@pytest.mark.parametrize("level", ["item", "round", "loop"])
def test_the_suffix_of_a_task_used_by_a_hook_follows_that_hooks_suffix(run, lab, level):
    hooks = {f"{each}_suffix": get(each) for each in ("item", "round", "loop")}
    run({**COMMON, "a.star.md": cfg(**hooks, **{f"{level}_prefix": use("a")}) + get("body")}).passes()
    assert lab.paths[lab.paths.index(level) + 1] == "undo/make/a/a"


def test_a_used_suffix_never_takes_another_uses_id_or_a_later_value(run, lab):
    steps = "- template_vars: {name: a}\n  use: common.md::user\n- template_vars: {name: b}\n  sleep: 0\n- use: common.md::gone"
    gone = fence("suffix", "request: {method: DELETE, url: '/gone{{ id }}'}") + get(
        "x", "extract: {id: response.body_json.no}"
    )
    run({"common.md": tasks(user=USER, gone=gone), "a.star.md": fence("", steps)}).fails("`id` was never extracted")
    assert lab.paths == ["check/a", "make/a", "x", "undo/make/a/a"]


@pytest.mark.parametrize("concurrency", [1, 3])
def test_use_with_foreach_makes_three_and_deletes_them(run, lab, concurrency):
    steps = f"""
        - use: common.md::user
          foreach: [a, b, c]
          concurrency: {concurrency}
          with: {{name: "{{{{ item }}}}"}}
          extract: {{ids: vars.id, statuses: response.status}}
          asserts: [summary.total == 3]
        - request: {{url: /all}}
          asserts: ['vars.ids == ["/make/a", "/make/b", "/make/c"]', 'vars.statuses == [200, 200, 200]']
    """
    run({**COMMON, "a.star.md": fence("", steps)}).passes()
    assert sorted(lab.paths[-3:]) == [f"undo/make/{name}/{name}" for name in "abc"]
    run.again("--starmap-validate").says("1 valid")


def test_a_failure_among_used_items_names_it_and_the_made_ones_are_deleted(run, lab):
    step = "{use: common.md::user, foreach: [200, 500, 200], with: {name: 'n{{ item }}', status: '{{ item }}'}}"
    run({**COMMON, "a.star.md": fence("", step)}).fails("1 of 3 items failed", "answered 500", "in items.1")
    assert lab.paths[-2:] == ["undo/make/n500/n500", "undo/make/n200/n200"]


def test_use_reads_variables_without_a_request(run):
    helper = fence("", "security: {kind: md5, input_value: a, output: digest}\ntemplate_vars: {n: 3}")
    step = "use: ::helper\nextract: {three: vars.n}\nasserts: [vars.three == 3, vars.digest|len == 32]"
    run(tasks(helper=helper, user=fence("", step))).passes()


def test_collect_joins_every_runs_values(starmap, lab):
    keys = {"collect": {"all": "response.body_json.count", "pairs": "response.body_json.path|split:/"}}
    result = starmap.request({"url": "/p"}, while_="response.body_json.count < 3", **keys)
    assert result["extract"] == {"all": [1, 2, 3], "pairs": ["", "p"] * 3}
    with pytest.raises(AssertionError, match=r"\[4, 5\]"):
        starmap.request(
            {"url": "/p"}, while_="response.body_json.count < 5", asserts=["vars.all not_contains 5"], **keys
        )


def test_a_polls_failed_tries_are_not_collected(starmap, lab):
    keys = {
        "collect": {"all": "response.body_json.count"},
        "poll": {"interval": 0},
        "while_": "response.body_json.count < 3",
    }
    assert starmap.request({"url": "/p?fail=1"}, **keys)["extract"] == {"all": [2, 3]}


@pytest.mark.parametrize("value", [None, "", []])
def test_in_a_suffix_a_null_or_empty_alias_was_never_extracted(run, lab, value):
    suffix = "- request: {method: DELETE, url: /things, params: {id: '{{ id }}'}}\n- request: {url: '/note{{ note }}', params: {a: 1}}"
    body = get(
        f"a?json={json.dumps({'id': value})}", "extract: {id: response.body_json.id}", "template_vars: {note: s}"
    )
    run(fence("suffix", suffix) + body).passes().says("1 skipped in cleanup", "`id` is")
    assert lab.paths == ["a", "notes"]


def test_a_suffix_passes_over_the_null_ids_of_a_list(run, lab):
    suffix = fence("suffix", "foreach: '{{ ids }}'\nrequest: {method: DELETE, url: '/undo/{{ item }}'}")
    run(suffix + get("a?json=[1,null,2]", "extract: {ids: response.body_json}")).passes().says("1 of 3 items")
    assert lab.paths == ["a", "undo/1", "undo/2"]


def test_fail_fast_lets_the_items_with_an_extract_finish(run, lab):
    suffix = fence("suffix", "foreach: '{{ ids }}'\nrequest: {method: DELETE, url: '/undo{{ item }}'}")
    body = """
        foreach: ["a?delay=0.3", "b?delay=0.3", "c?status=500&json={}", "d"]
        concurrency: 3
        request: {method: POST, url: "/{{ raw(item) }}"}
        extract: {ids: response.body_json.path}
    """
    run(suffix + fence("", body)).fails("1 of 4 items failed, and 1 did not finish")
    assert lab.paths[3:] == ["undo/a", "undo/b"]


def test_the_suffix_of_starmap_setup_runs_after_the_last_test(run, lab):
    setup = fence("suffix", get("logout{{ session }}")) + fence(
        "", f"{use('a')}\n- {get('login')}\n  extract: {{session: response.body_json.path}}"
    )
    python = "def test_it(starmap):\n    starmap.request({'url': '/python{{ session }}'})"
    files = {**COMMON, "setup.md": tasks(login=setup), "a.star.md": get("a"), "test_it.py": python}
    run(files, ini="starmap_setup = setup.md::login").passes()
    assert lab.paths[2:] == ["login", "a", "python/login", "logout/login", "undo/make/a/a"]


def test_a_failing_suffix_of_starmap_setup_turns_the_run_red(run):
    files = {"setup.md": tasks(login=fence("suffix", get("out?status=500")) + get("in")), "a.star.md": get("a")}
    run(files, ini="starmap_setup = setup.md::login").fails("answered 500", "1 passed, 1 error")


@pytest.mark.parametrize("ini", ["starmap_setup = setup.md::login", ""], ids=["starmap_setup", "loop_prefix"])
def test_a_failed_login_is_told_once(run, ini):
    text = cfg(loop_prefix=get("in?status=401")) + tasks(**{f"t{n}": get("a") for n in range(20)})
    result = run({"setup.md": tasks(login=get("in?status=401")), "a.star.md": text}, ini=ini).fails("20 errors")
    assert result.out.count("to repeat it:") == 1
    assert "as told under a.star.md::t0" in result.out


def test_templates_in_rows_are_rendered_and_bring_their_needs(run, lab):
    rows = fence("cases", "- {id: carol, who: '{{ token }}', label: '{{ who }}!'}")
    text = tasks(login=get("t", "extract: {token: response.body_json.path}"), as_user=rows + get("x{{ label }}"))
    assert list(run(text, "-k", "as_user").passes().verdicts) == ["login", "as_user[carol]"]
    assert lab.paths == ["t", "x/t!"]
    run(fence("cases", "[{who: '{{ nobody }}'}]") + get("{{ who }}")).fails("`nobody` is undefined")
