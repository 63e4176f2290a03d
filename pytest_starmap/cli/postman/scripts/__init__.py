"""Reads Postman's scripts by following them with terms in place of values. No script is ever run."""
