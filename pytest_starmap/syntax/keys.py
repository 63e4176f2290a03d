"""The keys of cfg, meta lines and steps."""

from ..model import ACTIONS, HOOKS

TEXT_META_KEYS = ("prefix", "suffix", "rule")
ROLE_KEYS = (*TEXT_META_KEYS, "cases")  # the meta keys that a fence can state
META_KEYS = ("name", "loop", *ROLE_KEYS, "marks", "skip", "xfail", "attempts", "fixtures", "needs", "service")
CFG_KEYS = (
    *("repeat", "pattern", "attempts", "stop_on_fail", "chain", "env", "template_vars", "marks", "fixtures"),
    *("service", "overlap"),
    *HOOKS,
    *(f"global_{key}" for key in TEXT_META_KEYS),
)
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
