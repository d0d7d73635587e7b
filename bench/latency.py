"""Times models under ONNX Runtime with all its optimizations on: latency.py SECONDS THREADS ORIGINAL RESULT...

Prints one JSON object per model. Three things keep a busy machine from deciding the outcome: the
clock is the CPU time of the one thread that computes; the models take turns in shuffled order, and
each is compared with the original's time in the same round; and sessions are opened afresh several
times, since one that happens to lie badly in memory stays slow for life. Several threads are timed by the
wall clock, and so need a quiet machine.
"""

import json
import math
import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from sessions import Feed, feeds_for, open_session

_OPENINGS = 5
_FEWEST_ROUNDS = 2
_SHORTEST_SAMPLE_SECONDS = 0.002
_STUDENT_95 = 2.776  # Two-sided, for _OPENINGS - 1 degrees of freedom.


def _seconds_per_run(session: Any, feed: Feed, runs: int, threads: int) -> float:
    clock = time.thread_time if threads == 1 else time.perf_counter
    start = clock()
    for _ in range(runs):
        session.run(None, feed)
    return (clock() - start) / runs


def _one_opening(
    paths: list[Path], feed: Feed, budget: float, threads: int, rng: random.Random
) -> list[dict[str, float]]:
    order = rng.sample(range(len(paths)), len(paths))
    sessions, startup = {}, {}
    for i in order:
        start = time.thread_time()
        sessions[i] = open_session(paths[i], optimized=True, threads=threads)
        startup[i] = time.thread_time() - start
        sessions[i].run(None, feed)
    runs = math.ceil(_SHORTEST_SAMPLE_SECONDS / max(_seconds_per_run(sessions[0], feed, 1, threads), 1e-6))

    rounds: list[dict[int, float]] = []
    deadline = time.thread_time() + budget * len(paths)
    while len(rounds) < _FEWEST_ROUNDS or time.thread_time() < deadline:
        rng.shuffle(order)
        rounds.append({i: _seconds_per_run(sessions[i], feed, runs, threads) for i in order})
    return [
        {
            "startup": startup[i],
            "latency": statistics.median(times[i] for times in rounds),
            "ratio": statistics.median(times[i] / times[0] for times in rounds),
        }
        for i in range(len(paths))
    ]


def _summarize(openings: list[dict[str, float]]) -> dict[str, float]:
    ratios = [opening["ratio"] for opening in openings]
    return {
        "startup_seconds": statistics.median(opening["startup"] for opening in openings),
        "latency_seconds": statistics.median(opening["latency"] for opening in openings),
        "latency_ratio": statistics.mean(ratios),
        "latency_noise": _STUDENT_95 * statistics.stdev(ratios) / math.sqrt(len(ratios)),
    }


def main() -> None:
    budget, threads, paths = float(sys.argv[1]), int(sys.argv[2]), [Path(argument) for argument in sys.argv[3:]]
    feed, rng = feeds_for(paths[0])[-1], random.Random(0)
    openings = [_one_opening(paths, feed, budget / _OPENINGS, threads, rng) for _ in range(_OPENINGS)]
    for i in range(len(paths)):
        print(json.dumps(_summarize([opening[i] for opening in openings])))


if __name__ == "__main__":
    main()
