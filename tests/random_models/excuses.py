"""Decides whether a difference is the optimizer's doing. Each excuse needs evidence from the original model."""

import ctypes
import re

import numpy as np
import onnx

from . import oracle
from .graphs import graphs
from .reference import run_reference

_JITTERS = 16
_ULPS = 4
_M_PERTURB = -6
# NumPy's words for parts that do not fit, an axis that is not there, a -1 beside a literal 0, and too large a window.
_MISFITS = re.compile(
    "except for the concatenation axis must match|must have same number of dimensions"
    "|all input arrays must have the same shape"
    "|axis -?\\d+ is out of bounds for array|cannot select an axis to squeeze|duplicate value in 'axis'"
    "|cannot reshape array of size 0|window shape cannot be larger"
)


def coarsest_float(model):
    """A model that passes through a narrow type is only as precise as that type, whatever its outputs' is."""
    used = set()
    for graph in graphs(model.graph):
        used |= {value.type.tensor_type.elem_type for value in graph.input} | {t.data_type for t in graph.initializer}
        used |= {a.i if a.name == "to" else a.t.data_type for node in graph.node for a in node.attribute}
    return "float16" if onnx.TensorProto.FLOAT16 in used else "float32" if onnx.TensorProto.FLOAT in used else None


def _nodes(encoded):
    model = onnx.ModelProto.FromString(encoded)
    return [node for root in (model.graph, *model.functions) for graph in graphs(root) for node in graph.node]


def _attribute(node, name):
    return next((attribute for attribute in node.attribute if attribute.name == name), None)


def breaks_the_standard(original, feed):
    """The reference implementation refuses operands that ONNX Runtime lets pass, as it does when they are empty."""
    error = run_reference(original, feed)
    while isinstance(error, Exception):
        if _MISFITS.search(str(error)):
            return True
        error = error.__cause__
    return False


def undefined(original, feed, want, got):
    """The standard gives no result here, so the runtime's own is an accident of its kernels."""
    nodes = _nodes(original)
    # Nor does it give the shape of what a Loop of no trips stacks.
    pairs = zip(oracle.tensors(want), oracle.tensors(got), strict=False)
    reshaped = [(a, b) for a, b in pairs if a.shape != b.shape]
    if reshaped and any(node.op_type == "Loop" and len(node.output) > len(node.input) - 2 for node in nodes):
        return all(a.ndim == b.ndim > 1 and a.size == b.size == 0 for a, b in reshaped)
    is_finite = all(np.isfinite(array).all() for array in feed.values() if array.dtype.kind == "f")
    return not is_finite and any(node.op_type == "MaxPool" for node in nodes)


def clips_either_way(original, want, got):
    """ONNX Runtime's float16 Clip takes an omitted bound for 65504 or for infinity, by the types of its neighbours."""
    if not any(node.op_type == "Clip" and sum(map(bool, node.input)) < 3 for node in _nodes(original)):
        return False
    top = np.finfo("float16").max
    clipped = [
        [np.clip(t, -top, top) if t.dtype == "float16" else t for t in oracle.tensors(run)] for run in (want, got)
    ]
    return not oracle.difference(*clipped, exact=False)


def lacks_random_kernels(options, error):
    """ONNX Runtime has no random operators from opset 22 on; converting to it warns of that."""
    return options.get("opset", 0) >= 22 and bool(
        re.search("(implementation|kernel) for (Random|Bernoulli)", str(error))
    )


def _largest_operand(original, feed, operators=None):
    """The largest finite float in a first operand of these operators, or of any."""
    model = onnx.ModelProto.FromString(original)
    readers = [node for node in model.graph.node if not operators or node.op_type in operators]
    del model.graph.output[:]
    names = {node.input[0] for node in readers if node.input and node.input[0]}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(names))
    (operands,) = oracle.run(model.SerializeToString(), [feed])
    floats = [] if isinstance(operands, Exception) else [t for t in oracle.tensors(operands) if t.dtype.kind == "f"]
    return max((np.abs(t[np.isfinite(t)]).max(initial=0) for t in floats), default=0)


def overflowed(original, feed, want, got, *, precision):
    """The original computes with numbers next to the largest float, and each element that differs overflows in one."""
    if oracle.layouts(want) != oracle.layouts(got) or _largest_operand(original, feed) < np.finfo("float32").max / 4:
        return False
    pairs = zip(oracle.tensors(want), oracle.tensors(got), strict=True)
    return not any(
        (oracle.differing(a, b, exact=False, precision=precision) & np.isfinite(a) & np.isfinite(b)).any()
        for a, b in pairs
    )


def cancelled(original, feed, want, got, *, precision):
    """The results are the small remainder of large numbers, and differ by no more than the last bits of those."""
    if oracle.layouts(want) != oracle.layouts(got):
        return False
    largest = _largest_operand(original, feed, ("Add", "Sub", "ReduceSum", "ReduceMean", "ReduceLogSumExp"))
    for a, b in zip(oracle.tensors(want), oracle.tensors(got), strict=True):
        wrong = oracle.differing(a, b, exact=False, precision=precision)
        if wrong.any() and not (
            a.dtype.kind == "f" and (np.abs(a - b)[wrong] <= _ULPS * np.finfo(precision or a.dtype).eps * largest).all()
        ):
            return False
    return True


def not_deterministic(original, feed, want):
    """The original gives other results when run again: it draws random numbers, or reads memory that was never set."""
    # ONNX Runtime seeds such an operator with its position in the graph.
    if any(node.op_type.startswith("Random") and not _attribute(node, "seed") for node in _nodes(original)):
        return True
    # With glibc, M_PERTURB chooses the byte that fills new allocations.
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
    again = []
    for filler in (0x33, 0xBE, 0):
        mallopt(_M_PERTURB, filler)
        again += oracle.run(original, [feed])
    return any(isinstance(results, Exception) or oracle.difference(want, results, exact=True) for results in again)


def runtime_is_wrong(original, result, feed, want, got, *, exact, precision):
    """The reference implementation finds the two models equal, and ONNX Runtime wrong about the original."""
    before, after = run_reference(original, feed), run_reference(result, feed)
    if isinstance(before, Exception) or isinstance(after, Exception):
        return False
    if oracle.difference(before, after, exact=exact, precision=precision):
        return False
    # ONNX Runtime computes runs of float16 nodes in float32, so there even its last bits are its own.
    if exact and precision == "float16":
        return any(oracle.difference(before, run, exact=True) for run in (want, got))
    return oracle.difference(before, want, exact=False, precision=precision) is not None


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
