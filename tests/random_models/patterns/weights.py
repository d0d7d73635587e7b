"""Convolutions, pools and matrix products, with the scales, shifts and Pads that may fold into them."""

import numpy as np

from ..builder import F32, I8, U8, broadcast, inverse
from ..catalog import pattern


def _batch_normalization(b, x):
    scale, bias, mean = (b.weights(x.dtype, x.shape[1:2]) for _ in range(3))
    variance = b.const([b.pick(0.25, 1, 2, 4) for _ in range(x.shape[1])], x.dtype)
    return b.op("BatchNormalization", x, scale, bias, mean, variance, epsilon=b.pick(None, 0.5))


def _scales_and_shifts(b, x, channel_axis, count):
    channels = x.shape[channel_axis]
    for _ in range(count):
        if channel_axis == 1 and x.dtype.kind == "f" and b.chance(0.3):
            x = _batch_normalization(b, x)
            continue
        along = [channels, *[1] * (x.rank - channel_axis - 1)]
        last = [x.shape[-1] if isinstance(x.shape[-1], int) else 1]
        constant = b.weights(x.dtype, b.pick([], [1], along, along, [1] * channel_axis + along, last))
        kind = b.pick("Add", "Add", "Mul", "Mul", "Sub", "Div")
        x = b.sub(constant, x) if kind == "Sub" and b.chance(0.3) else b.binary(kind, x, constant)
    return x


def _spatial_pad(b, x, value):
    before, after = ([0, 0] + [b.pick(0, 1, 1) for _ in x.shape[2:]] for _ in range(2))
    if b.chance(0.1):
        after[-1] = b.pick(-1, 2, 3)
    mode = b.pick("reflect", "edge") if b.chance(0.1) else None
    return b.op(
        "Pad",
        x,
        pads=before + after,
        value=value,
        mode=mode,
        shape=x.shape[:2] + (None,) * (x.rank - 2),
    )


def _window(b, x):
    """A kernel that fits x, and the attributes that place it."""
    kernel = [1 if dim == 1 else b.pick(1, 2, 2, 2 if dim == 2 else 3) for dim in x.shape[2:]]
    padding = b.pick(
        {},
        {},
        {"pads": [b.rng.randrange(size) for size in kernel * 2]},
        {"auto_pad": b.pick("SAME_UPPER", "SAME_LOWER", "VALID", "NOTSET")},
    )
    return kernel, {"strides": b.pick(None, [b.pick(1, 2) for _ in kernel]), **padding}


def _convolve(b, x):
    groups = b.rng.choice([count for count in (1, 1, 2, x.shape[1]) if x.shape[1] % count == 0])
    kernel, placement = _window(b, x)
    made, kind = b.pick(1, 2, 3), b.pick("Conv", "Conv", "Conv", "ConvTranspose")
    front = [made * groups, x.shape[1] // groups] if kind == "Conv" else [x.shape[1], made]
    bias = b.weights(x.dtype, [made * groups]) if b.chance(0.5) else None
    if "auto_pad" not in placement and b.chance(0.1):
        placement["dilations"] = [2] * len(kernel)
    shape = (x.shape[0], made * groups, *[None] * len(kernel))
    return b.op(
        kind,
        x,
        b.weights(x.dtype, front + kernel),
        bias,
        group=groups,
        shape=shape,
        **placement,
    )


def _single(b, x):
    """ONNX Runtime has few of these operators in double precision."""
    return b.cast(x, F32) if x.dtype.itemsize == 8 else x


@pattern(floats=True, ranks=(3, 4, 4), static=(1,), layout=True, weight=8)
def convolution(b, x):
    x = _scales_and_shifts(b, _single(b, x), 1, b.pick(0, 0, 1, 2))
    x = _spatial_pad(b, x, b.pick(None, 0.0, 0.0, 1.0)) if b.chance(0.3) else x
    if b.chance(0.15):
        b.output(_convolve(b, x))
    return _scales_and_shifts(b, _convolve(b, x), 1, b.pick(0, 1, 1, 2, 3))


@pattern(floats=True, ranks=(3, 4, 4), static=(1,), layout=True, weight=3)
def pooling(b, x):
    x, kind = _single(b, x), b.pick("MaxPool", "AveragePool")
    kernel, placement = _window(b, x)
    x = b.op("Relu", x) if b.chance(0.3) else x
    x = _spatial_pad(b, x, b.pick(None, 0.0, -np.inf if kind == "MaxPool" else 0.0)) if b.chance(0.8) else x
    if kind == "AveragePool":
        placement["count_include_pad"] = b.pick(None, 0, 1)
    if b.opset >= 10 and b.chance(0.2):
        placement["ceil_mode"] = 1
    return b.op(
        kind,
        x,
        kernel_shape=kernel,
        shape=x.shape[:2] + (None,) * len(kernel),
        **placement,
    )


@pattern(floats=True, ranks=(3, 4), layout=True)
def global_pooling(b, x):
    return b.op(
        b.pick("GlobalAveragePool", "GlobalMaxPool"),
        _single(b, x),
        shape=x.shape[:2] + (1,) * (x.rank - 2),
    )


@pattern(floats=True, ranks=(2, 3, 4), static=(1,), keeps=True, layout=True)
def batch_normalization(b, x):
    return _scales_and_shifts(
        b,
        _batch_normalization(b, _scales_and_shifts(b, x, 1, b.pick(0, 1))),
        1,
        b.pick(0, 1),
    )


def _matmul(b, x, columns):
    return b.op(
        "MatMul",
        x,
        b.weights(x.dtype, [x.shape[-1], columns]),
        shape=x.resized(x.rank - 1, columns),
    )


@pattern(ranks=(1, 2, 2, 2, 3), static=(-1,), layout=True, weight=5)
def dense_layer(b, x):
    x = _matmul(b, _scales_and_shifts(b, x, x.rank - 1, b.pick(0, 0, 1)), b.pick(1, 2, 3))
    x = b.add(x, b.like(x, b.pick(x.shape, x.shape[-1:]))) if b.chance(0.15) else x
    x = _scales_and_shifts(b, x, x.rank - 1, b.pick(0, 1, 1, 2, 3))
    return _matmul(b, x, 2) if b.chance(0.15) else x


@pattern(ranks=(2, 3), static=(-1,))
def parallel_dense_layers(b, x):
    results = [b.add(_matmul(b, x, 2), b.weights(x.dtype, [2])) for _ in range(b.pick(2, 3))]
    b.output(*results[1:])
    return results[0]


@pattern(floats=True, ranks=(2,), static=(1,), layout=True, weight=3)
def gemm(b, x):
    x = _scales_and_shifts(b, x, 1, b.pick(0, 0, 1))
    (rows, inner), columns, flip_a, flip_b = (
        x.shape,
        b.pick(1, 2, 3),
        b.pick(0, 1),
        b.pick(0, 1),
    )
    shape = [columns, inner] if flip_b else [inner, columns]
    right = b.weights(x.dtype, shape) if b.chance(0.7) else b.transpose(b.input(x.dtype, shape[::-1]), [1, 0])
    full = [rows if isinstance(rows, int) else 1, columns]
    bias = b.weights(x.dtype, b.pick([], [columns], full, [full[0], 1])) if b.opset < 11 or b.chance(0.6) else None
    factors = {
        "alpha": b.pick(None, 0.5),
        "beta": b.pick(None, 2.0, 0.0),
        "transA": flip_a,
        "transB": flip_b,
    }
    result = b.op(
        "Gemm",
        b.transpose(x, [1, 0]) if flip_a else x,
        right,
        bias,
        shape=(rows, columns),
        **factors,
    )
    return _scales_and_shifts(b, result, 1, b.pick(0, 1, 2))


@pattern(floats=True, ranks=(2, 3, 4), layout=True, weight=2)
def product_of_activations(b, x):
    if x.shape[-1] is None:
        return x
    other = b.like(
        x,
        [*(dim or 1 for dim in x.shape[:-2]), 3, x.shape[-1]][b.pick(0, x.rank - 2) :],
    )
    other = b.transpose(other, [*range(other.rank - 2), other.rank - 1, other.rank - 2])
    return b.op(
        "MatMul",
        x,
        other,
        shape=(*broadcast(x.shape[:-2], other.shape[:-2]), x.shape[-2], 3),
    )


@pattern(floats=True, ranks=(2, 3, 4), static=(-1,), since=12, layout=True, weight=2)
def einsum(b, x):
    letters = "abcd"[: x.rank]
    free = b.permutation(x.rank)
    result, shape = letters[:-1] + "z", x.resized(x.rank - 1, 2)
    permuted = "".join(result[axis] for axis in free)
    equation, shape = b.pick(
        (f"{letters},{letters[-1]}z->{result}", shape),
        (f"{letters},{letters[-1]}z", shape),
        ("...y,yz->...z", shape),
        (f"{letters},{letters[-1]}z->{permuted}", [shape[axis] for axis in free]),
    )
    right = b.pick(b.weights, b.input)(x.dtype, [x.shape[-1], 2])
    return b.op("Einsum", x, right, equation=equation, shape=shape)


def _quantization(b, x, dtype):
    axis = b.rng.choice(x.static_axes()) if b.opset >= 13 and x.static_axes() and b.chance(0.6) else None
    shape = [] if axis is None else [x.shape[axis]]
    scale = b.const(
        np.reshape([b.pick(0.25, 0.5, 1) for _ in range(shape[0] if shape else 1)], shape),
        F32,
    )
    return (
        scale,
        b.weights(dtype, shape),
        None if axis is None else b.axis(axis, x.rank),
    )


@pattern(floats=True, jumps=True, since=10, ranks=(2, 3, 4), layout=True, weight=3)
def quantized(b, x):
    perm = b.permutation(x.rank)
    x = b.transpose(b.cast(x, F32), perm) if b.transposes else b.cast(x, F32)
    dtype = b.pick(I8, U8)
    scale, zero, axis = _quantization(b, x, dtype)
    for _ in range(b.pick(1, 2)):
        if b.chance(0.4):
            x = (
                b.op("Relu", x)
                if b.chance(0.5)
                else b.op("Clip", x, min=b.pick(0.0, -1.0, -200.0), max=b.pick(1.0, 300.0))
            )
        stored = b.op("QuantizeLinear", x, scale, zero, axis=axis, dtype=dtype)
        x = b.op("DequantizeLinear", stored, scale, zero, axis=axis, dtype=F32)
    return b.transpose(x, inverse(perm)) if b.transposes else x


@pattern(floats=True, since=10, ranks=(2, 3), static=(-1,), layout=True)
def quantized_weights(b, x):
    stored = b.weights(I8, [3, x.shape[-1]])
    scale, zero, axis = _quantization(b, stored, I8)
    weights = b.transpose(b.op("DequantizeLinear", stored, scale, zero, axis=axis, dtype=F32), [1, 0])
    return b.mul(b.op("MatMul", b.cast(x, F32), weights, shape=x.resized(x.rank - 1, 3)), 2)
