"""Turns a fleet's recordings into one profile of one binary, for BOLT or for Clang.

    spark-submit fleet_profile.py FOLDER BUILD_ID bolt|llvm OUTPUT

`readelf -n BINARY` prints the build id. The output is as that of `hindtrace export`.
"""

import sys
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession, functions  # type: ignore[import]


def add_up(spark: Any, folder: str, build_id: str) -> list[Any]:
    edges = spark.read.format("hindtrace").option("table", "edges").load(folder)
    keys = ["kind", "from_address", "to_address", "in_plt", "code_start"]
    sums = [functions.sum("count").alias("total"), functions.sum("mispredicted").alias("missed")]
    rows = edges.where(edges.build_id == build_id).groupBy(keys).agg(*sums).collect()
    # An address outside the binary is null.
    return sorted(rows, key=lambda row: (row.from_address or 0, row.to_address or 0))


def for_bolt(branches: list[Any], ranges: list[Any]) -> list[str]:
    def ends(row: Any) -> str:
        return f"{row.from_address or 0:x} {row.to_address or 0:x}"

    return ([f"B {ends(row)} {row.total} {row.missed}" for row in branches]
            + [f"F {ends(row)} {row.total}" for row in ranges if not row.in_plt])


def for_llvm(branches: list[Any], ranges: list[Any]) -> list[str]:
    lines = []
    for rows, arrow in (ranges, "-"), (branches, "->"):
        inside = [row for row in rows if row.to_address]
        lines.append(str(len(inside)))
        lines += [f"{((row.from_address or 1) - row.code_start) % 2**64:x}{arrow}"
                  f"{row.to_address - row.code_start:x}:{row.total}" for row in inside]
    return lines


def write_profile(spark: Any, folder: str, build_id: str, form: str, output: str) -> None:
    spell = {"bolt": for_bolt, "llvm": for_llvm}[form]
    rows = add_up(spark, folder, build_id)
    if not rows:
        sys.exit(f"no recording in {folder} has branches in the build {build_id}")
    lines = spell([row for row in rows if row.kind == "branch"],
                  [row for row in rows if row.kind == "range"])
    Path(output).write_text("".join(line + "\n" for line in lines))


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    write_profile(SparkSession.builder.getOrCreate(), *sys.argv[1:])
