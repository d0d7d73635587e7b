"""Layers that the rules chosen for time look for, at sizes small enough to run quickly."""

import numpy as np

from ..builder import F32, I8, I32, I64, U8
from ..catalog import pattern
from .fusions import gelu_by_erf, gelu_by_tanh, layer_normalization, swish


def _activate(b, x):
    return b.pick(lambda b, v: b.op("Relu", v), lambda b, v: b.op("Tanh", v), swish, lambda _, v: v)(b, x)


def _layer(b, x, outputs, kernel, kind="Conv", **attributes):
    channels, groups = x.shape[1], attributes.get("group", 1)
    front = [outputs, channels // groups] if kind == "Conv" else [channels, outputs]
    bias = b.weights(x.dtype, [outputs]) if b.chance(0.6) else None
    shape = (x.shape[0], outputs, *[None] * len(kernel))
    return b.op(kind, x, b.weights(x.dtype, front + kernel), bias, shape=shape, **attributes)


def _often_bytes(b, x):
    return b.cast(b.input(U8, [dim or 1 for dim in x.shape]) if b.chance(0.6) else x, F32)


def _indices(b, x):
    """Some of them lie outside any table."""
    return b.input(b.pick(I32, I64), [dim or 2 for dim in x.shape[:2]])


@pattern(floats=True, since=11)
def one_hot_product(b, x):
    depth, indices = b.pick(2, 3, 5), _indices(b, x)
    if b.chance(0.6):
        column = b.op("Unsqueeze", indices, axes=[indices.rank], shape=(*indices.shape, 1))
        hot = b.cast(b.binary("Equal", column, np.arange(depth) + b.pick(0, 0, 0, 1), dtype=np.dtype(bool)), F32)
    else:
        levels = b.const(b.pick([0, 1], [0, 1], [-1, 1]), F32)
        hot = b.op("OneHot", b.cast(indices, I64), b.const(depth), levels, shape=(*indices.shape, depth), dtype=F32)
    result = b.op("MatMul", hot, b.weights(F32, [depth, 3]), shape=hot.resized(hot.rank - 1, 3))
    return _activate(b, b.add(result, b.weights(F32, b.pick([3], [1, 3]))) if b.chance(0.6) else result)


@pattern(floats=True, ranks=(3,), since=9)
def pooled_gelu(b, x):
    long = b.like(x, [x.shape[0] or 1, 2, b.pick(32, 33, 8)])
    result = b.pick(gelu_by_erf, gelu_by_tanh)(b, long)
    if b.chance(0.5):
        return b.op("GlobalMaxPool", result, shape=result.resized(2, 1))
    return b.reduce("ReduceMax", result, b.pick([2], [1, 2]), keepdims=b.pick(0, 1))


@pattern(floats=True, ranks=(3,), static=(-1,), weight=2)
def one_token_of_a_block(b, x):
    hidden = _activate(b, b.op("MatMul", x, b.weights(x.dtype, [x.shape[-1]] * 2)))
    result = b.add(hidden, x)
    result = layer_normalization(b, result) if b.chance(0.7) else result
    if b.chance(0.3):
        return result
    axis, index = b.pick(0, 1, 1, 1, 2), b.pick(0, -1)
    if b.chance(0.5):
        return b.op("Gather", result, b.const(index), axis=axis, shape=result.shape[:axis] + result.shape[axis + 1 :])
    bounds = {"starts": [index], "ends": [2**31 if index else 1], "axes": [axis]}
    return b.op("Slice", result, **bounds, shape=result.resized(axis, None))


def _upsample(b, x, factor):
    modes = b.pick(
        {},
        {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
        {"coordinate_transformation_mode": "asymmetric"},
    )
    operands = b.const([], F32), b.const([1, 1, factor, factor], F32)
    return b.op("Resize", x, *operands, **modes, shape=(*x.shape[:2], None, None))


@pattern(floats=True, ranks=(4,), static=(1,), since=11, weight=2)
def convolution_of_upsampled(b, x):
    x, factor = _often_bytes(b, x), b.pick(2, 2, 3, 4)
    image = _upsample(b, x, factor)
    if b.chance(0.5):
        other = (
            _upsample(b, b.op("Abs", _upsample(b, x, 2)), 2) if factor == 4 else b.op("Abs", _upsample(b, x, factor))
        )
        image = b.op("Concat", *b.rng.sample([image, other], 2), axis=1, shape=image.resized(1, 2 * x.shape[1]))
    return _layer(b, image, 2, [b.pick(2, 3), 3], pads=[b.pick(0, 1, 1, 2) for _ in range(4)])


@pattern(floats=True, ranks=(4,), static=(1,))
def two_transposed_convolutions(b, x):
    x = b.cast(x, F32)
    for outputs in (3, 1):
        kernel = [b.pick(2, 2, 3)] * 2
        x = _activate(b, _layer(b, x, outputs, kernel, "ConvTranspose", strides=b.pick(kernel, kernel, kernel, [1, 1])))
    return x


@pattern(floats=True, ranks=(4,), static=(1,), weight=2)
def inverted_bottleneck(b, x):
    channels = b.pick(8, 9, 10)
    x = _activate(b, _layer(b, b.cast(x, F32), channels, [1, 1]))
    if b.chance(0.5):
        x = b.add(b.mul(x, b.weights(F32, b.pick([], [channels, 1, 1]))), 0.5)
    if b.chance(0.7):
        x = _activate(b, _layer(b, x, channels, [3, 3], group=channels, pads=[1] * 4))
    return _layer(b, x, 2, [1, 1])


@pattern(floats=True, ranks=(3, 4), static=(1,), weight=2)
def long_kernels(b, x):
    x = _often_bytes(b, x)
    for _ in range(b.pick(1, 2)):
        taps, dilation, rows = b.pick(3, 4, 5, 7), b.pick(1, 1, 2), [b.pick(1, 3)] * (x.rank - 3)
        reach = (taps - 1) * dilation
        pads = [*(row // 2 for row in rows), reach // 2, *(row // 2 for row in rows), reach - reach // 2]
        layer = _layer(b, x, x.shape[1], [*rows, taps], pads=pads, dilations=[1] * len(rows) + [dilation])
        x = b.add(_activate(b, layer), x) if b.chance(0.5) else _activate(b, layer)
    return x


@pattern(floats=True, ranks=(3, 4), static=(1,), since=9, keeps=True)
def parametric_relu(b, x):
    slopes = b.weights(x.dtype, b.pick([1], [x.shape[1], *[1] * (x.rank - 2)]))
    return b.op("PRelu", x, slopes)


@pattern(floats=True, ranks=(3, 4), static=(1,), since=13, keeps=True)
def softmax_over_channels(b, x):
    return b.op("Softmax", x, axis=b.axis(1, x.rank))


@pattern(floats=True, ranks=(3,), static=(1,), since=13)
def convolution_by_quantized_weights(b, x):
    dims = [2, x.shape[1], 1]
    stored = b.const([[b.rng.randint(-9, 9) for _ in range(x.shape[1])] for _ in range(2)], I8)
    weights = b.op("DequantizeLinear", stored, b.const(b.pick(0.5, [0.5, 0.25]), F32), axis=0, dtype=F32)
    result = b.op("Conv", b.cast(x, F32), b.op("Reshape", weights, b.const(dims), shape=dims), shape=x.resized(1, 2))
    return b.binary(b.pick("Mul", "Add"), result, b.weights(F32, [2, 1]))
