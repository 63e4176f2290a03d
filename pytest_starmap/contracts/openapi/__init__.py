"""Checks HTTP responses against an OpenAPI or Swagger document."""
