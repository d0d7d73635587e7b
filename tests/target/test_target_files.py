"""Users' target files: what they can say, what `opt`, `check` and `partition` make of it, and their mistakes."""

import json

import pytest

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census, official_objection
from support.runtime import assert_same_results

ARITHMETIC = dict.fromkeys(["Add", "Sub", "Mul", "Div", "MatMul", "Reshape", "Transpose", "Cast"], True)


def model_of(text, opset=17):
    return as_proto(f'<ir_version: 10, opset_import: ["" : {opset}]> g {text}')


@pytest.fixture
def npu(tmp_path):
    def write(operators=(), name="npu.json", **members):
        content = {"version": 1, "title": "the NPU", "operators": {**ARITHMETIC, **dict(operators)}, **members}
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return write


def optimized(model, target, **options):
    result = onnxc.optimize(model, target=target, **options)
    assert official_objection(result) is None
    assert onnxc.check(result, target=target).ok
    assert_same_results(model, result)
    return result


def test_what_it_lacks_is_written_out_and_not_fused_again(npu):
    model = model_of("(float[2,8] x) => (float[2,8] y) { h = HardSwish (x) y = Gelu (h) }", 20)
    assert not onnxc.check(model, target=npu({"Erf": True, "Min": True, "Max": True}))
    counts = census(optimized(model, npu({"Erf": True, "Min": True, "Max": True})))
    assert (counts["Erf"], counts["Gelu"], counts["HardSwish"], counts["HardSigmoid"]) == (1, 0, 0, 0)


def test_the_opset_and_ir_version_move_into_its_range(npu):
    model = model_of("(float[2,8] x) => (float[2,8] y) { y = Softmax (x) }", 21)
    target = npu({"Softmax": True}, opsets={"": [9, 13]}, max_ir_version=7)
    assert [error.message for error in onnxc.check(model, target=target).errors] == [
        "the NPU reads IR versions up to 7, not 10",
        "the NPU loads opsets 9 to 13, not 21",
    ]
    for result in (optimized(model, target), onnxc.convert(model, target=target)):
        assert (result.opset_import[0].version, result.ir_version) == (13, 7)


def test_a_type_that_it_lacks_is_computed_in_float(npu):
    model = model_of("(float16[2,8] x) => (float16[2,8] y) { y = Tanh (x) }")
    assert census(optimized(model, npu({"Tanh": {"types": ["float"]}})))["Cast"] == 2


def test_a_transpose_of_too_high_a_rank_is_done_in_steps(npu):
    model = model_of(
        "(float[2,4,6,5] x) => (float[12,4,5] y) <int64[6] a = {2,2,2,3,2,5}, int64[3] b = {12,4,5}>"
        "{ r = Reshape (x, a) t = Transpose <perm = [0,3,1,4,2,5]> (r) y = Reshape (t, b) }"
    )
    assert "more than 4 dimensions" in str(onnxc.check(model, target=npu(max_rank=4)))
    optimized(model, npu(max_rank=4))


def test_dynamic_sizes_are_refused_with_the_flags_to_give(npu):
    model = model_of("(float[batch,8] x) => (float[batch,8] y) { y = Mul (x, x) }")
    with pytest.raises(onnxc.Error, match=r"(?s)needs inputs of fixed sizes.*--dim batch=1"):
        onnxc.optimize(model, target=npu(static_shapes=True))
    optimized(model, npu(static_shapes=True), dims={"batch": 2})


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        (False, "has no operator Conv"),
        ({"opsets": [1, 10]}, "has no Conv in opset 17"),
        ({"types": ["float16"]}, "has no Conv for float"),
        ({"input_types": {"1": ["int8"]}}, "has no Conv for float as input 1"),
        ({"attributes": {"strides": [[1, 1]]}}, "has no Conv with strides = [2, 2]"),
        ({"except_attributes": {"group": [1]}}, "has no Conv with group = 1"),
        ({"constant_inputs": [1]}, "needs input 'W' of Conv to be a constant"),
        ({"max_rank": 3}, "has no Conv of more than 3 dimensions"),
        ({"max_inputs": 2}, "has no Conv with input 'B'"),
        ([{"types": ["int8"]}, {"attributes": {"group": [1, 2], "strides": [[2, 2]]}}], None),
    ],
)
def test_each_condition(npu, form, reason):
    model = model_of(
        "(float[1,1,4,4] x, float[1,1,2,2] w, float[1] b) => (float[1,1,2,2] y){ y = Conv <strides = [2,2]> (x, w, b) }"
    )
    errors = onnxc.check(model, target=npu({"Conv": form})).errors
    assert [(error.path, error.message) for error in errors] == ([("Conv 'y'", f"the NPU {reason}")] if reason else [])


def test_what_cannot_be_mended_is_an_error_or_goes_to_the_host(npu, tmp_path):
    model = model_of("(float[2,8] x) => (float[2,8] y) { a = Softsign (x) b = Sin (a) y = Mul (b, b) }")
    onnxc.load(model).save(tmp_path / "m.onnx")
    target = npu({"Abs": True})
    failed = run_onnxc("opt", tmp_path / "m.onnx", "-o", tmp_path / "o.onnx", "--target", target, status=1)
    assert "Sin 'b'" in failed.stderr and "onnxc partition --target" in failed.stderr
    assert not (tmp_path / "o.onnx").exists()
    parts = onnxc.partition(model, target=target)
    assert [part.target for part in parts.parts] == ["accelerator", "host", "accelerator"]
    assert parts.host_nodes == [("Sin 'b'", "the NPU has no operator Sin")]
    assert_same_results(model, parts.merge())
    assert (
        "has no operator Sin"
        in run_onnxc("partition", tmp_path / "m.onnx", "-o", tmp_path / "p", "--target", target).stdout
    )


def test_a_file_extends_a_built_in_one_or_a_neighbour(npu):
    model = model_of("(float[2] x) => (float[2] y) { a = Sin (x) y = Cos (a) }")
    npu({"Sin": False}, name="base.json", extends="onnxruntime")
    assert [e.path for e in onnxc.check(model, target=npu(extends="base.json")).errors] == ["Sin 'a'"]
    assert onnxc.check(model, target=npu({"Sin": True}, extends="base.json")).ok


def test_check_says_when_it_is_unsure(tmp_path):
    onnxc.load(model_of("(float[2] x) => (float[2] y) { y = Sin (x) }")).save(tmp_path / "m.onnx")
    assert "runs on OpenCV" in run_onnxc("check", tmp_path / "m.onnx", "--target", "OpenCV").stdout
    report = json.loads(run_onnxc("check", tmp_path / "m.onnx", "--target", "tensorrt", "--json").stdout)
    assert report["ok"] and report["unsure"] and "was not run" in report["warnings"][0]["message"]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"version": 2}, "target files of version 1"),
        ({"max_rnak": 4}, "did you mean 'max_rank'"),
        ({"operators": {"conv": True}}, "did you mean 'Conv'"),
        ({"operators": {"Conv": {"types": ["float32"]}}}, "there is no type 'float32'"),
        ({"operators": {"Conv": {"attributes": {"groups": [1]}}}}, "did you mean 'group'"),
        ({"opsets": {"": [13, 9]}}, "first opset is above the last"),
        ({"faults": {"hard-sigmoid": True}}, "hard-sigmoid-gate"),
        ({"extends": "npu.json"}, "in a circle"),
        ({"extends": "portable"}, "cannot be extended"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, members, message):
    (tmp_path / "npu.json").write_text(json.dumps({"version": 1, "operators": {}, **members}, indent=1))
    with pytest.raises(onnxc.Error, match=message) as raised:
        onnxc.optimize(model_of("(float[2] x) => (float[2] y) { y = Sin (x) }"), target=tmp_path / "npu.json")
    assert "npu.json" in str(raised.value)


def test_a_file_with_a_byte_order_mark_and_windows_line_ends(tmp_path):
    (tmp_path / "npu.json").write_bytes(b'\xef\xbb\xbf{"version": 1,\r\n"operators": {"Sin": true}}\r\n')
    assert onnxc.check(model_of("(float[2] x) => (float[2] y) { y = Sin (x) }"), target=tmp_path / "npu.json").ok


def test_an_unknown_name_lists_the_built_in_targets():
    with pytest.raises(onnxc.UsageError, match="opencv, openvino, portable"):
        onnxc.optimize(model_of("(float[2] x) => (float[2] y) { y = Sin (x) }"), target="vino")
