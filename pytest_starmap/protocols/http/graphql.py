"""GraphQL over HTTP."""

from __future__ import annotations

from ...values.data import Pending, as_text, child, json_dumps, merge
from ..base import Exchange
from . import client, web
from .hops import header_text

_DEFAULT_HEADERS = {**web.DEFAULT_HEADERS, "Accept": "application/graphql-response+json, application/json;q=0.9"}


def prepare(exchange: Exchange) -> None:
    """Put the operation into the body, or into the URL of a GET."""
    request = exchange.request
    if not isinstance(request.get("json", {}), dict | Pending):
        raise exchange.fault("json", "beside `query`, `json` adds keys to the operation, so it must be a mapping")
    if header_text(request.get("headers"), "Content-Type").partition(";")[0].strip().lower() == "application/graphql":
        fix = "remove the header, or send the document as `body_text` of an http request"
        raise exchange.fault("headers", "the Content-Type is application/graphql, but `query` is sent as JSON", fix)
    names = {"query": "query", "variables": "variables", "operationName": "operation_name"}
    operation = merge(request.pop("json", {}), {key: request[name] for key, name in names.items() if name in request})
    if request["method"] == "GET":
        # As text, so that a list is not taken for a repeated param.
        request["params"] = merge(request.get("params"), {key: as_text(value) for key, value in operation.items()})
    else:
        request["json"] = operation
    web.prepare(exchange, _DEFAULT_HEADERS)


async def send(exchange: Exchange) -> None:
    """Perform the request. An answer with `errors`, or without `data`, is not `ok`."""
    await client.fetch(exchange)
    body = exchange.response.get("body_json")
    if isinstance(body, dict) and (errors := body.get("errors")):
        message = child(child(errors, "first"), "message")
        told = f": {json_dumps(message)}" if isinstance(message, str) else ""
        exchange.refuse(f"the server answered with GraphQL errors{told}", "body_json.errors")
    elif not exchange.refusal and not (isinstance(body, dict) and body.get("data") is not None):
        exchange.refuse("the body is not a GraphQL response: it has neither `data` nor `errors`")
    await client.collect_media(exchange)
