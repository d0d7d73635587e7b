"""The folding kernels against the official node tests, whose inputs are made constants."""

import functools
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import onnxc
from support.models import census
from support.node_tests import node_tests

LEFT_ON_PURPOSE = {
    "training": "it draws random numbers or updates statistics",
    r"cast(like)?_FLOAT(16)?_to_U?INT[24]": "the inputs do not fit the type",
    "pool_.*(_ceil|dilations_same|ref_impl_large)|scales_.*align_corners": "runtimes disagree",
    "resize_downsample_sizes_nearest_not_smaller": "ONNX Runtime may copy an axis that keeps its length",
    "negative_pads|zero_input|with_argmax|maxpool_2d_uint8|scatter.*_mean": "the kernel lacks this form",
    "^test_tile$": "the result is much larger than the operands",
}


def with_constant_inputs(case):
    model = case.model
    model.ir_version = max(model.ir_version, 4)
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in case.feeds.items())
    del model.graph.input[:]
    # The optimizer leaves opsets before 7 alone. A test has the opset of its operator's last change.
    for entry in model.opset_import:
        if entry.domain == "":
            entry.version = max(entry.version, 7)
    return model


def folded_outputs(model):
    """The outputs as arrays, or None if something is left to compute."""
    graph = onnxc.optimize(model, only=["fold-constants"]).graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type != "Identity":
            return None
        values[node.output[0]] = values[node.input[0]]
    return [values[output.name] for output in graph.output]


def matches(actual, expected, case):
    """As the official runner judges, which allows bfloat16 two units in the last place."""
    if expected.dtype.kind in "OUS":
        return actual.tolist() == expected.tolist()
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if "float" not in expected.dtype.name:
        return np.array_equal(actual, expected)
    rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
    return np.allclose(actual.astype(np.float64), expected.astype(np.float64), rtol, case.atol, equal_nan=True)


def outcome_of(case):
    outputs = folded_outputs(with_constant_inputs(case))
    if outputs is None:
        return "left"
    if all(matches(*pair, case) for pair in zip(outputs, case.outputs, strict=True)):
        return "expected"
    # A function's body rounds after each node, but is given the outputs of the whole operator.
    if "_expanded" in case.name:
        stepwise = ReferenceEvaluator(case.model).run(None, case.feeds)
        if all(matches(*pair, case) for pair in zip(outputs, stepwise, strict=True)):
            return "as the reference runs the body"
    return "differs"


@functools.cache
def outcomes():
    """Of the tests whose inputs and outputs are all tensors."""
    cases = [case for case in node_tests() if all(isinstance(x, np.ndarray) for x in [*case.inputs, *case.outputs])]
    return [(case, outcome_of(case)) for case in cases]


def test_no_folded_result_is_wrong():
    print(Counter(outcome for _, outcome in outcomes()))
    differing = [case for case, outcome in outcomes() if outcome == "differs"]
    # The official outputs of this one are computed in float16 throughout. Our kernels round only their results.
    assert {case.name for case in differing} <= {"test_attention_4d_causal_fp16_expanded"}
    for case in differing:
        np.testing.assert_array_max_ulp(folded_outputs(with_constant_inputs(case))[0], case.outputs[0], maxulp=2)


def test_an_operator_with_a_kernel_is_left_only_for_a_known_reason():
    by_operator = defaultdict(list)
    for case, outcome in outcomes():
        nodes = case.model.graph.node
        if len(nodes) == 1:
            by_operator[nodes[0].op_type].append((case.name, outcome))
    covered = {op: results for op, results in by_operator.items() if any(found != "left" for _, found in results)}
    left = [name for results in covered.values() for name, found in results if found == "left"]
    print(f"{len(covered)} operators, {sum(map(len, covered.values()))} tests, {len(left)} left")
    assert len(covered) >= 140
    assert [name for name in left if not re.search("|".join(LEFT_ON_PURPOSE), name)] == []


@pytest.mark.parametrize(
    "body",
    [
        "<int64 a = {1}, int64 b = {0}> { y = Div (a, b) }",
        "<int64 a = {-9223372036854775808}, int64 b = {-1}> { y = Div (a, b) }",
        "<float a = {1e30}> { y = Cast <to = 7> (a) }",
        "<float a = {nan}> { y = Cast <to = 7> (a) }",
        "<int64[2] a = {1, 2}, int64 b = {2}> { y = Gather (a, b) }",
        "<int64 a = {10}, int64 b = {18}> { y = Pow (a, b) }",
    ],
)
def test_an_undefined_result_is_left_to_the_runtime(body):
    model = onnxc.parse(f'<ir_version: 10, opset_import: ["" : 21]> g () => (int64 y) {body}')
    operator = re.search(r"y = (\w+)", body)[1]
    assert census(onnxc.optimize(model, only=["fold-constants"], check=False))[operator] == 1
