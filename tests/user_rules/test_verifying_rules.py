"""`rules --verify` and `verify_rules`."""

import json

import pytest

import onnxc
from support.command import run_onnxc
from support.rule_text import DENSE, DENSE_BODY, rule_text

MATMUL_ADD = ("m = MatMul (x, w)  y = Add (m, b)", "y = Gemm (x, w, b)")
LEAKY = "y = LeakyRelu <alpha: float = @a> (x)"
SCALED = "k = Constant <value_float: float = @a> ()  m = Mul (x, k)  y = Max (x, m)"


def definition(body):
    return f'<domain: "acme", opset_import: ["" : 17]> Dense (x, w, b) => (y) {{ {body} }}'


@pytest.mark.parametrize(
    ("rules", "verdict", "reason"),
    [
        (DENSE + definition(DENSE_BODY), "passed", ""),
        (DENSE + definition("m = MatMul (x, w)  a = Relu (m)  y = Add (a, b)"), "wrong", "output 'y'"),
        (DENSE, "unverified", "define the replacement's own operators"),
        # Gemm takes only matrices.
        (rule_text("(x, w, b) => (y)", *MATMUL_ADD), "wrong", "the rule 'mine' is wrong here"),
        (rule_text("(float[M,K] x, float[K,N] w, float[N] b) => (y)", *MATMUL_ADD), "passed", ""),
        # True only while alpha is at most 1.
        (rule_text("(x) => (y)", LEAKY, SCALED), "wrong", "@a = 2.5"),
    ],
)
def test_verdicts(rules, verdict, reason):
    (result,) = onnxc.verify_rules(onnxc.parse_rules(rules))
    assert (result.verdict, bool(result)) == (verdict, verdict == "passed"), result
    assert reason in (result.reason or "")


def test_a_model_with_an_own_operator_is_unverifiable_rather_than_wrong():
    signature = "(float[2,2] x, float[2,2] w, float[2] b) => (float[2,2] y)"
    model = onnxc.parse(f'<ir_version: 8, opset_import: ["" : 17]> g {signature} {{ {DENSE_BODY} }}')
    with pytest.raises(onnxc.Error, match="cannot be verified") as raised:
        onnxc.optimize_verified(model, rules=onnxc.parse_rules(DENSE))
    assert "onnxc rules --verify" in str(raised.value)
    assert "model.onnx" not in str(raised.value)


def test_a_condition_narrows_what_is_tried():
    (rule,) = onnxc.parse_rules(rule_text("(x) => (y)", LEAKY, SCALED))
    (result,) = onnxc.verify_rules(rule.when(lambda match: match.attributes["a"] <= 1))
    assert (result.verdict, result.trials) == ("passed", 48)


def test_the_command_rejects_a_wrong_rule(tmp_path):
    right = rule_text("(a, b) => (y)", "n = Neg (b)  y = Add (a, n)", "y = Sub (a, b)", name="right")
    wrong = rule_text("(a, b) => (y)", "n = Neg (b)  y = Add (a, n)", "y = Sub (b, a)", name="swapped")
    (tmp_path / "r.onnxtxt").write_text(right + wrong)
    report = json.loads(run_onnxc("rules", "--verify", "--json", tmp_path / "r.onnxtxt", status=1).stdout)
    assert [(one["rule"], one["verdict"]) for one in report] == [("right", "passed"), ("swapped", "wrong")]
    assert "needs a file" in run_onnxc("rules", "--verify", status=2).stderr
