// The waterfall: files, their tests, and the tests' steps. Each level has a ruler of its own, so that a request of
// 5 ms can still be seen in a run of an hour.

const MOST_BARS = 400;

// The time that some bars cover. A bar is [started, seconds, outcome].
function extent(bars) {
  let start = Infinity;
  let end = -Infinity;
  for (const [started, seconds] of bars) {
    start = Math.min(start, started);
    end = Math.max(end, started + seconds);
  }
  return bars.length ? { start, seconds: end - start } : { start: 0, seconds: 0 };
}

const share = (seconds, scale) => `${(100 * seconds) / Math.max(scale.seconds, 0.0001)}%`;
const barOf = (test) => [test.started, test.seconds, test.outcome];
const stepBars = (test) => (test.rows ?? []).flatMap((row) => row.bars);

function bar(name, [started, seconds, outcome], scale) {
  const element = el(`${name}.${outcome}`);
  element.style.left = `min(${share(started - scale.start, scale)}, 100% - 3px)`;
  element.style.width = share(seconds, scale);
  return element;
}

// A pale bar for the whole, and on it a solid one for each part.
function track(whole, parts, scale) {
  if (parts.length > MOST_BARS) {
    const stride = Math.ceil(parts.length / MOST_BARS);
    const notable = parts.filter((part) => part[2] !== "passed").slice(0, MOST_BARS);
    parts = [...parts.filter((_, index) => index % stride === 0), ...notable];
  }
  const bars = [whole && bar("i.whole", whole, scale), ...parts.map((part) => bar("i", part, scale))];
  return withAttributes(el("span.track", bars), { "aria-hidden": true });
}

function ruler(scale, label) {
  const ticks = [0, 0.25, 0.5, 0.75].map((part) => el("span", part ? duration(part * scale.seconds) : "0"));
  const line = el("div.row.ruler", el("span.name", label), el("span.time"), el("span.ticks", ticks));
  return withAttributes(line, { "aria-hidden": true });
}

function rowHead(outcome, title, tags, seconds, drawn) {
  const name = withAttributes(el("span.title", title), { title });
  const isWarm = (tag) => /^(polled|\d+ attempts)/.test(tag);
  const labels = tags.map((tag) => el(isWarm(tag) ? "span.tag.warm" : "span.tag", tag));
  const time = el("span.time", seconds !== null && duration(seconds));
  return el("summary.row", el("span.name", sign(outcome), name, labels), time, drawn);
}

function sourceBlock(at, lines) {
  const drawn = lines.map(([line, text, isBlamed]) => el(isBlamed ? "span.blamed" : "span", el("b", line), text, "\n"));
  return el("section", el("h4", at), pre("pre.source", drawn));
}

function exchangeBlock(title, text) {
  const isCommand = title === "to repeat it";
  const lines = text.split("\n").map((line) => (/^(\{"|\[[{["\d])/.test(line) ? indentedJson(line) : line));
  const content = pre("pre", isCommand ? text : lines.join("\n"));
  const heading = el("h4", title, isCommand && copyButton(text, content));
  return el(isCommand || title === "variables" ? "section.wide" : "section", heading, content);
}

function stepDetail(row) {
  const { source, problems, checks, sections } = row.detail;
  const listed = checks.map(([passed, claim]) => el("li", sign(passed ? "passed" : "failed"), el("code", claim)));
  return el(
    "div.detail",
    problems.length > 0 && el("section.wide", pre(`pre.problems.${row.ending}`, problems.join("\n\n"))),
    source.length > 0 && sourceBlock(row.at, source),
    el("section", el("h4", "checks"), listed.length ? el("ul.checks", listed) : el("p.quiet", "None ran.")),
    Object.entries(sections).map(([title, text]) => exchangeBlock(title, text)),
    row.histogram && el("section.wide", histogram(row.histogram)),
  );
}

function stepRows(holder, scale, opensFailures) {
  const rows = holder.rows ?? [];
  const firstFailed = opensFailures && rows.find((row) => row.ending === "failed");
  const leftOut = holder.left_out > 0 && el("p.quiet", `${number(holder.left_out)} more not shown.`);
  return [...rows.map((row) => stepRow(row, scale, row === firstFailed)), leftOut];
}

function stepRow(row, scale, isOpen) {
  const { start, seconds } = extent(row.bars);
  const whole = row.bars.length > 1 && [start, seconds, row.ending];
  const head = rowHead(row.ending, row.title, row.tags, row.bars.length ? seconds : null, track(whole, row.bars, scale));
  const content = () => {
    const lacking = !row.detail && !row.rows && el("p.quiet", `${row.at}. The details were cut to keep the page small.`);
    return el("div.inner", row.detail && stepDetail(row), lacking, stepRows(row, scale, isOpen && !row.detail));
  };
  return foldable("details.step", head, content, isOpen);
}

// A failure as the terminal tells it.
function failureText(message) {
  const lines = message.split("\n").map((line) => el(line.startsWith("E ") ? "span.error" : "span", line, "\n"));
  return pre("pre.message", lines);
}

function testContent(test) {
  const scale = extent(stepBars(test));
  const hasFailed = FAILURES.includes(test.outcome);
  const message = test.message && failureText(test.message);
  // A step that failed tells all that the message does, and more.
  const isTold = test.rows?.some((row) => row.ending === "failed" && (row.detail || row.rows));
  return el(
    "div.inner",
    (test.notes ?? []).map((note) => el("p.note", note)),
    !(hasFailed && isTold) && message,
    scale.seconds > 0 && ruler(scale, `steps, from ${duration(Math.max(scale.start - run.started, 0))} into the run`),
    stepRows(test, scale, hasFailed),
    hasFailed && isTold && message && foldable("details.plain", el("summary", "As the terminal told it"), () => message),
    !message && !test.rows?.length && !test.left_out && el("p.quiet", "No steps ran."),
  );
}

function testRow(test, scale) {
  const steps = stepBars(test);
  const drawn = steps.length ? track(barOf(test), steps, scale) : track(null, [barOf(test)], scale);
  const head = rowHead(test.outcome, test.name, test.tags ?? [], test.seconds, drawn);
  return foldable("details.test", head, () => testContent(test));
}

function fileRow(file, scale, isOpen) {
  const bars = file.tests.map(barOf);
  const outcome = Object.keys(SIGNS).find((each) => file.outcomes.has(each) && (each !== "skipped" || !file.outcomes.has("passed")));
  const failed = file.tests.filter((test) => FAILURES.includes(test.outcome)).length;
  const tally = failed ? `${number(failed)} of ${number(bars.length)} failed` : counted(bars.length, "test");
  const tags = [tally, ...new Set(file.tests.flatMap((test) => test.worker ?? []))].slice(0, 3);
  const drawn = track([file.start, file.seconds, outcome], bars, scale);
  const content = () =>
    el(
      "div.inner",
      ruler(file, `tests, from ${duration(Math.max(file.start - run.started, 0))} into the run`),
      paged(file.tests, 200, "test", (test) => testRow(test, file)),
    );
  return foldable("details.file", rowHead(outcome ?? "skipped", file.name, tags, file.seconds, drawn), content, isOpen);
}

// `order` sorts both the files and the tests in each. `opens` says whether the files start unfolded.
function waterfall(tests, order, opens) {
  const files = [...Map.groupBy(tests, (test) => test.file)].map(([name, own]) => ({
    name,
    tests: own.sort(order),
    outcomes: new Set(own.map((test) => test.outcome)),
    ...extent(own.map(barOf)),
  }));
  const scale = extent([[run.started, run.seconds], ...tests.map(barOf)]);
  const rows = paged(files.sort(order), 200, "file", (file) => fileRow(file, scale, opens));
  return el("div.waterfall", ruler(scale, "files"), rows);
}
