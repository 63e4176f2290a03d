"""Runs the demo servers until Ctrl-C, and writes their addresses and logins to an env file: serve.py demo.json"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import demo

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder, demo.servers(Path(folder)) as env, suppress(KeyboardInterrupt):
        Path(sys.argv[1]).write_text(json.dumps(env, indent=2))
        print(f"The shop is at {env['base_url']}. Wrote {sys.argv[1]}. Stop with Ctrl-C.", flush=True)
        while True:
            time.sleep(1)
