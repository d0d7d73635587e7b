"""Runs models on ONNX Runtime, with its own optimizer off, and compares what they compute."""

import numpy as np
import onnx
import onnxruntime

from support.models import as_proto

RELATIVE_ERROR = {2: 1e-2, 4: 1e-4, 8: 1e-9}  # By the bytes in a float.


def open_session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(as_proto(model).SerializeToString(), options, ["CPUExecutionProvider"])


def run_model(model, feeds):
    """For each feed, the outputs by name."""
    session = open_session(model)
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(None, feed), strict=True)) for feed in feeds]


def random_feed(model, given=None, seed=0):
    """Inputs for a model. `given` holds sizes by dimension name (2 by default) and values by input name."""
    graph, given, random = as_proto(model).graph, given or {}, np.random.default_rng(seed)
    optional = {weight.name for weight in graph.initializer} - set(given)
    feed = {}
    for value in (value for value in graph.input if value.name not in optional):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if value.name in given:
            content = given[value.name]
        else:
            dims = value.type.tensor_type.shape.dim
            shape = [dim.dim_value if dim.HasField("dim_value") else given.get(dim.dim_param, 2) for dim in dims]
            content = random.normal(size=shape) if dtype.kind == "f" else random.integers(2, size=shape)
        feed[value.name] = np.array(content, dtype)
    return feed


def assert_same_values(expected, actual, mode="close", label="result"):
    """Compare arrays, or lists or dicts of them. `mode` is "close", "exact" (signs of zeros too) or "shapes"."""
    if isinstance(expected, dict):
        assert expected.keys() == actual.keys(), label
        for key in expected:
            assert_same_values(expected[key], actual[key], mode, f"{label}[{key!r}]")
    elif isinstance(expected, list):
        assert len(expected) == len(actual), label
        assert_same_values(dict(enumerate(expected)), dict(enumerate(actual)), mode, label)
    elif expected is None or actual is None:
        assert expected is actual, label
    elif isinstance(expected, float):  # Out of a map, which holds single precision.
        _assert_same_array(np.array(expected, np.float32), np.array(actual, np.float32), mode, label)
    else:
        _assert_same_array(np.asarray(expected), np.asarray(actual), mode, label)


def _assert_same_array(expected, actual, mode, label):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    if mode == "shapes":
        return
    if mode == "close" and expected.dtype.kind == "f":
        error = RELATIVE_ERROR[expected.itemsize]
        largest = float(np.max(np.abs(expected), where=np.isfinite(expected), initial=0))
        np.testing.assert_allclose(actual, expected, rtol=error, atol=error * largest, err_msg=label)
        return
    np.testing.assert_array_equal(actual, expected, err_msg=label)
    if expected.dtype.kind == "f":
        assert not np.any((np.signbit(actual) != np.signbit(expected)) & (expected == 0)), f"{label}: sign of a zero"


def assert_same_results(original, changed, feeds=None, mode="close"):
    """Both models compute the same on `feeds`, or on one random input."""
    feeds = feeds or [random_feed(original)]
    assert_same_values(run_model(original, feeds), run_model(changed, feeds), mode)
