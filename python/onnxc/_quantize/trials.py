"""Runs candidate models on the user's samples: calibration, agreement, distortion and time."""

from __future__ import annotations

import itertools
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import _native
from .._agreement import Agreement, Criterion, MeasureFunction
from .._errors import Error
from .._model import Model, ModelLike
from .._running.opening import model_inputs
from .._running.protocol import Feed
from .._running.runner import RunFailure, Runner, Session
from .._running.samples import Sample
from .._tuning.search import Decisions
from .choices import Choices

FEWEST_SAMPLES = 4
_MOST_HELD_OUT = 256
_PROBE_SAMPLES = 8
_MOST_KEPT = 64
# A slow model is probed on fewer samples, so that each probe runs for about this long.
_PROBE_SECONDS = 0.25


class _Spool:
    """Inputs with the original's outputs, kept on disk so that memory does not grow with their number."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder, self.count = folder, 0

    def add(self, feed: Feed, outputs: Feed) -> None:
        (self._folder / str(self.count)).write_bytes(pickle.dumps((feed, outputs)))
        self.count += 1

    def __iter__(self) -> Iterator[tuple[Feed, Feed]]:
        return (pickle.loads((self._folder / str(number)).read_bytes()) for number in range(self.count))


def _run_sample(session: Session, sample: Sample) -> Feed:
    try:
        return session.run(sample.feed)
    except RunFailure as failure:
        raise Error(f"the model does not run on {sample.name}: {failure}") from None


class Trials:
    """Every second sample calibrates. The others are held out from that, and judge the candidates."""

    def __init__(
        self,
        quantizer: _native.Quantizer,
        runner: Runner,
        scratch: Path,
        agree: float,
        deadline: float,
        say: Callable[[str], None],
    ) -> None:
        """`deadline` is by time.monotonic(). The searches take shortcuts as it nears."""
        self._deadline = deadline
        self.quantizer, self.runner, self.agree, self.say = quantizer, runner, agree, say
        self.held_out, self._seen = _Spool(scratch / "held-out"), _Spool(scratch / "seen")
        self.calibrated, self._counts_changes = 0, False
        self._verdicts: dict[object, Agreement] = {}
        self._distortions: dict[object, float] = {}
        self._models: dict[object, Model] = {}

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def seconds_per_probe(self) -> float:
        return 1.5 * self.original.load_seconds + max(self.seconds, min(_PROBE_SECONDS, _PROBE_SAMPLES * self.seconds))

    def calibrate(self, model: ModelLike, samples: Iterable[Sample], measure: str | MeasureFunction | None) -> None:
        try:
            self.original = self.runner.load(model)
        except RunFailure as failure:
            raise Error(f"{self.runner.title} does not load the model: {failure}") from None
        observed = self.quantizer.observed_values()
        with self.runner.load(Model(self.quantizer.observing())) as observing:
            for number, sample in enumerate(samples):
                self.say(f"calibrating: sample {number + 1}")
                if number % 2 and self.held_out.count < _MOST_HELD_OUT:
                    self.held_out.add(sample.feed, _run_sample(self.original, sample))
                    continue
                if self._seen.count < _PROBE_SAMPLES or (self._counts_changes and self._seen.count < _MOST_KEPT):
                    self._seen.add(sample.feed, _run_sample(self.original, sample))
                    if self._seen.count == _PROBE_SAMPLES:
                        self._choose_measures(measure)
                values = {**sample.feed, **_run_sample(observing, sample)}
                for name in observed:
                    value = values.pop(name, [])  # An input with a default may be absent.
                    for tensor in value if isinstance(value, list) else [value]:
                        self.quantizer.observe(name, np.ascontiguousarray(tensor, np.float32))
                self.calibrated += 1
        if (count := self.calibrated + self.held_out.count) < FEWEST_SAMPLES:
            raise Error(
                f"{count} samples are too few to judge by: half calibrate and half are held out, "
                f"so give at least {FEWEST_SAMPLES}, and better 32 or more"
            )
        if self._seen.count < _PROBE_SAMPLES:
            self._choose_measures(measure)
        self.feeds = [feed for feed, _ in itertools.islice(self._seen, _PROBE_SAMPLES)]
        self.seconds = self.runner.time([self.original], self.feeds, rounds=2, warm_up=False)[0].seconds

    def _choose_measures(self, measure: str | MeasureFunction | None) -> None:
        self._criterion = Criterion([outputs for _, outputs in self._seen], measure, self.quantizer.linear_outputs())
        self._counts_changes = any(each.measure == "top-class" for each in self._criterion.tally().agreements())

    def _load_prepared(self, values: Sequence[str]) -> Session:
        prepared = Model(self.quantizer.prepared())
        inputs = {value.name for value in model_inputs(prepared)}
        return self.runner.load(prepared, also=[name for name in values if name not in inputs])

    def choose_rewrites(self, decisions: Decisions) -> Decisions:
        """For all models from now on. Returns every decision that optimizing the float model then makes."""
        self._models.clear()
        self._verdicts.clear()
        try:
            met = self.quantizer.choose_rewrites([_native.Choice(*key, apply) for key, apply in decisions.items()])
        except Error as error:  # The target has no kernel for a node.
            raise RunFailure(str(error), "load", "error") from None
        return {(choice.rule, choice.site): choice.apply for choice in met}

    def model(self, choices: Choices) -> Model:
        """As it would be written."""
        if choices.key() not in self._models:
            try:
                self._models[choices.key()] = Model(self.quantizer.apply(choices.native(), True))
            except Error as error:  # The target has no kernel for a node.
                if not choices.schemes:
                    raise
                raise RunFailure(str(error), "load", "error") from None
        return self._models[choices.key()]

    def agreements(self, session: Session, *, give_up: bool = False) -> list[Agreement]:
        """On the held-out samples. With `give_up`, a model that is far off is not run on them all."""
        tally = self._criterion.tally()
        for count, (feed, expected) in enumerate(self.held_out, 1):
            tally.add(expected, session.run(feed), feed)
            if (
                give_up
                and count % 4 == 0
                and not self._counts_changes
                and 1 - tally.worst().mean > 4 * (1 - self.agree)
            ):
                break
        held_out = tally.agreements()
        if not self._counts_changes:
            return held_out
        # Close decisions between classes are rare, so their rate is predicted from the calibration samples too.
        for feed, expected in self._seen:
            tally.add(expected, session.run(feed), feed)
        return [
            replace(own, bound=min(own.mean, pooled.bound)) if own.measure == "top-class" else own
            for own, pooled in zip(held_out, tally.agreements(), strict=True)
        ]

    def verdict(self, choices: Choices) -> Agreement:
        """The worst agreement of the model that would be written. One that does not run has none."""
        if choices.key() not in self._verdicts:
            try:
                with self.runner.load(self.model(choices)) as session:
                    worst = min(self.agreements(session, give_up=True), key=lambda each: each.bound)
            except RunFailure:
                worst = Agreement("", "running", -np.inf, -np.inf)
            self.say(
                f"{len(choices.schemes)} quantized layers agree to {worst.mean:.4f}; {worst.bound:.4f} with the margin"
            )
            self._verdicts[choices.key()] = worst
        return self._verdicts[choices.key()]

    def passes(self, choices: Choices) -> bool:
        return self.verdict(choices).bound >= self.agree

    def distortion(self, choices: Choices) -> float:
        """It ranks the regions, and is infinite if the model does not run.

        It is taken on a few held-out samples, as ranges never clip the samples that they were taken from.
        """
        if choices.key() not in self._distortions:
            count = min(max(1, int(_PROBE_SECONDS / max(self.seconds, 1e-6))), _PROBE_SAMPLES)
            try:
                with self.runner.load(Model(self.quantizer.apply(choices.native(), False))) as session:
                    tally = self._criterion.tally()
                    for feed, expected in itertools.islice(self.held_out, count):
                        tally.add(expected, session.run(feed), feed)
                    distortion = tally.distortion
            except RunFailure:
                distortion = np.inf
            self._distortions[choices.key()] = distortion
        return self._distortions[choices.key()]

    def ratios(self, candidates: Sequence[Choices], rounds: int = 9) -> list[float]:
        """The time of each candidate over the original's; infinite if it does not run."""
        try:
            with ExitStack() as stack:
                sessions = [stack.enter_context(self.runner.load(self.model(choices))) for choices in candidates]
                timings = self.runner.time([self.original, *sessions], self.feeds, rounds=rounds, seconds=0.2)
        except RunFailure:
            return [self.ratios([one], rounds)[0] for one in candidates] if len(candidates) > 1 else [np.inf]
        return [timing.ratio for timing in timings[1:]]

    def savings(self, regions: Sequence[tuple[Sequence[str], Sequence[Choices]]]) -> list[list[float]]:
        """For each region and its candidates, the seconds that each candidate saves over the first.

        Only the region and its neighbours run, on the values that they get from one sample.
        """
        windows = [[self._window(layers, c) for c in choices] for layers, choices in regions]
        inputs = [[value.name for value in model_inputs(Model(first))] if first else [] for first, *_ in windows]
        with self._load_prepared(sorted({name for names in inputs for name in names})) as session:
            values = {**self.feeds[0], **session.run(self.feeds[0])}
        result: list[list[float]] = []
        for models, names, (_, candidates) in zip(windows, inputs, regions, strict=True):
            self.say(f"timing region {len(result) + 1} of {len(regions)}")
            feed = {name: values[name] for name in names if name in values}
            result.append(self._savings(models, feed) or self._savings_in_whole(candidates))
        return result

    def _window(self, layers: Sequence[str], choices: Choices) -> _native.Model | None:
        try:
            return self.quantizer.apply_around(list(layers), choices.native())
        except Error:  # As in model().
            return None

    def _savings(self, models: Sequence[_native.Model | None], feed: dict[str, Any]) -> list[float] | None:
        if None in models:
            return None
        try:
            with ExitStack() as stack:
                sessions = [stack.enter_context(self.runner.load(Model(model))) for model in models if model]
                timings = self.runner.time(sessions, [feed], rounds=7, seconds=0.15)
        except RunFailure:
            return None
        return [timings[0].seconds * (1 - timing.ratio) for timing in timings[1:]]

    def _savings_in_whole(self, candidates: Sequence[Choices]) -> list[float]:
        """For a region that cannot run apart from the model."""
        first, *others = self.ratios(candidates)
        return [self.seconds * (first - ratio) for ratio in others]
