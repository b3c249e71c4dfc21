"""Fails unless all that is in the file OLD is also in NEW, which may add keys, columns and tables.

Usage: kept.py json|json-lines|csv|sqlite OLD NEW
"""

import csv
import json
import sqlite3
import sys
from pathlib import Path
from typing import Callable, Iterator


def read_json(path: Path) -> object:
    return json.loads(path.read_text())


def read_json_lines(path: Path) -> object:
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_csv(path: Path) -> object:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_sqlite(path: Path) -> object:
    database = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    database.row_factory = sqlite3.Row
    names = database.execute("select name from sqlite_master where type in ('table', 'view')")
    return {name: {"types": {column["name"]: column["type"]
                             for column in database.execute(f"pragma table_info({name})")},
                   "rows": [dict(row) for row in database.execute(f"select * from {name}")]}
            for name, in names}


READERS: dict[str, Callable[[Path], object]] = {
    "json": read_json, "json-lines": read_json_lines, "csv": read_csv, "sqlite": read_sqlite,
}


def losses(old: object, new: object, where: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from losses(value, new[key], f"{where}.{key}")
            else:
                yield f"{where}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{where} had {len(old)} items, and has {len(new)}"
        for index, (was, now) in enumerate(zip(old, new)):
            yield from losses(was, now, f"{where}[{index}]")
    elif old != new or type(old) is not type(new):
        yield f"{where} was {old!r}, and is {new!r}"


def main(kind: str, old_path: str, new_path: str) -> None:
    old, new = READERS[kind](Path(old_path)), READERS[kind](Path(new_path))
    if not old:
        sys.exit(f"{old_path} is empty")
    for loss in losses(old, new, new_path):
        sys.exit(loss)


if __name__ == "__main__":
    main(*sys.argv[1:])
