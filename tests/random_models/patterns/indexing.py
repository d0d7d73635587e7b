"""Operators that select or join elements: Slice, Gather, Split, Concat, Pad and ScatterND."""

import numpy as np

from ..builder import I32, I64, INT_MAX
from ..catalog import pattern
from .elementwise import drop_axes, insert_axes, unary


def _sum(dims):
    return sum(dims) if all(isinstance(dim, int) for dim in dims) else None


def _bounds(b, dim):
    step = b.pick(1, 1, 1, 1, 2, -1, -1, -2) if b.opset >= 10 else 1
    if step < 0:
        return (
            b.pick(-1, -1, -2, 2, INT_MAX),
            b.pick(-INT_MAX, -INT_MAX - 1, -100, 0),
            step,
        )
    whole = dim if isinstance(dim, int) else 2**31 - 1
    return (
        b.pick(0, 0, 0, 1, 1, -2, -100),
        b.pick(INT_MAX, INT_MAX, whole, 100, -1, 2, 3, 1),
        step,
    )


def _length(dim, start, end, step):
    return len(range(dim)[start:end:step]) if isinstance(dim, int) else None


def _slice(b, x):
    axes = b.some(range(x.rank))[:2]
    starts, ends, steps = map(list, zip(*(_bounds(b, x.shape[axis]) for axis in axes), strict=True))
    shape = list(x.shape)
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        shape[axis] = _length(shape[axis], *bounds)
    spelled = None if axes == list(range(len(axes))) and b.chance(0.5) else b.axes(axes, x.rank)
    steps = None if set(steps) == {1} and (b.opset < 10 or b.chance(0.5)) else steps
    return b.op("Slice", x, starts=starts, ends=ends, axes=spelled, steps=steps, shape=shape)


def cut(b, x, axis, start, end):
    shape = x.resized(axis, _length(x.shape[axis], start, end, 1))
    return b.op("Slice", x, starts=[start], ends=[end], axes=[b.axis(axis, x.rank)], shape=shape)


def concat(b, parts, axis):
    shape = parts[0].resized(axis, _sum([part.shape[axis] for part in parts]))
    return b.op("Concat", *parts, axis=b.axis(axis, parts[0].rank), shape=shape)


def gather(b, x, axis, indices):
    shape = x.shape[:axis] + np.shape(indices) + x.shape[axis + 1 :]
    spelled = None if axis == 0 and b.chance(0.5) else b.axis(axis, x.rank)
    return b.op("Gather", x, b.const(indices, b.pick(I64, I64, I32)), axis=spelled, shape=shape)


def _sizes(b, total):
    edges = [
        0,
        *sorted(b.rng.sample(range(1, total), min(total - 1, b.pick(1, 1, 2)))),
        total,
    ]
    return np.diff(edges).tolist()


def _filled_axis(b, x):
    return b.rng.choice([axis for axis in x.static_axes() if x.shape[axis]])


def _split(b, x, axis):
    sizes = _sizes(b, x.shape[axis])
    amounts = {"split": sizes}
    if len(set(sizes)) == 1 and b.chance(0.6):
        amounts = {"num_outputs": len(sizes)} if b.opset >= 18 else {}
    spelled = None if axis == 0 and b.chance(0.5) else b.axis(axis, x.rank)
    return b.multi(
        "Split",
        [x],
        [(x.dtype, x.resized(axis, size)) for size in sizes],
        axis=spelled,
        **amounts,
    )


def _slices(b, x, axis):
    edges = np.cumsum([0, *_sizes(b, x.shape[axis])]).tolist()
    return [
        cut(b, x, axis, start, end)
        for start, end in zip(edges, [*edges[1:-1], b.pick(edges[-1], INT_MAX)], strict=False)
    ]


@pattern(ranks=(1, 2, 3, 4, 5), layout=True, weight=4)
def slice_chain(b, x):
    for _ in range(1 if b.transposes else b.pick(1, 2, 2, 3)):
        x = _slice(b, x)
    return x


@pattern(static=(-1,), layout=True, weight=4)
def taken_apart(b, x):
    axis = _filled_axis(b, x)
    parts = b.pick(_split, _split, _slices)(b, x, axis)
    fate = b.pick(
        "rejoined",
        "rejoined",
        "shuffled",
        "changed",
        "split again",
        "apart",
        "one used",
    )
    if fate == "shuffled":
        parts = b.rng.choices(parts, k=len(parts))
    elif fate == "changed":
        parts = [unary(b, part) for part in parts]
    elif fate == "split again":
        parts = [*_split(b, parts[0], axis), *parts[1:]]
    elif fate != "rejoined":
        b.output(*(parts if fate == "apart" else []))
        return b.rng.choice(parts)
    return concat(b, parts, axis)


@pattern(static=(-1,), weight=2)
def unbound(b, x):
    """Each row on its own, as `unbind` and the query, key and value of attention are exported."""
    axis = _filled_axis(b, x)
    row = b.pick(
        lambda i: gather(b, x, axis, i),
        lambda i: drop_axes(b, cut(b, x, axis, i, i + 1), [axis]),
    )
    rows = [row(index) for index in range(min(x.shape[axis], 4))]
    if b.chance(0.4):
        return concat(b, [insert_axes(b, value, [axis]) for value in rows], axis)
    b.output(*(unary(b, value) for value in rows[1:]))
    return rows[0]


def _neighbour(b, x, axis):
    shape = x.resized(axis, b.pick(0, 1, 2, 2, "C"))
    if None in shape:
        return b.pick(x, unary(b, x))
    return (
        b.weights(x.dtype, shape) if all(isinstance(dim, int) for dim in shape) and b.chance(0.5) else b.like(x, shape)
    )


@pattern(layout=True, weight=4)
def joined(b, x):
    axis = b.rng.randrange(x.rank)
    for _ in range(b.pick(1, 2)):
        axis = b.pick(axis, axis, b.rng.randrange(x.rank))
        parts = [x, *(_neighbour(b, x, axis) for _ in range(b.pick(1, 1, 2)))]
        b.rng.shuffle(parts)
        x = concat(b, parts, axis)
    first, after = parts[0].shape[axis], b.pick("nothing", "slice", "gather", "split")
    if after == "slice" and isinstance(first, int):
        return cut(
            b,
            x,
            axis,
            *b.pick((0, first), (first, INT_MAX), (1, first + 1), (-1, INT_MAX)),
        )
    if after == "gather" and x.shape[axis] != 0:
        return gather(b, x, axis, b.pick(0, -1, [0]))
    if after == "split" and x.shape[axis]:
        results = [(x.dtype, part.shape) for part in parts]
        pieces = b.multi("Split", [x], results, axis=axis, split=[part.shape[axis] for part in parts])
        b.output(*pieces)
        return pieces[0]
    return x


@pattern(static=(-1,), layout=True, weight=3)
def gather_chain(b, x):
    for _ in range(b.pick(1, 1, 2)):
        if not any(x.shape[axis] for axis in x.static_axes()) or x.rank > 4:
            break
        axis = _filled_axis(b, x)
        every = list(range(x.shape[axis]))
        one = b.rng.choice(every) - b.pick(0, len(every))
        indices = b.pick(
            one,
            one,
            [one],
            every,
            every[::-1],
            every[1:] or [0],
            [one, 0],
            [[one], [0]],
            [every],
        )
        x = gather(b, x, axis, indices)
        x = insert_axes(b, x, [axis]) if np.ndim(indices) == 0 and b.chance(0.4) else x
    return x


@pattern(floats=True, layout=True, weight=3)
def pad_chain(b, x):
    for _ in range(b.pick(1, 2)):
        axes = b.some(range(x.rank)) if b.opset >= 18 and b.chance(0.3) else None
        listed = axes or range(x.rank)
        before, after = ([b.pick(0, 0, 0, 0, 1, 1, 2) if b.chance(0.95) else -1 for _ in listed] for _ in range(2))
        shape = list(x.shape)
        for axis, *added in zip(listed, before, after, strict=True):
            shape[axis] = shape[axis] if added == [0, 0] else _sum([shape[axis], *added])
        mode, value = (
            b.pick(None, None, "constant", "edge", "reflect"),
            b.pick(None, None, 0.0, 1.5),
        )
        shape = [max(dim, 0) if isinstance(dim, int) else dim for dim in shape]
        x = b.op(
            "Pad",
            x,
            pads=before + after,
            value=value,
            axes=axes and b.axes(axes, x.rank),
            mode=mode,
            shape=shape,
        )
    return _slice(b, x) if b.chance(0.2) else x


@pattern(static=(0,), since=11, keeps=True)
def scatter(b, x):
    rows = list(range(x.shape[0]))
    rows = b.pick(rows, rows, rows[::-1], rows[:1])
    if None in x.shape:
        return x
    reduction = b.pick(None, None, "add") if b.opset >= 16 else None
    return b.op(
        "ScatterND",
        x,
        b.const([[row] for row in rows]),
        b.like(x, x.resized(0, len(rows))),
        reduction=reduction,
    )


@pattern(ranks=(2, 3, 4), since=14, keeps=True, layout=True, weight=0.5)
def triangle(b, x):
    return b.op("Trilu", x, b.pick(None, b.const(b.pick(-1, 1))), upper=b.pick(0, 1))


@pattern(static=(-1,))
def split_and_squeezed(b, x):
    axis = _filled_axis(b, x)
    count = x.shape[axis]
    parts = b.multi("Split", [x], [(x.dtype, x.resized(axis, 1))] * count, axis=axis, split=[1] * count)
    first, *rest = (drop_axes(b, part, [axis]) for part in b.pick(parts, b.some(parts)))
    b.output(*rest)
    return first


@pattern(static=(-1,), since=8, weight=1.5)
def repeated_positions(b, x):
    """`repeat_interleave`, or a Tile if the new axis comes first."""
    axis = _filled_axis(b, x)
    new = axis + b.pick(1, 1, 0)
    copies = b.op(
        "Expand", insert_axes(b, x, [new]), b.const([2 if place == new else 1 for place in range(x.rank + 1)])
    )
    shape = x.resized(axis, 2 * x.shape[axis])
    target = [dim if isinstance(dim, int) else 0 if place < axis else -1 for place, dim in enumerate(shape)]
    return b.op("Reshape", copies, b.const(target), shape=shape)


@pattern(since=11, jumps=True, ranks=(1, 2))
def table_lookup(b, x):
    indices = b.input(b.pick(I32, I64), x.shape)
    indices = b.cast(indices, b.pick(I32, I64, I64))
    rows = b.op("Gather", b.weights(x.dtype, [6, 2]), indices, shape=(*x.shape, 2))
    return b.pick(rows, insert_axes(b, rows, [0]), b.mul(rows, 2))
