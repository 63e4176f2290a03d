"""SMTP."""

from __future__ import annotations

from email.message import EmailMessage
from typing import Any

import aiosmtplib

from ...values.data import is_pending
from .. import media
from ..base import BrokeOff, Exchange
from ..net import abort, settle_tls, tls_context, wants_starttls
from ..payloads import files
from . import messages

_RECIPIENTS = ("to_addrs", "cc", "bcc")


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
    if not any(is_pending(request.get(name)) for name in ("from_addr", "headers", *_RECIPIENTS)):
        recipients = [address.addr_spec for name in _RECIPIENTS for address in messages.addresses(exchange, name)]
        sender = messages.addresses(exchange, "from_addr")[0].addr_spec
        exchange.prepared = sender, list(dict.fromkeys(recipients)), messages.compose(exchange, attachments), attachments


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
    try:
        await client.connect()
        await _converse(exchange, client)
    except aiosmtplib.SMTPResponseException as error:
        if not 400 <= error.code < 600 or ("too long" in error.message.lower() and error.code == 500):
            raise BrokeOff("protocol", f"the answer is not SMTP: {error.message}") from None
        response["code"] = error.code
        exchange.refuse(f"the server answered {error.code} {error.message}", "code")
    if client.is_connected and client.transport:
        # The mail is accepted by now, so the answer to QUIT is not waited for.
        client.transport.write(b"QUIT\r\n")  # type: ignore[attr-defined]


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
    exchange.response["ehlo"] = {"code": reply.code, "message": reply.message, "extensions": extensions}


async def _converse(exchange: Exchange, client: aiosmtplib.SMTP) -> None:
    request, response = exchange.request, exchange.response
    await _greet(exchange, client)
    if wants_starttls(exchange, client.supports_extension("starttls")):
        await client.starttls(tls_context=tls_context(exchange))
        await _greet(exchange, client)
    if "username" in request:
        await client.login(request["username"], request["password"])
    if request["action"] == "noop":
        reply = await client.noop()
        response.update(code=reply.code, noop={"code": reply.code, "message": reply.message})
    else:
        await _deliver(exchange, client, *exchange.prepared)


async def _deliver(
    exchange: Exchange,
    client: aiosmtplib.SMTP,
    sender: str,
    recipients: list[str],
    message: EmailMessage,
    attachments: Any,
) -> None:
    international = not "".join([sender, *recipients]).isascii()
    if international and not client.supports_extension("smtputf8"):
        raise BrokeOff("protocol", "an address is not ASCII, and the server does not offer SMTPUTF8")
    encoding = "utf-8" if international else "ascii"
    accepted: list[str] = []
    refused: dict[str, Any] = {}
    sent = {"message_id": str(message["Message-ID"]), "accepted": accepted, "accepted_count": 0, "refused": refused}
    described = [media.entry(exchange, file.data, file.content_type, file.name) for file in attachments]
    exchange.response.update(send=sent, attachments=described)
    try:
        await client.mail(sender, options=["SMTPUTF8"] * international, encoding=encoding)
        refusals = []
        for recipient in recipients:
            try:
                await client.rcpt(recipient, encoding=encoding)
                accepted.append(recipient)
            except aiosmtplib.SMTPRecipientRefused as error:
                refused[recipient] = {"code": error.code, "message": error.message}
                refusals.append(error)
        if not accepted:
            raise refusals[0]
        reply = await client.data(message.as_bytes(policy=messages.POLICY.clone(utf8=international)))
    except aiosmtplib.SMTPResponseException as error:
        sent.update(code=error.code, message=error.message)
        raise
    sent.update(code=reply.code, message=reply.message, accepted_count=len(accepted))
    exchange.response["code"] = refusals[0].code if refusals else reply.code
    if refusals:
        exchange.refuse(f"the server refused {', '.join(refused)}: {refusals[0].code} {refusals[0].message}", "code")
