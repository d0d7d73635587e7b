"""--layout, --explain, --exact and the other options of `opt`, as they bear on layouts."""

import re

import numpy as np
import pytest

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census, official_objection, recorded_shape
from support.paths import corpus_models, stored_feeds
from support.runtime import assert_same_results, assert_same_values, random_feed, run_model

TO_NCHW = (0, 3, 1, 2)
POOL = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[N,4,6,3] image, float[3] gain) => (float[N,2,3,3] pooled) {
  scaled = Mul (image, gain)
  first = Transpose <perm = [0,3,1,2]> (scaled)
  small = MaxPool <kernel_shape = [2,2], strides = [2,2]> (first)
  last = Transpose <perm = [0,2,3,1]> (small)
  pooled = Relu (last)
}"""
TWO_PAIRS = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[5,7] x) => (float[5,7] y, float[5,1] z) {
  t = Transpose (x)
  bent = Relu (t)
  y = Transpose (bent)
  squared = Mul (x, x)
  u = Transpose (squared)
  sums = ReduceL1 <axes = [0]> (u)
  z = Transpose (sums)
}"""


def optimized(text, **options):
    result = as_proto(onnxc.optimize(as_proto(text), **options))
    assert official_objection(result) is None
    return result


def test_layouts_at_the_border_remove_the_last_transposes(tmp_path):
    (tmp_path / "in.onnxtxt").write_text(POOL)
    run_onnxc(
        "opt", "in.onnxtxt", "-o", "out.onnx", "--layout", "image:NCHW", "--layout", "pooled:0,3,1,2", cwd=tmp_path
    )
    result = as_proto(tmp_path / "out.onnx")
    assert census(result)["Transpose"] == 0
    assert (recorded_shape(result, "image"), recorded_shape(result, "pooled")) == (["N", 3, 4, 6], ["N", 3, 2, 3])
    feed = random_feed(POOL)
    (got,) = run_model(result, [feed | {"image": feed["image"].transpose(TO_NCHW)}])
    assert_same_values(run_model(POOL, [feed])[0]["pooled"].transpose(TO_NCHW), got["pooled"])


def test_a_default_value_and_a_returned_input_follow_the_layout():
    text = """
    <ir_version: 8, opset_import: ["" : 17]>
    g (float[1,2,3] w) => (float[1,2,3] w, float[1,2,3] y) <float[1,2,3] w = {1, 2, 3, 4, 5, 6}> { y = Neg (w) }"""
    (got,) = run_model(optimized(text, layouts={"w": "nhwc"}), [{}])
    w = np.arange(1, 7, dtype=np.float32).reshape(1, 2, 3)
    assert_same_values({"w": w.transpose(0, 2, 1), "y": -w}, got)


@pytest.mark.parametrize(
    ("layout", "status", "words"),
    [
        ("imag:nchw", 1, "did you mean 'image'"),
        ("gain:nchw", 1, "it is float[3], of rank 1"),
        ("image:1,0", 1, "of rank 4"),
        ("image:0,1,1,2", 2, "must be nchw, nhwc or a permutation"),
        ("image:0,-1,1,2", 2, "must be nchw, nhwc or a permutation"),
        ("image:chw", 2, "must be nchw, nhwc or a permutation"),
    ],
)
def test_impossible_layouts_are_refused(layout, status, words, tmp_path):
    (tmp_path / "in.onnxtxt").write_text(POOL)
    assert (
        words
        in run_onnxc("opt", "in.onnxtxt", "-o", "out.onnx", "--layout", layout, status=status, cwd=tmp_path).stderr
    )
    assert not (tmp_path / "out.onnx").exists()


def test_explain_names_what_holds_each_transpose():
    _, report = onnxc.optimize_with_report(as_proto(POOL), explain=True)
    reasons = [miss.reason for miss in report.declined if miss.rule == "choose-layouts"]
    assert [re.findall(r"(\w+) '(\w+)'", reason) for reason in reasons] == [
        [("input", "image"), ("MaxPool", "small")],
        [("MaxPool", "small"), ("output", "pooled")],
    ]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({}, 0),
        ({"exact": True}, 2),
        ({"max_rewrites": 0}, 4),
        ({"max_rewrites": 1}, 2),
        ({"skip": ["choose-layouts"]}, 4),
        ({"keep": ["bent"]}, 1),
    ],
)
def test_options_limit_what_moves(options, left):
    result = optimized(TWO_PAIRS, only=["choose-layouts"], **options)
    assert census(result)["Transpose"] == left
    assert_same_results(TWO_PAIRS, result, mode="exact" if "exact" in options else "close")


def test_kept_functions_are_optimized():
    text = """
    <ir_version: 8, opset_import: ["" : 17, "local" : 1]>
    g (float[2,3] x) => (float[2,3] y) { y = local.f (x) }
    <domain: "local", opset_import: ["" : 17]>
    f (a) => (b) {
      t = Transpose <perm = [1,0]> (a)
      s = Softmax (t)
      b = Transpose <perm = [1,0]> (s)
    }"""
    result = optimized(text, keep_functions=True)
    assert (census(result)["Transpose"], census(result)["functions"]) == (0, 1)
    assert_same_results(text, result)


@pytest.mark.parametrize(
    "path", [path for path in corpus_models() if path.stem.endswith(".tf")], ids=lambda path: path.stem
)
def test_tensorflow_exports_keep_transposes_only_at_the_border(path):
    model = as_proto(path)
    images = [
        value.name for value in (*model.graph.input, *model.graph.output) if len(recorded_shape(model, value.name)) == 4
    ]
    assert census(onnxc.optimize(model))["Transpose"] == len(images)
    result = onnxc.optimize(model, layouts=dict.fromkeys(images, "nchw"))
    assert census(result)["Transpose"] == 0

    def turned(values):
        return {name: value.transpose(TO_NCHW) if name in images else value for name, value in values.items()}

    feeds = stored_feeds(path)
    assert_same_values(list(map(turned, run_model(model, feeds))), run_model(result, list(map(turned, feeds))))
