"""Each scheme's nodes, its accuracy, and what recovers accuracy. Nothing here depends on timing."""

import numpy as np
import pytest
from onnx import numpy_helper
from quantize_models import applied, build, calibrated, cnn, error_of, mlp, normal, operators, samples

import onnxc
from onnxc._running.runner import Runner

IMAGES = samples(1, 8, 12, 16) + samples(1, 8, 8, 20)
ROWS = samples(64, 256)


@pytest.mark.parametrize(
    ("scheme", "most_error", "most_size"),
    [("static", 0.06, 0.4), ("dynamic", 0.03, 0.9), ("int8", 0.02, 0.35), ("float16", 0.001, 0.51)],
)
def test_convolutions(scheme, most_error, most_size):
    result = applied(calibrated(cnn(), IMAGES), scheme)
    assert 0 < error_of(cnn(), result, samples(1, 8, 10, 14, seed=1)) < most_error
    assert onnxc.info(result).weight_bytes < most_size * onnxc.info(cnn()).weight_bytes


@pytest.mark.parametrize("target", ["onnxruntime", "portable"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("scheme", "most_error"), [("static", 0.03), ("dynamic", 0.03), ("int8", 0.01), ("int4", 0.1)])
def test_products_of_odd_sizes(target, transposed, scheme, most_error):
    weight = normal(75, 33)
    body = "y = Gemm <transB = 1> (x, w, b)" if transposed else "p = MatMul (x, w)  y = Add (b, p)"
    model = build("(float[N,75] x) => (float[N,33] y)", body, w=weight.T if transposed else weight, b=normal(33))
    result = applied(calibrated(model, samples(32, 75), target=target, int4=scheme == "int4"), scheme)
    assert 0 < error_of(model, result, samples(5, 75, seed=1)) < most_error
    assert target != "portable" or {each.domain for each in result.opset_import} == {""}


@pytest.mark.parametrize(("scheme", "most_error"), [("float16", 0.001), ("int8", 0.01), ("int4", 0.1)])
def test_embeddings(scheme, most_error):
    model = build("(int64[N,T] x) => (float[N,T,96] y)", "y = Gather (table, x)", table=normal(101, 96))
    result = applied(calibrated(model), scheme)
    assert 0 < error_of(model, result, [{"x": np.array([[0, 100, -1], [7, 7, 3]])}]) < most_error
    assert onnxc.info(result).weight_bytes < 0.51 * onnxc.info(model).weight_bytes


@pytest.mark.parametrize("scheme", ["dynamic", "dynamic-rows"])
@pytest.mark.parametrize(
    ("kernel", "attributes", "shape"),
    [((3,), "<pads = [1,4], dilations = [2]>", (2, 128, 9)), ((4, 1), "<pads = [0,1,0,0]>", (2, 128, 7, 3))],
)
def test_convolutions_along_one_axis_unfold(scheme, kernel, attributes, shape):
    sizes = ",".join("?" for _ in kernel)
    signature = f"(float[N,128,{sizes}] x) => (float[N,16,{sizes}] y)"
    model = build(signature, f"y = Conv {attributes} (x, w, b)", w=normal(16, 128, *kernel), b=normal(16))
    result = applied(calibrated(model, samples(*shape)), scheme)
    assert "MatMulInteger" in operators(result)
    assert error_of(model, result, samples(*shape, seed=1)) < 0.025


def test_float16_models_keep_their_type():
    model = build("(float16[N,64] x) => (float16[N,64] y)", "y = MatMul (x, w)", w=normal(64, 64).astype(np.float16))
    quantizer = calibrated(model)
    assert "float16" in quantizer.layers()[0].obstacles["dynamic"]
    feeds = [{"x": feed["x"].astype(np.float16)} for feed in samples(4, 64)]
    assert error_of(model, applied(quantizer, "int8"), feeds) < 0.01


def test_the_runtime_uses_integer_kernels():
    with Runner() as runner:
        kernels = runner.profile(applied(calibrated(cnn(), IMAGES), "static"), IMAGES[:1], rounds=1)
        names = [kernel.op_type.split(".")[-1] for kernel in kernels]
        assert [names.count(name) for name in ("QLinearConv", "QLinearAdd", "QuantizeLinear")] == [5, 1, 1]
        for scheme, kernel in [("static", "QGemm"), ("dynamic", "DynamicQuantizeMatMul")]:
            kernels = runner.profile(applied(calibrated(mlp(), ROWS), scheme), ROWS[:1], rounds=1)
            assert sum(kernel in each.op_type for each in kernels) == 2


def test_no_pair_of_products_saturates_16_bits():
    weight = np.abs(normal(256, 64))
    weight[0, :32] *= 20
    model = build("(float[N,256] x) => (float[N,64] y)", "y = MatMul (x, w)", w=weight)
    feeds = [{"x": 1 - np.abs(feed["x"]) / 100} for feed in ROWS]
    result = applied(calibrated(model, feeds), "dynamic")
    (codes,) = (numpy_helper.to_array(each) for each in result.graph.initializer if list(each.dims) == [256, 64])
    assert np.sort(codes.astype(int), 0)[-2:].sum(0).max() == 128
    assert codes.max() > 64
    assert error_of(model, result, feeds) < 0.01


def test_equalization_changes_no_result_and_evens_channels():
    model = mlp(spread=np.geomspace(1, 30, 256, dtype=np.float32))
    even, uneven = (calibrated(model, ROWS, integers=equalize) for equalize in (True, False))
    result = applied(even, "static")
    assert error_of(model, onnxc.Model(even.prepared()), ROWS) < 1e-5
    assert error_of(model, result, ROWS) < 0.035
    assert "Mul" not in operators(result)
    assert "Mul" in operators(applied(uneven, "static"))


def test_equalization_leaves_a_value_that_others_read():
    spread = np.geomspace(1, 30, 64, dtype=np.float32)
    model = build(
        "(float[N,64] x) => (float[N,64] y)",
        "a = MatMul (x, w1)  r = Relu (a)  b = MatMul (r, w2)  t = Tanh (r)  y = Add (b, t)",
        w1=normal(64, 64) * spread,
        w2=normal(64, 64, seed=1) / spread[:, None],
    )
    quantizer = calibrated(model, samples(64, 64))
    quantizer.layers()
    assert error_of(model, onnxc.Model(quantizer.prepared()), samples(8, 64)) < 1e-5


def test_outlying_channels_move_into_the_weights():
    spread = np.where(np.arange(256) % 64 == 0, 50, 1).astype(np.float32)
    model = build("(float[N,256] x) => (float[N,64] y)", "y = MatMul (x, w)", w=normal(256, 64) / spread[:, None])
    feeds = [{"x": feed["x"] * spread} for feed in ROWS]
    blind, informed = (error_of(model, applied(calibrated(model, f), "dynamic"), feeds) for f in ((), feeds))
    assert informed < blind / 4


def test_outlying_rows_get_their_own_scale():
    model = build("(float[N,256] x) => (float[N,64] y)", "p = MatMul (x, w)  y = Tanh (p)", w=normal(256, 64))
    feeds = [{"x": np.abs(feed["x"]) * np.where(np.arange(64) == 0, 100, 1).astype("f")[:, None]} for feed in ROWS]
    quantizer = calibrated(model, feeds)
    whole, by_rows = (error_of(model, applied(quantizer, scheme), feeds) for scheme in ("dynamic", "dynamic-rows"))
    assert by_rows < whole / 4


def test_error_feedback_uses_correlated_inputs():
    model = build("(float[N,256] x) => (float[N,64] y)", "y = MatMul (x, w)", w=normal(256, 64))
    mixing = normal(256, 256) * np.geomspace(1, 0.01, 256, dtype=np.float32)[:, None]
    seen, unseen = ([{"x": feed["x"] @ mixing} for feed in samples(128, 256, seed=seed)] for seed in (0, 1))
    nearest, compensated = (
        error_of(model, applied(calibrated(model, feeds, integers=False), "int4"), unseen) for feeds in ((), seen)
    )
    assert compensated < 0.7 * nearest


def test_bias_correction_removes_the_mean_error():
    model = build(
        "(float[1,8,H,W] x) => (float[1,8,?,?] y)", "y = Conv <group = 8> (x, w, b)", w=normal(8, 1, 5, 5), b=normal(8)
    )
    feeds = [{"x": feed["x"] / 100 + 1} for feed in IMAGES]
    blind, informed = (
        error_of(model, applied(calibrated(model, f, integers=False), "int8"), feeds) for f in ((), feeds)
    )
    assert informed < blind / 10


def test_ranges_may_leave_out_rare_values():
    model = build("(float[N,256] x) => (float[N,64] y)", "y = MatMul (x, w)", w=normal(256, 64))
    seen = samples(8192, 256, count=1)
    seen[0]["x"][0] = np.where(np.arange(256) % 16, 0, 12)
    quantizer = calibrated(model, seen, integers=False)
    scales = {}
    for ranges in ("min-max", "least-error", "percentile"):
        result = applied(quantizer, "static", ranges=ranges)
        name = next(node.input[1] for node in result.graph.node if node.op_type == "QuantizeLinear")
        scales[ranges] = next(numpy_helper.to_array(each) for each in result.graph.initializer if each.name == name)
    assert scales["percentile"] < scales["least-error"] < scales["min-max"]


def test_a_dead_channel_keeps_its_bias():
    weight = normal(8, 8, 3, 3) * np.array([1e-12, 0, *[1] * 6], np.float32)[:, None, None, None]
    model = build("(float[1,8,H,W] x) => (float[1,8,?,?] y)", "y = Conv (x, w, b)", w=weight, b=np.full(8, 2, "f"))
    assert error_of(model, applied(calibrated(model, IMAGES), "static"), IMAGES) < 0.02


@pytest.mark.parametrize("scheme", ["static", "dynamic", "int8", "int4"])
def test_layers_in_bodies(scheme):
    model = build(
        "(float[4,64] x, int64 n, bool c) => (float[4,64] y, int64[?] steps)",
        """y, steps = Loop (n, , x) <body = step (int64 i, bool go, float[4,64] h)
                                    => (bool more, float[4,64] next, int64 j) {
          more = Identity (go)  j = Neg (i)
          next = If (c) <then_branch = a () => (float[4,64] p) { p = MatMul (h, w1) },
                         else_branch = b () => (float[4,64] q) { m = MatMul (h, w2)  q = Tanh (m) }>
        }>""",
        w1=normal(64, 64),
        w2=normal(64, 64, seed=1),
    )
    feeds = [{**samples(4, 64)[0], "n": np.array(2), "c": np.array(taken)} for taken in (True, False)]
    result = applied(calibrated(model, feeds), scheme)
    assert onnxc.info(result).weight_bytes < 0.3 * onnxc.info(model).weight_bytes
    assert 0 < error_of(model, result, feeds) < (0.2 if scheme == "int4" else 0.04)


def test_a_shared_weight_is_stored_once():
    model = build(
        "(int64[N] x) => (float[N,200] y)", "e = Gather (w, x)  y = Gemm <transB = 1> (e, w)", w=normal(200, 64)
    )
    result = applied(calibrated(model), "int8")
    assert onnxc.info(result).weight_bytes < 0.3 * onnxc.info(model).weight_bytes
    assert error_of(model, result, [{"x": np.arange(9)}]) < 0.02


def test_a_mask_of_infinities_is_no_weight():
    table = np.triu(np.full((64, 64), -np.inf, np.float32))
    (layer,) = calibrated(build("(int64[N] x) => (float[N,64] y)", "y = Gather (w, x)", w=table)).layers()
    assert list(layer.bytes) == ["float"]


@pytest.mark.parametrize("scheme", ["float16", "int8"])
def test_optimizing_does_not_unpack_weights(scheme):
    result = applied(calibrated(cnn()), scheme)
    assert onnxc.info(onnxc.optimize(result)).weight_bytes <= onnxc.info(result).weight_bytes
