"""A data source for Spark 4: spark.read.format("hindtrace").option("table", "calls").load(FOLDER).

The driver only lists the files. Each task opens one, and gives its rows or a slice of them.
"""

from __future__ import annotations

import glob
import json
import os
import queue
import sys
import threading
import warnings
from dataclasses import dataclass
from typing import Any, Iterator, Mapping
from urllib.parse import unquote, urlsplit

import pyarrow  # type: ignore[import]
from pyspark import TaskContext  # type: ignore[import]
from pyspark.sql import datasource, types  # type: ignore[import]

from ._library import Error, Listed, ListFunction, NativeError, Status, check, library
from ._recording import Recording, empty_table, encode
from ._tables import Batch

ORIGIN_COLUMNS = ["host", "recording", "path"]
OPEN_OPTIONS = ["symfs", "buildid_dir", "kallsyms", "vmlinux"]
# These are sums, which a task has to make whole.
UNSLICED_TABLES = ["functions", "paths", "edges"]
SLICE_SIZE, MAX_SLICES, BATCH_ROWS = 16 << 20, 8, 1 << 15


def find_recordings(location: str) -> dict[str, bool]:
    """`location` is a recording, a folder of them, or a pattern for either. Gives each one's path,
    and whether it may turn out to be something else."""
    if location.startswith("file:"):
        location = unquote(urlsplit(location).path)
    elif "://" in location:
        raise ValueError(f"{location} is not a path; mount it at the same place on every executor")
    found: dict[str, bool] = {}

    def take(_context: int, kind: int, text: bytes) -> None:
        if kind == Listed.WARNING:
            print("hindtrace:", os.fsdecode(text), file=sys.stderr)
        else:
            found[os.fsdecode(text)] = kind == Listed.DOUBTFUL

    for path in [location] if os.path.exists(location) else sorted(glob.glob(location)):
        error = NativeError()
        check(library().hind_list_recordings(encode(os.path.abspath(path)), ListFunction(take),
                                             None, error), error)
    if not found:
        raise FileNotFoundError(f"there is no recording in {location}")
    return found


def size_of(path: str) -> int:
    if os.path.isdir(path):
        return sum(entry.stat().st_size for entry in os.scandir(path) if entry.is_file())
    return os.path.getsize(path) if os.path.exists(path) else 0


class Settings:
    """The options of a read. Those that are not named here are the table's."""

    def __init__(self, given: Mapping[str, str]) -> None:
        options = {name.lower(): value for name, value in given.items()}
        self.locations: list[str] = json.loads(options.pop("paths", "[]"))
        self.locations += [options.pop("path")] if "path" in options else []
        if "table" not in options or not self.locations:
            raise ValueError('name a table and a folder: .option("table", "calls").load(FOLDER)')

        self.table = options.pop("table")
        self.columns = options.pop("columns").split(",") if "columns" in options else None
        self.slice_size = int(options.pop("slice_size", SLICE_SIZE))
        self.max_slices = int(options.pop("max_slices", MAX_SLICES))
        if self.slice_size < 1 or self.max_slices < 1 or "slice" in options:
            raise ValueError("slices are chosen by slice_size and max_slices, each at least 1")
        self.skips_damaged = options.pop("ignorecorruptfiles", "").lower() == "true"
        self.opening: dict[str, Any] = {name: options.pop(name) for name in OPEN_OPTIONS
                                        if name in options}
        self.rows = int(options.pop("rows", BATCH_ROWS))
        self.reading: dict[str, Any] = {name: {"true": True, "false": False}.get(value, value)
                                        for name, value in options.items()}

    def slices_of(self, path: str) -> int:
        if self.table in UNSLICED_TABLES:
            return 1
        return max(1, min(self.max_slices, -(-size_of(path) // self.slice_size)))


@dataclass
class Slice(datasource.InputPartition):  # type: ignore[misc]
    path: str
    number: int  # from 1
    count: int
    is_doubtful: bool


class KeptRecording:
    """Spark reuses a Python process. If its next task is a slice of the same recording, that needs
    neither to unpack it nor to make the first pass again."""

    def __init__(self) -> None:
        self.key: object = None
        self.recording: Recording | None = None

    def open(self, path: str, options: dict[str, Any]) -> Recording:
        status, task = os.stat(path), TaskContext.get()
        key = (path, status.st_ino, status.st_mtime_ns, status.st_size, options)
        if self.recording is None or key != self.key:
            self.close()
            self.recording = Recording(path, jobs=task.cpus() if task else 1, **options)
            self.key = key
        return self.recording

    def close(self) -> None:
        if self.recording:
            self.recording.close()
        self.recording = None


kept = KeptRecording()


class Abandoned(Exception):
    """Spark wants no more rows, as after a limit."""


def pull_batches(recording: Recording, table: str, options: dict[str, Any]) -> Iterator[Batch]:
    """The library pushes, so it runs on a thread of its own, one batch ahead."""
    handed: queue.Queue[Batch | BaseException | None] = queue.Queue(1)
    abandoned = threading.Event()

    def take(batch: Batch) -> None:
        if abandoned.is_set():
            raise Abandoned
        handed.put(batch)

    def read() -> None:
        try:
            recording.read_table(take, table, **options)
            handed.put(None)
        except BaseException as error:
            handed.put(error)

    threading.Thread(target=read, daemon=True).start()
    item = handed.get()
    try:
        while isinstance(item, Batch):
            yield item
            item = handed.get()
    finally:
        abandoned.set()
        while isinstance(item, Batch):
            item = handed.get()
    if item is not None:
        raise item


def about(path: str, message: str) -> str:
    """A message about an archive has only the name of the recording in it."""
    return message if path in message else f"{path}: {message}"


def spark_array(array: Any) -> Any:
    """Spark has neither dictionaries nor unsigned numbers."""
    if pyarrow.types.is_dictionary(array.type):
        return array.dictionary_decode()
    return array.view(pyarrow.int64())


class Reader(datasource.DataSourceReader):  # type: ignore[misc]
    def __init__(self, settings: Settings, columns: list[str]) -> None:
        self.settings, self.columns = settings, columns

    def partitions(self) -> list[Slice]:
        found: dict[str, bool] = {}
        for location in self.settings.locations:
            found.update(find_recordings(location))
        counts = {path: self.settings.slices_of(path) for path in found}
        return [Slice(path, number, count, found[path]) for path, count in counts.items()
                for number in range(1, count + 1)]

    def convert(self, batch: Batch, path: str) -> Any:
        own = batch.to_arrow()
        origin = dict(zip(ORIGIN_COLUMNS, (batch.host or None, batch.recording,
                                           os.fsencode(path).decode(errors="backslashreplace"))))
        arrays = [pyarrow.repeat(pyarrow.scalar(origin[name], pyarrow.string()), len(batch))
                  if name in origin else spark_array(own[name]) for name in self.columns]
        return pyarrow.RecordBatch.from_arrays(arrays, self.columns)

    def read_slice(self, part: Slice) -> Iterator[Any]:
        settings = self.settings
        recording = kept.open(part.path, settings.opening)
        if recording.damage:
            raise recording.damage
        own_columns = [name for name in self.columns if name not in ORIGIN_COLUMNS]
        options = dict(settings.reading, rows=settings.rows, columns=own_columns or None,
                       slice=f"{part.number}/{part.count}")
        for batch in pull_batches(recording, settings.table, options):
            if len(batch):
                yield self.convert(batch, part.path)

    def read(self, part: Slice) -> Iterator[Any]:
        gave_rows = is_done = False
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                for batch in self.read_slice(part):
                    gave_rows = True
                    yield batch
                is_done = True
            except Error as error:
                is_unfit = not gave_rows and error.status in (Status.FORMAT, Status.UNSUPPORTED)
                is_no_recording = part.is_doubtful and kept.recording is None
                if not (is_unfit and (is_no_recording or self.settings.skips_damaged)):
                    advice = "; ignoreCorruptFiles skips such a file" if is_unfit else ""
                    raise RuntimeError(about(part.path, f"{error}{advice}")) from None
                warnings.warn(f"skipped: {error}")
            finally:
                if not is_done or part.number == part.count:
                    kept.close()
        # Every slice has the same warnings.
        for warning in caught if part.number == 1 else []:
            print("hindtrace:", about(part.path, str(warning.message)), file=sys.stderr)


class HindtraceDataSource(datasource.DataSource):  # type: ignore[misc]
    @classmethod
    def name(cls) -> str:
        return "hindtrace"

    def schema(self) -> Any:
        settings = Settings(self.options)
        own = empty_table(settings.table, **settings.reading).to_arrow().schema
        is_text = {field.name: pyarrow.types.is_dictionary(field.type) for field in own}
        is_text.update(dict.fromkeys(ORIGIN_COLUMNS, True))
        for name in settings.columns or []:
            if name not in is_text:
                raise ValueError(f"the table {settings.table} has no column '{name}'; "
                                 f"choose from {', '.join(is_text)}")
        return types.StructType([
            types.StructField(name, types.StringType() if is_text[name] else types.LongType())
            for name in settings.columns or is_text])

    def reader(self, schema: Any) -> Reader:
        return Reader(Settings(self.options), schema.fieldNames())
