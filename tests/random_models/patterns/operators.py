"""Operators that few rules name, but whose inferred shapes, folding and handling by the layout solver can be wrong."""

import numpy as np

from ..builder import F32, I64
from ..catalog import pattern
from .shapes import shape_of


def _shape_shown(b, x):
    if b.opset >= 10 and b.chance(0.5):
        b.output(shape_of(b, x))
    return x


@pattern(since=11, ranks=(2, 3), static=(0, 1, -1), layout=True)
def by_element(b, x):
    axis = b.rng.randrange(x.rank)
    shape = x.resized(axis, 1)
    indices = b.const(
        np.reshape([b.rng.randrange(-x.shape[axis], x.shape[axis]) for _ in range(np.prod(shape))], shape)
    )
    if b.chance(0.5):
        return _shape_shown(b, b.op("GatherElements", x, indices, axis=b.axis(axis, x.rank), shape=shape))
    return b.op("ScatterElements", x, indices, b.like(x, shape), axis=b.axis(axis, x.rank))


@pattern(since=11, ranks=(2, 3, 4), weight=0.5)
def gather_by_coordinates(b, x):
    depth = b.pick(1, 2)
    indices = b.const([[b.pick(0, -1) for _ in range(depth)] for _ in range(3)])
    return _shape_shown(b, b.op("GatherND", x, indices, shape=(3, *x.shape[depth:])))


@pattern(since=11, jumps=True, ranks=(1, 2), weight=0.5)
def one_hot(b, x):
    axis = b.rng.randint(0, x.rank)
    inputs, shape = [b.cast(x, I64), b.const(4), b.const([0, 1], F32)], (*x.shape[:axis], 4, *x.shape[axis:])
    return _shape_shown(b, b.op("OneHot", *inputs, axis=b.axis(axis, x.rank + 1), dtype=F32, shape=shape))


@pattern(floats=True, ranks=(3,), static=(2,), layout=True, weight=1.5)
def recurrent(b, x):
    x, (kind, gates) = b.cast(x, F32), b.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction, hidden = b.pick("forward", "reverse", "bidirectional"), 2
    ways = 2 if direction == "bidirectional" else 1
    weights = [b.weights(F32, [ways, gates * hidden, size]) for size in (x.shape[2], hidden)]
    bias = b.pick(None, b.const(np.zeros([ways, 2 * gates * hidden]), F32), b.weights(F32, [ways, 2 * gates * hidden]))
    start = None
    if b.opset >= 10 and b.chance(0.6):
        batch = b.op("Slice", shape_of(b, x), starts=[1], ends=[2])
        dims = b.op("Concat", b.const([ways]), batch, b.const([hidden]), axis=0)
        start = b.op("Expand", b.const(b.pick(0, 0, 0.5), F32), dims)
    results = [(F32, (x.shape[0], ways, x.shape[1], hidden)), (F32, (ways, x.shape[1], hidden))]
    every, last = b.multi(kind, [x, *weights, bias, None, start], results, direction=direction, hidden_size=hidden)
    if b.chance(0.3):
        return _shape_shown(b, last)
    joined = b.transpose(every, [0, 2, 1, 3])
    return b.op("Reshape", joined, b.const([0, 0, ways * hidden]), shape=(*x.shape[:2], ways * hidden))


@pattern(floats=True, ranks=(4,), static=(1,), since=11, layout=True, weight=0.5)
def channel_shuffle(b, x):
    if x.shape[1] % 4:
        return b.op("LRN", b.cast(x, F32), size=3)
    shape = (x.shape[0], x.shape[1] // 4, None, None)
    return _shape_shown(b, b.op("DepthToSpace", x, blocksize=2, mode=b.pick("DCR", "CRD"), shape=shape))


@pattern(floats=True, keeps=True, layout=True, ranks=(2, 3, 4), weight=0.5)
def norm_along_an_axis(b, x):
    axis = b.rng.randrange(x.rank)
    if b.chance(0.5):
        return b.op("LpNormalization", x, axis=b.axis(axis, x.rank), p=b.pick(1, 2))
    return b.div(x, b.op("Clip", b.reduce("ReduceL2", x, [axis]), min=1e-3))


@pattern(floats=True, since=17, ranks=(3,), static=(-1,))
def optional_outputs(b, x):
    x = b.cast(x, F32)
    if b.chance(0.5):
        results = b.multi("MaxPool", [x], [(F32, x.shape), (I64, x.shape)], kernel_shape=[1])
    else:
        statistics = (F32, x.resized(2, 1))
        results = b.multi(
            "LayerNormalization", [x, b.weights(F32, x.shape[2:])], [(F32, x.shape), statistics, statistics]
        )
    if b.chance(0.3):
        b.output(results[-1])
    return b.mul(results[0], 2)
