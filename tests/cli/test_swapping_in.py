"""The entry points that stand in for other tools, the forms that go through `onnx`, and completion."""

import re
import subprocess

import onnx
import pytest

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census, recorded_shape
from support.paths import EXAMPLES, ROOT
from support.runtime import assert_same_results, random_feed

EXAMPLE = EXAMPLES / "classifier.onnxtxt"
TWO_OUTPUTS = """<ir_version: 9, opset_import: ["" : 18]>
g (float[1,4] x, float k = {2.0}) => (float[1,2,2] y, float[1,4] z) <int64[3] s = {1, 2, 2}> {
  n = Neg (k) m = Mul (x, n) y = Reshape (m, s) z = Exp (x)
}"""


def test_simplify_returns_a_proto_and_a_verdict():
    model, ok = onnxc.simplify(str(EXAMPLE), 1, overwrite_input_shapes={None: [2, 4, 4, 2]})
    assert ok is True
    assert (recorded_shape(model, "scores"), census(model)["BatchNormalization"]) == ([2, 3], 0)
    assert census(onnxc.simplify(EXAMPLE, skip_fuse_bn=True)[0])["BatchNormalization"] == 1
    assert census(onnxc.simplify(EXAMPLE, perform_optimization=False)[0])["Dropout"] == 1
    assert (
        onnxc.simplify(EXAMPLE, 1, check_rtol=0, check_atol=0, test_input_shapes={"image": [64, 4, 4, 2]})[1] is False
    )


def test_simplify_freezes_defaults_and_overwrites_fixed_sizes():
    model, _ = onnxc.simplify(as_proto(TWO_OUTPUTS), unused_output=["z"], overwrite_input_shapes={"x": [3, 4]})
    assert [value.name for value in (*model.graph.input, *model.graph.output)] == ["x", "y"]
    assert recorded_shape(model, "y") == [3, 2, 2]
    assert len(onnxc.simplify(as_proto(TWO_OUTPUTS), mutable_initializer=True)[0].graph.input) == 2


def test_slim_returns_or_saves(tmp_path):
    assert recorded_shape(onnxc.slim(EXAMPLE, input_shapes=["image:5,4,4,2"], outputs=["flat"]), "flat") == [5, 2]
    assert onnxc.slim(EXAMPLE, tmp_path / "out.onnx", model_check=True, skip_fusion_patterns=["FusionGemm"]) is None
    assert census(tmp_path / "out.onnx")["Gemm"] == 0
    assert_same_results(EXAMPLE, tmp_path / "out.onnx")
    assert onnxc.slim(EXAMPLE, dtype="fp16").graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("simplify", {"custom_lib": "ops.so"}),
        ("simplify", {"skip_shape_inference": True}),
        ("simplify", {"providers": []}),
        ("slim", {"size_threshold": 100}),
        ("slim", {"dtype": "fp32"}),
    ],
)
def test_what_is_lacking_is_refused_by_name(function, options):
    with pytest.raises(onnxc.UsageError, match=next(iter(options))):
        getattr(onnxc, function)(EXAMPLE, **options)


def test_every_pass_of_the_peers_stands_for_rules_that_exist():
    table = (ROOT / "src/api/peer_passes.cpp").read_text().partition("kPeerPasses[]")[2].partition("}  // namespace")[0]
    passes = [word for text in re.findall(r'"([^"]*)"', table) for word in text.split() if "-" not in word]
    assert {"eliminate_identity", "eliminate_deadend", "graph_fusion", "EliminationConcat"} <= set(passes)
    assert len(passes) > 20
    assert_same_results(EXAMPLE, onnxc.simplify(EXAMPLE, skipped_optimizers=passes)[0])


def test_opt_takes_onnxsims_command_line(tmp_path):
    out = tmp_path / "out.onnx"
    done = run_onnxc(
        "opt", EXAMPLE, out, 3, "--overwrite-input-shape", "2,4,4,2", "--skip-fuse-bn", "--no-large-tensor"
    )
    assert "verified" in done.stderr
    assert (recorded_shape(out, "scores"), census(out)["BatchNormalization"]) == ([2, 3], 1)
    out.unlink()
    run_onnxc("opt", EXAMPLE, out, "--skip-optimization")
    assert census(out)["Dropout"] == 1
    onnx.save(as_proto(TWO_OUTPUTS), tmp_path / "in.onnx")
    out.unlink()
    done = run_onnxc("opt", tmp_path / "in.onnx", out, "--unused-output", "z", "--test-input-shape", "x:1,4")
    assert ("verified" in done.stderr, census(out)["Exp"]) == (True, 0)


@pytest.mark.parametrize(
    "words", ["--custom-lib ops.so", "--no-large-tensor 1KB", "--skip-optimization nonesuch", "--input-shape"]
)
def test_opt_refuses_what_it_lacks(words):
    assert (
        words.split()[-1 if "nonesuch" in words else 0] in run_onnxc("opt", "a", "b", *words.split(), status=2).stderr
    )


@pytest.mark.parametrize("suffix", [".json", ".textproto"])
def test_the_forms_that_go_through_onnx(tmp_path, suffix):
    source, target = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    onnxc.load(EXAMPLE).save(source)
    assert onnx.load(source) == onnxc.load(source).to_proto() == onnxc.load(EXAMPLE).to_proto()
    run_onnxc("opt", source, "-o", target)
    assert_same_results(EXAMPLE, onnx.load(target), [random_feed(EXAMPLE)])
    assert onnxc.check(target)
    run_onnxc("check", target)
    source.write_text("{ nonsense")
    assert f"{source}: error: this is not an ONNX model" in run_onnxc("print", source, status=1).stderr


@pytest.mark.parametrize(
    ("line", "choices"),
    [("part", ["partition"]), ("extract --out", ["--output", "--outputs"]), ("run --outp", ["--output"])],
)
def test_bash_completes_commands_and_flags(line, choices):
    script = 'source <(onnxc completion bash); COMP_WORDS=(onnxc "$@"); COMP_CWORD=$#; _onnxc; echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash", "-c", script, "bash", *line.split()], capture_output=True, text=True, check=True)
    assert done.stdout.split() == choices


def test_commands_written_in_python_suggest_flags_too():
    assert "did you mean '--exact'" in run_onnxc("verify", "a", "b", "--exat", status=2).stderr


def test_the_peers_defaults_may_be_spelled_out(tmp_path):
    defaults = {"tensor_size_threshold": "1.5GB", "input_fill": "random", "providers": None, "custom_lib": None}
    assert onnxc.simplify(EXAMPLE, output_path=tmp_path / "out.onnx", **defaults)[0] == as_proto(tmp_path / "out.onnx")
    assert onnxc.slim(EXAMPLE, verbose=False, size_threshold=None, input_shapes={"image": [5, 4, 4, 2]}) is not None


@pytest.mark.parametrize("keep", [0, -1])
def test_a_size_below_one_leaves_the_dimension_as_it_is(tmp_path, keep):
    model = as_proto('<ir_version: 10, opset_import: ["" : 21]> g (float[N,3,H] x) => (float[N,3,H] y) { y = Neg (x) }')
    onnx.save(model, tmp_path / "in.onnx")
    run_onnxc("opt", tmp_path / "in.onnx", tmp_path / "out.onnx", "--overwrite-input-shape", f"{keep},{keep},8")
    result, ok = onnxc.simplify(model, 1, overwrite_input_shapes={"x": [keep, keep, 8]})
    assert ok
    assert onnxc.info(result).inputs == onnxc.info(tmp_path / "out.onnx").inputs == {"x": "float[N,3,8]"}
