"""Checks against documents in files: JSON Schemas, snapshots and OpenAPI descriptions."""
