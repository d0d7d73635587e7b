"""What exporters write for slice assignment, Conv1D, adaptive normalization and attention through torch.bmm."""

import numpy as np

from ..builder import I64
from ..catalog import pattern
from .elementwise import drop_axes, insert_axes, unary
from .indexing import concat
from .shapes import dimension, shape_of, vector


def _coordinates(b, x, axis, narrowed):
    """Some or all of the positions along one axis, as a list."""
    size = x.shape[axis]
    if narrowed and isinstance(size, int):
        first = b.rng.randrange(size)
        run = list(range(first, b.rng.randint(first + 1, size)))
        return b.const(b.pick(run, run, run[::-1], [first], [first - size], [index - size for index in run]))
    if isinstance(size, int) and b.chance(0.5):
        return b.const(np.arange(size))
    return b.op("Range", b.const(0), dimension(b, x, axis), b.const(1), dtype=I64, shape=[size])


def _assign(b, x, narrowed):
    depth = b.pick(x.rank, x.rank, b.rng.randint(1, x.rank))
    order = b.rng.sample(range(depth), depth) if b.chance(0.15) else range(depth)
    lines = [_coordinates(b, x, axis, axis in narrowed) for axis in range(depth)]
    grid = None
    for axis, place in enumerate(order):
        behind = list(range(1, depth - place))
        lines[axis] = insert_axes(b, lines[axis], behind) if behind else lines[axis]
        grid = b.add(grid, lines[axis]) if grid else lines[axis]
    spread = [b.op("Expand", line, shape_of(b, grid), shape=grid.shape) for line in lines]
    indices = concat(b, [insert_axes(b, line, [depth]) for line in spread], depth)
    updates = b.input(x.dtype, grid.shape + x.shape[depth:])
    return b.op("ScatterND", x, indices, updates, reduction="add" if b.opset >= 16 and b.chance(0.1) else None)


@pattern(since=11, keeps=True, weight=1.5)
def slice_assignment(b, x):
    if None in x.shape or 0 in x.shape:
        return x
    narrowed = [b.rng.randrange(x.rank) for _ in range(b.pick(0, 1, 1, 1, 2))]
    for _ in range(b.pick(1, 2, 3)):
        x = _assign(b, x, narrowed)
    return x


@pattern(floats=True, ranks=(3,), static=(1, 2))
def squeezed_convolution(b, x):
    unit, made = b.pick(2, 3), b.pick(1, 2, x.shape[2])
    wide = insert_axes(b, x, [unit])
    weights = b.weights(x.dtype, [made, x.shape[1], 1, 1])
    result = drop_axes(b, b.op("Conv", wide, weights, shape=wide.resized(1, made)), [unit])
    constant = b.weights(x.dtype, b.pick([], [made, 1], [1, made, 1], [x.shape[2]]))
    return b.binary(b.pick("Add", "Sub", "Mul", "Div"), result, constant)


@pattern(floats=True, ranks=(2,), static=(1,))
def modulation(b, x):
    bias = b.weights(x.dtype, [4]) if b.opset < 11 or b.chance(0.7) else None
    result = b.op("Gemm", x, b.weights(x.dtype, [x.shape[1], 4]), bias, beta=b.pick(None, 0.5), shape=x.resized(1, 4))
    unit = b.pick(None, 1, 2)
    result, axis = result if unit is None else insert_axes(b, result, [unit]), 2 if unit == 1 else 1
    halves = b.multi("Split", [result], [(x.dtype, result.resized(axis, 2))] * 2, axis=axis, split=[2, 2])
    shifted, other = b.rng.sample(halves, 2)
    return b.mul(b.binary(b.pick("Add", "Add", "Sub"), shifted, b.pick(1, [0.5, 2])), other)


@pattern(floats=True, since=10, ranks=(4,), static=(1, 2, 3))
def attention_over_merged_heads(b, x):
    batch, heads, rows, columns = x.shape
    values = b.input(x.dtype, b.pick(*[[batch, heads, columns, 2]] * 3, [batch, heads * columns, 2]))
    scores = b.op("Reshape", x, b.const([-1, rows, columns]), shape=(None, rows, columns))
    scores = b.pick(lambda: scores, lambda: b.mul(scores, 0.5), lambda: unary(b, scores))()
    weights = b.op("Softmax", scores, axis=b.axis(b.pick(2, 2, 2, 1, 0), 3))
    merged = b.op("Reshape", values, b.const([-1, columns, 2]), shape=(None, columns, 2))
    result = b.op("MatMul", weights, merged, shape=(None, rows, 2))
    return b.op("Reshape", result, vector(b, [dimension(b, x, 0), heads, rows, 2]), shape=x.resized(3, 2))
