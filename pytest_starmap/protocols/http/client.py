"""HTTP: sends a request, answers a digest challenge, follows redirects, and reads the body."""

from __future__ import annotations

import contextlib
import http
import re
from typing import Any
from urllib.parse import unquote, urlsplit

from ... import limits
from ...values.data import Headers
from .. import media
from ..base import BrokeOff, Exchange
from ..cookies import SetCookie
from . import redirects
from .codings import ContentDecoder
from .hops import Hop, HopAnswer
from .proxies import naming_proxy
from .response import VIEWS, Received, take_cookies
from .transport import route

_BYTE_RANGE = re.compile(r"bytes +(\d{1,20})-(\d{1,20})/(\d{1,20})")


async def send(exchange: Exchange) -> None:
    """Perform an `http` request."""
    await fetch(exchange)
    await collect_media(exchange)


async def fetch(exchange: Exchange) -> None:
    """Fill the response, body included. Any status but 2xx is not `ok`."""
    answer = await opened(exchange)
    try:
        await read_body(exchange, answer, exchange.response.raw)
    finally:
        await answer.aclose()
    if not 200 <= answer.status < 300:
        refuse_status(exchange)


def refuse_status(exchange: Exchange) -> None:
    """Make the result not `ok` because of its status. A reason that is known already is the better one."""
    status = exchange.response["status"]
    phrase = next((known.phrase for known in http.HTTPStatus if known == status), "")
    exchange.refuse(exchange.refusal or f"the server answered {status} {phrase}".strip(), "status")


async def opened(exchange: Exchange) -> HopAnswer:
    """Send the request and fill in the head of the response. The caller reads the body, and closes the answer."""
    request, response = exchange.request, exchange.response
    chain = Chain(exchange, Hop(request["method"], request["url"], request["headers"], exchange.payload))
    answer = await chain.last_answer(request.get("follow_redirects", False))
    response["status"], response["headers"], response["url"] = answer.status, answer.headers, chain.hop.url
    if chain.trail:
        response["redirects"] = chain.trail
    response.raw, response.makers = Received(chain.hop.method, answer.version, b"", chain.cookies), VIEWS
    return answer


class Chain:
    """The requests that lead to one final answer."""

    def __init__(self, exchange: Exchange, first: Hop) -> None:
        self.exchange = exchange
        self.hop = first
        self.trail: list[dict[str, Any]] = []  # as `response.redirects` holds it
        self.cookies: tuple[SetCookie, ...] = ()

    async def last_answer(self, follow: bool) -> HopAnswer:
        """Return the answer that leads no further, with its body still to be read."""
        while True:
            answer = await self._send(self.hop)
            if answer.status == 401:
                answer = await self._authenticated(answer)
            if not (follow and answer.status in redirects.STATUSES and "location" in answer.headers):
                return answer
            try:
                following = self._redirected(answer)
            except BaseException:
                await answer.aclose()
                raise
            if following is None:
                return answer
            await answer.aclose()
            self.hop = following

    async def _send(self, hop: Hop) -> HopAnswer:
        hop.sign_for(self.exchange)
        self.exchange.waiting_for = "the response"
        pool, proxy = route(self.exchange, hop)
        try:
            answer = await pool.send(hop)
        except BrokeOff as error:
            raise naming_proxy(error, proxy) from None
        if dict.__contains__(answer.headers, "set-cookie"):
            self.cookies += take_cookies(self.exchange, hop, answer.pairs)
        return answer

    async def _authenticated(self, answer: HopAnswer) -> HopAnswer:
        """Answer a 401 with digest auth, if the request has that. A nonce that went stale gets one more try."""
        from . import digest

        login = self.exchange.request.get("auth", {}).get("digest")
        if not login or self.hop.foreign:
            return answer
        for attempt in (1, 2):
            challenge = digest.usable_challenge(answer.headers.get("www-authenticate", ""))
            if not challenge and attempt == 1:
                self.exchange.refuse("the server answered 401 without a Digest challenge that we can answer")
            if not challenge or (attempt == 2 and challenge.get("stale", "").lower() != "true"):
                break
            await answer.aclose()
            # A new hop, which has the cookies that came with the challenge. A redirect goes on from the old one.
            hop = redirects.moved(self.exchange, self.hop, self.hop.url, keep_body=True)
            hop.headers["Authorization"] = digest.authorization(challenge, login[0], login[1], hop)
            answer = await self._send(hop)
            if answer.status != 401:
                break
        return answer

    def _redirected(self, answer: HopAnswer) -> Hop | None:
        exchange, hop, status = self.exchange, self.hop, answer.status
        if len(self.trail) >= limits.REDIRECTS:
            raise BrokeOff("limit", f"there are more redirects than the limit of {limits.REDIRECTS}")
        following = redirects.moved(exchange, hop, answer.all("location")[0], redirects.keeps_body(status, hop.method))
        if following.foreign and following.payload and redirects.body_holds_secret(exchange, following.payload):
            exchange.refuse(f"the {status} to another origin was not followed, because the body holds a secret")
            return None
        self.trail.append({"status": status, "url": hop.url, "location": following.url})
        return following


class AnswerBody:
    """Reads a body piece by piece, with its Content-Encoding undone, and never more than `max_bytes` of it."""

    def __init__(self, exchange: Exchange, answer: HopAnswer) -> None:
        self._answer = answer
        codings = "" if _is_fragment(answer) else dict.get(answer.headers, "content-encoding", "")
        self._decoder = ContentDecoder(exchange, codings)

    async def read(self) -> bytes:
        """Return the next piece, which is empty at the end."""
        while piece := await self._answer.read():
            if decoded := self._decoder.feed(piece):
                return decoded
        self._decoder.finish()
        return b""


def _is_fragment(answer: HopAnswer) -> bool:
    """Return whether the body is only some of the encoded bytes, which can't be inflated alone."""
    if answer.status != 206:
        return False
    stated = _BYTE_RANGE.match(answer.headers.get("content-range", ""))
    return not stated or int(stated[1]) > 0 or int(stated[2]) + 1 < int(stated[3])


async def read_body(exchange: Exchange, answer: HopAnswer, received: Received) -> None:
    """Read the body into `received`, which keeps what has come even if the rest does not."""
    exchange.waiting_for = "the rest of the body"
    reader, pieces = AnswerBody(exchange, answer), []
    try:
        while piece := await reader.read():
            pieces.append(piece)
    finally:
        received.body = b"".join(pieces)


async def collect_media(exchange: Exchange) -> None:
    """Fill `response.media` with what `media_path` finds, or else with the body if it is a medium or to be saved."""
    response = exchange.response
    if "media_path" in exchange.request:
        # Not the whole response: its `url` would stand in for one that the body lacks.
        above = {name: response[name] for name in ("body_json", "body_text", "headers") if name in response}
        await linked_media(exchange, [response.get("body_json")], [above])
    elif exchange.request.get("save_response") or media.kind_of(media.mime_type(response["headers"])) != "file":
        response["media"] = [_media_entry(exchange, response["url"], response["headers"], response.raw.body)]


async def linked_media(exchange: Exchange, *documents: list[Any]) -> None:
    """Fetch what `media_path` finds in the body, the events or the messages."""
    request, found = exchange.request, exchange.response.setdefault("media", [])
    start = Hop("GET", re.sub("^ws", "http", request["url"]), request["headers"])
    for link in [] if exchange.refusal else media.links(exchange, documents):
        if link.startswith("data:"):
            found.append(media.from_data_uri(exchange, link))
            continue
        chain = Chain(exchange, redirects.moved(exchange, start, link, keep_body=False))
        chain.hop.headers["Accept"] = "*/*"
        async with contextlib.aclosing(await chain.last_answer(follow=True)) as answer:
            if not 200 <= answer.status < 300:
                exchange.refuse(f"the URL at `media_path` answered {answer.status}")
                return
            await read_body(exchange, answer, received := Received())
        found.append(_media_entry(exchange, chain.hop.url, answer.headers, received.body))


def _media_entry(exchange: Exchange, url: str, headers: Headers, body: bytes) -> dict[str, Any]:
    return media.entry(exchange, body, media.mime_type(headers), media.filename(headers, unquote(urlsplit(url).path)))
