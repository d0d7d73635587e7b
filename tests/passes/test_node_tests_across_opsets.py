"""Each official node test, converted or expanded, gives its expected outputs or is refused."""

import random

from opset_sweep import OPSETS, Sweep, operators, with_constant_operands

import onnxc
from support.node_tests import node_tests


def standard_tests():
    return [test for test in node_tests() if operators(test.model)]


def test_conversion_is_right_or_refused(long_run):
    tests = standard_tests()
    if not long_run:
        tests = random.Random(0).sample([test for test in tests if "_expanded" not in test.name], 150)
    sweep = Sweep()
    for test in tests:
        sweep.across_opsets(test, OPSETS)
        if "_expanded" not in test.name and (variant := with_constant_operands(test)):
            sweep.across_opsets(variant, OPSETS)
    print(dict(sweep.counts))
    assert not sweep.faults, "\n".join(sweep.faults)
    assert sweep.counts["refused"] < sweep.counts.total() / 3


def test_each_expansion_passes_its_node_tests(long_run):
    by_operator = {op: [] for op in onnxc.expandable_operators()}
    for test in (test for test in node_tests() if "_expanded" not in test.name):
        for op in operators(test.model) & by_operator.keys():
            by_operator[op].append(test)
    sweep = Sweep()
    for op, tests in by_operator.items():
        assert tests, op
        for test in tests if long_run else random.Random(0).sample(tests, min(len(tests), 6)):
            # The oldest tests come from opsets that lack what their expansions need.
            opset = max(onnxc.load(test.serialized).opset(), 18)
            # A type that ONNX Runtime lacks is refused for it, and is then judged by the reference.
            result = sweep.convert(test, opset=opset, expand=op) or sweep.convert(
                test, opset=opset, expand=op, target="onnx"
            )
            assert result is not None, f"{test.name} was refused"
            assert op not in operators(result.to_proto())
    print(dict(sweep.counts))
    assert not sweep.faults, "\n".join(sweep.faults)
