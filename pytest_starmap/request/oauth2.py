"""`auth: {oauth2: ...}`: gets a token by the client credentials or the password grant, and keeps it fresh."""

from __future__ import annotations

import asyncio
import math
import re
import time
from typing import Any, NamedTuple
from urllib.parse import quote

from ..errors import Fault
from ..protocols.base import Exchange, Protocol
from ..protocols.cookies import Jar
from ..protocols.net import perform
from ..values.data import as_text, child
from .finishing import checked, finish

# How the token request reaches its server follows the request that needs the token.
_CONNECTION_FIELDS = ("base_url", "timeout", "verify", "cert", "proxy")
_TOKEN = re.compile(r"[!-~]+")


class NoToken(Fault):
    """The provider gave no token, so the request was not sent. No assert can expect that."""

    def __init__(self, cause: str, fix: str, is_final: bool) -> None:
        super().__init__(cause, fix)
        self.is_final = is_final  # asking again can't help


class Grant(NamedTuple):
    """The keys of `oauth2`."""

    token_url: str
    client_id: str
    client_secret: str = ""
    username: str = ""
    password: str = ""
    scope: str = ""


class Token(NamedTuple):
    text: str
    renew_at: float  # by time.time(), which unlike the monotonic clock runs on while a laptop sleeps


class Login:
    """The token that one request needs."""

    def __init__(self, grant: Grant, exchange: Exchange, http: Protocol) -> None:
        self.grant = grant
        self.exchange = exchange
        self.http = http
        # Making the request now shows its faults in a dry run, and tells which server a relative URL means.
        self.url = self._token_request(secret_in_body=False).request["url"]

    async def authorize(self) -> None:
        """Put the run's token into the request's headers."""
        keeper = self.exchange.pooled((_Keeper, self.url, self.grant), _Keeper)
        try:
            token = await keeper.token(self)
        except NoToken as failure:
            # The failure is shared, and each request reports it at its own place.
            raise NoToken(failure.cause, failure.fix, failure.is_final).at(self.exchange.place("auth")) from None
        self.exchange.request["headers"]["Authorization"] = f"Bearer {token}"

    async def fetch(self) -> Token:
        """Ask the provider for a new token."""
        asked_at = time.time()
        answer = await self._ask(secret_in_body=False)
        if self.grant.client_secret and child(answer.get("body_json"), "error") == "invalid_client":
            # RFC 6749 demands that providers take Basic auth, yet many register a client for the body alone.
            answer = await self._ask(secret_in_body=True)
        body: Any = answer.get("body_json")
        status = answer["status"]
        self.exchange.variables.secrets.learn(body)
        token = child(body, "access_token")
        if not 200 <= status < 300 or not isinstance(token, str) or not _TOKEN.fullmatch(token):
            raise self._refusal(status, body)
        self.exchange.variables.secrets.add(token)
        if as_text(body.get("token_type") or "bearer").lower() not in ("bearer", "bearertoken"):
            raise self._failure(
                f"it gave a token of the type {body['token_type']}", "only bearer tokens are sent", True
            )
        lifetime = _lifetime(body)
        # Providers round to seconds, and the token must still hold when a request arrives.
        margin = min(lifetime / 2, max(5, lifetime / 10), 60)
        return Token(token, asked_at + lifetime - margin)

    async def _ask(self, secret_in_body: bool) -> dict[str, Any]:
        exchange = self._token_request(secret_in_body)
        if error := await perform(self.http, exchange):
            raise self._failure(error.message, "check `token_url`", False)
        return exchange.response

    def _token_request(self, secret_in_body: bool) -> Exchange:
        grant, asking = self.grant, self.exchange
        form = {"grant_type": "password" if grant.username else "client_credentials"}
        form |= {"username": grant.username, "password": grant.password, "scope": grant.scope}
        fields = {name: asking.request[name] for name in _CONNECTION_FIELDS if name in asking.request}
        if secret_in_body or not grant.client_secret:
            form |= {"client_id": grant.client_id, "client_secret": grant.client_secret}
        else:
            fields["auth"] = {"basic": [quote(grant.client_id, safe=""), quote(grant.client_secret, safe="")]}
        fields |= {"method": "POST", "url": grant.token_url, "headers": {"Accept": "application/json"}}
        fields["form"] = {name: value for name, value in form.items() if value}

        def place(name: str) -> Any:
            return asking.place(name if name in _CONNECTION_FIELDS else "auth")

        exchange = Exchange(checked(fields, self.http, place), place, asking.variables, Jar(), asking.resources)
        try:
            finish(exchange, self.http, fields)
        except Fault as fault:
            raise Fault(f"in the request to `token_url`, {fault.cause}", fault.fix, fault.where) from None
        asking.variables.secrets.learn(exchange.request)
        return exchange

    def _refusal(self, status: int, body: Any) -> NoToken:
        said = [text for key in ("error", "error_description") if isinstance(text := child(body, key), str)]
        if said:
            keys = "`client_id` and `client_secret`" if said[0] == "invalid_client" else "the keys of `oauth2`"
            return self._failure(f"it answered {status}, {': '.join(said)}", f"check {keys}", status in (400, 401))
        lacking = " without an `access_token`" if 200 <= status < 300 else ""
        return self._failure(f"it answered {status}{lacking}", "check `token_url`", status in (400, 401))

    def _failure(self, why: str, fix: str, is_final: bool) -> NoToken:
        return NoToken(f"the request was not sent, because {self.url} gave no OAuth2 token: {why}", fix, is_final)


class _Keeper:
    """Holds the run's token for one grant. Requests that ask at the same time wait for the same answer."""

    def __init__(self) -> None:
        self._latest: asyncio.Task[Token] | None = None

    async def token(self, login: Login) -> str:
        if self._latest is None or _is_used_up(self._latest):
            self._latest = asyncio.create_task(login.fetch())
        # Shielded, since others may still wait when this request is cancelled.
        return (await asyncio.shield(self._latest)).text

    async def aclose(self) -> None:
        if self._latest:
            self._latest.cancel()
            await asyncio.gather(self._latest, return_exceptions=True)


def _is_used_up(fetching: asyncio.Task[Token]) -> bool:
    if not fetching.done():
        return False
    if fetching.cancelled():
        return True
    if error := fetching.exception():
        # A wrong password is tried once, since a try for each request would lock the account.
        return not (isinstance(error, NoToken) and error.is_final)
    return time.time() >= fetching.result().renew_at


def _lifetime(body: dict[str, Any]) -> float:
    """Return for how many seconds a token holds: by `expires_in`, or else by its own claims if it is a JWT."""
    try:
        return float(body["expires_in"])
    except (KeyError, TypeError, ValueError):
        import jwt

    try:
        claims = jwt.decode(body["access_token"], options={"verify_signature": False})
        return float(claims["exp"] - claims.get("iat", time.time()))
    except (jwt.InvalidTokenError, KeyError, TypeError):
        return math.inf
