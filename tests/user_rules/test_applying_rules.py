"""`opt --rules` and `optimize(rules=...)`."""

import pytest

import onnxc
from support.command import run_onnxc
from support.models import as_proto, census, official_objection, recorded_shape
from support.rule_text import DENSE, DENSE_BODY, rule_text
from support.runtime import assert_same_results, random_feed

LAYER = "float[N,3] x, float[3,4] w, float[4] b"
UNARY = "(x) => (y)"
ONE_ALPHA = "t = Elu <alpha: float = @a> (x)  y = Celu <alpha: float = @a> (t)"
POWER = "c = Constant <value = float {0.3}> ()  y = Pow (x, c)"


def model_text(body, inputs=LAYER, outputs="float[N,4] y", opset=17):
    return f'<ir_version: 8, opset_import: ["" : {opset}]> g ({inputs}) => ({outputs}) {{ {body} }}'


def on_matrix(body, opset=17):
    return model_text(body, "float[3,3] x", "float[3,3] y", opset)


def apply(rules, text, **options):
    rules = onnxc.parse_rules(rules) if isinstance(rules, str) else rules
    result, report = onnxc.optimize_with_report(as_proto(text), rules=rules, explain=True, **options)
    assert official_objection(result) is None
    if all(node.domain == "" for node in result.graph.node) and not census(result)["If"]:
        assert_same_results(as_proto(text), result, [random_feed(as_proto(text), {}, 0)], "close")
    return result, report.fired.get("mine", 0), " ".join(miss.reason for miss in report.declined if miss.rule == "mine")


def test_the_command_fuses_into_a_custom_operator(tmp_path):
    (tmp_path / "r.onnxtxt").write_text(DENSE)
    (tmp_path / "in.onnxtxt").write_text(model_text("m = MatMul (x, w)  a = Add (b, m)  r = Relu (a)  y = Neg (r)"))
    run_onnxc("opt", "in.onnxtxt", "-o", "out.onnx", "--rules", "r.onnxtxt", cwd=tmp_path)
    result = as_proto(tmp_path / "out.onnx")
    assert [(node.op_type, node.input) for node in result.graph.node] == [("Dense", ["x", "w", "b"]), ("Neg", ["r"])]
    assert {entry.domain: entry.version for entry in result.opset_import} == {"": 17, "acme": 1}
    assert recorded_shape(result, "r") == ["N", 4]
    assert "mine" in run_onnxc("rules", "r.onnxtxt", cwd=tmp_path).stdout
    run_onnxc("opt", "in.onnxtxt", "-o", "out.onnx", "--rules", "r.onnxtxt", "--skip", "mine", cwd=tmp_path)
    assert not census(tmp_path / "out.onnx")["Dense"]


def test_a_pattern_is_found_behind_no_ops_and_inside_branches():
    hidden = "m = MatMul (x, w)  i = Identity (m)  a = Add (i, b)  t = Relu (a)"
    branches = f"then_branch = g1 () => (float[N,4] t) {{ {hidden} }}, "
    branches += "else_branch = g2 () => (float[N,4] e) { e = MatMul (x, w) }"
    result, fired, _ = apply(DENSE, model_text(f"y = If (c) <{branches}>", f"{LAYER}, bool c"))
    assert (fired, census(result)["Dense"], census(result)["Relu"]) == (1, 1, 0)


def test_an_inner_value_with_another_reader_is_left_alone():
    _, fired, why = apply(DENSE, model_text(DENSE_BODY, outputs="float[N,4] y, float[N,4] m"))
    assert (fired, why) == (0, "'m' is also read outside the pattern")


@pytest.mark.parametrize(("x", "fires"), [("float[N,3] x", 1), ("float[2,N,3] x", 0)])
def test_declared_types_are_conditions(x, fires):
    rule = rule_text("(float[M,K] x, float[K,L] w, float[L] b) => (y)", DENSE_BODY, "y = acme.Dense (x, w, b)")
    output = x.replace("3] x", "4] y")
    _, fired, why = apply(rule, model_text(DENSE_BODY, f"{x}, float[3,4] w, float[4] b", output))
    assert (fired, why) == (fires, "" if fires else "'x' is not proved to be float[M,K]")


@pytest.mark.parametrize(("written", "alpha"), [("<alpha = 0.5>", 0.5), ("", 0.01)])
def test_attribute_references_carry_values_and_defaults(written, alpha):
    rule = rule_text(UNARY, "y = LeakyRelu <alpha: float = @a> (x)", "y = acme.Leaky <slope: float = @a> (x)")
    (attribute,) = apply(rule, on_matrix(f"y = LeakyRelu {written} (x)"))[0].graph.node[0].attribute
    assert (attribute.name, attribute.f) == ("slope", pytest.approx(alpha))


@pytest.mark.parametrize(
    ("pattern", "body", "fires"),
    [
        ("y = Softmax (x)", "y = Softmax <axis = -1> (x)", 1),
        ("y = Softmax (x)", "y = Softmax <axis = 0> (x)", 0),
        ("y = Softmax <axis = -1> (x)", "y = Softmax (x)", 1),
        (ONE_ALPHA, "t = Elu (x)  y = Celu (t)", 1),
        (
            ONE_ALPHA,
            "t = Elu <alpha = 2.0> (x) y = Celu (t)",
            0,
        ),
        ("s = Sin (x)  y = Sub (x, s)", "s = Sin (x)  y = Sub (s, x)", 0),
        ("s = Sin (x)  y = Mul (x, s)", "s = Sin (x)  y = Mul (s, x)", 1),
        ("s = Sin (x)  y = Mul (x, s)", "s = Sin (x)  c = Cos (x)  y = Mul (s, c)", 0),
        (
            POWER,
            "k = Constant <value_float = 0.3> ()  y = Pow (x, k)",
            1,
        ),
        (
            POWER,
            "k = Constant <value_float = 4.0> ()  y = Pow (x, k)",
            0,
        ),
    ],
)
def test_what_matches(pattern, body, fires):
    assert apply(rule_text(UNARY, pattern, "y = acme.Op (x)"), on_matrix(body))[1] == fires


def test_a_constant_becomes_an_attribute():
    pattern = "c = Constant <value_float: float = @k> ()  y = Mul (x, c)"
    rule = rule_text(UNARY, pattern, "y = acme.Scale <by: float = @k> (x)")
    result = apply(rule, on_matrix("k = Constant <value = float {4}> ()  y = Mul (k, x)"))[0]
    assert [(node.op_type, node.attribute[0].f) for node in result.graph.node] == [("Scale", 4)]


def test_an_omitted_input_stays_omitted():
    rule = rule_text("(x, w, b) => (y)", "y = Gemm (x, w, b)", "y = acme.Gemm (x, w, b)")
    assert apply(rule, on_matrix("y = Gemm (x, x)"))[0].graph.node[0].input == ["x", "x"]
    rule = rule_text("(x, w, b) => (y)", "y = Gemm (x, w, b)", "m = MatMul (x, w)  y = Add (m, b)")
    assert apply(rule, on_matrix("y = Gemm (x, x)"))[1:] == (0, "the model omits 'b', which the replacement needs")


def test_an_operator_must_mean_the_same_in_the_models_opset():
    assert apply(DENSE, model_text(DENSE_BODY, opset=11))[1] == 1
    _, fired, why = apply(rule_text(UNARY, "y = Softmax (x)", "y = acme.Op (x)"), on_matrix("y = Softmax (x)", 11))
    assert not fired
    assert "written for opset 17" in why


@pytest.mark.parametrize(("gain", "fires"), [("g = Identity (x)", 1), ("g = Cos (early)", 0)])
def test_several_outputs(gain, fires):
    rule = rule_text("(x, g) => (s, y)", "s = Sin (x)  y = Div (s, g)", "s, y = acme.Both (x, g)")
    body = f"s = Sin (x)  early = Tanh (s)  {gain}  d = Div (s, g)  y = Sub (d, early)"
    assert apply(rule, on_matrix(body))[1] == fires


def test_a_rule_may_spell_out_what_the_optimizer_fuses():
    spelled = "k = Constant <value_float = 0.01> ()  m = Mul (x, k)  y = Max (x, m)"
    result = apply(rule_text(UNARY, "y = LeakyRelu (x)", spelled), on_matrix("y = LeakyRelu (x)", 11))[0]
    assert [node.op_type for node in result.graph.node] == ["Mul", "Max"]


def test_a_long_chain_is_not_taken_for_a_loop():
    chain = "v0 = Ceil (x) " + " ".join(f"v{i + 1} = Ceil (v{i})" for i in range(2500)) + " y = Ceil (v2500)"
    assert apply(rule_text(UNARY, "t = Ceil (x)  y = Ceil (t)", "y = Ceil (x)"), on_matrix(chain))[1] == 2501


def test_a_condition_sees_the_match():
    (rule,) = onnxc.parse_rules(rule_text("(x, s) => (y)", "y = Gemm <alpha: float = @a> (x, s)", "y = acme.G (x, s)"))
    body = "k = Constant <value = float[1,4] {1, 2, 3, 4}> ()  y = Gemm <alpha = 2.0> (v, k)"
    text, seen = model_text(body, "float[N,1] v"), []
    assert apply(rule.when(seen.append), text)[1:] == (0, "its condition does not hold")
    x, s = seen[0].values["x"], seen[0].values["s"]
    assert (x.name, x.element_type, x.shape, x.is_constant, x.elements()) == ("v", "float", (None, 1), False, None)
    assert (s.is_constant, s.elements(), seen[0].attributes) == (True, [1, 2, 3, 4], {"a": 2.0})
    assert apply(rule.when(lambda match: match.values["s"].is_constant), text)[1] == 1
    with pytest.raises(KeyError, match="typo"):
        apply(rule.when(lambda match: match.values["typo"]), text)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (rule_text(UNARY, "y = Sin (x)", "t = Sin (x)  y = Sin (t)"), "the rule 'mine' loops"),
        (rule_text(UNARY, "t = Tan (x)  y = Sin (t)", "t = Tan (x) i = Identity (t) y = Sin (i)"), "'mine' loops"),
        (
            rule_text(UNARY, "y = Sin (x)", "y = Cos (x)", name="there")
            + rule_text(UNARY, "y = Cos (x)", "y = Sin (x)", name="back")
            + rule_text(UNARY, "y = Tan (x)", "y = Atan (x)", name="innocent"),
            "the rules 'back', 'there' loop",
        ),
        (rule_text(UNARY, "y = Sin (x)", "y = Shape (x)"), "the rule 'mine' is wrong here"),
    ],
)
def test_bad_rules_are_stopped_and_named(rules, message, tmp_path):
    (tmp_path / "r.onnxtxt").write_text(rules)
    (tmp_path / "in.onnxtxt").write_text(on_matrix("t = Tan (x)  y = Sin (t)"))
    done = run_onnxc("opt", "in.onnxtxt", "-o", "out.onnx", "--rules", "r.onnxtxt", cwd=tmp_path, status=1)
    assert message in done.stderr
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("", "there is no rule"),
        (DENSE.splitlines()[0], 'in the domain "replacement"'),
        (DENSE + DENSE, "is defined twice"),
        (rule_text(UNARY, "y = Rellu (x)", "y = Relu (x)"), "no operator 'Rellu'"),
        (rule_text(UNARY, "y = Relu (x)", "y = other.Relu (x)"), "'other' is not in the function's opset_import"),
        (rule_text(UNARY, "y = Relu (x)", "y = Elu <alpha: float = @a> (x)"), "gives no value to @a"),
        (rule_text(UNARY, "t = Sin (x)  y = Cos (x)", "y = Relu (x)"), "must lead to its last node"),
        (rule_text("(x, z) => (y)", "y = Cos (x)", "y = Sin (z)"), "never reads its input 'z'"),
        (DENSE.replace("(x, w, b) => (y) { y = acme", "(x, w, b, c) => (y) { y = acme"), "must have 3 inputs"),
    ],
)
def test_malformed_rules_are_refused(rules, message):
    with pytest.raises(onnxc.Error, match=message):
        onnxc.parse_rules(rules)


def test_names_must_differ():
    with pytest.raises(onnxc.UsageError, match="two rules are named 'mine'"):
        apply(onnxc.parse_rules(DENSE) * 2, model_text(DENSE_BODY))
