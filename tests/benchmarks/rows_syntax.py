"""What prose costs: each of its lines is searched for comparisons."""

import suites
from sides import RUNS, ours

PROSE = """
## What this covers

The endpoint returns one user. `response.body_json.id` is the user's number, and `response.status` is 404 for a
user who has left. The team comes from the env, so the same task runs against staging and production.

```js
const response = await fetch("/users/1");
if (response.status === 404) return null;
```

"""


def with_prose(count):
    return {name: text.replace("```yaml\n", f"{PROSE}```yaml\n") for name, text in suites.tasks(count).items()}


def comparisons():
    """(name, our side, the other side, its name, runs)"""
    told, bare = ours(with_prose(1000), "--co"), ours(suites.tasks(1000), "--co")
    yield "collecting 1,000 tasks with prose", told, bare, "without prose", RUNS
    yield "ten times the prose", ours(with_prose(10_000), "--co"), told, "a tenth", 3
