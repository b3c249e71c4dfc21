"""How far the times of a translated recording are from those that sampling finds natively."""

import csv
import subprocess
import tempfile
from pathlib import Path

import traces

Shares = dict[tuple[str, str], float]

NATIVE = ["-e", "cpu-clock:u", "-F", "10000"]
TIMINGS = (["--timing", "periodic"], ["--timing", "calls"])
# Each is long enough to sample, and short enough to trace.
PROGRAMS = ("gzipx10", "pythonx10", "sqlitex10", "cc1x10", "xz")
NATIVE_RUNS = 5
INSTRUCTIONS_PER_ROUND = 250


def self_times(folder: Path, options: list[str], command: list[str], runs: int = 1) -> Shares:
    """Each function's share of the whole."""
    recording = folder / "perf.data"
    times: Shares = {}
    for _ in range(runs):
        subprocess.run([traces.HINDTRACE, "record", "-q", "-N", "-o", recording, *options, "--",
                        *command], cwd=traces.WORKLOADS, stdout=subprocess.DEVNULL, check=True)
        report = subprocess.check_output([traces.HINDTRACE, "report", "--csv", "-i", recording],
                                         text=True)
        recording.unlink()
        for row in csv.DictReader(report.splitlines()):
            key = (row["dso"], row["function"])
            times[key] = times.get(key, 0) + int(row.get("self_ns") or row["self_period"])
    total = sum(times.values())
    return {key: time / total for key, time in times.items()}


def moved(truth: Shares, other: Shares) -> float:
    """The share of the time that went to another function."""
    return sum(abs(truth.get(key, 0) - other.get(key, 0)) for key in {*truth, *other}) / 2


def top(shares: Shares) -> set[tuple[str, str]]:
    return set(sorted(shares, key=lambda key: -shares[key])[:5])


def compare_programs(folder: Path) -> None:
    print("Time given to another function, and how many of the five hottest stay among them")
    print(f"{'':12}{'sampled again':>16}{'periodic':>16}{'calls':>16}")
    for name in PROGRAMS:
        command = traces.program(folder, name)
        truth = self_times(folder, NATIVE, command, NATIVE_RUNS)
        others = [self_times(folder, NATIVE, command, NATIVE_RUNS)]
        others += [self_times(folder, timing, command) for timing in TIMINGS]
        print(f"{name:12}" + "".join(f"{moved(truth, other):13.0%}, {len(top(truth) & top(other))}"
                                     for other in others), flush=True)


def compare_misses(folder: Path) -> None:
    program = folder / "misses"
    subprocess.run(["gcc", "-O2", "-o", program, traces.WORKLOADS / "misses.c"], check=True)
    print("\nThe share of the function that misses the cache, of it and its twin")
    print(f"{'instructions':12}{'sampled':>16}{'periodic':>16}{'calls':>16}")
    for rounds in (500, 50, 5, 1):
        line = f"{rounds * INSTRUCTIONS_PER_ROUND:<12}"
        for options in (NATIVE, *TIMINGS):
            shares = self_times(folder, options, [str(program), str(rounds)])
            misses, hits = shares["misses", "misses"], shares["misses", "hits"]
            line += f"{misses / (misses + hits):16.0%}"
        print(line, flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare_programs(Path(folder))
        compare_misses(Path(folder))


if __name__ == "__main__":
    main()
