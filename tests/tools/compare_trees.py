"""compare_trees.py WHOLE.csv functions|neighbours|paths

Checks a report on standard input against sums over the whole tree, and prints its number of rows.
"""

import csv
import json
import sys
from collections import Counter
from typing import Iterable

Name = tuple[str, str]
Tree = dict[tuple[Name, ...], dict[str, str]]
OWN = ('calls', 'self_instructions', 'self_ns', 'recorder_ns', 'off_cpu_ns')
TOTALS = ('total_instructions', 'total_ns')


def read_tree(lines: Iterable[str]) -> Tree:
    paths: dict[str, tuple[Name, ...]] = {'0': ()}
    tree = {}
    for row in csv.DictReader(lines):
        paths[row['id']] = (*paths[row['parent_id']], (row['function'], row['dso']))
        tree[paths[row['id']]] = row
    return tree


def check_functions(whole: Tree) -> int:
    sums: Counter[tuple[Name, str]] = Counter()
    for path, row in whole.items():
        for column in OWN + (() if path[-1] in path[:-1] else TOTALS):
            sums[path[-1], column] += int(row[column])
    rows = list(csv.DictReader(sys.stdin))
    assert dict(sums) == {((row['function'], row['dso']), column): int(row[column])
                          for row in rows for column in OWN + TOTALS}
    return len(rows)


def check_neighbours(whole: Tree) -> int:
    report = json.load(sys.stdin)
    for key, own, other in (('callers', 1, 0), ('callees', 0, 1)):
        sums: Counter[tuple[str, str]] = Counter()
        for path, row in whole.items():
            pair = path[-2:]
            if len(pair) == 2 and pair[own][0] == report['function']:
                is_inner = any(path[i:i + 2] == pair for i in range(len(path) - 2))
                for column in ('calls', *(() if is_inner else TOTALS)):
                    sums[pair[other][0], column] += int(row[column])
        assert sums and dict(sums) == {(row['function'], column): row[column]
                                       for row in report[key] for column in ('calls', *TOTALS)}
    return len(report['callers']) + len(report['callees'])


def check_paths(whole: Tree) -> int:
    folded = read_tree(sys.stdin)
    for path, row in folded.items():
        assert all(row[column] == whole[path][column] for column in ('calls', *TOTALS)), path
    for column in OWN[1:]:
        assert len({sum(int(row[column]) for row in tree.values())
                    for tree in (folded, whole)}) == 1, column
    return len(folded)


with open(sys.argv[1], encoding='utf-8') as file:
    CHECKS = {'functions': check_functions, 'neighbours': check_neighbours, 'paths': check_paths}
    print(CHECKS[sys.argv[2]](read_tree(file)))
