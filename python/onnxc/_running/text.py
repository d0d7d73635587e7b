"""A verification in words."""

from __future__ import annotations

from collections.abc import Sequence

from .baseline import Trial, Verification
from .compare import Difference

_INPUTS_SHOWN = 4
_SKIPPED_SHOWN = 3


def printable(text: str) -> str:
    """Text from a model, made unable to break a line or drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _inputs(trial: Trial) -> str:
    shown = [f"{name} {text}" for name, text in trial.inputs.items()]
    more = [f"and {len(shown) - _INPUTS_SHOWN} more"] if len(shown) > _INPUTS_SHOWN else []
    return ", ".join(shown[:_INPUTS_SHOWN] + more) or "no inputs"


def _worst_by_output(verification: Verification) -> list[Difference]:
    compared = zip(*(trial.outputs for trial in verification.trials if trial.outputs), strict=True)
    return [max(same, key=lambda one: (one.problem is not None, one.largest_error)) for same in compared]


def failure_lines(verification: Verification) -> list[str]:
    trial = next(trial for trial in verification.trials if trial.failed)
    wrong = next((f"output '{one.name}': {one.problem}" for one in trial.outputs if one.problem), None)
    lines = [f"on {_inputs(trial)}", wrong or f"it does not run: {trial.error}"]
    return [printable(line) for line in lines]


def summary(verification: Verification) -> str:
    compared = [trial for trial in verification.trials if not trial.skipped]
    if not verification:
        return f"the models differ on {sum(trial.failed for trial in compared)} of {len(compared)} sets of inputs"
    largest = max((one.largest_error for one in _worst_by_output(verification)), default=0)
    sets = "1 set" if len(compared) == 1 else f"{len(compared)} sets"
    return f"the models agree on {sets} of inputs; the largest error is {largest:.3g}"


def report(verification: Verification) -> str:
    lines = []
    unshown = [trial for trial in verification.trials if trial.skipped][_SKIPPED_SHOWN:]
    for trial in (trial for trial in verification.trials if all(trial is not other for other in unshown)):
        lines.append(
            f"{'skipped' if trial.skipped else 'DIFFERS' if trial.failed else 'same':9}{printable(_inputs(trial))}"
        )
        if trial.skipped or trial.error:
            which = "first" if trial.skipped else "second"
            lines.append(f"{'':9}the {which} model does not run: {printable(trial.skipped or trial.error or '')[:200]}")
    if unshown:
        lines.append(f"skipped  {len(unshown)} more")
    if worst := _worst_by_output(verification):
        rows = [[one.name, f"{one.largest_error:.3g}", one.problem or ""] for one in worst]
        lines += ["", *table([["output", "largest error", ""], *rows])]
    if first := verification.first_divergence:
        lines += ["", printable(f"first to diverge: '{first.name}': {first.problem}")]
    return "\n".join([*lines, "", summary(verification)])
