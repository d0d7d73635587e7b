"""Sequences whose positions are known, or nearly, and optionals."""

from ..builder import BOOL, I64, code
from ..catalog import pattern
from .elementwise import unary


def _read(b, sequence, x, length):
    """Use a sequence of `length` tensors shaped like x."""
    use, axis = (
        b.pick("element", "element", "concat", "stack", "length"),
        b.rng.randrange(x.rank),
    )
    if use == "concat":
        return b.op(
            "ConcatFromSequence",
            sequence,
            axis=b.axis(axis, x.rank),
            shape=x.resized(axis, None),
        )
    if use == "stack":
        shape = (*x.shape[:axis], length, *x.shape[axis:])
        return b.op(
            "ConcatFromSequence",
            sequence,
            axis=b.axis(axis, x.rank + 1),
            new_axis=1,
            shape=shape,
        )
    if use == "length":
        b.output(b.op("SequenceLength", sequence, dtype=I64, shape=[]))
    return b.op("SequenceAt", sequence, b.const(b.rng.randrange(-length, length)), shape=x.shape)


@pattern(since=11, weight=3)
def built_sequence(b, x):
    length = b.pick(0, 1, 2, 3)
    if length:
        sequence = b.op("SequenceConstruct", x, *(b.like(x) for _ in range(length - 1)))
    else:
        (sequence,) = b.multi("SequenceEmpty", [], [(x.dtype, x.shape)], dtype=code(x.dtype))
    for _ in range(b.pick(0, 1, 2) if length else b.pick(1, 2, 3)):
        erase = length > 1 and b.chance(0.3)
        position = b.const(b.rng.randint(-length, length - erase)) if b.chance(0.5) else None
        if erase:
            sequence, length = b.op("SequenceErase", sequence, position), length - 1
        else:
            sequence, length = (
                b.op("SequenceInsert", sequence, unary(b, x), position),
                length + 1,
            )
    if b.chance(0.1):
        b.output(sequence)
    return _read(b, sequence, x, length)


@pattern(since=11, static=(-1,), weight=3)
def split_to_sequence(b, x):
    axis = b.rng.randrange(x.rank)
    size = x.shape[axis] if isinstance(x.shape[axis], int) else 2
    split, keepdims = (
        b.pick(None, 1, 2, 4, [1, size - 1] if size else None),
        b.pick(0, 1),
    )
    amounts = None if split is None else b.const(split)
    sequence = b.op(
        "SplitToSequence",
        x,
        amounts,
        axis=b.axis(axis, x.rank),
        keepdims=keepdims if split is None else None,
    )
    dropped = split is None and not keepdims
    if b.chance(0.25):
        return b.op(
            "ConcatFromSequence",
            sequence,
            axis=axis,
            new_axis=int(dropped),
            shape=x.shape,
        )
    length = 2 if isinstance(split, list) else max(-(-size // (split or 1)), 1)
    shape = x.shape[:axis] + x.shape[axis + 1 :] if dropped else x.resized(axis, None)
    first, *rest = (
        b.op("SequenceAt", sequence, b.const(b.axis(i, length)), shape=shape) for i in b.some(range(length))
    )
    b.output(*rest)
    return first


@pattern(since=13, nests=True)
def sequence_grown_in_a_loop(b, x):
    trips = b.pick(1, 2, 3)
    (empty,) = b.multi("SequenceEmpty", [], [(x.dtype, x.shape)], dtype=code(x.dtype))
    parameters = [(I64, ()), (BOOL, ()), (x.dtype, x.shape)]
    body, _ = b.body(
        parameters,
        lambda _, going, grown: [going, b.op("SequenceInsert", grown, unary(b, x))],
    )
    body.input[2].type.sequence_type.elem_type.CopyFrom(x.declared().type)
    body.output[1].ClearField("type")
    return _read(
        b,
        b.op("Loop", b.const(trips), b.const(True, BOOL), empty, body=body, dtype=x.dtype),
        x,
        trips,
    )


@pattern(since=18, keeps=True, weight=0.5)
def optional(b, x):
    wrapped = b.op("Optional", x)
    b.output(b.op("OptionalHasElement", wrapped, dtype=BOOL, shape=[]))
    return b.op("OptionalGetElement", wrapped)
