"""Drives Chromium as a user would, and reads what it shows."""

import contextlib
import os
from urllib.parse import parse_qsl, urlencode

import pytest
from harness import need, wait_until

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1400,1000",
]

ENTER = "\ue007"
LABELS = "#labels > * > :first-child"

# A canvas keeps no text, so this notes what is written on the timeline's, and where.
NOTE_TEXTS = """
const { fillText, scale } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.scale = function (...factors) {
  this.canvas.texts = [];
  scale.apply(this, factors);
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
  this.canvas.texts.push([text, x, y + this.getTransform().f]);
  fillText.call(this, text, x, y, ...rest);
};"""

# Holds back the answers whose address has the text, until release() is called.
HOLD = """
const [text, original] = [arguments[0], window.fetch];
const released = new Promise((resume) => { window.release = resume; });
window.fetch = async (url, options) => {
  const response = await original(url, options);
  if (!url.includes(text)) return response;
  const answer = await response.json();
  window.isHeld = true;
  await released;
  return { ok: true, json: async () => answer };
};"""

IS_SETTLED = """
const done = arguments[0];
requestAnimationFrame(() => requestAnimationFrame(() =>
  done(document.getElementById("timeline").getAttribute("aria-busy") === "false")));"""


def start_browser(profile):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    # As root, Chromium does not start with its sandbox.
    for flag in [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    service = webdriver.chrome.service.Service(need("chromedriver"))
    driver = webdriver.Chrome(service=service, options=options)
    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": NOTE_TEXTS})
    return driver


class Page:
    """Points are pixels of the timeline's canvas."""

    def __init__(self, driver):
        self.driver = driver

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, url, **address):
        self.driver.get("about:blank")
        self.driver.get(url + ("#" + urlencode(address) if address else ""))
        if address.get("tab") == "timeline":
            self.settle()

    def open_around(self, viewer, start, end, **address):
        self.open(viewer.url, tab="timeline", **{"from": start, "to": end}, **address)

    def settle(self):
        wait_until(lambda: self.driver.execute_async_script(IS_SETTLED))

    def texts(self, selector):
        """Of the matching elements that are shown."""
        return self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((each) => each.checkVisibility()).map((each) => each.textContent)",
            selector,
        )

    def await_text(self, selector, part):
        return wait_until(lambda: [text for text in self.texts(selector) if part in text])[0]

    def element(self, selector, part=""):
        script = (
            "return [...document.querySelectorAll(arguments[0])]"
            ".find((each) => each.checkVisibility() && each.textContent.includes(arguments[1]))"
        )
        return wait_until(lambda: self.run(script, selector, part))

    def address(self):
        return dict(parse_qsl(self.run("return location.hash.slice(1)")))

    def span(self, other_than=None):
        """The times in view, once the address has caught up with a change."""

        def changed():
            address = self.address()
            span = "from" in address and (int(address["from"]), int(address["to"]))
            return span != other_than and span

        return wait_until(changed)

    def drawn(self):
        """(text, x, y) of all that is written on the timeline."""
        self.settle()
        return [tuple(each) for each in self.run("return tracks.texts")]

    def place_of(self, text):
        return wait_until(lambda: [(x, y) for each, x, y in self.drawn() if each == text])[0]

    def width(self):
        return self.run("return tracks.clientWidth")

    def await_labels(self, *first):
        """Until the rows begin with these."""
        wait_until(lambda: tuple(self.texts(LABELS)[: len(first)]) == first)
        self.settle()

    def row_middle(self, label):
        """In one script, since a label is replaced when its outliers become known."""
        script = (
            "const box = [...labels.children]"
            ".find((each) => each.textContent.includes(arguments[0]))?.getBoundingClientRect();"
            "return box && [box.y + box.height / 2 - tracks.getBoundingClientRect().y]"
        )
        return wait_until(lambda: self.run(script, label))[0]

    def colour_at(self, x, y):
        self.settle()
        script = "return [...tracks.getContext('2d').getImageData(...arguments, 1, 1).data]"
        return "#{:02x}{:02x}{:02x}".format(*self.run(script, int(x), int(y)))

    def theme(self, name):
        script = "return getComputedStyle(document.body).getPropertyValue(arguments[0])"
        return self.run(script, f"--{name}").strip()

    def pixels_of(self, colour):
        self.settle()
        return self.run(
            "const { data } = tracks.getContext('2d').getImageData(0, 0, tracks.width,"
            " tracks.height);"
            "return new Uint32Array(data.buffer).filter((pixel) => pixel === arguments[0]).length",
            int.from_bytes(bytes.fromhex(colour[1:]) + b"\xff", "little"),
        )

    def mouse(self, kind, x, y, **details):
        box = self.run("return tracks.getBoundingClientRect().toJSON()")
        event = {"type": kind, "x": box["x"] + x, "y": round(box["y"]) + y, **details}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def drag(self, start, end, shift=False):
        held = {"button": "left", "clickCount": 1, "modifiers": 8 * shift}
        self.mouse("mousePressed", *start, **held)
        self.mouse("mouseMoved", *end, buttons=1, **held)
        self.mouse("mouseReleased", *end, **held)

    def click(self, x, y):
        self.drag((x, y), (x, y))

    def choose(self, selector, words):
        """In a list."""
        self.element(selector).find_element("xpath", f"option[contains(., '{words}')]").click()
        self.settle()

    def act_on(self, label, action):
        """With one of the buttons that a label shows under the pointer."""
        stale = pytest.importorskip("selenium.common.exceptions").StaleElementReferenceException

        def has_clicked():
            """A label is replaced when a late answer changes it."""
            self.settle()
            with contextlib.suppress(stale):
                row = self.element("#labels > *", label)
                row.find_element("xpath", f".//*[text()='{action}']").click()
                return True

        wait_until(has_clicked)

    def press(self, keys):
        self.driver.switch_to.active_element.send_keys(keys)

    def script_errors(self):
        """A refused request is logged too, and is the page's to explain."""
        return [each for each in self.driver.get_log("browser") if each["source"] != "network"]
