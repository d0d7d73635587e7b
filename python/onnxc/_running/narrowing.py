"""Verifies a conversion to half precision and, if it moved the results too far, finds nodes to keep in float.

Some models multiply each rounding error layer by layer. Nothing in the graph shows that, so it has to be measured.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .._convert import inline
from .._editor import GraphEditor
from .._errors import Error
from .._graph import GraphView
from .._model import Model
from .baseline import Baseline, Verification
from .compare import Tolerance
from .opening import open_runnable
from .text import failure_lines, printable

# The search stops at the edge of what it aims for, so it aims lower and leaves room for inputs that it has not seen.
_AIM = 0.25


@dataclass(frozen=True)
class Narrowed:
    model: Model
    verification: Verification
    warning: str = ""
    """Says what had to stay in float, and why."""


def with_every_rounding(model: Model) -> Model:
    """Makes ONNX Runtime round each half-precision value, as an accelerator does.

    Its CPU kernels compute in float, and it drops the Casts between neighbours. It keeps those around two Identities.
    """
    editor = GraphEditor(inline(model, check=False))
    results = (value for node in editor.graph.walk() for value in node.outputs if value)
    for value in [value for value in results if value.type.startswith(("float16", "bfloat16"))]:
        copy = editor.insert("Identity", [value]).output
        editor.replace_uses(value, editor.insert("Identity", [copy]).output)
    return editor.to_model(check=False)


def verify_or_widen(
    baseline: Baseline, wide: Model, narrow: Callable[[Sequence[str]], Model], tolerance: Tolerance
) -> Narrowed:
    """`narrow` converts `wide`, but for the nodes with the given results."""

    def verify(model: Model, within: Tolerance) -> Verification:
        with open_runnable(with_every_rounding(model), name="the converted model") as runnable:
            return baseline.compare_with(runnable, within, locate=False)

    whole = narrow([])
    verification = verify(whole, tolerance)
    if verification:
        return Narrowed(whole, verification)
    failure = failure_lines(verification)
    if any(trial.error for trial in verification.trials):
        raise Error("\nnote: ".join(["the converted model cannot be verified", *failure]))

    names = [node.output.name for node in GraphView(wide).nodes if node.op_type != "Constant" and any(node.outputs)]

    def suffices(start: int, end: int) -> bool:
        return bool(verify(narrow(names[start:end]), replace(tolerance, share=_AIM)))

    # Early errors have the longest to grow, so the end is settled first.
    end = bisect_left(range(len(names)), True, lo=1, key=lambda end: suffices(0, end))
    start = bisect_left(range(end), True, lo=1, key=lambda start: not suffices(start, end)) - 1
    if end - start == len(names):
        raise Error("\nnote: ".join(["the results are within the tolerance only if every node stays float", *failure]))
    widened = narrow(names[start:end])
    if not (verification := verify(widened, tolerance)):
        raise Error("\nnote: ".join(["keeping nodes in float does not help", *failure_lines(verification)]))
    kept = printable(f"{end - start} of {len(names)} nodes stay float, from '{names[start]}' to '{names[end - 1]}'")
    return Narrowed(widened, verification, f"{kept}\nnote: without that, {'; '.join(failure)}")
