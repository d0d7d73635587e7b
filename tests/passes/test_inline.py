"""The inliner, through the command and through the stand-in for onnx.inliner."""

import inspect
from pathlib import Path

import onnx
import onnx.inliner
import pytest

import onnxc
from support.cases import each_case, judge_case
from support.command import run_onnxc
from support.models import as_proto, census, official_objection
from support.runtime import assert_same_results

SQUARES = """
<ir_version: 10, opset_import: ["" : 17, "local" : 1]>
g (float[N] x) => (float[N] y) {
  [first] t = local.square (x)
  y = local.double_and_square (t)
}
<domain: "local", opset_import: ["" : 17]>
square (x) => (y) { negated = Neg (x)  y = Mul (negated, negated) }
<domain: "local", opset_import: ["" : 17, "local" : 1]>
double_and_square (x) => (y) { double = Add (x, x)  y = local.square (double) }
"""

OLDER_BODY = """
<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
g (float[2,3,4] x) => (float[2,4] y) { y = local.old <over = [1]> (x) }
<domain: "local", opset_import: ["" : 11]>
old <over> (x) => (y) {
  soft = Softmax (x)
  y = ReduceSum <axes: ints = @over, keepdims = 0> (soft)
}
"""


def operators_of(graph):
    return [node.op_type for node in graph.node]


def chain_of_functions(count, body):
    """f0 to f(count - 1), each with `body`, in which NEXT is the next one; the last is a Neg."""
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    bodies = [body.replace("NEXT", f"local.f{i + 1}") for i in range(count - 1)] + ["y = Neg (x)"]
    functions = "\n".join(f"{header} f{i} (x) => (y) {{ {text} }}" for i, text in enumerate(bodies))
    main = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]> g (float[2] x) => (float[2] y) { y = local.f0 (x) }'
    return f"{main}\n{functions}"


@each_case(Path(__file__).parent / "inline")
def test_case(case, tmp_path):
    judge_case(case, tmp_path)


@pytest.mark.parametrize("name", ["inline_local_functions", "inline_selected_functions"])
def test_signatures_are_the_official_ones(name):
    def parameters(module):
        return [(p.name, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]

    assert parameters(onnxc.inliner) == parameters(onnx.inliner)


@pytest.mark.parametrize("exclude", [False, True])
@pytest.mark.parametrize("names", [[], ["square"], ["double_and_square"], ["absent"]])
def test_selection_gives_what_the_official_inliner_does(names, exclude):
    model, ids = as_proto(SQUARES), [("local", name) for name in names]
    ours, theirs = (m.inline_selected_functions(model, ids, exclude) for m in (onnxc.inliner, onnx.inliner))
    assert operators_of(ours.graph) == operators_of(theirs.graph)
    assert {f.name: operators_of(f) for f in ours.functions} == {f.name: operators_of(f) for f in theirs.functions}
    assert_same_results(model, ours)


def test_copies_are_named_after_the_call_and_inherit_its_metadata():
    model = as_proto(SQUARES)
    model.graph.node[0].metadata_props.add(key="layer", value="stem")
    nodes = onnxc.inline(model).graph.node
    assert [node.output[0] for node in nodes] == ["first/negated", "t", "y/double", "y/negated", "y"]
    assert [[entry.value for entry in node.metadata_props] for node in nodes[:3]] == [["stem"], ["stem"], []]


def test_a_model_gives_a_model():
    assert isinstance(onnxc.inliner.inline_local_functions(onnxc.parse(SQUARES)), onnxc.Model)


def test_a_body_of_another_opset_is_converted_only_when_asked():
    model = as_proto(OLDER_BODY)
    assert census(onnxc.inliner.inline_local_functions(model))["functions"] == 1
    result = onnxc.inliner.inline_local_functions(model, convert_version=True)
    assert official_objection(result) is None
    assert census(result)["functions"] == 0
    assert_same_results(OLDER_BODY.replace('"" : 18', '"" : 11'), result)


def test_standard_functions_can_be_selected():
    model = as_proto(
        '<ir_version: 9, opset_import: ["" : 20]> g (float[4] x) => (float[4] y) { t = Gelu (x) y = Relu (t) }'
    )
    result = onnxc.inliner.inline_selected_functions(model, [("", "Gelu")], inline_schema_functions=True)
    assert (census(result)["Gelu"], census(result)["Relu"]) == (0, 1)
    assert_same_results(model, result)


def test_a_default_outlives_its_function():
    model = as_proto("""
    <ir_version: 10, opset_import: ["" : 18, "local" : 1]>
    g (float[9] x) => (float[9] y, float[9] z) { y = local.outer (x)  z = local.outer <slope = 0.25> (x) }
    <domain: "local", opset_import: ["" : 18, "local" : 1]>
    outer <slope> (x) => (y) { t = local.inner <a: float = @slope> (x)  y = LeakyRelu <alpha: float = @slope> (t) }
    <domain: "local", opset_import: ["" : 18]>
    inner <a: float = 0.5> (x) => (y) { y = LeakyRelu <alpha: float = @a> (x) }
    """)
    in_two_steps = onnxc.inline(onnxc.inline(model, only="local.inner"))
    for result in (in_two_steps, onnxc.inline(model)):
        assert [[a.f for a in node.attribute] for node in result.graph.node] == [[0.5], [], [0.25], [0.25]]


def test_recursion_is_refused_with_its_chain():
    model = onnxc.parse(chain_of_functions(2, "y = NEXT (x)").replace("Neg", "local.f0"))
    with pytest.raises(onnxc.Error, match=r"local\.f0 -> local\.f1 -> local\.f0"):
        onnxc.inline(model, check=False)
    with pytest.raises(onnxc.Error, match=r"'local\.f1' calls itself through 'local\.f0'"):
        onnxc.inline(model)


def test_an_exploding_call_tree_is_refused():
    with pytest.raises(onnxc.Error, match="past the limit of 5000000 nodes"):
        onnxc.inline(onnxc.parse(chain_of_functions(60, "t = NEXT (x) y = NEXT (t)")), check=False)


def test_a_long_chain_of_calls_needs_no_deep_stack():
    assert census(onnxc.inline(onnxc.parse(chain_of_functions(5000, "y = NEXT (x)")), check=False))["nodes"] == 1


def test_wrong_calls(tmp_path):
    source, target = tmp_path / "in.onnxtxt", tmp_path / "out.onnx"
    source.write_text(SQUARES)
    start = ["inline", source, "-o", target]
    assert "did you mean 'local.square'" in run_onnxc(*start, "--only", "local.sqare", status=1).stderr
    assert "did you mean 'Gelu'" in run_onnxc(*start, "--expand", "Gelou", status=2).stderr
    assert "not defined by other operators" in run_onnxc(*start, "--expand", "Add", status=2).stderr
    run_onnxc(*start, "--only", "local.square", "--except", "local.square", status=2)
    assert not target.exists()
