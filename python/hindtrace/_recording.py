"""Recordings and their cursors."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import signal
import threading
import warnings
import weakref
from ctypes import byref, c_char_p, c_int32, c_void_p, sizeof
from dataclasses import dataclass
from typing import Any, Callable, Generic, Iterable, Iterator, Optional, Sequence, TypeVar, Union

from ._items import (Branch, Call, CallPath, Function, Gap, Instruction, Item, Lifetime, Location,
                     NativeLocation, Pause, Sample, Thread, Totals, Wait)
from ._library import (CursorOptions, Error, NativeError, Options, ProgressFunction, TakeFunction,
                       WarnFunction, check, error_from, library)
from ._tables import Batch

ItemT = TypeVar("ItemT", bound=Item)
AnyPath = Union[str, bytes, "os.PathLike[str]"]
Progress = Callable[[int, int], Optional[bool]]
OptionValue = Union[str, int, bool, None, Iterable[Union[str, int]]]

KINDS = {Branch: 1, Instruction: 2, Call: 3, Sample: 4, Gap: 5, Pause: 6, Thread: 7, Function: 8,
         CallPath: 9, Wait: 10}
OPEN_MANGLED, OPEN_RAW = 1, 2
BATCH_SIZE = 16384
MOST_SAMPLES = 1024  # the library gives no more at a time
MOST_FRAMES = 256


def encode(text: AnyPath | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded and b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL")
    return encoded


def string_list(texts: Sequence[AnyPath]) -> ctypes.Array[c_char_p]:
    return (c_char_p * (len(texts) + 1))(*map(encode, texts), None)


def unsigned(name: str, value: int, bits: int = 64) -> int:
    """ctypes would wrap it silently."""
    if not 0 <= value < 1 << bits:
        raise ValueError(f"{name} is {value}, but must be from 0 to 2**{bits} - 1")
    return value


@dataclass(frozen=True)
class Filter:
    """Only these threads and CPUs, and this time with both its ends. None or 0 is no limit."""

    tids: Sequence[int] | None = None
    cpus: Sequence[int] | None = None
    start_time: int = 0
    end_time: int = 0


def id_list(name: str, ids: Sequence[int] | None) -> tuple[ctypes.Array[c_int32] | None, int]:
    if ids is None:
        return None, 0
    # The library would take it for no limit.
    if len(ids) == 0:
        raise ValueError(f"{name} is empty; give None for all")
    return (c_int32 * len(ids))(*(unsigned(name, int(one), 31) for one in ids)), len(ids)


def cursor_options(only: Filter, itrace: str | None = None, function: str | None = None,
                   max_paths: int = 0) -> CursorOptions:
    return CursorOptions(
        sizeof(CursorOptions), encode(itrace), encode(function), *id_list("tids", only.tids),
        *id_list("cpus", only.cpus), unsigned("start_time", int(only.start_time)),
        unsigned("end_time", int(only.end_time)), unsigned("max_paths", max_paths))


def option_words(options: dict[str, OptionValue]) -> ctypes.Array[c_char_p]:
    """An underscore stands for a dash, and a list, a set or an array has commas between."""
    def spell(value: OptionValue) -> str:
        if value is True:
            return ""
        if isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
            return "=" + ",".join(map(str, value))
        return "=" + str(value)

    return string_list([name.replace("_", "-") + spell(value) for name, value in options.items()
                        if value is not False and value is not None])


def filter_options(only: Filter) -> dict[str, OptionValue]:
    """As the command takes them."""
    checked = cursor_options(only)
    times = [f"{time // 10**9}.{time % 10**9:09}" if time else ""
             for time in (checked.start_time, checked.end_time)]
    options: dict[str, OptionValue] = {"tid": checked.tids[:checked.tid_count],
                                       "cpu": checked.cpus[:checked.cpu_count],
                                       "time": times if any(times) else None}
    return {name: value for name, value in options.items() if value}


def empty_table(table: str, **options: OptionValue) -> Batch:
    """It has the columns, and needs no recording."""
    batches, error = [], NativeError()

    def take(_context: int, address: int) -> int:
        batches.append(Batch(address))
        return 0

    check(library().hind_read_table(None, encode(table), option_words(options), TakeFunction(take),
                                    None, error), error)
    return batches[0]


class Handle:
    """A native recording with its cursors, which it frees in the right order."""

    def __init__(self, progress: Progress | None) -> None:
        self.pointer = c_void_p()
        self.cursors: set[int] = set()
        self.dropped_cursors: list[int] = []
        self.lifetime = Lifetime("the recording was closed")
        self.lock = threading.RLock()
        self.busy = False
        self.progress = progress
        self.raised: BaseException | None = None
        self.warnings: list[str] = []
        self.callbacks = (ProgressFunction(self.on_progress),
                          WarnFunction(lambda _, line: self.warnings.append(os.fsdecode(line))))

    def on_progress(self, _context: int, done: int, total: int) -> bool:
        try:
            return bool(self.raised or (self.progress and self.progress(done, total)))
        except BaseException as error:
            self.raised = error
            return True

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The library runs without the interpreter's lock, so close() must wait for it."""
        with self.lock:
            if self.busy:
                raise RuntimeError("a progress function must not use its recording")
            self.busy = True
            try:
                while self.dropped_cursors:
                    self.close_cursor(self.dropped_cursors.pop())
                yield
            finally:
                self.busy = False

    @contextlib.contextmanager
    def locked_interruptibly(self) -> Iterator[None]:
        """Lets Ctrl-C cancel the work. Raised as on_progress() starts, it would be lost."""
        def interrupt(*_: object) -> None:
            self.raised = KeyboardInterrupt()

        takes_over = (threading.current_thread() is threading.main_thread()
                      and signal.getsignal(signal.SIGINT) is signal.default_int_handler)
        with self.locked():
            if takes_over:
                signal.signal(signal.SIGINT, interrupt)
            try:
                yield
            finally:
                if takes_over:
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                raised, self.raised = self.raised, None
                if raised:
                    raise raised from None

    def recording(self) -> c_void_p:
        if self.lifetime.ended:
            raise ValueError("the recording is closed")
        return self.pointer

    def close_cursor(self, cursor: int) -> None:
        if cursor in self.cursors:
            self.cursors.remove(cursor)
            library().hind_cursor_close(cursor)

    def drop_cursor(self, cursor: int, lifetimes: list[Lifetime]) -> None:
        """The garbage collector may call this under another's lock. The next holder does it."""
        for lifetime in lifetimes:
            lifetime.ended = True
        self.dropped_cursors.append(cursor)
        if not self.busy:
            with self.locked():
                pass

    def close(self) -> None:
        with self.locked():
            self.lifetime.ended = True
            for cursor in list(self.cursors):
                self.close_cursor(cursor)
            library().hind_close(self.pointer)
            self.pointer = c_void_p()


class Recording:
    """An open perf.data file. The options are those of struct hind_options.

    `progress(done, total)` cancels the work by returning True, or by raising an exception, which is
    passed on. Threads that share a recording take turns; separate recordings run side by side.
    """

    def __init__(self, path: AnyPath = "perf.data", *, jobs: int = 0, symfs: AnyPath | None = None,
                 buildid_dir: AnyPath | None = None, kallsyms: AnyPath | None = None,
                 vmlinux: AnyPath | None = None, mangled: bool = False, raw: bool = False,
                 images: Sequence[AnyPath] = (), progress: Progress | None = None) -> None:
        self._handle = handle = Handle(progress)
        options = Options(sizeof(Options), OPEN_MANGLED * mangled | OPEN_RAW * raw,
                          unsigned("jobs", jobs, 32), encode(symfs), encode(buildid_dir),
                          encode(kallsyms), encode(vmlinux), string_list(images), *handle.callbacks)
        error = NativeError()
        check(library().hind_open(encode(path), byref(options), error, byref(handle.pointer)),
              error)
        # At exit, a daemon thread may still be inside the library.
        weakref.finalize(self, handle.close).atexit = False
        lines, handle.warnings = handle.warnings, []
        for line in lines:
            warnings.warn(line, stacklevel=2)

    def close(self) -> None:
        """Closes its cursors too."""
        self._handle.close()

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def damage(self) -> Error | None:
        """Where the file is cut short or damaged, if it is. Cursors give all that can be read."""
        with self._handle.locked():
            damage = library().hind_damage(self._handle.recording())
            return error_from(damage.contents) if damage else None

    def thread_name(self, tid: int, time: int = 0) -> str | None:
        with self._handle.locked():
            name = library().hind_thread_name(self._handle.recording(), tid, unsigned("time", time))
        return None if name is None else os.fsdecode(name)

    def resolve(self, tid: int, time: int, address: int) -> list[Location]:
        """The innermost inlined function first. Empty if nothing is mapped there."""
        frames, error = (NativeLocation * MOST_FRAMES)(), NativeError()
        with self._handle.locked():
            count = check(library().hind_resolve(
                self._handle.recording(), int(tid), unsigned("time", int(time)),
                unsigned("address", int(address)), frames, len(frames), sizeof(NativeLocation),
                error), error)
            return [frame.copy() for frame in frames[:count]]

    def export(self, path: AnyPath, format: str | None = None, **options: OptionValue) -> None:
        """As `hindtrace export`: export("a.folded", weight="time", inline=True).

        An underscore in an option stands for a dash. What the command would warn of is a warning.
        """
        handle, error = self._handle, NativeError()
        with handle.locked_interruptibly():
            check(library().hind_export(handle.recording(), encode(format), encode(path),
                                        option_words(options), error), error)
            lines, handle.warnings = handle.warnings, []
        for line in lines:
            warnings.warn(line, stacklevel=2)

    def to_arrow(self, table: str, *, only: Filter = Filter(), **options: OptionValue) -> Any:
        """A pyarrow.Table: to_arrow("calls"), or to_arrow("samples", columns=["tid", "symbol"]).

        `table` and the options are those of hind_read_table(), spelt as for export().
        """
        pyarrow = importlib.import_module("pyarrow")
        batches: list[Batch] = []
        self._read_table(batches.append, table, only, options)
        return pyarrow.Table.from_batches([batch.to_arrow() for batch in batches])

    def to_pandas(self, table: str, *, only: Filter = Filter(), **options: OptionValue) -> Any:
        """The same as a pandas.DataFrame. It does not need pyarrow."""
        importlib.import_module("pandas")  # so that its absence shows before the work
        batches: list[Batch] = []
        self._read_table(batches.append, table, only, dict(**options, rows=None))
        return batches[0].to_pandas()

    def read_table(self, take: Callable[[Batch], object], table: str, *, rows: int = 1 << 16,
                   only: Filter = Filter(), **options: OptionValue) -> None:
        """Calls `take` with each batch of a table that may be too long for memory.

        `take` must not use the recording. An exception that it raises ends the work.
        """
        self._read_table(take, table, only, dict(**options, rows=rows))

    def _read_table(self, take: Callable[[Batch], object], table: str, only: Filter,
                    options: dict[str, OptionValue]) -> None:
        handle, error = self._handle, NativeError()

        def on_batch(_context: int, address: int) -> bool:
            try:
                take(Batch(address))
            except BaseException as raised:
                handle.raised = raised
            return handle.raised is not None

        words = option_words(dict(**options, **filter_options(only)))
        with handle.locked_interruptibly():
            check(library().hind_read_table(handle.recording(), encode(table), words,
                                            TakeFunction(on_batch), None, error), error)
            lines, handle.warnings = handle.warnings, []
        for line in lines + ([str(self.damage)] if self.damage else []):
            warnings.warn(line, stacklevel=3)

    def branches(self, *, only: Filter = Filter()) -> Cursor[Branch]:
        return Cursor(self, Branch, only=only)

    def instructions(self, *, only: Filter = Filter()) -> Cursor[Instruction]:
        return Cursor(self, Instruction, only=only)

    def calls(self, function: str | None = None, *, only: Filter = Filter()) -> Cursor[Call]:
        """In order of return."""
        return Cursor(self, Call, function=function, only=only)

    def samples(self, itrace: str | None = None, *, only: Filter = Filter()) -> Cursor[Sample]:
        """The recorded ones, and those that `itrace` makes: by default, one for each SPE record."""
        return Cursor(self, Sample, itrace=itrace, only=only)

    def gaps(self, *, only: Filter = Filter()) -> Cursor[Gap]:
        return Cursor(self, Gap, only=only)

    def pauses(self, *, only: Filter = Filter()) -> Cursor[Pause]:
        return Cursor(self, Pause, only=only)

    def waits(self, *, only: Filter = Filter()) -> Cursor[Wait]:
        """In the order in which they were seen to end."""
        return Cursor(self, Wait, only=only)

    def threads(self, *, only: Filter = Filter()) -> Cursor[Thread]:
        """By pid and tid. Of the filters, only `tids` is for them."""
        return Cursor(self, Thread, only=only)

    def functions(self, *, only: Filter = Filter()) -> Cursor[Function]:
        """By name."""
        return Cursor(self, Function, only=only)

    def paths(self, max_paths: int = 0, *, only: Filter = Filter()) -> Cursor[CallPath]:
        """Each before its callees. Past `max_paths`, by default a million, the lightest fold."""
        return Cursor(self, CallPath, max_paths=max_paths, only=only)

    def totals(self, *, only: Filter = Filter()) -> Totals:
        options, totals, error = cursor_options(only), Totals(), NativeError()
        with self._handle.locked_interruptibly():
            check(library().hind_get_totals(self._handle.recording(), byref(options),
                                            byref(totals), sizeof(totals), error), error)
        return totals


class Cursor(Generic[ItemT]):
    """An iterator over batches.

    A batch is a ctypes array, which has the buffer protocol. Each has memory of its own, into which
    the library wrote directly.
    """

    def __init__(self, recording: Recording, item: type[ItemT], *, itrace: str | None = None,
                 function: str | None = None, max_paths: int = 0, only: Filter = Filter()) -> None:
        self._recording, self._item = recording, item
        self._handle = handle = recording._handle
        self._has_pointers = issubclass(item, Sample)
        self._lifetimes: list[Lifetime] = []  # that of the last batch of samples
        options = cursor_options(only, itrace, function, max_paths)
        self._pointer, error = c_void_p(), NativeError()
        with handle.locked():
            check(library().hind_cursor_open(handle.recording(), KINDS[item], byref(options),
                                             error, byref(self._pointer)), error)
            handle.cursors.add(self._pointer.value or 0)
        self._drop = weakref.finalize(self, handle.drop_cursor, self._pointer.value or 0,
                                      self._lifetimes)
        self._drop.atexit = False

    def _move(self) -> c_void_p:
        self._handle.recording()
        if not self._drop.alive:
            raise ValueError("the cursor is closed")
        while self._lifetimes:
            self._lifetimes.pop().ended = True
        return self._pointer

    def read(self, count: int = BATCH_SIZE) -> ctypes.Array[ItemT]:
        """The next batch, of up to `count` items. It is empty only at the end."""
        if self._has_pointers:
            count = min(count, MOST_SAMPLES)
        room, error = (self._item * count)(), NativeError()
        with self._handle.locked_interruptibly():
            filled = check(library().hind_cursor_read(
                self._move(), room, count, sizeof(self._item), error), error)
            lifetime = self._handle.lifetime
            if self._has_pointers:
                lifetime = Lifetime("the cursor moved; keep a copy() instead", within=lifetime)
                self._lifetimes.append(lifetime)

        batch = (self._item * filled).from_buffer(room)
        # A batch keeps its cursor, and so its recording, from being collected.
        vars(batch).update(lifetime=lifetime, cursor=self)
        return batch

    def seek(self, time: int) -> None:
        """Goes to the items from `time` on, without decoding what lies before."""
        error = NativeError()
        with self._handle.locked():
            check(library().hind_cursor_seek(self._move(), unsigned("time", int(time)), error),
                  error)

    def items(self) -> Iterator[ItemT]:
        """One item at a time, which is simpler and far slower than NumPy on batches."""
        for batch in self:
            yield from batch

    def __iter__(self) -> Cursor[ItemT]:
        return self

    def __next__(self) -> ctypes.Array[ItemT]:
        batch = self.read()
        if not batch:
            raise StopIteration
        return batch

    def close(self) -> None:
        self._drop()

    def __enter__(self) -> Cursor[ItemT]:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()
