"""The options of `opt` that choose, keep and explain."""

import onnx
import pytest

import onnxc
from support.models import census
from support.runtime import assert_same_results, random_feed

MODEL = """
<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] b = {0.5, 0.25}> {
  same = Identity (x)
  product = MatMul (same, w)
  sum = Add (product, b)
  y = local.twice (sum)
}
<domain: "local", opset_import: ["" : 17]>
twice (a) => (c) { copy = Identity (a) c = Add (copy, a) }
"""


def optimized(text=MODEL, **options):
    original = onnx.parser.parse_model(text)
    result, report = onnxc.optimize_with_report(original, **options)
    result = onnx.ModelProto.FromString(result.SerializeToString())
    onnx.checker.check_model(result, full_check=True)
    assert_same_results(original, result, [random_feed(original, {}, 0)], "exact" if options.get("exact") else "close")
    return result, report


@pytest.mark.parametrize(
    ("options", "operators"),
    [
        ({}, ["Gemm", "Add"]),
        ({"exact": True}, ["MatMul", "Add", "Add"]),
        ({"skip": ["fuse-gemm"]}, ["MatMul", "Add", "Add"]),
        ({"only": ["fuse-gemm"]}, ["Identity", "Gemm", "Identity", "Add"]),
        ({"keep": ["product"]}, ["MatMul", "Add", "Add"]),
        ({"keep_functions": True}, ["Gemm", "twice"]),
    ],
)
def test_options_choose_the_rewrites(options, operators):
    assert [node.op_type for node in optimized(**options)[0].graph.node] == operators


def test_kept_functions_are_optimized():
    assert [node.op_type for node in optimized(keep_functions=True)[0].functions[0].node] == ["Add"]


@pytest.mark.parametrize("name", ["same", "product", "sum"])
def test_a_kept_value_keeps_its_name(name):
    assert name in [output for node in optimized(keep=[name])[0].graph.node for output in node.output]


@pytest.mark.parametrize(
    ("options", "hint"), [({"keep": ["prodcut"]}, "product"), ({"skip": ["fuse-gem"]}, "fuse-gemm")]
)
def test_an_unknown_name_is_refused_with_the_nearest(options, hint):
    with pytest.raises((onnxc.Error, ValueError), match=f"'{hint}'"):
        optimized(**options)


RESHAPE = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[A,B,C] x) => (float[A,?] y) <int64[1] one = {1}, int64[1] two = {2}> {
  s = Shape (x)
  a = Shape <end = 1> (x)
  b = Gather (s, one)
  c = Gather (s, two)
  n = Mul (b, c)
  t = Concat <axis = 0> (a, one, n)
  r = Reshape <allowzero = 1> (x, t)
  y = ReduceL1 <axes = [1], keepdims = 0> (r)
}
"""


def test_explain_says_what_assume_nonempty_would_allow():
    careful, report = optimized(RESHAPE, explain=True)
    assert census(careful)["Shape"] > 0
    assert [miss.rule for miss in report.declined if "may be 0" in miss.reason] == ["fold-reshape-targets"]
    assert census(optimized(RESHAPE, assume_nonempty=True)[0])["nodes"] == 2
