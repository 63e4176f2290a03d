"""Keeps secrets out of all output.

- `names` says which names hold a secret, and `fields` which fields do for what stands around them.
- `shapes` finds secrets in free text, and `written` finds them in the text of a starmap or an env file.
- `uses` holds the variables that steps send as credentials, which `plan.credentials` works out.
- `known` remembers the secret values that a run has met, and finds them again in any spelling.
- `spans` has `cover`, the one function that puts `***` in place of what was found.
- `secrets` joins these: `Secrets` learns from data, and masks text and data.

Names and shapes keep no state, so a verdict may depend on them. Nothing but output may depend on the known values.
"""
