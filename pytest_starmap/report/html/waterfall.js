// The waterfall: files, their tests, and the tests' steps. What is too short for the ruler above it gets one of its
// own, so that a request of 5 ms can still be seen in a run of an hour.

const FINEST = 1 / 300; // of a track's width, which is about two pixels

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

// A stretch of time, made a little longer so that its quarters are round numbers.
function rounded({ start, seconds }) {
  const quarter = Math.max(seconds / 4, 0.0001);
  const power = 10 ** Math.floor(Math.log10(quarter));
  return { start, seconds: 4 * power * [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].find((step) => step * power >= quarter * 0.999) };
}

// The scale on which to draw `part`, and its ruler if that scale is not the `outer` one.
function zoomed(part, outer, noun) {
  if (outer && part.seconds > outer.seconds / 6) return [outer, null];
  const scale = rounded(part);
  const label = `${noun}, zoomed in from ${duration(Math.max(part.start - run.started, 0))}`;
  return [scale, part.seconds > 0 && ruler(scale, outer ? label : noun)];
}

const share = (seconds, scale) => `${(100 * seconds) / scale.seconds}%`;
const barOf = (test) => [test.started, test.seconds, test.outcome];
// A test that was skipped has no place in time: pytest comes to it when the rest of its file may be long done.
const barsOf = (tests) => tests.filter((test) => test.outcome !== "skipped" || test.rows).map(barOf);
const stepBars = (test) => (test.rows ?? []).flatMap((row) => row.bars);

function bar(name, [started, seconds, outcome], scale) {
  const element = el(`${name}.${outcome}`);
  element.style.left = `min(${share(started - scale.start, scale)}, 100% - 3px)`;
  element.style.width = share(seconds, scale);
  return element;
}

// Join the bars that are too small to be told apart. Those that passed come first, so that the others lie on top.
function joined(bars, scale) {
  const finest = FINEST * scale.seconds;
  const kept = [];
  const rank = (outcome) => (outcome === "passed" ? "" : outcome);
  const ordered = bars.toSorted((a, b) => rank(a[2]).localeCompare(rank(b[2])) || a[0] - b[0]);
  for (const [started, seconds, outcome] of ordered) {
    const last = kept.at(-1);
    if (last?.[2] === outcome && started + seconds < last[0] + last[1] + finest) {
      last[1] = Math.max(last[1], started + seconds - last[0]);
    } else {
      kept.push([started, seconds, outcome]);
    }
  }
  return kept;
}

// A pale bar for the whole, and on it a solid one for each part.
function track(whole, parts, scale) {
  const bars = [whole && bar("i.whole", whole, scale), ...joined(parts, scale).map((part) => bar("i", part, scale))];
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

function sourceBlock(at, lines, isWide) {
  const drawn = lines.map(([line, text, isBlamed]) => el(isBlamed ? "span.blamed" : "span", el("b", line), text, "\n"));
  return el(isWide ? "section.wide" : "section", el("h4", at), pre("pre.source", drawn));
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
    source.length > 0 && sourceBlock(row.at, source, !listed.length),
    listed.length > 0 && el("section", el("h4", "checks"), el("ul.checks", listed)),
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

function testContent(test, outerScale) {
  const [scale, ownRuler] = zoomed(extent(stepBars(test)), outerScale, "steps");
  const hasFailed = FAILURES.includes(test.outcome);
  const message = test.message && failureText(test.message);
  // A step that failed tells all that the message does, and more.
  const isTold = test.rows?.some((row) => row.ending === "failed" && (row.detail || row.rows));
  return el(
    "div.inner",
    (test.notes ?? []).map((note) => el("p.note", note)),
    !(hasFailed && isTold) && message,
    ownRuler,
    stepRows(test, scale, hasFailed),
    hasFailed && isTold && message && foldable("details.plain", el("summary", "As the terminal told it"), () => message),
    !message && !test.rows?.length && !test.left_out && el("p.quiet", "No steps ran."),
  );
}

function testRow(test, scale) {
  const steps = stepBars(test);
  const own = barsOf([test]);
  const drawn = steps.length ? track(barOf(test), steps, scale) : track(null, own, scale);
  const head = rowHead(test.outcome, test.name, test.tags ?? [], own.length ? test.seconds : null, drawn);
  return foldable("details.test", head, () => testContent(test, scale));
}

function fileRow(file, scale, isOpen) {
  const bars = barsOf(file.tests);
  const outcome = [...FAILURES, "unchecked", "passed"].find((each) => file.outcomes.has(each)) ?? file.tests[0].outcome;
  const failed = file.tests.filter((test) => FAILURES.includes(test.outcome)).length;
  const tally = failed ? `${number(failed)} of ${number(file.tests.length)} failed` : counted(file.tests.length, "test");
  const tags = [tally, ...new Set(file.tests.flatMap((test) => test.worker ?? []))].slice(0, 3);
  const drawn = track(bars.length > 0 && [file.start, file.seconds, outcome], bars, scale);
  const content = () => {
    const [ownScale, ownRuler] = zoomed(file, scale, "tests");
    return el("div.inner", ownRuler, paged(file.tests, 200, "test", (test) => testRow(test, ownScale)));
  };
  return foldable("details.file", rowHead(outcome, file.name, tags, file.seconds, drawn), content, isOpen);
}

// `order` sorts both the files and the tests in each. `opens` says whether the files start unfolded.
function waterfall(tests, order, opens) {
  const files = [...Map.groupBy(tests, (test) => test.file)].map(([name, own]) => ({
    name,
    tests: own.sort(order),
    outcomes: new Set(own.map((test) => test.outcome)),
    ...extent(barsOf(own)),
  }));
  const scale = rounded(extent([[run.started, run.seconds], ...barsOf(tests)]));
  const rows = paged(files.sort(order), 100, "file", (file) => fileRow(file, scale, opens));
  return el("div.waterfall", ruler(scale, "files, tests and steps"), rows);
}
