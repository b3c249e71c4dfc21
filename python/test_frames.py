"""Run by tests/api/frames_test.c, with pyarrow and pandas, beside the recordings."""

import csv
import gc
import io
import subprocess
import unittest
from pathlib import Path
from typing import Any

import hindtrace
from hindtrace import Filter, Recording


def command_rows(arguments: str) -> list[dict[str, str]]:
    text = subprocess.check_output(f"hindtrace {arguments}", shell=True, text=True)
    return list(csv.DictReader(io.StringIO(text)))


def is_same(value: Any, text: str) -> bool:
    """Whether `text` is what a CSV file has for `value`."""
    if value is None or isinstance(value, str):
        return text == (value or "")
    return bool(text) and int(text, 0) % 2**64 == value % 2**64


def differences(rows: list[dict[str, Any]], expected: list[dict[str, str]]) -> list[Any]:
    """The first few. A column that the command leaves out must be null."""
    assert len(expected) > 10 and len(rows) == len(expected), (len(rows), len(expected))
    assert set(expected[0]) <= set(rows[0]), set(expected[0]) - set(rows[0])
    return [(name, row, texts) for row, texts in zip(rows, expected) for name, value in row.items()
            if not is_same(value, texts.get(name, ""))][:3]


def rows_of_frame(frame: Any) -> list[dict[str, Any]]:
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


class Frames(unittest.TestCase):
    def test_tables_are_those_of_export(self) -> None:
        cases: list[tuple[str, str, dict[str, Any], str]] = [
            ("perf.data", "calls", {}, ""), ("perf.data", "edges", {}, ""),
            ("perf.data", "samples", {"itrace": "i500ig"}, "--itrace=i500ig"),
            ("spe.data", "spe", {}, ""), ("spe.data", "samples", {"cpu": [0, 2]}, "--cpu 0,2")]
        for path, name, options, arguments in cases:
            expected = command_rows(f"export -i {path} --format csv --table {name} {arguments}")
            with self.subTest(name), Recording(path) as recording:
                table = recording.to_arrow(name, **options)
                table.validate(full=True)
                self.assertEqual(differences(table.to_pylist(), expected), [])
                frame = recording.to_pandas(name, **options)
                self.assertEqual(differences(rows_of_frame(frame), expected), [])

    def test_functions_are_those_of_report(self) -> None:
        def name(row: dict[str, Any]) -> tuple[str, str]:
            return row["function"], row["dso"]

        expected = sorted(command_rows("report --csv"), key=name)
        with Recording() as recording:
            frame = recording.to_pandas("functions", columns=list(expected[0]))
        self.assertEqual(differences(sorted(rows_of_frame(frame), key=name), expected), [])

    def test_a_filter_is_the_commands(self) -> None:
        with Recording() as recording:
            calls = recording.to_pandas("calls")
            start, tid = int(calls.call_time.iloc[len(calls) // 2]), int(calls.tid.iloc[0])
            late = recording.to_arrow("branches", only=Filter(tids=[tid], start_time=start))
        expected = command_rows(f"export --format csv --table branches --tid {tid} "
                                f"--time {start // 10**9}.{start % 10**9:09},")
        self.assertEqual(differences(late.to_pylist(), expected), [])

    def test_a_frame_can_give_the_options(self) -> None:
        with Recording() as recording:
            calls = recording.to_pandas("calls")
            again = recording.to_pandas("calls", tid=calls.tid.unique(), columns=calls.columns[:3])
        self.assertTrue(again.equals(calls.iloc[:, :3]))

    def test_an_empty_table_has_its_columns(self) -> None:
        with Recording() as recording:
            frame = recording.to_pandas("calls", comms="nobody", columns=["caller", "depth"])
            table = recording.to_arrow("calls", comms="nobody", columns=["caller", "depth"])
        self.assertEqual((frame.shape, table.shape), ((0, 2), (0, 2)))

    def test_a_column_outlives_all_else(self) -> None:
        with Recording() as recording:
            names = recording.to_arrow("calls")["function"]
            depths = recording.to_pandas("calls")["depth"].to_numpy()
            gc.collect()
            again = recording.to_arrow("calls", rows=100)
        self.assertEqual(names.to_pylist(), again["function"].to_pylist())
        self.assertEqual(depths.tolist(), again["depth"].to_pylist())

    def test_an_exception_stops_the_batches(self) -> None:
        sizes = []

        def take(batch: hindtrace.Batch) -> None:
            sizes.append(len(batch))
            if len(sizes) == 2:
                raise KeyError

        with Recording() as recording:
            self.assertRaises(KeyError, recording.read_table, take, "calls", rows=7)
            self.assertRaises(hindtrace.Error, recording.to_arrow, "calls", columns=["none"])
        self.assertEqual(sizes, [7, 7])

    def test_damage_is_a_warning(self) -> None:
        whole = Path("spe.data").read_bytes()
        Path("cut.data").write_bytes(whole[:len(whole) // 2])
        with Recording("cut.data") as recording, self.assertWarnsRegex(UserWarning, "cut.data"):
            recording.to_arrow("samples")
