"""Arithmetic whose rounding matters: epsilons, large offsets, narrow ranges and step functions.

Each pattern takes only its type and shape from x, and reads an input of its own, whose values `feeds.py` spreads.
"""

import numpy as np

from ..builder import BOOL, F16, F32, F64, I32, I64
from ..catalog import pattern

_DECIMALS = (10, 9, 3, 0.1, 0.3, 7, 255, 1.1)


def _layer(b, x):
    """Something that can take a scale or a shift into its weights, and whose sums are exact."""
    width = x.shape[-1]
    weights = b.const(np.eye(width) * b.pick(1, 0.5), x.dtype)
    if x.rank == 2 and b.chance(0.6):
        return b.op("Gemm", x, weights, b.const([b.pick(1, 0.25, 0.1)] * width, x.dtype))
    product = b.op("MatMul", x, weights)
    return b.add(product, [b.pick(1, 0.25)] * width) if b.chance(0.5) else product


def _start(b, x, stem):
    x = b.input(x.dtype, x.shape, stem)
    return _layer(b, x) if b.chance(0.4) else x


@pattern(floats=True, jumps=True, static=(-1,), weight=2)
def arithmetic_before_a_step(b, x):
    x = b.input(x.dtype, x.shape, "tens")
    for _ in range(b.pick(2, 2, 3, 4)):
        x = b.binary(b.pick("Mul", "Div", "Mul", "Div", "Add", "Sub"), x, b.rng.choice(_DECIMALS))
    x = b.pick(lambda: x, lambda: b.op("Abs", x), lambda: b.transpose(x, b.permutation(x.rank)))()
    return b.pick(
        lambda: b.op(b.pick("Floor", "Ceil"), x),
        lambda: b.cast(b.cast(x, b.pick(I32, I64)), x.dtype),
        lambda: b.cast(b.binary(b.pick("Less", "Greater"), x, b.pick(9, 27, 36, 3), BOOL), x.dtype),
    )()


@pattern(floats=True, jumps=True, static=(-1,))
def epsilon_before_a_pole(b, x):
    x = b.op("Tanh", b.input(x.dtype, x.shape, "saturated")) if x.dtype != F64 and b.chance(0.5) else x
    x = _layer(b, x) if b.chance(0.4) else b.add(x, 1)
    x = b.add(x, {F16: 1e-4, F32: b.pick(1e-8, 1e-6), F64: 1e-17}[x.dtype])
    return b.op(b.pick("Log", "Reciprocal"), x)


@pattern(floats=True, jumps=True, static=(-1,))
def rounding_by_a_large_term(b, x):
    large = 1.5 * 2 ** np.finfo(x.dtype).nmant
    return b.sub(b.add(_start(b, x, "x"), large), large)


@pattern(floats=True, jumps=True, static=(-1,))
def large_offset(b, x):
    x = b.input(F32, x.shape, "dates")
    x = b.div(b.sub(b.mul(x, 0.5) if b.chance(0.3) else x, 1.7e9), b.pick(1000, 3000))
    return b.pick(lambda: b.op("Clip", x, min=0.0, max=1.0), lambda: _layer(b, x), lambda: b.add(x, 0.3))()


@pattern(floats=True, jumps=True, ranks=(3, 4), static=(0, 1, 2), since=13)
def normalization_of_a_flat_image(b, x):
    x = b.input(F32, [dim if isinstance(dim, int) else 2 for dim in x.shape], "flat")
    rows = b.op("Reshape", x, b.const([0, 1, -1]), shape=(x.shape[0], 1, None))
    normal = b.op("InstanceNormalization", rows, b.const([1], F32), b.const([0], F32))
    return b.op("Reshape", normal, b.const(x.shape), shape=x.shape)


@pattern(floats=True, jumps=True, ranks=(2,), static=(0, 1))
def scale_near_the_limits_of_half(b, x):
    rows, width = x.shape
    x = b.input(F16, x.shape, b.pick("mixed", "tens"))
    weights = [[b.pick(8, 1, 1e-4) for _ in range(width)] for _ in range(width)]
    x = b.op("MatMul", x, b.const(weights, F16))
    if b.chance(0.5):
        x = b.op("MatMul", b.transpose(x, [1, 0]), b.mul(b.input(F16, (rows, 2)), 0.001), shape=(width, 2))
    return b.mul(x, b.pick(1000, 0.0005, 0.125))


@pattern(jumps=True, ranks=(1,), static=(0,), since=12)
def integers_that_wrap(b, x):
    x = b.input(b.pick(I32, I64), x.shape)
    large = 2 ** (8 * x.dtype.itemsize // 2 - 1)
    product = b.mul(b.mul(b.add(b.op("Abs", x), 2), large), large)
    return b.pick(lambda: b.div(b.div(product, large), large), lambda: b.binary("Max", product, 0))()
