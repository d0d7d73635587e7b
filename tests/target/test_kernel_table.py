"""The built-in files are those that the probe writes for the installed runtimes, and rewrites follow them."""

import json

import pytest

import onnxc
from onnxc._probe.probe import probe
from onnxc._probe.registry import read_registry
from support.command import run_onnxc
from support.models import as_proto, census
from support.paths import ROOT

DATA = ROOT / "src/target/data"
SWISH = "g (float[N,4] x) => (float[N,4] y) { s = Sigmoid (x) y = Mul (x, s) }"


def stored(runtime):
    return json.loads((DATA / f"{runtime}.json").read_text())


def test_the_table_of_onnxruntime_is_current():
    members, operators = read_registry()
    assert stored("onnxruntime")["operators"] == operators
    assert {key: stored("onnxruntime")[key] for key in members} == members


@pytest.mark.parametrize("runtime", ["openvino", "opencv", "tract"])
def test_a_short_probe_agrees_with_the_file(runtime, tmp_path):
    only = ["Swish", "Det", "Loop"]
    text = probe(runtime, only=only)
    measured, expected = json.loads(text), stored(runtime)
    assert measured.pop("operators") == {name: expected["operators"][name] for name in only}
    for key in ("runtime_version", "opsets", "max_ir_version", "functions", "except_types"):
        assert measured[key] == expected[key], "run 'onnxc probe' for this version of the runtime"
    (tmp_path / "probed.json").write_text(text)
    model = as_proto(f'<ir_version: 10, opset_import: ["" : 17]> {SWISH}')
    assert onnxc.check(model, target=tmp_path / "probed.json").ok


def test_the_command_writes_a_file_and_refuses_unknown_names(tmp_path):
    run_onnxc("probe", "opencv", "--only", "hard-sigmoid-gate", "-o", tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text())["faults"] == {"hard-sigmoid-gate": "wrong values"}
    assert "no sample of 'Rulu'" in run_onnxc("probe", "opencv", "--only", "Rulu", "-o", "-", status=2).stderr


@pytest.mark.parametrize("file", sorted(DATA.rglob("*.json")), ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_built_in_file_passes_the_checks_on_users_files(file, tmp_path):
    """The library reads its own files lazily, one line for each operator, and so checks little."""
    content = json.loads(file.read_text())
    lines = [line for line in file.read_text().partition('  "operators": {\n')[2].splitlines() if line[:5] == '    "']
    assert len(lines) == len(content.get("operators", {}))
    content.pop("members", None)
    (tmp_path / "copy.json").write_text(json.dumps({"operators": {}, **content}))
    onnxc.check(ROOT / "examples/classifier.onnxtxt", target=tmp_path / "copy.json")


@pytest.mark.parametrize(
    ("target", "opset", "fused"),
    [("onnxruntime", 24, 1), ("onnxruntime", 25, 0), ("portable", 28, 0), ("opencv", 28, 1), ("onnx", 28, 1)],
)
def test_swish_is_made_only_where_it_loads(target, opset, fused):
    model = as_proto(f'<ir_version: 10, opset_import: ["" : {opset}]> {SWISH}')
    assert census(onnxc.optimize(model, target=target))["Swish"] == fused
