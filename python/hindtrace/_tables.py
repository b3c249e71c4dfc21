"""Tables by column, for Arrow and pandas. Each of those is imported only when it is asked for."""

from __future__ import annotations

import ctypes
import enum
import importlib
import weakref
from ctypes import c_char_p, c_size_t, c_uint32
from typing import Any

from ._items import Address, members
from ._library import library


class ColumnType(enum.IntEnum):
    SIGNED = 0
    UNSIGNED = 1
    TEXT = 2


class NativeColumn(ctypes.Structure):
    _fields_ = [("name", c_char_p), *members(Address, "values present texts text_offsets"),
                *members(c_uint32, "text_count type")]


class NativeBatch(ctypes.Structure):
    _fields_ = [*members(c_size_t, "row_count column_count"),
                ("columns", ctypes.POINTER(NativeColumn)), *members(c_char_p, "host recording")]


VALUE_TYPES = {ColumnType.SIGNED: "int64", ColumnType.UNSIGNED: "uint64", ColumnType.TEXT: "int32"}


class Batch:
    """Some rows of a table. What is made of it shares its memory, and keeps that alive."""

    host: str  # as in an export to Parquet, or ""
    recording: str

    def __init__(self, address: int) -> None:
        # At exit, a table may still be in use.
        weakref.finalize(self, library().hind_batch_free, address).atexit = False
        native = NativeBatch.from_address(address)
        self._rows = int(native.row_count)
        self._columns: list[NativeColumn] = native.columns[:native.column_count]
        self.host, self.recording = native.host.decode(), native.recording.decode()

    def __len__(self) -> int:
        return self._rows

    def _memory(self, address: int, size: int) -> Any:
        memory = (ctypes.c_char * size).from_address(address)
        vars(memory).update(batch=self)
        return memory

    def _values(self, column: NativeColumn) -> Any:
        size = 4 if column.type == ColumnType.TEXT else 8
        return self._memory(column.values, self._rows * size)

    def _present(self, column: NativeColumn) -> Any:
        return self._memory(column.present, (self._rows + 7) // 8)

    def _texts(self, column: NativeColumn) -> tuple[Any, Any]:
        offsets = self._memory(column.text_offsets, (column.text_count + 1) * 4)
        return offsets, self._memory(column.texts, int.from_bytes(offsets[-4:], "little"))

    def _arrow_array(self, pyarrow: Any, column: NativeColumn) -> Any:
        present = pyarrow.py_buffer(self._present(column)) if column.present else None
        values = pyarrow.Array.from_buffers(pyarrow.type_for_alias(VALUE_TYPES[column.type]),
                                            self._rows,
                                            [present, pyarrow.py_buffer(self._values(column))])
        if column.type != ColumnType.TEXT:
            return values
        texts = pyarrow.Array.from_buffers(pyarrow.string(), column.text_count,
                                           [None, *map(pyarrow.py_buffer, self._texts(column))])
        return pyarrow.DictionaryArray.from_arrays(values, texts, safe=False)

    def to_arrow(self) -> Any:
        """A pyarrow.RecordBatch, in which text is a dictionary."""
        pyarrow = importlib.import_module("pyarrow")
        return pyarrow.RecordBatch.from_arrays(
            [self._arrow_array(pyarrow, column) for column in self._columns],
            [column.name.decode() for column in self._columns])

    def _pandas_array(self, pandas: Any, numpy: Any, column: NativeColumn) -> Any:
        values = numpy.frombuffer(self._values(column), VALUE_TYPES[column.type])
        if column.type == ColumnType.TEXT:
            offsets, texts = self._texts(column)
            bounds = numpy.frombuffer(offsets, "int32").tolist()
            parts = map(texts.raw.__getitem__, map(slice, bounds, bounds[1:]))
            return pandas.Categorical.from_codes(values, list(map(bytes.decode, parts)))
        if not column.present:
            return values
        absent = numpy.unpackbits(~numpy.frombuffer(self._present(column), "uint8"),
                                  count=self._rows, bitorder="little")
        return pandas.arrays.IntegerArray(values, absent.view("bool"))

    def to_pandas(self) -> Any:
        """A pandas.DataFrame. Text is categorical, and numbers with some absent stay integers."""
        pandas, numpy = map(importlib.import_module, ("pandas", "numpy"))
        return pandas.DataFrame({column.name.decode(): self._pandas_array(pandas, numpy, column)
                                 for column in self._columns}, copy=False)
