"""The protocols that start with an HTTP request: http, graphql, sse and ws."""
