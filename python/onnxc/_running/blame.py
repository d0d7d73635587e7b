"""Verifies an optimization and, if it changed the results, finds the rewrite that did."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .._errors import Error
from .._model import ModelLike
from .baseline import Baseline, Verification
from .compare import Tolerance
from .layouts import InOriginalLayout
from .opening import open_runnable
from .runner import is_unknown_operator
from .text import failure_lines, printable


@dataclass(frozen=True)
class Optimized:
    model: ModelLike
    rewrites: int
    last_rule: str
    last_node: str


Optimizer = Callable[[int | None], Optimized]
"""Optimizes the original, stopping after so many rewrites."""


def verify_or_blame(
    baseline: Baseline, optimize: Optimizer, tolerance: Tolerance, layouts: Mapping[str, str]
) -> tuple[Optimized, Verification]:
    """The full optimization and its verification. If that fails, raises an Error that names the rewrite at fault."""

    def attempt(limit: int | None) -> tuple[Optimized, Verification]:
        result = optimize(limit)
        with open_runnable(result.model, name="the optimized model") as model:
            return result, baseline.compare_with(InOriginalLayout(model, layouts), tolerance, locate=False)

    result, verification = attempt(None)
    if verification:
        return result, verification
    lines = ["the optimized model does not give the original's results", *failure_lines(verification)]
    if any(is_unknown_operator(trial.error) for trial in verification.trials):
        lines[0] = "the optimized model cannot be verified, as ONNX Runtime lacks one of its operators"
        lines.append("a rule that writes an operator of your own can be checked alone: onnxc rules --verify FILE")

    # With `good` rewrites the results agree, and with `bad` they do not.
    good, bad = -1, result.rewrites
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if attempt(middle)[1] else (good, middle)
    if bad == 0:
        lines.append(
            "no rewrite is at fault: the results differ once sizes, opset and layouts are set and functions inlined"
        )
    else:
        culprit = optimize(bad)
        where = f"{culprit.last_rule}, at {printable(culprit.last_node)}"
        lines.append(f"the difference appears with rewrite {bad} of {result.rewrites}: {where}")
        lines.append(f"to avoid it: --skip {culprit.last_rule}")
    raise Error("\nnote: ".join(lines))
