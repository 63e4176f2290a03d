"""JSON-like values: their types, their spelling, and checks of their type."""
