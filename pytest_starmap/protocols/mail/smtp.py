"""SMTP: sends one mail, or only greets the server."""

from __future__ import annotations

from email.message import EmailMessage
from typing import Any, NamedTuple

import aiosmtplib

from ...values.data import decode_as
from .. import media
from ..base import BrokeOff, Exchange
from ..net import abort, blaming_server
from ..payloads import File, files
from ..tls import settle_tls, tls_context, wants_starttls
from . import writing

_RECIPIENTS = ("to_addrs", "cc", "bcc")
_MECHANISM_REFUSED = (504, 534, 538)


class _Envelope(NamedTuple):
    """A mail that is ready to send."""

    sender: str
    recipients: list[str]
    message: EmailMessage
    attachments: list[File]


def prepare(exchange: Exchange) -> None:
    request = exchange.request
    settle_tls(exchange, 587 if request.get("tls") == "starttls" else 25, 465)
    if "username" in request and "password" not in request:
        raise exchange.fault("username", "the request has a `username` but no `password`")
    if request["action"] != "send":
        return
    if not request.get("from_addr") or not any(request.get(name) for name in _RECIPIENTS):
        raise exchange.fault("to_addrs", "a mail needs `from_addr` and `to_addrs`", "add them, or use `action: noop`")
    attachments = list(files(exchange, "attachments"))
    if exchange.is_known("from_addr", "headers", *_RECIPIENTS):
        recipients = [address.addr_spec for name in _RECIPIENTS for address in writing.addresses(exchange, name)]
        sender = writing.addresses(exchange, "from_addr")[0].addr_spec
        message = writing.compose(exchange, attachments)
        exchange.prepared = _Envelope(sender, list(dict.fromkeys(recipients)), message, attachments)


async def send(exchange: Exchange) -> None:
    request, response = exchange.request, exchange.response
    implicit = request.get("tls") == "implicit"
    client = aiosmtplib.SMTP(
        hostname=request["host"],
        port=request["port"],
        use_tls=implicit,
        start_tls=False,
        tls_context=tls_context(exchange) if implicit else None,
        local_hostname="localhost",  # the default looks up this machine's name, which can take seconds
        timeout=None,
    )
    exchange.cleanup.callback(_hang_up, client)
    response["action"] = request["action"]
    exchange.waiting_for = "the server's reply"
    with blaming_server(aiosmtplib.SMTPException):
        try:
            await client.connect()
            await _converse(exchange, client)
        except aiosmtplib.SMTPResponseException as error:
            if error.message == "Response too long":
                raise BrokeOff("limit", "the server's reply is longer than our SMTP library takes") from None
            if not 400 <= error.code < 600:
                raise BrokeOff("protocol", f"the answer is not SMTP: {_told(error)['message']}") from None
            response["code"] = error.code
            exchange.refuse(f"the server answered {error.code} {_told(error)['message']}", "code")
    if client.is_connected and client.transport:
        # The mail is accepted by now, so the answer to QUIT is not waited for.
        client.transport.write(b"QUIT\r\n")  # type: ignore[attr-defined]


def _told(reply: Any) -> dict[str, Any]:
    """Return a reply's code and message. The library leaves bytes that are not UTF-8 as text that can't be printed."""
    return {"code": reply.code, "message": decode_as(reply.message.encode(errors="surrogateescape"), "utf-8")}


def _hang_up(client: aiosmtplib.SMTP) -> None:
    transport: Any = client.transport
    client.close()
    if transport:
        abort(transport)


async def _greet(exchange: Exchange, client: aiosmtplib.SMTP) -> None:
    try:
        reply = await client.ehlo()
    except aiosmtplib.SMTPHeloError:
        reply = await client.helo()
    extensions = [name.upper() for name in client.esmtp_extensions]
    exchange.response["ehlo"] = {**_told(reply), "extensions": extensions}


async def _log_in(exchange: Exchange, client: aiosmtplib.SMTP) -> None:
    """Try the password once. The library's login() tries it with every mechanism, which locks accounts."""
    mechanisms = {"plain": client.auth_plain, "login": client.auth_login, "cram-md5": client.auth_crammd5}
    offered = [name for name in mechanisms if name in client.server_auth_methods]
    if not client.get_transport_info("sslcontext"):
        offered.sort(key=lambda name: name != "cram-md5")  # the one that does not show the password
    if not offered:
        others = " ".join(client.server_auth_methods).upper()
        has = f"only the logins {others}, and we have PLAIN, LOGIN and CRAM-MD5" if others else "no login (AUTH)"
        raise BrokeOff("protocol", f"the request has a `username`, but the server offers {has}")
    for name in offered:
        try:
            await mechanisms[name](exchange.request["username"], exchange.request["password"])
            return
        except aiosmtplib.SMTPAuthenticationError as error:
            if error.code not in _MECHANISM_REFUSED or name == offered[-1]:
                raise


async def _converse(exchange: Exchange, client: aiosmtplib.SMTP) -> None:
    request, response = exchange.request, exchange.response
    await _greet(exchange, client)
    if wants_starttls(exchange, client.supports_extension("starttls")):
        await client.starttls(tls_context=tls_context(exchange))
        await _greet(exchange, client)
    if "username" in request:
        await _log_in(exchange, client)
    if request["action"] == "noop":
        reply = await client.noop()
        response.update(code=reply.code, noop=_told(reply))
    else:
        await _deliver(exchange, client, exchange.prepared)


async def _deliver(exchange: Exchange, client: aiosmtplib.SMTP, envelope: _Envelope) -> None:
    sender, recipients, message, attachments = envelope
    international = not "".join([sender, *recipients]).isascii()
    if international and not client.supports_extension("smtputf8"):
        raise BrokeOff("protocol", "an address is not ASCII, and the server does not offer SMTPUTF8")
    encoding = "utf-8" if international else "ascii"
    accepted: list[str] = []
    refused: dict[str, Any] = {}
    message_id = message["Message-ID"] and str(message["Message-ID"])
    sent = {"message_id": message_id, "accepted": accepted, "accepted_count": 0, "refused": refused}
    described = [media.entry(exchange, file.data, file.content_type, file.name) for file in attachments]
    exchange.response.update(send=sent, attachments=described)
    data = writing.serialized(message, utf8_headers=international)
    options = ["SMTPUTF8"] if international else []
    if not data.isascii() and client.supports_extension("8bitmime"):
        options.append("BODY=8BITMIME")
    try:
        await client.mail(sender, options=options, encoding=encoding)
        refusals = []
        for recipient in recipients:
            try:
                await client.rcpt(recipient, encoding=encoding)
                accepted.append(recipient)
            except aiosmtplib.SMTPRecipientRefused as error:
                refused[recipient] = _told(error)
                refusals.append(error)
        if not accepted:
            raise refusals[0]
        reply = await client.data(data)
    except aiosmtplib.SMTPResponseException as error:
        sent.update(_told(error))
        raise
    sent.update(_told(reply), accepted_count=len(accepted))
    exchange.response["code"] = refusals[0].code if refusals else reply.code
    if refusals:
        first = _told(refusals[0])
        exchange.refuse(f"the server refused {', '.join(refused)}: {first['code']} {first['message']}", "code")
