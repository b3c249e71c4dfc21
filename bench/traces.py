"""Records the benchmark set."""

import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HINDTRACE = ROOT / "build" / "hindtrace"
WORKLOADS = ROOT / "bench" / "workloads"
PTGEN = ROOT / "build" / "tests" / "tools" / "ptgen" / "ptgen"
SPEGEN = ROOT / "tests" / "tools" / "spegen.py"

NAMES = ("gzip", "python", "sqlite", "cc1", "xz")
CYC = "+cyc"  # after a name, the same program with CYC packets
TENFOLD = "x10"  # after a name, the same program on ten times the input
TENFOLD_NAMES = tuple(name + TENFOLD for name in NAMES)
RUNTIMES = ("node", "java")
LARGE = {"compile": ["g++", "-O2", "-S", "big.cc", "-o", "/dev/null"],
         "jvm": ["jdeps", "-verbose", "--module", "java.logging"]}

# Options of crowd.c. Each "tenth" has a tenth of everything.
CROWDS = {
    "crowd": "--cpus 256 --threads 10000 --processes 100 --mappings 100000 --switches 1000000",
    "crowd-tenth": "--cpus 26 --threads 1000 --processes 10 --mappings 10000 --switches 100000",
    "deep": "--cpus 2 --depth 1000000 --switches 10000 --steps 1000",
    "deep-tenth": "--cpus 2 --depth 100000 --switches 1000 --steps 1000",
}


def path_of(folder: Path, name: str) -> Path:
    return folder / f"{name}.data"


def write_text(path: Path, size: int) -> Path:
    """Something real to compress: the start of Python's standard library."""
    library = Path(sysconfig.get_path("stdlib"))
    if not path.exists():
        sources = sorted(library.glob("*.py")) + sorted(library.glob("*/*.py"))
        path.write_bytes(b"".join(source.read_bytes() for source in sources)[:size])
    return path


def write_larger(folder: Path, name: str) -> Path:
    """Ten times the functions to compile, or the rows to query."""
    text = (WORKLOADS / name).read_text()
    if name == "compile.c":
        text = "".join(text.replace("count_primes", f"count_primes{n}").replace("= 2", f"= {n + 2}")
                       .replace("evaluate", f"evaluate{n}").replace("'0'", str(n))
                       for n in range(10))
    else:
        text = text.replace("8000", "80000").replace("4001", "40009")
    (folder / name).write_text(text)
    return folder / name


def program(folder: Path, name: str) -> list[str]:
    """The command line of one of NAMES, TENFOLD_NAMES or RUNTIMES, or of "pipeline", to be run in
    WORKLOADS."""
    tenfold = name.endswith(TENFOLD)
    scale = 10 if tenfold else 1
    kind = name.removesuffix(TENFOLD)
    if kind == "gzip":
        return ["gzip", "-9", "-c", str(write_text(folder / f"{name}.txt", 450_000 * scale))]
    if kind == "xz":
        return ["xz", "-6", "-T1", "-c", str(write_text(folder / f"{name}.txt", 750_000 * scale))]
    if kind == "cc1":
        cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
        source = write_larger(folder, "compile.c") if tenfold else "compile.c"
        return [cc1, "-quiet", "-O2", str(source), "-o", "/dev/null"]
    if kind == "sqlite":
        queries = write_larger(folder, "query.sql") if tenfold else "query.sql"
        return ["sqlite3", ":memory:", f".read {queries}"]
    return {"python": ["/usr/bin/python3", "-S", "interpret.py", str(scale)],
            "pipeline": ["sh", "-c", "ls | wc"],
            "node": ["node", "objects.js"],
            # A Java program that comes with the JDK, and runs long enough to be compiled.
            "java": ["jdeps", "-verbose", "--module", "java.xml"]}[kind]


def emulate(path: Path, command: list[str]) -> None:
    subprocess.run([HINDTRACE, "record", "--emulate", "-q", "-o", path, "--", *command],
                   cwd=WORKLOADS, stdout=subprocess.DEVNULL, check=True)


def sample_branches(trace: Path, samples: Path) -> None:
    """What a 32-entry LBR would have sampled of the same run."""
    subprocess.run(["perf", "inject", "--itrace=i500il32", "--strip", "-i", trace, "-o", samples],
                   check=True)


def generate(path: Path, command: list[str], *options: str) -> None:
    """With ptgen, which shares no code with the decoder."""
    subprocess.run([PTGEN, "-o", path, *options, "--", *command],
                   cwd=WORKLOADS, stdout=subprocess.DEVNULL, check=True)


def record(folder: Path, name: str) -> None:
    path = path_of(folder, name)
    print(f"Recording {name}", flush=True)
    if name == "spe":
        # In a process of its own: a child's peak memory counts that of its parent.
        subprocess.run([sys.executable, SPEGEN, path, "--records", "2000000", "--cpus", "4"],
                       stdout=subprocess.DEVNULL, check=True)
    elif name in CROWDS:
        if f"{name}-tenth" in CROWDS:
            need(folder, f"{name}-tenth")
        subprocess.run([ROOT / "build" / "bench" / "crowd", "-o", path, *CROWDS[name].split()],
                       stdout=subprocess.DEVNULL, check=True)
    elif name in LARGE:
        subprocess.run([HINDTRACE, "record", "--translate", "-q", "-o", path, "--", *LARGE[name]],
                       cwd=WORKLOADS, stdout=subprocess.DEVNULL, check=True)
    elif name == "dwarf":
        # Some 100,000 samples, each with 8 KiB of its stack.
        subprocess.run([HINDTRACE, "record", "-q", "-N", "-e", "cpu-clock", "-F", "20000", "-o",
                        path, "--call-graph", "dwarf", "--", "sh", "-c",
                        "; ".join([" ".join(LARGE["compile"])] * 4)],
                       cwd=WORKLOADS, stdout=subprocess.DEVNULL, check=True)
    elif name == "billion":
        need(folder, "compile")
        subprocess.run(["cc", "-O1", "-o", folder / "calls", WORKLOADS / "calls.c"], check=True)
        subprocess.run([HINDTRACE, "record", "--translate", "-q", "-o", path, "--",
                        folder / "calls", "1000"], stdout=subprocess.DEVNULL, check=True)
    elif name == "lbr":
        sample_branches(need(folder, "sqlite"), path)
    elif name == "short":
        # About two million branches, which is a minute's work for perf's SQLite export.
        emulate(path, ["/usr/bin/python3", "-S", "-c", "pass"])
    elif name == "long":
        # Over ten billion instructions. A row compares it with a tenth of them.
        need(folder, "xz")
        emulate(path, program(folder, "xz") + [str(folder / "xz.txt")] * 9)
    elif name.endswith(CYC):
        generate(path, program(folder, name.removesuffix(CYC)), "--cyc")
    elif name == "small":
        generate(path, ["ls", "-l", "/usr/lib/gcc"])
    else:
        generate(path, program(folder, name))


def need(folder: Path, name: str) -> Path:
    """Records the trace unless it is there."""
    folder.mkdir(parents=True, exist_ok=True)
    if not path_of(folder, name).exists():
        record(folder, name)
    return path_of(folder, name)
