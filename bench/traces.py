"""Records the benchmark set."""

import subprocess
import sysconfig
from pathlib import Path

import spe_trace

ROOT = Path(__file__).resolve().parent.parent
HINDTRACE = ROOT / "build" / "hindtrace"
WORKLOADS = ROOT / "bench" / "workloads"
MAKE_TRACES = ROOT.parent / "shared" / "tools" / "make-traces"

NAMES = ("gzip", "python", "sqlite", "cc1", "xz")
CYC = "+cyc"  # after a name, the same program with CYC packets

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
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    path.write_bytes(b"".join(source.read_bytes() for source in sources)[:size])
    return path


def program(folder: Path, name: str) -> list[str]:
    """The command line of one of NAMES, to be run in WORKLOADS."""
    if name == "gzip":
        return ["gzip", "-9", "-c", str(write_text(folder / "gzip.txt", 450_000))]
    if name == "xz":
        return ["xz", "-6", "-T1", "-c", str(write_text(folder / "xz.txt", 750_000))]
    if name == "cc1":
        cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
        return [cc1, "-quiet", "-O2", "compile.c", "-o", "/dev/null"]
    return {"python": ["/usr/bin/python3", "-S", "interpret.py"],
            "sqlite": ["sqlite3", ":memory:", ".read query.sql"]}[name]


def emulate(path: Path, command: list[str]) -> None:
    subprocess.run([HINDTRACE, "record", "--emulate", "-q", "-o", path, "--", *command],
                   cwd=WORKLOADS, stdout=subprocess.DEVNULL, check=True)


def sample_branches(trace: Path, samples: Path) -> None:
    """What a 32-entry LBR would have sampled of the same run."""
    subprocess.run(["perf", "inject", "--itrace=i500il32", "--strip", "-i", trace, "-o", samples],
                   check=True)


def can_record(name: str) -> bool:
    """Our emulator writes few CYC packets, so those traces need the other generator."""
    return MAKE_TRACES.exists() or not name.endswith(CYC)


def record(folder: Path, name: str) -> None:
    """Prefers a generator that shares no code with the decoder."""
    path = path_of(folder, name)
    print(f"Recording {name}", flush=True)
    if name == "spe":
        spe_trace.record(path)
    elif name in CROWDS:
        if f"{name}-tenth" in CROWDS:
            need(folder, f"{name}-tenth")
        subprocess.run([ROOT / "build" / "bench" / "crowd", "-o", path, *CROWDS[name].split()],
                       stdout=subprocess.DEVNULL, check=True)
    elif name == "lbr":
        sample_branches(need(folder, "sqlite"), path)
    elif name == "short":
        # About two million branches, which is a minute's work for perf's SQLite export.
        emulate(path, ["/usr/bin/python3", "-S", "-c", "pass"])
    elif name == "long":
        # Over ten billion instructions.
        emulate(path, program(folder, "xz") + [str(folder / "xz.txt")] * 9)
    elif name.endswith(CYC):
        need(folder, "small")
        subprocess.run([folder / "bin" / "ptgen", "-o", path, "--cyc", "--",
                        *program(folder, name.removesuffix(CYC))],
                       cwd=WORKLOADS, stdout=subprocess.DEVNULL, check=True)
    elif MAKE_TRACES.exists():
        subprocess.run(["bash", MAKE_TRACES, folder], check=True)
    else:
        emulate(path, ["ls", "-l", "/usr/lib"] if name == "small" else program(folder, name))


def need(folder: Path, name: str) -> Path:
    """Records the trace unless it is there."""
    folder.mkdir(parents=True, exist_ok=True)
    if not path_of(folder, name).exists():
        record(folder, name)
    return path_of(folder, name)
