"""What python runs: calls, sets, dictionaries, strings and sorting. The argument counts rounds."""

import sys


def count_queens(size: int, placed: tuple[int, ...] = ()) -> int:
    row = len(placed)
    if row == size:
        return 1
    attacked = {column + (row - r) * step for r, column in enumerate(placed) for step in (-1, 0, 1)}
    return sum(count_queens(size, placed + (c,)) for c in range(size) if c not in attacked)


def largest_anagram_group(limit: int) -> int:
    groups: dict[str, list[int]] = {}
    for number in range(limit):
        groups.setdefault("".join(sorted(str(number * number))), []).append(number)
    return max(len(group) for group in groups.values())


for _ in range(int(sys.argv[1])):
    print(count_queens(8), largest_anagram_group(20000))
