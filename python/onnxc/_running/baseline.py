"""Baseline: a model's results on several sets of inputs, against which others are then compared."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._errors import Error, UsageError
from .compare import Difference, Tolerance, compare, describe
from .feeds import generate_feed
from .runnable import Feed, Outcome, Runnable, Settings
from .samples import Data, adapt, read_samples
from .sizes import EMPTY_PLANS, FALLBACK_PLANS, USUAL_PLANS, Shapes, Sizes, distinct_shapes, shapes_for

_FEWEST_TRIALS = 2
_TRIALS_WITH_CONTROL = 4


@dataclass(frozen=True)
class Trial:
    """One set of inputs."""

    inputs: dict[str, str]
    """The type and shape of each, as text."""
    outputs: list[Difference]
    error: str | None = None
    """Why the second model did not run."""
    skipped: str | None = None
    """Why the first model did not run on these generated inputs, which then prove nothing."""

    @property
    def failed(self) -> bool:
        return self.error is not None or any(output.problem for output in self.outputs)


@dataclass(frozen=True)
class Verification:
    """The result of `verify`. It is true if the models agree."""

    trials: list[Trial]
    first_divergence: Difference | None = None
    """The earliest value, of those that both models name alike, whose difference reaches an output."""

    @property
    def passed(self) -> bool:
        return not any(trial.failed for trial in self.trials)

    def __bool__(self) -> bool:
        return self.passed


def _arrays(values: Iterable[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _says_something(outcome: Outcome) -> bool:
    """Outputs that are all empty or all NaN would agree with nearly any model's."""

    def holds_a_value(item: Any) -> bool:
        return not isinstance(item, np.ndarray) or bool((item == item).any())

    return not outcome.error and any(map(holds_a_value, _arrays(outcome.outputs.values())))


def describe_feed(feed: Feed) -> dict[str, str]:
    def text(value: Any) -> str:
        is_lone = isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biu"
        return f"{describe(value)}={value.item()}" if is_lone else describe(value)

    return {name: text(value) for name, value in feed.items()}


def does_not_run(model: Runnable, feed: Feed, outcome: Outcome, *, generated: bool) -> Error:
    inputs = ", ".join(f"{name} {text}" for name, text in describe_feed(feed).items()) or "no inputs"
    fault = f"does not run: {outcome.error}" if outcome.error else "gives only NaN or empty outputs"
    hint = "; give real inputs with --data, or sizes with --input or --dim" if generated and feed else ""
    return Error(f"{model.name} {fault}\nnote: tried on {inputs}{hint}")


class Baseline:
    def __init__(self, model: Runnable, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.feeds: list[Feed] = []
        self.outcomes: list[Outcome] = []

    def gather(self, data: Data, sizes: Sizes, seed: int, *, empty: bool) -> None:
        """Run the model on the user's data, or else on generated inputs. Raises if there is nothing to compare."""
        inputs = self.model.inputs
        if given := [sample.feed for sample in read_samples(data, inputs)]:
            if sizes.shapes or sizes.dims:
                # They may be meant for the optimizer; all that matters here is that they exist.
                shapes_for(inputs, sizes, USUAL_PLANS[0])
            self._add(given)
            for feed, outcome in zip(self.feeds, self.outcomes, strict=True):
                if outcome.error:
                    raise does_not_run(self.model, feed, outcome, generated=False)
            return
        if seed < 0:
            raise UsageError("the seed must be 0 or more")
        shapes = distinct_shapes(inputs, sizes, USUAL_PLANS)
        steers = any(v.use == "trips" or (v.dtype is not None and v.dtype.kind == "b") for v in inputs)
        wanted = _TRIALS_WITH_CONTROL if steers else _FEWEST_TRIALS if any(shapes) else 1
        shapes = [shapes[place % len(shapes)] for place in range(max(wanted, len(shapes)))]
        self._generate(shapes + distinct_shapes(inputs, sizes, EMPTY_PLANS if empty else [], shapes), seed)
        for fallback in distinct_shapes(inputs, sizes, FALLBACK_PLANS, shapes):
            if sum(map(_says_something, self.outcomes)) < _FEWEST_TRIALS:
                self._generate([fallback] * _FEWEST_TRIALS, seed)
        if not any(map(_says_something, self.outcomes)):
            raise does_not_run(self.model, self.feeds[0], self.outcomes[0], generated=True)

    def _generate(self, shapes: list[Shapes], seed: int) -> None:
        self._add([generate_feed(self.model.inputs, one, seed, n) for n, one in enumerate(shapes, len(self.feeds))])

    def _add(self, feeds: list[Feed]) -> None:
        self.feeds += feeds
        self.outcomes += self.model.run(feeds, self.settings)

    def compare_with(self, other: Runnable, tolerance: Tolerance, *, locate: bool = True) -> Verification:
        self._require_interface(other)
        precisions = (*tolerance.precisions, self.model.coarsest_float, other.coarsest_float)
        tolerance = replace(tolerance, precisions=precisions)
        runs = list(zip(self.feeds, self.outcomes, strict=True))
        results = iter(other.run([adapt(feed, other.inputs) for feed, want in runs if not want.error], self.settings))
        trials = []
        for feed, want in runs:
            got = want if want.error else next(results)
            names = [] if got.error else self.model.outputs
            outputs = [compare(name, want.outputs[name], got.outputs[name], tolerance) for name in names]
            trials.append(Trial(describe_feed(feed), outputs, None if want.error else got.error, want.error))
        wrong = [feed for feed, trial in zip(self.feeds, trials, strict=True) if trial.failed and not trial.error]
        return Verification(trials, self._first_divergence(other, wrong[0], tolerance) if wrong and locate else None)

    def _require_interface(self, other: Runnable) -> None:
        fed = {name for feed in self.feeds for name in feed}
        if extra := [value.name for value in other.inputs if value.name not in fed and not value.has_default]:
            raise Error(f"{other.name} needs an input {extra[0]!r}, which {self.model.name} does not")
        if lost := [name for name in self.model.outputs if name not in other.outputs]:
            raise Error(f"{other.name} has no output {lost[0]!r}; it has: {', '.join(other.outputs)}")

    def _first_divergence(self, other: Runnable, feed: Feed, tolerance: Tolerance) -> Difference | None:
        ours, theirs = self.model.inner_values(), other.inner_values()
        shared = [name for name in ours if name in theirs]
        (want,) = self.model.run([feed], self.settings, shared)
        (got,) = other.run([adapt(feed, other.inputs)], self.settings, shared)
        if want.error or got.error:
            return None
        # Optimizers reuse names for other values, so a difference counts only if it carries through to an output.
        suspects, first = set(self.model.outputs), None
        for name in (name for name in reversed(list(ours)) if name in suspects):
            if name in theirs:
                difference = compare(name, want.outputs[name], got.outputs[name], tolerance)
                if not difference.problem:
                    continue
                first = difference
            suspects.update(ours[name])
        return first
