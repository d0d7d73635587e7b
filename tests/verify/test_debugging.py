"""Finding where two models begin to differ, and where a NaN begins."""

import json

import numpy as np
import onnx
from small_models import proto, write

import onnxc
from support.command import run_onnxc


def layers(changed=None, by=0.5):
    """Six layers that look alike, each a MatMul, a scale and a Tanh."""
    body = "".join(f"p{i} = MatMul (h{i}, w{i})  q{i} = Mul (p{i}, s)  h{i + 1} = Tanh (q{i})\n" for i in range(6))
    model = proto(f"g (float[2,8] h0) => (float[2,8] h6) <float s = {{0.5}}> {{ {body} }}")
    for i in range(6):
        weight = np.random.default_rng(i).standard_normal((8, 8)).astype(np.float32)
        weight[0, 0] += by * (i == changed)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, f"w{i}"))
    return model


def test_a_changed_weight_is_named_although_all_names_differ(tmp_path):
    onnx.save(layers(), tmp_path / "a.onnx")
    onnx.save(onnxc.edit(layers(changed=3), strip_names=True), tmp_path / "b.onnx")
    report = run_onnxc("verify", "a.onnx", "b.onnx", "--layers", "--view", "a.html", cwd=tmp_path, status=1).stdout
    assert "first to diverge: 'p3'" in report and "weight 'w3'" in report
    states = [line.split()[3] == "reaches" for line in report.splitlines() if line.startswith("MatMul")]
    assert states == [False] * 3 + [True] * 3
    assert "relative error" in (tmp_path / "a.html").read_text()


def test_a_fused_node_is_not_taken_for_a_fault():
    def shipped(model):
        return onnxc.edit(onnxc.optimize(model), strip_names=True)

    same = onnxc.verify(layers(), shipped(layers()), layers=True)
    assert same and same.first_divergence is None and len(same.layers) >= 6
    assert onnxc.verify(layers(), shipped(layers(changed=3))).first_divergence.name in ("p3", "q3")


def test_a_fault_that_grows_is_traced_to_where_it_is_still_within_the_tolerance():
    model = """g (float[64] x) => (float[64] y) <float s = {%s}> {
      n = Neg (x)  a = Mul (n, s)  b = Mul (a, a)  c = Mul (b, b)  y = Mul (c, c) }"""
    first = onnxc.verify(proto(model % "1.0"), proto(model % "1.00008")).first_divergence
    assert (first.name, first.problem, first.changed_weights) == ("a", None, ("s",))


MASKED = """g (float[3] x) => (float[3] y) <float zero = {0}, float[3] shift = {1, 2, 3}> {
  a = Abs (x)  far = Div (a, zero)  tamed = Tanh (far)
  d = Sub (a, shift)  [root] r = Sqrt (d)  y = Add (r, tamed) }"""


def test_the_nan_that_reaches_an_output_is_found_with_its_inputs_ranges(tmp_path):
    (tmp_path / "in").mkdir()
    np.savez(tmp_path / "in/0.npz", x=[5, 5, 5])
    np.savez(tmp_path / "in/1.npz", x=[5, 1, 5])
    model = write(tmp_path, "a.onnx", MASKED)
    done = run_onnxc("run", model, "--data", tmp_path / "in", "--find-nan", "--json", status=1)
    (harmless,), (found,) = (sample["not_finite"] for sample in json.loads(done.stdout)["samples"])
    assert (harmless["kind"], harmless["op_type"], harmless["reaches_output"]) == ("infinity", "Div", False)
    assert (found["kind"], found["node"], found["result"]["nans"]) == ("NaN", "root", 1)
    assert [(one["name"], one["min"], one["max"]) for one in found["inputs"]] == [("d", -1, 4)]


def test_a_nan_in_a_weight_shows_among_the_inputs():
    assert not onnxc.run(layers(), find_nan=True).not_finite
    model = layers()
    model.graph.initializer[3].raw_data = np.full(64, np.nan, np.float32).tobytes()
    (found,) = onnxc.run(model, find_nan=True).not_finite
    assert [(one.name, one.nans) for one in found.inputs] == [("h2", 0), ("w2", 64)]


def test_every_value_is_saved(tmp_path):
    np.savez(tmp_path / "in.npz", x=[5, -6, 7])
    run_onnxc(
        "run", write(tmp_path, "a.onnx", MASKED), "--data", "in.npz", "--all-values", "-o", "all.npz", cwd=tmp_path
    )
    saved = np.load(tmp_path / "all.npz")
    assert list(saved) == ["a", "far", "tamed", "d", "r", "y"]
    assert saved["d"].tolist() == [4, 4, 4]
