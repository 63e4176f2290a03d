"""Fuzzes the file scanner and the path parser. Needs atheris: python tests/fuzz.py file|path -max_total_time=300"""

import sys

import atheris

with atheris.instrument_imports(include=["pytest_starmap"]):
    from parsed import parsed

PREFIX = {"file": b"", "path": b'request = {"url": "/"}\nresponse.body_json'}[sys.argv.pop(1)]

atheris.Setup(sys.argv, lambda data: parsed(PREFIX + data))
atheris.Fuzz()
