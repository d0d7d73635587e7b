"""GraphView: walking a model, and serializing a part of it."""

import gc

import numpy as np
import onnx
import pytest
from cut_samples import NESTED, names, text_model

import onnxc
from support.models import as_proto, official_objection
from support.runtime import assert_same_results, run_model


@pytest.fixture
def main():
    return onnxc.GraphView(onnxc.parse(NESTED))


def test_a_view_lists_what_crosses_its_border(main):
    assert (names(main.inputs), names(main.outputs)) == (["x", "trips", "knob"], ["y"])
    branch = main.body("choose:then_branch")
    assert names(branch.outer_values) == ["state", "fixed", "knob", "computed"]
    assert names(branch.initializers) == ["own"]
    assert branch.owner.graph.owner.name == "steps"
    assert names(main.body("Loop").outer_values) == ["fixed", "knob", "computed"]
    assert [node.op_type for node in main.walk()][:6] == ["Relu", "Constant", "Loop", "Identity", "If", "Add"]


@pytest.mark.parametrize("outer_scope", [False, True])
@pytest.mark.parametrize("initializers", [False, True])
def test_to_graph_of_a_body_two_deep(main, initializers, outer_scope):
    graph = main.body("choose:then_branch").to_graph(initializers, outer_scope)
    assert (graph.name, names(graph.input), names(graph.output)) == ("yes", [], ["e"])
    assert [node.op_type for node in graph.node] == ["Add", "Mul", "Add", "Add", "Sub"]
    assert list(graph.node[1].input) == ["a", "knob"]
    held = {tensor.name: onnx.numpy_helper.to_array(tensor).tolist() for tensor in graph.initializer}
    assert list(held.items()) == ([("own", [5, 6]), ("fixed", [1, 2])] if initializers else [])
    assert len(graph.initializer) == len(held)
    declared = [(value.name, onnx.helper.printable_type(value.type)) for value in graph.value_info]
    outer = [("state", "FLOAT, Nx2"), ("fixed", "FLOAT, 2"), ("knob", "FLOAT, 2"), ("computed", "FLOAT, Nx2")]
    assert declared == ([] if initializers else [("own", "FLOAT, 2")]) + (outer if outer_scope else [])


def test_to_graph_shows_bodies_as_they_are_now():
    proto = as_proto(NESTED)
    proto.graph.node[2].attribute[0].g.doc_string = "One step."
    editor = onnxc.GraphEditor(proto)
    body = editor.graph.body("steps")
    (negation,) = body.body("If:else_branch").nodes
    editor.replace_uses(negation.output, editor.insert("Abs", negation.inputs, before=negation).output)
    editor.erase(negation)
    graph = body.to_graph()
    (branch,) = [a.g for a in graph.node[1].attribute if a.name == "else_branch"]
    assert graph.doc_string == "One step."
    assert [(node.op_type, list(node.output)) for node in branch.node] == [("Abs", names(branch.output))]


def test_a_body_runs_alone(main):
    model = main.body("choose:then_branch").to_model().to_proto()
    assert official_objection(model) is None
    assert names(model.graph.input) == ["state", "knob", "computed"]
    state, computed = np.ones((3, 2), np.float32), np.full((3, 2), 10, np.float32)
    (result,) = run_model(model, [{"state": state, "computed": computed}])
    assert result["e"].tolist() == [[20, 26]] * 3
    assert_same_results(NESTED, main.to_model(), [{"x": state, "trips": np.array(2)}])


def test_a_subset_takes_its_own_constants(main):
    loop = main.subset(main.nodes[2:])
    assert (names(loop.inputs), names(loop.outputs)) == (["trips", "x", "knob", "computed"], ["y"])
    assert names(loop.initializers) == ["go", "fixed", "knob"]
    assert official_objection(loop.to_model()) is None
    with pytest.raises(onnxc.UsageError, match="another graph"):
        main.subset(main.body("steps").nodes)


def test_values_know_their_types_and_neighbours(main):
    computed, knob = main.value("computed"), main.value("knob")
    assert (computed.type, computed.dtype, computed.shape) == ("float[N,2]", np.float32, ("N", 2))
    assert computed.producer.inputs == (main.value("x"),)
    assert [node.output.name for node in computed.readers] == ["d"]
    assert (knob.is_input, knob.is_constant, knob.array.tolist()) == (True, False, [3, 4])
    assert computed.array is None
    assert main.value("go").producer.attributes["value"].dtype == bool
    with pytest.raises(onnxc.Error, match="did you mean 'computed'"):
        main.value("compute")
    with pytest.raises(onnxc.Error, match="then_branch"):
        main.body("choose")


@pytest.mark.parametrize("kind", ["FLOAT", "INT64", "BOOL", "FLOAT16", "BFLOAT16", "FLOAT8E5M2", "INT4", "STRING"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 3)])
def test_arrays_go_in_and_out(kind, shape):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, kind))
    array = np.full(shape, "é", object) if kind == "STRING" else np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    editor = onnxc.GraphEditor(text_model("g (float x) => (float y) { y = Relu (x) }"))
    back = editor.add_constant(array.T).array
    assert (back.dtype, back.shape, back.tolist()) == (dtype, shape[::-1], array.T.tolist())
    (written,) = editor.to_model(check=False).to_proto().graph.initializer
    assert onnx.numpy_helper.to_array(written).tolist() == array.T.tolist()


def test_weights_are_shared_and_outlive_the_model(tmp_path):
    proto = text_model("g (float[1,600] x) => (float[1,600] y) { y = MatMul (x, w) }")
    weights = np.arange(360000, dtype=np.float32).reshape(600, 600)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(proto, tmp_path / "m.onnx")
    view = onnxc.GraphView(tmp_path / "m.onnx")
    array = view.value("w").array
    assert np.shares_memory(array, onnxc.GraphView(view.to_model()).value("w").array)
    del view
    gc.collect()
    assert np.array_equal(array, weights)
    with pytest.raises(ValueError):
        array.flags.writeable = True
