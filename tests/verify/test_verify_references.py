"""`verify` across a changed interface, against a function or saved outputs, by a measure, and on another runtime."""

import numpy as np
import pytest
from onnx import numpy_helper
from small_models import chain, proto, write

import onnxc
from support.command import run_onnxc

PAIR = "g (float[N,3] a, float[N,3] b) => (float[N,3] d, int64[N] top) { d = Sub (a, b)  top = %s (d) }"
ARGMAX = "ArgMax <axis = 1, keepdims = 0>"
X = np.float32([[-1, 0.5, 2]])


def test_names_are_mapped_even_when_they_are_swapped(tmp_path):
    first = write(tmp_path, "a.onnx", PAIR % ARGMAX)
    second = write(tmp_path, "b.onnx", "g (float[N,3] a, float[N,3] b) => (float[N,3] e) { e = Sub (b, a) }")
    run_onnxc("verify", first, second, "--map", "a=b,b=a", "--map", "d=e", "--outputs", "d")
    assert not onnxc.verify(first, second, map={"d": "e"}, outputs=["d"])
    with pytest.raises(onnxc.UsageError, match="no input or output 'f'"):
        onnxc.verify(first, second, map={"d": "f"})
    with pytest.raises(onnxc.UsageError, match="no input or output 'c'"):
        onnxc.verify(first, second, map={"c": "e"})


def test_a_function_takes_inputs_by_name_or_in_order():
    model = proto(PAIR % ARGMAX)

    def in_place(b, a):
        a -= b
        return {"d": a, "top": a.argmax(1).astype(np.int32)}

    assert onnxc.verify(in_place, model)
    assert onnxc.verify(lambda p, q: np.float64(p) - q, model, outputs="d")
    assert not onnxc.verify(lambda p, q: (p - q, (p - q).argmin(1)), model)
    with pytest.raises(onnxc.Error, match="ZeroDivisionError"):
        onnxc.verify(lambda p, q: 1 / 0, model)


def test_a_function_is_named_by_its_file(tmp_path):
    (tmp_path / "ref.py").write_text("def predict(x):\n    return x.clip(0)\n")
    write(tmp_path, "a.onnx", chain("Relu"))
    run_onnxc("verify", "ref.py:predict", "a.onnx", cwd=tmp_path)


def test_what_run_saves_for_a_folder_is_what_verify_expects(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(2):
        np.savez(tmp_path / f"in/{number}.npz", x=X * (number - 0.5))
    right, wrong = write(tmp_path, "a.onnx", chain("Relu")), proto(chain("Abs"))
    run_onnxc("run", right, "--data", "in", "-o", "in", cwd=tmp_path, status=2)
    run_onnxc("run", right, "--data", "in", "-o", "golden", cwd=tmp_path)
    assert onnxc.verify(right, data=tmp_path / "in", expect=tmp_path / "golden")
    result = onnxc.verify(wrong, data=tmp_path / "in", expect=tmp_path / "golden")
    assert [(trial.sample[-5:], trial.failed) for trial in result.trials] == [("0.npz", True), ("1.npz", True)]
    with pytest.raises(onnxc.Error, match="1 sets of inputs, but 2"):
        onnxc.verify(wrong, data={"x": X}, expect=tmp_path / "golden")


def test_a_test_data_set_holds_both_sides(tmp_path):
    (tmp_path / "test_data_set_0").mkdir()
    for name, array in (("input_0", X), ("output_0", X.clip(0))):
        (tmp_path / f"test_data_set_0/{name}.pb").write_bytes(numpy_helper.from_array(array).SerializeToString())
    assert onnxc.verify(proto(chain("Relu")), expect=tmp_path)
    assert not onnxc.verify(proto(chain("Abs")), expect=tmp_path)


def test_a_measure_replaces_the_tolerance(tmp_path):
    scaled = "g (float[N,64] x) => (float[N,64] y) <float s = {%s}> { y = Mul (x, s) }"
    first, near, opposite = (write(tmp_path, f"{s}.onnx", scaled % s) for s in ("1.0", "1.02", "-1.0"))
    assert onnxc.verify(first, near, measure="cosine", agree=0.999)
    assert not onnxc.verify(first, near)
    assert not onnxc.verify(first, opposite, agree=0.5)
    assert not onnxc.verify(first, near, measure=lambda want, got, inputs: want["y"] == got["y"])


def test_another_runtime_is_compared_with_onnx_runtime(tmp_path):
    model = write(tmp_path, "a.onnx", chain("Relu"))
    assert onnxc.verify(model, target="tract")
    assert not onnxc.verify(lambda x: x, model, target="tract")
    with pytest.raises(onnxc.UsageError, match="nothing to compare with"):
        onnxc.verify(model)
