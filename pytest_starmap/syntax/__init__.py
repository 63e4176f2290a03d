"""Parses the text of a starmap into the model.

`scanner` splits a file into blocks, `finder` sorts a text into fragments of steps and prose, `grouping` and `steps`
make steps of the fragments, and `parser` puts it all together.

The patterns for sentences and prose are kept as text, so that a run compiles only those that its files need.
"""
