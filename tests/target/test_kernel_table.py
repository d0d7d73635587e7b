"""ONNX Runtime's table is that of the installed runtime, and rewrites follow it."""

import json

import onnx
import pytest

import onnxc
from onnxc._probe.registry import read_registry
from support.paths import ROOT

SWISH = "g (float[N,4] x) => (float[N,4] y) { s = Sigmoid (x) y = Mul (x, s) }"


def test_table_is_current():
    stored = json.loads((ROOT / "src/target/data/onnxruntime.json").read_text())
    members, operators = read_registry()
    assert stored["operators"] == operators
    assert {key: stored[key] for key in members} == members


@pytest.mark.parametrize(("opset", "expected"), [(24, ["Swish"]), (25, ["Sigmoid", "Mul"]), (28, ["Sigmoid", "Mul"])])
def test_swish_is_made_only_where_it_loads(opset, expected):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {SWISH}')
    assert [node.op_type for node in onnxc.optimize(model, target="onnxruntime").graph.node] == expected
