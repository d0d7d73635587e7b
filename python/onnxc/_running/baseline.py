"""Baseline: a model's results on several sets of inputs, against which others are then compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._agreement import Criterion, MeasureFunction
from .._errors import Error
from .compare import Tolerance, compare, describe, largest_magnitude
from .evidence import holds_a_value, responds, says_something
from .feeds import Style, generate_feed
from .layers import compare_layers
from .runnable import Feed, Outcome, Runnable, Settings
from .samples import Data, Sample, adapt, read_samples
from .sizes import EMPTY_PLANS, FALLBACK_PLANS, LARGE_PLAN, USUAL_PLANS, Shapes, Sizes, distinct_shapes, shapes_for
from .verification import Trial
from .verification import Verification as Verification

_FEWEST_TRIALS = 2
_TRIALS_WITH_CONTROL = 4


@dataclass(frozen=True)
class Demand:
    """Asks that a measure reach a score on average, instead of each element being within the tolerance."""

    measure: str | MeasureFunction | None
    agree: float


def describe_feed(feed: Feed) -> dict[str, str]:
    def text(value: Any) -> str:
        is_lone = isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biu"
        return f"{describe(value)}={value.item()}" if is_lone else describe(value)

    return {name: text(value) for name, value in feed.items()}


def does_not_run(model: Runnable, feed: Feed, outcome: Outcome, *, sample: str | None = None) -> Error:
    """`sample` names the user's inputs; without it, they were generated."""
    inputs = ", ".join(f"{name} {text}" for name, text in describe_feed(feed).items()) or "no inputs"
    fault = f"does not run: {outcome.error}" if outcome.error else "gives only NaN or empty outputs"
    hint = "; give real inputs with --data, or sizes with --input or --dim" if feed and not sample else ""
    return Error(f"{model.name} {fault}\nnote: tried on {f'{sample}: ' if sample else ''}{inputs}{hint}")


def first_feed_that_runs(
    model: Runnable, sizes: Sizes, seed: int, settings: Settings, style: Style = "noise"
) -> tuple[Feed, Outcome]:
    """Generates inputs with a batch of 1, at ever larger sizes."""
    failures = []
    for shapes in distinct_shapes(model.inputs, sizes, FALLBACK_PLANS):
        feed = generate_feed(model.inputs, shapes, seed, 0, style)
        (outcome,) = model.run([feed], settings)
        if not outcome.error:
            return feed, outcome
        failures.append(does_not_run(model, feed, outcome))
    raise failures[0]


def tolerance_between(
    tolerance: Tolerance, first: Runnable, second: Runnable, settings: Settings, other_settings: Settings
) -> Tolerance:
    """Allows for the types that the models compute in, and for running them with different kernels."""
    precisions = [*tolerance.precisions, first.coarsest_float, second.coarsest_float]
    if (settings.runner.runtime, settings.optimized) == (other_settings.runner.runtime, other_settings.optimized):
        return replace(tolerance, precisions=tuple(precisions))
    precisions.append("other integer kernels" if second.is_quantized else "other kernels")
    return replace(tolerance, precisions=tuple(precisions), loose_types=True)


class Baseline:
    def __init__(self, model: Runnable, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.outputs = model.outputs
        """Those to compare."""
        self.is_generated = False
        self.feeds: list[Feed] = []
        self.outcomes: list[Outcome] = []
        self._samples: list[str] = []
        self._untested: list[str] = []

    def gather(self, data: Data, sizes: Sizes, seed: int, *, empty: bool) -> None:
        """Run the model on the user's data, or else on generated inputs. Raises if there is nothing to compare."""
        if data is None:
            self._gather_generated(sizes, seed, empty)
            return
        if sizes.shapes or sizes.dims:
            # They may be meant for the optimizer; all that matters here is that they exist.
            shapes_for(self.model.inputs, sizes, USUAL_PLANS[0])
        if samples := list(read_samples(data, self.model.inputs)):
            self.adopt(samples, self.model.run([sample.feed for sample in samples], self.settings))
        elif isinstance(data, Sequence):
            self._gather_generated(sizes, seed, empty)
        else:
            raise Error("the data holds no samples; an iterator can be read only once")

    def adopt(self, samples: Sequence[Sample], outcomes: Sequence[Outcome]) -> None:
        """Take these as the model's results on the user's data."""
        self.feeds, self.outcomes = [sample.feed for sample in samples], list(outcomes)
        self._samples = [sample.name for sample in samples]
        for sample, outcome in zip(samples, outcomes, strict=True):
            if outcome.error:
                raise does_not_run(self.model, sample.feed, outcome, sample=sample.name)
        self._require_values()

    def _gather_generated(self, sizes: Sizes, seed: int, empty: bool) -> None:
        self.is_generated = True
        inputs = self.model.inputs
        shapes = distinct_shapes(inputs, sizes, USUAL_PLANS)
        steers = any(v.use == "trips" or (v.dtype is not None and v.dtype.kind == "b") for v in inputs)
        shapes = [shapes[place % len(shapes)] for place in range(max(_TRIALS_WITH_CONTROL * steers, len(shapes)))]
        tried = shapes + distinct_shapes(inputs, sizes, EMPTY_PLANS if empty else [], shapes)
        self._generate([(one, "noise") for one in tried], seed)
        for fallback in distinct_shapes(inputs, sizes, FALLBACK_PLANS, shapes):
            if len(self._useful()) < _FEWEST_TRIALS:
                self._generate([(fallback, "noise")], seed)
                tried.append(fallback)
        best = tried[next(iter(self._useful()), 0)]
        if best:
            self._generate([(best, "picture")], seed)
            self._provoke([best, *distinct_shapes(inputs, sizes, [LARGE_PLAN], [best])], seed)
        self._require_values()
        dull = self._unresponsive()
        if dull and len(dull) == len(self.model.data_outputs.intersection(self.outputs)):
            raise Error(
                f"{self.model.name} gives the same outputs whatever inputs are generated, so a comparison could not "
                "have failed\nnote: give real inputs with --data"
            )
        self._untested = [name for name in self.outputs if name in self._untested or name in dull]

    def _provoke(self, shapes: list[Shapes], seed: int) -> None:
        """Try larger and stronger inputs, until every output responds to them."""
        styles: tuple[Style, ...] = ("picture", "bytes", "wide")
        dull = self._unresponsive() if any(not outcome.error for outcome in self.outcomes) else []
        for style in styles:
            for one in shapes[1:] if style == "picture" else shapes:
                if not dull:
                    return
                self._generate([(one, style)] * 2, seed)
                # Such inputs also magnify rounding errors, so they stay only if they have shown something.
                if dull == (dull := self._unresponsive()):
                    del self.feeds[-2:], self.outcomes[-2:]

    def _generate(self, kinds: Sequence[tuple[Shapes, Style]], seed: int) -> None:
        numbered = enumerate(kinds, len(self.feeds))
        feeds = [generate_feed(self.model.inputs, shapes, seed, trial, style) for trial, (shapes, style) in numbered]
        self.feeds += feeds
        self.outcomes += self.model.run(feeds, self.settings)

    def _useful(self) -> list[int]:
        return [place for place, outcome in enumerate(self.outcomes) if says_something(outcome, self.outputs)]

    def _unresponsive(self) -> list[str]:
        names = (name for name in self.outputs if name in self.model.data_outputs)
        return [name for name in names if not responds(name, self.feeds, self.outcomes)]

    def _require_values(self) -> None:
        if not self._useful():
            raise does_not_run(self.model, self.feeds[0], self.outcomes[0], sample=next(iter(self._samples), None))
        self._untested = [name for name in self.outputs if not any(map(holds_a_value, self._results(name)))]

    def _results(self, name: str) -> list[Any]:
        return [outcome.outputs[name] for outcome in self.outcomes if not outcome.error]

    def compare_with(
        self,
        other: Runnable,
        tolerance: Tolerance,
        *,
        settings: Settings | None = None,
        demand: Demand | None = None,
        locate: bool = True,
        layers: bool = False,
    ) -> Verification:
        """`settings` are for `other`. `locate` finds where a difference begins, and `layers` lists every value too."""
        self._require_interface(other)
        settings = settings or self.settings
        tolerance = tolerance_between(tolerance, self.model, other, self.settings, settings)
        by_output = {
            name: replace(tolerance, peak=max(map(largest_magnitude, self._results(name)))) for name in self.outputs
        }
        runs = list(zip(self.feeds, self.outcomes, strict=True))
        results = iter(other.run([adapt(feed, other.inputs) for feed, want in runs if not want.error], settings))
        tally = demand and Criterion(self._expected(), demand.measure).tally()
        trials = []
        for place, (feed, want) in enumerate(runs):
            got = want if want.error else next(results)
            names = [] if got.error else self.outputs
            outputs = [compare(name, want.outputs[name], got.outputs[name], by_output[name]) for name in names]
            if tally and names:
                expected, actual = ({name: side.outputs[name] for name in names} for side in (want, got))
                tally.add(expected, actual, feed)
                outputs = [replace(output, problem=None) for output in outputs]
            sample = self._samples[place] if self._samples else None
            trials.append(Trial(describe_feed(feed), outputs, None if want.error else got.error, want.error, sample))
        result = Verification(trials, untested=self._untested)
        if demand and tally:
            result = replace(result, agreements=tally.agreements(), required_agreement=demand.agree)
        compared = [place for place, trial in enumerate(trials) if trial.outputs]
        if not compared or not (layers or (locate and not result)):
            return result

        def badness(place: int) -> tuple[bool, float]:
            return trials[place].failed, max(output.largest_error for output in trials[place].outputs)

        worst = max(compared, key=badness)
        # A measure does not say which elements are wrong, so then every output is a suspect.
        wrong = [one.name for one in trials[worst].outputs if one.problem or (demand and not result)]
        rows, first = compare_layers(self.model, other, self.feeds[worst], (self.settings, settings), tolerance, wrong)
        return replace(result, first_divergence=first, layers=rows if layers else [])

    def _expected(self) -> list[dict[str, Any]]:
        return [{name: self.outcomes[place].outputs[name] for name in self.outputs} for place in self._useful()]

    def _require_interface(self, other: Runnable) -> None:
        fed = {name for feed in self.feeds for name in feed}
        hint = "\nnote: `verify --map OLD=NEW` pairs up inputs or outputs that were renamed"
        if extra := [value.name for value in other.inputs if value.name not in fed and not value.has_default]:
            raise Error(f"{other.name} needs an input {extra[0]!r}, which {self.model.name} does not{hint}")
        if lost := [name for name in self.outputs if name not in other.outputs]:
            hint += ", and --outputs chooses those to compare"
            raise Error(f"{other.name} has no output {lost[0]!r}; it has: {', '.join(other.outputs)}{hint}")
