// The page: totals and filters, then the failures, the waterfall and the API coverage.

const run = JSON.parse(document.getElementById("run").textContent);
const UNFOLDED_UP_TO = 60;
const ORDERS = { "Run order": () => 0, "Slowest first": (a, b) => b.seconds - a.seconds };
const filter = { outcomes: new Set(), text: "", order: "Run order" };
const results = el("div");
const matchCount = withAttributes(el("span.quiet"), { role: "status" });

for (const test of run.tests) {
  const [file, ...rest] = test.id.split("::");
  test.file = file;
  test.name = rest.join("::") || file;
}

function textsIn(value) {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(textsIn) : [];
}

function matches(test) {
  if (filter.outcomes.size && !filter.outcomes.has(test.outcome)) return false;
  if (!filter.text) return true;
  test.text ??= textsIn(test).join("\n").toLowerCase();
  return test.text.includes(filter.text);
}

function verdict() {
  const ran = run.tests.filter((test) => !test.is_uncollected);
  const count = (outcomes) => ran.filter((test) => outcomes.includes(test.outcome)).length;
  const [failed, passed, all] = [count(FAILURES), count(["passed"]), ran.length];
  const broken = run.tests.filter((test) => test.is_uncollected && test.outcome === "error").length;
  const troubles = [
    failed && `${number(failed)} of ${counted(all, "test")} failed`,
    broken && `${counted(broken, "file")} could not be collected`,
  ];
  if (failed || broken) return ["failed", troubles.filter(Boolean).join(", and ")];
  if (!run.is_complete) return ["interrupted", "The run did not end well"];
  if (!all) return ["skipped", "No tests ran"];
  if (passed === all) return ["passed", all === 1 ? "The test passed" : `All ${number(all)} tests passed`];
  const outcome = count(["unchecked"]) ? "unchecked" : passed ? "passed" : "skipped";
  return [outcome, `${number(passed)} of ${counted(all, "test")} passed, and none failed`];
}

function header() {
  const [outcome, sentence] = verdict();
  const started = new Date(run.started * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  return el(
    "header",
    el("h1", sign(outcome), sentence),
    el("p.quiet", [run.title, duration(run.seconds), started, ...run.facts].join("  ·  ")),
    run.notices.map((notice) => el("p.notice", notice)),
  );
}

function outcomeFilter(outcome, count) {
  const chip = button("button.chip", [sign(outcome), el("b", number(count)), ` ${outcome}`], () => {
    if (!filter.outcomes.delete(outcome)) filter.outcomes.add(outcome);
    chip.setAttribute("aria-pressed", filter.outcomes.has(outcome));
    showResults();
  });
  chip.firstChild.setAttribute("aria-hidden", true);
  return withAttributes(chip, { "aria-pressed": false, "data-outcome": outcome });
}

function textFilter() {
  const label = "Filter by any text";
  const input = withAttributes(el("input"), { type: "search", placeholder: `${label}  ( / )`, "aria-label": label });
  let waiting;
  input.addEventListener("input", () => {
    filter.text = input.value.trim().toLowerCase();
    clearTimeout(waiting);
    waiting = setTimeout(showResults, 120);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
  });
  return input;
}

function toolbar() {
  const byOutcome = Map.groupBy(run.tests, (test) => test.outcome);
  const outcomes = [...new Set([...Object.keys(SIGNS), ...byOutcome.keys()])].filter((each) => byOutcome.has(each));
  const order = withAttributes(el("select", Object.keys(ORDERS).map((name) => el("option", name))), { "aria-label": "Order" });
  order.addEventListener("change", () => {
    filter.order = order.value;
    showResults();
  });
  const chips = outcomes.map((outcome) => outcomeFilter(outcome, byOutcome.get(outcome).length));
  return withAttributes(el("nav.toolbar", chips, matchCount, textFilter(), order), { "aria-label": "Filters" });
}

function failure(test, isOpen) {
  const lines = (test.message ?? "").split("\n");
  const cause = lines.find((line) => line.startsWith("E "))?.slice(1) ?? lines[0];
  const head = el("summary", sign(test.outcome), el("span.id", test.id), el("span.cause", cause.trim()));
  return foldable("details.failure", head, () => testContent(test), isOpen);
}

function showResults() {
  const tests = run.tests.filter(matches);
  const failed = tests.filter((test) => FAILURES.includes(test.outcome));
  const isFiltered = filter.text !== "" || filter.outcomes.size > 0;
  matchCount.textContent = isFiltered ? `${number(tests.length)} of ${number(run.tests.length)} shown` : "";
  const failures = paged(failed, 20, "failure", (test) => failure(test, failed.length === 1));
  const timed = tests.filter((test) => !(test.is_uncollected && test.outcome === "error"));
  const timeline = timed.length > 0 && waterfall(timed, ORDERS[filter.order], timed.length <= UNFOLDED_UP_TO);
  results.replaceChildren(
    el(
      "div",
      failed.length > 0 && el("section.failures", el("h2", "Failures"), failures),
      timeline && el("section.timeline", el("h2", "Timeline"), timeline),
      isFiltered && !tests.length && el("p.quiet", "No test matches."),
    ),
  );
}

function meter(seen, all, noun) {
  const filled = el("i");
  filled.style.width = `${(100 * seen) / Math.max(all, 1)}%`;
  return el("span.tally", el("span.meter", filled), `${number(seen)} of ${number(all)} ${noun}`);
}

function operationRow({ name, answered, statuses }) {
  const codes = Object.entries(statuses).map(([status, isSeen]) =>
    withAttributes(el(isSeen ? "span.status.seen" : "span.status", isSeen && "✓ ", status), { title: isSeen ? "seen" : "not seen" }),
  );
  const mark = withAttributes(sign(answered ? "passed" : "skipped"), { "aria-label": answered ? "called" : "not called" });
  mark.removeAttribute("title");
  return el(answered ? "li" : "li.quiet", mark, el("code", name), el("span.statuses", codes));
}

function coverage({ name, operations, accepted }) {
  const statuses = operations.flatMap((operation) => Object.values(operation.statuses));
  const head = el(
    "summary",
    el("span.id", name),
    meter(operations.filter((operation) => operation.answered).length, operations.length, "operations"),
    meter(statuses.filter(Boolean).length, statuses.length, "statuses"),
  );
  const unchecked = accepted.map((entry) => el("li.quiet", "Left unchecked by accept:", el("code", entry)));
  const content = () => el("ul.operations", operations.map(operationRow), unchecked);
  return foldable("details.document", head, content, operations.length <= 30);
}

const page = el(
  "main",
  header(),
  run.tests.length > 0 && toolbar(),
  results,
  run.coverage.length > 0 && el("section.coverage", el("h2", "OpenAPI coverage"), el("div.list", run.coverage.map(coverage))),
);
showResults();
document.querySelector("main").replaceWith(page);
