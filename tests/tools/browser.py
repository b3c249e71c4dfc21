"""Drives a headless browser with real mouse and keyboard input: Chromium by its DevTools protocol
over pipes, and Firefox by Marionette. Neither may reach anything but this machine."""

import base64
import fcntl
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, TypeVar

WIDTH, HEIGHT = 1440, 900
PATIENCE_SECONDS = 240

# Each key's code in Windows and in WebDriver.
KEYS = {"Enter": (13, "\ue006"), "Escape": (27, "\ue00c"), "Tab": (9, "\ue004"),
        "Backspace": (8, "\ue003"), "ArrowLeft": (37, "\ue012"), "ArrowUp": (38, "\ue013"),
        "ArrowRight": (39, "\ue014"), "ArrowDown": (40, "\ue015")}

# It ends once the page has been idle for two frames in a row. Work can begin and end between two
# slow frames, and lead to more in the next, so any change counts.
SETTLE = """(async () => {
    let idle = 0;
    const watcher = new MutationObserver(() => idle = 0);
    watcher.observe(document, {subtree: true, attributeFilter: ["aria-busy"]});
    while (idle < 2) {
        await new Promise(requestAnimationFrame);
        idle = document.body && document.body.getAttribute("aria-busy") !== "true" ? idle + 1 : 0;
    }
    watcher.disconnect();
})()"""


Own = TypeVar("Own", bound="Browser")


class Browser(ABC):
    process: "subprocess.Popen[bytes]"

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=".", ignore_cleanup_errors=True)
        self.profile = Path(self.folder.name).resolve()
        self.sent = 0

    def __enter__(self: Own) -> Own:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.folder.cleanup()

    @abstractmethod
    def navigate(self, url: str) -> None:
        """Returns once it has loaded."""

    @abstractmethod
    def evaluate(self, expression: str) -> Any:
        """A promise is waited for."""

    @abstractmethod
    def mouse(self, action: str, x: float, y: float, *, count: int = 1, held: bool = False) -> None:
        """The action is move, down or up."""

    @abstractmethod
    def key(self, key: str) -> None:
        """A letter, or one of KEYS."""

    @abstractmethod
    def picture(self) -> bytes:
        """As PNG."""

    def settle(self) -> None:
        self.evaluate(SETTLE)

    def open(self, url: str) -> None:
        self.navigate("about:blank")
        self.navigate(url)
        self.settle()

    def texts(self, selector: str) -> list[str]:
        """Of the elements that can be seen."""
        texts: list[str] = self.evaluate(
            f"Array.from(document.querySelectorAll({json.dumps(selector)}))"
            ".filter(element => element.checkVisibility()).map(element => element.textContent)")
        return texts

    def text(self, selector: str) -> str:
        return "|".join(self.texts(selector))

    def rectangle(self, selector: str) -> dict[str, float]:
        found: dict[str, float] = self.evaluate(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        assert found["width"], f"{selector} cannot be seen"
        return found

    def click_at(self, x: float, y: float, times: int = 1) -> None:
        self.mouse("move", x, y)
        for count in range(1, times + 1):
            self.mouse("down", x, y, count=count)
            self.mouse("up", x, y, count=count)
        self.settle()

    def click(self, selector: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)})"
                      ".scrollIntoView({block: 'nearest'})")
        place = self.rectangle(selector)
        self.click_at(place["x"] + min(place["width"] / 2, 20), place["y"] + place["height"] / 2)

    def drag(self, start: float, end: float, y: float) -> None:
        self.mouse("move", start, y)
        self.mouse("down", start, y)
        for share in (0.5, 1):
            self.mouse("move", start + share * (end - start), y, held=True)
        self.mouse("up", end, y)
        self.settle()

    def press(self, *keys: str) -> None:
        for key in keys:
            self.key(key)
            self.settle()

    def type(self, text: str) -> None:
        for letter in text:
            self.key(letter)
        self.settle()

    def focus(self, selector: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def keep_picture(self, name: str) -> None:
        """In the folder $HINDTRACE_SCREENSHOTS, for a person to look at."""
        if folder := os.environ.get("HINDTRACE_SCREENSHOTS"):
            Path(folder, f"{name}.png").write_bytes(self.picture())


class Chromium(Browser):
    def __init__(self) -> None:
        super().__init__()
        (its_input, ours_out), (ours_in, its_output) = os.pipe(), os.pipe()

        def give_pipes() -> None:
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (its_input, its_output)]
            for number, end in enumerate(ends, 3):
                os.dup2(end, number)

        self.process = subprocess.Popen(
            ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             "--disable-extensions", "--disable-dev-shm-usage", "--remote-debugging-pipe",
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
             "--disable-features=NetworkTimeServiceQuerying,OptimizationHints,MediaRouter",
             f"--user-data-dir={self.profile}",
             # Its sandbox does not start as root, as in a container.
             *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, close_fds=False,
            preexec_fn=give_pipes, start_new_session=True)
        os.close(its_input)
        os.close(its_output)
        self.pipes = ours_in, ours_out
        self.unread = b""
        self.session: dict[str, str] = {}
        self.loads = 0
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)
        self.send("Page.enable")
        self.send("Runtime.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(WIDTH, HEIGHT)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            more = os.read(self.pipes[0], 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        line, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(line)
        assert message.get("method") != "Runtime.exceptionThrown", message
        self.loads += message.get("method") == "Page.loadEventFired"
        return message

    def send(self, method: str, **parameters: Any) -> Any:
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": parameters, **self.session}
        os.write(self.pipes[1], json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def resize(self, width: int, height: int) -> None:
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def navigate(self, url: str) -> None:
        self.evaluate("0")
        self.send("Page.navigate", url=url)
        while not self.has_loaded(url):
            self.receive()

    def has_loaded(self, url: str) -> bool:
        """If not, an event is still to come."""
        while True:
            loads = self.loads
            state = self.evaluate("document.readyState + location.protocol")
            if state == f"complete{url.split(':')[0]}:" or loads == self.loads:
                return bool(state == f"complete{url.split(':')[0]}:")

    def evaluate(self, expression: str) -> Any:
        answer = self.send("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def mouse(self, action: str, x: float, y: float, *, count: int = 1, held: bool = False) -> None:
        kind = {"move": "mouseMoved", "down": "mousePressed", "up": "mouseReleased"}[action]
        self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, clickCount=count,
                  button="left" if held or action != "move" else "none",
                  buttons=int(held or action == "down"))

    def zoom_by_wheel(self, x: float, y: float, distance: float) -> None:
        self.send("Input.dispatchMouseEvent", type="mouseWheel", x=x, y=y, deltaX=0,
                  deltaY=distance, modifiers=2)
        self.settle()

    def key(self, key: str) -> None:
        text = "\r" if key == "Enter" else "" if key in KEYS else key
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                      windowsVirtualKeyCode=KEYS.get(key, (0,))[0])

    def type(self, text: str) -> None:
        """All but the last two keys come at once, which saves redrawing the page for each."""
        self.send("Input.insertText", text=text[:-2])
        super().type(text[-2:])

    def picture(self) -> bytes:
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])


class Firefox(Browser):
    PREFERENCES = {
        "marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
        "network.trr.mode": 5, "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False, "app.normandy.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False, "toolkit.telemetry.enabled": False,
        "extensions.update.enabled": False, "browser.region.update.enabled": False,
        "browser.safebrowsing.update.enabled": False, "dom.push.connection.enabled": False,
        "media.gmp-manager.updateEnabled": False, "browser.startup.page": 0,
        "browser.newtabpage.enabled": False, "dom.ipc.processPrelaunch.enabled": False,
        "fission.autostart": False}

    def __init__(self) -> None:
        super().__init__()
        (self.profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in self.PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", self.profile,
             "--width", str(WIDTH), "--height", str(HEIGHT)],
            env={**os.environ, "HOME": str(self.profile)}, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL, start_new_session=True)
        port = self.profile / "MarionetteActivePort"
        while not (port.exists() and port.read_text().strip()):
            assert self.process.poll() is None, "Firefox has ended"
            time.sleep(0.1)
        self.stream = socket.create_connection(("127.0.0.1", int(port.read_text()))).makefile("rwb")
        self.receive()
        self.send("NewSession", timeouts={"script": 1000 * PATIENCE_SECONDS})

    def receive(self) -> Any:
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has ended"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def send(self, command: str, **parameters: Any) -> Any:
        self.sent += 1
        request = json.dumps([0, self.sent, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(request), request))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value") if result else None

    def navigate(self, url: str) -> None:
        self.send("Navigate", url=url)

    def evaluate(self, expression: str) -> Any:
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def mouse(self, action: str, x: float, y: float, *, count: int = 1, held: bool = False) -> None:
        step = ({"type": "pointerMove", "x": int(x), "y": int(y)} if action == "move"
                else {"type": f"pointer{action.title()}", "button": 0})
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [step]}])

    def key(self, key: str) -> None:
        value = KEYS[key][1] if key in KEYS else key
        steps = [{"type": kind, "value": value} for kind in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def picture(self) -> bytes:
        return base64.b64decode(self.send("TakeScreenshot", full=False))
