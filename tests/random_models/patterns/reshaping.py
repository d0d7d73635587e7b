"""Operators that only regroup or repeat elements: Reshape and its family, Expand, Tile and Resize."""

from ..builder import F32, I64, product
from ..catalog import pattern
from .elementwise import constant_for, drop_axes, insert_axes, unary

_ANY_RANK = (1, 2, 3, 4, 5)


def reshape(b, x, target, shape):
    return b.op("Reshape", x, b.const(target), shape=shape)


def reshape_to_shape_of(b, x, model):
    if len(model.static_axes()) == model.rank and b.chance(0.6):
        return reshape(b, x, model.shape, model.shape)
    return b.op("Reshape", x, b.op("Shape", model, dtype=I64), shape=model.shape)


def _reshape_to(b, x, shape):
    """Spell `shape` with numbers, zeros and one -1; x itself if that cannot be done."""
    copies = [axis < x.rank and dim is not None and dim == x.shape[axis] for axis, dim in enumerate(shape)]
    target = [
        0 if copied and (not isinstance(dim, int) or b.chance(0.3)) else dim if isinstance(dim, int) else -1
        for dim, copied in zip(shape, copies, strict=True)
    ]
    if target.count(-1) > 1:
        return x
    if target and -1 not in target and b.chance(0.4):
        target[b.rng.randrange(len(target))] = -1
    literal = b.opset >= 14 and 0 not in target and b.chance(0.3)
    return b.op("Reshape", x, b.const(target), allowzero=1 if literal else None, shape=shape)


def _merge_axes(b, x):
    axis = b.rng.randrange(max(x.rank - 1, 1))
    return _reshape_to(b, x, (*x.shape[:axis], product(x.shape[axis : axis + 2]), *x.shape[axis + 2 :]))


def _split_axis(b, x):
    even = [axis for axis in x.static_axes() if x.shape[axis] and x.shape[axis] % 2 == 0]
    if not even or x.rank > 4:
        return _reshape_to(b, x, x.shape)
    axis = b.rng.choice(even)
    return _reshape_to(
        b,
        x,
        (
            *x.shape[:axis],
            *b.rng.sample([2, x.shape[axis] // 2], 2),
            *x.shape[axis + 1 :],
        ),
    )


def _unsqueeze(b, x):
    count = b.pick(1, 1, 2)
    return insert_axes(b, x, b.rng.sample(range(x.rank + count), count)) if x.rank + count <= 5 else x


def _squeeze(b, x):
    units = [axis for axis, dim in enumerate(x.shape) if dim == 1]
    if not units:
        return _unsqueeze(b, x)
    if len(x.static_axes()) == x.rank and b.chance(0.2):
        return b.op("Squeeze", x, shape=[dim for dim in x.shape if dim != 1])
    return drop_axes(b, x, b.some(units))


def _flatten(b, x):
    axis = b.rng.randint(0, x.rank)
    spelled = b.axis(axis, x.rank) if axis < x.rank else axis
    return b.op(
        "Flatten",
        x,
        axis=spelled,
        shape=(product(x.shape[:axis]), product(x.shape[axis:])),
    )


@pattern(ranks=_ANY_RANK, layout=True, weight=7)
def regrouping(b, x):
    start = x
    for _ in range(b.pick(1, 1, 2) if b.transposes else b.pick(1, 2, 2, 3, 4)):
        x = b.pick(_merge_axes, _split_axis, _unsqueeze, _squeeze, _flatten)(b, x)
        if b.chance(0.15):
            x = unary(b, x) if b.chance(0.5) else b.add(x, constant_for(b, x))
    return reshape_to_shape_of(b, x, start) if b.chance(0.15) else x


@pattern(weight=0.5)
def squeeze_of_unknown_axes(b, x):
    """Without axes, the rank of the result depends on which dimensions are 1 at run time."""
    return reshape(b, unary(b, b.op("Squeeze", x)), [-1], (product(x.shape),))


@pattern(since=8, layout=True, weight=3)
def expansion(b, x):
    for _ in range(b.pick(1, 1, 2)):
        x = _unsqueeze(b, x) if b.chance(0.4) else x
        target = [b.pick(1, 1, 3) if dim == 1 else b.pick(1, dim) if isinstance(dim, int) else 1 for dim in x.shape]
        shape = [size if dim == 1 else dim for dim, size in zip(x.shape, target, strict=True)]
        extra = [b.pick(1, 2)] if x.rank < 4 and b.chance(0.2) else []
        x = b.op("Expand", x, b.const(extra + target), shape=extra + shape)
    return b.binary(b.pick("Add", "Mul"), x, b.like(x, b.pick(x.shape, x.shape[-1:]))) if b.chance(0.5) else x


@pattern(layout=True, weight=1.5)
def tiling(b, x):
    for _ in range(b.pick(1, 1, 2)):
        repeats = [b.pick(1, 1, 1, 2) for _ in x.shape]
        x = b.op(
            "Tile",
            x,
            b.const(repeats),
            shape=[product(pair) for pair in zip(x.shape, repeats, strict=True)],
        )
    return x


@pattern(floats=True, ranks=(4,), since=11, layout=True, weight=2)
def resizing(b, x):
    mode = b.pick("nearest", "nearest", "linear", "cubic")
    axes = b.some(range(4)) if mode == "nearest" else b.pick([2, 3], [2, 3], [1, 2] if mode == "linear" else [2, 3])
    factors = [b.pick(1, 2, 2, 1.5) if axis in axes else 1 for axis in range(4)]
    shape = [dim if factor == 1 else None for dim, factor in zip(x.shape, factors, strict=True)]
    listed = axes if b.opset >= 18 and b.chance(0.3) else range(4)
    empty = b.const([], F32) if b.opset < 13 or b.chance(0.3) else None
    if len(x.static_axes()) == 4 and b.chance(0.4):
        amounts = [
            empty,
            b.const([int(x.shape[axis] * factors[axis]) for axis in listed]),
        ]
    else:
        amounts = [b.const([factors[axis] for axis in listed], F32)]
    coordinates = b.pick(None, "asymmetric", "align_corners", "pytorch_half_pixel")
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": coordinates,
        "axes": axes if listed is axes else None,
    }
    return b.op("Resize", x, empty, *amounts, shape=shape, **attributes)
