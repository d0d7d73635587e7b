"""GraphEditor: edits do what they say, and no sequence of calls leaves a broken model or crashes."""

import contextlib
import random

import numpy as np
import pytest
from cut_samples import NESTED, names, text_model

import onnxc
from support.models import census, official_objection, recorded_shape
from support.runtime import assert_same_results, run_model

CHAIN = text_model("g (float[N,2] x) => (float[N,2] y) { a = Relu (x) b = Neg (a) y = Add (a, b) }")
X = np.array([[-1, 2]], np.float32)


def result_of(editor):
    model = editor.to_model()
    assert official_objection(model) is None
    return {name: value.tolist() for name, value in run_model(model, [{"x": X}])[0].items()}


def test_a_node_inserted_after_a_value_keeps_its_own_input():
    editor = onnxc.GraphEditor(CHAIN)
    x = editor.graph.value("x")
    shifted = editor.insert("Add", [x, editor.add_constant(np.float32(5))])
    scaled = editor.insert("LeakyRelu", [shifted.output], {"alpha": 1})
    editor.replace_uses(x, scaled.output)
    editor.set_input(editor.graph.value("y").producer, 1, x)
    assert [node.op_type for node in editor.graph.nodes] == ["Add", "LeakyRelu", "Relu", "Neg", "Add"]
    assert result_of(editor) == {"y": [[3, 9]]}


@pytest.mark.parametrize("source", ["x", "a"])
def test_outputs_keep_their_names(source):
    editor = onnxc.GraphEditor(CHAIN)
    editor.replace_uses(editor.graph.value("y"), editor.graph.value(source))
    editor.erase_unused()
    assert len(editor.graph.nodes) == 1
    assert result_of(editor) == {"y": [[-1 if source == "x" else 0, 2]]}


def test_types_follow_the_edits():
    editor = onnxc.GraphEditor(CHAIN)
    a, y = editor.graph.value("a"), editor.graph.value("y")
    assert y.shape == ("N", 2)
    editor.replace_uses(a, editor.insert("Transpose", [a]).output)
    assert y.shape == (2, "N")
    editor.replace_uses(y, editor.insert("Cast", [y], {"to": 7}).output)
    assert result_of(editor) == {"y": [[0], [0]]}
    assert recorded_shape(editor.to_model(), "y") == [2, "N"]


def test_an_output_does_not_keep_a_name_that_became_wrong():
    editor = onnxc.GraphEditor(text_model("g (float[N,M] x) => (float[N,M] y) { y = Relu (x) }"))
    y = editor.graph.value("y")
    editor.replace_uses(y, editor.insert("Transpose", [y]).output)
    assert recorded_shape(editor.to_model(), "y") == ["M", "N"]


def test_signature_and_weights():
    editor = onnxc.GraphEditor(CHAIN)
    graph = editor.graph
    gain = editor.add_constant(np.float32([1, 1]), "gain")
    product = editor.insert("Mul", [graph.value("a"), gain]).output
    editor.rename(product, "z")
    editor.add_output(product)
    editor.remove_output(graph.value("y"))
    editor.set_array(gain, gain.array * 3)
    editor.remove_input(editor.add_input("spare", "int64[2]"))
    editor.erase_unused()
    assert result_of(editor) == {"z": [[0, 6]]}


def test_a_custom_operator_gets_its_import():
    editor = onnxc.GraphEditor(CHAIN)
    attributes = {"n": np.int64(3), "xs": [1, 0.5], "s": b"\xff", "ss": ["a"], "t": np.zeros(2), "none": None}
    fused = editor.insert("Fused", editor.graph.inputs, attributes, domain="acme")
    editor.replace_uses(editor.graph.value("y"), fused.output)
    editor.erase_unused()
    assert {**fused.attributes, "t": 0} == {"n": 3, "xs": [1, 0.5], "s": "\udcff", "ss": ["a"], "t": 0}
    model = editor.to_model()
    assert (model.opset("acme"), census(model)["nodes"], official_objection(model)) == (1, 1, None)


def test_a_branch_may_return_an_outer_value():
    editor = onnxc.GraphEditor(onnxc.parse(NESTED))
    (result,) = editor.graph.body("If:else_branch").outputs
    editor.replace_uses(result, editor.graph.value("computed"))
    assert official_objection(editor.to_model()) is None
    assert_same_results(NESTED, editor.to_model(), [{"x": X, "trips": np.array(2)}])


def test_refused_edits_change_nothing():
    editor = onnxc.GraphEditor(onnxc.parse(NESTED))
    graph, before = editor.graph, editor.to_model().to_bytes()
    relu, inner = graph.nodes[0], graph.body("steps").value("state")
    for message, edit in {
        "computed from this node": lambda: editor.set_input(relu, 0, graph.value("y")),
        "only inside a body": lambda: editor.replace_uses(graph.value("x"), inner),
        "still read by Add": lambda: editor.erase(relu),
        "already": lambda: editor.rename(relu.output, "state"),
        "did you mean .*'Relu'": lambda: editor.insert("Rleu", [inner]),
        "did you mean 'alpha'": lambda: editor.insert("Elu", [inner], {"alhpa": 1.0}),
        "cannot be replaced": lambda: editor.set_attribute(graph.nodes[2], "body", None),
        "another view": lambda: editor.erase(onnxc.GraphView(CHAIN).nodes[0]),
        "still in use": lambda: editor.remove_input(graph.value("x")),
        "input -1": lambda: editor.set_input(relu, -1, None),
    }.items():
        with pytest.raises(onnxc.Error, match=message):
            edit()
    assert editor.to_model().to_bytes() == before
    editor.set_input(relu, 0, None)
    with pytest.raises(onnxc.Error, match="Relu"):
        editor.to_model()


def test_handles_to_what_was_erased_raise():
    editor = onnxc.GraphEditor(onnxc.parse(NESTED))
    graph = editor.graph
    loop, body = graph.nodes[2], graph.body("steps")
    subset, state, inner, fixed = graph.subset([loop]), body.value("state"), body.nodes[0], graph.value("fixed")
    editor.replace_uses(loop.output, graph.value("computed"))
    editor.erase_unused()
    assert all(handle.is_erased and "erased" in repr(handle) for handle in (loop, state, inner, fixed))
    uses = [lambda: loop.inputs, lambda: body.nodes, subset.to_model, lambda: state.type, lambda: fixed.array]
    for use in [*uses, lambda: editor.erase(inner), lambda: editor.insert("Abs", [state])]:
        with pytest.raises(onnxc.UsageError, match="erased"):
            use()
    assert names(graph.outputs) == ["y"]


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_keep_the_model_well_formed(seed, long_run):
    for trial in range(200 if long_run else 10):
        pick = random.Random(1000 * seed + trial).choice
        editor = onnxc.GraphEditor(onnxc.parse(NESTED))
        nodes = list(editor.graph.walk())
        values = [value for node in nodes for value in (*node.inputs, *node.outputs)]
        for _ in range(40):
            with contextlib.suppress(onnxc.Error):
                call_at_random(editor, pick, nodes, values)
            with contextlib.suppress(onnxc.Error):
                repr(pick(values))
                pick([pick(nodes).graph.to_graph, pick(nodes).graph.to_model])()
        for node in editor.graph.walk():
            assert not any(value.is_erased for value in node.inputs if value)
        with contextlib.suppress(onnxc.Error):
            editor.to_model()
        for output in editor.graph.outputs:
            editor.add_output(output, "float[]")
        # Loading refuses undefined and repeated names, and warns of unsorted nodes.
        assert onnxc.load(editor.to_model(check=False).to_bytes()).warnings == []


def call_at_random(editor, pick, nodes, values):
    def insert():
        inputs = [pick(values) for _ in range(pick(range(3)))]
        nodes.append(editor.insert(pick(["Add", "Abs", "Shape", "Reshape", "If"]), inputs, before=pick([None, *nodes])))
        values.append(nodes[-1].output)

    pick(
        [
            insert,
            insert,
            lambda: editor.replace_uses(pick(values), pick(values)),
            lambda: editor.replace_uses(pick(values), pick(values)),
            lambda: editor.set_input(pick(nodes), pick(range(3)), pick([None, *values])),
            lambda: editor.erase(pick(nodes)),
            lambda: editor.rename(pick(values), pick("abxyz")),
            lambda: editor.set_array(pick(values), pick([1, [1.5, 2], "s"])),
            lambda: editor.set_attribute(pick(nodes), "value", pick([None, 1, np.zeros(2)])),
            lambda: editor.add_output(pick(values)),
            lambda: pick([editor.remove_input, editor.remove_output])(pick(values)),
            lambda: pick([editor.erase_unused, int, int])(),
        ]
    )()
