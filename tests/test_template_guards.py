"""Text is never true by accident, and an empty value never changes what a request acts on."""

from decimal import Decimal

import pytest
from harness import tasks

TEXTS = {"off": "False", "no": " no", "zero": "0", "on": "yes", "name": "Ada", "blank": "", "rows": [{"a": "0"}]}


@pytest.mark.parametrize(
    "expression",
    [
        "not off", "1 if no else 2", "zero and 1", "off or 1", "not (name and off)", "off == false", "on != true", "off is false", "zero != 0",
        "zero in [0, 1]", "[off] | select | list", "rows | rejectattr('a') | list", "rows | selectattr('a', 'eq', 0) | list",
    ],
)  # fmt: skip
def test_text_in_a_condition_is_an_error_that_shows_the_filter(refused, expression):
    told = refused({"url": "/a", "json": [f"{{{{ {expression} }}}}"]}, template_vars=TEXTS)
    assert "`| bool`" in told or "`| int`" in told


def test_bool_reads_text_and_other_text_keeps_its_truth(starmap, refused):
    values = "{{ [off | bool, no | bool, zero | bool, blank | bool, none | bool, not on | bool, not name, name == 0, off == 'x', (blank or off) != off] }}"
    assert starmap.render({"url": "/a", "json": values}, template_vars=TEXTS)["request"]["json"] == [False] * 10
    assert "neither true nor false" in refused({"url": "/a", "json": "{{ name | bool }}"}, template_vars=TEXTS)


def test_a_template_orders_text_as_a_check_does(starmap, refused):
    earlier = "{{ '2027-01-04T11:30:00+02:00' < '2027-01-04T10:00:00Z' }}"
    assert starmap.render({"url": "/a", "json": [earlier]})["request"]["json"] == [True]
    assert "|float" in refused({"url": "/a", "json": ["{{ '9' > '10' }}"]})


def test_a_decimal_from_python_keeps_its_digits(starmap, lab):
    starmap.request({"url": "/a", "json": [Decimal("2936.23380448434092597"), Decimal("1.10"), Decimal(3)]})
    assert lab.seen[0]["body"] == "[2936.23380448434092597,1.10,3]"


def test_a_flag_from_the_command_line(run, lab):
    whens = {"plain": "env.flag", "negated": "not env.flag", "read": "not env.flag | bool"}
    text = tasks(
        **{
            name: f'```yaml\n- {{request: {{url: /{name}}}, when: "{{{{ {when} }}}}"}}\n- request: {{url: /end}}\n```'
            for name, when in whens.items()
        }
    )
    assert run(text, "--starmap-env=flag=False").fails("| bool").verdicts == {
        "plain": "PASSED",
        "negated": "FAILED",
        "read": "PASSED",
    }
    assert lab.paths == ["end", "read", "end"]


LOSING = [
    {"url": "/things", "params": {"id": "{{ id }}"}}, {"url": "/things", "params": {"id": ["{{ id }}"]}}, {"url": "/things", "params": "{{ {'id': id} }}"},
    {"url": "/things", "params": {"id": "{{ id }}{{ id }}"}}, {"url": "/things?id={{ id }}"}, {"url": "/things?{{ urlencode({'id': id}) }}"}, {"url": "{{ path }}"},
    {"url": "/api{{ path }}/x"}, {"url": "{{ path | lower }}"}, {"url": "{{ path.rstrip('/') }}"}, {"url": "{{ '/things/' ~ id }}"}, {"url": "{{ '/things/' + id | string }}"},
    {"url": "{{ '/things/%s' % id }}"}, {"url": "{{ '/things/%s/x' | format(id) }}"}, {"url": "{{ '/things/{}'.format(id) }}"}, {"url": "{{ '/things/{i}.json'.format(i=id) }}"},
    {"url": "{{ ['/things', id] | join('/') }}"}, {"url": "{{ '/'.join(['/things', id | trim]) }}"}, {"url": "/things/{{ urlencode(id) }}"}, {"url": "{{ '/things/ID' | replace('ID', id) }}"},
    {"url": "/things", "params": {"q": "{{ id }}*"}}, {"url": "/things?q=owner:{{ id }}"}, {"url": "/carts/1", "params": {"item": "{{ id }}"}},
    {"url": "/things", "params": {"force": True, "of": "{{ id or null }}"}},
]  # fmt: skip


@pytest.mark.parametrize("request_fields", LOSING, ids=str)
def test_a_change_never_loses_its_target(starmap, refused, lab, request_fields):
    def keys(value):
        return {"template_vars": {"id": value, "path": "/things/{{ id }}"}}

    for method, value in (("DELETE", ""), ("put", None), ("PATCH", "")):
        assert "StarmapError" in refused({"method": method, **request_fields}, **keys(value))
    assert lab.seen == []
    starmap.request({"method": "DELETE", **request_fields}, **keys("7"))
    assert "7" in lab.seen[0]["target"]


@pytest.mark.parametrize(
    "request_fields",
    [
        {"url": "/carts/{{ 7 }}", "params": {"item": "{{ nil }}"}}, {"url": "/{{ 'things' }}", "params": {"title": "{{ nil }}"}}, {"url": "/things", "params": {"title": "{{ unset | default(null) }}"}},
        {"url": "/things", "params": {"force": True, "title": "{{ nil }}"}}, {"url": "/things", "form": {"title": "{{ nil }}"}}, {"url": "{{ env.base_url }}{{ '' }}"},
    ],
    ids=str,
)  # fmt: skip
def test_no_param_is_taken_for_a_mere_option(refused, lab, request_fields):
    assert "is empty or null" in refused({"method": "DELETE", **request_fields}, template_vars={"nil": None})
    assert lab.seen == []


def test_inherited_params_are_guarded_too(run, lab):
    text = tasks(
        step="```yaml\ntemplate_vars: {id: null, team: a}\nenv: {params: {id: '{{ id }}'}}\nrequest: {method: DELETE, url: /a}\n```",
        run="```yaml\ntemplate_vars: {team: ''}\nrequest: {method: DELETE, url: /a}\n```",
        removed="request: {method: DELETE, url: /kept, params: {team: null}}",
    )
    run("```cfg\nenv: {http: {params: {team: '{{ team }}'}}}\n```\n" + text).fails(
        "`params.id` is empty or null", "`params.team` is empty or null"
    )
    assert lab.paths == ["kept"]


@pytest.mark.parametrize(
    ("request_fields", "target"),
    [
        ({"method": "GET", "url": "{{ '/a/' ~ blank }}", "params": {"q": "{{ none }}"}}, "/a/"), ({"url": "{{ blank ~ '/a/1' ~ blank }}"}, "/a/1"),
        ({"url": "{{ '/a/' ~ raw(blank) }}", "params": {"q": "{{ raw(blank) }}", "n": "{{ 0 }}", "e": "", "gone": None}}, "/a/?q=&n=0&e="),
        ({"url": "/a/{{ urlencode(odd) }}?q={{ urlencode(odd) }}"}, "/a/x%2Fy%20%25?q=x%2Fy%20%25"), ({"url": "/a/{{ odd | urlencode }}"}, "/a/x/y%20%25"),
        ({"url": "/a/{{ 'b/' ~ urlencode(odd) }}"}, "/a/b/x%2Fy%20%25"), ({"url": "/a?q={{ urlencode({'b': 1}) }}"}, "/a?q=b%3D1"),
    ],
    ids=str,
)  # fmt: skip
def test_what_is_meant_is_sent_and_encoded_once(starmap, lab, request_fields, target):
    starmap.request({"method": "DELETE", **request_fields}, template_vars={"blank": "", "nil": None, "odd": "x/y %"})
    assert lab.seen[0]["target"] == target
