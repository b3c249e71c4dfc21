"""The structures of hindtrace.h.

Their pointers are plain integers, so that NumPy accepts the format.
None has padding, which ctypes leaves out of a format before Python 3.12.
"""

import ctypes
import enum
import os
from ctypes import c_char_p, c_int32, c_size_t, c_uint32, c_uint64
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Optional, Union

Address = c_size_t
FieldValue = Union[int, str, bytes]


class BranchFlag(enum.IntFlag):
    TAKEN = 1 << 0
    CALL = 1 << 1
    RETURN = 1 << 2
    CONDITIONAL = 1 << 3
    SYSCALL = 1 << 4
    ASYNC = 1 << 5
    INTERRUPT = 1 << 6
    TX_ABORT = 1 << 7
    TRACE_BEGIN = 1 << 8
    TRACE_END = 1 << 9
    IN_TX = 1 << 10
    VM_ENTRY = 1 << 11
    VM_EXIT = 1 << 12
    INTERRUPTS_OFF = 1 << 13
    INTERRUPTS_TOGGLED = 1 << 14


class CallFlag(enum.IntFlag):
    NO_CALL = 1 << 0
    NO_RETURN = 1 << 1
    BY_JUMP = 1 << 2
    INFERRED = 1 << 3


class PathFlag(enum.IntFlag):
    FOLDED = 1 << 0


class WaitReason(enum.IntEnum):
    PREEMPTED = 1
    OTHER = 2
    FUTEX = 3
    JOIN = 4
    CHILD = 5
    PIPE = 6
    SOCKET = 7
    POLL = 8
    SLEEP = 9
    SIGNAL = 10
    FILE_LOCK = 11
    IO = 12
    PAGE_FAULT = 13


class WaitFlag(enum.IntFlag):
    TIMED_OUT = 1 << 0
    ENDED_BY_INTERRUPT = 1 << 1
    UNFINISHED = 1 << 2
    ESTIMATED = 1 << 3


class WakerEvidence(enum.IntEnum):
    NONE = 0
    RECORDED = 1
    INFERRED = 2
    GUESSED = 3


class GapCause(enum.IntEnum):
    BAD_PACKET = 3
    NO_CODE = 5
    MISMATCH = 6
    OVERFLOW = 7
    LOST_DATA = 8
    ENDLESS_LOOP = 10


class SpeOperation(enum.IntEnum):
    NONE = 0
    OTHER = 1
    LOAD = 2
    STORE = 3
    BRANCH = 4


class SpeEvent(enum.IntFlag):
    EXCEPTION = 1 << 0
    RETIRED = 1 << 1
    L1D_ACCESS = 1 << 2
    L1D_REFILL = 1 << 3
    TLB_ACCESS = 1 << 4
    TLB_WALK = 1 << 5
    NOT_TAKEN = 1 << 6
    MISPREDICTED = 1 << 7
    LLC_ACCESS = 1 << 8
    LLC_MISS = 1 << 9
    REMOTE_ACCESS = 1 << 10


class FieldType(enum.IntEnum):
    UNSIGNED = 0
    SIGNED = 1
    STRING = 2
    BYTES = 3


@dataclass
class Lifetime:
    """Says whether the memory that a batch's items point to is still there."""

    until: str
    within: Optional["Lifetime"] = None
    ended: bool = False

    def check(self) -> None:
        if self.ended:
            raise ValueError(f"all but this item's numbers lasted only until {self.until}")
        if self.within:
            self.within.check()


def members(ctype: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, ctype) for name in names.split()]


def text_at(address: int) -> str:
    return os.fsdecode(ctypes.string_at(address))


class Item(ctypes.Structure):
    """A view of one place in a batch."""

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name, *_ in self._fields_ if name[0] != "_")
        return f"{type(self).__name__}({', '.join(shown)})"

    def _check_lifetime(self) -> None:
        lifetime: Optional[Lifetime] = getattr(self._b_base_, "lifetime", None)
        if lifetime is None:
            raise ValueError("this item is not part of a batch, so it has only its numbers")
        lifetime.check()


class Branch(Item):
    """struct hind_branch"""

    time: int
    pid: int
    tid: int
    cpu: int
    flags: int  # BranchFlag
    from_ip: int
    to_ip: int

    _fields_ = [("time", c_uint64), *members(c_int32, "pid tid cpu"), ("flags", c_uint32),
                *members(c_uint64, "from_ip to_ip")]


class Instruction(Item):
    """struct hind_instruction"""

    time: int
    ip: int
    pid: int
    tid: int
    cpu: int
    length: int

    _fields_ = [*members(c_uint64, "time ip"), *members(c_int32, "pid tid cpu"),
                ("length", c_uint32)]


class Gap(Item):
    """struct hind_gap"""

    time: int
    ip: int
    pid: int
    tid: int
    cpu: int
    cause: int  # GapCause

    _fields_ = [*members(c_uint64, "time ip"), *members(c_int32, "pid tid cpu"),
                ("cause", c_uint32)]


class Pause(Item):
    """struct hind_pause"""

    time: int
    end_time: int
    recorder_time: int
    off_cpu_time: int
    pid: int
    tid: int

    _fields_ = [*members(c_uint64, "time end_time recorder_time off_cpu_time"),
                *members(c_int32, "pid tid")]


class Wait(Item):
    """struct hind_wait"""

    time: int
    end_time: int
    wake_time: int
    address: int
    system_call_key: int  # equal for equal names, to group by
    pid: int
    tid: int
    cpu: int
    reason: int  # WaitReason
    waker_pid: int
    waker_tid: int
    evidence: int  # WakerEvidence
    flags: int  # WaitFlag

    _fields_ = [*members(c_uint64, "time end_time wake_time address"),
                ("system_call_key", Address), *members(c_int32, "pid tid cpu"),
                ("reason", c_uint32), *members(c_int32, "waker_pid waker_tid"),
                *members(c_uint32, "evidence flags")]

    @property
    def system_call(self) -> Optional[str]:
        return text_at(self.system_call_key) if self.system_call_key else None


class Named(Item):
    """An item of a function. Its names can be read while its recording is open."""

    function_key: int  # equal for equal names in one recording, to group by
    dso_key: int

    @property
    def function(self) -> str:
        self._check_lifetime()
        return text_at(self.function_key)

    @property
    def dso(self) -> str:
        self._check_lifetime()
        return text_at(self.dso_key)


class Call(Named):
    """struct hind_call"""

    time: int
    duration: int
    instructions: int
    branches: int
    cycles: int
    id: int
    parent_id: int
    pid: int
    tid: int
    cpu: int
    flags: int  # CallFlag

    _fields_ = [*members(c_uint64, "time duration instructions branches cycles id parent_id"),
                *members(Address, "function_key dso_key"), *members(c_int32, "pid tid cpu"),
                ("flags", c_uint32)]


class Thread(Item):
    """struct hind_thread. Its name can be read while its recording is open."""

    pid: int
    tid: int
    instructions: int
    branches: int
    samples: int

    _fields_ = [("_name", Address), *members(c_int32, "pid tid"),
                *members(c_uint64, "instructions branches samples")]

    @property
    def name(self) -> str:
        self._check_lifetime()
        return text_at(self._name)


class Cost(Item):
    """struct hind_cost"""

    instructions: int
    time: int
    samples: int
    period: int

    _fields_ = members(c_uint64, "instructions time samples period")


class Function(Named):
    """struct hind_function"""

    key: int
    source_key: int
    calls: int
    self: Cost
    total: Cost
    recorder_time: int
    off_cpu_time: int
    p50_time: int
    p99_time: int
    max_time: int

    _fields_ = [*members(Address, "function_key dso_key"),
                *members(c_uint64, "key source_key calls"), *members(Cost, "self total"),
                *members(c_uint64, "recorder_time off_cpu_time p50_time p99_time max_time")]


class CallPath(Named):
    """struct hind_path"""

    id: int
    parent_id: int
    depth: int
    flags: int  # PathFlag
    calls: int
    self: Cost
    total: Cost
    recorder_time: int
    off_cpu_time: int

    _fields_ = [*members(Address, "function_key dso_key"), *members(c_uint64, "id parent_id"),
                *members(c_uint32, "depth flags"), ("calls", c_uint64),
                *members(Cost, "self total"), *members(c_uint64, "recorder_time off_cpu_time")]


class Totals(Item):
    """struct hind_totals"""

    first_time: int
    last_time: int
    gaps: int
    calls: int
    cost: Cost
    recorder_time: int
    off_cpu_time: int

    _fields_ = [*members(c_uint64, "first_time last_time gaps calls"), ("cost", Cost),
                *members(c_uint64, "recorder_time off_cpu_time")]


class Spe(Item):
    """struct hind_spe. Its packets are in a SampleCopy."""

    operation: int  # SpeOperation
    subclass: int
    events: int  # SpeEvent
    total_latency: int
    issue_latency: int
    translation_latency: int
    exception_level: int
    virtual_address: int
    physical_address: int
    branch_target: int
    source: int

    _fields_ = [
        *members(c_uint32, "operation subclass"), ("events", c_uint64),
        *members(c_uint32, "total_latency issue_latency translation_latency exception_level"),
        *members(c_uint64, "virtual_address physical_address branch_target source"),
        *members(Address, "_packets _packets_size")]


class BranchEntry(NamedTuple):
    """struct hind_branch_entry"""

    from_ip: int
    to_ip: int
    flags: int


class Field(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("number", c_uint64), ("data", Address),
                *members(c_uint32, "size type")]

    def value(self) -> FieldValue:
        if self.type == FieldType.UNSIGNED:
            return int(self.number)
        if self.type == FieldType.SIGNED:
            return ctypes.c_int64(self.number).value
        data = ctypes.string_at(self.data, self.size)
        return os.fsdecode(data) if self.type == FieldType.STRING else data


class Register(ctypes.Structure):
    _fields_ = [("value", c_uint64), ("number", c_uint32), ("name", ctypes.c_char * 12)]


CHAIN_TRUNCATED = 0xc07c07ed00000000


@dataclass(frozen=True)
class SampleCopy:
    """All of a sample. It needs neither its cursor nor its recording."""

    time: int
    ip: int
    pid: int
    tid: int
    cpu: int
    flags: BranchFlag
    event: str
    comm: str
    period: int
    addr: int
    phys_addr: int
    weight: int
    data_src: int
    callchain: tuple[int, ...]
    branches: tuple[BranchEntry, ...]
    raw: bytes
    fields: dict[str, FieldValue]
    spe: Optional[Spe]
    spe_packets: bytes
    user_registers: dict[str, int] = field(default_factory=dict)
    interrupt_registers: dict[str, int] = field(default_factory=dict)


class Sample(Item):
    """struct hind_sample. Its properties can be read until its cursor next moves: see copy()."""

    time: int
    ip: int
    pid: int
    tid: int
    cpu: int
    flags: int  # BranchFlag
    period: int
    addr: int
    phys_addr: int
    weight: int
    data_src: int
    spe: Spe

    _fields_ = [
        *members(c_uint64, "time ip"), *members(c_int32, "pid tid cpu"), ("flags", c_uint32),
        *members(Address, "_event _comm"),
        *members(c_uint64, "period addr phys_addr weight data_src"),
        *members(Address, "_callchain _callchain_count _branches _branch_count _raw _raw_size"),
        *members(Address, "_fields _field_count"), ("spe", Spe),
        *members(Address, "_user_registers _user_register_count"),
        *members(Address, "_interrupt_registers _interrupt_register_count")]

    def _array(self, ctype: Any, address: int, count: int) -> list[Any]:
        self._check_lifetime()
        return list((ctype * count).from_address(address)) if count else []

    @property
    def event(self) -> str:
        self._check_lifetime()
        return text_at(self._event)

    @property
    def comm(self) -> str:
        self._check_lifetime()
        return text_at(self._comm)

    @property
    def callchain(self) -> tuple[int, ...]:
        return tuple(self._array(c_uint64, self._callchain, self._callchain_count))

    @property
    def branches(self) -> tuple[BranchEntry, ...]:
        entries = self._array(c_uint64 * 3, self._branches, self._branch_count)
        return tuple(BranchEntry(*entry) for entry in entries)

    @property
    def raw(self) -> bytes:
        self._check_lifetime()
        return ctypes.string_at(self._raw, self._raw_size)

    @property
    def fields(self) -> dict[str, FieldValue]:
        """Those of a tracepoint, by name."""
        fields = self._array(Field, self._fields, self._field_count)
        return {os.fsdecode(each.name): each.value() for each in fields}

    def _registers(self, address: int, count: int) -> dict[str, int]:
        values: dict[str, int] = {}
        for register in self._array(Register, address, count):
            name = register.name.decode()
            if name == "unknown":
                name = str(register.number)
            # A wide register comes as two, with its low half first.
            values[name] = values[name] | register.value << 64 if name in values else register.value
        return values

    @property
    def user_registers(self) -> dict[str, int]:
        """By the names that script prints, or else by number."""
        return self._registers(self._user_registers, self._user_register_count)

    @property
    def interrupt_registers(self) -> dict[str, int]:
        return self._registers(self._interrupt_registers, self._interrupt_register_count)

    def copy(self) -> SampleCopy:
        self._check_lifetime()
        spe = Spe.from_buffer_copy(self.spe)
        return SampleCopy(
            self.time, self.ip, self.pid, self.tid, self.cpu, BranchFlag(self.flags), self.event,
            self.comm, self.period, self.addr, self.phys_addr, self.weight, self.data_src,
            self.callchain, self.branches, self.raw, self.fields, spe if spe.operation else None,
            ctypes.string_at(spe._packets, spe._packets_size), self.user_registers,
            self.interrupt_registers)


class Location(NamedTuple):
    """struct hind_location"""

    dso: str
    dso_offset: int
    symbol: Optional[str]
    symbol_offset: int
    function: Optional[str]
    source_file: Optional[str]
    line: int
    inlined: bool


class NativeLocation(ctypes.Structure):
    _fields_ = [("dso", c_char_p), ("dso_offset", c_uint64), ("symbol", c_char_p),
                ("symbol_offset", c_uint64), *members(c_char_p, "function source_file"),
                *members(c_uint32, "line inlined")]

    def copy(self) -> Location:
        symbol, function, source_file = (None if name is None else os.fsdecode(name)
                                         for name in (self.symbol, self.function, self.source_file))
        return Location(os.fsdecode(self.dso), self.dso_offset, symbol, self.symbol_offset,
                        function, source_file, self.line, bool(self.inlined))
