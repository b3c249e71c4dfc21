"""Compares the wakers that are inferred from a translated recording with the kernel's own account.

    python3 bench/wakers.py PROGRAM [ARGUMENT]...

perf records sched_waking during the same run. It needs the right to record tracepoints."""

import bisect
import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python"))
os.environ.setdefault("HINDTRACE_LIBRARY", str(ROOT / "build/libhindtrace.so"))

import hindtrace  # noqa: E402

# A thread can be woken just before it is off its processor.
EARLY_NS = 20_000
IN_HARD_INTERRUPT = 8


def kernel_wakings(path: str) -> dict[int, list[tuple[int, int]]]:
    """For each thread, the times at which it was woken, and by whom."""
    text = subprocess.run(["perf", "script", "-i", path, "--ns", "-F", "tid,time,trace"],
                          check=True, capture_output=True, text=True).stdout
    wakings = collections.defaultdict(list)
    for line in text.splitlines():
        waker, time = line.split()[:2]
        woken = int(line.rsplit(" pid=", 1)[1].split()[0])
        wakings[woken].append((int(time.rstrip(":").replace(".", "")), int(waker)))
    return wakings


def main() -> None:
    counts: collections.Counter[tuple[str, str, str]] = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["perf", "record", "-qBN", "--no-bpf-event", "-m", "16M",
                        "-k", "CLOCK_MONOTONIC", "-o", f"{folder}/kernel.data",
                        "-e", "sched:sched_waking",
                        "--filter", f"!(common_flags & {IN_HARD_INTERRUPT})", "--",
                        ROOT / "build/hindtrace", "record", "--translate", "-qN",
                        "-o", f"{folder}/perf.data", "--", *sys.argv[1:]],
                       check=True, stdout=subprocess.DEVNULL)
        wakings = kernel_wakings(f"{folder}/kernel.data")
        with hindtrace.Recording(f"{folder}/perf.data") as recording:
            for wait in recording.waits().items():
                if wait.reason == hindtrace.WaitReason.PREEMPTED or \
                        wait.flags & hindtrace.WaitFlag.TIMED_OUT:
                    continue
                own = wakings[wait.tid]
                last = bisect.bisect(own, (wait.end_time, 0)) - 1
                truth = own[last][1] if last >= 0 and own[last][0] > wait.time - EARLY_NS else -1
                verdict = ("perf saw none" if truth == -1 else
                           "right" if truth == wait.waker_tid else
                           "missed" if wait.waker_tid == -1 else "wrong")
                counts[hindtrace.WaitReason(wait.reason).name,
                       hindtrace.WakerEvidence(wait.evidence).name, verdict] += 1
    for key, count in sorted(counts.items()):
        print(f"{count:8}", *(f"{part.lower():10}" for part in key))


if __name__ == "__main__":
    main()
