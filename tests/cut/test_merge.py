"""merge: joints, and what is global to a model."""

import numpy as np
import onnx
import pytest
from cut_samples import names, run_chain, text_model

import onnxc
from support.command import run_onnxc
from support.models import as_proto, official_objection, recorded_shape
from support.runtime import assert_same_values, random_feed, run_model

FIRST = text_model("g (float[N,3] x) => (float[N,3] y) <float k = {2.0}> { [n] t = Mul (x, k) y = Relu (t) }")
SECOND = text_model("g (float[B,3] x) => (float[B,3] y) <float k = {5.0}> { [n] t = Add (x, k) y = Neg (t) }")


def test_inner_names_may_clash(tmp_path):
    for name, model in {"a.onnx": FIRST, "b.onnx": SECOND}.items():
        onnx.save(model, tmp_path / name)
    run_onnxc("merge", "a.onnx", "b.onnx", "-o", "ab.onnx", "--connect", "y=x", cwd=tmp_path)
    merged, feed = as_proto(tmp_path / "ab.onnx"), random_feed(FIRST)
    assert (official_objection(merged), recorded_shape(merged, "y")) == (None, ["N", 3])
    assert_same_values(-((2 * feed["x"]).clip(0) + 5), run_model(merged, [feed])[0]["y"])


def test_models_side_by_side_share_an_input():
    merged = onnxc.merge(FIRST, onnxc.edit(SECOND, rename={"y": "z"}))
    assert (names(merged.graph.input), names(merged.graph.output)) == (["x"], ["y", "z"])
    with pytest.raises(onnxc.Error, match="rename one"):
        onnxc.merge(FIRST, SECOND)


def test_opsets_and_ir_versions_are_reconciled():
    old = text_model(
        "g (float[2,3,4] x, float k = {2.0}) => (float[1,2,3,4] m) { s = Softmax (x) t = Mul (s, k)"
        " m = Unsqueeze <axes = [0]> (t) }",
        '<ir_version: 3, opset_import: ["" : 8]>',
    )
    new = text_model("g (float[1,2,3,4] m) => (float[1,2,3,4] y) { y = Softmax <axis = 2> (m) }")
    merged, feeds = onnxc.merge(old, new), [random_feed(old)]
    assert (merged.ir_version, merged.opset_import[0].version, names(merged.graph.input)) == (10, 18, ["x"])
    assert official_objection(merged) is None
    assert_same_values(run_chain([old, new], feeds, ["y"]), run_model(merged, feeds))


@pytest.mark.parametrize(("operator", "functions"), [("Sin", 2), ("Cos", 4)])
def test_functions_of_one_name_are_shared_only_if_equal(operator, functions):
    def calling(source, result, inner):
        return as_proto(f"""<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (float[3] {source}) => (float[3] {result}) {{ {result} = local.f ({source}) }}
        <domain: "local", opset_import: ["local" : 1]> f (x) => (y) {{ y = local.h (x) }}
        <domain: "local", opset_import: ["" : 18]> h (x) => (y) {{ y = {inner} (x) }}""")

    models = [calling("a", "b", "Sin"), calling("b", "c", operator)]
    merged, feeds = onnxc.merge(*models), [random_feed(models[0])]
    assert (len(merged.functions), official_objection(merged)) == (functions, None)
    assert_same_values(run_chain(models, feeds, ["c"]), run_model(merged, feeds))


@pytest.mark.parametrize("wanted", ["double[N,3]", "float[N,4]", "float[N]", "seq(float[N,3])"])
def test_a_joint_that_does_not_fit_is_refused(wanted):
    with pytest.raises(onnxc.Error, match=r"fed by the output 'y', which is float\[N,3\]"):
        onnxc.merge(FIRST, text_model(f"g ({wanted} y) => ({wanted} z) {{ z = Identity (y) }}"))


def test_a_connection_must_name_both_ends():
    with pytest.raises(onnxc.Error, match="no earlier model has that output"):
        onnxc.merge(FIRST, SECOND, connect={"t": "x"})


def test_prefixes_keep_two_copies_apart(tmp_path):
    onnx.save(FIRST, tmp_path / "a.onnx")
    run_onnxc("merge", "a.onnx", "a.onnx", "-o", "both.onnx", "--prefix", "left_,", cwd=tmp_path)
    both = onnx.load(tmp_path / "both.onnx")
    assert (names(both.graph.input), names(both.graph.output)) == (["left_x", "x"], ["left_y", "y"])
    assert [node.name for node in both.graph.node if node.name] == ["left_n", "n"]

    chained = onnxc.merge(FIRST, SECOND, connect={"y": "x"}, prefixes=["a_", "b_"])
    feed = random_feed(chained)
    assert_same_values(run_model(chained, [feed]), [{"b_y": -((2 * feed["a_x"]).clip(0) + 5)}])
    with pytest.raises(onnxc.UsageError, match="could be 'a_y' or 'b_y'"):
        onnxc.merge(FIRST, SECOND, outputs=["y"], prefixes=["a_", "b_"])


def test_what_the_chosen_outputs_do_not_need_is_dropped():
    merged = onnxc.merge(FIRST, SECOND, prefixes=["a_", "b_"], outputs=["b_y"])
    assert (names(merged.graph.input), names(merged.graph.initializer)) == (["b_x"], ["b_k"])
    assert [node.op_type for node in merged.graph.node] == ["Add", "Neg"]


def test_a_model_that_hands_a_value_on_does_not_show_its_sizes_to_an_untaken_branch():
    first = text_model("""g (float[6] x, bool c) => (float[?,?] rows, float[?,?] y) <int64[1] front = {0}> {
      s = SequenceConstruct (x, x) rows = ConcatFromSequence <axis = 0, new_axis = 1> (s)
      y = If (c) <then_branch = t () => (p) { p = Squeeze (rows, front) },
                  else_branch = e () => (q) { q = Neg (rows) }> }""")
    second = text_model("g (float[2,6] rows) => (float[2,6] rows) {}")
    feed = {"x": np.ones(6, "f4"), "c": np.array(False)}
    assert_same_values(run_model(first, [feed]), run_model(onnxc.merge(first, second, outputs=["rows", "y"]), [feed]))
