"""Runs the model and returns outcomes as data. Knows nothing of pytest."""
