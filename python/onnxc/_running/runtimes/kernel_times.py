"""Sums up the times that a runtime reports for its kernels."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ..protocol import Feed


def median_round(
    measure: Callable[[Feed], Iterable[tuple[str, float]]], feeds: Sequence[Feed], rounds: int
) -> dict[str, float]:
    """The seconds of each kernel in one run. `measure` runs a feed, and gives the kernels' names and seconds.

    A round runs every feed once. One more round comes first and is not counted, as it fills caches and memory pools.
    """
    totals: dict[str, list[float]] = defaultdict(lambda: [0.0] * (rounds + 1))
    for number in range(rounds + 1):
        for feed in feeds:
            for name, seconds in measure(feed):
                totals[name][number] += seconds
    return {name: statistics.median(by_round[1:]) / len(feeds) for name, by_round in totals.items()}
