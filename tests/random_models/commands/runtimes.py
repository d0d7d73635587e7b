"""`onnxc opt`, plain or with --target, on the other runtimes: a model that was right there stays right."""

import functools
import warnings

import numpy as np

import onnxc
from onnxc._running.runner import RunFailure, Runner

from .. import oracle
from ..check import DECLINED, DROPPED, PASSED, Verdict, compare, complete
from ..reference import on_reference
from ..worker import Stage, enter

_runner = functools.cache(lambda runtime: Runner(runtime, timeout=20))


def options(rng, model):
    runtime = rng.choice(["openvino", "opencv", "tract"])
    return {"runtime": runtime, "target": rng.choice([runtime, "portable"])}


def _agree(expected, actual):
    """These runtimes may return a scalar as a vector, and a result in another type."""
    if not isinstance(expected, np.ndarray) or expected.size != np.size(actual):
        return False
    if expected.dtype.kind not in "fiub":
        return True
    a, b = expected.astype(np.float64).ravel(), np.asarray(actual, np.float64).ravel()
    error = 2e-2 if expected.dtype == np.float16 else 1e-3
    return np.allclose(a, b, rtol=error, atol=error * max(1, np.abs(a).max(initial=0)))


def _fault(runtime, encoded, trials):
    """Why the runtime does not give the expected outputs, or None."""
    try:
        with _runner(runtime).load(encoded) as session:
            results = [(expected, session.run(feed).values()) for feed, expected in trials]
    except RunFailure as failure:
        return str(failure)
    return None if all(all(map(_agree, expected, actual)) for expected, actual in results) else "wrong values"


def _is_ordinary(arrays):
    """The runtimes differ on empty tensors, NaN and huge numbers from one operator to the next."""
    return all(
        isinstance(a, np.ndarray) and a.size and (a.dtype.kind != "f" or (np.abs(a) < 1e4).all()) for a in arrays
    )


def check(case):
    completed = complete(case)
    if isinstance(completed, str):
        return Verdict(DROPPED, completed)
    case, expected = completed
    runtime, original = case.options["runtime"], case.model.SerializeToString()
    trials = [pair for pair in zip(case.feeds, expected, strict=True) if _is_ordinary([*pair[0].values(), *pair[1]])]
    was_right = bool(trials) and not _fault(runtime, original, trials)
    enter(Stage.OPTIMIZER)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model, report = onnxc.optimize_with_report(onnxc.load(original), target=case.options["target"])
    except onnxc.Error as error:
        return Verdict(f"refused for {runtime}" if was_right else DECLINED, str(error))
    result, fired = model.to_bytes(), tuple(sorted(report.fired))
    enter(Stage.RESULT)
    # A result for one runtime may use an operator that ONNX Runtime lacks.
    is_comparable = case.options["target"] == "portable" or onnxc.check(model, target="onnxruntime").ok
    verdict = Verdict(PASSED)
    if is_comparable:
        verdict = compare(case, expected, oracle.run(result, case.feeds), on_reference(result))
    if not verdict.failed and was_right and (fault := _fault(runtime, result, trials)):
        verdict = Verdict(f"worse on {runtime}", fault)
    return verdict._replace(fired=fired)
