"""Opset conversion beyond single nodes: sizes known only at run time, bodies, functions and whole models."""

from pathlib import Path

import onnx
import pytest

import onnxc
from support.cases import each_case, judge_case
from support.models import as_proto, census, official_objection
from support.paths import corpus_models, stored_feeds
from support.runtime import assert_same_values, run_model


@each_case(Path(__file__).parent / "opsets")
def test_case(case, tmp_path):
    judge_case(case, tmp_path)


def relu_model(ir_version=10, opset=21):
    return as_proto(
        f'<ir_version: {ir_version}, opset_import: ["" : {opset}]> g (float[2] x) => (float[2] y) {{ y = Relu (x) }}'
    )


@pytest.mark.parametrize(("opset", "ir_version"), [(7, 3), (9, 4), (11, 6), (13, 7), (18, 8), (21, 10), (23, 11)])
def test_the_ir_version_is_the_lowest_that_fits(opset, ir_version):
    assert onnxc.convert(relu_model(), opset=opset).ir_version == ir_version


def test_weights_of_ir_version_3_stay_constants():
    model = as_proto("""
    <ir_version: 3, opset_import: ["" : 7]>
    g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add (x, w) }
    """)
    assert [value.name for value in onnxc.convert(model, opset=13).graph.input] == ["x"]
    assert [value.name for value in onnxc.convert(model, opset=8).graph.input] == ["x", "w"]


@pytest.mark.parametrize("opset", [0, onnx.defs.onnx_opset_version() + 1])
def test_an_opset_out_of_range_is_a_wrong_call(opset):
    with pytest.raises(onnxc.UsageError, match="the opset must be from 1"):
        onnxc.convert(relu_model(), opset=opset)


def test_a_missing_kernel_is_refused_unless_no_runtime_is_meant():
    text = '<ir_version: 8, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) { y = RandomNormalLike (x) }'
    assert onnxc.convert(onnxc.parse(text), opset=21).warnings == []
    with pytest.raises(onnxc.Error, match=r"RandomNormalLike has no form in opset 22: ONNX Runtime .*--target onnx"):
        onnxc.convert(onnxc.parse(text), opset=22)
    assert onnxc.convert(onnxc.parse(text), opset=22, target="onnx").opset() == 22


def test_an_opset_that_the_runtime_does_not_load_is_refused():
    with pytest.raises(onnxc.Error, match="loads opsets 7 to 28"):
        onnxc.convert(relu_model(), opset=29)
    assert official_objection(onnxc.convert(relu_model(), opset=29, target="onnx")) is None


def test_only_what_the_conversion_orphans_is_removed():
    result = onnxc.convert(
        as_proto("""
        <ir_version: 8, opset_import: ["" : 13]>
        g (float[2] x) => (float[1,2] y) <int64[1] axes = {0}, float spare = {1}> { y = Unsqueeze (x, axes) }
        """),
        opset=11,
    )
    assert [weight.name for weight in result.graph.initializer] == ["spare"]


def test_exported_models_go_up_and_down(long_run):
    for path in corpus_models()[:: 1 if long_run else 5]:
        feeds = stored_feeds(path)
        expected = run_model(path, feeds)
        for opset in (13, 23):
            result = as_proto(onnxc.convert(path, opset=opset, assume_nonempty=opset == 13))
            assert official_objection(result) is None, path.name
            assert census(result)["functions"] == census(path)["functions"], path.name
            assert_same_values(expected, run_model(result, feeds), label=f"{path.name} at opset {opset}")
