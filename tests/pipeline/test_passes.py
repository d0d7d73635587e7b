"""Choosing, printing, verifying and timing passes."""

import json

import pytest

import onnxc
from support.command import run_onnxc
from support.models import census
from support.runtime import assert_same_results

MODEL = """<ir_version: 9, opset_import: ["" : 18, "local" : 1]>
g (float[2,3] x) => (float[2,3] y) {
  unread = Cos (x)
  same = Identity (x)
  turned = Transpose <perm = [1,0]> (same)
  wave = local.wave (turned)
  y = Transpose <perm = [1,0]> (wave)
}
<domain: "local", opset_import: ["" : 18]>
wave (a) => (b) { b = Sin (a) }"""


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.onnxtxt"
    path.write_text(MODEL)
    return path


@pytest.mark.parametrize(
    ("passes", "nodes"),
    [
        (["remove-dead-code"], 5),
        (["inline"], 5),
        (["inline", "remove-dead-code"], 4),
        (["inline", "simplify"], 3),
        (["inline, repeat(simplify, choose-layouts)"], 1),
    ],
)
def test_only_the_listed_passes_run(source, passes, nodes):
    result = onnxc.optimize(source, passes=passes, verify_each=True)
    assert census(result)["nodes"] == nodes
    assert_same_results(source, result)


def test_the_listed_default_is_the_default(source, tmp_path):
    default = run_onnxc("opt", "--list-passes").stdout.split("default: ")[1].strip()
    run_onnxc("opt", source, "-o", tmp_path / "listed.onnx", "--passes", default)
    assert (tmp_path / "listed.onnx").read_bytes() == onnxc.optimize(source).to_bytes()


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--passes", "simplfy", "there is no pass 'simplfy'; did you mean 'simplify'"),
        ("--passes", "repeat(simplify", "'repeat(' is not closed"),
        ("--passes", "simplify)", "expected ',' before ')'"),
        ("--print-after", "convert-opset", "no pass 'convert-opset' runs"),
    ],
)
def test_a_wrong_list_is_refused(source, tmp_path, flag, value, message):
    assert message in run_onnxc("opt", source, "-o", tmp_path / "out.onnx", flag, value, status=2).stderr
    assert not (tmp_path / "out.onnx").exists()


def test_print_after_shows_the_model_at_that_point(source, tmp_path):
    printed = run_onnxc("opt", source, "-o", tmp_path / "out.onnx", "--print-after", "inline").stderr
    assert printed.startswith("# after inline\n")
    counts = census(onnxc.parse(printed))
    assert (counts["Transpose"], counts["Sin"], counts["functions"]) == (2, 1, 0)


def test_a_pass_does_not_run_again_on_an_unchanged_model(source, tmp_path):
    words = ["--passes", "simplify,remove-dead-code,simplify", "--time-passes", "--json"]
    report = json.loads(run_onnxc("opt", source, "-o", tmp_path / "out.onnx", *words).stdout)
    runs = {entry["name"]: entry["runs"] for entry in report["passes"]}
    assert (runs["simplify"], runs["remove-dead-code"]) == (1, 1)


def test_a_model_that_is_compacted_on_the_way_keeps_its_bodies_functions_and_names():
    copies = "\n".join(f"v{i + 1} = Identity (v{i})" for i in range(12_000))
    text = """<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
      g (float[2] v0, bool c) => (float[2] y) <float[2] w = {2, 3}> { {copies}
        kept = local.scale (v12000, w)  twice = Neg (kept)  back = Neg (twice)
        y = If (c) <then_branch = a () => (p) { p = Mul (back, w) }, else_branch = b () => (q) { q = Sin (v0) }> }
      <domain: "local", opset_import: ["" : 17]> scale (x, k) => (z) { z = Mul (x, k) }"""
    large, small = (onnxc.parse(text.replace("{copies}", nodes)) for nodes in (copies, "v12000 = Identity (v0)"))
    options = {"keep_functions": True, "keep": ["kept"]}
    assert onnxc.optimize(large, **options).to_bytes() == onnxc.optimize(small, **options).to_bytes()
