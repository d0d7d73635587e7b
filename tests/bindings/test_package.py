"""The Python package: the forms of a model, errors, and what importing costs."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import onnxc
from support.models import as_proto, census, recorded_shape
from support.paths import EXAMPLES
from support.runtime import assert_same_results

EXAMPLE = EXAMPLES / "classifier.onnxtxt"


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_every_form_gives_the_same_model():
    proto = as_proto(EXAMPLE)
    results = [onnxc.optimize(form) for form in (EXAMPLE, str(EXAMPLE), onnxc.load(EXAMPLE), proto.SerializeToString())]
    assert all(isinstance(result, onnxc.Model) for result in results)
    assert isinstance(onnxc.optimize(proto), onnx.ModelProto)
    for result in [*results, onnxc.optimize(proto)]:
        assert census(result) == census(results[0])
        assert_same_results(proto, result)


def test_a_transform_leaves_its_argument_alone():
    model = onnxc.load(EXAMPLE)
    before = model.to_bytes()
    result, report = onnxc.optimize_with_report(model, dims={"batch": 3}, keep="active")
    assert model.to_bytes() == before
    assert (report.before.nodes, report.after.nodes) == (census(model)["nodes"], census(result)["nodes"])
    assert set(report.fired) <= {rule.name for rule in onnxc.rules()}
    assert recorded_shape(result, "scores") == [3, 3]
    assert "active" in result.to_text()


def test_models_save_and_pickle(tmp_path):
    model = onnxc.parse(EXAMPLE.read_text())
    model.save(tmp_path / "modèle.onnx")
    assert onnx.load(tmp_path / "modèle.onnx") == model.to_proto() == pickle.loads(pickle.dumps(model)).to_proto()
    assert (model.ir_version, model.opset(), model.opset("other")) == (9, 18, 0)


def test_errors_carry_their_place():
    with pytest.raises(onnxc.Error) as raised:
        onnxc.parse('<ir_version: 9, opset_import: ["" : 18]>\ng (float x) => (float y) { y = Relu (x }')
    assert raised.value.diagnostics[0].line == 2
    assert str(raised.value.diagnostics[0]) in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == raised.value.diagnostics


def test_wrong_calls():
    with pytest.raises(onnxc.UsageError, match="no-such-rule"):
        onnxc.optimize(EXAMPLE, skip="no-such-rule")
    with pytest.raises(TypeError, match="exat"):
        onnxc.optimize_with_report(EXAMPLE, exat=True)
    with pytest.raises(TypeError, match="opset='new'"):
        onnxc.optimize(EXAMPLE, opset="new")
    with pytest.raises(TypeError, match="not int"):
        onnxc.optimize(3)


def test_the_main_job_imports_no_other_package():
    code = f"import sys, onnxc; onnxc.optimize({str(EXAMPLE)!r}); print({{'numpy', 'onnx'}} & set(sys.modules))"
    assert run_python(code).stdout == "set()\n"


def test_a_missing_package_is_explained():
    done = run_python(f"import sys, onnxc; sys.modules['onnx'] = None; onnxc.load({str(EXAMPLE)!r}).to_proto()")
    assert "pip install onnx" in done.stderr


def test_one_line_installs_all_that_is_missing():
    hidden = "sys.modules['onnx'] = sys.modules['onnxruntime'] = None"
    done = run_python(f"import sys, onnxc; {hidden}; onnxc.run({str(EXAMPLE)!r})")
    assert "pip install onnx onnxruntime" in done.stderr


def test_type_checkers_see_the_names_that_exist():
    tree = ast.parse(Path(onnxc.__file__).read_text())
    typed = {
        name.asname for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level for name in node.names
    }
    assert typed == set(onnxc.__all__)
    assert all(getattr(onnxc, name) is not None for name in typed)
