"""Extending and editing a model that was loaded."""

import numpy as np
import pytest
from built import checked, floats, operators, run

import onnxc
from onnxc.builder import FLOAT, UINT8, Builder
from support.models import as_proto, official_objection, recorded_shape, signature
from support.paths import corpus_models, stored_feeds
from support.runtime import assert_same_results

TEXT = """
<ir_version: 8, opset_import: ["" : 17, "local" : 1], doc_string: "kept">
g (float[N,2] x, bool flag) => (float[N,2] y) <float[2] w = {1, -1}> {
  product = Mul (x, w)
  relu = Relu (product)
  y = If (flag) <then_branch = t () => (float[N,2] a) { a = local.twice (relu) },
                 else_branch = e () => (float[N,2] b) { b = Neg (relu) }>
}
<domain: "local", opset_import: ["" : 17]>
twice (a) => (b) { b = Add (a, a) }
"""


@pytest.fixture
def b():
    return Builder.from_model(onnxc.parse(TEXT))


def test_looking_around(b):
    assert (list(b.inputs), list(b.outputs), b.opset()) == (["x", "flag"], ["y"], 17)
    assert [(value.name, value.op_type) for value in b.results] == [("product", "Mul"), ("relu", "Relu"), ("y", "If")]
    assert [(value.name, value.shape) for value in b["product"].operands] == [("x", ("N", 2)), ("w", (2,))]


def test_extending_leaves_the_original_alone():
    original = onnxc.parse(TEXT)
    before, b = original.to_bytes(), Builder.from_model(original)
    more = b.op.Relu(b.domain("local").twice(b["y"]))
    assert (more.name, more.shape) == ("relu_1", ("N", 2))
    b.remove_output("y")
    b.output("y", more)
    assert run(b, x=floats([1, 2]), flag=True)[0].tolist() == [[4, 0]]
    assert checked(b).doc_string == "kept" and original.to_bytes() == before


def test_replacing_a_node_reaches_into_bodies(b):
    b.replace(b["relu"], b.op.Abs(*b["relu"].operands))
    b.replace(b["w"], [3, 4])
    assert operators(b) == ["Mul", "Abs", "If"]
    assert run(b, x=floats([1, -2]), flag=False)[0].tolist() == [[-3, -8]]


def test_inserting_after_a_value_and_after_an_output(b):
    b.replace(b["product"], b["product"] + 10)
    b.replace(b["y"], b.op.ReduceSum(b["y"], [1], keepdims=0))
    assert operators(b) == ["Mul", "Add", "Relu", "If", "ReduceSum"]
    assert recorded_shape(checked(b), "y") == ["N"]
    assert run(b, x=floats([1, 2]), flag=True)[0].tolist() == [38]


def test_replacing_an_input(b):
    old, raw = b["x"], b.input("raw", UINT8["N", 2])
    b.replace(old, b.op.Cast(raw, to=FLOAT) / 2)
    b.replace(b["flag"], True)
    raw.rename("x")
    assert signature(checked(b))[0] == [("x", UINT8)]
    assert run(b, x=np.uint8([[3, 4]]))[0].tolist() == [[3, 0]]
    with pytest.raises(onnxc.Error, match="has been replaced"):
        old + 1


def test_a_replacement_that_does_not_fit_changes_nothing(b):
    before = b.build().to_bytes()
    for message, replacement in {"with 'w' replaced": [1, 2, 3], "is int64": np.array([1, 2])}.items():
        with pytest.raises(onnxc.Error, match=message):
            b.replace(b["w"], replacement)
        assert b.build().to_bytes() == before


def test_an_old_model_gets_new_constants():
    text = '<ir_version: 3, opset_import: ["" : 8]> g (float[1] x, float[1] w = {2}) => (float[1] y) { y = Mul (x, w) }'
    b = Builder.from_model(as_proto(text))
    b.replace(b["y"], b["y"] + 1)
    assert list(b.inputs) == ["x"]
    assert run(b, x=floats(3))[0].tolist() == [7]


def test_exported_models_survive_an_edit(long_run):
    for path in corpus_models()[:: 1 if long_run else 8]:
        b = Builder.from_model(path)
        for value in [value for value in b.results if value.dtype == FLOAT][::-40][:4]:
            b.replace(value, b.op.Identity(value))
        edited = b.build()
        assert official_objection(edited) is None or official_objection(path), path.name
        assert_same_results(path, edited, stored_feeds(path), "exact")
