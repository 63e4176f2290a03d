"""The `starmap` command. A pytest run imports none of it."""
