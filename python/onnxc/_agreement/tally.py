"""Adds up the agreement of two models over samples, and estimates what new samples would give."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from .._errors import Error
from .._functions import load_function
from .choice import as_array, choose_measures
from .measures import Measure, Reals, TopClass, relative_error

Tensors: TypeAlias = Mapping[str, Any]
MeasureFunction: TypeAlias = Callable[[Tensors, Tensors, Tensors], Any]
"""Takes the expected outputs, the actual outputs and the inputs, by name. Returns a score, or one for each item."""

# A one-sided 95% limit for the difference of two means.
_STANDARD_ERRORS = 1.645 * math.sqrt(2)
# A one-sided 90% limit for a count.
_COUNT_DEVIATIONS = 1.28
_FEWEST_CLOSE_CALLS = 8
# Even noise would give 1/2. In a real model the closest calls move the most, which gives about a third more changes.
_SHARE_TOWARDS_ZERO = 2 / 3


@dataclass(frozen=True)
class Agreement:
    """How well two models agree, by one measure of one output."""

    output: str
    """Empty for the user's function, which sees all outputs."""
    measure: str
    mean: float
    bound: float
    """What as many new samples would likely reach: the mean, less a margin for their number."""


def _expected_changes(leads: Sequence[tuple[Reals, Reals]]) -> Reals:
    """For each sample, how many positions should change class, given how far each one's class led before and after.

    Counting changes says little when they are rare. The expected count is the density of leads near zero, times the
    mean shift towards zero. Both come from the closest calls.
    """
    before, after = (np.concatenate(side) for side in zip(*leads, strict=True))
    rank = min(len(before), max(_FEWEST_CLOSE_CALLS, round(math.sqrt(len(before))))) - 1
    window = float(np.partition(before, rank)[rank])
    window = max(window, 2 * float(np.abs(after - before)[before <= window].mean()), 1e-30)
    return np.array([np.abs(now - was)[was <= window].sum() / window * _SHARE_TOWARDS_ZERO for was, now in leads])


@dataclass
class _Column:
    output: str
    measure: Measure | None
    """None for the user's function."""
    sums: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    leads: list[tuple[Reals, Reals]] = field(default_factory=list)

    def add(self, scores: Reals) -> None:
        self.sums.append(float(np.nan_to_num(scores).sum()))
        self.counts.append(scores.size)

    def agreement(self) -> Agreement:
        name, items, samples = self.measure.name if self.measure else "function", sum(self.counts), len(self.counts)
        mean = sum(self.sums) / items if items else 1.0
        if not items or samples < 2:
            return Agreement(self.output, name, mean, mean)

        def variance_of_mean(sums: Reals) -> float:
            """The items of one sample are not independent, so the spread is taken between samples."""
            return float((sums - sums.sum() / items * np.array(self.counts)).var(ddof=1)) * samples / items**2

        if len(self.leads) == samples:
            changes = _expected_changes(self.leads)
            rate = float(changes.sum()) / items
            bound = 1 - rate - _COUNT_DEVIATIONS * math.sqrt(rate / items + variance_of_mean(changes))
        else:
            bound = mean - _STANDARD_ERRORS * math.sqrt(variance_of_mean(np.array(self.sums)))
        return Agreement(self.output, name, mean, max(min(mean, bound), min(mean, 0.0)))


class Tally:
    """The agreement so far. Make one with `Criterion.tally`."""

    def __init__(self, columns: list[_Column], function: MeasureFunction | None) -> None:
        self._columns, self._function = columns, function
        self.distortion = 0.0
        """The sum of `Measure.distortion` over outputs and samples."""

    def add(self, expected: Tensors, actual: Tensors, inputs: Tensors) -> None:
        if self._function:
            self._columns[0].add(_call(self._function, expected, actual, inputs))
            self.distortion += sum(relative_error(as_array(expected[k]), as_array(actual[k])) for k in expected)
        for column in self._columns:
            if column.measure is None:
                continue
            a, b = as_array(expected[column.output]), as_array(actual[column.output])
            column.add(column.measure.scores(a, b))
            self.distortion += column.measure.distortion(a, b)
            if isinstance(column.measure, TopClass) and a.shape == b.shape and a.size:
                column.leads.append(column.measure.leads(a, b))

    def agreements(self) -> list[Agreement]:
        return [column.agreement() for column in self._columns]

    def worst(self) -> Agreement:
        return min(self.agreements(), key=lambda agreement: agreement.bound)


def _call(function: MeasureFunction, expected: Tensors, actual: Tensors, inputs: Tensors) -> Reals:
    name = getattr(function, "__name__", "function")
    try:
        result = function(expected, actual, inputs)
    except Exception as error:
        raise Error(f"the measure '{name}' raised {type(error).__name__}: {error}") from error
    scores = np.asarray(result)
    if scores.dtype.kind not in "biuf":
        raise Error(f"the measure '{name}' must return a number or a list of numbers, not {type(result).__name__}")
    return scores.astype(np.float64).ravel()


class Criterion:
    """The measures for all outputs of a model.

    `examples` are the original's outputs for a few samples. `measure` is one of MEASURE_NAMES, "FILE.py:FUNCTION", a
    function, or None to choose for each output. `linear_outputs` are those that a fully connected layer computes.
    """

    def __init__(
        self,
        examples: Sequence[Tensors],
        measure: str | MeasureFunction | None = None,
        linear_outputs: Collection[str] = (),
    ) -> None:
        if isinstance(measure, str) and ":" in measure:
            measure = load_function(measure, "measure")
        self._function = measure if callable(measure) else None
        self._measures: list[tuple[str, Measure | None]] = [("", None)] if self._function else []
        if not callable(measure):
            for name in examples[0]:
                outputs = [example[name] for example in examples]
                chosen = choose_measures(name, outputs, wanted=measure, is_linear=name in linear_outputs)
                self._measures += [(name, each) for each in chosen]

    def tally(self) -> Tally:
        return Tally([_Column(name, measure) for name, measure in self._measures], self._function)
