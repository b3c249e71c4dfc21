"""Finds libhindtrace, and declares its functions, options and errors."""

import ctypes
import enum
import functools
import os
from ctypes import (c_char, c_char_p, c_int, c_int32, c_size_t, c_ssize_t, c_uint32, c_uint64,
                    c_void_p)
from pathlib import Path
from typing import Optional

SONAME = "libhindtrace.so.0"
NO_OFFSET = 2**64 - 1


class Status(enum.IntEnum):
    MEMORY = -1
    SYSTEM = -2
    FORMAT = -3
    UNSUPPORTED = -4
    LIMIT = -5
    ARGUMENT = -6
    CANCELLED = -7


class Listed(enum.IntEnum):
    RECORDING = 0
    DOUBTFUL = 1
    WARNING = 2


class NativeError(ctypes.Structure):
    _fields_ = [("status", c_int), ("system_errno", c_int), ("offset", c_uint64),
                ("message", c_char * 1024)]


class Error(Exception):
    """A failure in the library. Its text names the file, the cause and what to do."""

    status: int  # a Status
    errno: int  # 0 unless a system call failed
    offset: Optional[int]  # in the input


def error_from(native: NativeError) -> Error:
    error = Error(os.fsdecode(native.message))
    error.status = native.status
    error.errno = native.system_errno
    error.offset = None if native.offset == NO_OFFSET else native.offset
    return error


def check(result: int, error: NativeError) -> int:
    if result < 0:
        raise error_from(error)
    return result


ProgressFunction = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint64, c_uint64)
WarnFunction = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
ListFunction = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
TakeFunction = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class Options(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("flags", c_uint32), ("jobs", c_uint32), ("symfs", c_char_p),
                ("buildid_dir", c_char_p), ("kallsyms", c_char_p), ("vmlinux", c_char_p),
                ("images", ctypes.POINTER(c_char_p)), ("progress", ProgressFunction),
                ("warn", WarnFunction), ("context", c_void_p)]


class CursorOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("itrace", c_char_p), ("function", c_char_p),
                ("tids", ctypes.POINTER(c_int32)), ("tid_count", c_size_t),
                ("cpus", ctypes.POINTER(c_int32)), ("cpu_count", c_size_t),
                ("start_time", c_uint64), ("end_time", c_uint64), ("max_paths", c_uint64),
                ("resolution", c_uint64)]


def find_library() -> str:
    """$HINDTRACE_LIBRARY, or the one installed with this module, or the system's."""
    beside = (folder / SONAME for folder in list(Path(__file__).resolve().parents)[:4])
    return os.environ.get("HINDTRACE_LIBRARY") or str(next(filter(Path.exists, beside), SONAME))


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(find_library())
    except OSError as error:
        raise OSError(f"{error}; install hindtrace, or set HINDTRACE_LIBRARY to the path of "
                      f"{SONAME}") from None

    pointer, err = c_void_p, ctypes.POINTER(NativeError)
    for name, result, *arguments in (
        ("hind_version", c_char_p),
        ("hind_open", c_int, c_char_p, pointer, err, pointer),
        ("hind_close", None, pointer),
        ("hind_list_recordings", c_int, c_char_p, ListFunction, pointer, err),
        ("hind_damage", err, pointer),
        ("hind_thread_name", c_char_p, pointer, c_int32, c_uint64),
        ("hind_resolve", c_int, pointer, c_int32, c_uint64, c_uint64, pointer, c_size_t, c_size_t,
         err),
        ("hind_export", c_int, pointer, c_char_p, c_char_p, pointer, err),
        ("hind_cursor_open", c_int, pointer, c_int, pointer, err, pointer),
        ("hind_cursor_close", None, pointer),
        ("hind_cursor_read", c_ssize_t, pointer, pointer, c_size_t, c_size_t, err),
        ("hind_cursor_seek", c_int, pointer, c_uint64, err),
        ("hind_get_totals", c_int, pointer, pointer, pointer, c_size_t, err),
        ("hind_read_table", c_int, pointer, c_char_p, pointer, TakeFunction, pointer, err),
        ("hind_batch_free", None, pointer),
        ("hind_spe_fields", c_int, c_char_p, c_size_t, pointer, c_size_t, pointer, c_size_t, err),
    ):
        function = getattr(loaded, str(name))
        function.restype, function.argtypes = result, arguments
    return loaded


def version() -> str:
    """The library's version, such as "0.1.0"."""
    return os.fsdecode(library().hind_version())
