"""Compares the command's result for several recordings with the sum of those for each.

    check_sum.py VIEW RECORDING... [-- OPTION...]
"""

import collections
import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable

Sums = collections.Counter[tuple[Any, ...]]
Row = dict[str, Any]

NOT_ADDED = {"id", "parent_id", "depth", "p50_ns", "p99_ns", "max_ns", "p50", "p90", "p99", "max",
             "mispredicted_percent", "mean_cycles", "other_functions"}
KEYS = ["event", "function", "dso", "file", "line", "srcline", "source", "kind", "from", "from_dso",
        "from_offset", "to", "to_dso", "to_offset"]


def run(command: str, paths: list[str], options: list[str]) -> str:
    inputs = [word for path in paths for word in ("-i", path)]
    return subprocess.check_output(["hindtrace", command, *inputs, *options], text=True)


def plain(name: Any) -> Any:
    """Generated code is named after its recording."""
    return re.sub(r"\[?\w\.data\.\w+\.code\]?", "[JIT]", name) if isinstance(name, str) else name


def add_row(sums: Sums, key: tuple[Any, ...], row: Row) -> None:
    for column, value in row.items():
        if column not in NOT_ADDED and column not in KEYS and str(value).isdigit():
            sums[(*key, column)] += int(value)


def report(paths: list[str], options: list[str]) -> Sums:
    sums: Sums = collections.Counter()
    keys: dict[str, tuple[Any, ...]] = {}
    for row in csv.DictReader(run("report", paths, ["--csv", *options]).splitlines()):
        if any(re.search("JIT|unknown", plain(row.get(end, "")))
               for end in ("from_dso", "to_dso")):
            sums["elsewhere", row["kind"]] += int(row["count"])
            continue
        key = (*keys.get(row.get("parent_id", ""), ()), *(plain(row.get(name)) for name in KEYS))
        keys[row.get("id", "no id")] = key
        add_row(sums, key, row)
    return sums


def function(paths: list[str], options: list[str]) -> Sums:
    sums: Sums = collections.Counter()
    result = json.loads(run("report", paths, ["--json", *options]))
    add_row(sums, (), {key: value for key, value in result.items()
                       if not re.match(r"version|(min|max|p\d+)_", key)})
    for side in "callers", "callees":
        for row in result[side]:
            add_row(sums, (side, row["function"]), row)
    sums["in the histogram", ] = sum(row["calls"] for row in result.get("histogram", []))
    return sums


def annotate(paths: list[str], options: list[str]) -> Sums:
    sums: Sums = collections.Counter()
    result = json.loads(run("annotate", paths, ["--json", *options]))
    sums[result["function"], "whole"] = result["whole"]
    for line in result["lines"]:
        add_row(sums, (line["file"], line["line"]), line)
    for row in result["instructions"]:
        key = (row["address"], row["text"], row["line"])
        add_row(sums, key, {name: value for name, value in row.items()
                            if name not in ("piece", "inlined_call", "loop", "bytes")})
        add_row(sums, key, row.get("branch", {}))
        for target in row.get("branch", {}).get("targets", []):
            sums[(*key, target["function"])] += target["count"]
    for loop in result["loops"]:
        add_row(sums, ("loop", loop["address"]), {**loop, "parent": None})
        for count in loop.get("distribution", []):
            assert ("trips", loop["address"], count["trips"]) not in sums
            sums["trips", loop["address"], count["trips"]] = count["entries"]
    return sums


def export(paths: list[str], options: list[str]) -> Sums:
    """Of folded, bolt, llvm and lcov, in which the counts come last."""
    sums: Sums = collections.Counter()
    for line in run("export", paths, options).splitlines():
        match = re.fullmatch(r"(B \w+ \w+ )(\d+) \d+", line) or \
            re.fullmatch(r"(F .* |\w+->?\w+:|(?:BR)?DA:.*,|[^:]*;.* )(\d+)", line)
        if match:
            sums[plain(match[1]), ] += int(match[2])
    return sums


def check_percentiles(paths: list[str], name: str) -> None:
    """Against every call, from the table of calls."""
    calls = [row for row in csv.DictReader(
        run("export", paths, ["--format", "csv", "--table", "calls"]).splitlines())
        if row["function"] == name]
    calls.sort(key=lambda call: int(call["duration_ns"]))
    lengths = [int(call["duration_ns"]) for call in calls]
    detail = json.loads(run("report", paths, ["--json", "--function", name, "--limit", "3"]))
    for row in json.loads(run("report", paths, ["--json", "-S", name]))[0], detail:
        assert row["calls"] == len(lengths) and row["max_ns"] == lengths[-1], row
        for percent in 50, 99:
            exact = lengths[(len(lengths) * percent + 99) // 100 - 1]
            assert abs(row[f"p{percent}_ns"] - exact) <= exact / 50 + 1, (row, exact)
    assert [call["duration_ns"] for call in detail["slowest"]] == lengths[:-4:-1]
    known = {(call["path"], int(call["tid"]), int(call["call_time"])) for call in calls}
    assert all((call["path"], call["tid"], call["start_ns"]) in known for call in detail["slowest"])


def check_page(paths: list[str]) -> None:
    from browser import Chromium

    run("export", paths, ["-o", "sum.html"])
    rows = json.loads(run("report", paths, ["--json"]))
    with Chromium() as browser:
        browser.open(Path("sum.html").resolve().as_uri())
        assert browser.text("#name") == f"the sum of {len(paths)} recordings"
        assert browser.texts("#totals dd")[:2] == [
            f"{sum(row[key] for row in rows):,}" for key in ("self_instructions", "calls")]
        assert browser.evaluate("document.querySelector('#timeline').hidden")
        browser.click("#tabs button[value=functions]")
        browser.click("#functions td button")
        browser.keep_picture("sum")


def main() -> None:
    view, *words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    paths, options = words[:end], words[end + 1:]
    if view == "percentiles":
        return check_percentiles(paths, *options)
    if view == "page":
        return check_page(paths)

    views: list[Callable[[list[str], list[str]], Sums]] = [report, function, annotate, export]
    read = {each.__name__: each for each in views}[view]
    merged = +read(paths, options)
    expected: Sums = sum((read([path], options) for path in paths), collections.Counter())
    wrong = [(key, merged[key], expected[key]) for key in {*merged, *expected}
             if merged[key] != expected[key]]
    assert len(expected) > 3 and not wrong, (len(expected), wrong[:5])


if __name__ == "__main__":
    main()
