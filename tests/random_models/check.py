"""Holds the optimizer to its promises on one case."""

from typing import NamedTuple

import numpy as np
import onnx

from . import excuses, oracle
from .case import Case
from .worker import Stage, enter

PASSED, DROPPED = "passed", "dropped"
EXCUSES = (
    "not deterministic",
    "runtime is wrong",
    "ill-conditioned",
    "undefined",
    "breaks the standard",
    "no kernel",
    "not convertible",
)


class Verdict(NamedTuple):
    kind: str
    detail: str = ""
    fired: tuple = ()  # Names of rules.
    trial: int | None = None  # The feed that shows the fault.

    @property
    def failed(self):
        return self.kind not in (PASSED, DROPPED, *EXCUSES)


def run_onnxc(encoded, options):
    """The optimizer under test: the result's bytes, and the rules that fired."""
    import onnxc

    result, report = onnxc.optimize_with_report(onnxc.load(encoded), **options)
    return result.to_bytes(), tuple(sorted(report.fired))


def complete(case):
    """Run the original, give its outputs types, and keep the feeds that it accepts.

    Returns the finished case and the expected outputs, or a string saying why the model is of no use.
    """
    enter(Stage.ORIGINAL)
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    results = oracle.run(model.SerializeToString(), case.feeds)
    runs = [
        (feed, outputs) for feed, outputs in zip(case.feeds, results, strict=True) if not isinstance(outputs, Exception)
    ]
    if not runs:
        return str(results[0])
    types = [oracle.type_of(output) for output in runs[0][1]]
    if None in types:
        return "an output has no type"
    for output, seen in zip(model.graph.output, types, strict=True):
        if not output.HasField("type"):
            output.type.CopyFrom(seen)
    ranks = [getattr(output, "ndim", None) for output in runs[0][1]]
    feeds, expected = zip(
        *(run for run in runs if [getattr(o, "ndim", None) for o in run[1]] == ranks),
        strict=True,
    )
    return oracle.checker_error(model.SerializeToString()) or (
        Case(model, list(feeds), case.options),
        expected,
    )


def _interface(model):
    weights = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else set()
    inputs = [value for value in model.graph.input if value.name not in weights]
    return [[(v.name, v.type.tensor_type.elem_type) for v in side] for side in (inputs, model.graph.output)]


def _opset(model):
    return next(
        (entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")),
        None,
    )


def _structural_fault(case, result):
    if error := oracle.checker_error(result):
        return Verdict("invalid result", error)
    after = onnx.ModelProto.FromString(result)
    if _interface(after) != _interface(case.model):
        return Verdict("interface changed", f"{_interface(after)}, not {_interface(case.model)}")
    if _opset(after) not in (None, case.options.get("opset", _opset(case.model))):
        return Verdict("wrong opset", str(_opset(after)))
    return None


def _only_rounding(case, original, feed, want, optimizer, precision):
    """The difference goes away when no rewrite may round."""
    enter(Stage.OPTIMIZER)
    careful, _ = optimizer(original, case.options | {"exact": True})
    enter(Stage.RESULT)
    (got,) = oracle.run(careful, [feed])
    return not isinstance(got, Exception) and not oracle.difference(want, got, exact=False, precision=precision)


def _compare(case, expected, original, result, optimizer):
    enter(Stage.RESULT)
    exact, verdict = "exact" in case.options, Verdict(PASSED)
    for trial, (feed, want, got) in enumerate(zip(case.feeds, expected, oracle.run(result, case.feeds), strict=True)):
        if isinstance(got, Exception):
            kind = "no kernel" if excuses.lacks_random_kernels(case.options, got) else "result does not run"
            return Verdict(kind, str(got), trial=trial)
        if not oracle.difference(want, got, exact=exact):
            continue
        precision = excuses.coarsest_float(case.model)
        if not (detail := oracle.difference(want, got, exact=exact, precision=precision)):
            continue
        if excuses.not_deterministic(original, feed, want):
            verdict = Verdict("not deterministic", detail)
        elif excuses.runtime_is_wrong(original, result, feed, want, got, exact=exact, precision=precision) or (
            not exact and excuses.clips_either_way(original, want, got)
        ):
            verdict = Verdict("runtime is wrong", detail)
        elif excuses.undefined(original, feed, want, got):
            verdict = Verdict("undefined", detail)
        elif (
            not exact
            and any(
                explains(original, feed, want, got, precision=precision)
                for explains in (excuses.ill_conditioned, excuses.cancelled, excuses.overflowed)
            )
            and _only_rounding(case, original, feed, want, optimizer, precision)
        ):
            verdict = Verdict("ill-conditioned", detail)
        else:
            close = exact and not oracle.difference(want, got, exact=False, precision=precision)
            kind = "wrong shapes" if detail.startswith("shapes") else "not bit for bit" if close else "wrong values"
            return Verdict(kind, detail, trial=trial)
    return verdict


def check(case, optimizer=run_onnxc):
    verdict = _check_all_feeds(case, optimizer)
    if not verdict.failed:
        return verdict
    completed, _ = complete(case)
    original = completed.model.SerializeToString()
    with np.errstate(all="ignore"):
        lawful = [feed for feed in completed.feeds if not excuses.breaks_the_standard(original, feed)]
    if len(lawful) == len(completed.feeds):
        return verdict
    again = _check_all_feeds(Case(completed.model, lawful, case.options), optimizer) if lawful else Verdict(PASSED)
    return again._replace(trial=None) if again.failed else Verdict("breaks the standard", verdict.detail, verdict.fired)


def _check_all_feeds(case, optimizer):
    completed = complete(case)
    if isinstance(completed, str):
        return Verdict(DROPPED, completed)
    case, expected = completed
    original = case.model.SerializeToString()

    enter(Stage.OPTIMIZER)
    try:
        result, fired = optimizer(original, case.options)
        repeated, _ = optimizer(original, case.options)
        with np.errstate(all="ignore"):
            verdict = _structural_fault(case, result) or _compare(case, expected, original, result, optimizer)
        enter(Stage.OPTIMIZER)
        second, fired_again = (result, ()) if verdict.failed else optimizer(result, case.options)
    except Exception as error:  # Whatever the optimizer raises is a finding.
        cannot_convert = "opset" in case.options and " has no form in opset " in str(error)
        return Verdict("not convertible" if cannot_convert else "refused", f"{type(error).__name__}: {error}")
    if repeated != result:
        return Verdict("not repeatable", "two runs on one input gave different bytes", fired)
    if second != result:
        return Verdict(
            "second run changes it",
            f"the second run fired: {', '.join(fired_again) or 'no rule'}",
            fired,
        )
    return verdict._replace(fired=fired)
