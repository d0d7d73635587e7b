"""Arithmetic, logic, casts and reductions: neutral operands, chains that merge, and identities that floats break."""

import numpy as np

from ..builder import (
    BOOL,
    F16,
    F32,
    F64,
    I8,
    I32,
    I64,
    REDUCTIONS,
    U8,
    broadcast,
    draw,
    tensor,
)
from ..catalog import pattern

_SMOOTH = (
    "Relu",
    "Sigmoid",
    "Tanh",
    "Neg",
    "Abs",
    "Softsign",
    "LeakyRelu",
    "Elu",
    "Sin",
    "Softplus",
    "Identity",
)


def unary(b, x):
    return b.op(
        b.rng.choice(_SMOOTH if x.dtype in (F32, F16) else ("Neg", "Abs", "Identity")),
        x,
    )


def operand_shape(b, x, *, static):
    """A shape that broadcasts to x's without enlarging it."""
    dims = x.shape[b.rng.randint(0, x.rank) :]
    return [dim if (isinstance(dim, int) or (dim and not static)) and b.chance(0.6) else 1 for dim in dims]


def constant_for(b, x):
    return b.weights(x.dtype, operand_shape(b, x, static=True))


def compared(b, x):
    choices = ["Less", "Greater"] + ["Equal"] * (b.opset >= 11) + ["LessOrEqual", "GreaterOrEqual"] * (b.opset >= 12)
    return b.binary(b.rng.choice(choices), x, b.like(x) if b.chance(0.5) else b.pick(0, 1), BOOL)


pattern(keeps=True, layout=True, ranks=(0, 1, 2, 3, 4, 5), weight=3)(unary)


@pattern(keeps=True, layout=True, ranks=(1, 2, 3, 4, 5), weight=3)
def two_operands(b, x):
    other = b.pick(
        constant_for,
        lambda b, x: b.like(x),
        lambda b, x: b.like(x, operand_shape(b, x, static=False)),
    )
    choices = ["Add", "Sub", "Mul"] + ["Max", "Min"] * (b.opset >= 12) + ["PRelu", "Sum", "Mean"] * (x.dtype == F32)
    return b.binary(b.rng.choice(choices), x, other(b, x))


@pattern(layout=True, ranks=(1, 2, 3))
def operand_of_higher_rank(b, x):
    return b.add(x, b.weights(x.dtype, [b.pick(1, 2), *[1] * x.rank]))


@pattern(keeps=True, weight=2)
def neutral_operand(b, x):
    choices = [
        ("Add", 0.0),
        ("Add", -0.0),
        ("Sub", 0),
        ("Mul", 1),
        ("Div", 1),
        ("Mul", 0),
        ("Mul", -1),
    ]
    if x.dtype.kind == "f":
        choices += [
            ("Pow", 1),
            ("Pow", 2),
            ("Pow", 0),
            ("Max", -np.inf),
            ("Min", np.inf),
            ("Add", 1e-9),
        ]
    op_type, number = b.rng.choice(choices)
    filled = np.full(operand_shape(b, x, static=True), number)
    return b.sub(filled, x) if op_type == "Sub" and b.chance(0.4) else b.binary(op_type, x, filled)


@pattern(since=9)
def neutral_operand_of_computed_shape(b, x):
    source = b.like(x, [b.pick(dim, dim, 1) if dim != 1 else b.pick(1, 3, "C") for dim in x.shape])
    op_type, number = b.pick(("Add", 0), ("Mul", 1), ("Mul", 2), ("Sub", 0))
    return b.binary(op_type, x, filled_like(b, source, number))


def filled_like(b, x, number):
    dims = b.op("Shape", x, dtype=I64, shape=[x.rank])
    if b.chance(0.4):
        return b.op("Expand", b.const(number, x.dtype), dims, shape=x.shape)
    return b.op(
        "ConstantOfShape",
        dims,
        value=tensor(np.array([number], x.dtype)),
        dtype=x.dtype,
        shape=x.shape,
    )


@pattern(keeps=True, weight=2)
def constant_chain(b, x):
    family = b.pick(("Add", "Sub"), ("Mul", "Div"), ("Add", "Sub", "Mul", "Div"))
    for _ in range(b.pick(2, 2, 3)):
        op_type, constant = b.rng.choice(family), constant_for(b, x)
        x = b.sub(constant, x) if op_type == "Sub" and b.chance(0.3) else b.binary(op_type, x, constant)
    return x


@pattern(keeps=True)
def unary_pair(b, x):
    choices = ("Neg", "Abs", "Relu") if x.dtype.kind == "f" else ("Neg", "Abs")
    return b.op(b.rng.choice(choices), b.op(b.rng.choice(choices), x))


@pattern(floats=True, jumps=True, since=11, layout=True)
def rounding_pair(b, x):
    choices = ("Floor", "Ceil", "Round", "Sign")
    return b.op(b.rng.choice(choices), b.op(b.rng.choice(choices), x))


@pattern(keeps=True)
def negated_operand(b, x):
    other = b.like(x)
    return b.binary(b.pick("Add", "Sub", "Mul"), b.pick(x, b.op("Neg", x)), b.op("Neg", other))


@pattern(floats=True, jumps=True)
def powers_and_quotients(b, x):
    return b.pick(
        lambda: b.mul(b.like(x), b.div(1, x)),
        lambda: b.mul(b.like(x), b.op("Reciprocal", x)),
        lambda: b.div(b.like(x), b.op("Reciprocal", x)),
        lambda: b.div(1, b.op("Sqrt", x)),
        lambda: b.binary("Pow", x, b.pick(0.5, -0.5, -1, 3)),
        lambda: b.binary("Pow", b.op("Sqrt", x), 2),
        lambda: b.op("Sqrt", b.mul(x, x)),
        lambda: b.op("Exp", b.op("Log", x)),
        lambda: b.op("Log", b.op("Exp", x)),
        lambda: b.op("Reciprocal", b.op("Reciprocal", x)),
        lambda: b.binary(b.pick("Sub", "Div", "Max", "Min"), x, x),
    )()


@pattern(jumps=True, since=10)
def integer_division(b, x):
    x = b.cast(x, b.pick(I32, I64))
    for _ in range(2):
        op_type = b.pick("Div", "Mod", "Mul")
        x = b.op(
            op_type,
            x,
            b.const(b.pick(1, 2, -2, 3), x.dtype),
            fmod=b.pick(0, 1) if op_type == "Mod" else None,
        )
    return x


@pattern(floats=True, keeps=True, layout=True, weight=2)
def clamps(b, x):
    for _ in range(b.pick(1, 2, 2, 3)):
        low, high = (
            b.pick(None, -1.0, 0.0, 0.0, 1.0, -np.inf),
            b.pick(None, -0.5, 1.0, 6.0, np.inf),
        )
        kind = b.pick("Relu", "Clip", "Clip", *["Max", "Min"] * (b.opset >= 8))
        if kind in ("Max", "Min"):
            x = b.binary(kind, x, b.pick(0, 1, -1, 6))
        else:
            x = b.op("Relu", x) if kind == "Relu" else b.op("Clip", x, min=low, max=high)
    return x


@pattern(jumps=True, layout=True, weight=2)
def casts(b, x):
    start = x
    for _ in range(b.pick(1, 2, 2, 3)):
        # A negative float has no defined unsigned value.
        x = b.cast(
            x,
            b.pick(
                start.dtype,
                x.dtype,
                F16,
                F32,
                F64,
                I8,
                I32,
                I64,
                BOOL,
                I8 if x.dtype.kind == "f" else U8,
            ),
        )
    return b.op("CastLike", x, start, dtype=start.dtype) if b.opset >= 15 and b.chance(0.3) else x


@pattern(jumps=True, since=9, layout=True, weight=2)
def logic(b, x):
    condition = compared(b, x) if b.chance(0.7) else b.input(BOOL, x.shape)
    for _ in range(b.pick(0, 1, 2, 3)):
        condition = b.pick(
            lambda c: b.op("Not", c),
            lambda c: b.op("Not", c),
            lambda c: b.binary(b.pick("And", "Or", "Xor"), c, b.pick(True, False, [True], c)),
            lambda c: b.binary(b.pick("And", "Or"), c, compared(b, x)),
            lambda c: b.binary("Equal", c, b.pick(True, False)),
            lambda c: b.cast(b.cast(c, b.pick(I64, F32, U8)), BOOL),
            lambda c: b.binary("Equal", b.cast(c, I64), b.pick(0, 1), BOOL),
        )(condition)
    if b.chance(0.25):
        return condition
    arms = [b.pick(lambda: x, lambda: b.like(x), lambda: b.const(b.pick(0, 1), x.dtype))() for _ in range(2)]
    return b.op("Where", condition, *arms, dtype=x.dtype, shape=x.shape)


@pattern(since=9, layout=True)
def where_on_a_constant(b, x):
    shape = operand_shape(b, x, static=True)
    mask = b.const(b.pick(np.ones(shape), np.zeros(shape), draw(b.rng, BOOL, shape)), BOOL)
    arms = b.rng.sample([x, b.pick(constant_for(b, x), b.like(x))], 2)
    return b.op(
        "Where",
        mask,
        *arms,
        dtype=x.dtype,
        shape=broadcast(*(arm.shape for arm in arms)),
    )


@pattern(floats=True, jumps=True, since=11)
def comparison_with_itself(b, x):
    return b.pick(
        lambda: b.binary(b.pick("Equal", "Less"), x, x, BOOL),
        lambda: b.op("IsNaN", x, dtype=BOOL),
    )()


@pattern(floats=True, keeps=True)
def no_op(b, x):
    kind = b.pick("Dropout", "Dropout", "Identity", "Sum", "Max", "Mean", "Concat")
    if kind != "Dropout":
        return b.op(kind, x, axis=0 if kind == "Concat" else None)
    if b.opset < 12:
        return b.op("Dropout", x, ratio=0.5)
    ratio, training = b.pick((0.5, False), (0, True), (0, False))
    inputs = [x, b.const(ratio, F32), b.const(training, BOOL)]
    result, mask = b.multi("Dropout", inputs, [(x.dtype, x.shape), (BOOL, x.shape)])
    if b.chance(0.4):
        b.output(mask)
    return result


@pattern(floats=True, since=11, weight=0.5)
def random_draws(b, x):
    """Two draws differ, almost surely, unless they were merged."""
    kind = b.pick("RandomUniformLike", "RandomNormalLike")
    source = b.const(np.zeros(8), F32)
    first, second = (b.op(kind, source) for _ in range(2))
    apart = b.binary("Greater", b.reduce("ReduceL1", b.sub(first, second), [0], 0), 0, BOOL)
    return b.mul(x, b.cast(apart, x.dtype))


@pattern(keeps=True, weight=2)
def twins(b, x):
    """The same few nodes twice, for common subexpressions and duplicate weights."""
    state = b.rng.getstate()
    first = constant_chain(b, unary(b, x))
    b.rng.setstate(state)
    return b.add(first, constant_chain(b, unary(b, x)))


@pattern(layout=True, ranks=(1, 2, 3, 4, 5), weight=3)
def reductions(b, x):
    kind = b.rng.choice(REDUCTIONS if x.dtype.kind == "f" else ("ReduceSum", "ReduceMax", "ReduceMin"))
    if b.opset >= 18 and b.chance(0.1):
        return b.op(kind, x, noop_with_empty_axes=1)
    axes, keepdims = b.some(range(x.rank))[:2], b.pick(0, 1)
    x = b.reduce(kind, x, axes, keepdims)
    follow = b.pick("nothing", "nothing", "again", "restore")
    if follow == "again" and x.rank:
        return b.reduce(kind, x, b.some(range(x.rank)), b.pick(0, 1))
    if follow == "restore":
        return drop_axes(b, x, axes) if keepdims else insert_axes(b, x, axes)
    return x


def drop_axes(b, x, axes):
    shape = [dim for axis, dim in enumerate(x.shape) if axis not in axes]
    return b.op("Squeeze", x, axes=b.axes(axes, x.rank), shape=shape)


def insert_axes(b, x, axes):
    dims, rank = iter(x.shape), x.rank + len(axes)
    shape = [1 if axis in axes else next(dims) for axis in range(rank)]
    return b.op("Unsqueeze", x, axes=b.axes(axes, rank), shape=shape)


@pattern(floats=True, keeps=True, layout=True, ranks=(2, 3, 4), weight=2)
def softmax(b, x):
    axis = b.pick(None, b.axis(b.rng.randrange(x.rank), x.rank))
    return b.op(b.pick("Softmax", "Softmax", "LogSoftmax"), x, axis=axis)


@pattern(floats=True, jumps=True, layout=True, ranks=(2, 3, 4), since=11, weight=2)
def selection(b, x):
    axis = b.rng.randrange(x.rank)
    x = b.transpose(x, b.permutation(x.rank)) if b.transposes else b.pick(x, b.op("Softmax", x), b.op("Exp", x))
    kind, spelled = b.pick("ArgMax", "ArgMin", "TopK", "Hardmax"), b.axis(axis, x.rank)
    if kind == "Hardmax":
        result = b.op(kind, x, axis=spelled)
    elif kind == "TopK":
        kept = x.resized(axis, 1)
        result, indices = b.multi(
            kind,
            [x],
            [(x.dtype, kept), (I64, kept)],
            k=[1],
            axis=spelled,
            largest=b.pick(0, 1),
        )
        b.output(b.transpose(indices, b.permutation(x.rank)))
    else:
        keepdims = b.pick(0, 1)
        shape = x.resized(axis, 1) if keepdims else x.shape[:axis] + x.shape[axis + 1 :]
        result = b.op(kind, x, axis=spelled, keepdims=keepdims, dtype=I64, shape=shape)
    return b.transpose(result, b.permutation(result.rank)) if b.transposes else result


@pattern(keeps=True, layout=True, since=11)
def cumulative_sum(b, x):
    axis = b.const(b.axis(b.rng.randrange(x.rank), x.rank), b.pick(I32, I64))
    return b.op("CumSum", x, axis, reverse=b.pick(None, 1), exclusive=b.pick(None, 1))


@pattern(since=9, weight=2)
def work_on_a_fill(b, x):
    fill = filled_like(b, x, b.pick(0, 1, 2, -1))
    for _ in range(b.pick(1, 2)):
        fill = b.pick(
            lambda v: unary(b, v),
            lambda v: b.binary(b.pick("Add", "Mul", "Sub"), v, b.pick(2, constant_for(b, v))),
            lambda v: b.cast(b.cast(v, b.pick(I32, BOOL, F32)), v.dtype),
        )(fill)
    return b.pick(fill, b.add(fill, x))
