// Small parts that the page is built from. Text enters the page only through `el`, as text and never as markup.
"use strict";

const FAILURES = ["failed", "error", "interrupted"];
// Each outcome has a sign of its own, so that colour is never the only clue.
const SIGNS = {
  failed: "✕", error: "!", interrupted: "■", unchecked: "?", retried: "↻", xpassed: "↑", xfailed: "↓",
  skipped: "–", passed: "✓",
};

// Make an element. `name` may carry classes, as in "span.tag.warm". Children that are false or null are left out.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function button(name, label, onClick) {
  const element = el(name, label);
  element.addEventListener("click", onClick);
  return element;
}

const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds >= 60) return `${Math.floor(Math.round(seconds) / 60)} min ${Math.round(seconds) % 60} s`;
  if (seconds >= 0.9995) return `${+seconds.toFixed(seconds >= 10 ? 1 : 2)} s`;
  return `${+(seconds * 1000).toFixed(seconds >= 0.01 ? 0 : 1)} ms`;
}

function sign(outcome) {
  const attributes = { role: "img", "aria-label": outcome, title: outcome };
  return withAttributes(el(`span.sign.${outcome}`, SIGNS[outcome] ?? "–"), attributes);
}

// A <details> whose content is made when it first opens, which is what keeps a run of 10,000 tests quick.
function foldable(name, summary, content, isOpen = false) {
  const details = el(name, summary);
  const fill = () => details.open && details.children.length === 1 && details.append(content());
  details.addEventListener("toggle", fill);
  details.open = isOpen;
  fill();
  return details;
}

// A list that draws `size` entries at a time.
function paged(entries, size, noun, draw) {
  const list = el("div.list");
  let shown = 0;
  const more = button("button.more", "", () => showMore()[0].querySelector("summary")?.focus());
  function showMore() {
    const added = entries.slice(shown, shown + size).map((entry, index) => draw(entry, shown + index));
    shown += added.length;
    more.textContent = `Show ${number(Math.min(size, entries.length - shown))} more of ${counted(entries.length, noun)}`;
    list.append(...added, more);
    if (shown === entries.length) more.remove();
    return added;
  }
  showMore();
  return list;
}

// Preformatted text. It takes focus, so that the keyboard can scroll it.
function pre(name, ...children) {
  return withAttributes(el(name, ...children), { tabindex: 0 });
}

// Lay out one line of JSON on many. Going by its tokens keeps every digit, and works on a body that was cut short.
function indentedJson(line) {
  let depth = 0;
  const newline = () => "\n" + "  ".repeat(Math.min(Math.max(depth, 0), 20));
  return line.replace(/"(?:[^"\\]|\\.)*(?:"|\\?$)|\[\]|\{\}|[{[]|[}\]]|, /g, (token) => {
    if (token === "{" || token === "[") depth += 1;
    else if (token === "}" || token === "]") depth -= 1;
    else if (token !== ", ") return token;
    return "}]".includes(token) ? newline() + token : token.trim() + newline();
  });
}

function copyButton(text, source) {
  const element = button("button.copy", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      element.textContent = "Copied";
    } catch {
      // A page that came over plain HTTP has no clipboard.
      getSelection().selectAllChildren(source);
      element.textContent = "Selected";
    }
  });
  return element;
}

function histogram({ edges, passed, failed, percentiles }) {
  const tallest = Math.max(...passed.map((count, bin) => count + failed[bin]));
  const time = (milliseconds) => duration(milliseconds / 1000);
  const column = (count, outcome) => {
    const part = el(`i.${outcome}`);
    part.style.height = `${(100 * count) / tallest}%`;
    return count > 0 && part;
  };
  const bins = passed.map((count, bin) => {
    const title = `${time(edges[bin])} to ${time(edges[bin + 1])}: ${number(count)} passed, ${number(failed[bin])} failed`;
    return withAttributes(el("span", column(failed[bin], "failed"), column(count, "passed")), { title });
  });
  const figures = Object.entries(percentiles).map(([name, value]) => `${name} ${time(value)}`);
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => el("span", time(edges[Math.round(part * passed.length)])));
  return el(
    "figure.histogram",
    el("figcaption", el("h4", "latency of the items"), figures.map((figure) => el("span", figure))),
    withAttributes(el("div.bins", bins), { role: "img", "aria-label": `Histogram: ${figures.join(", ")}` }),
    el("div.edges", ticks),
  );
}
