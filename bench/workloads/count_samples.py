"""A script for `script -s` that does next to nothing, so that giving it the samples is the work."""

import collections
from typing import Any

samples: collections.Counter[str] = collections.Counter()


def process_event(event: dict[str, Any]) -> None:
    samples[event.get("symbol", "")] += 1


def trace_end() -> None:
    print(samples.most_common(10))
