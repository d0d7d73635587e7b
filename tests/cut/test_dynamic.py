"""edit --dynamic: a model written for one batch size must then match the same model written for any other."""

import onnx
import pytest
from cut_samples import text_model

import onnxc
from support.command import run_onnxc
from support.models import official_objection, recorded_shape
from support.runtime import assert_same_results, random_feed

# Each gives the nodes for a batch of B, which is the first axis of x: float[B,4,6].
GRAPHS = {
    "wildcard elsewhere": lambda b: f"s = Constant <value_ints = [{b}, -1]> () y = Reshape (x, s)",
    "merged and split again": lambda b: (
        f"""
        s = Constant <value_ints = [{4 * b}, 6]> () r = Reshape (x, s) m = Softmax (r)
        t = Constant <value_ints = [{b}, 2, 2, 6]> () y = Reshape (m, t)"""
    ),
    "batch inside an axis": lambda b: (
        f"""
        p = Transpose <perm = [1, 0, 2]> (x) f = Flatten <axis = 2> (p) m = Relu (f)
        t = Constant <value_ints = [4, {b}, 6]> () y = Reshape (m, t)"""
    ),
    "expanded token": lambda b: (
        f"""
        k = Constant <value = float[1,1,6] {{1, 2, 3, 4, 5, 6}}> () s = Constant <value_ints = [{b}, 1, 6]> ()
        e = Expand (k, s) y = Concat <axis = 1> (e, x)"""
    ),
    "repeated constant": lambda b: (
        f"""
        k = Constant <value = float[{b},4,1] {{{", ".join(["1, 2, 3, 4"] * b)}}}> () n = Neg (k) y = Mul (x, n)"""
    ),
    "expanded data": lambda b: f"s = Constant <value_ints = [2, {b}, 4, 6]> () y = Expand (x, s)",
    "slice to the end": lambda b: (
        f"""
        s = Constant <value_ints = [0, 1]> () e = Constant <value_ints = [{b}, 3]> () y = Slice (x, s, e)"""
    ),
    "resize": lambda b: f"s = Constant <value_ints = [{b}, 4, 12]> () y = Resize (x, , , s)",
    "initial state": lambda b: (
        f"""
        p = Transpose <perm = [1, 0, 2]> (x) s = Constant <value_ints = [1, {b}, 1]> () h = ConstantOfShape (s)
        w = Constant <value = float[1,1,6] {{0.1, 0.2, 0.3, 0.4, 0.5, 0.6}}> ()
        r = Constant <value = float[1,1,1] {{0.5}}> () y = RNN <hidden_size = 1> (p, w, r, , , h)"""
    ),
    "rows of all samples": lambda b: (
        f"""
        k = Constant <value = float[{4 * b},1] {{{", ".join(["1, 2, 3, 4"] * b)}}}> () f = Flatten <axis = 2> (x)
        a = Add (f, k) i = Constant <value_ints = {[4 * n + row for n in range(b) for row in (2, 0)]}> ()
        r = Gather (a, i) s = Constant <value_ints = [{b}, 12]> () y = Reshape (r, s)"""
    ),
    "coordinates": lambda b: (
        f"""
        i = Constant <value = int64[{b},2,2] {{{", ".join(f"{n}, 3, {n}, 1" for n in range(b))}}}> ()
        y = GatherND (x, i)"""
    ),
    "loop state": lambda b: (
        f"""
        n = Constant <value_int = 2> () c = Constant <value = bool {{1}}> () s = Constant <value_ints = [{b}, 6, 4]> ()
        y = Loop (n, c, x) <body = step (int64 i, bool go, float[{b},4,6] h) => (bool on, float[{b},4,6] next) {{
            on = Identity (go) r = Reshape (h, s) next = Transpose <perm = [0, 2, 1]> (r) }}>"""
    ),
    "stacked and split again": lambda b: (
        f"""
        n = Neg (x) both = Concat <axis = 0> (x, n, x) r = Relu (both) s = Constant <value_ints = [{b}, {2 * b}]> ()
        first, rest = Split (r, s) from = Constant <value_ints = [{b}]> () to = Constant <value_ints = [{2 * b}]> ()
        last = Slice (rest, from, to) y = Sub (first, last)"""
    ),
    "element indices": lambda b: (
        f"""
        i = Constant <value = int64[{b},1,1] {{{", ".join(["3"] * b)}}}> () low = Cast <to = 1> (i)
        y = ScatterElements <axis = 2> (x, i, low)"""
    ),
    "squeeze without axes": lambda b: (
        f"""
        a = Constant <value_ints = [1]> () m = ReduceMax (x, a) y = {"Squeeze (m)" if b > 1 else "Squeeze (m, a)"}"""
    ),
    "inside a branch": lambda b: (
        f"""
        s = Constant <value_ints = [{b}, 24]> () c = Constant <value = bool {{1}}> ()
        u = If (c) <then_branch = t () => (float[{b},24] p) {{ p = Reshape (x, s) }},
                    else_branch = e () => (float[{b},24] q) {{ q = Flatten (x) }}>
        t = Constant <value_ints = [{b}, 3, 8]> () y = Reshape (u, t)"""
    ),
}


def model_for(batch, nodes):
    return onnx.shape_inference.infer_shapes(text_model(f"g (float[{batch},4,6] x) => (float[] y) {{ {nodes} }}"))


@pytest.mark.parametrize("fixed", [1, 2, 4])
@pytest.mark.parametrize("name", GRAPHS)
def test_constants_follow_the_batch(name, fixed):
    dynamic = onnxc.edit(model_for(fixed, GRAPHS[name](fixed)), dynamic={"x": {0: "batch"}})
    assert official_objection(dynamic) is None
    assert "batch" in recorded_shape(dynamic, "y")
    for batch in (fixed, 3):
        expected = model_for(batch, GRAPHS[name](batch))
        assert_same_results(expected, dynamic, [random_feed(expected)])


def test_two_dimensions_at_once(tmp_path):
    def nodes(b, t):
        return f"""p = Transpose <perm = [1, 0, 2]> (x)
            s = Constant <value_ints = [1, {t}, {2 * b}, 3]> () y = Reshape (p, s)"""

    onnx.save(model_for(2, nodes(2, 4)), tmp_path / "in.onnx")
    run_onnxc("edit", "in.onnx", "-o", "out.onnx", "--dynamic", "*:0=batch,x:-2=seq", cwd=tmp_path)
    assert recorded_shape(tmp_path / "out.onnx", "y") == [1, "seq", "2*batch", 3]
    expected = text_model(f"g (float[3,5,6] x) => (float[] y) {{ {nodes(3, 5)} }}")
    assert_same_results(expected, tmp_path / "out.onnx", [random_feed(expected)])


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("k = Constant <value = float[2,1,1] {1, 2}> () [culprit] y = Add (x, k)", "may differ along that axis"),
        ("s = Constant <value_ints = [3, 16]> () [culprit] y = Reshape (x, s)", "over several axes"),
        ("i = Constant <value_int = 1> () [culprit] y = Gather (x, i)", "fixed positions"),
        ("s = Constant <value_ints = [1, 1]> () [culprit] y, z = Split (x, s)", "fixed positions"),
        (
            "p = Transpose (x) k = Constant <value_floats = [1.0, 2.0]> () [culprit] y = MatMul (p, k)",
            "'k' has 2 where 'p' has batch",
        ),
    ],
)
def test_the_node_that_prevents_it_is_named(nodes, reason):
    with pytest.raises(onnxc.Error, match=reason) as raised:
        onnxc.edit(model_for(2, nodes), dynamic={"x": {0: "batch"}})
    assert "'culprit'" in raised.value.diagnostics[0].path


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("i = Constant <value_int = 0> () [culprit] y = Gather (x, i)", "fixed positions"),
        ("[culprit] y = Squeeze (x)", "removes an axis of size batch"),
        ("[culprit] y = ReduceMax (x)", "works across"),
        ("f = Flatten <axis = 2> (x) [culprit] y = Softmax <axis = 0> (f)", "works across"),
        ("f = Flatten <axis = 2> (x) i = ArgMax <axis = 1> (f) [culprit] y = Gather (f, i)", "fixed positions"),
        ("k = Constant <value = float[2,1,1] {1, 2}> () [culprit] y = Add (x, k)", "'k' has 2"),
        (
            "a = Constant <value_ints = [1]> () u = Unsqueeze (x, a) t = Transpose <perm = [0, 2, 1]> (x) "
            "[culprit] y = MatMul (u, t)",
            "mixes the samples",
        ),
        ("n = Size (x) [culprit] f = Cast <to = 1> (n) y = Div (x, f)", "number of samples"),
        ("s = Shape <end = 1> (x) k = Constant <value_floats = [1.0, 2.0]> () [culprit] y = Expand (k, s)", "expands"),
        (
            "s = Shape <end = 1> (x) k = Constant <value_floats = [1.0, 2.0]> () m = Constant <value_ints = [-1]> () "
            "t = Concat <axis = 0> (s, m) [culprit] y = Reshape (k, t)",
            "number of samples",
        ),
        ("[culprit] y = Unique (x)", "nothing is known of what Unique does"),
        (
            "f = Flatten <axis = 2> (x) t = Transpose <perm = [1, 0, 2]> (x) g = Flatten <axis = 2> (t) "
            "[culprit] y = Concat <axis = 1> (f, g)",
            "different orders",
        ),
    ],
)
def test_samples_of_a_batch_of_one_must_stay_apart(nodes, reason):
    with pytest.raises(onnxc.Error, match=reason) as raised:
        onnxc.edit(model_for(1, nodes), dynamic={"x": {0: "batch"}})
    assert "'culprit'" in raised.value.diagnostics[0].path


def test_operands_whose_batch_of_one_lay_in_different_axes():
    fixed = model_for(1, "t = Transpose <perm = [1, 0, 2]> (x) rows = Flatten <axis = 2> (t) y = Mul (rows, x)")
    assert_same_results(model_for(3, "y = Mul (x, x)"), onnxc.edit(fixed, dynamic={"x": {0: "batch"}}))


def test_the_state_of_a_scan_grows_with_the_batch():
    def model(b):
        return text_model(f"""g (float[{b},3,2] x) => (float[{b},2] y)
            <float[{b},2] start = {{{"1, " * (2 * b - 1)}1}}> {{
            y = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1],
                body = step (float[{b},2] h, float[{b},2] e) => (float[{b},2] o) {{
                    a = Add (h, e) o = Tanh (a) }}> }}""")

    assert_same_results(model(3), onnxc.edit(model(1), dynamic={"x": {0: "batch"}}))


# Each gives the nodes for a length of N, which is the last axis of x: float[2,1,N].
LENGTHS = {
    "sequence lengths": lambda n: (
        f"""
        t = Transpose <perm = [2, 0, 1]> (x) w = Constant <value = float[1,1,1] {{0.5}}> ()
        n = Constant <value = int32[2] {{{n}, {n}}}> () y = RNN <hidden_size = 1> (t, w, w, , n)"""
    ),
    "skip connection": lambda n: (
        f"""
        p = MaxPool <kernel_shape = [1], strides = [3]> (x) s = Constant <value_ints = [2, 1, {n}]> ()
        u = Resize (p, , , s) y = Add (u, x)"""
    ),
    "doubled": lambda n: f"s = Constant <value_ints = [2, 1, {2 * n}]> () y = Resize (x, , , s)",
    "resized to a fixed size": lambda n: "s = Constant <value_ints = [2, 1, 5]> () y = Resize (x, , , s)",
    "pooled summary": lambda n: (
        f"""
        p = GlobalAveragePool (x) s = Constant <value_ints = [2, 1, {n}]> () u = Resize (p, , , s)
        y = Concat <axis = 1> (u, x)"""
    ),
    "partly computed target": lambda n: (
        f"""
        s = Shape <start = 2> (x) k = Constant <value_ints = [-1]> () t = Concat <axis = 0> (k, s) r = Reshape (x, t)
        f = Constant <value_ints = [-1, {n}]> () y = Reshape (r, f)"""
    ),
    "best position": lambda n: "i = ArgMax <axis = 2> (x) y = GatherElements <axis = 2> (x, i)",
}


def model_of_length(length, nodes):
    return onnx.shape_inference.infer_shapes(text_model(f"g (float[2,1,{length}] x) => (float[] y) {{ {nodes} }}"))


@pytest.mark.parametrize("name", LENGTHS)
def test_constants_follow_a_length(name):
    dynamic = onnxc.edit(model_of_length(8, LENGTHS[name](8)), dynamic={"x": {2: "length"}})
    for length in (8, 13):
        assert_same_results(model_of_length(length, LENGTHS[name](length)), dynamic)


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        (LENGTHS["sequence lengths"](7).replace("y = ", "[culprit] y = "), "fixed positions"),
        ("s = Constant <value_ints = [2, 1, 4]> () [culprit] y = Resize (x, , , s)", "the factor or the size"),
        ("[culprit] y = AveragePool <kernel_shape = [8]> (x)", "global average"),
        ("k = Constant <value_ints = [8]> () [culprit] y, i = TopK (x, k)", "sort all"),
        ("s = ReduceSum (x) n = Constant <value_float = 16.0> () [culprit] y = Div (s, n)", "holds that number"),
        (
            "i = ArgMax <axis = 2> (x) n = Constant <value_int = 7> () j = Sub (n, i) "
            "[culprit] y = GatherElements <axis = 2> (x, j)",
            "fixed positions",
        ),
    ],
)
def test_a_constant_that_may_hold_the_length_is_refused(nodes, reason):
    with pytest.raises(onnxc.Error, match=reason) as raised:
        onnxc.edit(model_of_length(8, nodes), dynamic={"x": {2: "length"}})
    assert "'culprit'" in raised.value.diagnostics[0].path


def test_a_guess_is_reported():
    model = model_for(
        1, "p = Transpose <perm = [1, 0, 2]> (x) s = Constant <value_ints = [4, 2, 3]> () y = Reshape (p, s)"
    )
    result = onnxc.edit(onnxc.load(model), dynamic={"x": {0: "batch"}})
    assert "likeliest" in result.warnings[0].message
    assert recorded_shape(result, "y") == [4, "2*batch", 3]


def test_a_reshape_that_stood_for_a_transpose():
    fixed = model_for(1, "s = Constant <value_ints = [4, 1, 6]> () y = Reshape (x, s)")
    expected = model_for(3, "y = Transpose <perm = [1, 0, 2]> (x)")
    assert_same_results(expected, onnxc.edit(fixed, dynamic={"x": {0: "batch"}}), [random_feed(expected)])


def test_freed_axes_of_one_name_are_one_size():
    def model(b):
        return text_model(f"""g (float[{b},2,3] x, float[{b},6] z) => (float[{b},6] y) {{
            s = Constant <value_ints = [{b}, 6]> () r = Reshape (x, s) y = Add (r, z) }}""")

    dynamic = onnxc.edit(model(1), dynamic={"*": {0: "batch"}})
    assert recorded_shape(dynamic, "y") == ["batch", 6]
    assert_same_results(model(3), dynamic)


def test_a_scalar_index_into_merged_samples_is_refused():
    nodes = "s = Constant <value_ints = [4, 6]> () r = Reshape (x, s) i = Constant <value_int = 1> () y = Gather (r, i)"
    with pytest.raises(onnxc.Error, match="prevents a dynamic size"):
        onnxc.edit(model_for(1, nodes), dynamic={"x": {0: "batch"}})


def test_a_computed_bound_stays_hidden_from_an_untaken_branch():
    model = text_model("""g (float[2,19,4] x, bool c) => (float[?,?,?] y) <int64[1] one = {1}, int64[1] zero = {0}> {
      end = Concat <axis = 0> (zero) part = Slice (x, zero, end, one)
      y = If (c) <then_branch = t () => (p) { last = Constant <value_ints = [2]> () p = Squeeze (part, last) },
                  else_branch = e () => (q) { q = Neg (part) }> }""")
    dynamic = onnxc.edit(model, dynamic={"x": {1: "length"}})
    assert official_objection(dynamic) is None
    assert_same_results(model, dynamic, [random_feed(model, {"c": False})])


def test_a_slope_that_would_widen_its_data_is_refused():
    model = text_model("g (float[6,1] x, float[1] slope) => (float[?,?] y) { y = PRelu (x, slope) }")
    with pytest.raises(onnxc.Error, match="prevents a dynamic size"):
        onnxc.edit(model, dynamic={"slope": {0: "batch"}})


def test_a_branch_that_declares_nothing_gets_no_sizes_before_an_untaken_one():
    model = text_model("""g (float[19] x, float[2,5] z, int64 n, bool c) => (float[?] a, float[?,?] y) {
      a = Neg (x)
      v = Loop (n, "", z) <body = b (int64 i, bool on, float[2,A] r) => (bool go, float[2,A] s) {
        go = Identity (on) s = Sin (r) }>
      w = If (c) <then_branch = t () => (p) { p = Abs (v) }, else_branch = e () => (q) { q = Neg (v) }>
      y = If (c) <then_branch = u () => (k) { last = Constant <value_ints = [1]> () k = Squeeze (w, last) },
                  else_branch = f () => (m) { m = Neg (w) }> }""")
    dynamic = onnxc.edit(model, dynamic={"x": {0: "length"}})
    assert_same_results(model, dynamic, [random_feed(model, {"c": False, "n": 1})])
