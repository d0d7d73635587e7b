"""Quantize a model, or replay a plan, and report on it."""

import sys
import time
from dataclasses import asdict
from pathlib import Path

from .._errors import UsageError
from .._files import file_error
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


def _check_destinations(flags: Flags) -> None:
    taken = {Path(flags.operands[0]).resolve(): "the input", Path(flags.output).resolve(): "the output"}
    for flag, path in (("--save-plan", flags.save_plan), ("--save-view", flags.save_view)):
        if path and taken.setdefault(Path(path).resolve(), flag) != flag:
            raise UsageError(f"{flag} would overwrite {taken[Path(path).resolve()]}, {path}; give it another file")
    # The search takes minutes, so a file that cannot be written should not be found out after it.
    for path in filter(None, (flags.output, flags.save_plan, flags.save_view)):
        if not Path(path).parent.is_dir():
            raise file_error(path, "cannot write the file: its folder does not exist")


def main(flags: Flags) -> int:
    model = model_operand(flags.operands[0])
    if flags.output == "-":
        raise UsageError("quantize prints its report, so it cannot write the model to a pipe; give -o a file")
    _check_destinations(flags)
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
        print_json({"ok": True, **asdict(report)})
    else:
        print(describe(report))
    return 0
