"""Conversion to float16 and bfloat16."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

import onnxc
from support.command import run_onnxc
from support.models import all_graphs, as_proto, census, official_objection, signature
from support.paths import EXAMPLES, corpus_models, stored_feeds
from support.runtime import RELATIVE_ERROR, random_feed, run_model

HALF, FLOAT = TensorProto.FLOAT16, TensorProto.FLOAT
TOLERANCE = RELATIVE_ERROR[2]


def model_with(body, functions="", weights="", opset=18):
    return as_proto(f"""
    <ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>
    g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {{0.5, -1, 2, 0.25}} {weights}> {{ {body} }}
    {functions}""")


def relative_error(expected, actual):
    assert (expected.dtype, expected.shape) == (actual.dtype, actual.shape)
    return float(np.abs(expected.astype(float) - actual).max(initial=0) / np.abs(expected).max(initial=1e-30))


def narrowed(model, scale=1, **options):
    """Converts, and judges on the reference, which unlike ONNX Runtime's CPU kernels does round every step."""
    result = as_proto(onnxc.convert(model.SerializeToString(), precision="float16", verify=False, **options))
    assert official_objection(result) is None
    assert signature(result) == signature(model)
    feed = {name: value * np.float32(scale) for name, value in random_feed(model, {"N": 5}).items()}
    (expected,) = run_model(model, [feed])[0].values()
    assert relative_error(expected, ReferenceEvaluator(result).run(None, feed)[0]) < TOLERANCE
    assert relative_error(expected, run_model(result, [feed])[0]["y"]) < TOLERANCE
    return result


def result_types(model):
    """The type of each operator's result, after inlining."""
    inferred = onnx.shape_inference.infer_shapes(onnxc.inline(model))
    graphs = all_graphs(inferred)
    types = {v.name: v.type.tensor_type.elem_type for g in graphs for v in [*g.value_info, *g.output]}
    return {node.op_type: types[node.output[0]] for graph in graphs for node in graph.node}


def weight_types(model):
    return {weight.name: weight.data_type for weight in model.graph.initializer}


def test_casts_stand_only_at_the_border():
    result = narrowed(model_with("t = MatMul (x, w)  u = Add (t, b)  y = Relu (u)", weights=", float[2] b = {1, 2}"))
    assert [node.op_type for node in result.graph.node] == ["Cast", "MatMul", "Add", "Relu", "Cast"]
    assert weight_types(result) == {"w": HALF, "b": HALF}


def test_inputs_and_outputs_when_asked():
    result = onnxc.convert(model_with("y = MatMul (x, w)"), precision="float16", convert_io=True)
    assert official_objection(result) is None
    assert signature(result) == ([("x", HALF)], [("y", HALF)])
    assert census(result)["Cast"] == 0


def test_squares_stay_float_until_their_root():
    body = """t = MatMul (x, w)  s = Mul (t, t)  m = ReduceMean (s)  e = Add (m, epsilon)  r = Sqrt (e)
              y = Div (t, r)"""
    types = result_types(narrowed(model_with(body, weights=", float epsilon = {1e-12}"), scale=1000))
    assert [types[op] for op in ("MatMul", "Mul", "ReduceMean", "Add", "Sqrt")] == [HALF, FLOAT, FLOAT, FLOAT, FLOAT]


def test_an_overflowing_weight_is_reported_and_stays_float():
    model = model_with(
        "t = MatMul (x, w)  u = Add (t, mask)  s = Softmax (u)  y = Neg (s)", weights=", float[2] mask = {0, -1e30}"
    )
    result = narrowed(model)
    assert weight_types(result) == {"w": HALF, "mask": FLOAT}
    assert [result_types(result)[op] for op in ("Add", "Softmax", "Neg")] == [FLOAT, FLOAT, HALF]
    with pytest.warns(onnxc.ModelWarning, match="'mask' reaches 1e.30, which overflows float16"):
        onnxc.convert(model, precision="float16", verify=False)


def test_arithmetic_on_sizes_stays_float():
    body = "n = Size (x)  f = Cast <to = 1> (n)  r = Sqrt (f)  t = MatMul (x, w)  y = Div (t, r)"
    types = result_types(narrowed(model_with(body)))
    assert (types["Sqrt"], types["Div"]) == (FLOAT, HALF)


def test_scores_that_are_ranked_stay_float():
    body = "t = MatMul (x, w)  s = Sigmoid (t)  y, order = TopK (s, k)"
    types = result_types(narrowed(model_with(body, weights=", int64[1] k = {2}")))
    assert (types["MatMul"], types["Sigmoid"]) == (HALF, FLOAT)


@pytest.mark.parametrize("kept", ["Tanh", "squash", "y"])
def test_keeping_an_operator_or_a_node(kept):
    types = result_types(narrowed(model_with("t = MatMul (x, w)  [squash] y = Tanh (t)"), keep_float=kept))
    assert (types["MatMul"], types["Tanh"]) == (HALF, FLOAT)


def test_keeping_a_call_keeps_its_body():
    function = '<domain: "local", opset_import: ["" : 18]> twice (a) => (b) { b = Add (a, a) }'
    types = result_types(narrowed(model_with("t = MatMul (x, w)  y = local.twice (t)", function), keep_float="twice"))
    assert (types["MatMul"], types["Add"]) == (HALF, FLOAT)


def test_what_stands_between_quantizations_stays_float():
    body = """g = Gemm (x, w)  r = Relu (g)  q = QuantizeLinear (r, step)  d = DequantizeLinear (q, step)
              t = MatMul (d, w)  p = QuantizeLinear (t, step)  y = DequantizeLinear (p, step)"""
    types = result_types(
        onnxc.convert(model_with(body, weights=", float step = {0.02}"), precision="float16", verify=False)
    )
    assert [types[op] for op in ("Gemm", "Relu", "MatMul")] == [HALF, FLOAT, FLOAT]


def test_an_underflowing_weight_is_reported_and_stays_float():
    model = model_with("t = MatMul (x, w)  y = Gemm (t, faint)", weights=", float[2,2] faint = {1e-8, 0, 0, 2e-8}")
    assert weight_types(narrowed(model)) == {"w": HALF, "faint": FLOAT}
    with pytest.warns(onnxc.ModelWarning, match="'faint' reaches 2e-08, which underflows float16"):
        onnxc.convert(model, precision="float16")


def test_bodies_of_control_flow():
    body = """y = Loop (trips, yes, x) <body = step (int64 i, bool c, float[N,2] s) => (bool d, float[N,2] next) {
                d = Identity (c)  next = MatMul (s, w) }>"""
    result = narrowed(model_with(body, weights=", int64 trips = {3}, bool yes = {1}"))
    assert result_types(result)["MatMul"] == weight_types(result)["w"] == HALF


def test_a_function_called_in_both_precisions_is_copied():
    function = '<domain: "local", opset_import: ["" : 18]> twice (a) => (b) { b = Add (a, a) }'
    body = """n = Size (x)  f = Cast <to = 1> (n)  k = local.twice (f)
              t = MatMul (x, w)  u = local.twice (t)  v = local.twice (u)  y = Mul (v, k)"""
    result = narrowed(model_with(body, function))
    assert [node.op_type for node in result.graph.node if node.domain] == ["twice", "twice_2", "twice_2"]
    assert result_types(result)["Add"] == HALF


@pytest.mark.parametrize(("opset", "kernel_type"), [(18, FLOAT), (22, TensorProto.BFLOAT16)])
def test_bfloat16_where_the_schemas_take_it(opset, kernel_type):
    source = EXAMPLES / "classifier.onnxtxt"
    result = as_proto(onnxc.convert(source, opset=opset, precision="bfloat16"))
    assert official_objection(result) is None
    assert (weight_types(result)["kernel"], weight_types(result)["weights"]) == (kernel_type, TensorProto.BFLOAT16)
    feed = random_feed(source)
    # It has three bits fewer than float16.
    assert (
        relative_error(run_model(source, [feed])[0]["scores"], ReferenceEvaluator(result).run(None, feed)[0])
        < 8 * TOLERANCE
    )


def test_wrong_calls(tmp_path):
    start = ["convert", EXAMPLES / "classifier.onnxtxt", "-o", tmp_path / "out.onnx"]
    run_onnxc(*start, "--float16", "--bfloat16", status=2)
    run_onnxc(*start, "--convert-io", status=2)
    run_onnxc(*start, "--verify", status=2)
    run_onnxc(*start, "--float16", "--no-verify", "--rtol", "0.1", status=2)
    assert "no operator or node 'Sofmax'" in run_onnxc(*start, "--float16", "--keep-float", "Sofmax", status=1).stderr
    assert "opset 11 cannot cast to bfloat16" in run_onnxc(*start, "--bfloat16", "--opset", "11", status=1).stderr
    assert not list(tmp_path.iterdir())


def amplifying_model(layers):
    """Each layer nearly doubles the error of the one before it, as it folds [-1, 1] onto itself twice."""
    steps = [f"a{i} = Abs (t{i})  m{i} = Mul (a{i}, slope)  t{i + 1} = Sub (m{i}, one)" for i in range(layers)]
    body = f"t0 = Tanh (x)  {'  '.join(steps)}  y = MatMul (t{layers}, w)"
    return model_with(body, weights=", float slope = {1.875}, float one = {1}")


def error_with_every_rounding(model, result):
    feed = random_feed(model, {"N": 50}, seed=1)
    with np.errstate(over="ignore"):
        return relative_error(run_model(model, [feed])[0]["y"], ReferenceEvaluator(result).run(None, feed)[0])


def test_verifying_keeps_in_float_what_would_be_amplified(tmp_path):
    model, source, target = amplifying_model(layers=8), tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model, source)
    assert error_with_every_rounding(model, onnxc.convert(model, precision="float16", verify=False)) > TOLERANCE
    done = run_onnxc("convert", source, "-o", target, "--float16", "--verify-input", "x:50,2", "--json")
    report = json.loads(done.stdout)
    assert report["verification"]["passed"] and report["kept_in_float"][0] == "t0"
    assert "of 26 nodes stay float, from 't0' to" in done.stderr
    assert weight_types(as_proto(target))["w"] == HALF
    assert error_with_every_rounding(model, as_proto(target)) < TOLERANCE


def test_verifying_finds_an_activation_that_overflows():
    body = "t = MatMul (x, w)  a = Mul (t, k)  b = Mul (a, k)  c = Div (b, k)  d = Div (c, k)  y = Neg (d)"
    model = model_with(body, weights=", float k = {1024}")
    with pytest.warns(onnxc.ModelWarning, match="2 of 6 nodes stay float, from 'b' to 'c'"):
        result = onnxc.convert(model, precision="float16")
    assert error_with_every_rounding(model, result) < TOLERANCE


@pytest.mark.filterwarnings("error")
def test_verifying_changes_nothing_where_the_results_agree():
    model = amplifying_model(layers=1)
    assert onnxc.convert_verified(model, precision="float16") == onnxc.convert(model, precision="float16", verify=False)
    with pytest.raises(onnxc.Error, match="only if every node stays float"):
        onnxc.convert_verified(model, precision="float16", rtol=0)


def with_every_rounding(model):
    """Makes each half-precision value an output, which stops ONNX Runtime from skipping its rounding."""
    model = onnx.shape_inference.infer_shapes(as_proto(model))
    model.graph.output.extend(value for value in model.graph.value_info if value.type.tensor_type.elem_type == HALF)
    return model


MASKED = "t = MatMul (x, w)  hide = Less (x, zero)  {}  a = Where (hide, f, t)  y = Softmax (a)"
# The graph, its other weights, and an input that the graph alone shows to be in danger.
HAZARDS = {
    "integer sums": (
        """q, s, z = DynamicQuantizeLinear (x)  i = MatMulInteger (q, codes, z)  f = Cast <to = 1> (i)
           k = Mul (s, step)  y = Mul (f, k)""",
        "uint8[2,2] codes = {255, 250, 245, 255}, float step = {0.001}",
        [[1, 0.9], [0.8, 1]],
    ),
    "a fill value": (
        MASKED.format("s = Shape (t)  f = ConstantOfShape <value = float[1] {-1e9}> (s)"),
        "float zero = {0}",
        [[-1, -1], [1, -1]],
    ),
    "a constant of another type": (
        MASKED.format("f = Cast <to = 1> (low)"),
        "float zero = {0}, int64 low = {-1000000}",
        [[-1, -1]],
    ),
    "a product of constants": (
        MASKED.format("f = Mul (a1, a2)"),
        "float zero = {0}, float a1 = {-300}, float a2 = {400}",
        [[-1, -1]],
    ),
    "a large attribute": ("t = Gemm <alpha = 1e6> (x, w)  y = Softsign (t)", "float unused = {0}", [[1, 2]]),
    "a small attribute": ("t = LeakyRelu <alpha = 1e-9> (x)  y = Mul (t, k)", "float k = {1000}", [[-1, -2]]),
    "one tiny factor": ("t = Mul (x, k)  y = MatMul (t, w)", "float[2] k = {2e-8, 0.001}", [[60000, 1]]),
    "angles": ("t = Mul (x, k)  y = Sin (t)", "float[2] k = {0.72, 0.37}", [[981, 741]]),
    "angles as an outer product": (
        "s = ReduceMax (x, last)  t = MatMul (s, k)  y = Cos (t)",
        "float[1,2] k = {0.72, 0.37}, int64[1] last = {1}",
        [[981, 741]],
    ),
    "a step": ("t = Mul (x, k)  f = Floor (t)  y = Sub (t, f)", "float k = {1.7}", [[981, 741]]),
    "an accumulating scatter": (
        't = MatMul (x, w)  y = ScatterND <reduction = "add"> (t, rows, t)',
        "int64[2,1] rows = {0, 0}",
        [[1, 2], [3, 4]],
    ),
}


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards_are_seen_without_measuring(name):
    body, weights, x = HAZARDS[name]
    model, feeds = model_with(body, weights=f", {weights}"), [{"x": np.float32(x)}]
    result = with_every_rounding(onnxc.convert(onnxc.load(model), precision="float16", verify=False))
    assert relative_error(run_model(model, feeds)[0]["y"], run_model(result, feeds)[0]["y"]) < TOLERANCE


def test_a_sparse_weight_is_narrowed():
    model = model_with("y = MatMul (x, few)")
    values, places = numpy_helper.from_array(np.float32([1, 2]), "few"), numpy_helper.from_array(np.int64([0, 3]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [2, 2]))
    assert onnxc.convert(model, precision="float16").graph.sparse_initializer[0].values.data_type == HALF


def test_packed_weights_need_casts_only_at_the_border():
    codes = ", ".join(str(37 * i % 256) for i in range(32))
    model = as_proto(f"""<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
    g (float[N,32] x) => (float[N,2] y) <uint8[2,1,16] q = {{{codes}}}, float[2] s = {{0.9, 0.5}}> {{
      r = Relu (x)  t = com.microsoft.MatMulNBits <K = 32, N = 2, bits = 4, block_size = 32> (r, q, s)  y = Neg (t)
    }}""")
    result = onnxc.convert(model, precision="float16")
    assert (census(result)["Cast"], weight_types(result)["s"]) == (2, HALF)


def test_bfloat16_is_measured_with_casts():
    with pytest.warns(onnxc.ModelWarning, match="nodes stay float"):
        result = onnxc.convert(amplifying_model(layers=8), precision="bfloat16")
    assert weight_types(result)["w"] == TensorProto.BFLOAT16


def test_a_model_that_cannot_be_run_is_refused(tmp_path):
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model_with("t = MatMul (x, w)  y = local.Mystery (t)"), source)
    complaint = run_onnxc("convert", source, "-o", target, "--float16", status=1).stderr
    assert "cannot be measured" in complaint and "--no-verify" in complaint and not target.exists()
    done = run_onnxc("convert", source, "-o", target, "--float16", "--no-verify", "--json")
    assert json.loads(done.stdout) == {"ok": True, "warnings": []}
    assert weight_types(as_proto(target))["w"] == HALF


@pytest.mark.parametrize(
    "form", [onnx.ModelProto.SerializeToString, lambda model: onnx.printer.to_text(model).encode()]
)
def test_measuring_between_pipes(form):
    done = run_onnxc("convert", "-", "-o", "-", "--float16", stdin=form(model_with("y = MatMul (x, w)")), binary=True)
    assert "verified" in done.stderr and weight_types(as_proto(done.stdout))["w"] == HALF


@pytest.mark.filterwarnings("ignore::onnxc.ModelWarning")
def test_exported_models(long_run):
    """The stored inputs are not those that the conversion measures with."""
    for path in corpus_models()[:: 1 if long_run else 8]:
        result = as_proto(onnxc.convert(path, precision="float16"))
        assert official_objection(result) is None or official_objection(path), path.name
        assert signature(result) == signature(as_proto(path))
        feeds = stored_feeds(path)
        for expected, actual in zip(run_model(path, feeds), run_model(with_every_rounding(result), feeds), strict=True):
            for name in (name for name, value in expected.items() if getattr(value, "dtype", None) == np.float32):
                assert relative_error(expected[name], actual[name]) < TOLERANCE, (path.name, name)
