"""Uses the page of diff as a person would. tests/diff/changes_test.c makes page.html."""

from pathlib import Path

from browser import Browser, Chromium
from page_user import choose_next, expect, expect_in


def tint_of_selection(browser: Browser) -> int:
    """How much more red than blue the selected box is, at its left edge."""
    tint: int = browser.evaluate("""(() => {
        const { chart } = diffPage.graph, { row, box } = chart.selected;
        const [red, , blue] = chart.canvas.getContext("2d")
            .getImageData(chart.xOf(box.start) + 2, chart.yOf(row) + 3, 1, 1).data;
        return red - blue;
    })()""")
    return tint


def go_down_to(browser: Browser, name: str) -> None:
    """Along the widest boxes."""
    browser.focus("#flame .chart")
    browser.press("Escape", "Escape")
    for _ in range(12):
        browser.press("ArrowDown")
        if browser.text("#flame .detail .full-name") == name:
            return
    raise AssertionError(f"the widest boxes do not lead to {name}")


def main() -> None:
    with Chromium() as browser:
        browser.open(Path("page.html").resolve().as_uri())
        expect(browser.text("#name"), "A a.data → B <b>.data")
        expect(browser.texts("#functions td button")[0], "checksum")
        browser.keep_picture("diff")

        browser.evaluate("document.querySelector('#widths').value = '0'")
        choose_next(browser, "#widths")
        go_down_to(browser, "checksum")
        expect_in("calls 10 → 10 (0%)", browser.text("#flame .detail"))
        assert tint_of_selection(browser) > 50

        browser.evaluate("document.querySelector('#widths').value = '1'")
        choose_next(browser, "#widths")
        browser.click("#functions td button")
        expect(browser.texts("#functions td button"), ["checksum"])


if __name__ == "__main__":
    main()
