"""Compares the exact stacks of a kernel trace with the call chains that the kernel itself made.

Usage: compare_orc.py FOLDER [SHOWN]

FOLDER is from `record --emulate --kernel IMAGE -e cpu-clock -g`. This prints three numbers: the
samples in the kernel, those of them that agree, and those that agree only as far as the kernel's
unwinder got. Then come SHOWN kinds of those that do not. It needs call_paths on the PATH.
"""
import bisect
import collections
import re
import subprocess
import sys
from typing import Iterator, NamedTuple

KERNEL_START = 1 << 63
CLOCK_SLACK = 1000
# The functions in which a whole chain ends.
ROOT = re.compile(r'entry_SYS|asm_|ret_from_fork|.*startup_64|syscall_return|.*_restore_regs_')
THUNK = re.compile(r'.*(return_thunk|safe_ret)$|__x86_indirect_|__pfx_|__cfi_')
# The unwinder does not know what lies under these.
HOOK = re.compile(r'return_to_handler|arch_rethook_trampoline$')
PROBE_SLOTS = re.compile(r'kprobe_\w*insn_page')

Names = frozenset[str]


class Sample(NamedTuple):
    tid: int
    time: int
    chain: list[Names]  # innermost first, with all the names of each function


class Call(NamedTuple):
    start: int
    end: int
    path: list[str]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def matches(pattern: re.Pattern[str], names: Names) -> bool:
    return any(map(pattern.match, names))


def whole_function(name: str) -> str:
    return re.sub(r'\.cold(\.\d+)?$', '', name)


class Symbols:
    def __init__(self, folder: str) -> None:
        self.names: dict[int, set[str]] = collections.defaultdict(set)
        with open(f'{folder}/kcore_dir/kallsyms', encoding='ascii') as file:
            for address, _, name, *_ in map(str.split, file):
                self.names[int(address, 16)].add(name)
        self.starts = sorted(self.names)

    def listed_at(self, address: int) -> set[str]:
        return self.names[self.starts[bisect.bisect(self.starts, address) - 1]]

    def at(self, address: int, printed: str, returns_there: bool) -> Names:
        """The list lacks code that was made later. A call can end its function."""
        if printed not in self.listed_at(address):
            return frozenset([printed])
        return frozenset(map(whole_function, self.listed_at(address - returns_there)))


def read_chain(symbols: Symbols, lines: list[str]) -> list[Names]:
    """Its part in the kernel, as far as the unwinder can be trusted."""
    chain: list[Names] = []
    for digits, place, *_ in map(str.split, lines):
        name, _plus, offset = place.partition('+')
        address, callee = int(digits, 16), chain[-1] if chain else frozenset()
        returns_there = bool(chain) and not any(other.startswith('asm_') for other in callee)
        if address < KERNEL_START or PROBE_SLOTS.match(name) or matches(HOOK, callee):
            break
        # It can take a retpoline's target or a hook for a return address.
        if returns_there and offset == '0x0' and (matches(THUNK, callee) or HOOK.match(name)):
            break
        chain.append(symbols.at(address, name, returns_there))
    return chain


def read_samples(folder: str) -> Iterator[Sample]:
    symbols = Symbols(folder)
    text = output_of('hindtrace', 'script', '-i', folder, '--no-itrace', '--ns',
                     '-F', 'tid,time,ip,sym,symoff')
    for head, *lines in map(str.splitlines, text.strip().split('\n\n')):
        tid, time = head.split()
        chain = read_chain(symbols, lines)
        # Samples in user mode are left out, and so are those of which the unwinder knows nothing.
        if not all(matches(THUNK, names) for names in chain):
            yield Sample(int(tid), int(re.sub(r'\D', '', time)), chain)


def read_calls(folder: str) -> list[Call]:
    """The calls in which samples were taken, each with the stack that its interrupt stopped."""
    calls = []
    for line in output_of('call_paths', folder, 'perf_swevent_hrtimer').splitlines():
        _, start, end, *path = line.split('\t')
        entry = next((i for i, name in enumerate(path) if name.startswith('asm_')), len(path))
        calls.append(Call(int(start), int(end), path[entry + 1:]))
    return sorted(calls)


def rest_of_chain(chain: list[Names], path: list[str]) -> tuple[list[Names], list[str]]:
    """What is left of each after the frames that agree. A thunk is no frame of ours. If it was
    jumped to, it has taken the place of the function that we still show."""
    if not chain:
        return chain, path
    if matches(THUNK, chain[0]):
        return min(rest_of_chain(chain[1:], path), rest_of_chain(chain[1:], path[1:]),
                   key=lambda rest: (len(rest[0]), len(rest[1])))
    if path and path[0] in chain[0]:
        return rest_of_chain(chain[1:], path[1:])
    return chain, path


def judge(sample: Sample, path: list[str], unseen: dict[int, list[Names]]) -> str:
    in_kernel = [name for name in path if not name.startswith('+')]
    theirs, ours = rest_of_chain(sample.chain, in_kernel)
    if not theirs and not ours:
        return 'whole'
    if not theirs and not matches(ROOT, sample.chain[-1]):
        return 'partly'
    # A kernel thread that is older than the trace has outer frames that never return.
    if path and path == in_kernel and not ours and unseen.setdefault(sample.tid, theirs) == theirs:
        return 'whole'
    return 'wrong'


def main() -> None:
    folder = sys.argv[1]
    calls = read_calls(folder)
    starts = [call.start for call in calls]
    counts: collections.Counter[str] = collections.Counter()
    kinds: dict[str, list[str]] = collections.defaultdict(list)
    unseen: dict[int, list[Names]] = {}

    for sample in read_samples(folder):
        if not starts[0] <= sample.time <= calls[-1].end:
            continue
        call = calls[bisect.bisect(starts, sample.time) - 1]
        path = call.path if sample.time <= call.end + CLOCK_SLACK else ['[no interrupt]']
        verdict = judge(sample, path, unseen)
        counts[verdict] += 1
        if verdict == 'wrong':
            theirs, ours = rest_of_chain(sample.chain, path)
            kinds[f'{sorted(theirs[0]) if theirs else ""} {ours[:1]}'].append(
                f'thread {sample.tid} at {sample.time}\n'
                f'  kernel: {" ".join(map(min, sample.chain))}\n'
                f'  ours:   {" ".join(path)}')

    print(sum(counts.values()), counts['whole'] + counts['partly'], counts['partly'])
    shown = int(sys.argv[2]) if sys.argv[2:] else 3
    for examples in sorted(kinds.values(), key=len, reverse=True)[:shown]:
        print(len(examples), 'such as', examples[0])


main()
