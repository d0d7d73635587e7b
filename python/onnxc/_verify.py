"""Comparing models on ONNX Runtime."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ._model import Model, ModelLike, load, transform
from ._optimize import optimize_with_report
from ._partition import Partition
from ._running.baseline import Baseline
from ._running.baseline import Trial as Trial
from ._running.baseline import Verification as Verification
from ._running.blame import Optimized, verify_or_blame
from ._running.compare import Difference as Difference
from ._running.compare import Tolerance
from ._running.opening import open_runnable
from ._running.runnable import Settings
from ._running.runner import Runner
from ._running.samples import Data
from ._running.sizes import Sizes


def verify(
    first: ModelLike | Partition,
    second: ModelLike | Partition,
    *,
    data: Data = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    exact: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    assume_nonempty: bool = False,
    seed: int = 0,
    timeout: float = 600,
) -> Verification:
    """Run both models on ONNX Runtime, with its optimizer off, and compare their outputs.

    Raises Error if `first` does not run, or if `second` lacks one of its outputs or needs another input.

    Args:
        data: an .npz file or a mapping with a value for each input, or a list of those. Without it, inputs are
            generated at several sizes.
        input_shapes: shapes for generated inputs, by input name.
        dims: sizes for generated inputs, by dimension name.
        exact: compare bit for bit.
        rtol: the relative tolerance; by default that of the coarsest type that the models compute in.
        atol: the absolute tolerance; by default `rtol` times the output's largest magnitude.
        assume_nonempty: generate no input with a dimension of 0.
        seed: for generated inputs.
        timeout: seconds after which the runtime is taken to hang.
    """
    tolerance = Tolerance(exact, rtol, atol)
    with open_runnable(first, "the first model") as one, open_runnable(second, "the second model") as other:
        baseline = Baseline(one, Settings(runner=Runner(timeout=timeout)))
        baseline.gather(data, Sizes(input_shapes or {}, dims or {}), seed, empty=not assume_nonempty)
        return baseline.compare_with(other, tolerance)


@transform
def optimize_verified(
    model: ModelLike, /, *, data: Data = None, rtol: float | None = None, atol: float | None = None, **options: Any
) -> Model:
    """Like `optimize`, with its keywords, but `verify` the result first.

    If the results differ, raises an Error that names the rewrite at fault and the rule to skip.
    """
    tolerance = Tolerance(bool(options.get("exact")), rtol, atol)
    original, most = load(model), options.pop("max_rewrites", None)

    def optimize(limit: int | None) -> Optimized:
        result, report = optimize_with_report(original, max_rewrites=most if limit is None else limit, **options)
        return Optimized(result, report.rewrites, report.last_rule, report.last_node)

    with open_runnable(original, "the original") as runnable:
        baseline = Baseline(runnable, Settings())
        sizes = Sizes(options.get("input_shapes") or {}, options.get("dims") or {})
        baseline.gather(data, sizes, 0, empty=not options.get("assume_nonempty"))
        return load(verify_or_blame(baseline, optimize, tolerance, options.get("layouts") or {})[0].model)
