"""Builds, times and checks the alternatives that the search proposes, and writes the file of choices."""

from __future__ import annotations

import itertools
import json
import math
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._errors import Error, UsageError
from .._files import all_or_nothing
from .._model import FilePath
from .._optimize import Choice
from .._running.compare import Difference, Tolerance, compare
from .._running.onnx_model import OnnxModel
from .._running.protocol import Feed
from .._running.runnable import Settings
from .._running.runner import REFERENCE_RUNTIME, RUNTIMES, RunFailure, Runner, Session
from .._running.samples import Data, read_samples
from .._running.timing import Timing, timing_against
from .report import TuneReport
from .search import Decisions, Search, decisions_of

Optimizer = Callable[[Path, Path, bool], Sequence[Choice]]
"""Given a file of choices, a path and whether to keep every bit, writes the model there and returns the choices met."""

_VERSION = 1
_MAX_SAMPLES = 4
_ROUNDS_PER_LOOK, _SECONDS_PER_LOOK, _MAX_LOOKS = 6, 0.25, 3
# Two loads of one model can differ by this much, through where their weights lie in memory.
_LEAST_GAIN = 0.005
# Some models amplify any change of rounding beyond the default tolerance. An alternative may then move a result this
# many times as far as the default rewrites do.
_NOISE_FACTOR = 4


def runner_for(target: object) -> Runner:
    return Runner(target if isinstance(target, str) and target in RUNTIMES else REFERENCE_RUNTIME)


def race(runner: Runner, best: Session, other: Session, feeds: Sequence[Feed]) -> Timing:
    """Measures on for a while, as long as `other` may be faster but is not shown to be."""
    runs: tuple[list[float], list[float]] = ([], [])
    for look in range(_MAX_LOOKS):
        timings = runner.time(
            [best, other], feeds, rounds=_ROUNDS_PER_LOOK, seconds=_SECONDS_PER_LOOK, warm_up=look == 0
        )
        for own, measured in zip(runs, timings, strict=True):
            own += measured.runs
        timing = timing_against(*runs)
        if timing.is_faster or timing.ratio >= 1:
            break
    return timing


def is_gain(timing: Timing) -> bool:
    return timing.is_faster and timing.ratio < 1 - _LEAST_GAIN


@dataclass(frozen=True)
class _Candidate:
    path: Path
    decisions: Decisions
    session: Session

    def discard(self) -> None:
        self.session.close()
        shutil.rmtree(self.path.parent)


class Tuner:
    def __init__(self, optimizer: Optimizer, runner: Runner, threads: int, tolerance: Tolerance) -> None:
        if threads < 1:
            raise UsageError("tuning needs at least one thread")
        self._optimizer, self._runner, self._tolerance = optimizer, runner, tolerance
        self._noise: dict[str, float] | None = None
        self._settings = Settings(runner=runner, optimized=True, threads=threads)

    def tune(self, data: Data, choices: FilePath, seconds: float, progress: Callable[[str], None]) -> TuneReport:
        if not seconds > 0:
            raise UsageError("the time for tuning must be above 0")
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch:
            best = self._load(*self._build({}, scratch))
            self._take_samples(best.path, data)
            search, ratio, trials = Search(best.decisions), 1.0, 0
            while (change := search.next_change()) and time.monotonic() - start < seconds:
                winner, measured, verdict = self._try(best, change.on(search.best), scratch)
                trials += 1
                progress(f"{time.monotonic() - start:3.0f} s  {change}: {verdict}")
                if winner:
                    best.discard()
                    best, ratio = winner, ratio * measured
                    search.keep(best.decisions)
                search.refine(change, abs(1 - measured), was_kept=winner is not None)
            best.session.close()
        about = {"runtime": f"{self._runner.title} {self._runner.version()}", "threads": self._settings.threads}
        with all_or_nothing(choices) as partial:
            _write_choices(partial, best.decisions, about)
        return TuneReport(ratio, [Choice(*key, apply) for key, apply in best.decisions.items()], trials, change is None)

    def _build(self, decisions: Decisions, scratch: str, *, exact: bool = False) -> tuple[Path, Decisions]:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        _write_choices(folder / "choices.json", decisions, {})
        path = folder / "model.onnx"
        return path, decisions_of(self._optimizer(folder / "choices.json", path, exact))

    def _load(self, path: Path, decisions: Decisions) -> _Candidate:
        return _Candidate(path, decisions, self._runner.load(path, threads=self._settings.threads))

    def _take_samples(self, path: Path, data: Data) -> None:
        model = OnnxModel(path, "the optimized model")
        samples = list(itertools.islice(read_samples(data, model.inputs, finite=True), _MAX_SAMPLES))
        if not samples:
            raise UsageError("tuning needs at least one set of inputs to time the model on")
        self._feeds = [sample.feed for sample in samples]
        self._expected = model.run(self._feeds, self._settings)
        for sample, outcome in zip(samples, self._expected, strict=True):
            if outcome.error:
                raise Error(f"the model does not run on {sample.name}: {outcome.error}")

    def _try(self, best: _Candidate, decisions: Decisions, scratch: str) -> tuple[_Candidate | None, float, str]:
        """The candidate if it wins, its time over that of `best`, and the verdict in words."""
        try:
            candidate = self._load(*self._build(decisions, scratch))
            timing = race(self._runner, best.session, candidate.session, self._feeds)
        except RunFailure as failure:
            return None, 1, f"dropped, as it does not run: {failure}"
        is_faster = is_gain(timing)
        fault = self._fault_of(candidate.path, scratch) if is_faster else None
        if is_faster and not fault:
            return candidate, timing.ratio, f"{timing.ratio:.3f} of the time, kept"
        candidate.discard()
        return None, timing.ratio, f"{timing.ratio:.3f} of the time, dropped" + (f", as {fault}" if fault else "")

    def _differences(self, path: Path) -> list[Difference]:
        """Of each output on each sample, from the untuned model's."""
        outcomes = OnnxModel(path, "the candidate").run(self._feeds, self._settings)
        if error := next((outcome.error for outcome in outcomes if outcome.error), None):
            return [Difference("the outputs", math.inf, error)]
        return [
            compare(name, value, got.outputs[name], self._tolerance)
            for want, got in zip(self._expected, outcomes, strict=True)
            for name, value in want.outputs.items()
        ]

    def _fault_of(self, path: Path, scratch: str) -> str | None:
        for difference in self._differences(path):
            if difference.problem and difference.largest_error > _NOISE_FACTOR * self._noise_of(
                difference.name, scratch
            ):
                return f"{difference.name!r} changes: {difference.problem}"
        return None

    def _noise_of(self, output: str, scratch: str) -> float:
        """How far the default rewrites move an output. A tolerance that the user gave leaves no room for that."""
        if self._noise is None:
            self._noise = {}
            if self._tolerance == Tolerance():
                for one in self._differences(self._build({}, scratch, exact=True)[0]):
                    if math.isfinite(one.largest_error):
                        self._noise[one.name] = max(self._noise.get(one.name, 0), one.largest_error)
        return self._noise.get(output, 0)


def _write_choices(path: Path, decisions: Decisions, about: dict[str, object]) -> None:
    choices = [{"rule": rule, "site": site, "apply": apply} for (rule, site), apply in decisions.items()]
    path.write_text(json.dumps({"version": _VERSION, **about, "choices": choices}, indent=2) + "\n", "utf-8")
