"""Writes an Arm SPE perf.data, and prints the records that it holds as CSV.

The packets follow the Arm architecture manual. Their values are random.
"""

import argparse
from dataclasses import dataclass, fields
from random import Random
from struct import pack
from typing import Optional

PID, PMU_TYPE, MIDR = 4100, 8, 0x413FD0C1
USER_TEXT, KERNEL_TEXT, DATA = 0xAAAAC0000000, 0xFFFF800008000000, 0xFFFF80000000
NON_SECURE = 1 << 63

# The headers of packets.
PC, TARGET, VIRTUAL, PHYSICAL = 0xB0, 0xB1, 0xB2, 0xB3
TOTAL_LATENCY, ISSUE_LATENCY, TRANSLATION_LATENCY = 0x98, 0x99, 0x9A
OTHER, LOAD_OR_STORE, BRANCH = 0x48, 0x49, 0x4A
EVENTS, SOURCE, TIMESTAMP, EXTENDED = 0x52, 0x43, 0x71, 0x21

# The bits of an events packet.
RETIRED, L1_ACCESS, L1_REFILL, TLB_ACCESS, TLB_WALK = 0x2, 0x4, 0x8, 0x10, 0x20
NOT_TAKEN, MISPREDICTED, LLC_ACCESS, LLC_MISS = 0x40, 0x80, 0x100, 0x200
FROM_MEMORY = L1_REFILL | LLC_ACCESS | LLC_MISS
CACHE_EVENTS = (0, 0, 0, L1_REFILL, L1_REFILL | LLC_ACCESS, FROM_MEMORY, FROM_MEMORY | TLB_WALK)

# perf's types of record, and its feature sections.
MMAP, COMM, AUX, ITRACE_START, SWITCH = 1, 3, 11, 12, 14
FINISHED_ROUND, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 68, 70, 71, 79
ARCH, NRCPUS, CPUID, EVENT_DESC = 6, 7, 9, 12
HEADER_SIZE, ATTR_SIZE = 104, 128
SPE_ID, DUMMY_ID = 1, 2


@dataclass
class Operation:
    """One record, and one row of the CSV."""

    time: int
    cpu: int
    pc: int
    el: int
    op: str
    events: int = RETIRED
    total_lat: int = 0
    issue_lat: int = 0
    xlat_lat: Optional[int] = None
    vaddr: Optional[int] = None
    paddr: Optional[int] = None
    source: Optional[int] = None
    target: Optional[int] = None

    def row(self) -> str:
        in_hex = ("pc", "events", "vaddr", "paddr", "target")
        return ",".join("" if value is None else hex(value) if name in in_hex else str(value)
                        for name, value in vars(self).items())

    def code_address(self, header: int, address: int) -> bytes:
        return pack("<BQ", header, address & (1 << 56) - 1 | self.el << 61 | NON_SECURE)


def add_access(rng: Random, operation: Operation) -> tuple[bytes, bytes]:
    """Gives the packet of the operation's type, and those that only this type has."""
    operation.events |= L1_ACCESS | TLB_ACCESS | rng.choice(CACHE_EVENTS)
    operation.xlat_lat = rng.randrange(1, 9)
    operation.vaddr = DATA + 8 * rng.randrange(1 << 20)
    operation.paddr = 8 * rng.randrange(1 << 32)
    details = pack("<BQBHBQ", VIRTUAL, operation.vaddr, TRANSLATION_LATENCY, operation.xlat_lat,
                   PHYSICAL, operation.paddr | NON_SECURE)
    if operation.op == "load":
        operation.source = rng.choice([0, 8, 9, 11, 13, 14])
        details += bytes([SOURCE, operation.source])
    return bytes([LOAD_OR_STORE, operation.op == "store"]), details


def add_branch(rng: Random, operation: Operation) -> tuple[bytes, bytes]:
    is_conditional = rng.random() < 0.7
    if is_conditional:
        operation.events |= rng.choice([0, 0, NOT_TAKEN, MISPREDICTED])
    operation.target = operation.pc + 4 * rng.randrange(1, 500)
    return bytes([BRANCH, is_conditional]), operation.code_address(TARGET, operation.target)


def make_operation(rng: Random, time: int, cpu: int, extended: bool) -> tuple[Operation, bytes]:
    op = rng.choice(["load", "load", "store", "branch", "other"])
    el = int(rng.random() < 0.1)
    pc = (KERNEL_TEXT if el else USER_TEXT) + 4 * int(rng.paretovariate(0.6) % 50000)
    operation = Operation(time=time, cpu=cpu, pc=pc, el=el, op=op, issue_lat=rng.randrange(1, 40))
    operation.total_lat = operation.issue_lat + int(rng.paretovariate(1.1)) % 4000

    if op == "other":
        kind, details = bytes([OTHER, 0]), b""
    else:
        kind, details = (add_branch if op == "branch" else add_access)(rng, operation)
    if extended and rng.random() < 0.2:
        details += pack("<BBHBBQ", EXTENDED, ISSUE_LATENCY, 7, EXTENDED, PC, 0x1234)
    common = pack("<BHBHBH", EVENTS, operation.events, ISSUE_LATENCY, operation.issue_lat,
                  TOTAL_LATENCY, operation.total_lat)
    padding = bytes(rng.randrange(4))
    return operation, (operation.code_address(PC, pc) + kind + common + details + padding
                       + pack("<BQ", TIMESTAMP, time))


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return pack("<IHH", kind, misc, 8 + len(body)) + body


def sample_id(time: int, cpu: int, event_id: int) -> bytes:
    return pack("<IIQIIQ", PID, PID, time, cpu, 0, event_id)


def string(text: bytes) -> bytes:
    return pack("<I64s", 64, text)


def attr(pmu_type: int, config: int, sample_type: int, flags: int) -> bytes:
    period, read_id, sample_id_all = 1024, 4, 1 << 18
    return pack("<II5Q", pmu_type, ATTR_SIZE, config, period, sample_type, read_id,
                flags | sample_id_all).ljust(ATTR_SIZE, b"\0")


def auxtrace_info(cpus: int, version_2: bool) -> bytes:
    arm_spe, cpu_magic = 4, 0x1010101010101010
    if not version_2:
        return pack("<3Q", arm_spe, PMU_TYPE, 1)
    return pack("<5Q", arm_spe, 2, 4, PMU_TYPE, cpus) + b"".join(
        pack("<6Q", cpu_magic, cpu, 3, MIDR, PMU_TYPE, 1024) for cpu in range(cpus))


def data_section(traces: list[bytearray], version_2: bool) -> bytes:
    user_mode = 2
    mapping = pack("<II3Q16s", PID, PID, USER_TEXT, 1 << 20, 0, b"/opt/synth")
    records = [
        record(TIME_CONV, pack("<5QBB6x", 0, 1, 0, 0, 0, 1, 0)),  # a tick is a nanosecond
        record(AUXTRACE_INFO, auxtrace_info(len(traces), version_2)),
        record(COMM, pack("<II8s", PID, PID, b"synth") + sample_id(1, 0, DUMMY_ID)),
        record(MMAP, mapping + sample_id(2, 0, DUMMY_ID), user_mode),
    ]
    for cpu, trace in enumerate(traces):
        trace += bytes(-len(trace) % 8)
        records += [
            record(SWITCH, sample_id(3, cpu, DUMMY_ID)),
            record(ITRACE_START, pack("<II", PID, PID) + sample_id(3, cpu, SPE_ID)),
            record(AUX, pack("<3Q", 0, len(trace), 0) + sample_id(4, cpu, SPE_ID)),
            record(AUXTRACE, pack("<3Q4I", len(trace), 0, 1, cpu, PID, cpu, 0)) + trace,
        ]
    return b"".join(records) + record(FINISHED_ROUND, b"")


def write_file(path: str, data: bytes, cpus: int) -> None:
    ip_tid_time_cpu_identifier, data_source_and_physical = 0x10087, 0x88000
    mmap_comm_switches = 1 << 8 | 1 << 9 | 1 << 26
    software, dummy = 1, 9
    events = [
        (SPE_ID, b"arm_spe_0/ts_enable=1,pa_enable=1/",
         attr(PMU_TYPE, 3, ip_tid_time_cpu_identifier | data_source_and_physical, 0)),
        (DUMMY_ID, b"dummy:u",
         attr(software, dummy, ip_tid_time_cpu_identifier, mmap_comm_switches)),
    ]
    ids, attrs, description = b"", b"", pack("<II", len(events), ATTR_SIZE)
    for event_id, name, event_attr in events:
        attrs += event_attr + pack("<QQ", HEADER_SIZE + len(ids), 8)
        ids += pack("<Q", event_id)
        description += event_attr + pack("<I", 1) + string(name) + pack("<Q", event_id)
    features = {ARCH: string(b"aarch64"), NRCPUS: pack("<II", cpus, cpus),
                CPUID: string(b"0x%016x" % MIDR), EVENT_DESC: description}

    attrs_at = HEADER_SIZE + len(ids)
    data_at = attrs_at + len(attrs)
    feature_at, table = data_at + len(data) + 16 * len(features), b""
    for section in features.values():
        table += pack("<QQ", feature_at, len(section))
        feature_at += len(section)
    header = pack("<8s9Q24x", b"PERFILE2", HEADER_SIZE, ATTR_SIZE + 16, attrs_at, len(attrs),
                  data_at, len(data), 0, 0, sum(1 << bit for bit in features))
    with open(path, "wb") as file:
        file.writelines([header, ids, attrs, data, table, *features.values()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--records", type=int, default=1000)
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--v2", action="store_true",
                        help="the second version of the metadata, which perf 6.1 does not know")
    parser.add_argument("--extended", action="store_true",
                        help="add packets with two-byte headers and unknown indexes")
    options = parser.parse_args()

    rng, time = Random(options.seed), 10**9
    traces = [bytearray() for _ in range(options.cpus)]
    print(",".join(field.name for field in fields(Operation)))
    for _ in range(options.records):
        time += rng.randrange(2, 400)
        cpu = rng.randrange(options.cpus)
        operation, packets = make_operation(rng, time, cpu, options.extended)
        traces[cpu] += packets
        print(operation.row())
    write_file(options.output, data_section(traces, options.v2), options.cpus)


if __name__ == "__main__":
    main()
