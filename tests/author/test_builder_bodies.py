"""If, Loop, Scan and local functions, written as lambdas."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from built import checked, floats, operators, run

import onnxc
from onnxc.builder import BOOL, DOUBLE, FLOAT, INT64, Builder, local_function


def test_branches_use_outer_values_and_literals():
    b = Builder()
    x, flag = b.input("x", DOUBLE["N"]), b.input("flag", BOOL)
    same, other = b.op.If(flag, then_branch=lambda: (x, b.op.ReduceSum(x, keepdims=0)), else_branch=lambda: (-x, 0.1))
    assert (same.type, other.type) == (DOUBLE["N"], DOUBLE[()])
    b.output("same", same)
    b.output("other", other)
    assert [y.tolist() for y in run(b, x=[1.0, 2], flag=True)] == [[1, 2], 3]
    assert [y.tolist() for y in run(b, x=[1.0, 2], flag=False)] == [[-1, -2], 0.1]


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_a_loop_whose_state_grows(trips):
    b = Builder()
    row, count = b.input("row", FLOAT[1, 2]), b.input("count", INT64)

    def body(i, keep_going, rows):
        (scaled,) = b.op.If(i % 2 == 0, then_branch=lambda: row * b.op.Cast(i, to=FLOAT), else_branch=lambda: -row)
        return keep_going, b.op.Concat(rows, scaled, axis=0), scaled[0]

    rows, stacked = b.op.Loop(count, True, row, body=body)
    assert rows.shape[1:] == stacked.shape[1:] == (2,) and rows.shape[0] != 1
    b.output("rows", rows)
    b.output("stacked", stacked)
    added = [[0, 0], [-1, -2], [2, 4], [-1, -2]][:trips]
    rows, stacked = run(b, row=floats([1, 2]), count=trips)
    assert (rows.tolist(), stacked.tolist(), stacked.shape) == ([[1, 2], *added], added, (trips, 2))


def test_a_loop_without_a_count():
    b = Builder()
    x = b.input("x", FLOAT)
    b.output("y", b.op.Loop(None, x < 100, x, body=lambda _i, _going, y: (y * 2 < 100, y * 2))[0])
    assert run(b, x=np.float32(3)) == [192]


def test_scan_and_sequence_map():
    b = Builder()
    x, step = b.input("x", FLOAT[2, "T"]), b.input("step", FLOAT)
    start = b.constant([0, 0], FLOAT)
    last, sums = b.op.Scan(start, x, num_scan_inputs=1, scan_input_axes=[1], body=lambda s, v: [s + v * step] * 2)
    assert (last.shape, sums.shape) == ((2,), ("T", 2))
    (mapped,) = b.op.SequenceMap(b.op.SequenceConstruct(last, start), body=lambda *items: items[0] + step)
    b.output("sums", sums)
    b.output("mapped", mapped[0])
    assert [y.tolist() for y in run(b, x=floats([1, 2], [3, 4]), step=np.float32(2))] == [[[2, 6], [6, 14]], [8, 16]]


def test_mistakes_in_bodies():
    b = Builder()
    x, flag, leaked = b.input("x", FLOAT[2]), b.input("flag", BOOL), []
    b.op.If(flag, then_branch=lambda: leaked.append(x + 1) or x, else_branch=lambda: x)
    mistakes = {
        "exists only inside": lambda: leaked[0] * 2,
        "return 1 and 2 values": lambda: b.op.If(flag, then_branch=lambda: x, else_branch=lambda: (x, x)),
        "in one branch": lambda: b.op.If(flag, then_branch=lambda: x, else_branch=lambda: flag),
        "needs the attribute 'else_branch'": lambda: b.op.If(flag, then_branch=lambda: x),
        "is given 3 inputs, but takes 1": lambda: b.op.Loop(3, True, x, body=lambda y: y),
        "the condition, then": lambda: b.op.Loop(3, True, x, body=lambda i, c, y: y),
        "result 1 of 'body' is bool": lambda: b.op.Loop(3, True, x, body=lambda i, c, y: (c, y > 0)),
        "cannot add an input": lambda: b.op.If(flag, then_branch=lambda: b.input("z", FLOAT), else_branch=lambda: x),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(onnxc.Error, match=message):
            mistake()
    with pytest.raises(ZeroDivisionError):
        b.op.Loop(3, True, x, body=lambda i, c, y: (y * x, 1 / 0))
    b.output("y", -x)
    assert operators(b) == ["Neg"]


def test_calls_that_trace_alike_share_a_function():
    b = Builder()
    x, bias = b.input("x", FLOAT["N"]), b.input("bias", FLOAT)

    @local_function("layers")
    def scaled(value, factor=2):
        return value * factor + bias

    @local_function("layers")
    def both(value):
        return scaled(value), value

    first, same = both(scaled(value=scaled(x)))
    assert first.type == FLOAT["N"]
    b.output("y", scaled(first, 3) - same)
    assert operators(b) == ["scaled", "scaled", "both", "scaled_2", "Sub"]
    assert sorted(function.name for function in checked(b).functions) == ["both", "scaled", "scaled_2"]
    assert run(b, x=floats(1), bias=np.float32(1))[0].tolist() == [39]


def test_a_function_with_a_body_and_one_that_fails():
    b = Builder(13)
    x = b.input("x", FLOAT)
    positive = local_function()(lambda y: b.op.If(y > 0, then_branch=lambda: y * x, else_branch=lambda: 0)[0])
    with pytest.raises(onnxc.Error, match="cannot be int64"):
        local_function()(lambda y: b.op.Sqrt(b.op.Shape(y)))(x)
    b.output("y", positive(x + 1))
    assert len(checked(b).functions) == 1
    assert [run(b, x=np.float32(given))[0] for given in (2, -2)] == [6, 0]


def test_another_thread_cannot_write_into_an_open_body():
    b = Builder()
    x, flag = b.input("x", FLOAT[2]), b.input("flag", BOOL)

    def branch():
        for intrude in (lambda: -x, lambda: b.op.If(flag, then_branch=lambda: x, else_branch=lambda: x)):
            with pytest.raises(onnxc.UsageError, match="another thread"):
                pool.submit(intrude).result()
        return x + 1

    with ThreadPoolExecutor(1) as pool:
        (chosen,) = b.op.If(flag, then_branch=branch, else_branch=lambda: x)
        b.output("y", pool.submit(lambda: -chosen).result())
    assert run(b, x=np.float32([1, 2]), flag=True)[0].tolist() == [-2, -3]
