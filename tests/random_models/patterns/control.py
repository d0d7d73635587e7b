"""If, Loop and Scan, with other patterns for bodies."""

from ..builder import BOOL, I64, INT_MAX, inverse
from ..catalog import extend, pattern
from .elementwise import constant_for, drop_axes, unary
from .shapes import dimension, shape_of


def _condition(b, x):
    def from_shape():
        size = dimension(b, x, b.rng.randrange(x.rank))
        return b.binary(b.pick("Equal", "Greater", "Less"), size, b.pick(0, 1, 1, 4), BOOL)

    return b.pick(
        lambda: b.input(BOOL, [], "flag"),
        lambda: b.input(BOOL, b.pick([], [1]), "flag"),
        lambda: b.op("Not", b.input(BOOL, [], "flag")),
        lambda: b.const(b.pick(True, False, [True]), BOOL),
        lambda: b.binary("Equal", b.op("Size", shape_of(b, x), shape=[]), b.pick(2, 3), BOOL),
        from_shape,
    )()


def _same_shape(b, x):
    """Some work that keeps x's shape; among Transposes, mostly done in another layout."""
    if b.transposes and b.chance(0.7):
        perm = b.permutation(x.rank)
        return b.transpose(extend(b, b.transpose(x, perm), b.pick(0, 1, 2), keeps=True), inverse(perm))
    return extend(b, x, b.pick(0, 1, 1, 2), keeps=True)


def _if(b, condition, then_branch, else_branch):
    (yes, results), (no, _) = b.body([], then_branch), b.body([], else_branch)
    return b.multi(
        "If",
        [condition],
        [(r.dtype, r.shape) for r in results],
        then_branch=yes,
        else_branch=no,
    )


def _use_some(b, results):
    used = b.some(results)
    b.output(*used[1:])
    return used[0]


@pattern(since=11, nests=True, keeps=True, layout=True, weight=6)
def branches(b, x):
    count, condition, state = b.pick(1, 1, 2, 3), _condition(b, x), b.rng.getstate()

    def branch():
        return [_same_shape(b, x) for _ in range(count)]

    def equal_branch():
        b.rng.setstate(state)
        return branch()

    def tests_again():
        return _if(b, condition, branch, branch)

    return _use_some(
        b,
        _if(
            b,
            condition,
            *b.pick(*[(branch, branch)] * 3, (equal_branch,) * 2, (tests_again, branch)),
        ),
    )


@pattern(since=11, nests=True, layout=True, ranks=(2, 3, 4), weight=2)
def branches_that_transpose(b, x):
    perm = b.permutation(x.rank)

    def branch():
        return [_same_shape(b, b.transpose(_same_shape(b, x), perm))]

    return _if(b, _condition(b, x), branch, branch)[0]


@pattern(since=11, nests=True, weight=2)
def conditional_squeeze(b, x):
    """PyTorch's `squeeze(axis)`, whose rank depends on the dimension."""
    axis = b.rng.randrange(x.rank)
    is_unit = b.binary("Equal", dimension(b, x, axis), 1, BOOL)
    (result,) = _if(b, is_unit, lambda: [drop_axes(b, x, [axis])], lambda: [x])
    if isinstance(x.shape[axis], int):
        return result if x.shape[axis] == 1 else result._replace(shape=x.shape)
    return b.op("Reshape", unary(b, result), b.const([-1]), shape=[None])


def _next_state(b, x, state, index):
    return b.pick(
        lambda: _same_shape(b, state),
        lambda: _same_shape(b, state),
        lambda: b.add(state, _same_shape(b, x)),
        lambda: b.add(state, b.cast(index, x.dtype)),
        lambda: b.add(state, b.mul(constant_for(b, x), constant_for(b, x))),
        lambda: state,
        lambda: unary(b, x),
    )()


def _trips(b):
    """A trip count, a first condition, and whether the body is sure to run."""
    count = b.pick(0, 1, 1, 2, 3, None, None, None)
    first = b.pick(None, True, True, True, False, "flag")
    trips = b.input(I64, [], "trips") if count is None else b.const(count)
    condition = b.input(BOOL, [], "flag") if first == "flag" else first if first is None else b.const(first, BOOL)
    return trips, condition, bool(count) and first in (None, True)


@pattern(since=11, nests=True, keeps=True, layout=True, weight=7)
def loop(b, x):
    trips, condition, runs = _trips(b)
    starts = [x, *(b.like(x) for _ in range(b.pick(0, 0, 1, 2)))]
    # With no trip, only a static annotation says what shape a stacked output has.
    stacks = b.pick(0, 0, 1, 2) if runs or len(x.static_axes()) == x.rank else 0

    def step(index, going, *states):
        stop = b.pick("never", "never", "never", "by index", "at once") if condition else "never"
        if stop == "never":
            again = b.pick(going, b.const(True, BOOL))
        else:
            again = b.binary("Less", index, 1, BOOL) if stop == "by index" else b.const(False, BOOL)
        sources = states if b.chance(0.8) else states[::-1]
        following = [_next_state(b, x, state, index) for state in sources]
        return [
            again,
            *following,
            *(_same_shape(b, b.pick(x, *states, *following)) for _ in range(stacks)),
        ]

    body, results = b.body([(I64, ()), (BOOL, ()), *[(x.dtype, x.shape)] * len(starts)], step)
    for place in range(1 + len(starts), len(results)):
        body.output[place].CopyFrom(results[place].declared())
    kinds = [(x.dtype, x.shape)] * len(starts) + [(x.dtype, (None, *x.shape))] * stacks
    outputs = b.multi("Loop", [trips, condition, *starts], kinds, body=body)
    for stacked in outputs[len(starts) :]:
        if b.chance(0.7):
            b.output(b.transpose(stacked, b.permutation(stacked.rank)) if b.transposes else stacked)
    return _use_some(b, outputs[: len(starts)])


@pattern(since=11, nests=True, layout=True, ranks=(2, 3), weight=2)
def loop_whose_state_changes_shape(b, x):
    loose, perm = (None,) * x.rank, b.permutation(x.rank)

    def step(index, going, state):
        again = b.binary("Less", index, 2, BOOL) if endless else going
        size = b.cast(dimension(b, state, 0), x.dtype)
        changed = b.pick(lambda: b.transpose(state, perm), lambda: b.op("Concat", state, x, axis=0))()
        return [again, b.add(changed, size) if b.chance(0.5) else changed]

    endless = b.chance(0.3)
    trips = b.pick(None, b.const(INT_MAX)) if endless else b.input(I64, [], "trips")
    body, _ = b.body([(I64, ()), (BOOL, ()), (x.dtype, loose)], step)
    return b.op("Loop", trips, b.const(True, BOOL), x, body=body, dtype=x.dtype, shape=loose)


@pattern(since=11, nests=True, layout=True, ranks=(2, 3, 4), weight=4)
def scan(b, x):
    axis, out_axis = (
        b.pick(0, b.rng.randrange(x.rank)),
        b.pick(0, b.rng.randrange(x.rank)),
    )
    row = x.shape[:axis] + x.shape[axis + 1 :]
    # ONNX Runtime divides by zero when it scans an empty inner axis.
    if None in row or ((axis or out_axis) and axis not in x.static_axes() and b.chance(0.8)):
        return x
    starts = [b.like(x, row) for _ in range(b.pick(0, 1, 1, 2))]

    def step(*parameters):
        *states, item = parameters
        following = [b.pick(state, b.add(_same_shape(b, state), _same_shape(b, item))) for state in states]
        return [*following, _same_shape(b, b.pick(item, *following))]

    body, _ = b.body([(x.dtype, row)] * (len(starts) + 1), step, typed=True)
    kinds = [(x.dtype, row)] * len(starts) + [(x.dtype, (*row[:out_axis], x.shape[axis], *row[out_axis:]))]
    attributes = {
        "scan_input_axes": [b.axis(axis, x.rank)] if axis else None,
        "scan_output_axes": [b.axis(out_axis, x.rank)] if out_axis else None,
        "scan_input_directions": b.pick(None, [1]),
        "scan_output_directions": b.pick(None, [1]),
    }
    return _use_some(
        b,
        b.multi("Scan", [*starts, x], kinds, body=body, num_scan_inputs=1, **attributes),
    )
