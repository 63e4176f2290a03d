"""Runs the `starmap` command as `python -m pytest_starmap.cli`."""

from .main import main

raise SystemExit(main())
