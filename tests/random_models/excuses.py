"""Decides whether a difference is the optimizer's doing. Each excuse needs evidence from the original model."""

import ctypes

import numpy as np
import onnx

from . import oracle
from .graphs import graphs

_JITTERS = 16
_ULPS = 4
_M_PERTURB = -6


def coarsest_float(model):
    """A model that passes through a narrow type is only as precise as that type, whatever its outputs' is."""
    used = set()
    for graph in graphs(model.graph):
        used |= {value.type.tensor_type.elem_type for value in graph.input} | {t.data_type for t in graph.initializer}
        used |= {a.i if a.name == "to" else a.t.data_type for node in graph.node for a in node.attribute}
    return "float16" if onnx.TensorProto.FLOAT16 in used else "float32" if onnx.TensorProto.FLOAT in used else None


def not_deterministic(original, feed, want):
    """The original gives other results when run again: it draws random numbers, or reads memory that was never set."""
    # With glibc, M_PERTURB chooses the byte that fills new allocations.
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
    again = []
    for filler in (0x33, 0xBE, 0):
        mallopt(_M_PERTURB, filler)
        again += oracle.run(original, [feed])
    return any(isinstance(results, Exception) or oracle.difference(want, results, exact=True) for results in again)


def runtime_is_wrong(original, result, feed, want, *, exact, precision):
    """The reference implementation finds the two models equal, and ONNX Runtime wrong about the original."""
    before, after = (
        oracle.run_reference(original, feed),
        oracle.run_reference(result, feed),
    )
    if before is None or after is None or oracle.difference(before, after, exact=exact, precision=precision):
        return False
    # ONNX Runtime computes runs of float16 nodes in float32, so there even its last bits are its own.
    return oracle.difference(before, want, exact=exact and precision == "float16", precision=precision) is not None


def _jittered(rng, array, precision):
    if array.dtype.kind != "f":
        return array
    step = _ULPS * float(max(np.finfo(array.dtype).eps, np.finfo(precision or array.dtype).eps))
    return np.asarray(array * (1 + step * rng.uniform(-1, 1, array.shape)), array.dtype)


def ill_conditioned(original, feed, want, got, *, precision):
    """Each element that differs also leaves the tolerance when the original's inputs are off by a few last bits."""
    if oracle.layouts(want) != oracle.layouts(got):
        return False
    rng, expected = np.random.default_rng(0), oracle.tensors(want)

    def moved(results):
        pairs = zip(expected, oracle.tensors(results), strict=True)
        return np.concatenate([oracle.differing(a, b, exact=False, precision=precision).ravel() for a, b in pairs])

    unexplained = moved(got)
    feeds = [{name: _jittered(rng, array, precision) for name, array in feed.items()} for _ in range(_JITTERS)]
    for results in oracle.run(original, feeds):
        if not isinstance(results, Exception) and oracle.layouts(results) == oracle.layouts(want):
            unexplained &= ~moved(results)
    return not unexplained.any()
