"""Shrinking a failing model to a few nodes, for a bug report."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import Error, UsageError
from ._html import Report
from ._model import Model, ModelLike, load
from ._reducing.cuts import Case, node_count
from ._reducing.failures import Failure as Failure
from ._reducing.failures import OnRuntime, UnderCommand
from ._reducing.search import Shrinker
from ._running.baseline import first_feed_that_runs
from ._running.compare import Tolerance
from ._running.feeds import generate_feed
from ._running.opening import read_model, with_utf8_names
from ._running.runnable import Feed, Runnable, Settings
from ._running.runner import Runner
from ._running.samples import Data, read_samples
from ._running.sizes import FALLBACK_PLANS, USUAL_PLANS, Sizes, distinct_shapes


@dataclass(frozen=True)
class Reduction(Report):
    """The result of `reduce`."""

    model: Model
    inputs: dict[str, Any]
    """The values that the remaining nodes read in the original."""
    expected: dict[str, Any]
    """ONNX Runtime's outputs for them, without its optimizer; empty if it does not run the model."""
    failure: Failure
    nodes_before: int
    nodes_after: int
    """Counted through bodies, without Constant nodes."""
    attempts: int


def reduce(
    model: ModelLike,
    *,
    target: str | None = None,
    check: str | None = None,
    match: str | None = None,
    data: Data = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    timeout: float = 60,
    progress: Callable[[int], None] | None = None,
) -> Reduction:
    """Drop nodes from a failing model for as long as it fails in the same way. Raises Error if it does not fail.

    Args:
        target: the runtime that refuses the model, crashes, hangs, or disagrees with ONNX Runtime. For onnxruntime
            itself, its optimized run is compared with its unoptimized one.
        check: instead, a shell command that exits with a status other than 0. "{model}" in it stands for the model's
            file, and "{inputs}" for an .npz file with its inputs.
        match: a regular expression that the message of the same failure has. By default the message, or the last line
            that the command prints, must be the same but for numbers and quoted names.
        data: samples, as for `verify`; the first that fails is taken. Without it, inputs are generated.
        input_shapes: shapes for generated inputs, by input name.
        dims: sizes for generated inputs, by dimension name.
        rtol: the relative tolerance, beyond which a result is wrong.
        atol: the absolute tolerance.
        seed: for generated inputs.
        timeout: seconds after which one attempt is taken to hang.
        progress: is called with the number of nodes whenever the model has shrunk.
    """
    if (target is None) == (check is None):
        raise UsageError("say what fails, with either --target or --check")
    if check is not None and "{model}" not in check:
        raise UsageError("the command must name the model as {model}")
    try:
        pattern = None if match is None else re.compile(match)
    except re.error as error:
        raise UsageError(f"--match needs a regular expression: {error}") from None

    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onnxc-")), "model.onnx")
        reference = Settings(threads=1, runner=stack.enter_context(Runner(timeout=timeout)))
        judge: OnRuntime | UnderCommand = UnderCommand(check or "", timeout)
        if target is not None:
            runner = stack.enter_context(Runner(target, timeout=timeout))
            judge = OnRuntime(runner, reference.runner, Tolerance(False, rtol, atol))

        def opened(case: Case) -> Runnable:
            case.model.save(path)
            return read_model(path, "the model")

        original = with_utf8_names(load(model))
        feeds = _feeds(opened(Case(original, {})), data, Sizes(input_shapes or {}, dims or {}), seed, reference)
        feed, first = next(((feed, found) for feed in feeds if (found := judge(path, feed))), ({}, None))
        if first is None:
            fault = "the command does not fail on the model" if check else f"{runner.title} runs the model rightly"
            raise Error(
                f"{fault}, so there is nothing to reduce\nnote: if only some inputs fail, give them with --data"
            )
        if not first.is_like(first, pattern):
            raise Error(f"the failure does not match {match!r}: {first.message}")
        failures = [first]

        def still_fails(case: Case) -> bool:
            case.model.save(path)
            found = judge(path, case.feed)
            if target is not None and first.is_like(found, pattern) and first.kind not in ("refused", "hang"):
                judge.afresh()
                found = judge(path, case.feed)
            failures.extend([found] if found and first.is_like(found, pattern) else [])
            return first.is_like(found, pattern)

        def values_of(case: Case) -> dict[str, Any]:
            runnable = opened(case)
            return runnable.run([case.feed], reference, list(runnable.inner_values()))[0].outputs

        def shrunk(case: Case) -> None:
            if progress:
                progress(node_count(case.model))

        shrinker = Shrinker(Case(original, feed), still_fails, values_of, progress=shrunk)
        result = shrinker.run()
        (expected,) = opened(result).run([result.feed], reference)
        counts = node_count(original), node_count(result.model)
        return Reduction(result.model, result.feed, expected.outputs, failures[-1], *counts, shrinker.attempts)


def _feeds(model: Runnable, data: Data, sizes: Sizes, seed: int, reference: Settings) -> Iterator[Feed]:
    if data is not None:
        yield from (sample.feed for sample in read_samples(data, model.inputs))
        return
    try:
        yield first_feed_that_runs(model, sizes, seed, reference, "picture")[0]
    except UsageError:
        raise
    except Error:  # No inputs make it run, which may be the very failure.
        yield generate_feed(model.inputs, distinct_shapes(model.inputs, sizes, FALLBACK_PLANS)[0], seed, 0)
        return
    # Some faults need a batch of several.
    feeds = (generate_feed(model.inputs, one, seed, 1) for one in distinct_shapes(model.inputs, sizes, USUAL_PLANS))
    yield from (feed for feed in feeds if not model.run([feed], reference)[0].error)
