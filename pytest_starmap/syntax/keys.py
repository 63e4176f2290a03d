"""The keys of cfg, meta lines and steps."""

from ..model import ACTIONS, HOOKS

TEXT_META_KEYS = ("prefix", "suffix", "rule")
META_KEYS = ("name", "loop", *TEXT_META_KEYS, "marks", "skip", "xfail", "attempts", "fixtures", "needs", "cases")
CFG_KEYS = (
    *("repeat", "pattern", "attempts", "stop_on_fail", "chain", "env", "template_vars", "marks", "fixtures"),
    *HOOKS,
    *(f"global_{key}" for key in TEXT_META_KEYS),
)
STEP_KEYS = (
    *ACTIONS,
    *("kind", "env", "template_vars", "extract", "asserts", "concurrency", "fail_fast", "args", "name"),
    *("with", "when", "poll", "while", "max", "during", "foreach"),
)
OLD_KEYS = {
    "payload": "put the protocol's fields in `request`",
    "vars": "write `template_vars`",
    "options": "write `fail_fast` and `concurrency` as keys of the step",
    "options.fail_fast": "write `fail_fast` as a key of the step",
}
