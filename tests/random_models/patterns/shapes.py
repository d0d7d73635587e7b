"""Shapes computed at run time, as PyTorch's and TensorFlow's exporters write them, and what reads them."""

import numpy as np

from ..builder import BOOL, F32, I32, I64, INT_MAX, broadcast, product, tensor
from ..catalog import pattern
from .elementwise import drop_axes, insert_axes, unary
from .indexing import concat, cut, gather


def shape_of(b, x):
    return b.op("Shape", x, dtype=I64, shape=[x.rank])


def dimension(b, x, axis):
    """One dimension of x, as a scalar."""
    form = b.pick(
        "gather",
        "gather",
        "slice",
        "through int32",
        "range" if b.opset >= 15 else "gather",
    )
    if form == "range":
        return drop_axes(
            b,
            b.op(
                "Shape",
                x,
                start=b.axis(axis, x.rank),
                end=axis + 1,
                dtype=I64,
                shape=[1],
            ),
            [0],
        )
    if form == "gather":
        return gather(b, shape_of(b, x), 0, b.axis(axis, x.rank))
    if form == "slice":
        return drop_axes(b, cut(b, shape_of(b, x), 0, axis, axis + 1), [0])
    return b.cast(drop_axes(b, cut(b, b.cast(shape_of(b, x), I32), 0, axis, axis + 1), [0]), I64)


def vector(b, entries):
    def piece(entry):
        if isinstance(entry, int):
            return b.const([entry])
        return (
            insert_axes(b, entry, [0]) if b.chance(0.8) else b.op("Reshape", entry, b.const([b.pick(1, -1)]), shape=[1])
        )

    return concat(b, [piece(entry) for entry in entries], 0)


def _entry(b, x, axis):
    return x.shape[axis] if isinstance(x.shape[axis], int) and b.chance(0.5) else dimension(b, x, axis)


def _arithmetic(b, x):
    """An expression in x's dimensions. It may be negative, where Div and Mod round in different ways."""
    value = dimension(b, x, b.rng.randrange(x.rank))
    for _ in range(b.pick(1, 2, 3)):
        kind = b.pick(
            "Add",
            "Sub",
            "Sub",
            "Mul",
            "Div",
            "Mod",
            *["Max", "Min"] * (b.opset >= 12),
            "Neg",
            "Abs",
            "float",
        )
        if kind in ("Neg", "Abs"):
            value = b.op(kind, value)
        elif kind == "float":
            scaled = b.binary(b.pick("Mul", "Div"), b.cast(value, F32), b.pick(2, 0.5, 1.5))
            value = b.cast(b.op(b.pick("Floor", "Ceil", "Identity"), scaled), I64)
        elif kind in ("Div", "Mod") or b.chance(0.6):
            value = b.binary(kind, value, b.pick(1, 2, 2, 3, -2))
        else:
            value = b.binary(kind, value, dimension(b, x, b.rng.randrange(x.rank)))
    return value


@pattern(since=10, weight=7)
def computed_reshape(b, x):
    source, x = x, b.pick(x, unary(b, x))
    order = b.rng.sample(range(x.rank), x.rank) if b.chance(0.2) else range(x.rank)
    entries, shape = (
        [_entry(b, source, axis) for axis in order],
        [x.shape[axis] for axis in order],
    )
    change, axis = (
        b.pick("none", "merge", "merge", "split", "unit"),
        b.rng.randrange(x.rank),
    )
    if change == "merge" and axis + 1 < x.rank:
        pair = [b.const(entry) if isinstance(entry, int) else entry for entry in entries[axis : axis + 2]]
        entries[axis : axis + 2], shape[axis : axis + 2] = (
            [b.mul(*pair)],
            [product(shape[axis : axis + 2])],
        )
    elif change == "split" and shape[axis] in (2, 4, 6):
        half = shape[axis] // 2
        entries[axis : axis + 1] = [
            2,
            half if isinstance(entries[axis], int) else b.div(entries[axis], 2),
        ]
        shape[axis : axis + 1] = [2, half]
    elif change == "unit":
        entries.insert(axis, 1)
        shape.insert(axis, 1)
    inferred = b.chance(0.3)
    if inferred:
        entries[b.rng.randrange(len(entries))] = -1
    literal = b.opset >= 14 and b.chance(0.4)
    result = b.op("Reshape", x, vector(b, entries), allowzero=1 if literal else None, shape=shape)
    if b.chance(0.3):
        back = vector(b, [_entry(b, source, axis) for axis in range(source.rank)])
        return b.op("Reshape", unary(b, result), back, shape=source.shape)
    return result


@pattern(since=10, ranks=(2, 3, 4), weight=2)
def leading_dimensions_kept(b, x):
    keep = b.rng.randrange(1, x.rank)
    if b.opset >= 15 and b.chance(0.5):
        front = b.op("Shape", x, end=b.axis(keep, x.rank), dtype=I64, shape=[keep])
    else:
        front = cut(b, shape_of(b, x), 0, 0, b.axis(keep, x.rank))
    rest = b.const([-1]) if b.chance(0.6) else b.reduce("ReduceProd", cut(b, shape_of(b, x), 0, keep, INT_MAX), [0])
    return b.op(
        "Reshape",
        x,
        concat(b, [front, rest], 0),
        shape=(*x.shape[:keep], product(x.shape[keep:])),
    )


@pattern(since=11, weight=4)
def guarded_expand(b, x):
    """PyTorch's `expand`, where -1 keeps a dimension."""
    small = b.like(x, [b.pick(dim, 1) for dim in x.shape])
    kept = [small.shape[axis] == x.shape[axis] and b.chance(0.5) for axis in range(x.rank)]
    target = vector(b, [-1 if kept[axis] else _entry(b, x, axis) for axis in range(x.rank)])
    if any(kept) or b.chance(0.6):
        ones = b.op(
            "ConstantOfShape",
            shape_of(b, target),
            value=tensor(np.array([1])),
            shape=[x.rank],
        )
        target = b.op(
            "Where",
            b.binary("Equal", target, b.mul(ones, -1), BOOL),
            ones,
            target,
            dtype=I64,
        )
    result = b.op("Expand", small, target, shape=x.shape)
    return b.add(result, x) if b.chance(0.5) else result


@pattern(since=10, weight=4)
def computed_slice(b, x):
    axis = b.rng.randrange(x.rank)
    size = dimension(b, x, axis)
    if b.chance(0.3) and None not in x.shape:
        x = concat(b, [x, b.like(x, x.resized(axis, b.pick(2, "C")))], axis)
    start, end = b.pick(
        lambda: (0, size),
        lambda: (0, size),
        lambda: (size, INT_MAX),
        lambda: (b.op("Neg", size), INT_MAX),
        lambda: (0, b.sub(size, 1)),
        lambda: (b.sub(size, 1), size),
        lambda: (b.div(size, 2), b.pick(size, INT_MAX)),
        lambda: (0, _arithmetic(b, x)),
        lambda: (_arithmetic(b, x), size),
    )()
    result = b.op(
        "Slice",
        x,
        vector(b, [start]),
        vector(b, [end]),
        b.const([axis]),
        shape=x.resized(axis, None),
    )
    if b.chance(0.4):
        b.output(shape_of(b, result))
    return result


@pattern(since=11, weight=3)
def positions(b, x):
    axis = b.rng.randrange(x.rank)
    size = dimension(b, x, axis)
    if b.chance(0.25):
        steps = b.op(
            "Slice",
            b.const(range(8)),
            b.const([0]),
            vector(b, [size]),
            shape=[x.shape[axis]],
        )
    else:
        start = b.pick(b.const(0), b.const(0), dimension(b, x, 0))
        steps = b.op("Range", start, b.add(start, size), b.const(1), shape=[x.shape[axis]])
    if b.chance(0.3):
        return b.op("Gather", x, b.binary("Mod", steps, 8), axis=axis)
    if x.rank > 1:
        steps = insert_axes(b, steps, [other for other in range(x.rank) if other != axis])
    steps = b.op("Expand", steps, shape_of(b, x), shape=x.shape) if b.chance(0.4) else steps
    if b.opset >= 12 and b.chance(0.3):
        steps = b.binary(
            b.pick("GreaterOrEqual", "Less", "Greater"),
            steps,
            b.pick(0, 0, -1, size),
            BOOL,
        )
    return b.add(x, b.cast(steps, x.dtype))


@pattern(since=10, keeps=True, weight=4)
def shape_arithmetic(b, x):
    value = _arithmetic(b, x)
    if b.chance(0.4):
        value = b.binary(
            b.pick("Equal", "Less", "Greater"),
            value,
            b.pick(0, 1, -1, dimension(b, x, 0)),
            BOOL,
        )
    b.output(value)
    return b.add(x, b.cast(value, x.dtype))


@pattern(since=10, layout=True, keeps=True, ranks=(1, 2, 3, 4, 5), weight=5)
def shape_is_read(b, x):
    """Exposes what inference concluded about whatever came before."""
    b.output(
        b.pick(
            lambda: shape_of(b, x),
            lambda: shape_of(b, x),
            lambda: dimension(b, x, b.rng.randrange(x.rank)),
            lambda: b.op("Size", x, dtype=I64, shape=[]),
            lambda: vector(
                b,
                [dimension(b, x, b.rng.randrange(x.rank)) for _ in range(b.pick(2, 3))],
            ),
        )()
    )
    return x


@pattern(since=10, weight=2)
def shape_of_a_broadcast(b, x):
    other = b.input(x.dtype, [b.pick("A", "B", 1, None) for _ in range(b.rng.randint(1, x.rank))])
    total = b.add(x, other)
    source = b.pick(x, other, total)
    return b.op(
        "Expand",
        b.pick(x, total),
        shape_of(b, source),
        shape=[None] * len(broadcast(x.shape, other.shape)),
    )


@pattern(since=11, floats=True, layout=True, weight=1.5)
def computed_pad(b, x):
    """Pads one axis up to a multiple, as windowed attention does."""
    axis, multiple = b.rng.randrange(x.rank), b.pick(2, 3)
    missing = b.binary(
        "Mod",
        b.sub(multiple, b.binary("Mod", dimension(b, x, axis), multiple)),
        multiple,
    )
    pads = vector(b, [missing if place == x.rank + axis else 0 for place in range(2 * x.rank)])
    return b.op("Pad", x, pads, shape=x.resized(axis, None))


@pattern(since=10, layout=True)
def computed_tile(b, x):
    repeats = [b.pick(1, 1, dimension(b, x, 0)) if dim == 1 else 1 for dim in x.shape]
    return b.op(
        "Tile",
        x,
        vector(b, repeats),
        shape=[None if dim == 1 else dim for dim in x.shape],
    )


@pattern(since=13, floats=True, ranks=(4,), layout=True)
def computed_resize(b, x):
    factor = b.pick(1, 2)
    sizes = concat(
        b,
        [
            cut(b, shape_of(b, x), 0, 0, 2),
            b.mul(cut(b, shape_of(b, x), 0, 2, 4), factor),
        ],
        0,
    )
    return b.op(
        "Resize",
        x,
        None,
        None,
        sizes,
        mode=b.pick("nearest", "linear"),
        shape=(*x.shape[:2], None, None),
    )


@pattern(since=10, jumps=True)
def data_dependent_shape(b, x):
    first, second = (
        b.op("NonZero", b.cast(v, F32), dtype=I64, shape=(x.rank, None)) for v in (x, b.op("Abs", b.like(x)))
    )
    b.output(b.sub(dimension(b, first, 1), dimension(b, second, 1)))
    return first
