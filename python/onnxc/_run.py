"""Running a model."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._errors import Error, UsageError
from ._html import Report
from ._model import ModelLike
from ._partition import Partition
from ._running.baseline import does_not_run, first_feed_that_runs
from ._running.not_finite import NotFinite as NotFinite
from ._running.not_finite import ValueRange as ValueRange
from ._running.not_finite import find_not_finite
from ._running.opening import open_runnable
from ._running.runnable import Outcome, Runnable, Settings
from ._running.runner import REFERENCE_RUNTIME, Runner
from ._running.samples import Data, DataSet, Sample, read_samples, sample_sources
from ._running.sizes import Sizes

# The model is loaded once for so many samples, whose results are in memory together.
_SAMPLES_AT_ONCE = 16


@dataclass(frozen=True)
class RunResult(Report):
    """What `run` fed and got, by name, and how long it took."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]
    startup_seconds: float
    """To load and prepare the model."""
    run_seconds: tuple[float, ...]
    """Of each timed run. A first run, which is not timed, comes before them."""
    sample: str | None = None
    """The file that the inputs came from."""
    values: dict[str, Any] = field(default_factory=dict)
    """With `all_values`, every value that the main graph computes, in order."""
    not_finite: list[NotFinite] = field(default_factory=list)
    """With `find_nan`, the first node that makes an infinity and the first that makes a NaN, in their order."""

    @property
    def latency_seconds(self) -> float:
        """The median of `run_seconds`."""
        return statistics.median(self.run_seconds)


def run(
    model: ModelLike | Partition,
    data: DataSet | None = None,
    *,
    target: str = REFERENCE_RUNTIME,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    repeat: int = 1,
    threads: int = 0,
    runtime_optimizations: bool = True,
    all_values: bool = False,
    find_nan: bool = False,
    seed: int = 0,
    timeout: float = 600,
) -> RunResult:
    """Run a model on the CPU, in a process of its own. Raises Error if it does not run.

    Args:
        data: an .npz file, a test_data_set_N folder or a mapping, with a value for each input. Without it, inputs are
            generated. For several samples, use `run_each`.
        target: the runtime: onnxruntime, openvino, opencv or tract.
        input_shapes: shapes for generated inputs, by input name.
        dims: sizes for generated inputs, by dimension name.
        repeat: how many runs to time.
        threads: for the runtime; 0 leaves the choice to it.
        runtime_optimizations: let ONNX Runtime optimize the model, as it does by default.
        all_values: also return the inner values, from a further run without the runtime's optimizations.
        find_nan: look through those values for the nodes at which NaNs and infinities begin.
        seed: for generated inputs.
        timeout: seconds after which the runtime is taken to hang.
    """
    keywords = {name: value for name, value in locals().items() if name not in ("model", "data")}
    if (count := len(list(sample_sources(data)))) > 1:
        raise UsageError(f"the data holds {count} samples, and run() takes one; use run_each()")
    (result,) = run_each(model, data, **keywords)
    return result


def run_each(
    model: ModelLike | Partition,
    data: Data = None,
    *,
    target: str = REFERENCE_RUNTIME,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    repeat: int = 1,
    threads: int = 0,
    runtime_optimizations: bool = True,
    all_values: bool = False,
    find_nan: bool = False,
    seed: int = 0,
    timeout: float = 600,
) -> Iterator[RunResult]:
    """Like `run`, for each sample of a folder or an iterable in turn."""
    with Runner(target, timeout=timeout) as runner, open_runnable(model, "the model") as runnable:
        settings = Settings(runtime_optimizations, repeat, threads, runner).checked()
        runs: Iterator[tuple[Sample, Outcome]] = _run_samples(runnable, data, settings)
        if data is None:
            feed, outcome = first_feed_that_runs(runnable, Sizes(input_shapes or {}, dims or {}), seed, settings)
            runs = iter([(Sample("", feed), outcome)])
        for sample, outcome in runs:
            values = _inner_values(runnable, sample, runner) if all_values or find_nan else {}
            times = outcome.startup_seconds, outcome.run_seconds
            found = find_not_finite(runnable, sample.feed | values) if find_nan else []
            yield RunResult(
                sample.feed, outcome.outputs, *times, sample.name or None, values if all_values else {}, found
            )


def _run_samples(model: Runnable, data: Data, settings: Settings) -> Iterator[tuple[Sample, Outcome]]:
    samples = read_samples(data, model.inputs)
    while some := list(itertools.islice(samples, _SAMPLES_AT_ONCE)):
        for sample, outcome in zip(some, model.run([sample.feed for sample in some], settings), strict=True):
            if outcome.error:
                raise does_not_run(model, sample.feed, outcome, sample=sample.name)
            yield sample, outcome


def _inner_values(model: Runnable, sample: Sample, runner: Runner) -> dict[str, Any]:
    names = list(model.inner_values())
    (outcome,) = model.run([sample.feed], Settings(runner=runner), names)
    if outcome.error:
        raise Error(f"{runner.title} cannot return the inner values of {model.name}: {outcome.error}")
    return {name: outcome.outputs[name] for name in names}
