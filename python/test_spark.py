"""Run by tests/api/frames_test.c, in a folder that holds fleet/, on two executor processes."""

import collections
import contextlib
import gzip
import importlib
import io
import os
import runpy
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import Any

from test_frames import command_rows, differences

EXAMPLE = Path(__file__).parent.parent / "examples" / "fleet_profile.py"
RECORDINGS = sorted(Path("fleet").glob("*.zst"))
SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
SETTINGS = {
    "spark.master": "local-cluster[2,1,512]", "spark.executor.memory": "512m",
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.log.level": "OFF", "spark.ui.enabled": "false", "spark.master.rest.enabled": "false",
    "spark.ui.showConsoleProgress": "false", "spark.local.dir": os.getcwd(),
    "spark.driver.extraJavaOptions": f"{SMALL_JVM} -Djava.io.tmpdir={os.getcwd()}",
    "spark.executor.extraJavaOptions": SMALL_JVM,
    "spark.sql.shuffle.partitions": "2", "spark.sql.adaptive.enabled": "false",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # The first job waits for both executors, and a busy machine is no reason to give up on one.
    "spark.scheduler.minRegisteredResourcesRatio": "1", "spark.cores.max": "2",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "1200s",
    "spark.network.timeout": "1200s", "spark.worker.timeout": "1200",
    "spark.python.authenticate.socketTimeout": "1200s", "spark.task.maxFailures": "1",
}


class Fleet(unittest.TestCase):
    spark: Any

    @classmethod
    def setUpClass(cls) -> None:
        sql = importlib.import_module("pyspark.sql")
        # Executors write under Spark's home. Without its zip of pyspark, they use the compiled one.
        os.environ["SPARK_HOME"] = home = os.path.abspath("spark_home")
        os.mkdir(home)
        for name in "bin", "jars":
            os.symlink(Path(sql.__path__[0]).parent / name, Path(home, name))
        builder = sql.SparkSession.builder
        cls.spark = builder.config(map=SETTINGS).getOrCreate()

    @classmethod
    def tearDownClass(cls) -> None:
        driver = cls.spark.sparkContext._gateway.proc
        cls.spark.stop()
        driver.communicate()  # it ends with its input

    def load(self, table: str, folder: str = "fleet", **options: Any) -> Any:
        return self.spark.read.format("hindtrace").options(table=table, **options).load(folder)

    def test_there_are_two_executors(self) -> None:
        # The scheduler has listed both before it runs a job. Spark's other lists come later.
        self.spark.range(1).collect()
        self.assertEqual(self.spark.sparkContext._jsc.sc().getExecutorIds().size(), 2)

    def test_slices_have_each_call_once(self) -> None:
        calls = self.load("calls", slice_size=1, max_slices=3, rows=5000)
        table = calls.selectExpr("*", "spark_partition_id() as task").toArrow()
        tasks = collections.Counter(table["task"].to_pylist())
        self.assertEqual(len(tasks), 3 * len(RECORDINGS))

        rows = table.drop_columns(["task", "call_path_id"]).to_pylist()
        expected = command_rows("export -i $PWD/fleet --format csv --table calls")
        for row in expected:
            del row["call_path_id"]
        self.assertEqual(differences(rows, expected), [])

    def test_the_example_merges_profiles(self) -> None:
        build_id = Path("build_id").read_text().strip()
        write_profile = runpy.run_path(str(EXAMPLE))["write_profile"]
        for form in "bolt", "llvm":
            write_profile(self.spark, "fleet", build_id, form, "ours")
            self.assertEqual(Path("ours").read_text(), merged_by_command(form))

    def test_a_damaged_file_is_named_or_skipped(self) -> None:
        os.mkdir("mixed")
        shutil.copy("spe.data", "mixed")
        whole = Path("spe.data").read_bytes()
        Path("mixed/cut.data").write_bytes(whole[:len(whole) // 2])

        with self.assertRaisesRegex(Exception, "mixed/cut.data.*ignoreCorruptFiles"):
            self.load("spe", "mixed").count()
        table = self.load("spe", "mixed", ignoreCorruptFiles=True).toArrow()
        rows = table.drop_columns(["host", "recording", "path"]).to_pylist()
        self.assertEqual(differences(rows, command_rows("export -i spe.data --format csv")), [])


def merged_by_command(form: str) -> str:
    return subprocess.check_output(
        ["hindtrace", "export", "-i", "fleet", "--format", form, "--binary", "app"], text=True)


class Tasks(unittest.TestCase):
    """What needs no cluster."""

    def reader(self, **options: str) -> Any:
        source = importlib.import_module("hindtrace.spark").HindtraceDataSource(options)
        return source.reader(source.schema())

    def test_a_short_recording_is_one_task(self) -> None:
        slices = self.reader(path="fleet", table="calls").partitions()
        self.assertEqual([part.count for part in slices], [1] * len(RECORDINGS))

    def test_a_compressed_file_may_be_no_recording(self) -> None:
        os.mkdir("logs")
        Path("logs/log.gz").write_bytes(gzip.compress(b"nothing but words" * 100))
        reader = self.reader(path="logs", table="calls")
        with contextlib.redirect_stderr(io.StringIO()) as said:
            self.assertEqual([list(reader.read(part)) for part in reader.partitions()], [[]])
        self.assertIn("log.gz", said.getvalue())

    def test_a_task_can_be_abandoned(self) -> None:
        reader = self.reader(path="fleet", table="calls", rows="10", columns="path,depth")
        part = reader.partitions()[0]
        for _ in range(2):
            with contextlib.closing(reader.read(part)) as batches:
                self.assertEqual(next(batches).shape, (10, 2))

    def test_wrong_options_fail_on_the_driver(self) -> None:
        for options, said in [({"table": "cals"}, "no table"), ({"columns": "dept"}, "no column"),
                              ({"itrase": "i"}, "itrase"), ({"max_slices": "0"}, "at least 1"),
                              ({"path": "nothing"}, "no recording")]:
            with self.subTest(said), self.assertRaisesRegex(Exception, said):
                self.reader(**{"path": "fleet", "table": "calls", **options}).partitions()
