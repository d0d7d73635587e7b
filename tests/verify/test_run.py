"""`onnxc run` and `onnxc.run`."""

import json
import os

import numpy as np
from small_models import HEADER, NEVER_RUNS, chain, proto, write

import onnxc
from support.command import run_onnxc


def test_outputs_are_reported_and_saved(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.float32([[-1, 0.5, 2]]))
    model = write(tmp_path, "a.onnx", chain("Relu"))
    done = run_onnxc("run", model, "--data", "in.npz", "-o", "out.npz", "--repeat", 3, "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [[0, 0.5, 2]]
    assert (report["outputs"]["y"]["min"], report["outputs"]["y"]["max"]) == (0, 2)
    assert report["latency_seconds"] == sorted(report["run_seconds"])[1]


def test_a_piped_model_runs_on_generated_inputs():
    report = run_onnxc("run", "-", "--dim", "N=5", stdin=(HEADER + chain("Relu")).encode()).stdout
    assert report.count("float32[5,3]") == 2
    assert "latency" in report


def test_strings_and_sequences_are_generated():
    model = proto(
        "g (string[2] s, seq(float[3]) q) => (string[2] t, int64 n) { t = Identity (s)  n = SequenceLength (q) }"
    )
    result = onnxc.run(model)
    assert result.outputs["t"].tolist() == result.inputs["s"].tolist()
    assert result.outputs["n"] == len(result.inputs["q"])


def test_an_encoder_gets_its_own_categories():
    text = """<ir_version: 8, opset_import: ["" : 17, "ai.onnx.ml" : 1]> g (string[8] s) => (float[8,2] y) {
      y = ai.onnx.ml.OneHotEncoder <cats_strings = ["red", "blue"], zeros = 0> (s)
    }"""
    assert set(onnxc.run(onnxc.parse(text)).inputs["s"]) == {"red", "blue"}


def test_a_model_that_fails_writes_nothing(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.zeros((1, 3)))
    done = run_onnxc(
        "run", write(tmp_path, "a.onnx", NEVER_RUNS), "--data", "in.npz", "-o", "out.npz", status=1, cwd=tmp_path
    )
    assert "a.onnx does not run" in done.stderr
    assert not (tmp_path / "out.npz").exists()


def test_a_file_that_is_no_model_gets_the_loader_s_message(tmp_path):
    (tmp_path / "a.onnx").write_bytes(b"")
    assert "empty" in run_onnxc("run", tmp_path / "a.onnx", status=1).stderr.replace(str(tmp_path), "")


def test_names_and_folders_in_latin_1(tmp_path):
    model = proto("g (float[N,2] cafX) => (float[N,2] y) { y = Neg (cafX) }").SerializeToString()
    path = tmp_path / os.fsdecode(b"caf\xe9") / "m.onnx"
    path.parent.mkdir()
    path.write_bytes(model.replace(b"cafX", b"caf\xe9"))
    assert onnxc.run(path, {"café": [[1, 2]]}).outputs["y"].tolist() == [[-1, -2]]
