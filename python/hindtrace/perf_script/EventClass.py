"""The module EventClass that some of perf's scripts import, for a machine that lacks perf's."""

from __future__ import annotations

import struct

EVTYPE_GENERIC, EVTYPE_PEBS, EVTYPE_PEBS_LL, EVTYPE_IBS = range(4)

# Intel's first PEBS record has 18 registers. From Nehalem on, 4 words about a load follow.
_REGISTERS = "flags ip ax bx cx dx si di bp sp".split()
_LOAD_WORDS = "status dla dse lat".split()
_BASIC_SIZE = 18 * 8


class PerfEvent:
    event_num = 0  # how many have been made

    def __init__(self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
                 ev_type: int = EVTYPE_GENERIC) -> None:
        self.name, self.comm, self.dso, self.symbol = name, comm, dso, symbol
        self.raw_buf, self.ev_type = raw_buf, ev_type
        PerfEvent.event_num += 1

    def _read_words(self, names: list[str], offset: int) -> None:
        vars(self).update(zip(names, struct.unpack_from(f"<{len(names)}Q", self.raw_buf, offset)))

    def show(self) -> None:
        print(f"PMU event: name={self.name:>12}, symbol={self.symbol:>24}, comm={self.comm:>8}, "
              f"dso={self.dso:>12}")


class PebsEvent(PerfEvent):
    pebs_num = 0

    def __init__(self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
                 ev_type: int = EVTYPE_PEBS) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        self._read_words(_REGISTERS, 0)
        PebsEvent.pebs_num += 1


class PebsNHM(PebsEvent):
    pebs_nhm_num = 0

    def __init__(self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes,
                 ev_type: int = EVTYPE_PEBS_LL) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        self._read_words(_LOAD_WORDS, _BASIC_SIZE)
        PebsNHM.pebs_nhm_num += 1


def create_event(name: str, comm: str, dso: str, symbol: str, raw_buf: bytes) -> PerfEvent:
    """The size of the raw data tells the kinds apart."""
    kinds = {_BASIC_SIZE: PebsEvent, _BASIC_SIZE + 8 * len(_LOAD_WORDS): PebsNHM}
    return kinds.get(len(raw_buf), PerfEvent)(name, comm, dso, symbol, raw_buf)
