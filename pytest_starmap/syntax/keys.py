"""The keys of cfg, meta lines and steps."""

from ..errors import Fault, suggest
from ..model import ACTIONS, HOOKS, Vocabulary

SCRIPT_KEYS = ("prefix", "suffix", "rule")  # the meta keys whose value is a text with steps in it
ROLE_KEYS = (*SCRIPT_KEYS, "cases")  # the meta keys that a fence can state
LIST_KEYS = ("needs", "marks", "fixtures")  # the meta keys whose value is a list of names
META_KEYS = ("name", "loop", *ROLE_KEYS, *LIST_KEYS, "skip", "xfail", "attempts", "service")
CFG_KEYS = (
    *("repeat", "pattern", "attempts", "stop_on_fail", "chain", "env", "template_vars", "marks", "fixtures"),
    *("service", "overlap"),
    *HOOKS,
    *(f"global_{key}" for key in SCRIPT_KEYS),
)
SENDERS = ("request", "items")  # the actions that send requests
STEP_KEYS = (
    *ACTIONS,
    *("kind", "env", "template_vars", "extract", "asserts", "concurrency", "fail_fast", "args", "name"),
    *("with", "when", "poll", "while", "max", "during", "foreach", "collect", "service"),
)
OLD_KEYS = {
    "payload": "put the protocol's fields in `request`",
    "vars": "write `template_vars`",
    "options": "write `fail_fast` and `concurrency` as keys of the step",
    "options.fail_fast": "write `fail_fast` as a key of the step",
}


def unknown_key(key: str, vocabulary: Vocabulary) -> Fault:
    """Return the fault for a key that no step has, with the place where it belongs."""
    if key in OLD_KEYS:
        return Fault(f"`{key}` is an old form", OLD_KEYS[key])
    if key in ("path", "op", "value"):
        fix = "an assert goes in the list `asserts`; a request field, in `request`"
        return Fault(f"`{key}` is not a step key", fix)
    if key in vocabulary.all_fields:
        return Fault(f"`{key}` is a request field, not a step key", f"put it inside `request`: request: {{{key}: ...}}")
    if key == "abort":
        return Fault("`abort` is not a step key", "put it inside `poll`")
    if key in ROLE_KEYS:
        return Fault(f"`{key}` is a meta key, not a step key", f"put its value in a fence labelled `yaml {key}`")
    fix = suggest(key, STEP_KEYS, "to show data instead of a step, add `example` to the fence's label; step keys are")
    if key[:1].isupper() and not fix.startswith("did"):
        fix = "unfenced YAML runs on through `key:` lines; put the step in a fence, or start this line with `> `"
    return Fault(f"unknown step key `{key}`", fix)
