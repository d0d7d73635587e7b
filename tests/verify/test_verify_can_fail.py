"""A comparison that could not have failed is no pass, and `opt --verify` checks the file that it writes."""

import json
import os
import sys

import numpy as np
import onnx
import pytest
from small_models import SCALED, proto, write

import onnxc
from onnxc._running.compare import Tolerance, compare
from support.command import run_onnxc


def test_the_user_s_data_must_give_more_than_nan():
    first, second = (proto(f"g (float[2] x) => (float[2] y) {{ y = {op} (x) }}") for op in ("Sqrt", "Log"))
    with pytest.raises(onnxc.Error, match="only NaN"):
        onnxc.verify(first, second, data={"x": [-1, -1]})


def test_inputs_grow_until_a_detector_finds_something():
    # It fires where the mean of 200 by 200 pixels is above 50: never on noise, and never on a small picture.
    detector = """g (float[N,3,H,W] x) => (float[N,3,1,1] y) <float w = {%s}, float least = {50}> {
      a = Mul (x, w)
      b = AveragePool <kernel_shape = [200, 200], strides = [200, 200],
                       auto_pad = "SAME_UPPER", count_include_pad = 1> (a)
      c = GlobalMaxPool (b)  d = Sub (c, least)  y = Relu (d) }"""
    assert not onnxc.verify(proto(detector % "1.0"), proto(detector % "0.0"))


def test_outputs_that_never_respond_are_no_pass():
    deaf = "g (float[4] x) => (bool[4] y%s) <float far = {1e20}> { y = Greater (x, far)  z = Neg (x) }"
    with pytest.raises(onnxc.Error, match="could not have failed"):
        onnxc.verify(proto(deaf % ""), proto(deaf % ""))
    assert onnxc.verify(proto(deaf % ", float[4] z"), proto(deaf % ", float[4] z")).untested == ["y"]


def test_an_output_of_shapes_alone_need_not_respond():
    model = proto("g (float[2,4] x) => (int64[2] y) { y = Shape (x) }")
    assert onnxc.verify(model, model)


def test_small_elements_are_compared_beside_huge_ones():
    def agree(want, place, change):
        got = want.copy()
        got[place] += change
        return compare("y", want, got, Tolerance()).problem is None

    assert not agree(np.float32([1e9, 0.5]), 1, 0.01)
    assert not agree(np.float32([1e9, 1e9, 1e9, 0.5]), 3, 0.01)
    boxes = np.random.default_rng(0).uniform(0, 1, (50, 6)).astype(np.float32) * np.float32([1e5] * 5 + [1])
    assert not agree(boxes, (7, 5), 0.01)
    # An element that is small by chance keeps the rounding errors of its like.
    boxes[7, 0] = 1e-3
    assert agree(boxes, (7, 0), 0.01)


def test_bfloat16_inputs_are_generated():
    model = "g (bfloat16[N,3] x) => (bfloat16[N,3] y) { a = Cast <to = 1> (x)  b = %s (a)  y = Cast <to = 16> (b) }"
    assert onnxc.verify(proto(model % "Relu"), proto(model % "Relu"), exact=True)
    assert not onnxc.verify(proto(model % "Relu"), proto(model % "Abs"))


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for Python is a script")
def test_opt_verifies_the_bytes_that_it_writes_and_optimizes_once(tmp_path, monkeypatch):
    model = proto("g (float[512] x) => (float[512] y) { a = Identity (x)  y = Add (a, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(512, dtype=np.float32), "w"))
    onnx.save(model, tmp_path / "a.onnx")
    # It keeps what it was given to verify, and leaves Python no way to optimize again.
    spy = tmp_path / "spy"
    spy.write_text(f"""#!{sys.executable}
import json, os, shutil, sys
flags = json.loads(sys.argv[-1])
shutil.copytree(os.path.dirname(flags["result"]), "seen")
os.execv(sys.executable, [sys.executable, *sys.argv[1:-1], json.dumps(flags | {{"optimizer_command": []}})])
""")
    spy.chmod(0o755)
    monkeypatch.setenv("ONNXC_PYTHON", str(spy))
    flags = ["-o", "out.onnx", "--external-data", "--verify", "--json"]
    done = run_onnxc("opt", "a.onnx", *flags, cwd=tmp_path)
    assert json.loads(done.stdout)["verification"]["passed"]
    for name in ("out.onnx", "out.onnx.data"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "seen" / name).read_bytes()


def test_a_failed_verification_is_in_the_json_and_writes_nothing(tmp_path):
    flags = ["-o", tmp_path / "out.onnx", "--verify", "--rtol", 0, "--json"]
    report = json.loads(run_onnxc("opt", write(tmp_path, "a.onnx", SCALED), *flags, status=1).stdout)
    assert not report["ok"] and not report["verification"]["passed"]
    assert "--skip" in report["errors"][0]["message"]
    assert not (tmp_path / "out.onnx").exists()
