"""Arm SPE records in the raw data of samples."""

from __future__ import annotations

import ctypes
import functools
import struct

from ._items import Field, text_at
from ._library import NativeError, check, library

MOST_FIELDS, MOST_TEXT = 64, 1 << 16
FIELD = struct.Struct("PQPII")  # as Field, which is several times as slow to read

name_at = functools.lru_cache(maxsize=None)(text_at)


def parse_spe(raw: bytes) -> dict[str, int | str] | None:
    """All that the record in a sample's `raw_buf` or `raw` says. None if it holds no record.

    The keys are the fields of `hindtrace script -F +spe`, less those that the record lacks.
    """
    fields, text, error = (Field * MOST_FIELDS)(), (ctypes.c_char * MOST_TEXT)(), NativeError()
    count = check(library().hind_spe_fields(bytes(raw), len(raw), fields, MOST_FIELDS, text,
                                            MOST_TEXT, error), error)
    filled = FIELD.iter_unpack(ctypes.string_at(fields, count * FIELD.size))
    return {name_at(name): ctypes.string_at(data, size).decode() if data else number
            for name, number, data, size, _ in filled} or None
