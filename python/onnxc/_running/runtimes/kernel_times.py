"""Sums up the times that a runtime reports for its kernels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ..protocol import Feed


def least_times(
    measure: Callable[[Feed], Iterable[tuple[str, float]]], feeds: Sequence[Feed], rounds: int
) -> dict[str, float]:
    """The seconds of each kernel, averaged over the feeds. `measure` runs a feed, and gives kernels' names and seconds.

    Runtimes time kernels by the wall clock, to which other work on the machine can only add, so the least of the
    rounds counts. One more round comes first, and fills caches and memory pools.
    """
    least: dict[str, dict[int, float]] = defaultdict(dict)
    for _ in range(rounds + 1):
        for place, feed in enumerate(feeds):
            run: dict[str, float] = defaultdict(float)
            for name, seconds in measure(feed):
                run[name] += seconds
            for name, seconds in run.items():
                least[name][place] = min(seconds, least[name].get(place, seconds))
    return {name: sum(by_feed.values()) / len(feeds) for name, by_feed in least.items()}
