"""Results that must hold at infinities, signed zeros and very large numbers."""

import numpy as np
import pytest

import onnxc
from support.models import as_proto, census
from support.runtime import assert_same_results, run_model


def model(graph, opset=17):
    return as_proto(f'<ir_version: 8, opset_import: ["" : {opset}]> {graph}')


def test_exact_keeps_the_zero_that_max_picks():
    original = model("""g (float[1,2] a, float[2,2] b) => (float[2,2] y) <int64[2] shape = {2, 2}>
      { wide = Expand (a, shape)  y = Max (wide, b) }""")
    feed = {"a": np.float32([[-0.0, 3]]), "b": np.float32([[0, -1], [0, -1]])}
    assert_same_results(original, onnxc.optimize(original, exact=True), [feed], "exact")
    assert census(onnxc.optimize(original))["Expand"] == 0


@pytest.mark.parametrize(("pool", "dims"), [("GlobalMaxPool (a)", "1,3,1"), ("ReduceMax <keepdims = 0> (a, k)", "1,3")])
def test_pooling_before_gelu_loses_no_nan(pool, dims):
    graph = f"g (float[1,3,40] x) => (float[{dims}] y) <int64[1] k = {{2}}> {{ a = Gelu (x)  y = {pool} }}"
    original = model(graph, 20)
    result, report = onnxc.optimize_with_report(original)
    assert "pool-before-gelu" in report.fired
    x = np.linspace(-4, 2, 120, dtype="f4").reshape(1, 3, 40)
    x[0, 2, :9] = np.finfo("f4").min  # As a mask leaves them.
    assert_same_results(original, result, [{"x": x}])
    x[0, 0, 0] = x[0, 1, 17] = np.nan
    (outputs,) = run_model(result, [{"x": x}])
    assert np.isnan(outputs["y"]).ravel().tolist() == [True, True, False]


def test_exact_refuses_an_opset_with_another_pooling_kernel():
    original = model("g (float[1,1,4,4] x) => (float[1,1,3,3] y) { y = AveragePool <kernel_shape = [2, 2]> (x) }")
    assert census(onnxc.optimize(original, exact=True, opset=18))["AveragePool"] == 1
    with pytest.raises(onnxc.Error, match="AveragePool has no form in opset 19 that gives the same bits"):
        onnxc.optimize(original, exact=True, opset=19)


def test_a_half_clip_without_a_bound_still_lets_infinity_pass():
    original = model("g (float16[3] x) => (float16[3] y) <float16 zero = {0}> { y = Clip (x, zero) }", 11)
    assert_same_results(original, onnxc.convert(original, opset=15), [{"x": np.float16([np.inf, -1, 2])}])


@pytest.mark.parametrize(("opset", "kernels"), [(27, 1), (28, 0)])
def test_log_sum_exp_does_not_overflow_where_the_runtime_has_no_kernel(opset, kernels):
    original = model("g (float[2,2] x) => (float[2,1] y) { y = ReduceLogSumExp <axes = [1]> (x) }")
    result = onnxc.convert(original, opset=opset)
    assert_same_results(original, result, [{"x": np.float32([[1400, 1425], [1, 2]])}])
    assert census(result)["ReduceLogSumExp"] == kernels


@pytest.mark.parametrize(("offset", "fused"), [(128, 1), (1.7e9, 0)])
def test_a_ramp_with_a_large_offset_keeps_its_exact_subtraction(offset, fused):
    original = model(f"""g (float[2] x) => (float[2] y) <float c = {{{offset}}}, float zero = {{0}}, float one = {{1}}>
      {{ d = Sub (x, c)  r = Div (d, c)  y = Clip (r, zero, one) }}""")
    assert census(onnxc.optimize(original))["HardSigmoid"] == fused


@pytest.mark.parametrize(("epsilon", "fused"), [(1e-5, 1), (0, 0)])
def test_a_normalization_without_an_epsilon_stays_unfused(epsilon, fused):
    original = model(f"""g (float[3,2] x) => (float[3,2] y) <float epsilon = {{{epsilon}}}> {{
      mean = ReduceMean <axes = [1]> (x)  d = Sub (x, mean)  squares = Mul (d, d)
      variance = ReduceMean <axes = [1]> (squares)  safe = Add (variance, epsilon)
      s = Sqrt (safe)  y = Div (d, s) }}""")
    assert census(onnxc.optimize(original))["LayerNormalization"] == fused


@pytest.mark.parametrize(("rows", "fused"), [(2, 1), (0, 0)])
def test_an_empty_image_is_not_normalized_by_the_fused_kernel(rows, fused):
    original = model(
        f"""g (float[N,4,{rows},3] x) => (float[?,?,?,?] y) <float epsilon = {{1e-5}}> {{
      mean = ReduceMean <axes = [2, 3]> (x)  d = Sub (x, mean)  squares = Mul (d, d)
      variance = ReduceMean <axes = [2, 3]> (squares)  safe = Add (variance, epsilon)
      s = Sqrt (safe)  y = Div (d, s) }}""",
        13,
    )
    assert census(onnxc.optimize(original))["InstanceNormalization"] == fused


def test_a_folded_gelu_reaches_zero_where_the_runtimes_does():
    original = model("g () => (float[3] y) <float[3] x = {-7, -1, 2}> { a = Gelu (x)  y = Floor (a) }", 20)
    result = onnxc.optimize(original)
    assert census(result)["Gelu"] == 0
    assert_same_results(original, result, [{}])


def test_a_scale_that_overflows_a_size_is_refused():
    original = model("""g (float[2,3] x) => (float[?,?] y) <float[2] k = {-1, -1e30}>
      { scales = Neg (k)  y = Resize (x, "", scales) }""")
    with pytest.raises(onnxc.Error, match="would give a size beyond 64 bits"):
        onnxc.optimize(original)


@pytest.mark.parametrize(("largest", "fires"), [(3, True), (1e7, False)])
def test_winograd_leaves_an_outlying_weight_alone(largest, fires):
    weights = ", ".join(map(str, [largest, *[0.5] * 35]))
    original = model(f"""g (float[1,2,4,8] x) => (float[1,2,2,6] y) <float[2,2,3,3] w = {{{weights}}}>
      {{ y = Conv (x, w) }}""")
    _, report = onnxc.optimize_with_report(original, prefer=["winograd-convolutions"])
    assert ("winograd-convolutions" in report.fired) == fires


def test_winograd_leaves_an_image_without_rows_alone():
    original = model(f"""g (float[1,2,0,8] x) => (float[1,2,2,6] y) <float[2,2,1,3] w = {{{", ".join(["1"] * 12)}}}>
      {{ y = Conv <pads = [1, 0, 1, 0]> (x, w) }}""")
    assert census(onnxc.optimize(original, prefer=["winograd-convolutions"])) == census(original)


def test_an_infinity_that_is_upsampled_and_convolved_gives_the_same_nans():
    weights = ", ".join(map(str, np.random.default_rng(0).normal(size=64 * 9).round(2)))
    original = model(f"""g (float[1,64,2,2] x) => (float[1,1,4,4] y)
      <float[4] s = {{1, 1, 2, 2}}, float[1,64,3,3] w = {{{weights}}}>
      {{ large = Resize (x, "", s)  y = Conv <pads = [1, 1, 1, 1]> (large, w) }}""")
    x = np.ones((1, 64, 2, 2), "f")
    x[0, 0, 0, 0] = np.inf
    assert_same_results(original, onnxc.optimize(original), [{"x": x}])


@pytest.mark.parametrize("scales", ["1, 1, 2, 2", "1, 1, 1, 2", "1, 1, 2, 1"])
def test_a_linear_resize_makes_the_same_nans_in_another_layout(scales):
    original = model(f"""g (float[2,3,4,2] x) => (float[?,?,?,?] y) <float[4] s = {{{scales}}}> {{
      t = Transpose <perm = [0, 3, 1, 2]> (x)  u = Resize <mode = "linear"> (t, "", s)
      y = Transpose <perm = [0, 2, 3, 1]> (u) }}""")
    x = np.ones((2, 3, 4, 2), "f")
    x[0, 1, 1, 0] = np.inf
    assert_same_results(original, onnxc.optimize(original), [{"x": x}])
