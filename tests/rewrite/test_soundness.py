"""What `opt` must not believe, and the results that must still load."""

import numpy as np
import onnx
import pytest

import onnxc
from random_models import oracle
from random_models.case import Case
from random_models.check import PASSED, check


def parse(graph, opset=17):
    return onnx.parser.parse_model(f'<ir_version: 11, opset_import: ["" : {opset}, "com.microsoft" : 1]> {graph}')


def optimized(model, **options):
    return onnxc.optimize(model, **options)


def operators(model):
    return [node.op_type for node in model.graph.node]


def assert_same_results(model, feed, **options):
    verdict = check(Case(model, [feed], options))
    assert verdict.kind == PASSED, verdict.detail


TWO_LENGTHS = """g (float[n] a, float[n] b) => (int64[1] y) { p = Shape (a) q = Shape (b) y = Sub (p, q) }"""


def test_a_repeated_name_is_believed_only_on_request():
    assert_same_results(parse(TWO_LENGTHS), {"a": np.ones(2, "f4"), "b": np.ones(5, "f4")})
    assert "Sub" not in operators(optimized(parse(TWO_LENGTHS), assume_names=True))
    assert "Sub" not in operators(optimized(parse(TWO_LENGTHS), dims={"n": 3}))


def test_infer_claims_no_number_from_a_repeated_name():
    model = onnxc.parse("""<ir_version: 8, opset_import: ["" : 17]> g (float[n] a, float[n] b) => (y, z) {
      p = Shape (a) q = Shape (b) r = Sub (p, q) y = ConstantOfShape (r) z = Add (a, b) }""")
    assert "float[0] y" not in onnxc.infer(model).to_text()
    assert "float[n] z" in onnxc.infer(model).to_text()
    assert "float[0] y" in onnxc.infer(model, assume_names=True).to_text()


@pytest.mark.parametrize("operator", ["Div", "Mod"])
@pytest.mark.parametrize(("kind", "length"), [("int64", 2), ("int32", 100)])
def test_a_zero_divisor_in_an_untaken_branch_still_loads(operator, kind, length):
    tensor, ones = f"{kind}[{length}]", ",".join("1" * length)
    model = parse(f"""g ({tensor} x, bool c) => ({tensor} y) <{tensor} k = {{{ones}}}> {{
      y = If (c) <then_branch = a () => (p) {{ zero = Sub (k, k) p = {operator} (x, zero) }},
                  else_branch = b () => (q) {{ q = Neg (x) }}> }}""")
    assert_same_results(model, {"x": np.ones(length, kind), "c": np.array(False)})


def test_integer_data_may_wrap_around():
    model = parse("""g (int64[1] x) => (int64[1] y) <int64 k = {1073741824}> { a = Mul (x, k) y = Div (a, k) }""")
    assert_same_results(model, {"x": np.array([2**40 + 1])})


def test_layer_normalization_before_opset_17_has_the_type_of_its_scale():
    graph = "g (float[2,4] x, float16[4] s) => (float[2,4] y) { n = LayerNormalization (x, s) y = Cast <to = 1> (n) }"
    assert operators(optimized(parse(graph, 13))) == ["LayerNormalization", "Cast"]


@pytest.mark.parametrize(("transposed", "width"), [(1, 16), (0, 32)])
def test_the_width_of_matmul_bnb4(transposed, width):
    model = parse(f"""g (float[2,{48 - width}] x, uint8[256] w, float[32] m) => (int64[2] y) {{
      p = com.microsoft.MatMulBnb4 <K = 32, N = 16, block_size = 16, quant_type = 0, transB = {transposed}> (x, w, m)
      y = Shape (p) }}""")
    feed = {"x": np.ones((2, 48 - width), "f4"), "w": np.ones(256, "u1"), "m": np.ones(32, "f4")}
    for form in (model, optimized(model)):
        assert oracle.run(form.SerializeToString(), [feed])[0][0].tolist() == [2, width]


@pytest.mark.parametrize("alpha", [-2.0, 0.5])
def test_celu_is_folded_and_written_out_for_any_alpha(alpha):
    x = np.float32([-2, -0.5, 0, 0.5, 2])
    model = parse(f"g (float[5] x) => (float[5] y) {{ y = Celu <alpha = {alpha}> (x) }}")
    assert_same_results(model, {"x": x}, opset=11)
    model.graph.initializer.append(onnx.numpy_helper.from_array(x, model.graph.input.pop().name))
    assert_same_results(model, {})


@pytest.mark.filterwarnings("ignore::onnxc.ModelWarning")
@pytest.mark.parametrize(("opset", "left"), [(21, 0), (99, 2)])
def test_layouts_are_chosen_only_in_known_opsets(opset, left):
    graph = "g (float[2,3] x) => (float[2,3] y) { a = Transpose (x) b = Relu (a) y = Transpose (b) }"
    assert operators(optimized(parse(graph, opset))).count("Transpose") == left


def test_sharding_names_only_tensors_of_its_node():
    model = parse("g (float[2,3] x, float[2,3] z) => (float[2,3] y) { a = Neg (x) y = Add (z, a) }")
    model.configuration.add(name="pair", num_devices=2)
    sharding = model.graph.node[1].device_configurations.add(configuration_id="pair").sharding_spec
    sharding.add(tensor_name="z", device=[0, 1])
    model.graph.node[0].op_type = "Identity"
    sharding.add(tensor_name="a", device=[0, 1])
    with pytest.warns(onnxc.ModelWarning, match="sharding"):
        add = optimized(model).graph.node[0]
    assert list(add.input) == ["z", "x"]
    assert [spec.tensor_name for spec in add.device_configurations[0].sharding_spec] == ["z"]


def test_a_training_batch_norm_overwrites_no_other_constant():
    model = parse("""g (float[2,2] x) => (float[2,2] y, float[2] m2, float[2] v2)
      <float[2] s = {1, 1}, float[2] b = {0.5, 0.5}, float[2] m = {0.5, 0.5}, float[2] v = {1, 1}> {
      n, m2, v2 = BatchNormalization <training_mode = 1> (x, s, b, m, v) y = Add (n, b) }""")
    norm = optimized(model).graph.node[0]
    assert len(set(norm.input)) == 5


def test_the_runtime_is_kept_from_sharing_buffers_between_two_lengths():
    model = parse("""g (float[n] a, float[n] b) => (float y, float z) {
      p = Sin (a) y = ReduceSum <keepdims = 0> (p) q = Cos (b) z = ReduceSum <keepdims = 0> (q) }""")
    result = optimized(model)
    feeds = [{"a": np.ones(a, "f4"), "b": np.ones(b, "f4")} for a, b in [(2, 5), (5, 2)]]
    assert not any(isinstance(run, Exception) for run in oracle.run(result.SerializeToString(), feeds))
    assert result.graph.input == model.graph.input
    assert not optimized(model, assume_names=True).graph.value_info


def test_a_fault_that_rewriting_brings_out_is_an_error():
    model = parse("""g (float[2,2] a, float[3,2] b) => (float[?,?] y) {
      s = SequenceConstruct (a, b) y = ConcatFromSequence <axis = 1> (s) }""")
    with pytest.raises(onnxc.Error, match="Concat"):
        optimized(model)


def test_a_target_that_is_refused_only_as_a_constant_still_loads():
    model = parse("""g (float[2,0,6] x) => (float[?,?] y) <int64[1] p = {-1}, int64[1] q = {0}> {
      target = Concat <axis = 0> (p, q) y = Reshape <allowzero = 1> (x, target) }""")
    assert_same_results(model, {"x": np.ones((2, 0, 6), "f4")})


@pytest.mark.parametrize(
    ("node", "opset", "wanted"), [("Gelu (x)", 20, 17), ("Attention (x, x, x)", 23, oracle.OPSETS[-1])]
)
def test_exact_refuses_an_opset_in_which_an_operator_rounds_differently(node, opset, wanted):
    model = parse(f"g (float[1,2,3,4] x) => (float[1,2,3,4] y) {{ y = {node} }}", opset)
    optimized(model, opset=wanted)
    with pytest.raises(onnxc.Error, match=f"{node.split()[0]} has no form in opset {wanted} that gives the same bits"):
        optimized(model, opset=wanted, exact=True)


def test_layouts_are_chosen_until_a_second_run_finds_nothing():
    graph = """g (double[B,C,3] a, double[B,C,3] b) => (double[?,?,?] y) <double[3,4] w = {1,2,3,4,5,6,7,8,9,1,2,3}> {
      t = Transpose <perm = [0, 2, 1]> (a) p = MatMul (t, b) q = MatMul (p, w) y = Transpose <perm = [0, 2, 1]> (q) }"""
    assert_same_results(parse(graph), dict.fromkeys("ab", np.ones((2, 5, 3))))
    assert operators(optimized(parse(graph))).count("Transpose") == 1


def test_an_empty_part_that_adds_positions_must_fit():
    graph = "g (float[{},0] a, float[4,2] b) => (float[?,2] y) {{ y = Concat <axis = 0> (a, b) }}"
    assert "Concat" not in operators(optimized(parse(graph.format(0))))
    for length in (2, "N"):
        with pytest.raises(onnxc.Error, match="differ on axis 1"):
            optimized(parse(graph.format(length)))


@pytest.mark.parametrize(
    ("graph", "opset", "feed"),
    [
        (
            """g (float[1,?] x) => (int64[?] y) <int32 at = {1}, int64 step = {1}, int64[1] first = {1}> {
              s = Shape (x) n = Gather (s, at) y = Range (first, n, step) }""",
            18,
            {"x": np.ones((1, 5), "f4")},
        ),
        (
            """g (float[?,4] x) => (int64[?] a, int64[?] b, float[?,?] y) <int64[2] to = {2, 6}> {
              a = Shape (x) b = Shape (x) y = Reshape (x, to) }""",
            14,
            {"x": np.ones((3, 4), "f4")},
        ),
        (
            """g (float[1,2] x, float[1,2] z) => (float[?,?] p, float[?,?] q)
              <float[2,2] w = {1, 2, 3, 4}, float[2] b = {1, 2}> {
              m = MatMul (x, w) h = Add (m, b) o = Gemm (h, w, b) r = Sin (z) s = Cos (z)
              p = Mul (o, r) q = Mul (o, s) }""",
            10,
            dict.fromkeys("xz", np.ones((1, 2), "f4")),
        ),
        (
            """g (float[B,4,A] x, float[B,4,A] z) => (float[?,?,?] y)
              <float[4,1,1] w = {1, 2, 3, 5}, int64[3] flat = {0, 1, -1}, float[1] k = {2},
               float[4,1] m = {1, 2, 3, 4}> {
              c = Conv <group = 4> (z, w) t = Tanh (c) r = Reshape (t, flat) n = InstanceNormalization (r, k, k)
              s = Shape (t) same = Identity (n) back = Reshape (same, s) a = Mul (back, m) y = Cos (a) }""",
            20,
            dict.fromkeys("xz", np.arange(12, dtype="f4").reshape(1, 4, 3) / 9),
        ),
    ],
    ids=["a scalar for Range", "a shape returned twice", "two mended joins", "a mended node's declaration"],
)
def test_the_finishing_steps_leave_nothing_for_a_second_run(graph, opset, feed):
    assert_same_results(parse(graph, opset), feed)


def test_a_normalization_whose_squares_overflow_is_left_to_the_runtime():
    graph = "g () => (float[2] y) <float[2] x = {{{}, 1}}, float[2] k = {{1, 1}}> {{ y = LayerNormalization (x, k) }}"
    assert operators(optimized(parse(graph.format("1e30")))) == ["LayerNormalization"]
    assert "LayerNormalization" not in operators(optimized(parse(graph.format("1e10"))))


def test_exact_keeps_the_readers_of_a_float16_value():
    model = parse("""g (float16[6,4] x) => (float16[6,4] y, float n) <int64 at = {1}> {
      h = Mul (x, x) s = Shape (h) m = Gather (s, at) n = Cast <to = 1> (m) y = Add (h, x) }""")
    assert "Shape" in operators(optimized(model, exact=True))
    assert "Shape" not in operators(optimized(model))


def test_exact_refuses_another_opset_for_float16_nodes():
    """ONNX Runtime rounds between these three in opset 18 otherwise than in 19."""
    graph = """g (float16[3,4] x) => (float16[3,4] y) <int64[1] last = {1}, float16 least = {5145}> {
      norm = ReduceL2 (x, last) safe = Clip (norm, least) y = Div (x, safe) }"""
    optimized(parse(graph, 18), opset=18, exact=True)
    with pytest.raises(onnxc.Error, match="has no form in opset 19 that gives the same bits"):
        optimized(parse(graph, 18), opset=19, exact=True)


@pytest.mark.parametrize("other", ["MatMul (x, w)", "Neg (z)"])
def test_exact_keeps_the_order_of_a_product_in_a_nested_branch(other):
    model = parse(f"""g (float[1,3] x, float[1,2] z, bool c) => (float[1,2] y)
      <float[3,2] w = {{-0.4, 1.7, -1.1, 1.9, 1.2, -1.9}}> {{
      y = If (c) <else_branch = a () => (float[1,2] p) {{ p = {other} }}, then_branch = b () => (float[1,2] q) {{
        q = If (c) <else_branch = d () => (float[1,2] r) {{ r = Neg (z) }},
                    then_branch = e () => (float[1,2] s) {{ s = MatMul (x, w) }}> }}> }}""")
    feed = {"x": np.float32([[1.25, -0.0, 1.5]]), "z": np.ones((1, 2), "f4"), "c": np.array(True)}
    assert_same_results(model, feed, exact=True)


def test_exact_keeps_a_branch_from_writing_into_the_stack_of_a_scan():
    model = parse("""g (bool c, float[6,6] x) => (float[6,6] y) {
      y = Scan <num_scan_inputs = 1, body = b (float[6] row) => (float[6] out) {
        r = If (c) <then_branch = t () => (float[6] p) { p = Neg (row) },
                    else_branch = e () => (float[6] q) { q = Softplus (row) }>
        out = Transpose (r) }> (x) }""")
    assert_same_results(model, {"c": np.array(False), "x": np.full((6, 6), -0.25, "f4")}, exact=True)


def test_exact_keeps_the_shape_in_which_max_picks_a_zero():
    model = parse("""g (float[1,6] x) => (float[1,6] y) <float zero = {0}> {
      t = Transpose (x) m = Max (t, zero) y = Transpose (m) }""")
    assert_same_results(model, {"x": np.full((1, 6), -0.0, "f4")}, exact=True)


def test_an_empty_input_that_becomes_an_output_is_not_folded_in_a_second_run():
    model = parse("""g (float[3,0] x, float[3,1] v) => (float[?,?] y) <int64 n = {3}, bool yes = {1}, bool no = {0}> {
      y, unread = Loop (n, yes, v, x) <body = b (int64 i, bool c, float[?,?] p, float[?,?] q)
        => (bool d, float[?,?] r, float[?,?] s) { d = Identity (no) r = Identity (q) s = Exp (p) }> }""")
    assert_same_results(model, {"x": np.ones((3, 0), "f4"), "v": np.ones((3, 1), "f4")})


def test_a_cast_that_the_runtime_adds_shares_no_buffer_by_a_repeated_name():
    model = parse("""g (float16[4,A] x, float16[4,A] z) => (int64[?,?] y, float16[?,?] a) <bool yes = {1}> {
      a = Abs (z)
      y = If (yes) <then_branch = t () => (int64[2,?] p) { f = Cast <to = 1> (x) p = NonZero (f) },
                    else_branch = e () => (int64[2,?] q) { q = NonZero (z) }> }""")
    for sizes in [(3, 2), (2, 3)]:
        assert_same_results(model, {name: np.ones((4, size), "f2") for name, size in zip("xz", sizes, strict=True)})
