"""Composable steps."""

import numpy as np
import pytest
from built import checked, floats, operators, run

import onnxc
from onnxc import steps as s
from onnxc.builder import BOOL, DOUBLE, FLOAT, INT32, INT64, STRING
from onnxc.steps import Flow, Step, merge


def start(type=FLOAT["N", 3], opset=18):
    return Flow(opset) | s.input("x", type)


@pytest.mark.parametrize("opset", [12, 18, 21])
def test_a_chain(opset):
    to_bin = s.cast(FLOAT) | s.less_or_equal([1, 5, 10]) | s.cast(INT32) | s.argmax(axis=1)
    flow = start(INT64["N"], opset) | s.flatten() | to_bin
    assert flow.values[0].type == INT64["N", 1]
    assert run(flow | s.output("bin"), x=[0, 5, 6])[0].tolist() == [[0], [1], [2]]


DATA = floats([1, 2, 3], [6, 5, 4])
CASES = {
    "cast": (s.cast(to=DOUBLE), DOUBLE[2, 3], DATA),
    "less_or_equal": (s.less_or_equal(3), BOOL[2, 3], DATA <= 3),
    "identity": (s.identity(), FLOAT[2, 3], DATA),
    "expand": (s.expand([2, 1, 1]), FLOAT[2, 2, 3], [DATA, DATA]),
    "add": (s.constant(floats(1, 2, 3)) | s.add(), FLOAT[2, 3], DATA + np.arange(1, 4)),
    "flatten": (s.flatten(0), FLOAT[1, 6], DATA.reshape(1, 6)),
    "argmax": (s.argmax(1, keepdims=0), INT64[2], [2, 0]),
    "concat": (s.select(0, -1) | s.concat(axis=1), FLOAT[2, 6], np.hstack([DATA, DATA])),
    "reshape": (s.reshape([-1, 2]), FLOAT[3, 2], DATA.reshape(3, 2)),
    "softmax": (s.softmax(axis=0), FLOAT[2, 3], np.exp(DATA) / np.exp(DATA).sum(0)),
    "gather_elements": (s.gather_elements([[2], [0]], axis=1), FLOAT[2, 1], [[3], [6]]),
    "reduce_sum": (s.reduce_sum(axes=[1], keepdims=0), FLOAT[2], [6, 15]),
    "transpose": (s.transpose([1, 0]), FLOAT[3, 2], DATA.T),
    "top_k": (s.top_k([1]) | s.select(1), INT64[2, 1], [[2], [0]]),
    "split": (s.split(outputs=2) | s.sub(), FLOAT[1, 3], [[-5, -3, -1]]),
    "scaler": (s.scaler(offset=[1], scale=[2]), FLOAT[2, 3], (DATA - 1) * 2),
    "apply": (s.apply(lambda x: (x[0], 2.0)) | s.pow(), FLOAT[3], [1, 4, 9]),
}


@pytest.mark.parametrize("opset", [13, 18])
@pytest.mark.parametrize("name", CASES)
def test_results_are_typed_and_right(name, opset):
    step, wanted_type, wanted = CASES[name]
    flow = step(start(FLOAT[2, 3], opset))
    assert [value.type for value in flow.values] == [wanted_type]
    np.testing.assert_allclose(run(flow, x=DATA)[0].astype(float), wanted, rtol=1e-6)


def test_category_mapper_in_both_directions():
    mapper = s.category_mapper(cats_strings=["a", "b"], cats_int64s=[1, 2], default_int64=-1, default_string="?")
    flow = start(STRING["N"]) | mapper | s.output("number") | mapper | s.output("text")
    assert (flow["number"].type, flow["text"].type) == (INT64["N"], STRING["N"])
    assert [y.tolist() for y in run(flow, x=["b", "c"])] == [[2, -1], ["b", "?"]]


def test_a_step_leaves_its_argument_unchanged():
    flow = start(FLOAT["N", "K"]) | s.relu()
    before = flow.build().to_bytes()
    three = flow | s.matmul(np.ones((3, 1), np.float32)) | s.input("relu", FLOAT) | s.add() | s.output("y")
    four = flow | s.matmul(np.ones((4, 1), np.float32)) | s.input("relu", INT64) | s.select(0) | s.output("y")
    assert flow.build().to_bytes() == before and flow.values[0].shape == ("N", "K")
    assert run(three, x=floats([1, 1, 1]), relu=np.float32(1))[0] == run(four, x=floats([1, 1, 1, 1]), relu=0)[0] == 4
    with pytest.raises(onnxc.Error, match="'relu' is both float and int64"):
        merge(three, four)


def test_branches_merge_without_duplicates():
    prefix = s.input("x", FLOAT["N", 3]) | s.matmul(np.ones((3, 99), np.float32)) | s.relu()
    root = Flow()
    shared = root | prefix
    for flow in (
        merge(shared | s.neg(), shared | s.sqrt()),
        merge(root | prefix | s.neg(), root | prefix | s.sqrt()),
        shared | s.fork(s.neg(), s.sqrt()),
    ):
        assert operators(flow | s.add()) == ["MatMul", "Relu", "Neg", "Sqrt", "Add"]
        assert len(checked(flow).graph.initializer) == len(checked(flow).graph.input) == 1
        assert run(flow | s.add(), x=floats([1, 1, 2]))[0][0, 0] == -2


def test_different_nodes_and_random_draws_are_not_shared():
    flow = start() | s.fork(s.softmax(0), s.softmax(1), s.elu(alpha=1), s.elu(alpha=2), *[s.random_uniform_like()] * 2)
    assert len(operators(flow | s.sum())) == 7


def test_own_steps_bodies_and_names():
    residual = Step(lambda flow: merge(flow | s.relu(), flow) | s.add())
    flow = start(FLOAT[1]) | residual | residual | s.output("deep") | s.recall("x") | s.greater(0)
    flow |= s.if_(then_branch=lambda: flow["deep"], else_branch=lambda: flow["x"] * 10) | s.output("y")
    assert [[y.item() for y in run(flow, x=floats(x))] for x in (1, -1)] == [[4, 4], [-1, -10]]


def test_extending_a_loaded_model():
    flow = Flow.from_model((start() | s.relu() | s.neg() | s.output("y")).build())
    assert operators(flow | s.abs() | s.output("y")) == ["Relu", "Neg", "Abs"]
    assert run(flow | s.recall("relu") | s.input("z", FLOAT) | s.mul(), x=DATA, z=np.float32(2))[0][0, 2] == 6


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (s.add(), "Add has 2 inputs, not 1"),
        (s.reshape([4, -1, -1]), "Reshape"),
        (s.select(1), "no position 1 among 1 current value"),
        (s.output("a", "b"), "2 output names for 1 current value"),
        (s.output("y") | s.neg() | s.output("y"), "'y' is already an output"),
        (s.output("y", types=[INT64]), "is declared as int64"),
        (s.neg() | s.output("x"), "'x' is already an input"),
        (s.apply(lambda a, b: a), "takes 2 values, not 1"),
        (s.recall("nothing"), "no value 'nothing'"),
        (Step(lambda flow: merge(flow, Flow())), "one root"),
    ],
)
def test_mistakes(step, message):
    with pytest.raises(onnxc.Error, match=message):
        (start() | step).build()
