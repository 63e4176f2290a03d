"""The HTML report, in Chromium."""

import json
import os
import subprocess
import sys

import pytest
from browser import chromium
from demo.background import Background
from harness import get, tasks
from lab import Lab

MARKUP = '</script><!--<script><img src="http://127.0.0.1:9/x" onerror="window.ran = 1">'
API = {"openapi": "3.1.0", "paths": {path: {"get": {"responses": {"200": {}, "404": {}}}} for path in ("/a", "/b")}}
FILES = {
    "a.star.md": tasks(
        checked="request: {url: /a, openapi: api.json}",
        markup=f"request: {{url: /mirror, body: {json.dumps(MARKUP)}}}\nresponse.body_text == tidy",
        polled=get("p?fail=2", "poll: {timeout: 30, interval: 0.01}"),
        batch="foreach: '{{ range(30) }}'\n" + get("b"),
        wrong='request: {url: /mirror, body: \'{"sum": 2936.23380448434092597, "tags": ["needle"]}\'}\nresponse.status == 201',
    ),
    "rows.star.md": f"# name: row\n# cases: {[{'n': n} for n in range(230)]}\nsleep: 0",
    "api.json": json.dumps(API),
}
# The contrast of each piece of text with what lies behind it, by WCAG's formula.
LEAST_CONTRAST = """(() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => c / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (each) => (each ? [...behind(each.parentElement), getComputedStyle(each).backgroundColor] : []);
  const hasText = (each) => [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  return [...document.querySelectorAll("main *:not(option)")].filter(hasText).map((each) => {
    const ratio = light([getComputedStyle(each).color]) / light(behind(each));
    return [Math.max(ratio, 1 / ratio), each.className];
  }).sort((a, b) => a[0] - b[0])[0];
})()"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with Background() as background:
        url = f"http://127.0.0.1:{background.serve_app(Lab().app)}"
        command = [sys.executable, "-m", "pytest", "-p", "starmap", f"--starmap-env=base_url={url}"]
        environ = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run([*command, "--starmap-html=page.html"], cwd=folder, env=environ, capture_output=True)
    assert b"2 failed, 233 passed" in done.stdout, done.stdout.decode()
    return folder / "page.html"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def tab(browser, report):
    browser.open(report)
    yield browser
    assert browser.heard("Runtime.exceptionThrown") + browser.heard("Log.entryAdded") == []
    asked = {event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")}
    assert asked <= {report.as_uri(), "data:,"}


def test_failures_come_first_and_open_at_the_step_that_failed(tab):
    assert tab.texts("h1, h2") == ["✕2 of 235 tests failed", "Failures", "Timeline", "OpenAPI coverage"]
    assert tab.texts(".failure .cause")[1] == "AssertionError: response.status eq 201, but it is 200"
    tab.unfold(".failure")
    assert "response.status == 201" in tab.texts(".blamed")[1]
    assert any('{\n  "sum": 2936.23380448434092597,\n  "tags": [\n    "needle"' in text for text in tab.texts("pre"))
    assert tab.texts(".tally") == ["1 of 2 operations", "1 of 4 statuses"]


def test_a_servers_markup_is_text(tab):
    tab.unfold(".failure")
    assert any(MARKUP in text for text in tab.texts(".detail pre"))
    assert tab.run("[window.ran ?? 0, document.images.length, document.scripts.length]") == [0, 0, 2]


def test_the_waterfall_shows_order_polls_and_latencies(tab):
    tab.unfold(".file:nth-of-type(1), .file:nth-of-type(1) details")
    lefts = tab.run("[...document.querySelectorAll('.test > summary .whole')].map(i => i.getBoundingClientRect().left)")
    assert len(lefts) == 5 and lefts == sorted(lefts) and lefts[0] < lefts[-1]
    assert tab.texts(".test > summary .tag") == ["polled 3×", "30 items"]
    assert len(tab.texts(".test > summary i.retried")) == 2
    assert tab.run("Math.max(...[...document.querySelectorAll('.bins i')].map(i => i.offsetHeight))") > 50


def test_all_of_it_works_by_keyboard(tab):
    def focused():
        return tab.run("document.activeElement.textContent")

    tab.press("Tab", " ")
    assert (focused(), tab.texts(".test .title")) == ("✕2 failed", ["markup", "wrong"])
    tab.press("Enter", "/", *"NEEDLE")
    tab.until("document.querySelector('[role=status]').textContent == '1 of 235 shown'")
    tab.press("Tab", "Tab")
    assert "a.star.md::wrong" in focused()
    tab.press("Enter")
    assert tab.run("document.querySelector('.failure').open") is False

    tab.run("document.querySelector('input').select()")
    tab.press(*"row[")
    tab.until("document.querySelector('[role=status]').textContent == '230 of 235 shown'")
    tab.press("Tab", "Tab", "Enter")
    tab.until("document.querySelectorAll('.test').length == 200")
    tab.run("document.querySelector('.more').focus()")
    tab.press("Enter")
    assert len(tab.texts(".test")) == 230 and "row[201]" in focused()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_can_be_read_in_both_schemes_and_on_a_phone(tab, report, scheme):
    tab.open(report, scheme, size=(390, 800))
    tab.unfold(".failure, .file:nth-of-type(1), .file:nth-of-type(1) .test")
    ratio, culprit = tab.run(LEAST_CONTRAST)
    assert ratio >= 4.5, culprit
    is_dark = tab.run("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")
    assert (is_dark, tab.run("document.documentElement.scrollWidth")) == (scheme == "dark", 390)


def test_without_scripts_the_failures_still_show(tab, report):
    tab.open(report, scripts=False)
    assert tab.texts("h2") == ["a.star.md::markup", "a.star.md::wrong"]
    assert "2 failed, 233 passed" in tab.texts("h1")[0]
