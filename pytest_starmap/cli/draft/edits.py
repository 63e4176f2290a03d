"""The edits that put a draft into the file, and turn its prose into a quote."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from ...errors import Fault
from ...syntax.fences import opener
from ...syntax.meta import Stated
from ...syntax.narrative import would_run
from ...syntax.quotes import is_quoted
from ...syntax.scanner import SEPARATOR
from ..markdown import fence
from ..vocabulary import built_in_toolkit
from .gaps import Gap
from .textfile import Edit


def edits_for(gap: Gap, steps: str) -> list[Edit]:
    """Return the edits that add this YAML to the gap's script."""
    if gap.stated is None:
        return _body_edits(gap, steps)
    return [_hook_edit(gap, gap.stated, steps)]


def placeholder_edits(gap: Gap) -> list[Edit]:
    """Return edits with the least draft there can be. They let a file be judged while some gaps are still open."""
    if any("<!--" in line.rpartition("-->")[2] for line in gap.prose.splitlines()):
        fix = "start the comment on a line of its own"
        raise Fault("prose runs into a comment, which would no longer hide anything in a quote", fix, gap.script.where)
    return edits_for(gap, "request: {url: /}" if gap.needs_action else "asserts: [ok == true]")


def _quoted(lines: Iterable[str]) -> list[str]:
    quote: list[str] = []
    is_fenced = False
    for line in lines:
        # The parser takes a step right below quoted prose for one that a formatter has joined to it.
        if quote and not is_fenced and would_run(line, built_in_toolkit().vocabulary):
            quote.append(">")
        is_fenced ^= opener(line) is not None
        quote.append(line if is_quoted(line) and not is_fenced else f"> {line}" if line.strip() else ">")
    return quote


def _set_apart(gap: Gap, start: int, stop: int, lines: Sequence[str]) -> Edit:
    """Return an edit with blank lines around it, as formatters want them."""
    where = gap.script.where
    above = [""] if where.to(start - 1).text().strip() else []
    below = [""] if where.to(stop).text().strip() else []
    return Edit(start, stop, (*above, *lines, *below))


def _body_edits(gap: Gap, steps: str) -> list[Edit]:
    source = gap.script.where.source
    numbers = sorted({number for passage in gap.passages for number in passage})
    runs = [[n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    place, new = _place_for_steps(gap), fence("yaml", steps).split("\n")
    # Acceptance in a block of its own joins its task. Left alone, the block would be prose that does not run.
    between = range(gap.block.stop, numbers[-1] if numbers else 0)
    edits = [Edit(n, n + 1, ("",)) for n in between if n not in numbers and SEPARATOR.fullmatch(source.lines[n - 1])]
    for run in runs:
        lines = _quoted(source.lines[run[0] - 1 : run[-1]])
        if run[-1] + 1 == place:
            lines, new = [*lines, "", *new], []
        edits.append(_set_apart(gap, run[0], run[-1] + 1, lines))
    return [*edits, _set_apart(gap, place, place, new)] if new else edits


def _place_for_steps(gap: Gap) -> int:
    """Return the line above which a body's draft goes: below its prose, where its checks join the right action."""
    where, steps = gap.script.where, [step for step in gap.script.steps if step.action]
    place = max(number for number in gap.block if where.to(number).text().strip()) + 1
    own = [passage for passage in gap.passages if passage.start >= gap.block.start]
    metas_below = any(where.to(n).text().startswith("#") for n in range(own[-1].stop if own else place, place))
    if own and (own[-1].start > steps[0].where.line if steps else not metas_below):
        place = own[-1].stop
    above = [step for step in steps if step.where.line < place]
    # Checks on a response can't join a `sleep`, so they go above the fences of those that follow the request.
    while len(above) > 1 and above[-1].action == "sleep":
        fences = [n for n in range(above[-2].where.line, above[-1].where.line + 1) if opener(where.to(n).text())]
        if len(fences) < 2:
            break
        place = fences[-1]
        above.pop()
    return place


def _hook_edit(gap: Gap, stated: Stated, steps: str) -> Edit:
    """Return an edit that writes the whole key anew, with the steps that it had."""
    numbered = dict(enumerate(stated.value.lines, stated.value.where.line))
    while numbered and not numbered[max(numbered)].strip():
        del numbered[max(numbered)]
    prose = {number for passage in gap.passages for number in passage}
    prose |= {number for number, line in numbered.items() if is_quoted(line)}
    quote = _quoted(line for number, line in numbered.items() if number in prose)
    kept = "\n".join(line for number, line in numbered.items() if number not in prose).strip("\n")
    if kept.strip():
        # Beside other lines, unfenced YAML would run on into them.
        steps = f"{kept}\n\n{fence('yaml', steps)}"
    start, stop = stated.where.line, _line_after(gap, stated, max(numbered))
    if gap.is_in_cfg:
        value = [*quote, "", *steps.split("\n")]
        return Edit(start, stop, (f"{stated.key}: |", *(f"  {line}" if line else "" for line in value)))
    return _set_apart(gap, start, stop, [*quote, "", *fence(f"yaml {stated.key}", steps).split("\n")])


def _line_after(gap: Gap, stated: Stated, last_filled: int) -> int:
    """Return the line after a key's value, and after the fence or the `>>>` that closes it."""
    is_closed = stated.where.text().rstrip().endswith("<<<") or (stated.is_fenced and not gap.is_in_cfg)
    return stated.value.where.line + len(stated.value.lines) + 1 if is_closed else last_filled + 1
