"""Many models in one call, errors as JSON, options that are declared once, and reports in Jupyter."""

import inspect
import json
import os
import pty
import re
import shutil
import subprocess

import numpy as np
import pytest

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census
from support.paths import EXAMPLES

EXAMPLE = EXAMPLES / "classifier.onnxtxt"
HEADER = '<ir_version: 10, opset_import: ["" : 21, "mine" : 1]>'


@pytest.fixture
def folder(tmp_path):
    for name in ("a.onnxtxt", "c.onnxtxt"):
        shutil.copy(EXAMPLE, tmp_path / name)
    (tmp_path / "b.onnx").write_text("no model")
    return tmp_path


@pytest.mark.parametrize("command", [["check"], ["info"], ["opt", "--out-dir", "small"]])
def test_many_models_go_on_past_a_bad_one(folder, command):
    words = [*command, "a.onnxtxt", "b.onnx", "c.onnxtxt"]
    assert re.search(r"2 of 3 models \w+; failed: b.onnx\n$", run_onnxc(*words, cwd=folder, status=1).stdout)
    report = json.loads(run_onnxc(*words, "--json", cwd=folder, status=1).stdout)
    assert (report["ok"], report["passed"], report["failed"]) == (False, 2, 1)
    assert [(model["file"], model["ok"]) for model in report["models"]] == list(
        zip(words[-3:], [True, False, True], strict=True)
    )
    assert "not an ONNX model" in report["models"][1]["errors"][0]["message"]
    if "opt" in command:
        assert sorted(os.listdir(folder / "small")) == ["a.onnxtxt", "c.onnxtxt"]


def test_two_inputs_of_one_name_are_refused_before_any_is_written(folder):
    said = run_onnxc("opt", "a.onnxtxt", folder / "a.onnxtxt", "--out-dir", "small", cwd=folder, status=2).stderr
    assert "would both be written" in said
    assert not (folder / "small").exists()


@pytest.mark.parametrize(
    ("line", "status"),
    [("opt b.onnx -o x.onnx", 1), ("diff a.onnxtxt b.onnx", 1), ("run b.onnx", 1), ("info a.onnxtxt --dmi n=1", 2)],
)
def test_json_carries_errors(folder, line, status):
    done = run_onnxc(*line.split(), "--json", cwd=folder, status=status)
    report = json.loads(done.stdout)
    assert report["ok"] is False
    assert report["errors"][0]["message"] in done.stderr


def test_each_keyword_of_optimize_is_documented_and_takes_its_default():
    keywords = list(inspect.signature(onnxc.optimize).parameters.values())[1:]
    assert all(f"{keyword.name}: " in onnxc.optimize.__doc__ for keyword in keywords)
    spelled_out = onnxc.optimize(EXAMPLE, **{keyword.name: keyword.default for keyword in keywords})
    assert spelled_out.to_bytes() == onnxc.optimize(EXAMPLE).to_bytes()


def test_dropping_an_output_removes_what_fed_it_and_nothing_else(tmp_path):
    body = "y = Relu (x) h = mine.Head (x) z = Neg (h) t = Abs (x) logged = mine.Log (t)"
    (tmp_path / "m.onnxtxt").write_text(f"{HEADER} g (float[2] x) => (float[2] y, float[2] z) {{ {body} }}")
    run_onnxc("opt", tmp_path / "m.onnxtxt", "-o", tmp_path / "out.onnx", "--drop-outputs", "z")
    assert [node.op_type for node in as_proto(tmp_path / "out.onnx").graph.node] == ["Relu", "Abs", "Log"]
    assert onnxc.optimize(tmp_path / "m.onnxtxt", drop_outputs="z").to_bytes() == (tmp_path / "out.onnx").read_bytes()


def test_info_and_model_show_metadata_and_data_files(tmp_path):
    weight = "<float[300] w = {" + ",".join(["1"] * 300) + "}>"
    model = onnxc.parse(f"{HEADER} g (float[300] x) => (float[300] y) {weight} {{ y = Add (x, w) }}")
    metadata, path, data = {"labels": "cat\ndog", "<b>": "x"}, tmp_path / "m.onnx", tmp_path / "m.onnx.data"
    onnxc.edit(model, metadata=metadata).save(path, external_data=True)
    assert (onnxc.load(path).metadata, onnxc.load(path).data_files) == (metadata, [data])
    assert (onnxc.info(path).metadata, onnxc.info(path).data_files) == (metadata, {str(data): 1200})
    data.unlink()
    shown = run_onnxc("info", path).stdout
    assert "labels: cat..." in shown
    assert f"{data}: missing" in shown


def test_reports_show_as_html_and_names_stay_text():
    model = onnxc.parse(f'{HEADER} g (float[2] "<i>") => (float[2] y) {{ t = Identity ("<i>") y = mine."<i>" (t) }}')
    result, report = onnxc.optimize_with_report(model)
    for shown in (onnxc.info(model), report, onnxc.diff(EXAMPLE, result)):
        page = shown._repr_html_()
        assert "<table>" in page
        assert "&lt;i&gt;" in page
        assert "<i>" not in page


@pytest.mark.parametrize("flags", [[], ["--script"]])
def test_print_sends_no_control_codes_to_a_terminal(tmp_path, flags):
    model = as_proto(f"{HEADER} g (float[2] x) => (float[2] y) {{ y = Neg (x) }}")
    model.graph.node[0].name = model.doc_string = "a\x1b[8m\u009b8m"
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    ours, theirs = pty.openpty()
    subprocess.run(["onnxc", "print", "m.onnx", *flags], stdout=theirs, cwd=tmp_path, check=True)
    shown = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    assert "Neg" in shown or "-x" in shown
    assert not {"\x1b", "\u009b"} & set(shown)
    assert "\x1b" in run_onnxc("print", tmp_path / "m.onnx").stdout


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_freeze_takes_any_order_that_numpy_saves(tmp_path, dtype):
    array = np.arange(24).astype(dtype).reshape(4, 3, 2).T
    np.save(tmp_path / "x.npy", array)
    onnxc.parse(f"{HEADER} g (float[2,3,4] x) => (float[2,3,4] y) {{ y = Neg (x) }}").save(tmp_path / "m.onnx")
    run_onnxc("edit", "m.onnx", "--freeze", "x=@x.npy", "-o", "m.onnx", cwd=tmp_path)
    assert census(tmp_path / "m.onnx")["Neg"] == 1
    np.testing.assert_array_equal(onnxc.GraphView(tmp_path / "m.onnx").initializers[0].array, array)
