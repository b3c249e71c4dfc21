"""Uses `hindtrace view` as a person would. Usage: check_viewer.py chromium|firefox
tests/view/page_test.c makes the recordings."""

import re
import subprocess
import sys
from typing import Any

from browser import HEIGHT, WIDTH, Browser, Chromium, Firefox
from page_user import (address, choose_next, drawing, expect, expect_in, open_tab, paste_range,
                       pick_function, point, search, seconds, table, visible_range)
from viewer import Viewer

# Under a thread's title: _start, two functions of the C library, main, serve and insert.
MAIN_ROW, SERVE_ROW, INSERT_ROW = 3, 4, 5


def first_call_row(browser: Browser) -> int:
    browser.focus("#threads")
    for row in range(1, 4):
        point(browser, "#threads", 300, row)
        if browser.text("#tip .full-name") == "_start":
            return row
    raise AssertionError("_start is not drawn")


def chosen_call(browser: Browser, viewer: Viewer) -> Any:
    """The one that the address names. It has to be selected, and in view."""
    state = address(browser)
    time, key = map(int, state["call"].split(","))
    call = next(call for call in viewer.ask("calls", start=time, end=time)["calls"]
                if call["id"] == key)
    start, end = visible_range(browser)
    assert start <= time and int(call["return_time"]) <= end
    expect(browser.text("#timeline .detail .full-name"), call["function"])
    return call


def length_of(call: Any) -> int:
    return int(call["return_time"]) - int(call["call_time"])


def amid_requests(viewer: Viewer) -> tuple[int, int]:
    """They make no system calls, whose real lengths would move all else about."""
    first, last = (int(viewer.ask("find", function="serve", backwards=way)["call"]["call_time"])
                   for way in (0, 1))
    return first + (last - first) // 8, last - (last - first) // 8


def from_the_whole_run_to_instructions(browser: Chromium, viewer: Viewer) -> None:
    browser.open(viewer.address)
    paste_range(browser, *amid_requests(viewer))
    top = first_call_row(browser)
    point(browser, "#threads", 1000, top + MAIN_ROW)
    expect(browser.text("#tip .full-name"), "main")
    for x in (1000, 1100, 1200):
        point(browser, "#threads", x, top + INSERT_ROW)
        expect(browser.text("#tip .full-name"), "too short to draw at this zoom")
    browser.keep_picture("view-density")

    place = point(browser, "#threads", 1200, top + SERVE_ROW)
    while (ends := visible_range(browser))[1] - ends[0] > 150:
        browser.zoom_by_wheel(*place, -400)
    drawn = browser.evaluate("""Array.from(theApp.views.find(view => view instanceof TimelineView)
        .chart.painted.values()).flat().filter(({box}) => box.call).map(({box}) => box.key)""")
    calls = viewer.ask("calls", start=ends[0] + 2, end=ends[1] - 2)["calls"]
    inside = {call["id"] for call in calls if call["depth"] < 10}
    assert len(inside) > 5 and inside <= set(drawn)

    browser.drag(place[0], place[0] - 300, place[1])
    assert visible_range(browser)[0] > ends[0]
    browser.focus("#threads")
    browser.press("w", "w")
    canvas = browser.rectangle("#steps canvas")
    for row, part in ((1, "calls.c:"), (2, "1 instruction · 0x")):
        seen = ""
        # Times are spread over instructions unevenly, so a nanosecond may have none.
        for x in (400, 500, 600):
            browser.mouse("move", canvas["x"] + x, canvas["y"] + 18 * row + 9)
            seen += browser.text("#tip .facts")
        expect_in(part, seen)
    browser.keep_picture("view-instructions")


def from_a_function_to_its_calls(browser: Browser, viewer: Viewer) -> None:
    browser.open(viewer.address)
    pick_function(browser, "serve")
    expect(browser.texts("#callers td button"), ["main"])
    expect(sorted(browser.texts("#callees td button")), ["insert", "next_key", "rebuild"])
    assert len(browser.texts("#inspector .lengths span")) > 2
    assert len(browser.texts("#inspector .counts span")) > 2
    function = viewer.ask("function", function="serve")

    # The first leaves the search box, and the help shows letters as capitals.
    browser.press("Enter", "N")
    expect(chosen_call(browser, viewer), viewer.ask("find", function="serve")["call"])
    browser.click("#slowest button")
    expect(chosen_call(browser, viewer), function["slowest"][0])
    browser.press("]")
    expect(chosen_call(browser, viewer), function["slowest"][1])
    browser.press("n")
    following = chosen_call(browser, viewer)
    assert following["function"] == "serve" and following["id"] > function["slowest"][1]["id"]
    browser.click("#previous")
    expect(chosen_call(browser, viewer), function["slowest"][1])

    browser.click("#inspector .bars button:nth-child(3)")
    least, most, _ = function["bins"][2]
    calls = [chosen_call(browser, viewer)]
    browser.press("n")
    calls.append(chosen_call(browser, viewer))
    assert all(least <= length_of(call) <= most for call in calls) and calls[0] != calls[1]

    open_tab(browser, "call")
    expect_in("root = insert(root, next_key());", browser.text("#call .line"))
    browser.keep_picture("view-call")
    browser.click("#call .callee button")
    expect(chosen_call(browser, viewer)["function"], "next_key")


def the_address_holds_the_view(browser: Browser, viewer: Viewer) -> None:
    """It goes on from the check before."""
    later, link = chosen_call(browser, viewer), browser.evaluate("location.href")
    browser.evaluate("new Promise(done => { addEventListener('popstate', () => done(0));"
                     " history.back(); })")
    browser.settle()
    expect(chosen_call(browser, viewer)["function"], "serve")
    browser.open(link)
    expect(chosen_call(browser, viewer), later)
    expect(browser.text("#tabs [aria-selected=true]"), "Call")


def a_slow_call_beside_a_typical_one(browser: Browser, viewer: Viewer) -> None:
    browser.open(f"{viewer.address}#function=serve&dso=calls")
    browser.press("]", "c")
    expect_in("This call", browser.text("#slow figcaption"))
    expect_in("A typical call", browser.text("#typical figcaption"))
    expect_in("rebuild", browser.text("#compare td button"))
    point(browser, "#slow", 300, 1)
    expect(browser.text("#tip .full-name"), "rebuild")
    browser.keep_picture("view-compare")

    open_tab(browser, "source")
    row = next(text for text in browser.texts("#lines tr") if "rebuild();" in text)
    rebuilds = viewer.ask("function", function="rebuild")["calls"]
    assert row.startswith(str(rebuilds)), row
    browser.click("#theme")
    browser.keep_picture("view-source-dark")


def a_range_has_its_own_profile(browser: Browser, viewer: Viewer) -> None:
    browser.open(viewer.address)
    paste_range(browser, *amid_requests(viewer))
    whole = drawing(browser, "#flame")
    canvas = browser.rectangle("#threads canvas")
    browser.drag(canvas["right"] - 500, canvas["right"] - 300, canvas["y"] + 8)
    assert drawing(browser, "#flame") != whole
    choose_next(browser, "#direction")
    browser.keep_picture("view-range")
    open_tab(browser, "functions")
    rows = table("report", "--csv", "-i", "calls.data", "--time", address(browser)["range"])
    expect(list(zip(browser.texts("#functions td:first-child"),
                    browser.texts("#functions td:nth-child(4)")))[:3],
           [(row["function"], f"{int(row['self_instructions']):,}") for row in rows[:3]])
    browser.click("#scope")
    assert "range" not in address(browser)


def what_was_moved_on_from_is_cancelled(browser: Browser, viewer: Viewer) -> None:
    """The first answer is held up, as a slow one would be."""
    browser.open(viewer.address)
    start, _ = visible_range(browser)
    browser.evaluate("""{
        const plain = fetch;
        window.fetch = (route, {signal}) => {
            if (!route.includes("timeline") || "held" in window)
                return plain(route, {signal});
            window.held = signal;
            return new Promise((_, refuse) => signal.onabort = () => refuse(signal.reason));
        };
    }""")
    for offset in (1000, 90000):
        browser.evaluate(f"""new Promise(done => {{
            addEventListener("hashchange", () => done(0));
            location.hash = "view={seconds(start + offset)},{seconds(start + offset + 100)}";
        }})""")
    browser.settle()
    expect(browser.evaluate("held.aborted"), True)


def the_preview_gives_way_to_the_whole(browser: Chromium, viewer: Viewer) -> None:
    """The first pass seems to go on until the page is told otherwise. An export of the start of the
    trace stands for its preview."""
    slowest = viewer.ask("function", function="serve")["slowest"][0]
    page = subprocess.check_output(
        ["hindtrace", "export", "--format", "html", "-o", "-", "-i", "calls.data",
         "--time", f",{seconds(int(slowest['return_time']))}"], text=True)
    preview = re.findall(r'(?s)<script id="data"[^>]*>(.*?)</script>', page)[0]
    script = browser.send("Page.addScriptToEvaluateOnNewDocument", source=f"""{{
        const plain = fetch, read = new Promise(done => window.finishReading = done);
        const early = [{{name: "", done: 1, total: 2, preview: 1}}, {preview}];
        window.previewIsShown = new Promise(done => window.fetch = async (route, options) => {{
            if (early.length)
                return Response.json(early.shift());
            done(0);
            await read;
            return plain(route, options);
        }});
    }}""")
    browser.navigate("about:blank")
    browser.navigate(f"{viewer.address}#function=serve&dso=calls&tab=source")
    browser.send("Page.removeScriptToEvaluateOnNewDocument", **script)
    browser.evaluate("previewIsShown.then(() => new Promise(requestAnimationFrame))")
    expect(browser.text("#progress"), "Reading 50%")
    expect(browser.text("#tabs [aria-selected=true]"), "Flame graph")
    browser.key("]")
    view, state = visible_range(browser), address(browser)
    whole = f"{viewer.ask('profile')['total'][0]:,}"
    assert browser.texts("#totals dd")[0] != whole

    browser.evaluate("finishReading()")
    browser.settle()
    expect((browser.texts("#totals dd")[0], browser.text("#progress, #message")), (whole, ""))
    expect((visible_range(browser), address(browser)), (view, state))
    expect(chosen_call(browser, viewer)["function"], "serve")
    expect_in("rebuild();", browser.text("#lines"))


def a_function_that_the_table_lacks(browser: Browser, viewer: Viewer) -> None:
    """As the smallest of a very large program's are."""
    browser.open(viewer.address)
    browser.evaluate("""theApp.whole.functions.find(({name}) => name === "serve").name = "";
        theApp.pickFunction({name: "serve", dso: "calls"})""")
    browser.press("c")
    expect(browser.texts("#inspector dd")[0],
           f"{viewer.ask('function', function='serve')['calls']:,}")
    expect_in("A typical call", browser.text("#typical figcaption"))


def shares_can_be_pasted(browser: Browser) -> None:
    start, end = visible_range(browser)
    for text in ("--time 25%-50%", "25%/2"):
        browser.click("#range")
        browser.evaluate("document.querySelector('#range').select()")
        browser.type(text)
        browser.press("Enter")
        expect(visible_range(browser),
               [start + ((end - start) * part + 2) // 4 for part in (1, 2)])
        browser.click("#timeline .reset")


def narrow_windows_hide_nothing(browser: Chromium) -> None:
    for width in (700, 400):
        browser.resize(width, HEIGHT)
        browser.settle()
        assert browser.rectangle("#tabs")["right"] < browser.rectangle("#profile")["right"]
        assert browser.rectangle("#totals > :last-child")["right"] < width
        browser.keep_picture(f"view-{width}")
    browser.resize(WIDTH, HEIGHT)


def deep_recursion_from_the_bottom_up(browser: Browser) -> None:
    expect(browser.evaluate("""(() => {
        const depth = 1000, total = [depth, 0], names = [];
        const paths = Array.from({length: depth}, (_, i) => [i - 1, 0, 1, depth - i, 0, 1, 0]);
        let node = bottomUp({total, paths, functions: [{name: "f", dso: "", self: total}]});
        for (; node.children.length; node = node.children.at(-1))
            names.push(node.name);
        return [names.length, node.name, node.total[0]];
    })()"""), [130, "[further callers]", 1000 - 129])


def waits_and_their_wakers(browser: Browser) -> None:
    with Viewer("-i", "waiters.data") as viewer:
        summary = viewer.wait()
        tids = {thread["name"]: thread["tid"] for thread in summary["threads"]}
        _, start, length, reason, _, _ = max(
            (wait for wait in viewer.ask("timeline", tid=tids["mutex"])["waits"]
             if wait[4] == tids["mutex-waker"]), key=lambda wait: int(wait[2]))
        start += int(summary["origin"])
        browser.open(f"{viewer.address}#thread={tids['mutex']}&view={seconds(start)},"
                     f"{seconds(start + length)}")
        point(browser, "#threads", 700, 1)
        expect_in(f"woken by thread {tids['mutex-waker']}", browser.text("#tip .facts"))
        expect(browser.text("#tip .full-name"), reason)


def samples_get_what_suits_them(browser: Browser) -> None:
    for name, heading in (("branches", "mispredicted"), ("memory", "l1 misses")):
        with Viewer("-i", f"{name}.data", "--symfs", ".", "--kallsyms", "kallsyms") as viewer:
            browser.open(viewer.address)
            open_tab(browser, name)
            expect_in(heading, browser.text(f"#{name} th"))
            browser.focus("#threads")
            browser.press("ArrowDown")
            assert browser.text("#timeline .detail .full-name")
            if name == "memory":
                choose_next(browser, "#memory select")
                expect(address(browser)["rows"], "line")
            browser.keep_picture(f"view-{name}")
            end = visible_range(browser)[1]
            paste_range(browser, end - 10, end)
            expect(browser.text("#message"), "")
            assert browser.evaluate("""Array.from(theApp.views.find(view => view.lanes).chart
                .painted.values()).flat().some(({box}) => box.start === theApp.extent)""")


def a_filter_is_named_and_recordings_are_merged(browser: Browser) -> None:
    with Viewer("-i", "waiters.data", "--comms", "absent") as viewer:
        browser.open(viewer.address)
        expect(browser.text("#filter"), "--comms absent")
        expect_in("Nothing matches", browser.text("#totals"))
    inputs = ("-i", "waiters.data", "-i", "calls.data", "--comms", "mutex")
    with Viewer(*inputs) as viewer:
        browser.open(viewer.address)
        total = sum(int(row["self_instructions"]) for row in table("report", "--csv", *inputs))
        expect(browser.texts("#totals dd")[0], f"{total:,}")


def smoke(browser: Browser, viewer: Viewer) -> None:
    browser.open(viewer.address)
    pick_function(browser, "serve")
    browser.click("#slowest button")
    slowest = chosen_call(browser, viewer)
    before = drawing(browser, "#threads")
    browser.focus("#threads")
    browser.press("ArrowDown", "Enter")
    expect(chosen_call(browser, viewer)["depth"], slowest["depth"] + 1)
    assert drawing(browser, "#threads") != before
    open_tab(browser, "flame")
    search(browser, "rebuild")
    expect_in("Matches: ", browser.text("#matches"))
    browser.keep_picture("view-firefox")


def main() -> None:
    with Viewer("-i", "calls.data") as viewer:
        if sys.argv[1] == "firefox":
            with Firefox() as firefox:
                smoke(firefox, viewer)
            return
        with Chromium() as browser:
            from_the_whole_run_to_instructions(browser, viewer)
            for check in (from_a_function_to_its_calls, the_address_holds_the_view,
                          a_slow_call_beside_a_typical_one, a_range_has_its_own_profile,
                          what_was_moved_on_from_is_cancelled, a_function_that_the_table_lacks):
                check(browser, viewer)
            shares_can_be_pasted(browser)
            narrow_windows_hide_nothing(browser)
            deep_recursion_from_the_bottom_up(browser)
            the_preview_gives_way_to_the_whole(browser, viewer)
            waits_and_their_wakers(browser)
            a_filter_is_named_and_recordings_are_merged(browser)
            samples_get_what_suits_them(browser)


if __name__ == "__main__":
    main()
