"""The search, the plan and the command. The search for latency runs on made-up times, so that it repeats."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from quantize_models import build, cnn, error_of, mlp, normal, samples

import onnxc
from onnxc._quantize.trials import Trials
from onnxc._running.timing import Timing
from support.command import run_onnxc


@pytest.fixture
def times(monkeypatch):
    """The share of the time that each quantized layer saves."""
    made_up = SimpleNamespace(saving=0.1)

    def ratios(_self, candidates, rounds=0):
        return [1 - made_up.saving * len(each.schemes) for each in candidates]

    monkeypatch.setattr(Trials, "ratios", ratios)
    monkeypatch.setattr("onnxc._quantize.rewrites.race", lambda *_: Timing((1.0,), 1, 0))
    monkeypatch.setattr(Trials, "_savings", lambda *_: None)
    monkeypatch.setattr("onnxc._quantize.measured.SLOWEST", np.inf)
    return made_up


def fragile():
    """The second of three layers reads small differences between large numbers."""
    differences = normal(64, 64, seed=1)
    return build(
        "(float[N,64] x) => (float[N,64] hidden)",
        """one = MatMul (x, w1)  t = Sin (one)  m = ReduceMax <axes = [1]> (x)  big = Exp (m)  more = Mul (big, big)
        wide = Add (t, more)  two = MatMul (wide, w2)  u = Add (two, t)  hidden = MatMul (u, w3)""",
        w1=normal(64, 64),
        w2=differences - differences.mean(0),
        w3=normal(64, 64, seed=2),
    )


def schemes_of(report):
    return [layer.scheme for layer in report.layers]


def write_samples(folder, feeds):
    folder.mkdir()
    for number, feed in enumerate(feeds):
        np.savez(folder / f"{number}.npz", **feed)
    return folder


def test_the_fragile_layer_stays_float(times):
    result, report = onnxc.quantize_with_report(fragile(), iter(samples(32, 64)), agree=0.999)
    assert schemes_of(report) == ["dynamic", "float", "dynamic"]
    assert "agreement" in report.layers[1].reason
    assert report.layers[1].error > 0.9
    assert (report.calibration_samples, report.held_out_samples) == (4, 4)
    assert 0.999 <= report.agreements[0].bound < report.agreements[0].mean < 1
    assert error_of(fragile(), result, samples(32, 64, seed=1)) < 0.04
    assert sum(report.integer_kernels.values()) == 2


def test_what_is_no_faster_stays_float(times):
    times.saving = -0.1
    result, report = onnxc.quantize_with_report(fragile(), samples(32, 64), agree=0.5)
    assert all("no faster" in layer.reason for layer in report.layers)
    assert "nothing was quantized" in report.notes[-1]
    assert error_of(fragile(), result, samples(32, 64)) < 1e-3


@pytest.mark.parametrize(("agree", "scheme"), [(0.99999, "float16"), (0.9997, "int8"), (0.9, "int4")])
def test_the_budget_decides_the_size(times, agree, scheme):
    _, report = onnxc.quantize_with_report(mlp(), samples(16, 256), agree=agree, goal="size", target="onnxruntime")
    assert schemes_of(report) == [scheme] * 2


def test_four_bits_give_way_to_eight_if_they_are_slower(times):
    times.saving = -0.1
    _, report = onnxc.quantize_with_report(mlp(), samples(16, 256), agree=0.9, goal="size", target="onnxruntime")
    assert schemes_of(report) == ["int8"] * 2


def test_a_measure_of_the_user(times):
    def exact_enough(expected, actual, inputs):
        assert inputs["x"].shape == (16, 256)
        return np.abs(expected["hidden"] - actual["hidden"]).max() < 2e-3

    _, report = onnxc.quantize_with_report(mlp(), samples(16, 256), goal="size", measure=exact_enough)
    assert schemes_of(report) == ["float16"] * 2


def test_a_layer_that_decides_a_size_stays_float():
    model = build(
        "(float[1,256] x) => (float[?] y)",
        """d = MatMul (x, w)  a = Abs (d)  c = Ceil (a)  s = ReduceSum <keepdims = 0> (c)
        zero = Constant <value_float = 0.0> ()  one = Constant <value_float = 1.0> ()  y = Range (zero, s, one)""",
        w=normal(256, 256),
    )
    (layer,) = onnxc.quantize_with_report(model)[1].layers
    assert (layer.scheme, layer.reason) == ("float", "its result decides the size of a later tensor")


def test_without_samples_and_then_again():
    once, report = onnxc.quantize_with_report(mlp())
    assert schemes_of(report) == ["dynamic"] * 2
    assert "--data" in report.notes[0]
    twice, report = onnxc.quantize_with_report(once, goal="size")
    assert "quantized already" in report.notes[-1]
    assert error_of(once, twice, samples(4, 256)) == 0


def test_a_random_model_is_refused():
    model = build("(float[N,64] x) => (float[N,64] y)", "n = RandomNormalLike (x)  y = MatMul (n, w)", w=normal(64, 64))
    with pytest.raises(onnxc.Error, match="agrees with itself only"):
        onnxc.quantize(model, samples(4, 64))


def test_a_plan_replays_and_can_be_edited(tmp_path, times):
    plan, feeds = tmp_path / "plan.json", samples(1, 8, 12, 16)
    result = onnxc.quantize(cnn(), feeds, schemes=["static"], save_plan=plan)
    assert onnxc.apply_quantization_plan(cnn(), plan).SerializeToString() == result.SerializeToString()
    written = json.loads(plan.read_text())
    assert "static" in written["layers"].values()

    def replay(model=None, **changes):
        plan.write_text(json.dumps(written | changes, indent=2), encoding="utf-8-sig", newline="\r\n")
        return onnxc.apply_quantization_plan(model or cnn(), plan)

    assert error_of(cnn(), replay(layers={}), feeds) < 1e-5
    for changes, message in [
        ({"version": 2}, "reads version 1"),
        ({"range": "min-max"}, "did you mean 'ranges'"),
        ({"layers": {"a": "int3"}}, r"plan.json:\d+:\d+: error: there is no scheme 'int3'"),
        ({"layers": {"y": "static"}}, "'y' cannot be static: it has no integer kernel"),
        ({"layers": {"nowhere": "int8"}}, "no layer 'nowhere'"),
        ({"statistics": "gone"}, "gone"),
        ({"model": mlp()}, "made for another model"),
    ]:
        with pytest.raises(onnxc.Error, match=message):
            replay(**changes)


def test_the_command(tmp_path):
    onnxc.load(cnn()).save(tmp_path / "in.onnx")
    write_samples(tmp_path / "samples", samples(1, 8, 12, 16) + samples(1, 8, 8, 8))
    words = ["--data", "samples", "--json", "--save-plan", "plan.json", "--save-view", "errors.html"]
    report = json.loads(run_onnxc("quantize", "in.onnx", "-o", "out.onnx", *words, cwd=tmp_path).stdout)
    assert report["agreements"][0]["bound"] >= 0.99
    assert len(report["layers"]) == 6
    assert (tmp_path / "errors.html").exists()
    refused = run_onnxc("quantize", "in.onnx", "-o", "out.onnx", "--save-plan", "./in.onnx", status=2, cwd=tmp_path)
    assert "would overwrite the input" in refused.stderr
    run_onnxc("quantize", "in.onnx", "-o", "again.onnx", "--plan", "plan.json", cwd=tmp_path)
    assert error_of(tmp_path / "out.onnx", tmp_path / "again.onnx", samples(1, 8, 12, 16)) < 1e-5


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"z": np.zeros((1, 256), "f")}, "3.npz holds 'z', which is not an input"),
        ({"x": np.zeros((1, 255), "f")}, r"3.npz: 'x' is .*255.*shape is \[N,256\]"),
        ({"x": np.zeros((1, 256), bool)}, "3.npz: 'x' is bool"),
        ({"x": np.full((1, 256), np.nan, "f")}, "3.npz: 'x' holds a NaN"),
        (None, "3 samples are too few"),
    ],
)
def test_bad_samples(tmp_path, odd, message):
    folder = write_samples(tmp_path / "samples", samples(1, 256, count=3) + ([odd] if odd else []))
    with pytest.raises(onnxc.Error, match=message):
        onnxc.quantize(mlp(), folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agree": 0.99}, "give them with --data"),
        ({"data": [], "agree": 99}, "from 0 to 1"),
        ({"goal": "speed"}, "latency or size"),
        ({"schemes": ["int4"]}, "goes with the goal size"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(onnxc.UsageError, match=message):
        onnxc.quantize(mlp(), **options)


def test_a_digit_classifier_keeps_its_accuracy(times):
    from quantize_models import session
    from sklearn.datasets import load_digits
    from sklearn.neural_network import MLPClassifier

    images, labels = load_digits(return_X_y=True)
    images = (images / 16).astype(np.float32)
    fitted = MLPClassifier((128,), learning_rate_init=0.01, tol=0.01, random_state=0).fit(images[:1000], labels[:1000])
    (w1, w2), (b1, b2) = fitted.coefs_, fitted.intercepts_
    body = "a = Gemm (x, w1, b1)  r = Relu (a)  s = Gemm (r, w2, b2)  y = Softmax (s)"
    model = build("(float[N,64] x) => (float[N,10] y)", body, w1=w1, b1=b1, w2=w2, b2=b2)

    def accuracy(classifier):
        return np.mean(session(classifier).run(None, {"x": images[1000:]})[0].argmax(1) == labels[1000:])

    assert accuracy(model) > 0.9
    for goal in ("latency", "size"):
        result, report = onnxc.quantize_with_report(model, [{"x": x} for x in np.split(images[:1000], 20)], goal=goal)
        assert report.bytes_after < 0.4 * report.bytes_before
        assert accuracy(result) > 0.99 * accuracy(model)


def test_float_layers_are_tuned_and_the_plan_keeps_that(tmp_path, times, monkeypatch):
    times.saving = -0.1
    monkeypatch.setattr("onnxc._quantize.rewrites.race", lambda *_: Timing((1.0,), 0.994, 0))
    model = build("(float[1,48,1,W] x) => (float[1,48,1,?] y)", "y = Conv (x, w)", w=normal(48, 48, 1, 7))
    plan, feeds = tmp_path / "plan.json", samples(1, 48, 1, 32)
    result, report = onnxc.quantize_with_report(model, feeds, save_plan=plan)
    assert "winograd-convolutions" in report.notes[0]
    assert [choice["apply"] for choice in json.loads(plan.read_text())["rewrites"]] == [True]
    assert [node.op_type for node in result.graph.node].count("Conv") == 2
    assert error_of(model, result, feeds) < 1e-4
    assert onnxc.apply_quantization_plan(model, plan).SerializeToString() == result.SerializeToString()
