"""Uses exported pages as a person would. tests/export/html_test.c makes their recordings."""

import json
import re
import subprocess
from pathlib import Path

from browser import Browser, Chromium
from page_user import (address, calls_table, choose_next, drawing, expect, expect_in, open_tab,
                       paste_range, pick_function, point, search, seconds, table, visible_range)

MANY = ("-i", "many.data", "--kallsyms", "many")


def open_export(browser: Browser, *arguments: str) -> None:
    subprocess.run(["hindtrace", "export", "-o", "page.html", *arguments], check=True,
                   stderr=subprocess.DEVNULL)
    browser.open(Path("page.html").resolve().as_uri())


def flame_graph_by_keyboard(browser: Browser) -> None:
    open_export(browser, "--raw", "nest.pt", "--image", "nest")
    expect(browser.text("#totals dd"), "6|3|3|1 gap")
    browser.focus("#flame .chart")
    browser.press("ArrowDown", "ArrowDown", "ArrowDown")
    expect(browser.text("#flame .detail span"), "instructions 4 (66.67%) · 1 call|nest|middle")
    before = drawing(browser, "#flame")
    browser.press("Enter")
    assert drawing(browser, "#flame") != before
    expect(browser.text("#callers td button") + browser.text("#callees td button"), "outerinner")

    browser.focus("#threads")
    browser.press("ArrowDown")
    expect_in("gap: processor overflow", browser.text("#timeline .detail"))
    choose_next(browser, "#direction")
    for row, name in enumerate(("inner", "middle", "outer"), 1):
        point(browser, "#flame", browser.rectangle("#flame canvas")["width"] - 9, row)
        expect(browser.text("#tip .full-name"), name)


def samples_have_no_timeline(browser: Browser) -> None:
    open_export(browser, "-i", "sampled.data", "--kallsyms", "kallsyms")
    expect(browser.texts("#timeline"), [])
    expect(browser.text("#totals dd"), "4|2|Nothing lost")
    point(browser, "#flame", 3, 2)
    expect(browser.text("#tip span"),
           "samples 3 (75.00%) · period 30 (30.00%)|[kernel.kallsyms]|serve")


def searching(browser: Browser) -> None:
    open_export(browser, "-i", "requests.data")
    open_tab(browser, "functions")
    top = browser.rectangle("#search")["y"], browser.rectangle("#timeline")["y"]
    for query, names in (("  REBUILD ", "rebuild"), ("/^(serve|descend)$/", "descend|serve"),
                         ("SCRIPT", '</script><img src=x>;"&')):
        search(browser, query)
        expect(browser.text("#functions td button"), names)
    expect(browser.evaluate("document.images.length"), 0)
    expect((browser.rectangle("#search")["y"], browser.rectangle("#timeline")["y"]), top)

    search(browser, "libc.so")
    expect(set(browser.texts("#functions td:nth-child(2)")), {"libc.so.6"})
    search(browser, "/(/")
    expect_in("Not a regular expression", browser.text("#matches"))

    search(browser, "")
    heading = browser.rectangle("#functions th")["y"]
    browser.evaluate("document.querySelector('#functions .scroller').scrollTop = 900")
    browser.settle()
    expect(browser.rectangle("#functions th")["y"], heading)
    browser.click("#functions th:nth-child(3) button")
    calls = [int(text.replace(",", "")) for text in browser.texts("#functions td:nth-child(3)")]
    expect(calls, sorted(calls, reverse=True))


def zoom_and_selection_stay(browser: Browser) -> None:
    open_export(browser, "-i", "requests.data")
    pick_function(browser, "serve")
    browser.click("#slowest button")
    selected, view = browser.text("#timeline .detail"), visible_range(browser)
    expect_in("serve", selected)
    choose_next(browser, "#thread")
    expect(visible_range(browser), view)

    browser.focus("#threads")
    browser.press("-", "-", "-", "+", "+", "+", "+")
    start, end = visible_range(browser)
    assert start < view[1] and end > view[0] and end - start < view[1] - view[0]
    expect(browser.text("#timeline .detail"), selected)

    open_tab(browser, "flame")
    browser.click_at(*point(browser, "#flame", 5, 5))
    box = browser.text("#flame .detail .full-name")
    choose_next(browser, "#weight")
    expect(address(browser)["weight"], "time")
    point(browser, "#flame", browser.rectangle("#flame canvas")["width"] - 2, 5)
    expect(browser.text("#tip .full-name"), box)

    browser.press("Tab")
    browser.evaluate("document.activeElement.blur()")
    browser.press("?")
    expect_in("Zoom in and out", browser.text("#keys"))
    browser.press("Escape")
    browser.keep_picture("page-light")
    before = drawing(browser, "#threads")
    browser.click("#theme")
    assert drawing(browser, "#threads") != before
    browser.keep_picture("page-dark")


def calls_of_no_length_keep_their_depth(browser: Browser) -> None:
    open_export(browser, "-i", "gaps.data")
    calls = calls_table("-i", "gaps.data")
    assert sum(call["duration_ns"] == "0" for call in calls) > 10
    drawn = browser.evaluate("""(async () => {
        const boxes = await theApp.source.boxes({start: 0, length: Infinity, resolution: 0});
        return Array.from(sortIntoLanes(boxes).values()).flatMap(({calls}) => Array.from(calls)
            .flatMap(([row, own]) => own.map(({call}) => `${call.id} ${row} ${call.name}`)));
    })()""")
    expect(sorted(drawn), sorted(f"{c['id']} {c['depth']} {c['function']}" for c in calls))


def loss_is_that_of_the_filter(browser: Browser) -> None:
    open_export(browser, "-i", "gaps.data")
    tids = [int(text.split()[-1]) for text in browser.evaluate(
        "Array.from(document.querySelectorAll('#thread option'), o => o.textContent).slice(1)")]
    assert len(tids) == 3 and tids == sorted(tids)
    open_tab(browser, "health")
    by_thread = dict(zip(browser.texts("#health td button"),
                         map(int, browser.texts("#health td:nth-child(3)"))))
    errors = subprocess.check_output(["hindtrace", "script", "-i", "gaps.data", "--itrace=e"],
                                     text=True, stderr=subprocess.DEVNULL)
    gaps = [(int(time.replace(".", "")), int(tid))
            for time, tid in re.findall(r"time (\S+) cpu \S+ pid \S+ tid (\d+)", errors)]
    own = [sum(tid == each for _, tid in gaps) for each in tids]
    assert min(own) > 1
    expect([count for _, count in sorted(by_thread.items())], own)

    open_export(browser, "-i", "gaps.data", "--tid", str(tids[1]))
    expect(browser.text("#filter"), f"--tid {tids[1]}")
    expect(browser.texts("#totals dd")[-1], f"{own[1]} gaps")

    times = sorted(time for time, _ in gaps)
    start, end = max(zip(times, times[1:]), key=lambda pair: pair[1] - pair[0])
    quiet = f"{seconds((start + end) // 2)},{seconds((start + 3 * end) // 4)}"
    open_export(browser, "-i", "gaps.data", "--time", quiet)
    expect(browser.text("#filter"), f"--time {quiet}")
    expect(browser.texts("#totals dd")[-1], "No gaps")
    paste_range(browser, 1, 2)
    expect_in("Give a range within --time", browser.text("#message"))

    open_export(browser, "-i", "gaps.data", "--tid", "1")
    expect(browser.texts("#totals dd")[-1], "Nothing matches")


def pointing_names_what_is_drawn(browser: Browser) -> None:
    open_export(browser, *MANY)
    expect(browser.texts("#totals dd")[-1], "7 lost samples")
    names = set()
    for x in range(900, 924):
        point(browser, "#flame", x + 0.5, 1)
        _, dso, name = browser.texts("#tip span")
        names.add(name)
        drawn, own = browser.evaluate(f"""(() => {{
            const pen = document.querySelector("#flame canvas").getContext("2d");
            const drawn = pen.getImageData({x}, 20, 1, 1).data.slice(0, 3);
            pen.fillStyle = colourOf({json.dumps({"name": name, "dso": dso})});
            return ["#" + Array.from(drawn, part => part.toString(16).padStart(2, "0")).join(""),
                pen.fillStyle];
        }})()""")
        expect(drawn, own)
    assert len(names) > 16


def cut_paths_and_awkward_names(browser: Browser) -> None:
    """It goes on with the page before."""
    expect_in("It shows the widest", browser.text("#flame .note"))
    expect_in("Unnamed code in [unknown]: the recording does not say", browser.text("#flame .note"))
    expect_in("unnamed code ", browser.text("#legend"))
    row = next(row for row in table("report", "--csv", *MANY) if row["function"] == "f7")
    search(browser, '"f7"')
    expect(browser.text("#matches"), f"Matches: {int(row['total_samples']) / 40:.2f}% of period")

    search(browser, "push_back")
    open_tab(browser, "functions")
    names = browser.texts("#functions td button")
    assert len(set(names)) == 2 and max(map(len, names)) < 80, names
    open_tab(browser, "flame")
    browser.focus("#flame .chart")
    browser.press("ArrowDown", "ArrowDown", "ArrowRight")
    assert len(browser.text("#flame .detail .full-name")) > 500
    facts = browser.rectangle("#flame .detail .facts")
    assert facts["right"] < browser.rectangle("#flame")["right"] and facts["width"] > 200
    browser.keep_picture("page-samples")


def main() -> None:
    with Chromium() as browser:
        for check in (flame_graph_by_keyboard, samples_have_no_timeline, searching,
                      zoom_and_selection_stay, calls_of_no_length_keep_their_depth,
                      loss_is_that_of_the_filter, pointing_names_what_is_drawn,
                      cut_paths_and_awkward_names):
            check(browser)


if __name__ == "__main__":
    main()
