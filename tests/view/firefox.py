"""Drives Firefox. Debian has no geckodriver, so Selenium's commands go straight to Marionette, the
protocol that Firefox itself speaks: JSON arrays, each after its length and a colon."""

import json
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest
from harness import finish, need, start, wait_until
from processes import signal_group
from view.browser import NOTE_TEXTS, Page

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}

COMMANDS = {
    "actions": "PerformActions",
    "clickElement": "ElementClick",
    "findChildElement": "FindElement",
    "get": "Navigate",
    "getElementRect": "GetElementRect",
    "goBack": "Back",
    "newSession": "NewSession",
    "sendKeysToElement": "ElementSendKeys",
    "w3cExecuteScript": "ExecuteScript",
    "w3cExecuteScriptAsync": "ExecuteAsyncScript",
    "w3cGetActiveElement": "GetActiveElement",
}

NOTE_ERRORS = """
window.errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("unhandledrejection", (event) => errors.push(event.reason.message));"""


class Marionette:
    def __init__(self, link):
        self.stream = link.makefile("rwb")
        self.receive()

    def receive(self):
        length = b""
        while (letter := self.stream.read(1)) != b":":
            assert letter, "Firefox has gone"
            length += letter
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        if command == "findChildElement":
            parameters["element"] = parameters.pop("id")
        message = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", parameters])
        self.stream.write(f"{len(message)}:{message}".encode())
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, (command, error)
        return result if isinstance(result, dict) and "value" in result else {"value": result}


class FirefoxPage(Page):
    def open(self, url, **address):
        super().open(url, **address)
        self.run(NOTE_TEXTS + NOTE_ERRORS + 'dispatchEvent(new Event("resize"))')

    def drag(self, start, end, shift=False):
        box = self.element("#tracks").rect
        there, back = (
            {"type": "pointerMove", "x": round(box["x"] + x), "y": round(box["y"] + y)}
            for x, y in (start, end)
        )
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        keys = ["keyDown", "pause", "pause", "pause", "keyUp"] if shift else []
        sources = [
            {"type": "pointer", "id": "mouse", "actions": [there, down, back, up]},
            {
                "type": "key",
                "id": "keys",
                "actions": [{"type": k, "value": "\ue008"} for k in keys],
            },
        ]
        self.driver.execute("actions", {"actions": sources})

    def script_errors(self):
        return self.run("return window.errors")


@contextmanager
def firefox_page(profile):
    webdriver = pytest.importorskip("selenium.webdriver")
    lines = (
        f"user_pref({json.dumps(key)}, {json.dumps(to)});\n" for key, to in PREFERENCES.items()
    )
    (profile / "user.js").write_text("".join(lines))
    words = ["--headless", "--marionette", "--no-remote", "--profile", profile]
    size = {"MOZ_HEADLESS_WIDTH": "1400", "MOZ_HEADLESS_HEIGHT": "1000", "HOME": str(profile)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    firefox = start([need("firefox-esr"), *words], profile, size, **quiet)
    told = profile / "MarionetteActivePort"
    try:
        port = wait_until(lambda: told.exists() and told.read_text(), timeout=180)
        with socket.create_connection(("127.0.0.1", int(port))) as link:
            yield FirefoxPage(
                webdriver.Remote(Marionette(link), options=webdriver.FirefoxOptions())
            )
    finally:
        signal_group(firefox, signal.SIGKILL)
        finish(firefox, status=None)
