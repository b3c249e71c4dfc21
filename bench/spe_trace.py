"""Makes the benchmark's Arm SPE recording, whose values are random."""

import random
import subprocess
import sys
from pathlib import Path
from struct import pack

SPEGEN = Path(__file__).resolve().parents[2] / "shared" / "tools" / "spegen.py"

RECORDS = 2_000_000
CPUS = 4
PID, PMU_TYPE, TEXT = 100, 8, 0x400000
NON_SECURE = 1 << 63


def operation(rng: random.Random) -> bytes:
    """The packets of a record, up to the header of its timestamp."""
    pc = NON_SECURE | TEXT + 4 * int(rng.expovariate(1 / 2000))
    start = pack("<BQBHBH", 0xB0, pc, 0x98, rng.randrange(4, 300), 0x99, rng.randrange(4))
    access = pack("<BHBQBQ", 0x52, rng.choice([0x16, 0x16, 0x11E, 0x33E]),
                  0xB2, rng.getrandbits(40), 0xB3, NON_SECURE | rng.getrandbits(36))
    load = b"\x49\x00" + access + b"\x43" + bytes([rng.choice([0, 8, 14])])
    store = b"\x49\x01" + access
    branch = pack("<4BBQ", 0x4A, 1, 0x42, rng.choice([0x02, 0x42, 0x82]), 0xB1, pc + 16)
    return start + rng.choice([load, load, store, branch, b"\x48\x00\x42\x02"]) + b"\x71"


def perf_record(kind: int, body: bytes) -> bytes:
    return pack("<IHH", kind, 2, 8 + len(body)) + body


def data_section() -> bytes:
    rng = random.Random(1)
    operations = [operation(rng) for _ in range(50_000)]
    trailer = pack("<II3Q", PID, PID, 1, 0, 1)
    records = [
        perf_record(79, pack("<3Q", 0, 1, 0)),  # TIME_CONV: a tick is a nanosecond
        perf_record(70, pack("<3Q", 4, PMU_TYPE, 1)),  # AUXTRACE_INFO
        perf_record(3, pack("<II8s", PID, PID, b"bench") + trailer),  # COMM
        perf_record(1, pack("<II3Q8s", PID, PID, TEXT, 1 << 20, 0, b"/bench") + trailer),  # MMAP
    ]
    for cpu in range(CPUS):
        trace = bytearray()
        for step in range(1, RECORDS // CPUS + 1):
            trace += rng.choice(operations) + pack("<Q", 800 * step + rng.randrange(800))
        trace += bytes(-len(trace) % 8)
        records += [perf_record(71, pack("<3Q4I", len(trace), 0, 0, cpu, PID, cpu, 0)), trace]
    return b"".join(records)


def write_own(path: Path) -> None:
    header_size, sample_id_all, cpuid_feature = 104, 1 << 18, 1 << 9
    sample_type = 0x10087  # IP, TID, TIME, CPU and IDENTIFIER
    attr = pack("<II5Q", PMU_TYPE, 128, 1, 1024, sample_type, 0, sample_id_all)
    events = pack("<Q128sQQ", 1, attr, header_size, 8)  # an id, and the attr that points to it
    data = data_section()
    start = header_size + len(events)
    header = pack("<8s9Q24x", b"PERFILE2", header_size, 144, header_size + 8, 144,
                  start, len(data), 0, 0, cpuid_feature)
    cpuid = pack("<QQI24s", start + len(data) + 16, 28, 24, b"0x00000000410fd0c0")
    path.write_bytes(header + events + data + cpuid)


def record(path: Path) -> None:
    """Prefers a generator that was written apart from the decoder."""
    generator = SPEGEN if SPEGEN.exists() else Path(__file__)
    options = ["--records", str(RECORDS), "--cpus", str(CPUS)] if generator == SPEGEN else []
    print(f"Making {path.stem} with {generator}", flush=True)
    # In a process of its own: a child's peak memory counts that of its parent.
    subprocess.run([sys.executable, generator, path, *options],
                   stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    write_own(Path(sys.argv[1]))
