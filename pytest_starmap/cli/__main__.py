"""Runs the `starmap` command as `python -m pytest_starmap.cli`."""

from .main import main

if __name__ == "__main__":
    raise SystemExit(main())
