"""info: counts, MACs and memory."""

import json

import numpy as np
import onnx
import pytest

import onnxc
from support.command import run_onnxc
from support.paths import EXAMPLES, SHARED

HEADER = '<ir_version: 10, opset_import: ["" : 23, "local" : 1, "com.microsoft" : 1]>'


def info(graph, **options):
    return onnxc.info(onnxc.parse(HEADER + graph), **options)


@pytest.mark.parametrize(
    ("inputs", "node", "macs"),
    [
        ("float[N,5,3] a, float[3,7] b", "MatMul (a, b)", "105*N"),
        ("float[3] a, float[3] b", "MatMul (a, b)", 3),
        ("float[3,N] a, float[7,3] b", "Gemm <transA = 1, transB = 1> (a, b)", "21*N"),
        ("float[N,4,9,9] a, float[6,2,3,3] b", "Conv <group = 2, strides = [2,2]> (a, b)", f"{6 * 16 * 18}*N"),
        ("float[N,4,5] a, float[4,6,3] b", "ConvTranspose <strides = [2]> (a, b)", f"{20 * 18}*N"),
        ("float[N,2,3] a, float[N,3,5] b", 'Einsum <equation = "...ij,...jk->...ik"> (a, b)', "30*N"),
        ("float[N,2,3] a, float[1,16,3] b, float[1,16,4] c", "LSTM <hidden_size = 4> (a, b, c)", f"{2 * 16 * 7}*N"),
        ("float[1,2,N,4] a, float[1,2,5,4] b, float[1,2,5,3] c", "Attention (a, b, c)", f"{2 * 5 * 7}*N"),
        ("float[N,3] a, float[7,3] b", "com.microsoft.FusedMatMul <transB = 1> (a, b)", "21*N"),
        ("float[N,3] a", "Relu (a)", 0),
    ],
)
def test_macs_of_an_operator(inputs, node, macs):
    found = info(f"g ({inputs}) => (float[] y) {{ y = {node} }}")
    assert (found.macs, found.not_counted) == (macs, [])


def test_each_call_counts_and_each_function_is_listed_once():
    found = info("""g (float[N,4] x, float[4,4] w) => (float[] y) { t = local.layer (x, w)  y = local.layer (t, w) }
      <domain: "local", opset_import: ["" : 23]> layer (a, b) => (c) { c = MatMul (a, b) }""")
    assert (found.nodes, found.functions, found.operators) == (3, 1, {"local.layer": 2, "MatMul": 1})
    assert found.macs_by_operator == {"MatMul": "32*N"}
    assert found.outputs == {"y": "float[N,4]"}


@pytest.mark.parametrize(("limit", "macs", "noted"), [("three", "48*N", False), ("n", "16*N", True)])
def test_a_loop_counts_once_a_trip(limit, macs, noted):
    found = info(f"""g (float[N,4] x, float[4,4] w, int64 n) => (float[] y) <int64 three = {{3}}> {{
      y = Loop ({limit}, "", x) <body = step (int64 i, bool c, float[] s) => (bool d, float[] t) {{
        d = Identity (c)  t = MatMul (s, w) }}> }}""")
    assert (found.macs, bool(found.not_counted)) == (macs, noted)


def test_the_costlier_branch_counts():
    found = info("""g (float[N,4] x, float[4,2] v, float[4,9] w, bool c) => (float[] y) {
      y = If (c) <then_branch = a () => (float[] s) { s = MatMul (x, v) },
                  else_branch = b () => (float[] t) { t = MatMul (x, w) }> }""")
    assert found.macs == "36*N"
    assert "MACs of the cheaper branch: If 'y'" in found.not_counted


def test_the_peak_holds_what_is_still_needed_and_no_weights():
    graph = """g (float[N,4] x) => (float[] y) <float[4] w = {1,2,3,4}> {
      v = Neg (w)  a = Add (x, v)  b = Relu (a)  c = Cast <to = 11> (b)  d = Cast <to = 1> (c)  y = Add (a, d) }"""
    assert info(graph).peak_activation_bytes == "64*N"  # a, b and c.
    assert info(graph, dims={"N": 10}).peak_activation_bytes == 640


def test_what_is_not_counted_is_named():
    found = info("g (float[N] x) => (float[] y) { i = NonZero (x)  y = local.Mystery (i) }")
    assert found.not_counted == [
        "MACs of the unknown operator local.Mystery: local.Mystery 'y'",
        "memory that does not follow from the sizes of the inputs: NonZero 'i' and 1 more",
    ]


def test_the_data_file_is_not_needed(tmp_path):
    model = onnx.parser.parse_model(HEADER + "g (float[N,64] x) => (float[N,32] y) { y = MatMul (x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((64, 32), np.float32), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    (tmp_path / "m.data").unlink()
    found = json.loads(run_onnxc("info", tmp_path / "m.onnx", "--json", "--input", "x:3,64").stdout)
    assert (found["parameters"], found["weight_bytes"], found["macs"]) == (2048, 8192, 6144)
    assert found["outputs"] == [{"name": "y", "type": "float[3,32]"}]


def test_the_table():
    text = run_onnxc("info", EXAMPLES / "classifier.onnxtxt").stdout
    assert all(word in text for word in ("image: float[batch,4,4,2]", "BatchNormalization", "*batch", "parameters"))


@pytest.mark.skipif(not (SHARED / "corpus").is_dir(), reason="there is no corpus")
def test_macs_of_exported_models():
    assert onnxc.info(SHARED / "corpus/resnet.ts.onnx", dims={"batch": 2}).macs == 6_182_016
    assert onnxc.info(SHARED / "corpus/bert.ts.onnx", dims={"batch": 2, "seq": 9}).macs == 1_672_704
