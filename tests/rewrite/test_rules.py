"""Each rule fires on its example and not on the near misses, and all of them keep every promise of `opt`."""

import random
import runpy

import onnx
import pytest

import onnxc
from random_models.case import Case
from random_models.check import PASSED, check
from random_models.feeds import make_feeds
from support.paths import ROOT
from support.rule_examples import rule_examples


@pytest.mark.parametrize("name", rule_examples())
def test_example(name):
    rule, text, fires, options = rule_examples()[name]
    model = onnx.parser.parse_model(text)
    verdict = check(Case(model, make_feeds(random.Random(0), model, nonempty=False), options))
    assert verdict.kind == PASSED, verdict.detail
    assert (rule in verdict.fired) == fires, verdict.fired


def test_every_rule_has_an_example_and_a_near_miss():
    covered = {(example.rule, example.fires) for example in rule_examples().values()}
    assert {(rule.name, fires) for rule in onnxc.rules() for fires in (True, False)} - covered == set()


def test_the_page_of_rules_is_current():
    page = runpy.run_path(str(ROOT / "tools" / "generate_rules_page.py"))["page"]()
    assert page == (ROOT / "docs" / "rules.md").read_text("utf-8"), "run tools/generate_rules_page.py"
