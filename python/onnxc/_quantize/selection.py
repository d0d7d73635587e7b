"""Picks the changes that gain the most within the budget of agreement.

Distortions add up, so this is a knapsack problem, filled greedily by gain for distortion. How much distortion the
budget has room for is unknown, and is found by judging whole models.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .choices import Choices, Outcome, Schemes
from .trials import Trials

_MOST_VERDICTS = 6
# A smaller share of the possible gain is not worth going nearer to the end of the budget.
_LEAST_STEP = 0.02
# Each probe loads the whole model, so the regions of a deep or slow one are probed in groups.
_FEWEST_PROBES, _MOST_PROBES = 8, 96
TOO_INACCURATE = "it would cost too much agreement"


@dataclass(frozen=True)
class Option:
    """One way to change a region."""

    schemes: Schemes
    gain: float
    """In seconds or bytes."""


def _best(options: Sequence[Option]) -> Option:
    return max(options, key=lambda option: option.gain)


def _merged(regions: Sequence[Sequence[Option]], most: int) -> list[Sequence[Option]]:
    """Regions with at most `most` options in all. The neighbours that gain the least are joined, each with its best."""
    merged = list(regions)
    while sum(map(len, merged)) > most and len(merged) > 1:
        at = min(range(len(merged) - 1), key=lambda i: _best(merged[i]).gain + _best(merged[i + 1]).gain)
        one, other = _best(merged[at]), _best(merged[at + 1])
        merged[at : at + 2] = [[Option({**one.schemes, **other.schemes}, one.gain + other.gain)]]
    return merged


def _fill(regions: Sequence[Sequence[tuple[Option, float]]], room: float) -> tuple[Schemes, float, float]:
    """The schemes, gain and distortion of a greedy choice whose distortion is within `room`."""
    ranked = [(number, option, error) for number, options in enumerate(regions) for option, error in options]
    chosen: dict[int, tuple[Option, float]] = {}
    used = 0.0
    while True:
        moves = []
        for number, option, error in ranked:
            held, held_error = chosen.get(number, (Option({}, 0), 0.0))
            if option.gain > held.gain and used + error - held_error <= room:
                moves.append(((error - held_error) / (option.gain - held.gain), number, option, error, held_error))
        if not moves:
            schemes = {name: scheme for option, _ in chosen.values() for name, scheme in option.schemes.items()}
            return schemes, sum(option.gain for option, _ in chosen.values()), used
        _, number, option, error, held_error = min(moves, key=lambda move: move[0])
        chosen[number], used = (option, error), used + error - held_error


def best_of_each(regions: Sequence[Sequence[Option]]) -> Schemes:
    return {name: scheme for options in regions for name, scheme in _best(options).schemes.items()}


def select(trials: Trials, base: Choices, regions: Sequence[Sequence[Option]], outcome: Outcome) -> Choices:
    """`base`, which meets the budget, with at most one option of each region. Notes the errors in `outcome`."""
    everything = base.plus(best_of_each(regions))
    if not regions or trials.passes(everything):
        return everything

    affordable = int(trials.seconds_left() / 3 / trials.seconds_per_probe())
    regions = _merged(regions, min(max(affordable, _FEWEST_PROBES), _MOST_PROBES))
    alone = Choices({}, base.ranges)
    measured: list[list[tuple[Option, float]]] = []
    for options in regions:
        trials.say(f"measuring the error of region {len(measured) + 1} of {len(regions)}")
        errors = [(option, trials.distortion(alone.plus(option.schemes))) for option in options]
        measured.append([(option, error) for option, error in errors if math.isfinite(error)])
        for option, error in measured[-1]:
            outcome.errors.update(dict.fromkeys(option.schemes, error))
        outcome.reasons.update((name, TOO_INACCURATE) for option in options for name in option.schemes)

    best, best_gain = base, 0.0
    _, whole_gain, too_much = _fill(measured, math.inf)
    enough, tried, verdict = 0.0, too_much, trials.verdict(everything)
    for _ in range(_MOST_VERDICTS):
        # Lost agreement grows as the distortion or as its root, by the measure; the guess lies between the two.
        guess = tried * min(max((1 - trials.agree) / max(1 - verdict.bound, 1e-12), 0.05), 4) ** 1.5
        span = too_much - enough
        tried = min(max(guess, enough + span * (0.2 if enough else 0.01)), too_much - span * 0.2)
        schemes, gain, _ = _fill(measured, tried)
        verdict = trials.verdict(base.plus(schemes))
        if verdict.bound < trials.agree:
            too_much = tried
        else:
            enough = tried
            if gain > best_gain + (_LEAST_STEP * whole_gain if best_gain else 0):
                best, best_gain = base.plus(schemes), gain
        if _fill(measured, too_much)[1] - best_gain < _LEAST_STEP * whole_gain or (
            enough and trials.seconds_left() < 0
        ):
            break
    return best
