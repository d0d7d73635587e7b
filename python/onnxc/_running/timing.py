"""Compares the times of alternatives that ran in turns."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """Of one alternative."""

    runs: tuple[float, ...]
    """The seconds of each round."""
    ratio: float
    """The median over the rounds of its time over the first alternative's."""
    noise: float
    """With 95% confidence, the true median ratio is this near to `ratio`. Infinite with under six rounds."""

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)

    @property
    def is_faster(self) -> bool:
        """Than the first alternative, beyond the noise."""
        return self.ratio + self.noise < 1

    @property
    def is_slower(self) -> bool:
        return self.ratio - self.noise > 1


def timing_against(first: Sequence[float], runs: Sequence[float]) -> Timing:
    ratios = sorted(max(own, 1e-9) / max(other, 1e-9) for own, other in zip(runs, first, strict=True))
    middle = statistics.median(ratios)
    # The number of ratios below the true median is binomial, whatever their distribution, which gives the interval.
    rank = math.floor((len(ratios) + 1) / 2 - 0.98 * math.sqrt(len(ratios)))
    noise = max(middle - ratios[rank - 1], ratios[-rank] - middle) if rank >= 1 else math.inf
    return Timing(tuple(runs), middle, noise)
