"""Strings with `{{ }}` in them: the sandbox, the helpers, and the names that they can see."""
