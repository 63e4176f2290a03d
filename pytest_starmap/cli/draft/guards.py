"""What an answer must not do, even if it is a valid starmap."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...checks.records import Check
from ...errors import Fault, Source, Where
from ...masking.spans import MASK
from ...model import ACTIONS, Script, Step, Vocabulary
from ...syntax.checks import Checks
from ...values.data import Pending
from .gaps import Gap
from .rehearsal import UNKNOWN_HOST

_PATH_START = r"(?<![A-Za-z0-9_.])(?:(?:response|request|summary|items|error|vars|value)[.\[]|(?:elapsed_ms|ok)\b)"
_PATH = r"response\.(?:[^\s`,;，。；]*[^\s`,;，。；.:)])"
_PLAIN_PATH = r"(?<![A-Za-z0-9_.])response(?:\.[A-Za-z0-9_-]+)+"
_ALIAS = r"(?!(?:an?|the|it)\s)(?P<alias>[A-Za-z_][A-Za-z0-9_]*)"
_KEEP = r"(?i:extract|save|store|keep|remember)\s+`?"
_EXTRACTS = (
    rf"(?<!const )(?<!let )(?<!var )\b{_ALIAS}`?\s*=(?!=)\s*`?(?P<path>{_PATH})",
    rf"{_KEEP}(?P<path>{_PATH})`?\s+(?:as|into)\s+`?{_ALIAS}",
    rf"{_KEEP}{_ALIAS}`?(?::|\s+from)\s+`?(?P<path>{_PATH})",
)
_CONDITION = re.compile(r"(?i)\b(?:if|when|unless|only|otherwise|else)\b|如果|若|否则|仅当")
_URL_HOST = re.compile(r"(?i)(?:[a-z][\w+.-]*:|^)//(?:[^/?#\s]*@)?(\[[^\]]*\]|[^/:?#\s'\"<>{}`,;)]+)")
# Text right after a template that gives the host changes it, as in `{{ env.api }}@other.example`.
_AFTER_TEMPLATED_HOST = re.compile(r"(?:\w+://)?\{\{[^{}]*\}\}(?::\d+)?[@.]([^/:?#\s{]+)")
_FIELDS_WITH_HOSTS = ("host", "proxy", "base_url", "public_url", "token_url")


def shape_faults(gap: Gap, data: Any) -> Iterator[Fault]:
    """Yield what is wrong with the answer's YAML, before it goes into the file."""
    elements = data if isinstance(data, list) else [data]
    if not elements or not all(isinstance(element, dict) for element in elements):
        yield Fault("the answer is not a step", "answer with one `yaml` fence that holds a mapping, or a list of them")
        return
    has_action = [not element.keys().isdisjoint((*ACTIONS, "args")) for element in elements]
    if gap.needs_action and not any(has_action):
        yield Fault("the answer has no action", "add a `request`")
    for element, acts in zip(elements, has_action, strict=True):
        # Such a key would join the user's own step, and `when` could turn it off.
        if not acts and not gap.needs_action and (others := element.keys() - {"asserts", "extract"}):
            yield Fault(f"`{min(others)}` would change the existing step", "add only `asserts` and `extract`")
    if any(MASK in text for _, text in _texts(data)):
        yield Fault(f"`{MASK}` only hides a secret", 'read it from the env instead, as in "{{ env.password }}"')


def host_faults(data: Any, original: Source) -> Iterator[Fault]:
    """Yield a fault for each host in an answer, or in the requests that it gives, that the file does not name."""
    text = "\n".join(original.lines).lower()
    in_url = r"//(?:[^/\s]*@)?"
    for host in dict.fromkeys(_hosts(data)):
        # A host without a dot could be any word of the prose. Nor does a mail address or a file in a path name one.
        elsewhere = r"(?<![a-z0-9.@/-])" if re.search(r"[.:]|^localhost$", host) else r"host\W{1,3}"
        before = f"(?:{in_url}|{elsewhere})"
        if host != UNKNOWN_HOST and not re.search(rf"{before}{re.escape(host)}(?![a-z0-9-]|\.[a-z0-9])", text):
            yield Fault(f"the file does not name the host `{host}`", "use a relative `url`, such as /api/items")


def _hosts(data: Any) -> Iterator[str]:
    for key, text in _texts(data):
        found = _URL_HOST.findall(text)
        if key in ("url", "base_url") and (glued := _AFTER_TEMPLATED_HOST.match(text)):
            found.append(glued[1])
        if key.lower() in _FIELDS_WITH_HOSTS and "//" not in text and not isinstance(text, Pending):
            found = _URL_HOST.findall(f"//{text}")
        yield from (host.lower().strip("[]").rstrip(".") for host in found)


def _texts(data: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each text in the data, with the key that it stands under."""
    if isinstance(data, str):
        yield key, data
    elif isinstance(data, dict):
        for name, part in data.items():
            yield from _texts(part, str(name))
    elif isinstance(data, list):
        for part in data:
            yield from _texts(part, key)


def coverage_faults(gap: Gap, drafted: Script, prose: str, vocabulary: Vocabulary) -> Iterator[Fault]:
    """Yield what the prose asks for and the drafted script lacks. `prose` is as the model saw it."""
    if _conditions_in(drafted) > _conditions_in(gap.script) and not _CONDITION.search(prose):
        yield Fault("`when` could turn a step off, and the prose states no condition", "remove it")
    checks, extracts = _checks_of(drafted), _extracts_of(drafted)
    for line, stated in _stated_checks(prose, drafted.where, vocabulary):
        if not any(_is_same(stated, check) for check in checks):
            yield Fault(f"the prose states the check `{line}`, which is missing", "add it to `asserts` as it is")
    for pattern in _EXTRACTS:
        for found in re.finditer(pattern, prose):
            if _is_ours(found["path"], vocabulary) and (found["alias"], found["path"]) not in extracts:
                wanted = f"{found['alias']}: {found['path']}"
                yield Fault(f"the prose states the extract `{wanted}`, which is missing", "add it as it is")
    # In a todo's code, `response` is a variable of another language.
    is_todo = " todo" in prose
    used = [*(check.path.text for check in checks), *(path for _, path in extracts)]
    for path in () if is_todo else dict.fromkeys(re.findall(_PLAIN_PATH, prose)):
        if _is_ours(path, vocabulary) and not any(re.match(rf"(?i){re.escape(path)}\b", each) for each in used):
            yield Fault(f"the prose names `{path}`, which the answer neither checks nor extracts", "add that")
    old = _checks_of(gap.script)
    # Every step has to be `ok`, so checking that adds nothing.
    telling = [check for check in checks if (check.path.text, check.op.name, check.value) != ("ok", "eq", True)]
    adds_check = any(not any(_is_same(earlier, check) for earlier in old) for check in telling)
    # A todo may be a setter and no more.
    adds_extract = is_todo and bool(extracts - _extracts_of(gap.script))
    if gap.is_acceptance and not adds_check and not adds_extract:
        yield Fault("the answer adds no check for the acceptance", "state it under `asserts`")


def _is_ours(path: str, vocabulary: Vocabulary) -> bool:
    """Return whether a path that starts with `response.` is a starmap's, unlike `response.json()`."""
    return re.split(r"\W", path)[1] in vocabulary.any_response


def _conditions_in(script: Script) -> int:
    return sum(step.when is not None for step in _steps_in(script.steps))


def _steps_in(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from _steps_in((*step.items, *step.during))


def _checks_of(script: Script) -> list[Check]:
    return [*script.checks, *(check for step in _steps_in(script.steps) for check in step.checks)]


def _extracts_of(script: Script) -> set[tuple[str, str]]:
    return {(each.alias, each.path.text) for step in _steps_in(script.steps) for each in step.extracts}


def _stated_checks(prose: str, where: Where, vocabulary: Vocabulary) -> Iterator[tuple[str, Check]]:
    """Yield each check that is written out inside a sentence: the most words after a path that parse as one."""
    reader = Checks(vocabulary)
    for start in re.finditer(_PATH_START, prose):
        rest = re.split(r"[\n，。；]", prose[start.start() :], maxsplit=1)[0].replace("`", " ")
        ends = [end.start() for end in re.finditer(r"[.,;:)]?(?:\s|$)", rest)]
        for end in reversed(ends[:40]):
            with contextlib.suppress(Fault):
                yield (line := " ".join(rest[:end].split(" ")).strip()), reader.line(line, where)
                break


def _is_same(stated: Check, check: Check) -> bool:
    if (stated.path.text, stated.op.name) != (check.path.text, check.op.name):
        return False
    if isinstance(stated.value, str) and isinstance(check.value, str) and stated.word:
        # A sentence does not show where a bare value of several words ends.
        if check.value.startswith(f"{stated.value} "):
            return True
    is_masked = isinstance(stated.value, str) and MASK in stated.value
    return is_masked or _spelled(stated.value) == _spelled(check.value)


def _spelled(value: Any) -> str:
    """Return a value as text in which the spaces inside a template's braces don't count."""
    return re.sub(r"(?<=\{\{) +| +(?=\}\})", "", repr(value))
