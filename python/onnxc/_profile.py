"""Measuring where a model's time goes."""

from __future__ import annotations

import itertools
import os
import statistics
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from ._convert import inline
from ._errors import Error, UsageError
from ._model import Model, ModelLike, load
from ._profiling.times import NodeTime as NodeTime
from ._profiling.times import Profile as Profile
from ._report import info
from ._running.baseline import first_feed_that_runs
from ._running.opening import open_model, with_utf8_names
from ._running.runnable import Settings
from ._running.runner import REFERENCE_RUNTIME, RunFailure, Runner
from ._running.samples import Data, read_samples
from ._running.sizes import Sizes

# More would only add to the wait: ONNX Runtime's profiler also stops at a million events.
_MOST_SAMPLES = 8
_FEWEST_ROUNDS = 12
_LEAST_SECONDS = 0.2


def profile(
    model: ModelLike,
    other: ModelLike | None = None,
    *,
    data: Data = None,
    target: str = REFERENCE_RUNTIME,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    repeat: int = 5,
    threads: int = 1,
    runtime_optimizations: bool = True,
    seed: int = 0,
    timeout: float = 600,
) -> Profile:
    """Time each node on a runtime, under the model's own names. With `other`, also compare the two models' latency.

    Args:
        data: samples, as for `verify`; the first eight are used. Without it, inputs are generated with a batch of 1.
        target: the runtime: onnxruntime, openvino, opencv or tract.
        input_shapes: shapes for generated inputs, by input name.
        dims: sizes for generated inputs, by dimension name.
        repeat: how many times to run each sample.
        threads: for the runtime; 0 leaves the choice to it.
        runtime_optimizations: let ONNX Runtime optimize the model, as it does by default.
        seed: for generated inputs.
        timeout: seconds after which the runtime is taken to hang.
    """
    with ExitStack() as stack:
        runner = stack.enter_context(Runner(target, timeout=timeout))
        from ._profiling.measuring import node_times

        settings = Settings(runtime_optimizations, repeat, threads, runner).checked()
        sources = [model] if other is None else [model, other]
        roles = ["the model"] if other is None else ["the first model", "the second model"]
        names = [str(s) if isinstance(s, str | os.PathLike) else role for s, role in zip(sources, roles, strict=True)]
        models = list(map(_flat, sources))
        files = [stack.enter_context(open_model(one, name)) for one, name in zip(models, names, strict=True)]
        if data is None:
            sizes = Sizes(input_shapes or {}, dims or {})
            samples = [first_feed_that_runs(files[0], sizes, seed, replace(settings, repeat=0), "picture")[0]]
        else:
            samples = [one.feed for one in itertools.islice(read_samples(data, files[0].inputs), _MOST_SAMPLES)]
        if not samples:
            raise UsageError("the data holds no samples")
        feeds = [[one.feed for one in read_samples(samples, file.inputs, others=True)] for file in files]

        times, sessions = [], []
        for file, own in zip(files, feeds, strict=True):
            try:
                times.append(node_times(file, own, settings))
                sessions.append(file.load(settings))
            except RunFailure as failure:
                raise Error(f"{file.name} does not run: {failure}") from None
        rounds = max(_FEWEST_ROUNDS, repeat * len(samples))
        timings = runner.time(sessions, feeds, rounds=rounds, seconds=_LEAST_SECONDS)
        runtime, result = f"{runner.title} {runner.version()}", None
        for name, nodes, one, timing in reversed(list(zip(names, times, models, timings, strict=True))):
            by_sample = (statistics.median(timing.runs[place :: len(samples)]) for place in range(len(samples)))
            result = Profile(name, runtime, statistics.mean(by_sample), nodes, one, result, timing.ratio, timing.noise)
        assert result
        return result


def _flat(source: ModelLike) -> Model:
    """A runtime inlines functions too, and the nodes inside them are what it times."""
    model = with_utf8_names(load(source))
    return inline(model, check=False) if info(model).functions else model
