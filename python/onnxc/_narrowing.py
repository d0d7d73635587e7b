"""Measures a conversion to half precision and, if it moved the results too far, finds nodes to keep in float.

Some models overflow on ordinary inputs, or multiply each rounding error layer by layer. Nothing in the graph shows
that, so the model has to be run.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from . import _native
from ._errors import Error, UsageError
from ._graph import GraphView
from ._model import Model, to_native
from ._running.baseline import Baseline, Verification
from ._running.compare import Tolerance
from ._running.opening import open_runnable
from ._running.runnable import Settings
from ._running.samples import Data
from ._running.sizes import Sizes
from ._running.text import failure_lines, printable

# The search stops at the edge of what it aims for, so it aims lower and leaves room for inputs that it has not seen.
_AIM = 0.25
# Real inputs often give larger errors than generated ones do.
_SHARE_ON_GENERATED_INPUTS = 0.5
# These choose among elements, so an error shows on some inputs and not at all on others.
_SELECTING = {"ArgMax", "ArgMin", "NonMaxSuppression", "NonZero", "TopK"}
_SEEDS_WITH_SELECTION = 4
_WAY_OUT = "give --no-verify, or verify=False in Python, to convert without measuring"


@dataclass(frozen=True)
class Narrowed:
    model: Model
    verification: Verification
    kept: Sequence[str] = ()
    """The results of the nodes that measuring kept in float."""
    warning: str = ""
    """Says what had to stay in float, and why."""


def _refusal(problem: str, *notes: str) -> Error:
    return Error("\nnote: ".join([problem, *notes, _WAY_OUT]))


class _Candidates:
    """Conversions of one model, which differ in the nodes that they keep in float."""

    def __init__(self, model: Model, options: _native.ConvertOptions) -> None:
        self.model, self.options, self.kept = to_native(model), options, list(options.keep_float)

    def convert(self, kept: Sequence[str], *, simulate: bool = False) -> Model:
        self.options.keep_float = [*self.kept, *kept]
        self.options.simulate_precision = simulate
        return Model(_native.convert(self.model, self.options))

    def compare(self, kept: Sequence[str], baseline: Baseline, tolerance: Tolerance, *, simulate: bool) -> Verification:
        with open_runnable(self.convert(kept, simulate=simulate), name="the converted model") as runnable:
            return baseline.compare_with(runnable, tolerance, locate=False)

    def verify(self, kept: Sequence[str], baseline: Baseline, tolerance: Tolerance) -> Verification:
        """CPU kernels compute in float and skip roundings, so Casts simulate a device that rounds every value."""
        simulated = self.compare(kept, baseline, tolerance, simulate=True)
        # ONNX Runtime has few kernels for bfloat16, and need not run what is meant for another runtime.
        must_run = self.options.precision.name == "float16" and self.options.target in ("portable", "onnxruntime")
        if simulated and must_run and not (real := self.compare(kept, baseline, tolerance, simulate=False)):
            return real
        return simulated


def _run_to_keep(count: int, suffices: Callable[[slice], object]) -> slice:
    """A short run of the nodes that suffices. Early errors have the longest to grow, so its end is settled first."""
    end = bisect_left(range(count), True, lo=1, key=lambda end: bool(suffices(slice(0, end))))
    return slice(bisect_left(range(end), True, lo=1, key=lambda start: not suffices(slice(start, end))) - 1, end)


def _keep_what_it_takes(
    candidates: _Candidates, names: list[str], baseline: Baseline, tolerance: Tolerance
) -> Narrowed:
    """`names` are the results of the nodes, in order."""
    if verification := candidates.verify([], baseline, tolerance):
        return Narrowed(candidates.convert([]), verification)
    failure, aim = failure_lines(verification), replace(tolerance, share=_AIM)
    # The simulation alone nearly always decides, and takes half the time.
    for suffices in (
        lambda run: candidates.compare(names[run], baseline, aim, simulate=True),
        lambda run: candidates.verify(names[run], baseline, aim),
    ):
        kept = names[_run_to_keep(len(names), suffices)]
        if verification := candidates.verify(kept, baseline, tolerance):
            break
    else:
        raise _refusal("the converted model differs even if its nodes stay float", *failure_lines(verification))
    if len(kept) == len(names):
        raise _refusal("the results are within the tolerance only if every node stays float", *failure)
    warning = printable(f"{len(kept)} of {len(names)} nodes stay float, from '{kept[0]}' to '{kept[-1]}'")
    return Narrowed(
        candidates.convert(kept), verification, kept, f"{warning}\nnote: without that, {'; '.join(failure)}"
    )


def narrow(
    model: Model,
    options: _native.ConvertOptions,
    data: Data,
    input_shapes: Mapping[str, Sequence[int]],
    rtol: float | None,
    atol: float | None,
) -> Narrowed:
    """`options` ask for a precision and for no other change."""
    share = _SHARE_ON_GENERATED_INPUTS if data is None else 1
    tolerance = Tolerance(rtol=rtol, atol=atol, precisions=(options.precision.name,), share=share)
    candidates, graph = _Candidates(model, options), GraphView(model)
    candidates.convert([])  # This raises for a wrong option, which is no failure to measure.
    names = [
        next(filter(None, node.outputs)).name
        for node in graph.nodes
        if node.op_type != "Constant" and any(node.outputs)
    ]
    selects = data is None and any(node.op_type in _SELECTING for node in graph.walk())
    with ExitStack() as stack:
        try:
            baseline = Baseline(stack.enter_context(open_runnable(model, "the original")), Settings())
            for seed in range(_SEEDS_WITH_SELECTION if selects else 1):
                baseline.gather(data, Sizes(input_shapes, {}), seed, empty=False)
        except UsageError:
            raise
        except Error as error:
            problem = f"the error of {options.precision.name} cannot be measured: {error}"
            problem = problem.replace("--input or --dim", "--verify-input")  # This command's name for those flags.
            raise type(error)(str(_refusal(problem))) from error
        return _keep_what_it_takes(candidates, names, baseline, tolerance)
