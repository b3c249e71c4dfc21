"""Run by tests/api/python_test.c, in a folder that holds the recordings."""

import csv
import ctypes
import errno
import gc
import importlib
import json
import os
import re
import signal
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import hindtrace
from hindtrace import Filter, Recording, _items, _library, _tables


def output_of(command: str) -> str:
    return subprocess.check_output(command, shell=True, text=True)


def without_code() -> Recording:
    Path("other.data").write_bytes(Path("perf.data").read_bytes().replace(b"/program", b"/missing"))
    return Recording("other.data")


def all_branches(recording: Recording) -> bytes:
    return b"".join(bytes(batch) for batch in recording.branches())


class Traces(unittest.TestCase):
    def test_branches_are_those_of_script(self) -> None:
        lines = output_of("hindtrace script --itrace=b -F tid,ip,addr").splitlines()
        self.assertGreater(len(lines), 1000)
        with Recording() as recording:
            ours = [[str(branch.tid), f"{branch.from_ip:x}", "=>", f"{branch.to_ip:x}"]
                    for branch in recording.branches().items()]
        self.assertTrue(ours == [line.split() for line in lines])

    def test_a_batch_is_a_buffer_that_outlives_its_recording(self) -> None:
        with Recording() as recording:
            cursor = recording.branches()
            batch = cursor.read(10)
            before = bytes(batch)
            cursor.read(10)
        view = memoryview(batch)
        self.assertEqual((view.shape, view.itemsize, view.tobytes()), ((10,), 40, before))
        self.assertRaises(ValueError, cursor.read)

    def test_seek(self) -> None:
        with Recording() as recording, recording.instructions() as cursor:
            times = [instruction.time for instruction in cursor.items()]
            start = times[len(times) // 2]
            cursor.seek(start)
            self.assertTrue([item.time for item in cursor.items()] == times[times.index(start):])
            self.assertRaises(ValueError, cursor.seek, -1)

    def test_an_item_keeps_what_it_points_to(self) -> None:
        call = Recording().calls().read()[0]
        sample = Recording().samples("i100ig").read()[0]
        gc.collect()
        self.assertEqual((call.dso, sample.comm), ("program", "busy"))
        self.assertEqual(sample.callchain[1], sample.ip)

    def test_what_is_gone_cannot_be_read(self) -> None:
        with Recording() as recording:
            cursor = recording.samples("i100il")
            old = cursor.read(1)[0]
            copy = old.copy()
            new = cursor.read(1)[0]
            self.assertRaisesRegex(ValueError, "copy", lambda: old.branches)
            call = recording.calls().read()[0]
        self.assertRaisesRegex(ValueError, "closed", lambda: new.event)
        self.assertRaisesRegex(ValueError, "closed", lambda: call.function)
        self.assertEqual((copy.ip, copy.comm), (old.ip, "busy"))
        self.assertTrue(copy.branches[0].from_ip)

    def test_errors(self) -> None:
        with self.assertRaisesRegex(hindtrace.Error, "absent.data") as caught:
            Recording(Path("absent.data"))
        self.assertEqual((caught.exception.status, caught.exception.errno),
                         (hindtrace.Status.SYSTEM, errno.ENOENT))
        Path("cut.data").write_bytes(Path("perf.data").read_bytes()[:-2000])
        self.assertIn("cut.data", str(Recording("cut.data").damage))
        self.assertIsNone(Recording().damage)

    def test_progress_cancels(self) -> None:
        with self.assertRaises(hindtrace.Error) as caught:
            all_branches(Recording(progress=lambda done, total: done > 0))
        self.assertEqual(caught.exception.status, hindtrace.Status.CANCELLED)
        with self.assertRaises(ZeroDivisionError):
            all_branches(Recording(progress=lambda done, total: total / 0 > 1))
        with self.assertRaises(RuntimeError):
            recording: Recording = Recording(progress=lambda done, total: recording.close())
            all_branches(recording)

    def test_ctrl_c_cancels(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        recording = Recording(progress=lambda done, total: signal.raise_signal(signal.SIGINT))
        self.assertRaises(KeyboardInterrupt, recording.export, "stopped.csv")
        self.assertFalse(os.path.exists("stopped.csv"))

    def test_export(self) -> None:
        Recording().export("out", "folded", weight="time", tid=101, inline=True)
        self.assertEqual(Path("out").read_text(),
                         output_of("hindtrace export --format folded --weight time --tid 101"))

    def test_missing_code_gives_gaps_and_a_warning(self) -> None:
        recording = without_code()
        self.assertEqual(recording.gaps().read()[0].cause, hindtrace.GapCause.NO_CODE)
        self.assertWarns(UserWarning, recording.export, "out", "folded")

    def test_threads_can_share_a_recording(self) -> None:
        with Recording() as shared, ThreadPoolExecutor(3) as pool:
            results = set(pool.map(all_branches, [shared, shared, Recording()]))
            self.assertTrue(results == {all_branches(shared)})


class Tables(unittest.TestCase):
    def setUp(self) -> None:
        self.recording = Recording()
        self.addCleanup(self.recording.close)
        whole = self.recording.totals()
        start, end = (2 * whole.first_time + whole.last_time) // 3, whole.last_time
        self.only = Filter(tids=[100, 103], cpus=[0, 2], start_time=start, end_time=end)
        self.options = f"--tid 100,103 --cpu 0,2 --time {start / 1e9:.9f},{end / 1e9:.9f}"

    def report(self, view: str, columns: str) -> list[list[str]]:
        lines = output_of(f"hindtrace report --csv {view} {self.options}").splitlines()
        self.assertGreater(len(lines), 1)
        return [[row[name] for name in columns.split()] for row in csv.DictReader(lines)]

    def test_functions_and_totals(self) -> None:
        rows = self.report("", "function dso calls self_instructions total_ns max_ns")
        self.assertCountEqual(rows, [
            [row.function, row.dso, *map(str, (row.calls, row.self.instructions, row.total.time,
                                               row.max_time))]
            for row in self.recording.functions(only=self.only).items()])
        totals = self.recording.totals(only=self.only)
        self.assertEqual([totals.calls, totals.cost.instructions],
                         [sum(int(row[column]) for row in rows) for column in (2, 3)])

    def test_paths(self) -> None:
        rows = self.report("--tree", "function id parent_id depth total_instructions self_ns")
        self.assertEqual(rows, [
            [row.function, *map(str, (row.id, row.parent_id, row.depth, row.total.instructions,
                                      row.self.time))]
            for row in self.recording.paths(only=self.only).items()])
        folded = self.recording.paths(3).read()
        self.assertEqual([row.flags for row in folded], [hindtrace.PathFlag.FOLDED] * 3)

    def test_threads(self) -> None:
        self.assertCountEqual(
            [(row["tid"], row["comm"], row["instructions"])
             for row in json.loads(output_of("hindtrace info --json"))["threads"]],
            [(row.tid, row.name, row.instructions) for row in self.recording.threads().items()])
        [thread] = self.recording.threads(only=Filter(tids=[102])).read()
        self.assertEqual(thread.tid, 102)

    def test_every_cursor_takes_a_filter(self) -> None:
        only, gappy = Filter(tids=[103]), without_code()
        cursors: list[hindtrace.Cursor[Any]] = [
            self.recording.branches(only=only), self.recording.instructions(only=only),
            self.recording.calls(only=only), self.recording.samples("i100i", only=only),
            gappy.gaps(only=only)]
        for cursor in cursors:
            self.assertEqual({item.tid for item in cursor.items()}, {103})

    def test_filters_that_make_no_sense(self) -> None:
        for only in Filter(tids=[]), Filter(cpus=[-1]), Filter(tids=[2**32]), Filter(end_time=-1):
            self.assertRaises(ValueError, self.recording.totals, only=only)
        with self.assertRaisesRegex(hindtrace.Error, "before start_time"):
            self.recording.pauses(only=Filter(start_time=2, end_time=1))


class Symbols(unittest.TestCase):
    def test_calls_and_inlined_frames(self) -> None:
        with Recording("subject.data") as recording:
            calls = recording.calls("work").read()
            self.assertEqual([call.function for call in calls], ["work"] * 10)
            mark = int(output_of("nm subject | grep ' mark$'").split()[0], 16)
            frames = recording.resolve(calls[0].tid, calls[0].time, mark)
            self.assertEqual([(frame.function, frame.line, frame.inlined) for frame in frames],
                             [("inlined", 9, True), ("work", 14, False)])
            self.assertEqual(recording.thread_name(calls[0].tid), "subject")


class Samples(unittest.TestCase):
    def test_spe(self) -> None:
        [sample] = Recording("load.data").samples().read()
        self.assertEqual((sample.spe.operation, sample.spe.total_latency),
                         (hindtrace.SpeOperation.LOAD, 123))
        self.assertIn(sample.copy().spe_packets, Path("load.data").read_bytes())
        self.assertEqual(sample.copy().spe_packets[0], 0xb0)

    def test_tracepoint(self) -> None:
        [sample] = Recording("tracepoint.data").samples().read()
        self.assertEqual((sample.fields, sample.copy().spe), ({"next_pid": -5}, None))

    def test_registers(self) -> None:
        [sample] = Recording("registers.data").samples().read()
        self.assertEqual(sample.user_registers, {"SP": 5, "XMM0": 2 << 64 | 1})
        self.assertEqual(sample.copy().user_registers, sample.user_registers)
        self.assertEqual(sample.interrupt_registers, {})


class NumPy(unittest.TestCase):
    def test_every_kind_is_read_without_a_copy(self) -> None:
        numpy = importlib.import_module("numpy")
        recording = Recording()
        cursors: list[hindtrace.Cursor[Any]] = [
            recording.branches(), recording.instructions(), recording.calls(),
            recording.samples("i100i"), without_code().gaps()]
        for cursor in cursors:
            batch = cursor.read(10)
            array = numpy.asarray(batch)
            self.assertEqual(array.ctypes.data, ctypes.addressof(batch))
            self.assertEqual(len(array), 10)
            for name in ("time", "tid", "cpu"):
                self.assertEqual(list(array[name]), [getattr(item, name) for item in batch])

    def test_a_cost_is_a_nested_record(self) -> None:
        numpy = importlib.import_module("numpy")
        recording = Recording()
        for batch in recording.functions().read(), recording.paths().read(1 << 20):
            self.assertEqual(numpy.asarray(batch)["self"]["instructions"].sum(),
                             recording.totals().cost.instructions)


class Layouts(unittest.TestCase):
    """The compiler checks the module's idea of the header."""

    def compile(self, claims: list[str]) -> None:
        source = "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
        header = Path(__file__).parent.parent / "include" / "hindtrace.h"
        subprocess.run(["cc", "-fsyntax-only", "-include", str(header), "-xc", "-"], input=source,
                       text=True, check=True)

    def test_structures(self) -> None:
        structures: dict[str, Any] = {
            "branch": _items.Branch, "instruction": _items.Instruction, "call": _items.Call,
            "gap": _items.Gap, "spe": _items.Spe, "field": _items.Field, "sample": _items.Sample,
            "register": _items.Register, "wait": _items.Wait,
            "pause": _items.Pause, "thread": _items.Thread, "cost": _items.Cost,
            "function": _items.Function, "path": _items.CallPath, "totals": _items.Totals,
            "location": _items.NativeLocation, "error": _library.NativeError,
            "options": _library.Options, "cursor_options": _library.CursorOptions,
            "column": _tables.NativeColumn, "batch": _tables.NativeBatch}
        claims = []
        for name, structure in structures.items():
            claims.append(f"sizeof(struct hind_{name}) == {ctypes.sizeof(structure)}")
            claims += [f"offsetof(struct hind_{name}, {re.sub('^_|(?<!source)_key$', '', member)})"
                       f" == {getattr(structure, member).offset}"
                       for member, _ in structure._fields_]
        self.compile(claims)

    def test_constants(self) -> None:
        enums: dict[str, Any] = {
            "ERR": hindtrace.Status, "BRANCH": hindtrace.BranchFlag, "CALL": hindtrace.CallFlag,
            "GAP": hindtrace.GapCause, "SPE": [*hindtrace.SpeEvent, *hindtrace.SpeOperation],
            "FIELD": _items.FieldType, "PATH": hindtrace.PathFlag, "COLUMN": _tables.ColumnType,
            "LISTED": _library.Listed, "WAIT": [*hindtrace.WaitReason, *hindtrace.WaitFlag],
            "WAKER": hindtrace.WakerEvidence}
        self.compile([f"HIND_CHAIN_TRUNCATED == {hindtrace.CHAIN_TRUNCATED}u"])
        self.compile([f"HIND_{prefix}_{member.name} == {member.value}"
                      for prefix, members in enums.items() for member in members])
