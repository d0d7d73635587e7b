"""Running a model on ONNX Runtime."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._errors import UsageError
from ._model import ModelLike
from ._partition import Partition
from ._running.baseline import does_not_run
from ._running.feeds import generate_feed
from ._running.opening import open_runnable
from ._running.runnable import Feed, Runnable, Settings
from ._running.runner import Runner
from ._running.samples import DataSet, read_samples
from ._running.sizes import FALLBACK_PLANS, Sizes, distinct_shapes


@dataclass(frozen=True)
class RunResult:
    """What `run` fed and got, by name, and how long it took."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]
    startup_seconds: float
    """To load and prepare the model."""
    run_seconds: tuple[float, ...]
    """Of each timed run. A first run, which is not timed, comes before them."""

    @property
    def latency_seconds(self) -> float:
        """The median of `run_seconds`."""
        return statistics.median(self.run_seconds)


def run(
    model: ModelLike | Partition,
    data: DataSet | None = None,
    *,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    repeat: int = 1,
    threads: int = 0,
    runtime_optimizations: bool = True,
    seed: int = 0,
    timeout: float = 600,
) -> RunResult:
    """Run a model on ONNX Runtime's CPU provider, in a process of its own. Raises Error if it does not run.

    Args:
        data: an .npz file or a mapping with a value for each input. Without it, inputs are generated.
        input_shapes: shapes for generated inputs, by input name.
        dims: sizes for generated inputs, by dimension name.
        repeat: how many runs to time.
        threads: for the runtime; 0 leaves the choice to it.
        runtime_optimizations: let the runtime optimize the model, as it does by default.
        seed: for generated inputs.
        timeout: seconds after which the runtime is taken to hang.
    """
    if repeat < 1 or threads < 0 or seed < 0:
        raise UsageError("repeat must be 1 or more, and threads and seed 0 or more")
    with open_runnable(model, "the model") as runnable:
        sizes, failures = Sizes(input_shapes or {}, dims or {}), []
        settings = Settings(runtime_optimizations, repeat, threads, Runner(timeout=timeout))
        for feed in [sample.feed for sample in read_samples(data, runnable.inputs)] or _generated(
            runnable, sizes, seed
        ):
            (outcome,) = runnable.run([feed], settings)
            if not outcome.error:
                return RunResult(feed, outcome.outputs, outcome.startup_seconds, outcome.run_seconds)
            failures.append(does_not_run(runnable, feed, outcome, generated=data is None))
        raise failures[0]


def _generated(model: Runnable, sizes: Sizes, seed: int) -> Iterator[Feed]:
    """Inputs with a batch of 1, at ever larger sizes."""
    for shapes in distinct_shapes(model.inputs, sizes, FALLBACK_PLANS):
        yield generate_feed(model.inputs, shapes, seed, 0)
