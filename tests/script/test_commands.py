"""`onnxc script`, and the way back by `onnxc print --script`."""

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.script import to_source
from script.judge import load
from support.command import run_onnxc
from support.models import as_proto, official_objection, signature
from support.node_tests import node_tests
from support.paths import EXAMPLES, corpus_models, stored_feeds
from support.runtime import assert_same_results, random_feed

SCRIPT = """from onnxc.script import FLOAT, opset18 as op, script
print("loading")
@script()
def other(x: FLOAT[2]):
    return op.Abs(x)
@script()
def main(x: FLOAT[2]):
    return op.Neg(x)
"""


def test_script_command(tmp_path):
    (tmp_path / "m.py").write_text(SCRIPT)
    run_onnxc("script", "m.py:other", "-o", "out.onnxtxt", cwd=tmp_path)
    assert as_proto(tmp_path / "out.onnxtxt").graph.node[0].op_type == "Abs"
    assert as_proto(run_onnxc("script", "m.py", "-o", "-", cwd=tmp_path, binary=True).stdout).graph.name == "main"


@pytest.mark.parametrize(
    ("source", "operand", "words"),
    [
        (SCRIPT, "m.py:third", "it has other, main"),
        (SCRIPT, "absent.py", "no such file"),
        (SCRIPT.replace("Neg", "Negate"), "m.py", "m.py:8:12: error:"),
        ("def (", "m.py", "SyntaxError"),
    ],
)
def test_script_command_refuses(tmp_path, source, operand, words):
    (tmp_path / "m.py").write_text(source)
    assert words in run_onnxc("script", operand, "-o", "out.onnx", cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "out.onnx").exists()


def assert_equivalent(original, result, feeds):
    assert official_objection(result) is None or official_objection(original)
    assert signature(result) == signature(original)
    assert_same_results(original, result, feeds, "exact")


def recompiled(model, folder):
    return load(to_source(model, folder / "weights.onnx")).main.to_model_proto()


def test_a_printed_script_moves_with_its_weights(tmp_path):
    original = as_proto(EXAMPLES / "classifier.onnxtxt")
    original.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(20.0), "table"))
    original.graph.output.append(onnx.helper.make_tensor_value_info("table", 11, [20]))
    (tmp_path / "a").mkdir()
    onnx.save(original, tmp_path / "model.onnx")
    run_onnxc("print", "--script", "model.onnx", "-o", "a/written.py", cwd=tmp_path)
    (tmp_path / "a/piped.py").write_text(run_onnxc("print", "--script", "../model.onnx", cwd=tmp_path / "a").stdout)
    (tmp_path / "a").rename(tmp_path / "b")
    for name in ("written", "piped"):
        run_onnxc("script", f"b/{name}.py:main", "-o", "back.onnx", cwd=tmp_path)
        assert_equivalent(original, as_proto(tmp_path / "back.onnx"), [random_feed(original, {}, 0)])
    run_onnxc("print", "--script", "model.onnx", "--weights", "model.onnx", cwd=tmp_path, status=2)


AWKWARD = """
<ir_version: 10, opset_import: ["" : 18, "local" : 1], metadata_props: ["a" : "b"]>
g (float[2] bias = {1, 2}, float[N] "in.1", bool op, int64 for) => (float[N] "0", float[N] "in.1", float[?,N] rows) {
  "0" = If (op) <then_branch = a () => (float[N] t) { t = local.shift <by = float[1] {3}> ("in.1", bias) },
                 else_branch = b () => (float[N] t) { t = local.shift <slope = 0.1> ("in.1") }>
  rows = Loop (for, "") <body = c (int64 i, bool go) => (bool again, float[N] row) {
    again = Identity (go)
    row = Neg ("0")
  }>
}
<domain: "local", opset_import: ["" : 18]>
shift <slope, by: tensor = float[1] {0.5}> (x, low) => (y) {
  bent = LeakyRelu <alpha: float = @slope> (x)
  amount = Constant <value: tensor = @by> ()
  moved = Add (bent, amount)
  y = Max (moved, x)
}
"""


def test_names_defaults_bodies_and_functions_survive(tmp_path):
    original = onnxc.parse(AWKWARD).to_proto()
    original.doc_string = '"""\n\\ é'
    result = recompiled(original, tmp_path)
    feeds = [{"in.1": np.float32([-1, 4]), "op": np.array(flag), "for": np.array(2)} for flag in (True, False)]
    assert_equivalent(original, result, feeds)
    assert (result.doc_string, result.metadata_props) == (original.doc_string, original.metadata_props)
    assert "bias" in [weight.name for weight in result.graph.initializer]


@pytest.mark.parametrize("path", corpus_models(), ids=lambda path: path.stem)
def test_corpus_survives(path, tmp_path):
    assert_equivalent(as_proto(path), recompiled(path, tmp_path), stored_feeds(path))


def test_every_operator_survives(tmp_path, long_run):
    def nodes(model):
        return [(node.op_type, sorted(each.name for each in node.attribute)) for node in model.graph.node]

    failures = {}
    for case in node_tests()[:: 1 if long_run else 5]:
        if "_expanded" not in case.name:
            try:
                result = recompiled(case.serialized, tmp_path)
                assert signature(result) == signature(case.model)
                assert nodes(result) == nodes(case.model)
            except (AssertionError, onnxc.Error) as error:
                failures[case.name] = str(error)
    assert failures == {}
