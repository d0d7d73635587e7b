"""diff: blind to names and order, and to nothing else."""

import json
import random

import numpy as np
import onnx
import pytest

import onnxc
from random_models.generate import Recipe, generate
from support.command import run_onnxc
from support.models import all_graphs, as_proto
from support.paths import corpus_models

BASE = """<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
g (float[N,2] x, float[N,2] z, bool c) => (float[N,2] y) <float[2] w = {1, 2}> {
  a = Mul (x, w)
  b = Softmax <axis = 1> (a)
  d = Sub (b, z)
  e = If (c) <then_branch = yes () => (float[N,2] s) { s = LeakyRelu <alpha = 0.5> (d) },
              else_branch = no () => (float[N,2] t) { t = Neg (d) }>
  y = local.f (e)
}
<domain: "local", opset_import: ["" : 17]> f (p) => (q) { q = Elu <alpha = 2.0> (p) }"""


def changes(old, new):
    assert old in BASE
    found = onnxc.diff(onnxc.parse(BASE), onnxc.parse(BASE.replace(old, new)))
    return [(change.kind, change.before or change.after, *change.details) for change in found]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{1, 2}", "{1, 3}", ("changed", "Mul 'a'", "input 1: float[2] {1,2} -> float[2] {1,3}")),
        ("axis = 1", "axis = 0", ("changed", "Softmax 'b'", "axis: 1 -> 0")),
        ("Softmax <axis = 1>", "Softmax", ("changed", "Softmax 'b'", "axis: 1 -> -1")),
        ("Sub (b, z)", "Sub (z, b)", ("changed", "Sub 'd'", "input 0: 'b' -> 'z'", "input 1: 'z' -> 'b'")),
        ("alpha = 0.5", "alpha = 0.25", ("changed", "If 'e' > then_branch > LeakyRelu 's'", "alpha: 0.5 -> 0.25")),
        ("Neg (d)", "Neg (b)", ("changed", "If 'e' > else_branch > Neg 't'", "input 0: 'd' -> 'b'")),
        ("d = Sub (b, z)", "r = Relu (b)  d = Sub (r, z)", ("added", "Relu 'r'")),
        ("b = Softmax <axis = 1> (a)\n  d = Sub (b, z)", "d = Sub (a, z)", ("removed", "Softmax 'b'")),
        ("float[N,2] z", "float[M,2] z", ("changed", "input 'z'", "type: float[N,2] -> float[M,2]")),
        ("float[N,2] x,", "float[3] more, float[N,2] x,", ("added", "input 'more'")),
        ("{1, 2}", "{1, 2}, float spare = {0}", ("added", "unused weight 'spare'")),
        ('"local" : 1', '"local" : 2', ("changed", "model", "opset of local: 1 -> 2")),
    ],
)
def test_one_edit_is_one_change(old, new, expected):
    assert changes(old, new) == [expected]


def test_a_change_inside_a_function():
    ((kind, place, detail),) = changes("alpha = 2.0", "alpha = 3.0")
    assert (kind, detail) == ("changed", "alpha: 2 -> 3")
    assert "local.f" in place


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[N,", "[batch,"),
        ("<float[2] w = {1, 2}> {", "{ w = Constant <value_floats = [1.0, 2.0]> ()"),
        ("<float[2] w = {1, 2}>", "<float[2] w = {1, 2}, float[N,2] a>"),
    ],
)
def test_what_is_no_change(old, new):
    assert changes(old, new) == []


def test_two_random_draws_are_not_one():
    graph = """<ir_version: 8, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) {
      a = RandomUniformLike (x)  b = RandomUniformLike (x)  y = Sub (a, %s) }"""
    assert onnxc.diff(onnxc.parse(graph % "b"), onnxc.parse(graph % "a"))


def times_one_hot(position):
    numbers = ", ".join("1" if i == position else "0" for i in range(4096))
    return f"w{position} = Constant <value = float[4096] {{{numbers}}}> ()  %s = Mul (x, w{position})"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        [f"%s = ai.onnx.ml.Scaler <offset = [0.0], scale = [{scale}]> (x)" for scale in (2.0, 3.0)],
        [times_one_hot(position) for position in (500, 600)],
    ],
    ids=["floats", "middle of a weight"],
)
def test_operands_that_differ_little_are_not_interchangeable(first, second):
    def difference(operands):
        return onnxc.parse(f"""<ir_version: 8, opset_import: ["" : 17, "ai.onnx.ml" : 3]>
            g (float[4096] x) => (float[4096] a, float[4096] b, float[4096] y) {{
              {first % "a"}  {second % "b"}  y = Sub ({operands}) }}""")

    assert onnxc.diff(difference("a, b"), difference("a, b")) == []
    assert [change.before for change in onnxc.diff(difference("a, b"), difference("b, a"))] == ["Sub 'y'"]


def test_one_element_of_a_large_weight(tmp_path):
    weights = np.zeros((300, 300), np.float32)
    for name in "ab":
        model = as_proto(
            '<ir_version: 8, opset_import: ["" : 17]> g (float[300] x) => (float[300] y) { y = MatMul (x, w) }'
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        onnx.save(model, tmp_path / f"{name}.onnx")
        weights[171, 13] = 0.5
    assert run_onnxc("diff", "a.onnx", "a.onnx", cwd=tmp_path).stdout == "the models are the same\n"
    assert (
        "1 of 90000 elements differs, by up to 0.5"
        in run_onnxc("diff", "a.onnx", "b.onnx", cwd=tmp_path, status=1).stdout
    )
    report = json.loads(run_onnxc("diff", "a.onnx", "b.onnx", "--json", cwd=tmp_path, status=1).stdout)
    assert (report["same"], [change["kind"] for change in report["changes"]]) == (False, ["changed"])


def disguised(model):
    """With every value and node renamed, and the nodes shuffled, which loading undoes only as far as it must."""
    model, rng = onnx.ModelProto.FromString(model.SerializeToString()), random.Random(0)
    main = onnx.ModelProto(graph=model.graph)
    for graph in all_graphs(main):
        for named in [*graph.input, *graph.output, *graph.initializer, *graph.value_info, *graph.node]:
            named.name = f"_{named.name[::-1]}"
        for names in (names for node in graph.node for names in (node.input, node.output)):
            names[:] = [name and f"_{name[::-1]}" for name in names]
    model.graph.CopyFrom(main.graph)
    model.graph.node.sort(key=lambda _: rng.random())
    return model


def test_random_models_equal_their_disguise():
    cases = list(filter(None, (generate(Recipe(seed=5), number) for number in range(200))))
    assert len(cases) > 100
    for case in cases:
        assert onnxc.diff(case.model, disguised(case.model)) == [], case.to_text("differs from its disguise")


@pytest.mark.parametrize("path", corpus_models()[::4], ids=lambda path: path.stem)
def test_exported_models_equal_their_disguise(path):
    assert onnxc.diff(path, disguised(onnx.load(path))) == []
