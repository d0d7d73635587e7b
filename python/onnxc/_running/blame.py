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
from .runnable import Settings
from .runner import RUNTIMES, Runner, is_unknown_operator
from .text import failure_lines, printable


@dataclass(frozen=True)
class Optimized:
    model: ModelLike
    rewrites: int
    last_rule: str
    last_node: str


class NotVerified(Error):
    def __init__(self, message: str, verification: Verification) -> None:
        super().__init__(message)
        self.verification = verification


Optimizer = Callable[[int | None], Optimized]
"""Optimizes the original, stopping after so many rewrites. None gives the whole result."""


def deployed_settings(baseline: Baseline, target: object) -> Settings:
    """For the optimized model: its target if that is a runtime, and otherwise the baseline's own."""
    is_other = isinstance(target, str) and target in RUNTIMES and target != baseline.settings.runner.runtime
    return Settings(runner=Runner(str(target))) if is_other else baseline.settings


def verify_or_blame(
    baseline: Baseline,
    optimize: Optimizer,
    tolerance: Tolerance,
    layouts: Mapping[str, str],
    settings: Settings | None = None,
) -> tuple[Optimized, Verification]:
    """The full optimization and its verification. If that fails, raises an Error that names the rewrite at fault."""

    def attempt(limit: int | None) -> tuple[Optimized, Verification]:
        result = optimize(limit)
        with open_runnable(result.model, name="the optimized model") as model:
            return result, baseline.compare_with(
                InOriginalLayout(model, layouts), tolerance, settings=settings, locate=False
            )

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
    if bad == 0 and settings and settings is not baseline.settings:
        lines.append(f"no rewrite is at fault: {settings.runner.title} also fails on the model without them")
        if baseline.is_generated:
            lines.append("runtimes can differ on generated inputs that are unlike real ones; give your own with --data")
        lines.append(f"to find the nodes that it fails on: onnxc reduce MODEL --target {settings.runner.runtime}")
    elif bad == 0:
        lines.append(
            "no rewrite is at fault: the results differ once sizes, opset and layouts are set and functions inlined"
        )
    else:
        culprit = optimize(bad)
        where = f"{culprit.last_rule}, at {printable(culprit.last_node)}"
        lines.append(f"the difference appears with rewrite {bad} of {result.rewrites}: {where}")
        lines.append(f"to avoid it: --skip {culprit.last_rule}")
    raise NotVerified("\nnote: ".join(lines), verification)
