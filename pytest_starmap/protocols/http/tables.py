"""The request fields and response shapes of http, graphql, sse and ws."""

from ...checks.shapes import fields as shape
from ...values import coerce
from .. import fields
from ..base import Field
from ..tables import FILES, FLAG, IDLE, LINE, PAYLOADS, SAVING, SENDS, TEXT, built_in
from . import proxies

_MEDIA = {**SAVING, "media_path": Field(fields.filled), "media_index": Field(coerce.integer)}
_WEB = {
    "url": Field(coerce.line, required=True),
    "base_url": LINE,
    "params": Field(fields.pairs),
    "headers": Field(fields.headers),
    "cookies": Field(fields.cookies),
    "auth": Field(fields.auth),
    "proxy": Field(proxies.check_field),
    **_MEDIA,
}
_HTTP = {"method": Field(fields.method), **_WEB, "json": Field(), "json_body": Field()}
_HTTP |= {"follow_redirects": FLAG, "http2": FLAG, "openapi": Field()}
_BODY = {"form": Field(fields.pairs), "files": Field(fields.listed(fields.file_entry)), "body": Field(fields.content)}
_SET_COOKIES = {"*": shape("value domain path expires max_age secure http_only same_site")}
_HTTP_RESPONSE = shape(
    "status headers cookies links content_type url http_version size body_text body_json body_base64",
    set_cookies=_SET_COOKIES,
    redirects=[shape("status url location")],
    media=FILES,
)
EVENT = shape("event data data_json id retry elapsed_ms")

WEB_PROTOCOLS = (
    built_in(
        "http.client",
        {**_HTTP, **_BODY, **PAYLOADS},
        _HTTP_RESPONSE,
        "http.web",
        kind="http",
        schemes={"http": {}, "https": {}},
    ),
    built_in(
        "http.graphql",
        {
            **_HTTP,
            "query": Field(fields.filled, required=True),
            "variables": Field(coerce.mapping),
            "operation_name": TEXT,
        },
        _HTTP_RESPONSE,
        schemes={"http": {}, "https": {}},
        section="http",
    ),
    built_in(
        "http.sse",
        {**_HTTP, **_BODY, **PAYLOADS, "max_events": Field(coerce.count), "until": Field(fields.until), **IDLE},
        shape("first_event_ms ended unfinished", events=[EVENT], **_HTTP_RESPONSE),
        schemes={"http": {}, "https": {}},
        section="http",
        streams=True,
    ),
    built_in(
        "http.ws",
        {
            **_WEB,
            **SENDS,
            **IDLE,
            "subprotocols": Field(fields.listed(fields.header_text)),
            "max_messages": Field(coerce.count),
            "until": Field(fields.until),
        },
        shape(
            "status headers cookies subprotocol messages messages_json close_code close_reason ended body_text",
            set_cookies=_SET_COOKIES,
            media=FILES,
        ),
        schemes={"ws": {}, "wss": {}},
        section="http",
        streams=True,
    ),
)
