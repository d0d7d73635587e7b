"""What `check` reports, and what the other commands refuse or tolerate."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxc
from support.cases import each_case, judge_case
from support.command import run_onnxc
from support.models import as_proto, official_objection
from support.node_tests import node_tests
from support.paths import corpus_models


def text(body, functions="", opset=18, result="float[2,3] y"):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    return f"{header}\ng (float[2,3] x, int64[2,3] n, bool c) => ({result}) {body}\n{functions}"


def function(definition, opset=18):
    return f'<domain: "local", opset_import: ["" : {opset}, "local" : 1]>\n{definition}\n'


def branches(yes, no="b = Neg (x)", condition="c"):
    return f"y = If ({condition}) <then_branch = t () => (a) {{ {yes} }}, else_branch = e () => (b) {{ {no} }}>"


def loop(signature, body):
    return text(f'{{ y = Loop ("", c, x) <body = b {signature} {{ {body} }}> }}')


SUM = function("sum (a, b) => (r) { r = Add (a, b) }")

FATAL = {
    "Upsample was withdrawn in opset 10": text("{ y = Upsample (x, x) }"),
    "Add takes 2 inputs, not 3": text("{ y = Add (x, x, x) }"),
    "Relu gives 1 output, not 2": text("{ y, z = Relu (x) }"),
    "input 1 of Add, 'B', may not be omitted": text('{ y = Add (x, "") }'),
    "input 1 of Concat, 'inputs', may not be omitted": text('{ y = Concat <axis = 0> (x, "", x) }'),
    "in this opset, 'axes' is input 1": text("{ y = ReduceSum <axes = [0]> (x) }"),
    "it arrived in opset 14": text("{ y = Reshape <allowzero = 1> (x, n) }", opset=13),
    "'alpha' of Elu must be float, not int": text("{ y = Elu <alpha = 1> (x) }"),
    "Concat needs the attribute 'axis'": text("{ y = Concat (x) }"),
    "'axis' is given twice": text("{ y = Softmax <axis = 0, axis = 1> (x) }"),
    "it must be none or tanh": text('{ y = Gelu <approximate = "erf"> (x) }', opset=20),
    "99, which is no element type": text("{ y = Cast <to = 99> (x) }"),
    "exactly one value, not 2": text("{ y = Constant <value_int = 1, value_float = 1.0> () }"),
    "the node is not in a function": text("{ y = Elu <alpha: float = @a> (x) }"),
    "'n' is int64[2,3], which Sigmoid does not take": text("{ y = Sigmoid (n) }", result="y"),
    "opset 14 allows this type too": text("{ y = Relu (n) }", opset=13, result="y"),
    "'s' is seq(float[2,3]), which Neg does not take": text("{ s = SequenceConstruct (x) y = Neg (s) }"),
    "which Cast cannot give": text("{ y = Cast <to = 17> (x) }", result="y"),
    "'y' is declared as float[2,3], but is int64[2,3]": text("{ y = Neg (n) }"),
    "axis 2 of Softmax is out of range": text("{ y = Softmax <axis = 2> (x) }"),
    "the tensor in 'value' holds 1 value": text("{ y = Constant <value = float[2,3] {1}> () }"),
    "the branches of If differ in the type of output 0": text(f"{{ {branches('a = Neg (n)')} }}"),
    "which If does not take": text(f"{{ {branches('a = Abs (x)', condition='x')} }}"),
    "must have one element": text(f"{{ m = Less (x, x) {branches('a = Abs (x)', condition='m')} }}"),
    "the inputs of Mul differ in type": text(f"{{ {branches('a = Mul (x, n)')} }}"),
    "returns 'x', which is defined outside it": text(f"{{ {branches('')} }}".replace("(a)", "(x)")),
    "'then_branch' of If has 2 outputs, but needs 1": text(
        f"{{ {branches('a = Abs (x) d = Abs (x)')} }}".replace("(a)", "(a, d)")
    ),
    "'body' of Loop has 2 inputs, but needs 3": loop("(i, k) => (m, w)", "m = Not (k) w = Neg (x)"),
    "is its condition, and must be bool": loop("(i, k, v) => (m, w)", "m = Neg (i) w = Neg (v)"),
    "changes the type of carried value 0": loop("(i, k, v) => (m, w)", "m = Not (k) w = Cast <to = 7> (v)"),
    "'num_scan_inputs' is 2": text("{ y = Scan <num_scan_inputs = 2, body = b (v) => (w) { w = Neg (v) }> (x) }"),
    "'local.sum' takes 2 inputs, not 3": text("{ y = local.sum (x, x, x) }", SUM),
    "'local.sum' gives 1 output, not 2": text("{ y, z = local.sum (x, x) }", SUM),
    "omits input 1 of 'local.sum', 'b', which its Add needs": text("{ y = local.sum (x) }", SUM),
    "called by local.sum 'y'": text("{ z = local.sum (x, x) y = local.sum (z, n) }", SUM),
    "'local.f' calls itself": text("{ y = local.f (x) }", function("f (a) => (r) { r = local.f (a) }")),
    "the input 'x' has no type": text("{ y = Neg (x) }").replace("float[2,3] x", "x"),
    "the model has no ir_version": text("{ y = Neg (x) }").replace("ir_version: 10,", ""),
}

# Errors to `check`, which the other commands put up with.
TOLERATED = {
    "did you mean 'Relu'": text("{ y = Rellu (x) }"),
    "'t' is declared as float[3,2], but is float[2,3]": text("<float[3,2] t> { t = Neg (x) y = Abs (t) }"),
    "'y' is declared as float[6]": text("{ y = Neg (x) }", result="float[6] y"),
    "the output 'y' has no shape": text("{ y = Neg (x) }", result="float[] y"),
    "SimplifiedLayerNormalization is not in opset 18": text("{ y = SimplifiedLayerNormalization (x, x) }"),
    "'com.microsoft' is not imported": text("{ y = com.microsoft.Gelu (x) }"),
    "fails whenever it reaches this node": text(f"{{ {branches('a = Softmax <axis = 2> (x)')} }}"),
    "it is defined twice": text("{ y = local.sum (x, x) }", SUM + SUM),
    "Relu differs between the function's opset 13 and the model's opset 18": text(
        "{ y = local.f (x) }", function("f (a) => (r) { r = Relu (a) }", opset=13)
    ),
}

WARNED = {
    "an earlier node is also named 'twin'": text("{ [twin] t = Neg (x) [twin] y = Abs (t) }"),
    "no function 'local.sun'; did you mean 'local.sum'": text("{ y = local.sun (x, x) }", SUM),
    "'local.sum' has no attribute 'k'": text("{ y = local.sum <k = 1> (x, x) }", SUM),
    "'slope', which the function lacks": text(
        "{ y = local.f (x) }", function("f (a) => (r) { r = Elu <alpha: float = @slope> (a) }")
    ),
    "its operators are not checked": text("{ y = Novel <k = 1> (x) }", opset=999),
    "the branch is never taken": text(
        f"<bool no = {{0}}> {{ {branches('a = Softmax <axis = 2> (x)', condition='no')} }}"
    ),
}


@each_case(Path(__file__).with_name("invalid"))
def test_opt_refuses_in_the_words_of_check(case, tmp_path):
    judge_case(case, tmp_path)
    refused = run_onnxc("opt", case, "-o", tmp_path / "out.onnx", status=1)
    assert refused.stderr == run_onnxc("check", case, status=1).stderr


@pytest.mark.parametrize("phrase", FATAL)
def test_a_fault_gets_one_error_and_is_refused(phrase):
    model = onnxc.parse(FATAL[phrase])
    (error,) = [error for error in onnxc.check(model).errors if "the output 'y' has no" not in error.message]
    assert phrase in str(error)
    with pytest.raises(onnxc.Error) as refusal:
        onnxc.optimize(model)
    assert refusal.value.diagnostics == [error]


@pytest.mark.parametrize("phrase", TOLERATED)
def test_a_lapse_is_an_error_only_to_check(phrase):
    model = onnxc.parse(TOLERATED[phrase])
    (error,) = onnxc.check(model).errors
    assert phrase in str(error)
    assert {warning.message for warning in onnxc.optimize(model).warnings} <= {error.message}


@pytest.mark.parametrize("phrase", WARNED)
def test_a_likely_slip_is_a_warning(phrase):
    report = onnxc.check(onnxc.parse(WARNED[phrase]))
    (warning,) = report.warnings
    assert report.ok and phrase in str(warning)


def test_every_node_test_that_the_official_checker_accepts_is_accepted():
    assert len(node_tests()) > 1000
    for case in node_tests():
        report = onnxc.check(case.serialized)
        assert report.ok or official_objection(case.serialized), f"{case.name}: {report}"


@pytest.mark.parametrize("path", corpus_models(), ids=lambda path: path.stem)
def test_the_corpus_is_judged_as_the_official_checker_judges_it(path):
    assert onnxc.check(path).ok == (official_objection(path) is None)


MANY = text("{\n a = Add (x, n)\n b = Neg (lost)\n d = Relu <k = 1> (x)\n y = Softmax <axis = 5> (x) }")


def test_all_errors_are_listed_in_the_order_of_the_text(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(MANY)
    done = run_onnxc("check", "m.onnxtxt", cwd=tmp_path, status=1)
    assert done.stdout == "m.onnxtxt: 4 errors\n"
    report = json.loads(run_onnxc("check", "m.onnxtxt", "--json", cwd=tmp_path, status=1).stdout)
    assert not report["ok"] and report["warnings"] == []
    assert [(error["line"], error["column"]) for error in report["errors"]] == [(3, 6), (4, 6), (5, 6), (6, 6)]
    assert all(error["message"] in done.stderr for error in report["errors"])


def test_every_form_of_a_model_gets_the_same_verdict(tmp_path):
    proto = as_proto(MANY)
    onnx.save(proto, tmp_path / "m.onnx")
    reports = [onnxc.check(form) for form in (proto, proto.SerializeToString(), tmp_path / "m.onnx")]
    assert all(not report and len(report.errors) == 4 for report in reports)
    with pytest.raises(onnxc.Error, match="lost"):
        reports[0].raise_if_invalid()
    for piped in (MANY.encode(), proto.SerializeToString()):
        assert run_onnxc("check", "-", stdin=piped, status=1).stdout == "-: 4 errors\n"
    assert run_onnxc("check", "-", stdin=text("{ y = Neg (x) }").encode()).stdout == "-: valid\n"


def test_a_binary_model_gets_the_path_and_the_node():
    (error,) = onnxc.check(as_proto(FATAL["the inputs of Mul differ in type"])).errors
    assert (error.path, error.excerpt) == ("If 'y' > then_branch > Mul 'a'", "a = Mul (x, n)")


def test_a_file_that_cannot_be_read_is_one_error(tmp_path):
    (error,) = json.loads(run_onnxc("check", tmp_path / "absent.onnx", "--json", status=1).stdout)["errors"]
    assert "no such file" in error["message"]


def test_unsorted_nodes_are_an_error_of_the_file_and_not_of_the_loaded_model():
    proto = as_proto(text("{ y = Abs (t) t = Neg (x) }"))
    assert "topological order" in str(onnxc.check(proto).errors[0])
    assert onnxc.check(onnxc.load(proto))


def test_no_check_lets_a_model_through(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(text("{ y = Rellu (x) }"))
    run_onnxc("opt", "m.onnxtxt", "-o", "out.onnx", "--no-check", cwd=tmp_path)
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["Rellu"]


def test_stale_shapes_do_not_flood_other_commands():
    declared = ", ".join(f"float[7] t{i}" for i in range(50))
    model = onnxc.parse(text(f"<{declared}> {{ {' '.join(f't{i} = Neg (x)' for i in range(50))} y = Abs (x) }}"))
    assert len(onnxc.check(model).errors) == 50
    warnings = onnxc.optimize(model).warnings
    assert len(warnings) == 4 and "47 more warnings" in warnings[-1].message


def test_a_lost_data_file_is_one_error(tmp_path):
    model = as_proto(text("{ y = Neg (x) }"))
    model.graph.initializer.extend(numpy_helper.from_array(np.ones(999, np.float32), name) for name in "abd")
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    assert onnxc.check(tmp_path / "m.onnx")
    (tmp_path / "m.data").unlink()
    (error,) = onnxc.check(tmp_path / "m.onnx").errors
    assert "'m.data', but that file is missing" in error.message


@pytest.mark.parametrize(
    ("indices", "phrase"),
    [
        ([1, 4], None),
        ([[0, 1], [1, 1]], None),
        ([4, 1], "do not ascend"),
        ([1, 6], "index 6 in entry 1"),
        ([[0, 3], [1, 1]], "index 3 in entry 0"),
        ([1, 2, 3], "needs int64[2] or int64[2,2]"),
    ],
)
def test_sparse_indices(indices, phrase):
    model = as_proto(text("{ y = Neg (x) }"))
    values = numpy_helper.from_array(np.ones(2, np.float32), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices, np.int64)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    report = onnxc.check(model)
    assert report.ok == (official_objection(model) is None)
    assert (phrase or "valid") in str(report)


def test_a_split_has_to_state_its_parts_from_opset_18_on():
    graph = "g (float[4] x) => (float[2] a, float[2] b) { a, b = Split (x) }"
    old, new = (as_proto(f'<ir_version: 8, opset_import: ["" : {opset}]> {graph}') for opset in (17, 18))
    assert onnxc.check(old).ok
    assert "Split needs the sizes of its parts or 'num_outputs'" in str(onnxc.check(new))
