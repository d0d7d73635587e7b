"""Standard operators as exporters write them out, in each of their usual spellings."""

import math

import numpy as np

from ..builder import BOOL, F32, INT_MAX, product
from ..catalog import pattern
from .reshaping import reshape, reshape_to_shape_of


def _product_of_three(b, *factors):
    first, second, third = b.rng.sample(factors, 3)
    return b.mul(b.mul(first, second), third)


def _square(b, x):
    return b.binary("Pow", x, 2) if b.chance(0.6) else b.mul(x, x)


def _over_root(b, x, variance):
    shifted = b.add(variance, b.pick(1e-5, 1e-2, 0.25))
    return b.pick(
        lambda: b.div(x, b.op("Sqrt", shifted)),
        lambda: b.div(x, b.op("Sqrt", shifted)),
        lambda: b.mul(x, b.op("Reciprocal", b.op("Sqrt", shifted))),
        lambda: b.mul(x, b.div(1, b.op("Sqrt", shifted))),
        lambda: b.mul(x, b.binary("Pow", shifted, -0.5)),
    )()


def _affine(b, x, shape):
    x = b.mul(x, b.weights(x.dtype, shape)) if b.chance(0.85) else x
    return b.add(x, b.weights(x.dtype, shape)) if b.chance(0.7) else x


def _trailing_axes(b, x):
    return [x.rank - 2, x.rank - 1] if x.rank - 2 in x.static_axes() and b.chance(0.2) else [x.rank - 1]


@pattern(floats=True, keeps=True, static=(-1,), ranks=(2, 3, 4), weight=3)
def layer_normalization(b, x):
    axes = _trailing_axes(b, x) if b.chance(0.85) else [b.rng.choice(x.static_axes())]
    mean = b.reduce("ReduceMean", x, axes)
    centred = b.sub(x, mean)
    variance = b.reduce("ReduceMean", _square(b, centred if b.chance(0.8) else b.sub(x, mean)), axes)
    shape = [x.shape[axis] if axis in axes else 1 for axis in range(axes[0], x.rank)]
    return _affine(b, _over_root(b, centred, variance), shape)


@pattern(floats=True, keeps=True, static=(-1,), ranks=(2, 3, 4), weight=2)
def rms_normalization(b, x):
    axes = _trailing_axes(b, x)
    wide = b.cast(x, F32) if b.chance(0.3) else x
    normal = _over_root(b, wide, b.reduce("ReduceMean", _square(b, wide), axes))
    return _affine(b, normal if wide is x else b.cast(normal, x.dtype), x.shape[axes[0] :])


@pattern(floats=True, keeps=True, static=(-1,), ranks=(2, 3), since=17, layout=True)
def standard_normalization(b, x):
    kind = b.pick(
        "LayerNormalization",
        "RMSNormalization" if b.opset >= 23 else "LayerNormalization",
    )
    scale = b.const(np.ones(x.shape[-1]), x.dtype) if b.chance(0.5) else b.weights(x.dtype, x.shape[-1:])
    bias = b.weights(x.dtype, x.shape[-1:]) if kind == "LayerNormalization" and b.chance(0.5) else None
    return _affine(b, b.op(kind, x, scale, bias, epsilon=0.01), x.shape[-1:])


@pattern(floats=True, keeps=True, static=(1,), ranks=(3, 4), weight=2)
def group_normalization(b, x):
    if 0 in x.shape:
        return x
    groups = b.rng.choice([count for count in (1, 2, 3) if x.shape[1] % count == 0])
    grouped = reshape(b, x, [0, groups, -1], (x.shape[0], groups, None))
    scale, bias = (b.const([n] * groups, x.dtype) if b.chance(0.8) else b.weights(x.dtype, [groups]) for n in (1, 0))
    normal = b.op("InstanceNormalization", grouped, scale, bias, epsilon=b.pick(None, 0.01))
    return _affine(b, reshape_to_shape_of(b, normal, x), [x.shape[1], *[1] * (x.rank - 2)])


@pattern(floats=True, keeps=True, since=9, weight=2)
def gelu_by_erf(b, x):
    scaled = b.div(x, math.sqrt(2)) if b.chance(0.6) else b.mul(x, math.sqrt(0.5))
    return _product_of_three(b, x, b.add(b.op("Erf", scaled), 1), 0.5)


@pattern(floats=True, keeps=True, weight=2)
def gelu_by_tanh(b, x):
    factor = math.sqrt(2 / math.pi)
    if b.chance(0.25):
        inner = _product_of_three(b, x, factor, b.add(_product_of_three(b, x, x, 0.044715), 1))
    else:
        cube = b.binary("Pow", x, 3) if b.chance(0.6) else b.mul(b.mul(x, x), x)
        inner = b.mul(b.add(x, b.mul(cube, 0.044715)), factor)
    return _product_of_three(b, x, b.add(b.op("Tanh", inner), 1), 0.5)


@pattern(floats=True, keeps=True, weight=3)
def hard_sigmoid_and_swish(b, x):
    form = b.pick("standard", "shift first", "shift first", "scale first")
    if form == "standard":
        gate = b.op("HardSigmoid", x, alpha=b.pick(1 / 6, 1 / 6, None), beta=b.pick(0.5, None))
    elif form == "scale first":
        gate = b.op("Clip", b.add(b.mul(x, b.pick(1 / 6, 0.2)), 0.5), min=0.0, max=1.0)
    else:
        clipped = b.op("Clip", b.add(x, 3), min=0.0, max=6.0)
        if b.chance(0.4):
            return b.div(b.mul(x, clipped), 6)
        gate = b.div(clipped, 6) if b.chance(0.5) else b.mul(clipped, 1 / 6)
    return b.mul(x, gate) if form == "standard" or b.chance(0.5) else gate


@pattern(floats=True, keeps=True)
def swish(b, x):
    if b.chance(0.2):
        return b.div(b.pick(1, x), b.add(b.op("Exp", b.op("Neg", x)), 1))
    return b.mul(x, b.op("Sigmoid", b.mul(x, 1.702) if b.chance(0.3) else x))


@pattern(floats=True, keeps=True)
def mish(b, x):
    soft = b.op("Softplus", x) if b.chance(0.7) else b.op("Log", b.add(b.op("Exp", x), 1))
    return b.mul(x, b.op("Tanh", soft))


@pattern(floats=True, keeps=True, since=9, static=(-1,), weight=3)
def leaky_relu(b, x):
    slope = b.const(b.pick(0.25, 0.25, 1.5, -0.5), x.dtype) if b.chance(0.6) else b.weights(x.dtype, x.shape[-1:])

    def select(comparison, *arms):
        return b.op("Where", b.binary(comparison, x, 0, BOOL), *arms, dtype=x.dtype)

    return b.pick(
        lambda: select(
            "GreaterOrEqual" if b.opset >= 12 and b.chance(0.5) else "Greater",
            x,
            b.mul(x, slope),
        ),
        lambda: select("Less", b.mul(x, slope), x),
        lambda: b.binary("Max", x, b.mul(x, slope)),
        lambda: b.add(b.op("Relu", x), b.mul(b.binary("Min", x, 0), slope)),
        lambda: b.add(b.binary("Max", x, 0), b.mul(b.binary("Min", x, 0), slope)),
        lambda: b.sub(b.op("Relu", x), b.mul(b.op("Relu", b.op("Neg", x)), slope)),
        lambda: b.add(b.op("Relu", x), b.mul(b.mul(b.sub(x, b.op("Abs", x)), slope), 0.5)),
        lambda: b.op("PRelu", x, slope),
    )()


@pattern(floats=True, keeps=True, weight=2)
def written_out_softmax(b, x):
    axes = [b.pick(x.rank - 1, b.rng.randrange(x.rank))]
    if b.chance(0.15):
        return b.op("Log", b.op("Softmax", x, axis=axes[0]))
    powers = b.op("Exp", b.sub(x, b.reduce("ReduceMax", x, axes)) if b.chance(0.7) else x)
    total = b.reduce("ReduceSum", powers, axes)
    return b.div(powers, total) if b.chance(0.8) else b.mul(powers, b.op("Reciprocal", total))


@pattern(floats=True)
def written_out_reduction(b, x):
    axes, keepdims = b.some(range(x.rank)), b.pick(0, 1)
    return b.pick(
        lambda: b.op("Sqrt", b.reduce("ReduceSum", _square(b, x), axes, keepdims)),
        lambda: b.reduce("ReduceSum", b.pick(_square(b, x), b.op("Abs", x)), axes, keepdims),
        lambda: b.op("Log", b.reduce("ReduceSum", b.op("Exp", x), axes, keepdims)),
        lambda: b.div(
            b.reduce("ReduceSum", x, axes, keepdims),
            product([x.shape[a] for a in axes if a in x.static_axes()]) or 1,
        ),
    )()


def _image(b, x, channels, scale=1):
    return b.input(
        x.dtype,
        [b.pick(1, 2, "A"), channels, b.pick(2, 3) * scale, b.pick(1, 2) * scale],
    )


@pattern(ranks=(4,), since=11, weight=2)
def depth_to_space(b, x):
    channels = b.pick(1, 2, 3)
    x = _image(b, x, channels * 4)
    batch, _, height, width = x.shape
    split, perm = b.pick(([2, 2, channels], [0, 3, 4, 1, 5, 2]), ([channels, 2, 2], [0, 1, 4, 2, 5, 3]))
    blocks = reshape(b, x, [b.pick(0, -1), *split, height, width], (batch, *split, height, width))
    tail = [channels, height * 2, width * 2]
    return reshape(b, b.transpose(blocks, perm), [b.pick(0, -1), *tail], (batch, *tail))


@pattern(ranks=(4,), since=11)
def space_to_depth(b, x):
    x = _image(b, x, b.pick(1, 2, 3), 2)
    batch, channels, height, width = x.shape
    split = [channels, height // 2, 2, width // 2, 2]
    blocks = b.transpose(
        reshape(b, x, [0, *split], (batch, *split)),
        b.pick([0, 3, 5, 1, 2, 4], [0, 1, 3, 5, 2, 4]),
    )
    tail = [channels * 4, height // 2, width // 2]
    return reshape(b, blocks, [0, *tail], (batch, *tail))


@pattern(floats=True, ranks=(4,), since=13, weight=2)
def rotary_embedding(b, x):
    batch, length, half = b.pick(1, 2, "A"), b.pick(3, "B"), b.pick(1, 2)
    x = b.input(x.dtype, [batch, 2, length, 2 * half])
    halves = [x.resized(3, half)] * 2
    if b.chance(0.3):
        low, high = b.multi(
            "Split",
            [x],
            [(x.dtype, shape) for shape in halves],
            axis=-1,
            split=[half, half],
        )
    else:
        bounds = ((0, half), (half, b.pick(2 * half, INT_MAX)))
        low, high = (b.op("Slice", x, starts=[s], ends=[e], axes=[b.axis(3, 4)], shape=halves[0]) for s, e in bounds)
    turned = b.op("Concat", b.op("Neg", high), low, axis=-1, shape=x.shape)
    angles = b.input(x.dtype, [b.pick(1, batch), length, half])
    # Tables whose two halves differ are no rotation.
    angles = b.op(
        "Concat",
        angles,
        angles if b.chance(0.85) else b.like(angles),
        axis=-1,
        shape=angles.resized(2, 2 * half),
    )
    shape = (angles.shape[0], 1, *angles.shape[1:])
    cos, sin = (b.op("Unsqueeze", b.op(kind, angles), axes=[1], shape=shape) for kind in ("Cos", "Sin"))
    return b.add(b.mul(x, cos), b.mul(turned, sin))


def _heads(b, dtype, batch, length, count, perm):
    packed = b.input(dtype, [batch, length, count * 4])
    return b.transpose(reshape(b, packed, [0, 0, count, 4], (batch, length, count, 4)), perm)


def _repeat_heads(b, x):
    batch, count, length, width = x.shape
    copies = b.op("Expand", b.op("Unsqueeze", x, axes=[2]), b.const([1, 1, 2, 1, 1]))
    target = [-1, count * 2, length, width] if isinstance(length, int) else [0, count * 2, -1, width]
    return reshape(b, copies, target, (batch, count * 2, length, width))


def _masked(b, scores):
    batch, heads, queries, keys = scores.shape
    shape = b.pick(
        [batch, 1, 1, keys],
        [batch, 1, queries, keys],
        [queries, keys],
        [1, heads, queries, keys],
        [keys],
    )
    if b.chance(0.6):
        return b.add(scores, b.input(scores.dtype, shape))
    hidden = b.const(b.pick(-np.inf, np.finfo(scores.dtype).min, -1e4), scores.dtype)
    if b.chance(0.5):
        return b.add(
            scores,
            b.op(
                "Where",
                b.input(BOOL, shape),
                b.const(0, scores.dtype),
                hidden,
                dtype=scores.dtype,
            ),
        )
    return b.op(
        "Where",
        b.input(BOOL, shape),
        scores,
        hidden,
        dtype=scores.dtype,
        shape=scores.shape,
    )


@pattern(floats=True, ranks=(4,), since=13, weight=4)
def attention(b, x):
    batch, queries, heads = b.pick(1, 2, "A"), b.pick(3, "B"), b.pick(2, 4)
    keys, shared = b.pick(queries, 2, "C"), b.chance(0.2)
    query = _heads(b, x.dtype, batch, queries, heads, [0, 2, 1, 3])
    key, value = (_heads(b, x.dtype, batch, keys, heads // 2 if shared else heads, [0, 2, 1, 3]) for _ in range(2))
    if shared:
        key, value = _repeat_heads(b, key), _repeat_heads(b, value)
    key = b.transpose(key, [0, 1, 3, 2])
    scaling = b.pick("query", "both", "scores", "scores", "none")
    query = b.mul(query, b.pick(0.5, 0.5, -0.5)) if scaling in ("query", "both") else query
    key = b.mul(key, 0.75) if scaling == "both" else key
    scores = b.op("MatMul", query, key, shape=(batch, heads, queries, keys))
    scores = b.binary(b.pick("Div", "Mul"), scores, 2) if scaling == "scores" else scores
    shares = b.op("Softmax", _masked(b, scores) if b.chance(0.6) else scores, axis=b.pick(-1, 3))
    if b.chance(0.2):
        shares = b.op("Where", b.op("IsNaN", shares), b.const(0, x.dtype), shares)
    result = b.op("MatMul", shares, value, shape=query.shape)
    if b.chance(0.3):
        return result
    return reshape(
        b,
        b.transpose(result, [0, 2, 1, 3]),
        [0, 0, heads * 4],
        (batch, queries, heads * 4),
    )
