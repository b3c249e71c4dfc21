"""Compares the exact stacks of perf.data with those that the program noted in backtraces.txt.

Usage: hindtrace script --itrace=e --json --no-demangle --max-stack 4096 |
       compare_backtraces.py native|go|ocaml|jit

It prints how many points there were and how many of them agree, and then a few that do not. The
recording has syscalls:sys_enter_pwrite64: see tests/programs/stacks/backtraces/probe.c.
"""
import json
import re
import sys
from typing import Callable, Iterator, NamedTuple

DESCRIPTOR = 700
GENERATED = r'\.code$|^/tmp/perf-|/jit(ted)?-'
BUILTINS_SIZE, CODE_CACHE_SIZE = 4 << 20, 256 << 20  # at most
SHOWN = 3
SYSCALL_SIZE = 2


class Frame(NamedTuple):
    address: int
    name: str
    is_generated: bool


class Point(NamedTuple):
    truth: list[int]
    frames: list[Frame]


def read_frame(entry: dict[str, str]) -> Frame:
    dso = entry.get('dso') or ''
    return Frame(int(entry['ip'], 16), entry.get('sym') or '', bool(re.search(GENERATED, dso)))


def read_points() -> Iterator[Point]:
    with open('backtraces.txt', encoding='ascii') as file:
        noted = file.read()
    for sample in map(json.loads, sys.stdin):
        fields = re.findall(r'(\w+): (\w+)', sample['trace'])
        call = {name: int(value, 16) for name, value in fields}
        if call['fd'] == DESCRIPTOR:
            line = noted[call['pos']:call['pos'] + call['count']]
            yield Point([int(word, 16) for word in line.split()],
                        [read_frame(entry) for entry in sample['callchain']])


def is_same(frame: Frame, address: int) -> bool:
    """We step back from a return address that lies past the end of its function."""
    return address in (frame.address, frame.address + 1)


def past_probe(point: Point) -> list[Frame]:
    """A signal sets a thread back to the start of a system call that is to be made again."""
    first = point.truth[0]
    for i, frame in enumerate(point.frames):
        if is_same(frame, first) or (i and frame.address == first + SYSCALL_SIZE):
            return point.frames[i:]
    return []


def agrees(point: Point, is_hidden: Callable[[Frame], bool]) -> bool:
    """All of the truth is there in order, and anything else is what the runtime hides."""
    truth = point.truth
    for frame in past_probe(point):
        if truth and is_same(frame, truth[0]):
            truth = truth[1:]
        elif not is_hidden(frame):
            return False
    return not truth


def compare_compiled(points: list[Point], language: str) -> list[tuple[Point, bool]]:
    noted = {address for point in points for address in point.truth}

    def is_hidden(frame: Frame) -> bool:
        if language == 'ocaml':  # C code
            return not re.match('caml[A-Z]', frame.name)
        if language == 'go':  # wrappers, which the compiler makes up
            is_runtime = re.match(r'runtime\.(?!call\d|reflectcall)', frame.name)
            return frame.address not in noted and not is_runtime
        return False

    return [(point, agrees(point, is_hidden)) for point in points]


def ranges_of(addresses: set[int], widest_gap: int) -> list[tuple[int, int]]:
    """Only distances count, so it does not matter where the code was mapped."""
    ranges: list[tuple[int, int]] = []
    for address in sorted(addresses):
        is_near = ranges and address - ranges[-1][1] <= widest_gap
        ranges.append((ranges.pop()[0] if is_near else address, address))
    return ranges


def compare_generated(points: list[Point]) -> list[tuple[Point, bool]]:
    """Only the frames of the runtime's own code count, since others may have no frame pointer."""
    frames = {frame for point in points for frame in point.frames}
    ours = {frame.address for point in points for frame in past_probe(point)[1:]}
    noted = {address for point in points for address in point.truth[1:]}
    # V8 has a second copy of its builtins near the code that it generates.
    builtins = {frame.address for frame in frames if frame.name.startswith('Builtins_')}
    generated = {frame.address for frame in frames if frame.is_generated}
    bounds = ranges_of(builtins, BUILTINS_SIZE) + ranges_of(generated, CODE_CACHE_SIZE)

    def is_runtimes(address: int) -> bool:
        return any(low <= address <= high for low, high in bounds)

    def fits(found: list[Frame], truth: list[int]) -> bool:
        # No trace shows the address that an interpreter pushes, or one that is patched in.
        return len(found) == len(truth) and all(
            is_same(frame, address) or frame.address not in noted or address not in ours
            for frame, address in zip(found, truth))

    results = []
    for point in points:
        truth = list(filter(is_runtimes, point.truth[1:]))
        inner = past_probe(point)
        found = [frame for frame in inner[1:] if is_runtimes(frame.address)]
        # A function that has not set up its frame pointer yet hides its caller. V8's baseline code
        # has a builtin set it up, which then hides one more.
        prologue = next((i for i, frame in enumerate(inner[:1] + found)
                         if 'OutOfLinePrologue' in frame.name), None)
        hidden = [(0, 0)] + ([(0, 1)] if prologue is None else [(prologue, prologue + 1), (0, 2)])
        has_root = point.frames and re.match('_start|_*clone3?$', point.frames[-1].name)
        if truth:
            fit = any(fits(found[:start] + found[end:], truth) for start, end in hidden)
            results.append((point, bool(has_root) and fit))
    return results


def main() -> None:
    points = list(read_points())
    language = sys.argv[1]
    results = compare_generated(points) if language == 'jit' else compare_compiled(points, language)
    wrong = [point for point, is_right in results if not is_right]
    print(len(results), len(results) - len(wrong))
    for point in wrong[::max(len(wrong) // SHOWN, 1)][:SHOWN]:
        print('noted:', ' '.join(f'{address:x}' for address in point.truth))
        print('found:', ' '.join(f'{frame.address:x}:{frame.name[:24]}' for frame in point.frames))


main()
