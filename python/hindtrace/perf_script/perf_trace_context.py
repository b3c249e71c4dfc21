"""What a script can ask about the sample that it is handling, as in perf-script-python(1)."""

from __future__ import annotations

import functools
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

__all__ = ["common_flags", "common_lock_depth", "common_pc", "perf_sample_insn",
           "perf_sample_srccode", "perf_sample_srcline", "perf_script_context",
           "perf_set_itrace_options"]

# The places in Context.sample. Only a tracepoint has the last three.
MAPPING, ADDRESS, CODE, PREEMPT_COUNT, FLAGS, LOCK_DEPTH = range(6)


class Context:
    __slots__ = ("sample", "ask")
    sample: tuple[Any, ...] | None
    ask: Callable[[str], Any]  # sends a request to the command, and gives its answer

    def __init__(self) -> None:
        self.sample = None


perf_script_context = Context()


def common_field(context: Context, place: int) -> int:
    return int(context.sample[place]) if context.sample and place < len(context.sample) else -1


def common_pc(context: Context) -> int:
    """A tracepoint's common_preempt_count."""
    return common_field(context, PREEMPT_COUNT)


def common_flags(context: Context) -> int:
    return common_field(context, FLAGS)


def common_lock_depth(context: Context) -> int:
    return common_field(context, LOCK_DEPTH)


def perf_set_itrace_options(context: Context, itrace_options: str) -> int:
    """0 if they are taken, 1 if some were given before or it is too late, -1 if they are wrong."""
    return int(context.ask(f"itrace {itrace_options}"))


@functools.lru_cache(maxsize=1 << 18)
def look_up(what: str, mapping: int, address: int) -> Any:
    return perf_script_context.ask(f"{what} {mapping} {address}")


def perf_sample_insn(context: Context) -> bytes | None:
    sample = context.sample
    if not sample:
        return None
    code: bytes | None = sample[CODE]
    if code is None and sample[MAPPING] is not None:
        code = look_up("code", sample[MAPPING], sample[ADDRESS])
    return code


def perf_sample_srcline(context: Context) -> tuple[str | None, int]:
    sample = context.sample
    if not sample or sample[MAPPING] is None:
        return None, 0
    source: tuple[str | None, int] = look_up("source", sample[MAPPING], sample[ADDRESS])
    return source


@functools.lru_cache(maxsize=256)
def lines_of(path: str) -> list[bytes]:
    try:
        # The path is from a binary, and may name anything.
        if not os.path.isfile(path):
            return []
        with open(path, "rb") as file:
            return file.read().split(b"\n")
    except OSError:
        return []


def perf_sample_srccode(context: Context) -> tuple[str | None, int, str | None]:
    path, number = perf_sample_srcline(context)
    lines = lines_of(path) if path else []
    text = lines[number - 1].decode(errors="replace") if 0 < number <= len(lines) else None
    return path, number, text
