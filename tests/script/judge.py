"""Loads scripts, and holds their models and their eager runs against expected results."""

import itertools
import linecache
import textwrap
import types

import numpy as np
import onnx
import onnxruntime

TOLERANCE = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}
PRELUDE = "import math, numpy as np; from typing import *; from onnxc.script import *; op = opset18\n"
_numbers = itertools.count()


def load(source, name=None, **names):
    """The module that `source` makes. Its text is known to Python as a notebook cell's is."""
    name = name or f"/scripts/script_{next(_numbers)}.py"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    module = types.ModuleType("program")
    vars(module).update(names)
    exec(compile(source, name, "exec"), vars(module))
    return module


def program(text, **names):
    """Indented text, whose first line is line 2, with the usual imports."""
    return load(PRELUDE + textwrap.dedent(text).lstrip("\n"), **names)


def session_of(model, optimized=True):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def run(session, inputs):
    return session.run(None, {port.name: given for port, given in zip(session.get_inputs(), inputs, strict=True)})


def assert_equal(results, expected):
    results = results if isinstance(results, tuple | list) else [results]
    for result, wanted in zip(results, map(np.asarray, expected), strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        if tolerance := TOLERANCE.get(wanted.dtype.name):
            np.testing.assert_allclose(result, wanted, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(result, wanted)


def assert_trials(function, trials):
    """Each trial is the inputs and the expected outputs. Gives the model."""
    assert trials
    model = function.to_model_proto()
    session = session_of(model)
    for inputs, expected in trials:
        assert_equal(run(session, inputs), expected)
        copies = [given.copy() if given is not None else None for given in inputs]
        assert_equal(function(*copies), expected)
        np.testing.assert_equal(copies, list(inputs))
    return model
