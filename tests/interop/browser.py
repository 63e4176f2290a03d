"""Chromium, driven over its DevTools socket."""

import base64
import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import time

from websockets.sync.client import connect

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
_KEY_CODES = {"Tab": 9, "Enter": 13, " ": 32, "ArrowDown": 40}


@contextlib.contextmanager
def chromium(profile):
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command = [program, *_FLAGS, *(["--no-sandbox"] if is_root else [])]
    command += [f"--user-data-dir={profile}", "--remote-debugging-port=0", "about:blank"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            port, path = _debugging_address(profile / "DevToolsActivePort")
            with connect(f"ws://127.0.0.1:{port}{path}", max_size=None, proxy=None, open_timeout=60) as socket:
                yield Tab(socket)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def _debugging_address(file):
    deadline = time.monotonic() + 120
    while len(lines := file.read_text().split() if file.exists() else []) < 2:
        assert time.monotonic() < deadline, "chromium did not start"
        time.sleep(0.05)
    return lines


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self._session, self.events = socket, itertools.count(1), {}, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def call(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params, **self._session}))
        while (message := json.loads(self._socket.recv(60))).get("id") != number:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def open(self, path, scheme="light", size=(1280, 900), scripts=True):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call(
            "Emulation.setDeviceMetricsOverride", width=size[0], height=size[1], deviceScaleFactor=1, mobile=False
        )
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.events.append(json.loads(self._socket.recv(60)))

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def until(self, script):
        deadline = time.monotonic() + 30
        while not self.run(script):
            assert time.monotonic() < deadline, f"never true: {script}"
            time.sleep(0.02)

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.textContent)")

    def unfold(self, selector="details"):
        """Open these, and those inside them, as they appear."""
        closed = f"[...document.querySelectorAll({json.dumps(selector)})].filter(each => each.children.length < 2)"
        self.until(f"!{closed}.map(each => each.open = true).length")

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            fields = {"key": key, "windowsVirtualKeyCode": _KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **fields)
            self.call("Input.dispatchKeyEvent", type="keyUp", **fields)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
