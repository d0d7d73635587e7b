"""Quantize a model, or replay a plan, and report on it."""

import sys
import time
from dataclasses import asdict

from .._errors import UsageError
from .._quantize import apply_quantization_plan, quantize_with_report
from .._quantize.text import describe
from ._flags import Flags, model_operand, print_json


class _Progress:
    """One line that is rewritten on a terminal. A log gets a line only every few seconds."""

    def __init__(self) -> None:
        self._shown = time.monotonic()

    def __call__(self, step: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{step}", end="", file=sys.stderr, flush=True)
        elif step and time.monotonic() - self._shown > 5:
            self._shown = time.monotonic()
            print(step, file=sys.stderr, flush=True)


def main(flags: Flags) -> int:
    model = model_operand(flags.operands[0])
    if flags.output == "-":
        raise UsageError("quantize prints its report, so it cannot write the model to a pipe; give -o a file")
    if flags.plan:
        searching = ("data", "agree", "target", "goal", "measure", "schemes", "save_plan", "save_view", "json")
        if given := [name for name in searching if getattr(flags, name) not in (None, False, [])]:
            raise UsageError(f"--plan only replays decisions, so it takes no --{given[0].replace('_', '-')}")
        apply_quantization_plan(model, flags.plan).save(flags.output, external_data=flags.external_data or None)
        return 0
    progress = _Progress()
    try:
        result, report = quantize_with_report(
            model,
            flags.data or None,
            agree=flags.agree,
            target=flags.target or "portable",
            goal=flags.goal or "latency",
            measure=flags.measure,
            schemes=flags.schemes,
            seconds=flags.seconds,
            save_plan=flags.save_plan,
            save_view=flags.save_view,
            progress=progress,
        )
    finally:
        progress("")
    result.save(flags.output, external_data=flags.external_data or None)
    if flags.json:
        print_json(asdict(report))
    else:
        print(describe(report))
    return 0
