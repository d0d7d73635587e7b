"""Comparing a model with another, with a function, or with saved outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from ._agreement import MeasureFunction
from ._errors import UsageError
from ._model import Model, ModelLike, load, name_list, transform
from ._optimize import optimize_with_report
from ._partition import Partition
from ._running.baseline import Baseline, Demand
from ._running.blame import Optimized, deployed_settings, verify_or_blame
from ._running.compare import Difference as Difference
from ._running.compare import Tolerance
from ._running.opening import open_runnable
from ._running.references import FunctionReference, read_expected
from ._running.renamed import UnderOriginalNames
from ._running.runnable import Runnable, Settings
from ._running.runner import REFERENCE_RUNTIME, Runner
from ._running.samples import Data
from ._running.sizes import Sizes
from ._running.verification import Layer as Layer
from ._running.verification import Trial as Trial
from ._running.verification import Verification as Verification

_USUAL_AGREEMENT = 0.99


def verify(
    first: ModelLike | Partition | Callable[..., Any],
    second: ModelLike | Partition | None = None,
    *,
    data: Data = None,
    expect: Data = None,
    target: str | None = None,
    map: Mapping[str, str] | None = None,
    outputs: Sequence[str] = (),
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    exact: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    measure: str | MeasureFunction | None = None,
    agree: float | None = None,
    layers: bool = False,
    assume_nonempty: bool = False,
    seed: int = 0,
    timeout: float = 600,
) -> Verification:
    """Compare the outputs of `second` with those of `first`, which runs on ONNX Runtime with its optimizer off.

    Raises Error if `first` does not run, if its outputs could not show a difference, or if `second` lacks one of them
    or needs another input.

    Args:
        first: a model, or a function that takes the inputs as arrays, by name or in order, and returns one output, a
            tuple of them or a mapping. Without `second`, it is the model to compare with `expect`, or else to compare
            with itself as `target` runs and optimizes it.
        data: an .npz file, a test_data_set_N folder, a folder of either, a mapping with a value for each input, or an
            iterable of those. Without it, inputs are generated at several sizes.
        expect: saved outputs, in the forms and the order of `data`. Without `data`, they must hold the inputs too.
        target: the runtime for `second`: onnxruntime, openvino, opencv or tract.
        map: for inputs and outputs that `second` names differently, its name for each.
        outputs: those to compare; by default all of `first`'s.
        input_shapes: shapes for generated inputs, by input name.
        dims: sizes for generated inputs, by dimension name.
        exact: compare bit for bit.
        rtol: the relative tolerance; by default that of the coarsest type that the models compute in.
        atol: the absolute tolerance; by default `rtol` times the magnitude of the output's ordinary elements.
        measure: score the outputs instead: by "cosine", "top-class", "mask", "spectrum", "equal", "FILE.py:FUNCTION"
            or a function of the expected outputs, the actual ones and the inputs.
        agree: the mean score that is needed, 0.99 by default. Without `measure`, one is chosen for each output.
        layers: also compare the inner values that match, by name or by their place in the graph.
        assume_nonempty: generate no input with a dimension of 0.
        seed: for generated inputs.
        timeout: seconds after which the runtime is taken to hang.
    """
    demand = _demand(measure, agree, has_tolerance=exact or rtol is not None or atol is not None)
    is_model_against_model = not callable(first) and expect is None
    _require_two_sides(first, second, expect, target)
    if layers and not is_model_against_model:
        raise UsageError("layers can be compared only between two models")
    tolerance = Tolerance(exact, rtol, atol, loose_types=not is_model_against_model)

    with ExitStack() as stack:
        reference = Settings(runner=stack.enter_context(Runner(timeout=timeout)))
        settings = reference
        if target is not None:
            runner = stack.enter_context(Runner(target, timeout=timeout))
            settings = Settings(optimized=second is None and expect is None, runner=runner)
        tested: Any = first if second is None else second
        other: Runnable = stack.enter_context(open_runnable(tested, "the second model" if second else "the model"))
        one = other
        if second is not None and not callable(first):
            one = stack.enter_context(open_runnable(first, "the first model"))
        if map:
            other = UnderOriginalNames(other, map)
            if is_model_against_model:
                _require_names(list(map), [*(value.name for value in one.inputs), *one.outputs], one, "input or output")
        chosen = name_list(outputs)
        _require_names(chosen, (one if is_model_against_model else other).outputs, one, "output")
        if callable(first):
            one = FunctionReference(first, other, chosen or other.outputs)
        baseline = Baseline(one, reference)
        if expect is None:
            baseline.outputs = chosen or one.outputs
            # Other runtimes, and functions, are seldom written for empty tensors, and measures say nothing of them.
            empty = is_model_against_model and settings.runner.runtime == REFERENCE_RUNTIME and not demand
            baseline.gather(data, Sizes(input_shapes or {}, dims or {}), seed, empty=empty and not assume_nonempty)
        else:
            samples, outcomes = read_expected(expect, data, other)
            if lost := [name for name in chosen if name not in outcomes[0].outputs]:
                raise UsageError(f"the expected outputs do not include {lost[0]!r}")
            baseline.outputs = chosen or list(outcomes[0].outputs)
            baseline.adopt(samples, outcomes)
        return baseline.compare_with(
            other, tolerance, settings=settings, demand=demand, locate=is_model_against_model, layers=layers
        )


def _demand(measure: str | MeasureFunction | None, agree: float | None, *, has_tolerance: bool) -> Demand | None:
    if measure is None and agree is None:
        return None
    if has_tolerance:
        raise UsageError("a measure takes the place of a tolerance, so give only one of them")
    if agree is not None and not 0 < agree <= 1:
        raise UsageError(f"the agreement must be above 0 and at most 1, not {agree:g}")
    return Demand(measure, agree or _USUAL_AGREEMENT)


def _require_two_sides(first: object, second: object, expect: Data, target: str | None) -> None:
    if expect is not None and (second is not None or callable(first)):
        raise UsageError("expected outputs take the place of the original, so give only the model to compare with them")
    if second is None and (callable(first) or (expect is None and target is None)):
        raise UsageError("there is nothing to compare with: give a second model, --expect or --target")


def _require_names(names: Sequence[str], known: Sequence[str], model: Runnable, what: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"{model.name} has no {what} {unknown[0]!r}; it has: {', '.join(known)}")


@transform
def optimize_verified(
    model: ModelLike, /, *, data: Data = None, rtol: float | None = None, atol: float | None = None, **options: Any
) -> Model:
    """Like `optimize`, with its keywords, but `verify` the result first, on its `target` if that is a runtime.

    If the results differ, raises an Error that names the rewrite at fault and the rule to skip.
    """
    tolerance = Tolerance(bool(options.get("exact")), rtol, atol)
    original, most = load(model), options.pop("max_rewrites", None)

    def optimize(limit: int | None) -> Optimized:
        result, report = optimize_with_report(original, max_rewrites=most if limit is None else limit, **options)
        return Optimized(result, report.rewrites, report.last_rule, report.last_node)

    with open_runnable(original, "the original") as runnable:
        baseline = Baseline(runnable, Settings())
        baseline.outputs = [name for name in runnable.outputs if name not in name_list(options.get("drop_outputs"))]
        settings = deployed_settings(baseline, options.get("target"))
        sizes = Sizes(options.get("input_shapes") or {}, options.get("dims") or {})
        baseline.gather(data, sizes, 0, empty=settings is baseline.settings and not options.get("assume_nonempty"))
        return load(verify_or_blame(baseline, optimize, tolerance, options.get("layouts") or {}, settings)[0].model)
