"""The module Util of perf-script-python(1), for a machine that lacks perf's.

Scripts import * from it, and some count on getting errno and os that way. Each result has the type
that it has in perf.
"""

from __future__ import annotations

import errno
import importlib
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NSECS_PER_SEC = 10**9

# From <linux/futex.h>.
FUTEX_WAIT, FUTEX_WAKE, FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME = 0, 1, 128, 256
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)


def avg(total: float, n: float) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    return NSECS_PER_SEC * secs + nsecs


def nsecs_secs(nsecs: int) -> float:
    return nsecs / NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> tuple[str]:
    seconds, rest = divmod(int(nsecs), NSECS_PER_SEC)
    return (f"{seconds:5}.{rest:09}",)


def add_stats(dict: dict[Any, Any], key: Any, value: float) -> None:
    """Keeps the least, the greatest, an average and the count. Each value is half that average."""
    if key in dict:
        least, greatest, average, count = dict[key]
        dict[key] = (min(least, value), max(greatest, value), (average + value) / 2, count + 1)
    else:
        dict[key] = (value, value, value, 1)


def clear_term() -> None:
    print("\033[H\033[2J")


def strerror(nr: int) -> str:
    return errno.errorcode.get(abs(nr), f"Unknown {nr} errno")


try:
    _audit: Any = importlib.import_module("audit")
    _machine = _audit.audit_name_to_machine(os.uname().machine)
except ImportError:
    _audit = None


def syscall_name(id: int) -> str:
    """The number, unless libaudit's Python module is installed and has a name for it."""
    return str(_audit and _audit.audit_syscall_to_name(id, _machine) or id)
