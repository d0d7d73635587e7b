"""Each rule fires on its example and not on the near misses, and all of them keep every promise of `opt`."""

import random
import runpy

import onnx
import pytest

import onnxc
from random_models.case import Case
from random_models.check import PASSED, check, run_onnxc
from random_models.feeds import make_feeds
from support.paths import ROOT
from support.rule_examples import rule_examples


@pytest.mark.parametrize("name", rule_examples())
def test_example(name):
    rule, text, fires, options, _ = rule_examples()[name]
    model = onnx.parser.parse_model(text)
    verdict = check(Case(model, make_feeds(random.Random(0), model, nonempty=False), options))
    # ONNX Runtime's pool drops a NaN, which the result of this rule keeps, as the reference does.
    assert verdict.kind == ("runtime is wrong" if fires and rule == "pool-before-gelu" else PASSED), verdict.detail
    assert (rule in verdict.fired) == fires, verdict.fired


# These change at most the sign of a zero, or the order of a sum that the runtime chooses anyway.
MAY_PRECEDE_A_STEP = {
    *("fuse-leaky-relu", "fuse-clips", "absorb-normalization-operands", "share-attention-heads"),
    *("fold-heads-into-attention", "remove-needless-rectifiers", "remove-unit-reductions", "fold-pads-into-windows"),
    *("fuse-gemm", "unflatten-products", "unflatten-batches", "multiply-vectors"),
    *("multiply-einsums", "unmerge-heads", "merge-projections", "merge-twin-branches"),
    *("gather-one-hots", "simplify-prelu", "expand-prelu", "flatten-rows"),
    "normalize-between-convolutions",  # It rounds before the last Conv of its example.
    "widen-half-scatters",  # The runtime computed it in float too.
}


@pytest.mark.parametrize("rule", [rule.name for rule in onnxc.rules() if not rule.exact])
def test_no_rule_rounds_before_a_step(rule):
    example = rule_examples()[f"{rule}-0"]
    model = onnx.parser.parse_model(example.text)
    for output in model.graph.output:
        model.graph.node.add(op_type="Cast", input=[output.name], output=[f"{output.name}_whole"])
        model.graph.node[-1].attribute.append(onnx.helper.make_attribute("to", onnx.TensorProto.INT32))
        output.name += "_whole"
    assert rule not in run_onnxc(model.SerializeToString(), example.options)[1] or rule in MAY_PRECEDE_A_STEP


def test_every_rule_has_an_example_and_a_near_miss():
    covered = {(example.rule, example.fires) for example in rule_examples().values()}
    assert {(rule.name, fires) for rule in onnxc.rules() for fires in (True, False)} - covered == set()


def test_the_page_of_rules_is_current():
    page = runpy.run_path(str(ROOT / "tools" / "generate_rules_page.py"))["page"]()
    assert page == (ROOT / "docs" / "rules.md").read_text("utf-8"), "run tools/generate_rules_page.py"
