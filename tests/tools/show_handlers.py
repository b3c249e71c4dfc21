"""A script for perf and for hindtrace, which prints all that its functions are given.

Each argument is a key to leave out of the dictionaries.
"""

import importlib
import os
import sys
from typing import Any

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")
context = importlib.import_module("perf_trace_context")
core = importlib.import_module("Core")
globals().update({name: getattr(core, name) for name in dir(core) if name.startswith("define_")})


def shown(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={shown(item)}" for key, item in value.items()
                        if key not in sys.argv[1:]).join("{}")
    if isinstance(value, list):
        return " ".join(map(shown, value)).join("[]")
    # perf leaves a hole in place of the count of lost samples.
    return repr(value).replace(", <NULL>", "")


def spoil(value: Any) -> None:
    """What a script does to one sample must not show in the next."""
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            spoil(item)
        value.clear()


def trace_begin() -> None:
    print("begin", __name__, os.path.basename(sys.argv[0]))


def process_event(sample: dict[str, Any]) -> None:
    # perf has the instruction from before an interrupt.
    is_async = "y" in sample["sample"].get("flags", "")
    code = "code" in sys.argv or is_async or context.perf_sample_insn(context.perf_script_context)
    print(shown(sample), code)
    spoil(sample)


def raw_syscalls__sys_exit(name: str, cookie: object, cpu: int, seconds: int, nanoseconds: int,
                           pid: int, comm: str, chain: list[Any], number: int, result: int,
                           sample: dict[str, Any]) -> None:
    print(name, cpu, seconds, nanoseconds, pid, comm, shown(chain), number, result, shown(sample))


def sched__sched_switch(name: str, cookie: object, *rest: Any) -> None:
    print(name, shown(list(rest)), core.flag_str(name, "prev_state", rest[9]))


def trace_unhandled(name: str, cookie: object, fields: dict[str, Any]) -> None:
    print(name, shown(fields), context.common_pc(cookie), context.common_lock_depth(cookie),
          core.trace_flag_str(context.common_flags(cookie)))


def context_switch(*arguments: Any) -> None:
    print("switch", arguments)


def auxtrace_error(*arguments: Any) -> None:
    print("error", arguments)


def trace_end() -> None:
    print("end")
