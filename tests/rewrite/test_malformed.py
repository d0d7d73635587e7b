"""Models that break the standard where ONNX's inference cannot see it are refused, or stay as loadable as they were."""

import numpy as np
import onnx
import pytest

import onnxc
from support.models import as_proto
from support.runtime import assert_same_results


def model(graph, opset=17):
    return as_proto(f'<ir_version: 8, opset_import: ["" : {opset}]> {graph}')


def assert_inferable(result):
    onnx.shape_inference.infer_shapes(result, check_type=True, strict_mode=True)


@pytest.mark.parametrize(
    ("graph", "opset", "message"),
    [
        ("g (float[4] a, float[2,1] b) => (y) { y = Max (a, b) }", 7, "the inputs of Max differ in shape"),
        (
            'g (float[1,1,2,2] x) => (y) <float[4] s = {1, 1, 2, -3}> { y = Resize (x, "", s) }',
            17,
            "Resize needs positive scales",
        ),
        (
            """g (float[1,2] a, float[2,2] b) => (y)
            { s = SequenceConstruct (a, b)  y = ConcatFromSequence <axis = 1> (s) }""",
            17,
            r"cannot join float\[2,2\]",
        ),
        (
            """g (float[1] state, float[4,3] rows) => (y) {
              y = Scan (state, rows) <num_scan_inputs = 1, body = b (s, row) => (t) { t = Add (s, row) }> }""",
            17,
            r"turns a state of float\[1\] into float\[3\]",
        ),
        (
            "g (float[4,4] x) => (y) <int64[2] a = {0, 1}, int64[2] b = {0, -2}> { y = Slice (x, a, a, b) }",
            17,
            "names axis 0 twice",
        ),
        ("g (float[B] x) => (y) <int64[1] n = {1}> { m = Neg (n)  y = Tile (x, m) }", 17, "negative number of times"),
        (
            "g (float[2] x) => (y) <int64[2] n = {1, 2}> { m = Abs (n)  y = SplitToSequence (x, m) }",
            17,
            "the sum of its sizes",
        ),
    ],
    ids=["early-broadcast", "negative-scale", "misfit-items", "growing-state", "repeated-axis", "tile", "split"],
)
def test_a_node_that_cannot_run_is_refused(graph, opset, message):
    with pytest.raises(onnxc.Error, match=message):
        onnxc.optimize(model(graph, opset))


def test_a_branch_whose_items_do_not_fit_leaves_the_other_loadable():
    original = model("""g (float[1,2] a, float[2,2] b, bool flag) => (float[?,?] y) {
      y = If (flag) <
        then_branch = fails () => (float[?,4] p) {
          s = SequenceConstruct (a, b)  p = ConcatFromSequence <axis = 1> (s) },
        else_branch = works () => (float[1,2] q) { q = Neg (a) }> }""")
    feed = {"a": np.ones((1, 2), "f"), "b": np.ones((2, 2), "f"), "flag": np.array(False)}
    assert_same_results(original, onnxc.optimize(original), [feed])


def test_a_branch_with_too_few_scales_stays_hidden():
    original = model("""g (float[A] other, float[6,1,A] x, bool flag) => (y)
      <int64[1] first = {3}, int64[1] last = {9}, int64[1] axis = {1}, float[1] k = {2}> {
      y = If (flag) <then_branch = fails () => (p) { none = Slice (x, first, last, axis)
                                                     p = BatchNormalization (none, k, k, k, k) },
                     else_branch = works () => (q) { q = Neg (x) }> }""")
    assert_inferable(original)
    assert_inferable(onnxc.optimize(original))


@pytest.mark.filterwarnings("ignore::onnxc.ModelWarning")
@pytest.mark.parametrize(
    ("node", "opset"),
    [("PRelu (x, slope)", 17), ("Flatten <axis = -1> (x)", 9), ("Unsqueeze <axes = [-3]> (x)", 10)],
)
def test_no_shape_is_declared_that_the_official_inference_contradicts(node, opset):
    original = model(
        f"""g (float[3,2,2] x, bool flag) => (y) <float[1,1,1,2] slope = {{0.25, 2}}> {{
          v = {node}
          y = If (flag) <then_branch = yes () => (p) {{ p = Abs (v) }},
                         else_branch = no () => (q) {{ q = Neg (v) }}> }}""",
        opset,
    )
    assert_inferable(onnxc.optimize(original))


@pytest.mark.filterwarnings("ignore::onnxc.ModelWarning")
def test_a_prelu_that_widens_its_data_unseen_still_loads():
    original = model(
        """g (float[?,?] x) => (float[?,?,?] y) <float[1,1,1] slope = {-1}>
        { s = Shape (x)  same = Reshape (x, s)  y = PRelu (same, slope) }""",
        9,
    )
    assert_inferable(original)
    assert_inferable(onnxc.optimize(original))


@pytest.mark.filterwarnings("ignore::onnxc.ModelWarning")
def test_a_branch_with_too_few_scales_is_not_converted_to_an_opset_that_checks_them():
    original = model(
        """g (float[6,3] x, bool flag) => (float[6,3] y) <float[1] k = {2}> {
        y = If (flag) <then_branch = fails () => (float[6,3] p) { p = BatchNormalization (x, k, k, k, k) },
                       else_branch = works () => (float[6,3] q) { q = Neg (x) }> }""",
        12,
    )
    assert_inferable(onnxc.convert(original, opset=13))
    with pytest.raises(onnxc.Error, match="do not fit its channels"):
        onnxc.convert(original, opset=14)


@pytest.mark.filterwarnings("ignore::onnxc.ModelWarning")
def test_a_loop_that_would_fail_on_its_first_trip_still_loads():
    original = model("""g (int64 trips, float[3,6] x, float[3,4] other) => (float[?,?] y) <bool no = {0}> {
      y = Loop (trips, "", x) <body = step (int64 i, bool on, float[3,6] p) => (bool go, float[3,6] q) {
        go = Identity (on)
        t = If (no) <then_branch = a () => (float[3,6] u) { u = Neg (x) },
                     else_branch = b () => (float[3,4] v) { v = Neg (other) }>
        q = Add (p, t) }> }""")
    feed = {"trips": np.array(0), "x": np.ones((3, 6), "f"), "other": np.ones((3, 4), "f")}
    assert_same_results(original, onnxc.optimize(original), [feed])


def test_branches_of_different_shapes_stay_hidden_before_opset_11():
    original = model(
        """g (float[4,2] x, bool flag) => (y) <int64[2] once = {1, 1}> {
        y = If (flag) <then_branch = a () => (u) { u = Tile (x, once) },
                       else_branch = b () => (v) { t = Transpose (x)  v = Tile (t, once) }> }""",
        9,
    )
    assert_inferable(original)
    assert_inferable(onnxc.optimize(original))


def test_an_idle_dropout_with_an_impossible_ratio_converts():
    original = model("g (float[3] x) => (float[3] y) { y = Dropout <ratio = 1.0> (x) }", 11)
    assert_same_results(original, onnxc.convert(original, opset=13))


def test_states_that_trade_places_do_not_share_a_name():
    original = model("""g (float[A] a, float[A] b) => (float[?] y, float[?] z) <int64 trips = {3}, int64 axis = {0}> {
      y, z = Loop (trips, "", a, b) <body = step (int64 i, bool on, float[A] p, float[A] q)
        => (bool go, float[A] r, float[A] s) {
          go = Identity (on)  u = Sin (q)  r = Neg (u)  v = CumSum (p, axis)  s = Softsign (v) }> }""")
    (loop,) = onnxc.optimize(original).graph.node
    first, second = (state.type.tensor_type.shape.dim[0].dim_param for state in loop.attribute[0].g.input[2:])
    assert first != second


def test_a_broadcast_is_not_named_after_one_of_its_sizes():
    original = model("""g (float[B] other, float[B] x, float[B] z) => (float[?] y) {
      twice = Concat <axis = 0> (z, z)  a = Neg (x)  b = Sin (a)  c = Mul (b, twice)  d = Cos (c)  y = Abs (d) }""")
    assert_same_results(original, onnxc.optimize(original), [dict.fromkeys(["other", "x", "z"], np.ones(1, "f"))])


def test_a_pool_whose_same_padding_is_negative_still_runs():
    original = model("""g (float[1,1,4,5] x) => (float[?,?,?,?] y) { y = AveragePool
      <kernel_shape = [1, 3], strides = [2, 2], auto_pad = "SAME_LOWER", count_include_pad = 1, ceil_mode = 1> (x) }""")
    assert_same_results(original, onnxc.optimize(original))


def test_the_sizes_of_a_resize_may_be_an_output():
    original = model("""g (float[A,C,4,2] x) => (float[?,?,?,?] y, int64[?] sizes, int64[?] twice)
      <int64[1] first = {0}, int64[1] last = {2}, int64 two = {2}, int64[2] image = {4, 2}> {
      s = Shape (x)  lead = Slice (s, first, last, first)  twice = Mul (image, two)
      sizes = Concat <axis = 0> (lead, twice)  y = Resize (x, "", "", sizes) }""")
    assert_inferable(original)
    assert_inferable(onnxc.optimize(original))


def test_a_top_k_of_none_stays_hidden():
    original = model("""g (float[?,5] x) => (float[?,?] y) <int64[1] k = {0}>
      { none = Abs (k)  y, where = TopK (x, none) }""")
    assert_inferable(original)
    assert_inferable(onnxc.optimize(original))


def test_a_pad_that_names_an_axis_twice_is_refused():
    graph = """g (float[4,6] x) => (y) <int64[4] pads = {0, 0, 2, 0}, int64[2] axes = {1, -1}> {
      y = Pad (x, pads, "", axes) }"""
    with pytest.raises(onnxc.Error, match="names an axis twice"):
        onnxc.optimize(model(graph, 18))


def test_no_size_is_declared_after_a_default_that_cannot_run():
    graph = """g (float[2,2,3,4] q, float[2,3,8] z, int64[4] keys) => (y)
      <int64[4] keys = {2, 3, 2, 5}, int64[3] rows = {2, 3, 8}, float[2,3,2,5] b, float[2,2,3,5] c, float[2,3,2,5] d> {
      b = Reshape (z, keys)  k = Transpose <perm = [0, 2, 1, 3]> (b)  c = Attention (q, k, k)
      d = Transpose <perm = [0, 2, 1, 3]> (c)  y = Reshape (d, rows) }"""
    assert_inferable(model(graph, 23))
    result = onnxc.optimize(model(graph, 23))
    result.graph.output[0].ClearField("type")
    assert_inferable(result)


def test_no_rank_is_declared_beside_a_failure_in_a_newer_opset():
    original = model("""g (float[1,3,3] x, bool c) => (y) <int64[4] pads = {0, 0, 0, 0}, int64[2] once = {1, 1}> {
      y = If (c) <else_branch = b () => (float[?,?,?] q) { q = Neg (x) }, then_branch = a () => (float[?,?,?] p)
        <float[?,?,?] t> { f = Pad (x, pads)  t = Tile (f, once)  p = Tanh (t) }> }""")
    assert_inferable(original)
    with pytest.warns(onnxc.ModelWarning):
        assert_inferable(onnxc.optimize(original, opset=18))


def test_a_branch_sees_the_length_of_constant_sizes_that_are_an_output():
    original = model("""g (float[1,1,1,4] x, bool c) => (float[?,?,?,?] y, int64[?] sizes)
      <int64[4] by = {1, 1, 2, 2}> {
      y, sizes = If (c) <
        then_branch = a () => (float[?,?,?,?] p, int64[4] s) {
          d = Shape (x)  s = Mul (d, by)  p = Resize (x, "", "", s) },
        else_branch = b () => (float[?,?,?,?] q, int64[4] t) { e = Shape (x)  t = Mul (e, by)  q = Neg (x) }> }""")
    assert_inferable(original)
    assert_inferable(onnxc.optimize(original))


def test_a_scan_whose_state_gains_an_axis_is_refused():
    graph = """g (float[2] first, float[4,2] rows) => (y) <float[1,1] k = {1}> {
      y = Scan <num_scan_inputs = 1, body = b (float[2] state, float[2] row) => (next) { next = Add (state, k) }>
        (first, rows) }"""
    with pytest.raises(onnxc.Error, match=r"turns a state of float\[2\] into float\[1,2\]"):
        onnxc.optimize(model(graph))


def test_a_loop_that_never_runs_keeps_hiding_a_false_row():
    original = model("""g (float[3] x) => (float[?,?] y) <int64 once = {1}, bool no = {0}, bool yes = {1},
                                                          float[2,1] k = {1, 2}> {
      kept, y = Loop (once, no, x) <body = a (int64 i, bool c, float[3] p) => (bool d, float[3] q, float[3] row) {
        d = Identity (c)  q = Identity (p)
        row = Loop (once, yes, x) <body = b (int64 j, bool e, float[3] s) => (bool f, float[] t) {
          f = Identity (e)  t = Add (s, k) }> }> }""")
    assert_inferable(original)
    assert_inferable(onnxc.optimize(original))


def test_an_old_squeeze_that_names_an_axis_twice_still_loads():
    original = model("g (float[1,1] x) => (float[?] y) { y = Squeeze <axes = [1, -1]> (x) }", 8)
    assert_same_results(original, onnxc.optimize(original))
    assert_inferable(onnxc.optimize(original))
