"""onnxc.parser, checker and compose, beside onnx's own."""

import pickle

import numpy as np
import onnx
import onnx.compose
import onnx.parser
import onnx.reference
import pytest

import onnxc
from onnxc import checker, compose, inliner, parser

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]> f (a) => (b) { b = Neg (a) }'
FIRST = f"{HEADER} g (float[2] x, float[2] u) => (float[2] y, float[2] z) {{ y = local.f (x) z = Abs (u) }} {FUNCTION}"
SECOND = f"""{HEADER} g (float[2] x, bool c) => (float[2] y) {{
    w = Constant <value = float[2] {{3, 4}}> ()
    y = If (c) <then_branch = t () => (float[2] a) {{ a = Mul (x, w) }},
                else_branch = e () => (float[2] b) {{ b = Abs (x) }}>
}}"""


def evaluate(model, feed):
    return onnx.reference.ReferenceEvaluator(model).run(None, feed)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("parse_model", FIRST),
        ("parse_graph", "g (float[N] x) => (y) <int64 k = {3}> { y = Add (x, undefined) }"),
        ("parse_function", FUNCTION),
        ("parse_node", 'a, b = my.Op <k = 1, s = ["x"]> (x, "", y)'),
    ],
)
def test_the_parser_builds_onnxs_messages(name, text):
    assert getattr(parser, name)(text) == getattr(onnx.parser, name)(text)
    with pytest.raises(onnx.parser.ParseError) as caught:
        getattr(parser, name)(text + " ]")
    assert isinstance(caught.value, onnxc.Error)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), parser.ParseError)


def test_the_checker_infers_only_when_asked():
    model = parser.parse_model(f"{HEADER} g (float[2] x) => (float[3] y) {{ y = Neg (x) }}")
    checker.check_model(model)
    checker.check_graph(model.graph)
    with pytest.raises(onnx.shape_inference.InferenceError, match="declared as"):
        checker.check_model(model, full_check=True)
    model.graph.node[0].input[0] = "nowhere"
    with pytest.raises(onnx.checker.ValidationError, match="nowhere"):
        checker.check_model(model)
    with pytest.raises(checker.ValidationError):
        inliner.inline_local_functions(parser.parse_model(FIRST.replace("Neg", "local.f")))


@pytest.mark.parametrize("ends", [{}, {"inputs": ["1/x", "2/c"], "outputs": ["2/y"]}])
def test_merged_models_agree_with_onnxs(ends):
    arguments = (parser.parse_model(FIRST), parser.parse_model(SECOND), [("y", "x")])
    ours, theirs = (
        module.merge_models(*arguments, prefix1="1/", prefix2="2/", **ends) for module in (compose, onnx.compose)
    )
    assert (ours.graph.input, ours.graph.output) == (theirs.graph.input, theirs.graph.output)
    feed = {"1/x": np.float32([1, 2]), "1/u": np.float32([-5, 6]), "2/c": np.array(True)}
    np.testing.assert_array_equal(evaluate(ours, feed)[-1], [-3, -8])
    with pytest.raises(ValueError, match="give one of them a prefix"):
        compose.merge_models(*arguments)


@pytest.mark.parametrize(("axis", "shape"), [(0, (1, 2)), (1, (2, 1)), (-1, (1, 2))])
def test_an_expanded_output_has_the_shape_that_it_declares(axis, shape):
    model = compose.expand_out_dim(parser.parse_model(SECOND), axis)
    checker.check_model(model, full_check=True)
    assert evaluate(model, {"x": np.float32([1, 2]), "c": np.array(False)})[0].shape == shape
