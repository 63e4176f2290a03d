"""What the model is told, and how its answer is read."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Iterable

from ...errors import Fault, Source
from ...masking.names import BUILT_IN_NAMES, is_secret_name
from ...masking.secrets import Secrets
from ...masking.spans import MASK
from ...masking.written import find_written
from ..records import SYMBOLS
from ..vocabulary import built_in_toolkit
from .endpoint import KEY_VARIABLE, Message
from .gaps import Gap

_GUIDE = """\
You turn the prose of an API test into YAML steps. Answer with one ```yaml fence and nothing else.

The fence holds one step, or a list of steps. A step has these keys:
- request: method, url, params, headers, auth ({{bearer: T}} or {{basic: [U, P]}}), and json or form.
- extract: a mapping from a new variable to a path.
- asserts: a list of checks, each one line: PATH OP VALUE. VALUE is JSON.
- poll: {{timeout: SECONDS}} repeats the step until it passes.

Paths: response.status, response.headers.NAME, response.body_text, response.body_json.KEY.0.KEY, elapsed_ms.
`*` stands for all elements of a list, and `|len` after a path gives a length.
Ops: ==, !=, >, >=, <, <=, {ops}.
A status outside 2xx fails unless a check expects it.
"{{{{ name }}}}" reads a variable, and "{{{{ env.name }}}}" a setting or a secret; keep both in quotes.
Keep URLs relative, and name no host that the prose does not. Never write {mask}, which hides a secret.
Copy each check and extract that the prose spells out. Invent nothing that it does not ask for."""
_OTHER_PROTOCOLS = "Other protocols take `kind: NAME` beside `request`, and have these request fields:"
_ASKS = {
    "steps": "Write the steps for this prose:",
    "rule": "Write only `asserts`, which read the last response, for this prose:",
    "additions": "Write only the `asserts`, and any `extract`, to add to the existing request for this prose:",
}
_EXAMPLES = {
    "steps": (
        'Create a note with the title "Milk" by a POST to /notes. It must answer 201. Keep its id as note_id.',
        "request:\n  method: POST\n  url: /notes\n  json: {title: Milk}\n"
        "extract:\n  note_id: response.body_json.id\nasserts:\n  - response.status == 201",
    ),
    "checks": (
        "The status is 200, the title is Milk, and there are at least two tags.",
        'asserts:\n  - response.status == 200\n  - response.body_json.title == "Milk"\n'
        "  - response.body_json.tags|len >= 2",
    ),
}
# In a sentence no colon marks the value, so it counts as one if it is quoted or is no plain word.
_VALUE_IN_SENTENCE = re.compile(
    r"""(?=\b(?P<name>[A-Za-z][\w-]*(?: key)?|密码|口令|密钥|令牌)\s*(?:is |of |为|是)?\s*"""
    r"""(?:["'`“](?P<quoted>[^"'`”{}\n]+)["'`”]|(?<![A-Za-z])(?P<bare>(?=[!-~]*[\d!@#$%^&*])\w[!-~]*(?<![.,;:)]))))"""
)
# In `token = response.body_json.token`, the path would be masked as the token's value. A template is never masked.
_PATH_AS_VALUE = re.compile(r"(?:(?<=[=:] )|(?<==))response\.[\w.*-]*+(?![`\s]*(?:[=!<>]|in |contains |等于|应为))")
_PATH_STAND_IN = "{{ a_path }}"


class Prompter:
    """Writes the messages about one file, with its secrets masked."""

    def __init__(self, source: Source) -> None:
        text = "\n".join(source.lines)
        without_paths = _PATH_AS_VALUE.sub(_PATH_STAND_IN, text)
        self._secrets = Secrets()
        self._secrets.learn_source(without_paths)
        self._secrets.learn({name: value for name, value in os.environ.items() if name.startswith("STARMAP_")})
        self._secrets.add(os.environ.get(KEY_VARIABLE))
        self._in_sentences = sorted(_secrets_in_sentences(without_paths), key=len, reverse=True)
        self._lines = self.masked(text).split("\n")

    def masked(self, text: str) -> str:
        paths = iter(_PATH_AS_VALUE.findall(text))
        text = self._secrets.source(_PATH_AS_VALUE.sub(_PATH_STAND_IN, text))
        text = re.sub(re.escape(_PATH_STAND_IN), lambda _: next(paths, ""), text)
        for secret in self._in_sentences:
            text = re.sub(rf"(?<![A-Za-z0-9_]){re.escape(secret)}(?![A-Za-z0-9_])", MASK, text)
        return text

    def opening(self, gap: Gap, variables: Iterable[str]) -> list[Message]:
        """Return the messages that ask for a draft. `variables` are those that it can read."""
        kind = "steps" if gap.needs_action else "rule" if gap.script.role == "rule" else "additions"
        sample_prose, sample_answer = _EXAMPLES["steps" if gap.needs_action else "checks"]
        parts = []
        if names := ", ".join(variables):
            parts.append(f"Variables: {names}")
        prose = self.masked(gap.prose)
        task = "\n".join(self._lines[gap.block.start - 1 : gap.block.stop - 1]).strip()
        has_more = any(line not in prose and not line.startswith("# name") for line in task.splitlines())
        if has_more and not gap.is_in_cfg:
            parts.append(f"The prose is the {gap.script.role} of this test:\n\n{textwrap.indent(task, '    ')}")
        parts.append(f"{_ASKS[kind]}\n\n{prose}")
        return [
            Message("system", _guide(gap.prose)),
            Message("user", f"{_ASKS[kind]}\n\n{sample_prose}"),
            Message("assistant", f"```yaml\n{sample_answer}\n```"),
            Message("user", "\n\n".join(parts)),
        ]

    def correction(self, faults: Iterable[Fault]) -> Message:
        lines = [f"- {fault.cause}; {fault.fix}" if fault.fix else f"- {fault.cause}" for fault in faults]
        return Message("user", self.masked("\n".join(["That was refused:", *lines, "Write the whole fence again."])))


def _secrets_in_sentences(text: str) -> set[str]:
    named = (
        found
        for found in _VALUE_IN_SENTENCE.finditer(text)
        if not found["name"].isascii() or is_secret_name(found["name"])
    )
    values = {found["quoted"] or found["bare"] for found in named}
    # Reports mask a short secret only at its own field, but prose may repeat it. A plain word could be any word.
    written = (text[start:end] for start, end in find_written(text, BUILT_IN_NAMES))
    values |= {value for value in written if not re.fullmatch("[a-z]+", value)}
    return {value for value in values if len(value) >= 4 and not re.match(r"response\.|/|\s", value)}


def _guide(prose: str) -> str:
    """Return the format in short. Protocols other than HTTP are described only if the prose names them."""
    vocabulary = built_in_toolkit().vocabulary
    ops = ", ".join(name for name in vocabulary.ops if name not in SYMBOLS)
    words = set(re.findall("[a-z]+", prose.lower().replace("websocket", "ws").replace("mail", " smtp imap ")))
    others = [
        f"- {kind}: {', '.join(sorted(fields))}. Under response: {', '.join(vocabulary.shapes[kind])}."
        for kind, fields in vocabulary.fields.items()
        if kind != "http" and kind in words
    ]
    return "\n".join([_GUIDE.format(ops=ops, mask=MASK), *([_OTHER_PROTOCOLS, *others] if others else [])])


def yaml_in(answer: str) -> str:
    """Return the YAML of an answer: its fences, or all of it if it has none. Reasoning in `<think>` is left out."""
    answer = re.sub(r"(?s)<think>.*?</think>", "", answer).encode(errors="replace").decode()
    answer = "\n".join(answer.splitlines())
    fences = [textwrap.dedent(body) for _, body in re.findall(r"(?ms)^ *(`{3,})[^\n`]*\n(.*?)^ *\1 *$", answer)]
    if len(fences) > 1:
        raise Fault("the answer has several fences", "put all steps into one, as a list")
    return textwrap.dedent(fences[0] if fences else answer).strip("\n").rstrip()
