"""What the checks of the exported page and of the viewer share."""

import csv
import json
import subprocess
from typing import Any
from urllib.parse import parse_qsl

from browser import Browser

ROW_HEIGHT, AXIS_HEIGHT = 18, 22


def table(*arguments: str) -> list[dict[str, str]]:
    """The rows that a command prints as CSV."""
    text = subprocess.check_output(["hindtrace", *arguments], text=True, stderr=subprocess.DEVNULL)
    return list(csv.DictReader(text.splitlines()))


def calls_table(*arguments: str) -> list[dict[str, str]]:
    return table("export", "--format", "csv", "--table", "calls", *arguments)


def seconds(time: int) -> str:
    return f"{time // 10**9}.{time % 10**9:09}"


def expect(actual: Any, expected: Any) -> None:
    assert actual == expected, f"{str(actual)[:2000]} is not {str(expected)[:2000]}"


def expect_in(part: str, text: str) -> None:
    assert part in text, f"{part!r} is not in {text[:2000]!r}"


def address(browser: Browser) -> dict[str, str]:
    """A change amid a gesture reaches it by a shorter timer, which so fires before this one."""
    return dict(parse_qsl(browser.evaluate(
        "new Promise(done => window.setTimeout(() => done(location.hash.slice(1)), 160))")))


def visible_range(browser: Browser) -> list[int]:
    text = browser.evaluate("document.querySelector('#range').value")
    return [int(end.replace(".", "")) for end in text.removeprefix("--time ").split(",")]


def paste_range(browser: Browser, start: int, end: int) -> None:
    browser.click("#range")
    browser.evaluate("document.querySelector('#range').select()")
    browser.type(f"--time {seconds(start)},{seconds(end)}")
    browser.press("Enter")


def search(browser: Browser, text: str) -> None:
    browser.evaluate("document.activeElement.blur()")
    browser.press("/", "Backspace")
    browser.type(text)


def open_tab(browser: Browser, name: str) -> None:
    browser.click(f"#tabs [value={name}]")


def choose_next(browser: Browser, selector: str) -> None:
    browser.focus(selector)
    browser.press("ArrowDown")


def pick_function(browser: Browser, name: str) -> None:
    open_tab(browser, "functions")
    search(browser, json.dumps(name))
    browser.click("#functions td button")
    search(browser, "")


def point(browser: Browser, chart: str, x: float, row: int) -> tuple[float, float]:
    """Moves the mouse to a row of a chart that is not scrolled."""
    canvas = browser.rectangle(f"{chart} canvas")
    axis = 0 if chart == "#flame" else AXIS_HEIGHT
    place = canvas["x"] + x, canvas["y"] + axis + (row + 0.5) * ROW_HEIGHT
    browser.mouse("move", *place)
    return place


def drawing(browser: Browser, chart: str) -> int:
    """A hash of its pixels."""
    return hash(browser.evaluate(f"document.querySelector('{chart} canvas').toDataURL()"))
