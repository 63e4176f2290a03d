"""Asks a model behind an OpenAI-compatible endpoint."""

from __future__ import annotations

import os
from typing import Literal, NamedTuple

import httpx

from ...errors import Fault
from ...masking.secrets import Secrets
from ...protocols.urls import is_loopback

KEY_VARIABLE = "OPENAI_API_KEY"
_PATH = "/chat/completions"
_URL_FIX = "give the base URL of the API, as in --url http://localhost:8080/v1"
# A local model on a CPU can take minutes.
_TIMEOUT = httpx.Timeout(600, connect=10)


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Reply(NamedTuple):
    text: str
    is_cut_off: bool


class EndpointFault(Fault):
    """The endpoint gives no answers, so there is no use in going on with other tasks."""


class Endpoint:
    def __init__(self, url: str, model: str) -> None:
        try:
            given = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise Fault(f"--url is not a URL: {error}", _URL_FIX) from None
        if given.scheme not in ("http", "https") or not given.host:
            raise Fault("--url must start with http:// or https://, and name a host", _URL_FIX)
        self._url = given.copy_with(path=given.path.rstrip("/").removesuffix(_PATH) + _PATH)
        self._model = model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise Fault(f"{KEY_VARIABLE} holds characters that can't go into a header", "copy the key again")

    def ask(self, messages: list[Message]) -> Reply:
        body = {"model": self._model, "messages": [message._asdict() for message in messages]}
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            response = httpx.post(
                self._url, json=body, headers=headers, timeout=_TIMEOUT, trust_env=not is_loopback(self._url.host)
            )
        except httpx.HTTPError as error:
            reason = str(error) or type(error).__name__
            raise self._fault(f"did not answer: {reason}", "check that the server runs, and --url") from None
        if not response.is_success:
            fixes = {401: f"set {KEY_VARIABLE}", 403: f"check {KEY_VARIABLE}", 404: f"check --model, and {_URL_FIX}"}
            raise self._fault(f"answered {response.status_code}: {response.text}", fixes.get(response.status_code, ""))
        try:
            choice = response.json()["choices"][0]
            return Reply(_text_of(choice["message"]["content"]), choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError):
            raise self._fault(f"gave no chat completion: {response.text}", _URL_FIX) from None

    def _fault(self, what: str, fix: str) -> EndpointFault:
        secrets = Secrets()
        secrets.add(self._key)
        shown = self._url.copy_with(userinfo=b"", query=None)
        return EndpointFault(f"{shown} {' '.join(secrets.text(what).split())[:300]}", fix)


def _text_of(content: str | list[dict[str, str]] | None) -> str:
    """Return a message's text, which some servers give in parts, and as null if the model refuses."""
    return content if isinstance(content, str) else "".join(part["text"] for part in content or () if "text" in part)
