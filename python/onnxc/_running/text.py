"""A verification in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .compare import Difference
from .verification import Layer, Trial, Verification

_INPUTS_SHOWN = 4
_SKIPPED_SHOWN = 3
_TRIALS_SHOWN = 10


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
    return (f"{trial.sample}: " if trial.sample else "") + (", ".join(shown[:_INPUTS_SHOWN] + more) or "no inputs")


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
    sets = "1 set" if len(compared) == 1 else f"{len(compared)} sets"
    if failed := sum(trial.failed for trial in compared):
        return f"the models differ on {failed} of {len(compared)} sets of inputs"
    if verification.agreements:
        lowest = min(agreement.mean for agreement in verification.agreements)
        verdict = "agree" if verification else "differ"
        needed = verification.required_agreement
        return f"the models {verdict} on {sets} of inputs: the lowest score is {lowest:.5g}, and {needed:g} is needed"
    largest = max((one.largest_error for one in _worst_by_output(verification)), default=0)
    return f"the models agree on {sets} of inputs; the largest error is {largest:.3g}"


def untested_note(verification: Verification) -> list[str]:
    names = ", ".join(f"'{name}'" for name in verification.untested)
    note = f"note: these inputs do not test {names}, as the values were empty, NaN or always the same; try other --data"
    return [printable(note)] if names else []


def _trial_lines(verification: Verification) -> list[str]:
    lines: list[str] = []
    counts: Counter[str] = Counter()
    for trial in verification.trials:
        state = (
            "skipped" if trial.skipped else "DIFFERS" if trial.failed else "ran" if verification.agreements else "same"
        )
        counts[state] += 1
        if counts[state] > (_SKIPPED_SHOWN if trial.skipped else _TRIALS_SHOWN):
            continue
        lines.append(f"{state:9}{printable(_inputs(trial))}")
        if trial.skipped or trial.error:
            which = "first" if trial.skipped else "second"
            lines.append(f"{'':9}the {which} model does not run: {printable(trial.skipped or trial.error or '')[:200]}")
    for state, count in counts.items():
        if (more := count - (_SKIPPED_SHOWN if state == "skipped" else _TRIALS_SHOWN)) > 0:
            lines.append(f"{state:9}{more} more")
    return lines


def _layer_lines(layers: Sequence[Layer]) -> list[str]:
    def row(one: Layer) -> list[str]:
        state = "reaches an output" if one.reaches_output else "differs, to no effect" if one.problem else ""
        errors = [f"{one.largest_error:.3g}", f"{one.relative_error:.3g}"]
        return [one.op_type, *errors, state, one.name + (f" = {one.partner}" if one.partner != one.name else "")]

    return table([["operator", "largest error", "relative error", "", "value"], *map(row, layers)])


def _divergence_lines(first: Layer) -> list[str]:
    problem = first.problem or f"its relative error is {first.relative_error:.3g}"
    renamed = f", called '{first.partner}' in the second model" if first.partner != first.name else ""
    lines = [f"first to diverge: '{first.name}': {problem}", f"note: it is the result of a {first.op_type}{renamed}"]
    lines += [f"note: that node's weight '{name}' holds other numbers there" for name in first.changed_weights]
    return [printable(line) for line in lines]


def report(verification: Verification, *, layers: bool = True) -> str:
    parts = [_trial_lines(verification)]
    if layers and verification.layers:
        parts.append(_layer_lines(verification.layers))
    if worst := _worst_by_output(verification):
        rows = [[one.name, f"{one.largest_error:.3g}", one.problem or ""] for one in worst]
        parts.append(table([["output", "largest error", ""], *rows]))
    if verification.agreements:
        rows = [[one.output or "(all)", one.measure, f"{one.mean:.5g}"] for one in verification.agreements]
        parts.append(table([["output", "measure", "score"], *rows]))
    if verification.first_divergence:
        parts.append(_divergence_lines(verification.first_divergence))
    parts.append([summary(verification), *untested_note(verification)])
    return "\n\n".join("\n".join(lines) for lines in parts)
