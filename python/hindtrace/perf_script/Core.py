"""The module Core of perf-script-python(1), for a machine that lacks perf's.

Scripts import * from it, and some count on getting defaultdict that way.
"""

from __future__ import annotations

from collections import defaultdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def autodict() -> defaultdict[Any, Any]:
    """A dictionary in which a missing key holds another such dictionary."""
    return defaultdict(autodict)


# By event and field: "values", which has the name of each number, and for flags a "delim".
flag_fields, symbolic_fields = autodict(), autodict()

trace_flags = dict(zip((0, 1, 2, 4, 8, 16),
                       "NONE IRQS_OFF IRQS_NOSUPPORT NEED_RESCHED HARDIRQ SOFTIRQ".split()))


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    flag_fields[event_name][field_name].update(delim=delim)


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    flag_fields[event_name][field_name]["values"].update({value: field_str})


def define_symbolic_field(event_name: str, field_name: str) -> None:
    """A symbolic field has nothing but its values."""


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    symbolic_fields[event_name][field_name]["values"].update({value: field_str})


def _join_flags(names: dict[int, str], value: int, separator: str) -> str:
    if value == 0:
        return names.get(0, "")
    found = []
    for mask in sorted(filter(None, names)):
        if value & mask == mask:
            found.append(names[mask])
            value ^= mask
    return separator.join(found)


def flag_str(event_name: str, field_name: str, value: int) -> str:
    """The names of the flags in a field's value, by the event's format."""
    field = flag_fields[event_name][field_name]
    separator = f" {field['delim']} " if field.get("delim") else ""
    return _join_flags(field.get("values", {}), value, separator)


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    """The name of a field's value, by the event's format, or nothing."""
    return str(symbolic_fields[event_name][field_name].get("values", {}).get(value, ""))


def trace_flag_str(value: int) -> str:
    """For the result of common_flags()."""
    return _join_flags(trace_flags, value, " | ")


def taskState(state: int) -> str:
    return {0: "R", 1: "S", 2: "D", 64: "DEAD"}.get(state, "Unknown")


class EventHeaders:
    """The arguments that every tracepoint's handler has."""

    def __init__(self, common_cpu: int, common_secs: int, common_nsecs: int, common_pid: int,
                 common_comm: str, common_callchain: list[Any]) -> None:
        self.cpu, self.secs, self.nsecs = common_cpu, common_secs, common_nsecs
        self.pid, self.comm, self.callchain = common_pid, common_comm, common_callchain

    def ts(self) -> int:
        return self.secs * 10**9 + self.nsecs

    def ts_format(self) -> str:
        """As in perf, the microseconds have no zeros in front."""
        return f"{self.secs}.{self.nsecs // 1000}"
