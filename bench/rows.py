"""What the benchmark measures. A new target is a new entry in ROWS."""

from dataclasses import dataclass
from pathlib import Path

from traces import CYC, NAMES, RUNTIMES, TENFOLD_NAMES


@dataclass(frozen=True)
class Row:
    """A command gets `-i TRACE` at its end, unless it has {trace}, or {program} for the command
    line that was traced. {scratch} is an empty folder, and {kernel} is Debian's kernel. A
    speedup of 1 / 2 allows twice the time of the reference. With no reference, the command prints
    the seconds to compare with, and then its own."""

    name: str
    ours: str
    reference: str
    least_speedup: float  # 0 is no target
    traces: tuple[str, ...] = NAMES
    beside: tuple[str, ...] = ()  # shown for scale, with no target
    most_mb: int = 256
    by_processor_time: bool = False


DECODE = "perf script --itrace=e"
TREE = "hindtrace report --tree"
COMPILE = ("compile",)
TRANSLATE = "hindtrace record --translate -o {scratch}/perf.data -- {program}"
EMULATE = "hindtrace record --emulate -o {scratch}/perf.data -- {program}"
CALLGRIND = "valgrind --tool=callgrind --callgrind-out-file={scratch}/out {program}"
# Both run it under Debian's Python.
COUNT_SAMPLES = f"script -s {Path(__file__).resolve().parent}/workloads/count_samples.py"

ROWS = (
    Row("info", "hindtrace info", DECODE, least_speedup=60,
        beside=("hindtrace info --jobs 1", "libipt_blocks")),
    Row("report", "hindtrace report", "perf report --itrace=i100usg --stdio", least_speedup=25),
    Row("compile-info", "hindtrace info", DECODE, least_speedup=30, traces=COMPILE),
    Row("compile-report", "hindtrace report", DECODE, least_speedup=12, traces=COMPILE),
    Row("jvm-info", "hindtrace info", DECODE, least_speedup=0, traces=("jvm",)),
    Row("jvm-report", "hindtrace report", DECODE, least_speedup=0, traces=("jvm",), most_mb=1024),
    Row("tree", TREE, "hindtrace report", least_speedup=1 / 2, traces=COMPILE, most_mb=512),
    Row("waits", "hindtrace report --waits", "hindtrace report", least_speedup=1 / 1.5,
        traces=COMPILE, most_mb=512),
    Row("function", "hindtrace report --function bitmap_set_bit", TREE, least_speedup=1 / 1.5,
        traces=COMPILE, most_mb=512),
    Row("annotate", "hindtrace annotate ggc_internal_alloc", "hindtrace report",
        least_speedup=1 / 1.5, traces=COMPILE,
        beside=("hindtrace annotate", "hindtrace report --sort srcline")),
    *(Row(name, f"hindtrace export --format {name} -o {{scratch}}/out", TREE,
          least_speedup=1 / times, traces=COMPILE, most_mb=most_mb)
      for name, times, most_mb in (("html", 1.5, 512), ("pprof", 1.5, 512), ("folded", 1.5, 512),
                                   ("perfetto", 3, 1024))),
    # Each has two inputs, and may take 1.5 times as long as the reports of both.
    *(Row(name, f"hindtrace diff {view} {{trace}} {{trace}}", f"hindtrace report {view}",
          least_speedup=1 / (2 * 1.5), traces=COMPILE, most_mb=most_mb)
      for name, view, most_mb in (("diff", "", 512), ("diff-tree", "--tree", 1024))),
    *(Row(f"{name}-j32", f"hindtrace {name} --jobs 32", f"hindtrace {name} --jobs 2",
          least_speedup=1 / 1.2, traces=COMPILE, most_mb=1024, by_processor_time=True)
      for name in ("info", "report")),
    # The compiler's driver would be the thread that ran last, and its trace is short.
    *(Row(name, f"hindtrace last --comms cc1plus {options}", "hindtrace report", least_speedup=5,
          traces=COMPILE) for name, options in (("last", ""), ("last-at", "--at 50%"))),
    # An emulated trace has no notes of the stack, so all of it is read.
    Row("last-whole", "hindtrace last", "hindtrace report", least_speedup=1 / 1.3,
        traces=("long",)),
    Row("window", "window", "", least_speedup=100 / 3, traces=COMPILE, most_mb=512),
    *(Row(f"view-{measure}", f"python3 -B ../view.py {measure}", "", least_speedup=1 / share,
          traces=COMPILE, most_mb=1000)
      for measure, share in (("first", 0.25), ("overview", 2), ("zoom", 0.03))),
    Row("view-billion",
        "python3 -B ../view.py zoom -i {trace} --report {trace.parent}/compile.data",
        "", least_speedup=100 / 3, traces=("billion",), most_mb=1000),
    # perf takes so long over this one that one trace has to do.
    Row("script", "hindtrace script --itrace=b", "perf script --itrace=b", least_speedup=50,
        traces=("sqlite",)),
    Row("cyc", "hindtrace info", DECODE, least_speedup=12,
        traces=tuple(name + CYC for name in NAMES)),
    Row("ls", "hindtrace info", DECODE, least_speedup=1, traces=("small",)),
    Row("jobs", "hindtrace info --jobs 2", "hindtrace info --jobs 1", least_speedup=1.8,
        traces=("long",)),
    Row("time", "hindtrace script --itrace=b --time 1%/50", "hindtrace script --itrace=b",
        least_speedup=20, traces=("long",)),
    # The long trace is of ten times the work, and may take a fifth longer than that.
    Row("scale", "hindtrace report", "hindtrace report -i {trace.parent}/xz.data",
        least_speedup=1 / 12, traces=("long",), most_mb=512),
    # Larger tables miss the cache more. Anything quadratic would take a hundred times as long.
    *(Row(name, "hindtrace report", f"hindtrace report -i {{trace.parent}}/{name}-tenth.data",
          least_speedup=1 / 20, traces=(name,), most_mb=512) for name in ("crowd", "deep")),
    Row("translate", TRANSLATE, "{program}", least_speedup=1 / 2.5,
        beside=(TRANSLATE.replace("--translate", "--timing calls"), EMULATE, CALLGRIND)),
    Row("translate-x10", TRANSLATE, "{program}", least_speedup=1 / 2, traces=TENFOLD_NAMES),
    *(Row(name, TRANSLATE, "{program}", least_speedup=0, traces=(name,), most_mb=1024)
      for name in RUNTIMES),
    Row("emulate", EMULATE, "{program}", least_speedup=1 / 15),
    # The guest's memory counts too.
    Row("kernel", "hindtrace record --emulate --kernel {kernel} -o {scratch}/perf.data "
        "-- {program}", "plain_boot {kernel}", least_speedup=1 / 4, traces=("pipeline",),
        most_mb=512),
    Row("library", "pull_branches", DECODE, least_speedup=30),
    Row("insn-trace", "hindtrace script --insn-trace", "perf script --insn-trace",
        least_speedup=25, traces=("short",)),
    Row("call-trace", "hindtrace script --call-trace --stacks exact", "perf script --call-trace",
        least_speedup=3, traces=("sqlite",), beside=("hindtrace script --call-trace",)),
    Row("inject", "hindtrace inject --itrace=i100usle --strip -o {scratch}/samples.data",
        "perf inject --itrace=i100usle --strip -o {scratch}/samples.data", least_speedup=8),
    # perf's exporter needs Debian's Python, and takes what follows its name for its own.
    Row("sqlite", "hindtrace export -o {scratch}/calls.db",
        "env PATH=/usr/bin:/bin perf script -i {trace} --itrace=bep -s export-to-sqlite.py "
        "{scratch}/calls.db branches calls", least_speedup=15, traces=("short",),
        beside=("hindtrace export -o {scratch}/calls.db --stacks perf",)),
    Row("python", f"env HINDTRACE_PYTHON=/usr/bin/python3 hindtrace {COUNT_SAMPLES} --itrace=b",
        f"env PATH=/usr/bin:/bin perf {COUNT_SAMPLES} --itrace=b", least_speedup=1.5,
        traces=("short",)),
    Row("spe", "hindtrace script", "perf script", least_speedup=30, traces=("spe",)),
    Row("brstacksym", "hindtrace script -F ip,brstacksym", "perf script -F ip,brstacksym",
        least_speedup=20, traces=("lbr",)),
    # With inlined functions, perf's time would be mostly that of addr2line.
    Row("dwarf", "hindtrace script --no-inline", "perf script --no-inline", least_speedup=10,
        traces=("dwarf",)),
)
