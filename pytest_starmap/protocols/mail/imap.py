"""IMAP. Messages are always named by UID, since sequence numbers shift as mail comes and goes."""

from __future__ import annotations

import asyncio
import math
import re
from collections.abc import Callable, Iterator

from ...errors import Fault
from ...values.data import decode_as, is_pending
from .. import media
from ..base import BrokeOff, Exchange
from ..tls import settle_tls, tls_context, wants_starttls
from . import imap_answers, imap_words, reading
from .imap_client import Completion, ImapClient
from .imap_words import quoted, uid_set

_NEWEST = 50
_AT_A_TIME = 200  # keeps command lines within what servers take
_RANGE = re.compile(r"([1-9]\d*|\*)(:([1-9]\d*|\*))?")


class _Denied(Exception):
    """The server said no. The arguments are the response's `code` and the reason."""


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
    if any(isinstance(word, bytes) for word in words):
        words = ["CHARSET", "UTF-8", *words]
    exchange.prepared = words or ["ALL"]


async def send(exchange: Exchange) -> None:
    request, client = exchange.request, ImapClient(exchange)
    exchange.response.update(action=request["action"])
    exchange.waiting_for = "the server's reply"
    context = tls_context(exchange) if request.get("tls") == "implicit" else None
    await asyncio.get_running_loop().create_connection(lambda: client, request["host"], request["port"], ssl=context)
    exchange.cleanup.callback(client.hang_up)
    try:
        await _Conversation(exchange, client).run()
        exchange.response["code"] = "OK"
    except _Denied as refused:
        exchange.response["code"], why = refused.args
        exchange.refuse(why, "code")


def _within(message_set: list[str]) -> Callable[[int], bool]:
    """Return a test for UIDs. For a server, `9:*` holds the newest mail even if its UID is below 9, but not for us."""
    ranges = [part.split(":") for part in ",".join(message_set).replace(" ", "").split(",")]
    spans = [
        (min(ends), max(ends)) for part in ranges if (ends := [math.inf if end == "*" else int(end) for end in part])
    ]
    return lambda uid: any(low <= uid <= high or low == math.inf for low, high in spans)


def _groups(uids: list[int]) -> Iterator[str]:
    return (uid_set(uids[start : start + _AT_A_TIME]) for start in range(0, len(uids), _AT_A_TIME))


class _Conversation:
    """Logs in, and does the request's action."""

    def __init__(self, exchange: Exchange, client: ImapClient) -> None:
        self.exchange = exchange
        self.request = exchange.request
        self.response = exchange.response
        self.client = client

    async def ask(self, name: str, *words: str | bytes, noted_as: str = "") -> Completion:
        reply = await self.client.command(name, *words)
        if noted_as:
            self.response[noted_as] = {"status": reply.status}
        if reply.status != "OK":
            raise _Denied(reply.status, f"the server answered {name} with {reply.status} {reply.text}")
        return reply

    async def capabilities(self) -> set[str]:
        return imap_answers.capabilities((await self.ask("CAPABILITY")).responses)

    async def search(self, *words: str | bytes) -> list[int]:
        return imap_answers.found_uids((await self.ask("UID SEARCH", *words)).responses)

    async def still_there(self, uids: list[int]) -> list[int]:
        """Return those of the UIDs that the mailbox has now."""
        found = {uid for group in _groups(uids) for uid in await self.search("UID", group)}
        return [uid for uid in uids if uid in found]

    async def run(self) -> None:
        request, action = self.request, self.request["action"]
        await self.log_in()
        if action == "list":
            self.response["list"] = imap_answers.mailbox_names((await self.ask("LIST", '""', '"*"')).responses)
            return
        # EXAMINE opens the mailbox read-only, so reading changes no flag.
        opening = "SELECT" if action == "delete" else "EXAMINE"
        reply = await self.ask(opening, imap_words.mailbox(request["mailbox"]), noted_as="select")
        self.response["select"]["exists"] = imap_answers.message_count(reply.responses)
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
            raise _Denied("BYE", f"the server turned us away: {greeting}")
        if status not in (["*", "OK"], ["*", "PREAUTH"]):
            raise BrokeOff("protocol", "the greeting is not IMAP")
        may_upgrade = status[1] == "OK" and self.request.get("tls") not in ("implicit", False)
        if wants_starttls(self.exchange, may_upgrade and "STARTTLS" in await self.capabilities()):
            await self.ask("STARTTLS")
            await self.client.secure(tls_context(self.exchange), self.request["host"])
        if status[1] == "OK":
            await self.ask(
                "LOGIN", quoted(self.request["username"]), quoted(self.request["password"]), noted_as="login"
            )

    async def fetch(self, uids: list[int]) -> None:
        raw: dict[int, bytes] = {}
        for group in _groups(uids):
            raw |= imap_answers.fetched_mails((await self.ask("UID FETCH", group, "(UID BODY.PEEK[])")).responses)
        raw = {uid: raw[uid] for uid in uids if uid in raw}
        # Another client may have deleted a mail since the search. Any other gap must not pass for a full answer.
        if withheld := await self.still_there([uid for uid in uids if uid not in raw]):
            self.exchange.refuse(f"the server found the mail with UID {withheld[0]}, but did not send it")
        self.response["fetch"] = {"count": len(raw)}
        if not self.request["parse_messages"]:
            self.response["messages"] = [decode_as(mail, "utf-8") for mail in raw.values()]
            return
        parsed = [reading.parse(self.exchange, uid, mail) for uid, mail in raw.items()]
        self.response.update(
            parsed_messages=parsed, media=[file for message in parsed for file in message["attachments"]]
        )

    async def delete(self, uids: list[int]) -> None:
        targeted = not {"UIDPLUS", "IMAP4REV2"}.isdisjoint(await self.capabilities())
        if uids and not targeted and set(await self.search("DELETED")) - set(uids):
            raise BrokeOff(
                "protocol", "the server lacks UIDPLUS, so deleting would also remove other mail marked \\Deleted"
            )
        for group in _groups(uids):
            await self.ask("UID STORE", group, "+FLAGS.SILENT", "(\\Deleted)")
            await (self.ask("UID EXPUNGE", group) if targeted else self.ask("EXPUNGE"))
        # A server may say OK and keep the mail, as when the user has no right to delete it.
        kept = await self.still_there(uids)
        self.response["delete"] = {"count": len(uids) - len(kept)}
        if kept:
            self.exchange.refuse(f"the server answered OK, but still has the mail with UID {kept[0]}")
