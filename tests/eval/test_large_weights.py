"""Results large enough to be computed in blocks, on several threads, while the model is saved."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxc
from support.runtime import open_session


def weights(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).uniform(-100, 100, shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int64)


def chain(first, *steps):
    """Each step is an operator, its other operands and its attributes."""
    tensors, nodes = [numpy_helper.from_array(first, "v0")], []
    for number, (op, operands, attributes) in enumerate(steps):
        names = [f"w{number}_{i}" for i in range(len(operands))]
        tensors += map(numpy_helper.from_array, operands, names)
        nodes.append(helper.make_node(op, [f"v{number}", *names], [f"v{number + 1}"], **attributes))
    graph = helper.make_graph(nodes, "g", [], [onnx.ValueInfoProto(name=f"v{len(steps)}")], tensors)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def transpose(*perm):
    return "Transpose", [], {"perm": perm}


# Prime sizes, so that no block or tile ends with a row.
CASES = {
    "matrix": lambda: chain(weights(1031, 1301), transpose(1, 0)),
    "narrow matrix": lambda: chain(weights(100_003, 3, dtype=np.float64), transpose(1, 0)),
    "bytes": lambda: chain(weights(521, 1301, dtype=np.int8), transpose(1, 0)),
    "filters": lambda: chain(weights(3, 5, 131, 257, dtype=np.float16), transpose(3, 2, 0, 1)),
    "whole rows move": lambda: chain(weights(131, 67, 37), transpose(1, 0, 2)),
    "backwards": lambda: chain(weights(701, 907), ("Slice", [ints(-1, 5), ints(0, 900), ints(0, 1), ints(-1, 2)], {})),
    "scaled rows": lambda: chain(weights(1031, 1301), ("Mul", [weights(1031, 1)], {})),
    "scaled columns": lambda: chain(
        weights(67, 1031, 5, dtype=np.float16), ("Mul", [weights(67, 1, 5, dtype=np.float16)], {})
    ),
    "narrowed": lambda: chain(weights(1031, 1301), ("Cast", [], {"to": onnx.TensorProto.FLOAT16})),
    "truncated": lambda: chain(weights(521, 523), ("Cast", [], {"to": onnx.TensorProto.INT16})),
    "integers": lambda: chain(weights(521, 523, dtype=np.int32), ("Sub", [weights(523, dtype=np.int32)], {})),
    "long chain": lambda: chain(weights(307, 521), *[transpose(1, 0), ("Neg", [], {}), ("Add", [weights(1)], {})] * 3),
}


@pytest.mark.parametrize("name", CASES)
def test_saved_bytes_are_those_that_the_runtime_computes(tmp_path, name):
    model = CASES[name]()
    (expected,) = open_session(model).run(None, {})
    result = onnxc.optimize(model.SerializeToString(), only=["fold-constants"])
    result.save(tmp_path / "m.onnx", external_data=True)
    for saved in (onnx.load(tmp_path / "m.onnx"), result.to_proto()):
        (folded,) = saved.graph.initializer
        assert numpy_helper.to_array(folded).shape == expected.shape
        assert numpy_helper.to_array(folded).tobytes() == expected.tobytes()


def test_packed_results_are_whole_across_blocks():
    values = (weights(1031, 1301, dtype=np.int8) % 15 - 7).astype(np.int8)
    model = chain(values, ("Cast", [], {"to": onnx.TensorProto.INT4}))
    (folded,) = onnxc.optimize(model, only=["fold-constants"]).graph.initializer
    assert folded.data_type == onnx.TensorProto.INT4
    np.testing.assert_array_equal(numpy_helper.to_array(folded).astype(np.int8), values)


def test_one_undefined_element_in_a_late_block_stops_the_fold():
    divisors = np.ones(500_000, np.int32)
    divisors[-2] = 0
    model = chain(weights(500_000, dtype=np.int32), ("Div", [divisors], {}))
    # The Identity hides the zero from a runtime that would refuse to load it.
    assert [node.op_type for node in onnxc.optimize(model, only=["fold-constants"]).graph.node] == ["Identity", "Div"]
