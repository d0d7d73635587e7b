"""`onnxc verify` and `onnxc.verify`: what counts as agreement, and what is said when there is none."""

import json

import numpy as np
import onnx
import pytest
from small_models import HEADER, NEVER_RUNS, chain, proto, write

import onnxc
from support.command import run_onnxc


def test_equal_models_agree_at_several_sizes(tmp_path):
    text = tmp_path / "b.onnxtxt"
    text.write_text(HEADER + chain("Relu"))
    report = json.loads(run_onnxc("verify", write(tmp_path, "a.onnx", chain("Relu")), text, "--exact", "--json").stdout)
    assert report["passed"]
    assert {trial["inputs"]["x"] for trial in report["trials"]} == {f"float32[{n},3]" for n in (0, 1, 2, 3)}


def test_a_difference_names_the_output_and_the_first_value_to_diverge(tmp_path):
    done = run_onnxc(
        "verify", write(tmp_path, "a.onnx", chain("Relu")), write(tmp_path, "b.onnx", chain("Abs")), status=1
    )
    assert "first to diverge: 'b'" in done.stdout
    assert "the models differ on" in done.stdout


def test_a_name_that_is_reused_for_another_value_is_not_the_divergence():
    model = "g (float[8] x) => (float[8] y) { a = %s (x)  b = Abs (a)  c = %s (b)  y = Neg (c) }"
    assert onnxc.verify(proto(model % ("Neg", "Exp")), proto(model % ("Abs", "Sin"))).first_divergence.name == "c"


def test_the_largest_error_is_measured_on_the_given_data(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.array([[-1, 0.5, 2]]))
    result = onnxc.verify(proto(chain("Relu")), proto(chain("Abs")), data=tmp_path / "in.npz")
    (trial,) = result.trials
    assert not result
    assert trial.outputs == [onnxc.Difference("y", 2.0, "2 of 3 differ; [0,2] is 4.0, not 2.0")]


def test_an_original_that_does_not_run_is_no_pass(tmp_path):
    model = write(tmp_path, "a.onnx", NEVER_RUNS)
    done = run_onnxc("verify", model, model, status=1)
    assert "a.onnx does not run" in done.stderr
    assert "--data" in done.stderr


def test_outputs_that_are_all_nan_are_no_pass():
    model = proto("g (float[3] x) => (float[3] y) { z = Sub (x, x)  y = Div (z, z) }")
    with pytest.raises(onnxc.Error, match="only NaN"):
        onnxc.verify(model, model)


def test_a_second_model_that_fails_only_when_empty_differs():
    model = "g (float[N,2,2] x) => (float[N,4] y) <int64[2] s = {%s}> { y = Reshape (x, s) }"
    first, second = proto(model % "-1, 4"), proto(model % "0, -1")
    assert [trial.inputs["x"] for trial in onnxc.verify(first, second).trials if trial.error] == ["float32[0,2,2]"]
    assert onnxc.verify(first, second, assume_nonempty=True)


def test_a_model_that_never_ends_is_a_failed_run():
    model = """g (float[1] x) => (float[1] y) <bool go = {1}> {
      y = Loop ("", go, x) <body = b (int64 i, bool c, float[1] s) => (bool d, float[1] t)
        { d = Identity (c)  t = Neg (s) }>
    }"""
    with pytest.raises(onnxc.Error, match="no result in 1 s"):
        onnxc.verify(proto(model), proto(model), data={"x": [1.0]}, timeout=1)


def test_both_branches_and_zero_trips_are_tried():
    model = """g (float[2] x, bool flag, int64 n) => (float[2] y, float[2] z) {
      y = If (flag) <then_branch = t () => (float[2] a) { a = Neg (x) },
                     else_branch = e () => (float[2] b) { b = %s (x) }>
      z = Loop (n, "", x) <body = l (int64 i, bool c, float[2] s) => (bool d, float[2] u)
        { d = Identity (c)  u = Neg (s) }>
    }"""
    trials = onnxc.verify(proto(model % "Exp"), proto(model % "Sin")).trials
    assert [trial.failed for trial in trials] == [trial.inputs["flag"] == "bool[]=False" for trial in trials]
    assert {trial.inputs["n"] for trial in trials} == {f"int64[]={n}" for n in range(4)}
    assert {trial.failed for trial in trials} == {False, True}


def test_random_operators_draw_alike_in_both_models():
    model = "g (float[4] x) => (float[4] y) { %s  r = RandomNormalLike (x)  y = %s (x, r) }"
    assert onnxc.verify(proto(model % ("", "Add")), proto(model % ("dead = Neg (x)", "Add")), exact=True)
    assert not onnxc.verify(proto(model % ("", "Add")), proto(model % ("", "Sub")))


def test_weights_in_a_data_file_are_found_when_inner_values_are_compared(tmp_path):
    for name, middle in (("a", "Relu"), ("b", "Abs")):
        model = proto(f"g (float[512] x) => (float[512] y) {{ a = Add (x, w)  b = {middle} (a)  y = Neg (b) }}")
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(512, np.float32), "w"))
        onnx.save(model, tmp_path / f"{name}.onnx", save_as_external_data=True, location=f"{name}.data")
    assert onnxc.verify(tmp_path / "a.onnx", tmp_path / "b.onnx").first_divergence.name == "b"


@pytest.mark.parametrize(
    ("second", "flags", "status", "message"),
    [
        ("g (float[N,3] x) => (float[N,3] z) { z = Neg (x) }", [], 1, "has no output 'y'"),
        ("g (float[N,3] w) => (float[N,3] y) { y = Neg (w) }", [], 1, "needs an input 'w'"),
        (chain("Relu"), ["--dim", "M=2"], 2, "no dimension 'M'; it has: N"),
        (chain("Relu"), ["--input", "x:2,4"], 2, "cannot be [2, 4]"),
        (chain("Relu"), ["--exact", "--rtol", "1"], 2, "takes no tolerance"),
        (chain("Relu"), ["--data", "missing.npz"], 1, "cannot read missing.npz"),
        (chain("Relu"), ["--data", "a.onnx"], 1, "not an .npz file"),
        (chain("Relu"), ["--data", "misnamed.npz"], 1, "holds 'arr_0', which is not an input"),
    ],
)
def test_a_wrong_request_is_explained(tmp_path, second, flags, status, message):
    np.savez(tmp_path / "misnamed.npz", np.zeros((1, 3)))
    models = write(tmp_path, "a.onnx", chain("Relu")), write(tmp_path, "b.onnx", second)
    assert message in run_onnxc("verify", *models, *flags, status=status, cwd=tmp_path).stderr


def test_integers_that_stand_where_floats_stood_are_not_the_divergence():
    first = "g (float[4] x) => (float[4] y) { a = Neg (x)  b = Cast <to = 1> (a)  y = Exp (b) }"
    second = "g (float[4] x) => (float[4] y) { c = Neg (x)  d = Cast <to = 7> (c)  y = Sin (c) }"
    layers = onnxc.verify(proto(first), proto(second), layers=True).layers
    assert "a" in [layer.name for layer in layers]
    assert "d" not in [layer.partner for layer in layers]
