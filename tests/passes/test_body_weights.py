"""Where `opt` leaves the constants that bodies read."""

import pytest
from onnx import helper

import onnxc
from support.models import all_graphs, as_proto
from support.runtime import assert_same_results, random_feed


def branching(then_nodes, else_nodes, size=20, dtype="float"):
    values = ", ".join(map(str, range(size)))
    return as_proto(f"""<ir_version: 8, opset_import: ["" : 17]>
    g (bool c, {dtype}[{size}] x) => ({dtype}[{size}] y) <{dtype}[{size}] w = {{{values}}}> {{
      y = If (c) <then_branch = a () => ({dtype}[{size}] p) {{ {then_nodes} }},
                  else_branch = b () => ({dtype}[{size}] q) {{ {else_nodes} }}>
    }}""")


def homes(model):
    return [graph.name for graph in all_graphs(as_proto(model)) for tensor in graph.initializer if tensor.name == "w"]


ONE_READER = ("p = Mul (x, w)", "q = Abs (x)")


@pytest.mark.parametrize(
    ("original", "home"),
    [
        pytest.param(branching(*ONE_READER), "a", id="one branch reads it"),
        pytest.param(branching("p = Mul (x, w)", "q = Sub (w, x)"), "g", id="both read it"),
        pytest.param(branching(*ONE_READER, size=4), "g", id="it may hold scales"),
        pytest.param(branching(*ONE_READER, dtype="int64"), "g", id="it may hold sizes"),
    ],
)
def test_a_weight_moves_into_the_only_body_that_reads_it(original, home):
    result = as_proto(onnxc.optimize(original))
    assert homes(result) == [home]
    assert_same_results(original, result, [random_feed(original, {"c": flag}) for flag in (True, False)])
    assert as_proto(onnxc.optimize(result)) == result


def test_a_weight_that_a_caller_may_override_stays():
    original = branching(*ONE_READER)
    original.graph.input.append(helper.make_tensor_value_info("w", original.graph.initializer[0].data_type, [20]))
    assert homes(onnxc.optimize(original)) == ["g"]


def test_a_kept_weight_stays():
    assert homes(onnxc.optimize(branching(*ONE_READER), keep=["w"])) == ["g"]
