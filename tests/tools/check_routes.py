"""Holds the routes of `hindtrace view` to what the other commands print.
Usage: check_routes.py CHECK OPTION...  tests/view/server_test.c makes the recordings."""

import bisect
import json
import os
import random
import signal
import socket
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from page_user import calls_table, expect, expect_in, seconds, table
from viewer import Viewer

ROUNDS = int(os.environ.get("HINDTRACE_ROUNDS", 30))


class Call(NamedTuple):
    start: int
    id: int
    end: int
    tid: int
    depth: int
    function: str
    dso: str
    latency: int


def all_calls(options: list[str]) -> list[Call]:
    return sorted(Call(int(row["call_time"]), int(row["id"]), int(row["return_time"]),
                       int(row["tid"] or -1), int(row["depth"]), row["function"],
                       row["dso"].split("/")[-1] or "[unknown]", int(row["duration_ns"]))
                  for row in calls_table(*options))


def call_of(record: Any) -> Call:
    """Its times are text, or JavaScript would round them."""
    assert isinstance(record["call_time"], str) and isinstance(record["return_time"], str)
    start, end = int(record["call_time"]), int(record["return_time"])
    return Call(start, record["id"], end, record["tid"], record["depth"], record["function"],
                record["dso"], end - start - record["recorder_ns"])


def output_of(*arguments: str) -> str:
    return subprocess.check_output(["hindtrace", *arguments], text=True, stderr=subprocess.DEVNULL)


def check_boxes(viewer: Viewer, own: list[Call], resolution: int, **window: int) -> None:
    """The long calls are all there, and each short one lies in density that is as deep."""
    boxes = viewer.ask("timeline", resolution=resolution, **window)
    origin = int(boxes["origin"])
    expect(sorted((origin + start, key, length, depth, boxes["names"][name][0])
                  for _, start, length, depth, name, key, *_ in boxes["calls"]),
           [(call.start, call.id, call.end - call.start, call.depth, call.function)
            for call in own if call.end - call.start >= resolution])
    short = [call for call in own if call.end - call.start < resolution]
    density = sorted((origin + start + length, origin + start, depth)
                     for _, start, length, depth, _ in boxes["short_calls"])
    assert all(end - start < 2 * resolution for end, start, _ in density)
    for call in short:
        first = bisect.bisect_left(density, (call.end,))
        near = density[first:bisect.bisect_left(density, (call.end + resolution,))]
        assert any(start <= call.start and depth >= call.depth for _, start, depth in near), call
    if "start" not in window:
        expect(sum(row[4] for row in boxes["short_calls"]), len(short))


def check_search(viewer: Viewer, calls: list[Call], seeded: random.Random) -> None:
    place = seeded.choice(calls)
    name, dso = seeded.choice(sorted({(call.function, call.dso) for call in calls}))
    own = [call for call in calls if (call.function, call.dso) == (name, dso)]
    answer = viewer.ask("function", function=name, dso=dso)
    expect([call_of(call).latency for call in answer["slowest"]],
           sorted((call.latency for call in own), reverse=True)[:10])
    least = seeded.choice((0, seeded.choice(own).latency))
    fitting = [call for call in own if least <= call.latency <= 2 * least + 9]
    for backwards, wanted in enumerate(([call for call in fitting if call > place][:1],
                                        [call for call in fitting if call < place][-1:])):
        found = viewer.ask("find", function=name, dso=dso, least=least, most=2 * least + 9,
                           id=place.id, time=place.start, backwards=backwards)["call"]
        expect([call_of(found)] if found else [], wanted)


def check_functions(functions: Any, options: list[str]) -> None:
    expect(sorted((row["name"], row["calls"], *row["self"], *row["total"]) for row in functions),
           sorted((row["function"], *(int(row[key]) for key in (
               "calls", "self_instructions", "self_ns", "total_instructions", "total_ns")))
               for row in table("report", "--csv", *options)))


def check_profile(viewer: Viewer, query: dict[str, Any], options: list[str]) -> None:
    check_functions(viewer.ask("profile", **query)["functions"], options)


def windows(options: list[str], rounds: int = ROUNDS) -> None:
    calls, seeded = all_calls(options), random.Random(1)
    by_thread = defaultdict(list)
    for call in calls:
        by_thread[call.tid].append(call)
    with Viewer(*options) as viewer:
        expect([call_of(call) for call in viewer.ask("calls")["calls"]], calls)
        for turn in range(rounds):
            near = seeded.choice(calls)
            tid = near.tid if turn % 4 else seeded.choice(sorted(by_thread))
            length = int((calls[-1].end - calls[0].start) ** seeded.random())
            start = max(seeded.choice((near.start, near.end)) - seeded.choice((0, length)), 0)
            window = {"tid": tid, "start": start, "end": start + length}
            own = [call for call in by_thread[tid]
                   if call.start <= start + length and call.end >= start]
            answer = viewer.ask("calls", **window)
            expect(([call_of(call) for call in answer["calls"]], answer["truncated"]), (own, False))
            check_boxes(viewer, own, 1 << seeded.randrange(16), **window)
            if turn % 5 == 0:
                check_boxes(viewer, by_thread[tid], 1 << seeded.randrange(24), tid=tid)
            if turn % 2 == 0:
                check_search(viewer, calls, seeded)


def filters(options: list[str]) -> None:
    """Under a filter, its calls are the table's and its ranges are report's."""
    calls = all_calls(options)
    first, second, third, last = (calls[len(calls) * fifth // 5].start for fifth in range(1, 5))
    threads = Counter((row["tid"], row["pid"], row["comm"]) for row in calls_table(*options))
    tid, pid, comm = threads.most_common(1)[0][0]
    start, end = (first + second) // 2, (third + last) // 2

    def times(*ranges: tuple[int, int]) -> list[str]:
        return ["--time", " ".join(f"{seconds(one)},{seconds(other)}" for one, other in ranges)]

    for chosen, narrowed in (
            (times((first, second), (third, last)), times((start, second), (third, end))),
            (["--cpu", "1", "--pid", pid], ["--cpu", "1", "--pid", pid, *times((start, end))]),
            (["--comms", comm], ["--comms", comm, *times((start, end))])):
        windows([*chosen, *options], ROUNDS // 5)
        with Viewer(*chosen, *options) as viewer:
            expect(viewer.ask("summary")["filter"], " ".join(chosen))
            check_profile(viewer, {}, [*chosen, *options])
            check_profile(viewer, {"start": start, "end": end}, [*narrowed, *options])
    with Viewer("--tid", tid, *times((third, last)), *options) as viewer:
        expect([str(thread["tid"]) for thread in viewer.ask("summary")["threads"]], [tid])
        for outside in ({"tid": int(tid) + 1}, {"end": first}, {"start": last + 1}):
            expect(viewer.ask("profile", **outside)["functions"], [])
    with Viewer("--comms", "absent", *options) as viewer:
        summary = viewer.wait()
        expect((summary["traced"], summary["threads"], summary["health"]["gaps"]), (True, [], 0))
        expect(viewer.ask("calls")["calls"], [])


def no_times(options: list[str]) -> None:
    rows, seeded = calls_table(*options), random.Random(1)
    with Viewer(*options) as viewer:
        answer = viewer.ask("calls")
        expect(answer["unit"], "instructions")
        calls = [call_of(call) for call in answer["calls"]]
        expect(sorted((call.id, call.depth, call.function, call.latency) for call in calls),
               sorted((int(row["id"]), int(row["depth"]), row["function"], int(row["instructions"]))
                      for row in rows))
        for near in seeded.sample(calls, 5):
            own = [call for call in calls
                   if call.tid == near.tid and call.start <= near.end and call.end >= near.start]
            check_boxes(viewer, own, 64, tid=near.tid, start=near.start, end=near.end)


def instructions(options: list[str]) -> None:
    ran = defaultdict(list)
    for line in output_of("script", "--itrace=i1i", "-F", "tid,ip", *options).splitlines():
        tid, ip = line.split()
        ran[int(tid)].append(f"0x{ip}")
    with Viewer(*options) as viewer:
        calls = viewer.ask("calls")["calls"]
        named = [call for call in calls if call["function"] in ("main", "worker", "rebuild")]
        for call in named + random.Random(1).sample(calls, ROUNDS // 2):
            answer = viewer.ask("call", function=call["function"], dso=call["dso"], id=call["id"],
                                time=call["call_time"])
            own = set(range(call["first_instruction"],
                            call["first_instruction"] + call["instructions"]))
            for callee in calls:
                if (callee["tid"], callee["depth"]) == (call["tid"], call["depth"] + 1):
                    first = callee["first_instruction"]
                    own.difference_update(range(first, first + callee["instructions"]))
            given = [answer["places"][row[3]]["address"] for row in answer["instructions"]]
            expect(answer["truncated"], len(own) > 10000)
            expect(given, [ran[call["tid"]][number] for number in sorted(own)][:10000])

        call = next(call for call in calls if call["function"] == "serve")
        start, end = int(call["call_time"]), int(call["return_time"])
        answer = viewer.ask("instructions", tid=call["tid"], start=start, end=end)
        times = {row[0]: int(viewer.ask("summary")["origin"]) + row[1]
                 for row in answer["instructions"] if row[0] == call["first_instruction"]}
        expect(list(times.values()), [start])
        assert "\tdescend(3);" in [place["source"] for place in answer["places"]]
        expect(viewer.ask("annotation", function="serve")["annotation"],
               json.loads(output_of("annotate", "--json", "serve", *options)))


def profiles(options: list[str]) -> None:
    with Viewer(*options) as viewer:
        serve = viewer.ask("function", function="serve")
        expect([(each["name"], each["calls"]) for each in serve["callers"]],
               [("main", 50), ("worker", 50)])
        slow, typical = serve["slowest"][:2]
        excess = viewer.ask("compare", function="serve", time=slow["call_time"], id=slow["id"],
                            typical_time=typical["call_time"], typical_id=typical["id"])
        expect_in("rebuild", " ".join(row["name"] for row in excess["functions"][:3]))

        start, end = int(slow["call_time"]) - 500, int(slow["call_time"]) + 900
        window = ("--time", f"{seconds(start)},{seconds(end)}", "--tid", str(slow["tid"]))
        check_profile(viewer, {}, options)
        check_profile(viewer, {"start": start, "end": end, "tid": slow["tid"]}, [*window, *options])

    with Viewer("--tid", str(slow["tid"]), *options) as viewer:
        slow, typical = viewer.ask("function", function="serve")["slowest"][:2]
        excess = viewer.ask("compare", function="serve", time=slow["call_time"], id=slow["id"],
                            typical_time=typical["call_time"], typical_id=typical["id"])
        expect_in("rebuild", " ".join(row["name"] for row in excess["functions"][:3]))
        expect(viewer.ask("annotation", function="serve")["annotation"], json.loads(
            output_of("annotate", "--json", "serve", "--tid", str(slow["tid"]), *options)))


def several(options: list[str]) -> None:
    with Viewer(*options) as viewer:
        while not (status := viewer.ask("status", wait=1000))["ready"]:
            pass
        assert status["sum"]
        check_functions(viewer.ask("preview")["profile"]["functions"], options)
        expect_in("a sum of recordings", viewer.ask("calls", 400)["error"])


def plain_name(name: str) -> str:
    """Functions of one name are told apart only after the pass."""
    return name.partition("[")[0]


def own_instructions(profile: Any) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in profile["functions"]:
        counts[plain_name(row["name"])] += row["self"][0]
    return counts


def previews(paths: list[str]) -> None:
    """tests/view/preview_test.c has saved these in order, and two answers from after the pass."""
    *early, profile, answer = (json.loads(Path(path).read_text())
                               for path in (*paths, "profile.json", "calls.json"))
    check_functions(profile["functions"], [])
    calls = [call_of(call) for call in answer["calls"]]
    expect(calls, all_calls([]))

    totals = [0, *(preview["profile"]["total"][0] for preview in early), profile["total"][0]]
    assert all(less < more for less, more in zip(totals, totals[1:])), totals
    starts = {(call.start, plain_name(call.function)) for call in calls}
    for preview in early:
        expect((preview["traced"], preview["health"]["gaps"]), (True, 0))
        assert own_instructions(preview["profile"]) < own_instructions(profile)
        boxes = preview["timeline"]
        drawn = {(int(preview["origin"]) + start, plain_name(boxes["names"][name][0]))
                 for _, start, _, _, name, *_ in boxes["calls"]}
        assert drawn and drawn <= starts, sorted(drawn - starts)[:9]


def limit_and_cancelling(options: list[str]) -> None:
    with Viewer(*options) as viewer:
        answer = viewer.ask("calls")
        expect((answer["truncated"], len(answer["calls"])), (True, answer["limit"]))
        # When it goes on, both the request and the end of the connection have arrived.
        viewer.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, viewer.process.pid, os.WSTOPPED)
        with socket.create_connection(("127.0.0.1", viewer.port)) as client:
            client.send(f"GET {viewer.root}api/profile?from=1 HTTP/1.1\r\nHost: localhost\r\n\r\n"
                        .encode(), socket.MSG_MORE)
            client.shutdown(socket.SHUT_WR)
            viewer.process.send_signal(signal.SIGCONT)
            assert b" 200 " not in client.makefile("rb").read()
        expect(viewer.ask("status")["cancelled"], 1)
        expect(viewer.ask("profile", start=1)["calls"], viewer.ask("profile")["calls"])


def guards(options: list[str]) -> None:
    os.mkfifo("opened")
    Path("browser").write_text('#!/bin/sh\necho "$1" >opened\n')
    os.chmod("browser", 0o755)
    os.environ["BROWSER"] = "./browser"
    with Viewer(*options, opens=True) as viewer, Viewer(*options) as other:
        expect(Path("opened").read_text(), f"{viewer.address}\n")
        assert viewer.root != other.root
        expect({line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                if f":{viewer.port:04X} 00000000:0000 0A" in line}, {f"0100007F:{viewer.port:04X}"})
        status, page = viewer.fetch(viewer.root)
        assert status == 200 and b"default-src 'none'" in page and b"://" not in page

        for path in ("/", "/api/calls", other.root, f"{other.root}api/calls",
                     f"{viewer.root[:-2]}/"):
            expect(viewer.fetch(path)[0], 403)
        for host, status in (("localhost:1", 200), ("[::1]", 200), ("viewer.invalid", 403),
                             ("localhost.invalid", 403), ("127.0.0.1:1.invalid", 403), ("", 403)):
            expect(viewer.fetch(f"{viewer.root}api/status", Host=host)[0], status)
        for path in ("browser", "../browser", f"/{Path('browser').resolve()}", "api/"):
            expect(viewer.fetch(viewer.root + path)[0], 404)
        expect(viewer.fetch(viewer.root, "POST")[0], 405)
        expect_in("no parameter 'file'", viewer.ask("annotation", 400, file="browser")["error"])
        expect_in("whole number", viewer.ask("calls", 400, start="1.5")["error"])
        expect_in("before", viewer.ask("calls", 400, start=2, end=1)["error"])
        expect_in("no function", viewer.ask("find", 400, function="absent")["error"])
        expect_in("no call", viewer.ask("call", 400, function="main", time=1, id=1)["error"])

        taken = subprocess.run(["hindtrace", "view", "--no-open", "--port", str(viewer.port),
                                *options], capture_output=True, text=True)
        expect((taken.returncode, taken.stdout), (1, ""))
        expect_in(f"cannot listen on 127.0.0.1:{viewer.port}", taken.stderr)


def values(options: list[str]) -> None:
    with Viewer(*options) as viewer:
        assert viewer.wait()["marks"]
        expect([mark[3:] for mark in viewer.ask("timeline")["marks"]],
               [["ptwrite", "0x2a (42)"], ["ptwrite", "0xfedcba9876543210 (18364758544493064720)"]])


def waits(options: list[str]) -> None:
    with Viewer(*options) as viewer:
        names = {thread["tid"]: thread["name"] for thread in viewer.wait()["threads"]}
        found = {(names[tid], reason.split()[0], names.get(waker))
                 for tid, _, _, reason, waker, _ in viewer.ask("timeline")["waits"]}
        assert {("mutex", "futex", "mutex-waker"), ("pipe", "pipe", "pipe-waker")} <= found, found
    with Viewer("--comms", "mutex", *options) as viewer:
        viewer.wait()
        expect({names[wait[0]] for wait in viewer.ask("timeline")["waits"]}, {"mutex"})


def samples(options: list[str]) -> None:
    """The first option names the table that the recording has."""
    name, option = options[0], {"memory": "--mem", "branches": "--branches"}[options[0]]
    options = options[1:]
    with Viewer(*options) as viewer:
        summary = viewer.wait()
        assert name in summary["tables"] and not summary["traced"]
        reported = json.loads(output_of("report", "--json", option, *options))
        expect(viewer.ask("table", table=name)["rows"], reported)
        expect_in("no Intel PT", viewer.ask("calls", 400)["error"])

        marks = viewer.ask("timeline")["marks"]
        middle = int(summary["origin"]) + summary["extent"] // 2
        first = Counter(tid for tid, time, count, *_ in marks for _ in range(count)
                        if time <= summary["extent"] // 2)
        for tid, count in first.items():
            expect(viewer.ask("profile", end=middle, tid=tid)["total"][0], count)
        assert 0 < first.total() < viewer.ask("profile")["total"][0]
        expect(viewer.ask("profile", start=1, end=1)["functions"], [])
    with Viewer("--time", f",{seconds(middle)}", *options) as viewer:
        viewer.wait()
        expect(sum(mark[2] for mark in viewer.ask("timeline")["marks"]), first.total())
        expect(viewer.ask("profile")["total"][0], first.total())
        expect(viewer.ask("profile", start=middle + 1)["functions"], [])


def sparse_samples(options: list[str]) -> None:
    """Thread 7 has two samples, which are not of memory. Thread 8 only waits."""
    cases: list[tuple[str, int, list[int], int]] = [
        ("7,8", 2, [7, 8], 2000), ("8", 0, [8], 2000), ("9", 0, [], 0)]
    for chosen, count, tids, extent in cases:
        with Viewer("--tid", chosen, *options) as viewer:
            summary = viewer.wait()
            expect(([thread["tid"] for thread in summary["marked_threads"]], summary["extent"],
                    summary["tables"], summary["events"]), (tids, extent, [], ["cycles"]))
            expect(viewer.ask("profile")["total"][0], count)
            expect([(wait[0], wait[2]) for wait in viewer.ask("timeline")["waits"]],
                   [(8, 2000)] * (8 in tids))


def samples_come_first(options: list[str]) -> None:
    with Viewer(*options) as viewer:
        summary, profile = viewer.wait(), viewer.ask("profile")
        expect((summary["events"], summary["tables"]), ([profile["event"]], []))
        expect(profile["total"][0], len(
            output_of("script", "--no-itrace", "-G", "-F", "tid", *options).splitlines()))


def tracepoint(options: list[str]) -> None:
    with Viewer(*options) as viewer:
        viewer.wait()
        expect([mark[4] for mark in viewer.ask("timeline")["marks"]], ["next_pid=9"])


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2:])
