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


def path_of(folder: Path, name: str) -> Path:
    return folder / f"{name}.data"


def write_text(path: Path, size: int) -> Path:
    """Something real to compress: the start of Python's standard library."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    path.write_bytes(b"".join(source.read_bytes() for source in sources)[:size])
    return path


def record_with_emulator(folder: Path) -> None:
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    programs: dict[str, list[str | Path]] = {
        "gzip": ["gzip", "-9", "-c", write_text(folder / "gzip.txt", 450_000)],
        "python": ["/usr/bin/python3", "-S", "interpret.py"],
        "sqlite": ["sqlite3", ":memory:", ".read query.sql"],
        "cc1": [cc1, "-quiet", "-O2", "compile.c", "-o", "/dev/null"],
        "xz": ["xz", "-6", "-T1", "-c", write_text(folder / "xz.txt", 750_000)],
    }
    for name in NAMES:
        subprocess.run(
            [HINDTRACE, "record", "--emulate", "-o", path_of(folder, name), "--", *programs[name]],
            cwd=WORKLOADS, stdout=subprocess.DEVNULL, check=True)


def sample_branches(trace: Path, samples: Path) -> None:
    """What a 32-entry LBR would have sampled of the same run."""
    samples.unlink(missing_ok=True)
    subprocess.run(["perf", "inject", "--itrace=i500il32", "--strip", "-i", trace, "-o", samples],
                   check=True)


def record_short(path: Path) -> None:
    """About two million branches, which is a minute's work for perf's SQLite export."""
    subprocess.run([HINDTRACE, "record", "--emulate", "-o", path, "--",
                    "/usr/bin/python3", "-S", "-c", "pass"], check=True)


def record(folder: Path) -> None:
    """Prefers a generator that shares no code with the decoder."""
    folder.mkdir(parents=True, exist_ok=True)
    spe_trace.record(path_of(folder, "spe"))
    record_short(path_of(folder, "short"))
    independent = MAKE_TRACES.exists()
    print(f"Recording {', '.join(NAMES)} with",
          MAKE_TRACES if independent else "hindtrace record --emulate", flush=True)
    if independent:
        subprocess.run(["bash", MAKE_TRACES, folder], check=True)
    else:
        record_with_emulator(folder)
    sample_branches(path_of(folder, "sqlite"), path_of(folder, "lbr"))
