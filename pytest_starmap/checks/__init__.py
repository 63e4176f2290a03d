"""Paths into a result, and the comparisons that are made on what they find."""
