"""Imports a HAR file: one starmap with a task for each request, in a chain, so that cookies pass along."""

from __future__ import annotations

import re
from collections import Counter

from ..fields import grouped, http_fields
from ..inputs import InputFile
from ..names import UniqueNames, request_title, snake_case
from ..records import NewCheck, NewFile, NewStep, NewSuite, NewTask, Todo
from ..text import Phrase, Value, joined, path_to
from .browser import expected_status, headers_of_the_page, reason_to_leave_out
from .entries import Recorded, Upload, read_entries
from .offers import Offer
from .reuse import Reuse

_COOKIE_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_SANITIZED = (
    "The recording has no cookie and no Authorization header. Browsers leave them out by default: "
    "if the replay is not signed in, export the HAR again with sensitive data."
)


def read_har(file: InputFile) -> NewSuite:
    """Return the suite for a HAR file."""
    entries = read_entries(file)
    reasons = list(map(reason_to_leave_out, entries))
    kept = [entry for entry, reason in zip(entries, reasons, strict=True) if reason is None]
    left_out = ", ".join(f"{reason} ({count})" for reason, count in Counter(filter(None, reasons)).items())
    if not kept:
        cause = f"the recording has only {left_out}" if left_out else "the recording has no request"
        raise file.fault(cause, "open the Network tab first, then use the page, and then export")
    suite = NewSuite()
    # The server that got the most requests is the one under test.
    origins = [origin for origin, _ in Counter(entry.origin for entry in kept).most_common()]
    suite.env.service_for(origins[0])
    replay = _Replay(suite)
    tasks = [replay.task(entry) for entry in kept]
    suite.files.append(NewFile(f"{snake_case(file.stem) or 'recording'}.star.md", tasks, cfg={"chain": True}))
    if left_out:
        suite.remarks.append(f"Left out: {left_out}.")
    if len(origins) > 1:
        suite.remarks.append(f"The tasks go to {len(origins)} servers. Look at `services` before you run them.")
    if not any(entry.cookies or entry.answer_cookies or entry.header("authorization") for entry in entries):
        suite.remarks.append(_SANITIZED)
    return suite


class _Replay:
    """Turns one entry after another into a task."""

    def __init__(self, suite: NewSuite) -> None:
        self._env = suite.env
        self._names = UniqueNames("request")
        self._reuse = Reuse()
        self._set_by: dict[
            tuple[str, str], tuple[str, NewStep]
        ] = {}  # from a cookie to the origin and step that set it

    def task(self, entry: Recorded) -> NewTask:
        url = "/" + entry.url.removeprefix(entry.origin).removeprefix("/")
        task = NewTask(self._names.new(request_title(entry.method, url)))
        request = self._reuse.refreshed(self._request(entry, url, task))
        self._add_cookies(entry, request)
        step = NewStep(request, [NewCheck("response.status", "eq", expected_status(entry))])
        step.service = self._env.service_for(entry.origin)
        task.steps.append(step)
        self._reuse.learn(entry, step)
        self._set_by |= dict.fromkeys(entry.answer_cookies, (entry.origin, step))
        return task

    def _request(self, entry: Recorded, url: str, task: NewTask) -> dict[str, Value]:
        headers = headers_of_the_page(entry)
        uploads = entry.uploads or _uploads_in(entry)
        if uploads:
            headers = [(name, value) for name, value in headers if name.lower() != "content-type"]
            headers.append(("Content-Type", "multipart/form-data"))
        request = http_fields(entry.method, url, headers, None if uploads else entry.body)
        if form := grouped((part.field, part.text) for part in uploads if part.filename is None):
            request["form"] = form
        for part in uploads:
            if part.filename is not None:
                file = {"field": part.field, "filename": part.filename, "content_type": part.content_type}
                request.setdefault("files", []).append(file | {"text": part.text})
                if part.filename and (not part.text or "\ufffd" in part.text):
                    task.todos.append(Todo(f"The recording lacks the content of {part.filename}. Give its `path`."))
        if entry.lost_body:
            task.todos.append(Todo("The request had a body, which the recording lacks."))
        if entry.header("accept").startswith("text/event-stream") and "event-stream" in entry.answer_type:
            request["max_events"] = 1  # the stream may never end
        return request

    def _add_cookies(self, entry: Recorded, request: dict[str, Value]) -> None:
        """State the cookies that the jar will lack: those from another server, a script or an earlier visit."""
        # A name that `cookies` can't hold needs the header, which then has to carry all of them.
        as_header = not all(_COOKIE_NAME.fullmatch(name) for name, _ in entry.cookies)
        cookies: dict[str, Phrase] = {}
        for name, value in entry.cookies:
            origin, step = self._set_by.get((name, value), ("", None))
            if step is None:
                fresh = self._reuse.refreshed({"url": "/", "cookies": {name: value}})["cookies"][name]
                cookies[name] = self._env.keep_secret(f"{name} cookie", value) if fresh == value else fresh
            elif origin != entry.origin or as_header:
                offer = Offer(value, path_to("response.cookies", [name]), f"{name} cookie", frozenset())
                cookies[name] = self._reuse.extracted(offer, step)
        if as_header:
            pieces = [piece for name, value in cookies.items() for piece in ("; ", f"{name}=", value)]
            request.setdefault("headers", {})["Cookie"] = joined(*pieces[1:])
        elif cookies:
            request["cookies"] = cookies


def _uploads_in(entry: Recorded) -> list[Upload]:
    """Return the parts of a multipart form that is recorded as text."""
    boundary = re.match(r'(?i)multipart/form-data;.*boundary="?([^";]+)', entry.header("content-type"))
    if not boundary or not entry.body:
        return []
    uploads = []
    for part in entry.body.decode(errors="replace").split(f"--{boundary[1]}")[1:-1]:
        head, _, content = part.partition("\r\n\r\n")
        labels = dict(re.findall(r'\b(name|filename)="([^"]*)"', head))
        if "name" not in labels:
            return []
        content_type = re.search(r"(?im)^content-type: *([^\r\n]+)", head)
        content = content.removesuffix("\r\n")
        uploads.append(Upload(labels["name"], content, labels.get("filename"), content_type[1] if content_type else ""))
    return uploads
