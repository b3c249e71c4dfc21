"""Times hindtrace against perf, and checks its speed and memory targets."""

import argparse
import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import traces
from rows import COMPILE, DECODE, ROWS, TRANSLATE, Row

BUILD = traces.ROOT / "build"
SEARCH_PATH = os.pathsep.join([str(BUILD), str(BUILD / "bench"), os.environ["PATH"]])
KERNEL = os.environ.get("HINDTRACE_TEST_KERNEL")

# One run of a short command is at the mercy of the machine's other work.
SHORT_SECONDS = 2
SHORT_RUNS = 5
LONG_RUNS = 3  # for the ratios that have the least to spare


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    printed: str = ""


def run_once(command: str, trace: Path, by_processor_time: bool = False,
             keeps_output: bool = False) -> Cost:
    """One whole process, in an empty home folder so that it finds no cache."""
    words = command.split()
    if words[-1] == "{program}":
        words[-1:] = traces.program(trace.parent, trace.stem)
    elif "{trace" not in command and "{kernel}" not in command:
        words += ["-i", "{trace}"]
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as errors:
        arguments = [word.format(scratch=scratch, trace=trace, kernel=KERNEL) for word in words]
        environment = {"PATH": SEARCH_PATH, "HOME": scratch}

        start = time.perf_counter()
        process = subprocess.Popen(arguments, env=environment, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE if keeps_output else subprocess.DEVNULL,
                                   stderr=errors, cwd=traces.WORKLOADS)
        printed = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start

        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.stderr.buffer.write(errors.read())
            raise subprocess.CalledProcessError(process.returncode, arguments)
    return Cost(usage.ru_utime + usage.ru_stime if by_processor_time else seconds,
                usage.ru_maxrss * 1024 / 1e6, printed)


@functools.lru_cache(maxsize=None)
def first_run_of_perf(command: str, trace: Path) -> Cost:
    """Several rows compare with one that takes most of a minute."""
    return run_once(command, trace)


def run_in_turns(commands: list[str], trace: Path, by_processor_time: bool = False) -> list[Cost]:
    """Each one's median time and highest peak. Taking turns, they share the machine's moods."""
    runs = [[first_run_of_perf(command, trace) if command == DECODE
             else run_once(command, trace, by_processor_time)] for command in commands]
    for _ in range(SHORT_RUNS - 1):
        for command, costs in zip(commands, runs):
            is_close = runs_program(command) or trace.stem in COMPILE and command != DECODE
            if costs[0].seconds < SHORT_SECONDS or len(costs) < LONG_RUNS and is_close:
                costs.append(run_once(command, trace, by_processor_time))
    return [Cost(statistics.median(cost.seconds for cost in costs),
                 max(cost.peak_mb for cost in costs)) for costs in runs]


def run_pair(row: Row, trace: Path) -> list[Cost]:
    """The reference's cost, and ours."""
    if row.reference:
        return run_in_turns([row.reference, row.ours], trace, row.by_processor_time)
    cost = run_once(row.ours, trace, keeps_output=True)
    return [Cost(float(seconds), cost.peak_mb) for seconds in cost.printed.split()]


def runs_program(command: str) -> bool:
    return command in ("{program}", TRANSLATE) or "{kernel}" in command


def is_installed(command: str) -> bool:
    return shutil.which(command.split()[0], path=SEARCH_PATH) is not None


def print_line(label: str, cells: list[str]) -> None:
    print(f"  {label[:44]:44}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def print_costs(command: str, costs: list[Cost], reference: Cost | None = None) -> Cost:
    """Prints the command's line of the table. Times are summed; the peak is the highest."""
    total = Cost(sum(cost.seconds for cost in costs), max(cost.peak_mb for cost in costs))
    speedup = (reference or total).seconds / total.seconds
    print_line(command, [f"{cost.seconds:.3f}" for cost in (*costs, total)]
               + [f"{total.peak_mb:.0f}",
                  f"{speedup:.1f}x" if speedup >= 1 else f"1/{1 / speedup:.1f}"])
    return total


def judge(met: bool, claim: str) -> bool:
    print(f"  {'PASS' if met else 'FAIL'}  {claim}")
    return met


def prepare(row: Row, folder: Path) -> list[Path] | str:
    """The row's traces, or why it cannot run. A row that records needs only their names."""
    if "{kernel}" in row.ours and not (KERNEL and is_installed("qemu-system-x86_64")):
        return "Debian's kernel or qemu-system-x86_64 is missing"
    if row.reference == "{program}" or "{kernel}" in row.ours:
        folder.mkdir(parents=True, exist_ok=True)
        missing = [name for name in row.traces if not is_installed(traces.program(folder, name)[0])]
        return (f"{missing[0]} is not installed" if missing
                else [traces.path_of(folder, name) for name in row.traces])
    missing = [name for name in row.traces
               if name in traces.LARGE and not is_installed(traces.LARGE[name][0])]
    if missing:
        return f"{traces.LARGE[missing[0]][0]} is not installed"
    paths = [traces.need(folder, name) for name in row.traces]
    for path in paths:
        read_into_page_cache(path)
    return paths


def run_row(row: Row, folder: Path) -> bool:
    paths = prepare(row, folder)
    print(f"\n{row.name}")
    if isinstance(paths, str):
        print(f"  SKIP  {paths}")
        return True

    print_line("seconds", [*row.traces, "total", "peak MB", "speedup"])
    pairs = [run_pair(row, path) for path in paths]
    reference = print_costs(row.reference or "the whole trace", [pair[0] for pair in pairs])
    for command in row.beside:
        if is_installed(command):
            print_costs(command, [run_in_turns([command], path)[0] for path in paths], reference)
        else:
            print_line(command, ["not installed"])
    ours = print_costs(row.ours, [pair[1] for pair in pairs], reference)

    speedup = reference.seconds / ours.seconds
    fast = not row.least_speedup or judge(
        speedup >= row.least_speedup,
        f"{speedup:.2f} times as fast (target: at least {row.least_speedup:g})"
        if row.least_speedup >= 1 else
        f"{1 / speedup:.2f} times as long (target: at most {1 / row.least_speedup:g})")
    small = judge(ours.peak_mb < row.most_mb,
                  f"peak memory {ours.peak_mb:.0f} MB (target: under {row.most_mb})")
    return fast and small


def read_into_page_cache(path: Path) -> None:
    """Otherwise the first command would pay for the disk, and flatter the others."""
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass


def parse_arguments() -> tuple[list[Row], Path | None]:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--traces", type=Path, metavar="DIR",
                        help="keep the recordings in DIR, and make only those that it lacks")
    arguments = parser.parse_args()
    for name in arguments.rows:
        if name not in names:
            parser.error(f"there is no row called {name}; choose from {', '.join(names)}")
    return [row for row in ROWS if row.name in (arguments.rows or names)], arguments.traces


def main() -> int:
    rows, folder = parse_arguments()
    try:
        if folder is None:
            folder = BUILD / "traces"
            shutil.rmtree(folder, ignore_errors=True)
        print(f"Whole processes, output to /dev/null, {len(os.sched_getaffinity(0))} cores")
        missed = [row.name for row in rows if not run_row(row, folder.resolve())]
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(f"\nTargets missed in: {', '.join(missed)}" if missed else "\nAll targets met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
