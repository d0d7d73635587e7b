"""On the official node tests, inference is never wrong and never vaguer than that of the onnx package."""

import numpy as np
import onnx
import pytest

from shape.claims import inferred, input_sizes, objection
from support.node_tests import node_tests
from support.runtime import run_model

# ONNX Runtime and the standard give these different sizes, so neither is claimed.
DISPUTED = ["test_averagepool_1d_dilations_same_lower", "test_averagepool_1d_dilations_same_upper"]


def with_constant_inputs(test):
    """The model with its small inputs as initializers, as axes, sizes and shapes are in real models."""
    model, feeds = test.model, test.feeds
    for value in list(model.graph.input):
        array = feeds.get(value.name)
        if value.type.HasField("tensor_type") and isinstance(array, np.ndarray) and array.size <= 16:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
            model.graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)
    return model


def official(model):
    for output in model.graph.output:
        output.ClearField("type")
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def knowledge(kind):
    """The separate things that a TypeProto says."""
    which = kind.WhichOneof("value")
    if which in ("sequence_type", "optional_type"):
        return {which} | {(which, part) for part in knowledge(getattr(kind, which).elem_type)}
    if which != "tensor_type":
        return {which} - {None}
    tensor = kind.tensor_type
    parts = {f"axis {axis}" for axis, dim in enumerate(tensor.shape.dim) if dim.HasField("dim_value")}
    return parts | ({"type"} if tensor.elem_type else set()) | ({"rank"} if tensor.HasField("shape") else set())


def faults(test, model):
    sizes = input_sizes(test.model, test.feeds)
    ours, theirs = inferred(model).graph.output, official(model).graph.output
    for our, their, expected in zip(ours, theirs, test.outputs, strict=True):
        if fault := objection(our.type, expected, sizes):
            yield f"{test.name}: {our.name}: {fault}"
        missing = knowledge(their.type) - knowledge(our.type)
        if missing and test.name not in DISPUTED and not objection(their.type, expected, sizes):
            yield f"{test.name}: {our.name}: only official inference knows {missing}"


@pytest.mark.parametrize("prepare", [lambda test: test.model, with_constant_inputs], ids=["inputs", "constants"])
def test_outputs_are_right_and_as_precise_as_official_inference(prepare):
    assert len(node_tests()) > 1000
    assert [fault for test in node_tests() for fault in faults(test, prepare(test))] == []


@pytest.mark.parametrize("name", DISPUTED)
def test_the_disputed_sizes_are_still_disputed(name):
    (test,) = (test for test in node_tests() if test.name == name)
    assert run_model(test.model, [test.feeds])[0]["y"].shape != test.outputs[0].shape
