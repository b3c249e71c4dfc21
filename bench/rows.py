"""What the benchmark measures. A new target is a new entry in ROWS."""

from dataclasses import dataclass

from traces import NAMES

PEAK_MEMORY_LIMIT_MB = 256


@dataclass(frozen=True)
class Row:
    """A command with no {trace} gets `-i TRACE` at its end; {scratch} is an empty folder."""

    name: str
    ours: str
    reference: str
    least_speedup: float
    traces: tuple[str, ...] = NAMES
    beside: tuple[str, ...] = ()  # shown for scale, with no target


ROWS = (
    Row("info", "hindtrace info", "perf script --itrace=e", least_speedup=10,
        beside=("hindtrace info --jobs 1", "libipt_blocks")),
    Row("report", "hindtrace report", "perf report --itrace=i100usg --stdio", least_speedup=5),
    # perf takes so long over this one that one trace has to do.
    Row("script", "hindtrace script --itrace=b", "perf script --itrace=b", least_speedup=25,
        traces=("sqlite",)),
    # Half as fast is twice the time.
    Row("library", "pull_branches", "hindtrace info", least_speedup=0.5),
    Row("insn-trace", "hindtrace script --insn-trace", "perf script --insn-trace",
        least_speedup=25, traces=("sqlite",)),
    Row("inject", "hindtrace inject --itrace=i100usle --strip -o {scratch}/samples.data",
        "perf inject --itrace=i100usle --strip -o {scratch}/samples.data", least_speedup=8),
    # perf's exporter needs Debian's Python, and takes what follows its name for its own.
    Row("sqlite", "hindtrace export -o {scratch}/calls.db",
        "env PATH=/usr/bin:/bin perf script -i {trace} --itrace=bep -s export-to-sqlite.py "
        "{scratch}/calls.db branches calls", least_speedup=15, traces=("short",),
        beside=("hindtrace export -o {scratch}/calls.db --stacks perf",)),
    Row("spe", "hindtrace script", "perf script", least_speedup=10, traces=("spe",)),
    Row("brstacksym", "hindtrace script -F ip,brstacksym", "perf script -F ip,brstacksym",
        least_speedup=10, traces=("lbr",)),
)
