"""IMAP. Messages are always named by UID, since sequence numbers shift as mail comes and goes."""

from __future__ import annotations

import asyncio
import math
import re
from collections.abc import Callable, Iterator

from ...errors import Fault
from ...values.data import is_pending
from .. import media
from ..base import BrokeOff, Exchange
from ..net import settle_tls, tls_context, wants_starttls
from . import imap_words, messages
from .imap_client import Client, Reply
from .imap_words import quoted, uid_set

_NEWEST = 50
_AT_A_TIME = 200  # keeps command lines within what servers take
_RANGE = re.compile(r"([1-9]\d*|\*)(:([1-9]\d*|\*))?")


class _Refused(Exception):
    pass


def prepare(exchange: Exchange) -> None:
    request = exchange.request
    settle_tls(exchange, 143, 993)
    media.prepare(exchange)
    if "username" not in request or "password" not in request:
        raise exchange.fault("username", "imap needs a `username` and a `password`")
    if request.get("save_response") and not request["parse_messages"]:
        raise exchange.fault("save_response", "attachments can be saved only with `parse_messages: true`")
    try:
        words = imap_words.search_words(request.get("criteria", {}))
    except Fault as fault:
        raise fault.at(exchange.place("criteria")) from None
    if "message_set" in request:
        ranges = ",".join(request["message_set"]).replace(" ", "")
        if not is_pending(request["message_set"]) and not all(map(_RANGE.fullmatch, ranges.split(","))):
            raise exchange.fault("message_set", "`message_set` must name UIDs", "write 7, [7, 9] or '7:*'")
        words += ["UID", ranges]
    if request["action"] == "delete" and not words:
        raise exchange.fault(
            "action", "`delete` needs `criteria` or `message_set`", "to delete all mail, write `criteria: ALL`"
        )
    exchange.prepared = ["CHARSET", "UTF-8", *words] if any(isinstance(word, bytes) for word in words) else words or ["ALL"]


async def send(exchange: Exchange) -> None:
    request, client = exchange.request, Client(exchange)
    exchange.response.update(action=request["action"])
    exchange.waiting_for = "the server's reply"
    context = tls_context(exchange) if request.get("tls") == "implicit" else None
    await asyncio.get_running_loop().create_connection(lambda: client, request["host"], request["port"], ssl=context)
    exchange.cleanup.callback(client.hang_up)
    try:
        await _Session(exchange, client).run()
        exchange.response["code"] = "OK"
    except _Refused as refused:
        exchange.response["code"], why = refused.args
        exchange.refuse(why, "code")


def _within(message_set: list[str]) -> Callable[[int], bool]:
    """For a server, `9:*` holds the newest mail even if its UID is below 9. Here it means 9 and up."""
    ranges = [part.split(":") for part in ",".join(message_set).replace(" ", "").split(",")]
    spans = [
        (min(ends), max(ends)) for part in ranges if (ends := [math.inf if end == "*" else int(end) for end in part])
    ]
    return lambda uid: any(low <= uid <= high or low == math.inf for low, high in spans)


def _groups(uids: list[int]) -> Iterator[str]:
    return (uid_set(uids[start : start + _AT_A_TIME]) for start in range(0, len(uids), _AT_A_TIME))


class _Session:
    def __init__(self, exchange: Exchange, client: Client) -> None:
        self.exchange = exchange
        self.request = exchange.request
        self.response = exchange.response
        self.client = client

    async def ask(self, name: str, *words: str | bytes, noted_as: str = "") -> Reply:
        reply = await self.client.command(name, *words)
        if noted_as:
            self.response[noted_as] = {"status": reply.status}
        if reply.status != "OK":
            raise _Refused(reply.status, f"the server answered {name} with {reply.status} {reply.text}")
        return reply

    async def offers(self, capability: bytes) -> bool:
        return capability in b" ".join((await self.ask("CAPABILITY")).lines).upper().split()

    async def search(self, *words: str | bytes) -> list[int]:
        lines = (await self.ask("UID SEARCH", *words)).lines
        return sorted(int(word) for line in lines for word in line.split() if word.isdigit())

    async def run(self) -> None:
        request, action = self.request, self.request["action"]
        await self.log_in()
        if action == "list":
            self.response["list"] = imap_words.mailbox_names((await self.ask("LIST", '""', '"*"')).lines)
            return
        # EXAMINE opens the mailbox read-only, so reading changes no flag.
        opening = "SELECT" if action == "delete" else "EXAMINE"
        reply = await self.ask(opening, imap_words.mailbox(request["mailbox"]), noted_as="select")
        counts = [int(match[1]) for line in reply.lines if (match := re.fullmatch(rb"(?i)(\d+) EXISTS", line))]
        self.response["select"]["exists"] = counts[-1] if counts else 0
        uids = await self.search(*self.exchange.prepared)
        if "message_set" in request:
            uids = list(filter(_within(request["message_set"]), uids))
        listed = uids[-request.get("limit", 0) :] if action == "search" else uids
        self.response["search"] = {"ids": listed, "count": len(uids)}
        if action == "fetch":
            await self.fetch(uids[-request.get("limit", _NEWEST) :])
        elif action == "delete":
            await self.delete(uids[-request.get("limit", 0) :])

    async def log_in(self) -> None:
        greeting = await self.client.welcomed()
        status = greeting.upper().split()[:2]
        if status == ["*", "BYE"]:
            raise _Refused("BYE", f"the server turned us away: {greeting}")
        if status not in (["*", "OK"], ["*", "PREAUTH"]):
            raise BrokeOff("protocol", "the greeting is not IMAP")
        may_upgrade = status[1] == "OK" and self.request.get("tls") not in ("implicit", False)
        if wants_starttls(self.exchange, may_upgrade and await self.offers(b"STARTTLS")):
            await self.ask("STARTTLS")
            await self.client.secure(tls_context(self.exchange), self.request["host"])
        if status[1] == "OK":
            await self.ask(
                "LOGIN", quoted(self.request["username"]), quoted(self.request["password"]), noted_as="login"
            )

    async def fetch(self, uids: list[int]) -> None:
        raw: dict[int, bytes] = {}
        for group in _groups(uids):
            lines = (await self.ask("UID FETCH", group, "(UID BODY.PEEK[])")).lines
            for index, line in enumerate(lines):
                # The UID may stand before the message or after it.
                if isinstance(line, bytearray) and (
                    uid := re.search(rb"UID (\d+)", b" ".join(lines[index - 1 : index + 2 : 2]))
                ):
                    raw[int(uid[1])] = bytes(line)
        self.response["fetch"] = {"count": len(raw)}
        if not self.request["parse_messages"]:
            self.response["messages"] = [raw[uid].decode(errors="replace") for uid in sorted(raw)]
            return
        parsed = [messages.parse(self.exchange, uid, raw[uid]) for uid in sorted(raw)]
        self.response.update(
            parsed_messages=parsed, media=[file for message in parsed for file in message["attachments"]]
        )

    async def delete(self, uids: list[int]) -> None:
        targeted = await self.offers(b"UIDPLUS")
        if uids and not targeted and set(await self.search("DELETED")) - set(uids):
            raise BrokeOff(
                "protocol", "the server lacks UIDPLUS, so deleting would also remove other mail marked \\Deleted"
            )
        for group in _groups(uids):
            await self.ask("UID STORE", group, "+FLAGS.SILENT", "(\\Deleted)")
            await (self.ask("UID EXPUNGE", group) if targeted else self.ask("EXPUNGE"))
        self.response["delete"] = {"count": len(uids)}
