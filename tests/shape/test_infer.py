"""The infer command, the binding of sizes, and the declarations that opt leaves."""

from pathlib import Path

import onnx
import pytest

import onnxc
from shape.claims import SIZES_DEPEND_ON_DATA, check_claims, inferred
from support.cases import each_case, judge_case
from support.command import run_onnxc
from support.models import as_proto, census, recorded_shape
from support.paths import corpus_models, stored_feeds
from support.runtime import assert_same_results, random_feed

HEADER = '<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1, "custom" : 1]>'
CACHE = """g (float[batch,past,8] "cache:0", float[batch,seq,8] "new/keys") => (float[batch,total,8] y) {
  joined = Concat <axis = 1> ("cache:0", "new/keys")
  y = Relu (joined)
}"""


def model(graph):
    return onnxc.parse(HEADER + graph)


@each_case(Path(__file__).parent / "cases")
def test_case(case, tmp_path):
    judge_case(case, tmp_path)


def test_formulas_are_written_and_declared_names_stay():
    result = onnxc.infer(model(CACHE))
    assert recorded_shape(result, "joined") == ["batch", "past + seq", 8]
    assert recorded_shape(result, "y") == ["batch", "total", 8]
    assert onnxc.infer(result).to_bytes() == result.to_bytes()


def test_a_bound_dimension_is_bound_everywhere(tmp_path):
    model(CACHE).save(tmp_path / "in.onnx")
    run_onnxc("infer", "in.onnx", "-o", "out.onnx", "--input", "cache:0:2,5,8", "--dim", "seq=1", cwd=tmp_path)
    assert recorded_shape(tmp_path / "out.onnx", "new/keys") == [2, 1, 8]
    assert recorded_shape(tmp_path / "out.onnx", "y") == [2, 6, 8]


@pytest.mark.parametrize("verb", ["infer", "opt"])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--dim bacth=1", "did you mean 'batch'"),
        ("--input new/key:1,1,8", "did you mean 'new/keys'"),
        ("--input new/keys:1,1", "its rank is 3, not 2"),
        ("--input new/keys:1,1,9", "axis 2 is fixed at 8"),
        ("--input new/keys:1,1,8 --dim batch=2", "'batch' is set to 2"),
        ("--input new/keys:1,1,8 --input cache:0:2,1,8", "'batch' is set to 2"),
    ],
)
def test_impossible_sizes_are_refused(verb, flags, message, tmp_path):
    model(CACHE).save(tmp_path / "in.onnx")
    assert message in run_onnxc(verb, "in.onnx", "-o", "out.onnx", *flags.split(), cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("transform", [onnxc.infer, onnxc.optimize])
def test_stale_declarations_go_and_those_of_unknown_operators_stay(transform):
    result = transform(
        model("""g (float[N,4] x) => (float[?,?] y) <float[1,4] stale, float[N,7] opaque> {
          stale = Relu (x)
          opaque = custom.Widen (stale)
          y = Tanh (opaque)
        }""")
    )
    assert recorded_shape(result, "stale") == ["N", 4]
    assert recorded_shape(result, "opaque") == ["N", 7]
    assert recorded_shape(result, "y") == (["N", 7] if transform is onnxc.infer else [None, None])


def test_opt_refines_outputs_once_sizes_are_bound():
    result = onnxc.optimize(model(CACHE), dims={"batch": 2, "past": 3, "seq": 1})
    assert recorded_shape(result, "y") == [2, 4, 8]
    assert not as_proto(result).graph.value_info


@pytest.mark.parametrize(("dims", "expected"), [({}, None), ({"N": 3}, [3, 4])])
def test_opt_adds_a_shape_to_a_declared_type_only_once_sizes_are_bound(dims, expected):
    original = model("g (float[N,4] x) => (float[N,4] y) <float[] t> { t = Sin (x) y = Tanh (t) }")
    result = as_proto(onnxc.optimize(original, dims=dims))
    (declared,) = result.graph.value_info
    assert declared.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    assert recorded_shape(result, declared.name) == expected


def test_opt_keeps_the_shape_of_a_stacked_output_after_no_trips():
    original = as_proto(Path(__file__).parent / "cases" / "stacked_output_of_no_trips.onnxtxt")
    assert_same_results(original, onnxc.optimize(original), [random_feed(original, {"trips": 0})])


def test_an_empty_batch_beside_a_wildcard_still_runs_after_opt():
    original = model("""g (float[B,S,8] x) => (float[?,?,?,?] y) <int64[3] tail = {-1, 2, 4}> {
      batch = Shape <end = 1> (x)
      target = Concat <axis = 0> (batch, tail)
      y = Reshape <allowzero = 1> (x, target)
    }""")
    assert recorded_shape(onnxc.infer(original), "y") == ["B", "S", 2, 4]
    assert_same_results(original, onnxc.optimize(original), [random_feed(original, {"B": 0, "S": 3})])


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ("y = com.microsoft.BiasGelu (x, b)", ["B", "S", 8]),
        ("y = com.microsoft.SkipLayerNormalization (x, x, b)", ["B", "S", 8]),
        ("y = SimplifiedLayerNormalization (x, b)", ["B", "S", 8]),
        ("y = com.microsoft.FusedMatMul <transB = 1> (x, x)", ["B", "S", "S"]),
        ("y = com.microsoft.Attention <num_heads = 2> (x, w, wb)", ["B", "S", 8]),
        ("o, y, v = com.microsoft.MultiHeadAttention <num_heads = 2> (x, x, x)", ["B", 2, "S", 4]),
        ("y = com.microsoft.MatMulNBits <K = 8, N = 8, bits = 4, block_size = 16> (x, packed, b)", ["B", "S", 8]),
    ],
)
def test_operators_of_onnx_runtime(nodes, shape):
    inputs = "float[B,S,8] x, float[8] b, float[8,24] w, float[24] wb, uint8[8,1,8] packed"
    original = as_proto(model(f"g ({inputs}) => (float[] y) {{ {nodes} }}"))
    result = inferred(original)
    assert recorded_shape(result, "y") == shape
    assert check_claims(result, original, [random_feed(original, {"B": 2, "S": 3})]) > 0


def nested_loops(depth, innermost):
    node = innermost.format(source=f"s{depth}", result=f"r{depth}")
    for level in range(depth, 0, -1):
        node = f"""r{level - 1} = Loop (trips, "", s{level - 1}) <body = b{level}
          (int64 i{level}, bool c{level}, float[] s{level}) => (bool d{level}, float[] r{level}) {{
            d{level} = Identity (c{level})
            {node} }}>"""
    return model(f"g (float[N,4] s0, int64 trips) => (float[?,?] r0) {{ {node} }}")


def test_shapes_reach_the_innermost_of_many_loops():
    assert recorded_shape(onnxc.infer(nested_loops(25, "{result} = Relu ({source})")), "r25") == ["N", 4]


def test_work_does_not_double_with_each_loop_whose_state_grows():
    result = as_proto(onnxc.infer(nested_loops(28, "{result} = Concat <axis = 0> ({source}, s0)")))
    assert result.graph.output[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    assert recorded_shape(result, "r0")[0] != "N"


@pytest.mark.parametrize(
    "path",
    [path for path in corpus_models() if not path.name.startswith(SIZES_DEPEND_ON_DATA)],
    ids=lambda path: path.stem,
)
def test_no_shape_node_is_left_when_all_sizes_are_fixed(path):
    shapes = {name: array.shape for name, array in stored_feeds(path)[0].items()}
    assert census(onnxc.optimize(path, input_shapes=shapes))["Shape"] == 0


@pytest.mark.parametrize(("opset", "size", "windows"), [(12, 6, "?"), (12, 5, "3"), (22, 6, "3")])
def test_a_size_that_onnx_would_dispute_is_not_declared(opset, size, windows):
    text = f"""<ir_version: 10, opset_import: ["" : {opset}]> g (float[1,1,{size}] x) => (float[?,?,?] y) {{
      y = AveragePool <kernel_shape = [1], strides = [2], auto_pad = "SAME_LOWER", ceil_mode = 1> (x) }}"""
    result = onnxc.infer(onnxc.parse(text))
    assert f"float[1,1,{windows}] y" in result.to_text()
    onnx.checker.check_model(result.to_bytes(), full_check=True)
