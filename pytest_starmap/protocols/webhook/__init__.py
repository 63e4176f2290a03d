"""Webhooks: HTTP calls that come to us."""
