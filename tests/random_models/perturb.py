"""Hooks that run a model on the reference with small changes, to find which values depend on them.

A hook is called for each node that runs, with the node, its implementation and its operands, and returns its results.
"""

import collections
import functools

import numpy as np
from onnx import TensorProto

# Correctly rounded, so that every runtime gives the same bits.
_PLAIN = {"Add", "Sub", "Mul", "Div", "Reciprocal", "Sqrt"}
# Runtimes approximate these, each in its own way.
_APPROXIMATED = {
    *("Exp", "Log", "Pow", "Sin", "Cos", "Tanh", "Erf", "Sigmoid", "Softplus", "Softsign", "Elu", "Selu", "Celu"),
    *("Gelu", "Mish", "Swish", "HardSigmoid", "HardSwish", "LeakyRelu", "PRelu", "ReduceProd"),
}
# These add terms in an order of their own, so their error follows the size of the terms, not that of the sum.
_SUMMING = {
    *("Sum", "Mean", "CumSum", "MatMul", "Gemm", "Einsum", "Conv", "ConvTranspose", "AveragePool", "GlobalAveragePool"),
    *("ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp"),
    *("BatchNormalization", "InstanceNormalization", "LayerNormalization", "GroupNormalization", "RMSNormalization"),
    *("Softmax", "LogSoftmax", "Attention", "RotaryEmbedding", "LSTM", "GRU", "RNN"),
}
_STEPS = {
    *("Floor", "Ceil", "Round", "Sign", "Mod", "Cast", "CastLike", "QuantizeLinear", "Range"),
    *("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"),
}
_EXTREMES = {"MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin"}


def _is_float(array):
    return isinstance(array, np.ndarray | np.generic) and array.dtype.kind == "f"


def _is_step(node, results):
    return node.op_type in _STEPS and not (node.op_type.startswith("Cast") and _is_float(results[0]))


class Recorder:
    """Changes nothing. It notes what each step function gave, and what the run met that has no single result."""

    def __init__(self):
        self.results = collections.defaultdict(list)
        self.draws_numbers = self.stacks_nothing = False

    def __call__(self, node, run, operands):
        results = run(*operands)
        if _is_step(node, results):
            self.results[node.output[0]].append(results)
        is_random = node.op_type.startswith("Random") or node.op_type in ("Bernoulli", "Multinomial")
        is_random |= node.op_type == "Dropout" and len(operands) == 3 and bool(operands[2])
        self.draws_numbers |= is_random and all(attribute.name != "seed" for attribute in node.attribute)
        if node.op_type == "Loop":
            self.stacks_nothing |= any(len(stack) == 0 for stack in results[len(operands) - 2 :])
        return results


class Noise:
    """Rounds differently wherever runtimes do.

    Given a Recorder, it also disturbs plain arithmetic, but makes each step function repeat its recorded result: a
    rewrite may round plain arithmetic differently, but not so that a step moves.
    """

    def __init__(self, rng, precision, recorder, ulps):
        self._rng, self._precision, self._recorder, self._ulps = rng, precision, recorder, ulps
        self._calls = collections.Counter()

    def __call__(self, node, run, operands):
        op_type = node.op_type
        results = run(*(map(self._noisy, operands) if op_type in _SUMMING else operands))
        interpolates = op_type == "Resize" and any(a.name == "mode" and a.s != b"nearest" for a in node.attribute)
        if op_type in _SUMMING or op_type in _APPROXIMATED or interpolates:
            return tuple(map(self._noisy, results))
        if self._recorder and op_type in _PLAIN:
            # Adding a large number may be meant to round, so the noise of a sum stays that of an ordinary one.
            return (self._noisy(results[0], 64 if op_type in ("Add", "Sub") else np.inf),)
        if self._recorder and _is_step(node, results):
            self._calls[node.output[0]] += 1
            return self._recorder.results[node.output[0]][self._calls[node.output[0]] - 1]
        return results

    def _noisy(self, array, largest=np.inf):
        if not _is_float(array):
            return array
        step = self._ulps * float(max(np.finfo(array.dtype).eps, np.finfo(self._precision or array.dtype).eps))
        size = np.minimum(np.nan_to_num(np.abs(array.astype(float)), posinf=0), largest)
        return np.asarray(array + size * step * self._rng.uniform(-1, 1, array.shape), array.dtype)


def _with_nan_giving(number, node, run, operands):
    """The standard does not say what an extreme, a sign or an integer is where a NaN goes in."""
    if node.op_type not in (*_EXTREMES, "QuantizeLinear", "ReduceLogSumExp", "Sign") or not _is_float(operands[0]):
        return run(*operands)
    data, *others = operands
    results = run(np.where(np.isnan(data), number, data).astype(data.dtype), *others)
    if node.op_type not in _EXTREMES:
        return results
    marks = np.isnan(data).astype(data.dtype)
    meets_nan = np.abs(run(-marks if node.op_type == "ReduceMin" else marks, *others)[0]) == 1
    return (np.where(meets_nan, number, results[0]).astype(data.dtype), *results[1:])


def _with_finite_pools(node, run, operands):
    """ONNX Runtime's MaxPool gives the lowest float for -inf. What follows then overflows, or does not."""
    results = run(*operands)
    if node.op_type not in ("MaxPool", "GlobalMaxPool") or not _is_float(results[0]):
        return results
    return (np.where(results[0] == -np.inf, -1000, results[0]).astype(results[0].dtype), *results[1:])


def _with_sigmoid_from_tanh(node, run, operands):
    """ONNX Runtime adds one half last, so that its Sigmoid's error stays that of one half however small the result."""
    results = run(*operands)
    return (results[0] + np.finfo(results[0].dtype).eps,) if node.op_type == "Sigmoid" else results


def _with_zero_weights_hiding(node, run, operands):
    """The standard does not say whether interpolation reads a neighbour whose weight is 0."""
    if node.op_type not in ("Resize", "Upsample") or not _is_float(operands[0]) or np.isfinite(operands[0]).all():
        return run(*operands)
    (sums,) = run(np.nan_to_num(operands[0].astype("f4"), nan=1e30, posinf=1e30, neginf=-1e30), *operands[1:])
    return (np.where(np.abs(sums) > 1e15, sums * np.inf, sums).astype(operands[0].dtype),)


def with_halves_as_floats(node, run, operands):
    """A runtime without float16 kernels keeps the extra precision from one node to the next, or does not."""
    if node.op_type == "Cast" and any(a.name == "to" and a.i == TensorProto.FLOAT16 for a in node.attribute):
        return (operands[0].astype("f4"),)
    return run(*(array.astype("f4") if _is_float(array) and array.dtype == "f2" else array for array in operands))


def _without_overflow(node, run, operands):
    """Whether arithmetic next to the largest float overflows on the way depends on the order of its steps."""

    def shrunk(array):
        is_wide = _is_float(array) and array.dtype != "f2"
        return np.where(np.abs(array) > np.finfo(array.dtype).max / 16, array / 2**20, array) if is_wide else array

    return run(*(map(shrunk, operands) if node.op_type in _SUMMING | _PLAIN else operands))


def _with_flat_empty_stacks(node, run, operands):
    """The standard gives no shape for what a Loop of no trips stacks."""
    results, carried = run(*operands), len(operands) - 2
    if node.op_type != "Loop":
        return results
    return (*results[:carried], *(s if len(s) else s.reshape([0] * s.ndim) for s in results[carried:]))


NAN_READINGS = [functools.partial(_with_nan_giving, number) for number in (-1000, 1000, np.nan)]
OTHER_ORDERS = [_without_overflow, _with_zero_weights_hiding]
OTHER_READINGS = [
    *NAN_READINGS,
    *OTHER_ORDERS,
    _with_finite_pools,
    _with_sigmoid_from_tanh,
    with_halves_as_floats,
    _with_flat_empty_stacks,
]
