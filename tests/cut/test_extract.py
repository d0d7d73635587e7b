"""extract: between values, before an operator, and out of a body."""

import numpy as np
import onnx
import pytest
from cut_samples import NESTED, names, run_chain, text_model

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census, official_objection, recorded_shape
from support.runtime import assert_same_values, random_feed, run_model

FORK = text_model("""g (float[N,4] x, float[N,2] z) => (float[M,2] y, float[N,2] side) {
  a, b = Split <axis = 1, num_outputs = 2> (x)
  c = Add (a, z)
  side = Mul (c, b)
  [joiner] d = Concat <axis = 0> (c, b)
  y = Softmax (d)
}""")


def test_boundaries_are_typed_and_symbolic():
    piece = onnxc.extract(FORK, inputs=["c", "b"], outputs=["d"])
    assert official_objection(piece) is None
    # Not 2*N: sharing a name does not make the sizes of two inputs equal.
    assert (recorded_shape(piece, "c"), recorded_shape(piece, "d")) == (["N", 2], ["N + N", 2])
    assert names(onnxc.extract(FORK, outputs="a").graph.input) == ["x"]


def test_a_cut_through_one_result_of_a_node_that_is_still_needed():
    piece = onnxc.extract(FORK, inputs=["a", "x", "z"], outputs=["side"])
    assert official_objection(piece) is None
    feed = random_feed(piece)
    assert_same_values((feed["a"] + feed["z"]) * feed["x"][:, 2:], run_model(piece, [feed])[0]["side"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": ["c"]}, "also need 'x'(?s:.*)cross this cut are 'b'"),
        ({"outputs": ["sid"]}, "did you mean 'side'"),
        ({"outputs": ["joiner"]}, "its output is 'd'"),
        ({"before": ["Softmx"]}, "did you mean 'Softmax'"),
        ({"before": ["Split"]}, "nothing is computed"),
        ({"body": "Loop"}, "no node with a body"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(onnxc.Error, match=message):
        onnxc.extract(FORK, **options)


def test_before_keeps_what_the_tail_needs():
    assert names(onnxc.extract(FORK, before="Concat").graph.output) == ["side", "c", "b"]


def test_values_that_only_bodies_read_come_along(tmp_path):
    onnx.save(as_proto(NESTED), tmp_path / "in.onnx")
    onnxc.utils.extract_model(tmp_path / "in.onnx", tmp_path / "out.onnx", ["x", "trips"], ["y"])
    assert official_objection(tmp_path / "out.onnx") is None
    feeds = [random_feed(NESTED, {"trips": 2})]
    assert_same_values(run_model(NESTED, feeds), run_chain([tmp_path / "out.onnx"], feeds, ["y"]))
    with pytest.raises(onnxc.Error, match="only inside a body"):
        onnxc.extract(tmp_path / "in.onnx", outputs="state")


def test_only_the_needed_functions_and_opsets_come_along():
    model = as_proto("""<ir_version: 10, opset_import: ["" : 18, "local" : 1, "acme" : 1]>
    g (float[2] x, bool c) => (float[2] y) {
      a = If (c) <then_branch = t () => (float[2] p) { p = local.outer (x) },
                  else_branch = e () => (float[2] q) { q = Neg (x) }>
      b = local.later (a)
      u = acme.Op (b)
      y = Abs (u)
    }
    <domain: "local", opset_import: ["local" : 1]> outer (x) => (y) { y = local.inner (x) }
    <domain: "local", opset_import: ["" : 18]> inner (x) => (y) { y = Exp (x) }
    <domain: "local", opset_import: ["" : 18]> later (x) => (y) { y = Sin (x) }""")
    piece = onnxc.extract(model, outputs="a")
    assert (names(piece.functions), [entry.domain for entry in piece.opset_import]) == (
        ["outer", "inner"],
        ["", "local"],
    )
    assert official_objection(piece) is None
    with pytest.raises(onnxc.Error, match="cannot cut at 'u'"):
        onnxc.extract(model, outputs="u")


def test_the_command_lifts_a_scan_body(tmp_path):
    model = text_model("""g (float[2] start, float[T,2] xs) => (float[2] sum) <float[2] k = {2.0, 3.0}> {
      sum = Scan (start, xs) <num_scan_inputs = 1, body = b (s, x) => (t) { p = Mul (x, k) t = Add (s, p) }>
    }""")
    onnx.save(model, tmp_path / "in.onnx")
    run_onnxc("extract", "in.onnx", "-o", "step.onnx", "--body", "Scan", cwd=tmp_path)
    step = as_proto(tmp_path / "step.onnx")
    assert (official_objection(step), census(step)["nodes"]) == (None, 2)
    assert run_model(step, [{"s": np.float32([1, 1]), "x": np.float32([1, 2])}])[0]["t"].tolist() == [3, 7]
    assert "say where" in run_onnxc("extract", "in.onnx", "-o", "x.onnx", status=2, cwd=tmp_path).stderr


def test_a_listed_input_keeps_its_default_even_if_nothing_reads_it():
    model = text_model("g (float x, float knob = {2}) => (float y) { a = Mul (x, knob) y = Neg (a) }")
    piece = onnxc.extract(model, inputs=["knob", "a"])
    assert names(piece.graph.input) == ["knob", "a"]
    assert names(piece.graph.initializer) == ["knob"]


def test_a_cut_does_not_state_sizes_that_an_untaken_branch_cannot_take():
    model = text_model("""g (float[6] x, bool c) => (float[?,?] y) <int64[1] front = {0}> {
      s = SequenceConstruct (x, x) rows = ConcatFromSequence <axis = 0, new_axis = 1> (s)
      y = If (c) <then_branch = t () => (p) { p = Squeeze (rows, front) },
                  else_branch = e () => (q) { q = Neg (rows) }> }""")
    piece = onnxc.extract(model, inputs=["rows", "c"])
    (results,) = run_model(piece, [{"rows": np.ones((2, 6), "f4"), "c": np.array(False)}])
    assert results["y"].tolist() == [[-1] * 6] * 2


def test_an_output_that_becomes_an_input_is_declared_once():
    model = onnxc.parse("""<ir_version: 8, opset_import: ["" : 17]>
      g (float[1,1,2,2] x, int64[4] s) => (int64[?] sizes, float[?,?,?,?] y) {
        sizes = Abs (s)  y = Resize (x, "", "", sizes) }""")
    part = onnxc.extract(model, inputs=["x", "sizes"], outputs=["sizes", "y"])
    onnx.checker.check_model(part.to_bytes(), full_check=True)


def test_a_cut_beside_an_accumulating_float16_scatter_still_runs():
    model = text_model("""g (float16[2] x) => (float16[2] y) <int64[1,1] at = {1}, float16[1] more = {13312}> {
      a = Sin (x) b = Sin (more) c = ScatterND <reduction = "add"> (a, at, b) y = Sin (c) }""")
    feed = random_feed(model)
    parts = [onnxc.extract(model, outputs=["c"]), onnxc.extract(model, inputs=["c"])]
    (middle,) = run_model(parts[0], [feed])
    assert_same_values(run_model(model, [feed]), run_model(parts[1], [middle]))
    assert census(as_proto(onnxc.extract(model, outputs=["y"])))["Cast"] == 0


def test_a_cut_beside_a_function_with_such_a_scatter_still_runs():
    model = as_proto("""<ir_version: 8, opset_import: ["" : 18, "local" : 1]>
      g (float16[2] x, float16[1] more) => (float16[2] y) <int64[1,1] at = {1}> {
        a = Sin (x) c = local.f (a, at, more) y = Sin (c) }
      <domain: "local", opset_import: ["" : 18]> f (p, q, r) => (s) { s = ScatterND <reduction = "add"> (p, q, r) }""")
    piece = onnxc.extract(model, inputs=["a", "more"], outputs=["c"])
    (results,) = run_model(piece, [{"a": np.float16([1, 2]), "more": np.float16([3])}])
    assert results["c"].tolist() == [1, 5]


def test_a_stale_size_in_a_branch_does_not_meet_the_new_inputs():
    model = text_model("""g (float[6,A] x, bool c) => (float[?,?] y) {
      t = Transpose (x) s = Shape (t) r = Reshape (x, s)
      y = If (c) <then_branch = t () => (p) { p = Abs (r) }, else_branch = e () => (float[6,A] q) { q = Neg (r) }> }""")
    piece = onnxc.extract(model, inputs=["r", "c"])
    (results,) = run_model(piece, [{"r": np.ones((2, 6), "f4"), "c": np.array(False)}])
    assert results["y"].tolist() == [[-1] * 6] * 2


def test_sizes_of_unknown_length_that_become_an_input_of_a_resize():
    model = text_model("""g (float[1,1,2,2] x, int64[4] all, int64[1] end) => (float[?,?,?,?] y) <int64[1] zero = {0}> {
      n = Neg (x) sizes = Slice (all, zero, end) y = Resize (n, "", "", sizes) }""")
    assert official_objection(onnxc.extract(model, inputs=["n", "sizes"])) is None


def test_a_cut_after_a_prelu_that_widens_its_data():
    model = text_model("""g (float[4,1] x) => (float[?,?] y) <float[1,2] slope = {3, 1}> {
      wide = PRelu (x, slope) y = Neg (wide) }""")
    assert official_objection(onnxc.extract(model, outputs=["wide"])) is None


def test_a_new_output_does_not_state_sizes_that_an_untaken_branch_cannot_take():
    model = text_model("""g (float[6] x, bool c) => (float[?,?] y) {
      s = SequenceConstruct (x, x) rows = ConcatFromSequence <axis = 0, new_axis = 1> (s)
      y = If (c) <then_branch = t () => (p) { front = Constant <value_ints = [0]> () p = Squeeze (rows, front) },
                  else_branch = e () => (q) { q = Neg (rows) }> }""")
    assert official_objection(model) is None
    assert official_objection(onnxc.extract(model, outputs=["rows", "y"])) is None


@pytest.mark.parametrize("middle", [onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.INT32])
def test_a_body_reads_a_new_input_through_two_casts(middle):
    model = text_model(f"""g (float[2] x, bool c) => (float[2] y) {{
      n = Neg (x) there = Cast <to = {middle}> (n) back = Cast <to = 1> (there)
      y = If (c) <then_branch = t () => (p) {{ p = Abs (back) }}, else_branch = e () => (q) {{ q = Sin (back) }}> }}""")
    x, flag = np.float32([1.5, -2.5]), np.array(True)
    piece = onnxc.extract(model, inputs=["n", "c"])
    assert_same_values(run_model(model, [{"x": x, "c": flag}]), run_model(piece, [{"n": -x, "c": flag}]))


def test_an_old_negative_axis_meets_the_sizes_of_a_new_input():
    model = as_proto("""<ir_version: 6, opset_import: ["" : 10]>
      g (float[6,4,2] x, float[8] all) => (float[?,?,?] y) <int64[1] zero = {0}, int64[1] six = {6}> {
        stop = Concat <axis = 0> (six) part = Slice (all, zero, stop)
        column = Unsqueeze <axes = [-2, 2]> (part) y = Add (x, column) }""")
    assert official_objection(onnxc.extract(model, inputs=["x", "part"])) is None
