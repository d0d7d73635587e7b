"""Runs the model of one eager step, when the library has no kernel for it."""

from __future__ import annotations

import functools
import os
from typing import Any

from .._optional import require
from ._errors import ScriptError


@functools.lru_cache(maxsize=256)
def _session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _run_reference(model: bytes, inputs: list[Any]) -> list[Any]:
    import onnx
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(onnx.ModelProto.FromString(model))
    return list(evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True))))


def run_model(model: bytes, inputs: list[Any]) -> list[Any]:
    """On ONNX Runtime, or on onnx's reference evaluator for the operators and types that the former lacks."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Its official builds send telemetry unless told not to.
    require("onnxruntime", "running this operator in eager mode")
    is_loaded = False
    try:
        session = _session(model)
        ports = [*session.get_inputs(), *session.get_outputs()]
        is_loaded = not any(
            word in port.type for port in ports for word in ("bfloat", "float8", "float4", "int4", "int2")
        )
        if is_loaded:
            return list(session.run(None, {port.name: given for port, given in zip(ports, inputs, strict=False)}))
        failure = "ONNX Runtime cannot exchange this element type with NumPy"
    except Exception as error:  # ONNX Runtime's errors share no base class.
        failure = str(error)
    if is_loaded:
        raise ScriptError(failure)
    try:
        return _run_reference(model, inputs)
    except Exception as error:
        raise ScriptError(failure) from error
