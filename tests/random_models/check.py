"""Holds a command to its promises on one case."""

from typing import NamedTuple

import numpy as np
import onnx

from . import evidence, oracle
from .case import Case
from .feeds import differing_sizes
from .reference import is_misfit, on_reference, run_reference
from .worker import Stage, enter

PASSED, DROPPED = "passed", "dropped"
# A command may refuse where it cannot make the right result. That is counted apart, as is each kind of evidence.
DECLINED = "declined"
EXCUSES = (DECLINED, *evidence.KINDS)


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


def structural_fault(case, result):
    if error := oracle.checker_error(result):
        return Verdict("invalid result", error)
    after = onnx.ModelProto.FromString(result)
    if _interface(after) != _interface(case.model):
        return Verdict("interface changed", f"{_interface(after)}, not {_interface(case.model)}")
    # A target's opsets start at 7.
    raised = 7 if "target" in case.options and _opset(case.model) == 6 else None
    if _opset(after) not in (None, raised, case.options.get("opset", _opset(case.model))):
        return Verdict("wrong opset", str(_opset(after)))
    return None


def _compare_run(original, feed, want, got, *, exact, precision, result):
    facts = evidence.Evidence(original, feed, want, exact=exact, precision=precision, result=result)
    if facts.breaks_the_standard():
        return Verdict(DROPPED, "the inputs break the standard")
    if isinstance(got, Exception):
        # `want` comes from a run before the outputs were given their ranks.
        if isinstance(oracle.run(original, [feed])[0], Exception):
            return Verdict(DROPPED, "the original runs only while the ranks of its outputs are unknown")
        return Verdict("result does not run", str(got))
    if len(oracle.tensors(want)) != len(oracle.tensors(got)):
        return Verdict("wrong shapes", oracle.difference(want, got, exact=exact))
    verdict = Verdict(PASSED)
    for place, (a, b) in enumerate(zip(oracle.tensors(want), oracle.tensors(got), strict=True)):
        alike = oracle.same_layout(a, b)
        wrong = oracle.differing(a, b, exact=exact, precision=precision) if alike else np.array(True)
        for kind, explains in evidence.KINDS.items():
            explained = wrong.any() and explains(facts, place, b)
            left = wrong & ~np.asarray(explained if alike else np.all(explained))
            verdict, wrong = (verdict if np.array_equal(left, wrong) else Verdict(kind)), left
        if wrong.any() and not alike:
            return Verdict("wrong shapes", f"output {place} is {b.dtype}{list(b.shape)}, not {a.dtype}{list(a.shape)}")
        if wrong.any():
            far = (wrong & oracle.differing(a, b, exact=False, precision=precision)).any()
            detail = f"output {place} holds {b[wrong][0]}, not {a[wrong][0]}"
            return Verdict("wrong values" if far else "not bit for bit", detail)
    return verdict


def compare(case, expected, actual, result, *, exact=False, precision=None):
    """Judge `actual`, the outputs or the error for each feed of a completed case, against the original's.

    `precision` names the coarsest float type in use, if the command brings in one that the model does not have.
    `result(feed)` runs on the reference what gave `actual`.
    """
    verdict = Verdict(PASSED)
    for trial, (feed, want, got) in enumerate(zip(case.feeds, expected, actual, strict=True)):
        with np.errstate(all="ignore"):
            if not isinstance(got, Exception) and not oracle.difference(want, got, exact=exact):
                continue
            precision = precision or oracle.coarsest_float(case.model)
            if not isinstance(got, Exception) and not oracle.difference(want, got, exact=exact, precision=precision):
                continue
            found = _compare_run(
                case.model.SerializeToString(), feed, want, got, exact=exact, precision=precision, result=result
            )
        if found.failed:
            return found._replace(trial=trial)
        verdict = verdict if found.kind in (PASSED, DROPPED) else found
    return verdict


def without_feeds_that_break_the_standard(case):
    original = case.model.SerializeToString()
    with np.errstate(all="ignore"):
        return case._replace(feeds=[feed for feed in case.feeds if not is_misfit(run_reference(original, feed))])


def breaks_the_standard(case):
    """Whether it does so on every feed."""
    return not without_feeds_that_break_the_standard(case).feeds


def _run_result(case, result):
    """ONNX Runtime plans its buffers by dimension names, and `opt` lets sizes that it broadcasts keep theirs.

    So a feed that gives 1 and another size to one name may fail by that plan alone, and is then run without it. So may
    any two sizes in the Casts that the runtime itself puts after float16 inputs, for which a model can declare nothing.
    """
    runs = oracle.run(result, case.feeds)
    for place, (feed, run) in enumerate(zip(case.feeds, runs, strict=True)):
        misplanned = isinstance(run, Exception) and "attempting to re-use buffer" in str(run)
        is_own_cast = misplanned and any(f"'InsertedPrecisionFreeCast_{name}'" in str(run) for name in feed)
        if misplanned and any(1 in sizes or is_own_cast for sizes in differing_sizes(case.model, feed)):
            (runs[place],) = oracle.run(result, [feed], reuses_buffers=False)
    return runs


def _check_malformed(case, rewrite):
    """A model that does not run must be refused, or stay as acceptable to ONNX's inference as it was."""
    original = case.model.SerializeToString()
    if rewrite is not run_onnxc or oracle.inference_error(original):
        return None
    enter(Stage.OPTIMIZER)
    try:
        result, fired = rewrite(original, case.options)
    except Exception as error:
        return Verdict("refused", str(error)) if "a bug in onnxc" in str(error) else None
    # The original's outputs have no types, so the inference had nothing to contradict there.
    after = onnx.ModelProto.FromString(result)
    for output in after.graph.output:
        output.ClearField("type")
    error = oracle.inference_error(after.SerializeToString())
    return error and Verdict("malformed model becomes invalid", error, fired)


def check(case, rewrite=run_onnxc):
    """For a command that keeps a model's interface. `rewrite(bytes, options)` gives bytes, and the rules that fired."""
    completed = complete(case)
    if isinstance(completed, str):
        return _check_malformed(case, rewrite) or Verdict(DROPPED, completed)
    case, expected = completed
    original = case.model.SerializeToString()
    enter(Stage.OPTIMIZER)
    try:
        result, fired = rewrite(original, case.options)
        repeated, _ = rewrite(original, case.options)
    except Exception as error:  # Whatever the command raises is a finding.
        if breaks_the_standard(case):
            return Verdict(DECLINED, str(error))
        converts = "opset" in case.options or ("target" in case.options and _opset(case.model) == 6)
        cannot_convert = converts and " has no form in opset " in str(error)
        return Verdict(DECLINED if cannot_convert else "refused", f"{type(error).__name__}: {error}")
    if repeated != result:
        return Verdict("not repeatable", "two runs on one input gave different bytes", fired)
    enter(Stage.RESULT)
    exact = "exact" in case.options
    verdict = structural_fault(case, result) or compare(
        case, expected, _run_result(case, result), on_reference(result), exact=exact
    )
    enter(Stage.OPTIMIZER)
    try:
        second, fired_again = (result, ()) if verdict.failed else rewrite(result, case.options)
    except Exception as error:
        return Verdict("refuses its result", f"{type(error).__name__}: {error}", fired)
    if second != result:
        return Verdict("second run changes it", f"the second run fired: {', '.join(fired_again) or 'no rule'}", fired)
    return verdict._replace(fired=fired)
