"""Runs models on ONNX Runtime, and compares results."""

import functools

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper

from .graphs import graphs

OPSETS = range(6, 29)  # Those that ONNX Runtime loads. It has few kernels for 6, and none for most of what is older.
_LARGEST_SCALE = 64  # So that one huge element does not hide the errors of all others.
_TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-9}

ort.set_default_logger_severity(4)


@functools.cache
def _options(reuses_buffers):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.enable_mem_reuse = reuses_buffers
    return options


def run(encoded, feeds, *, reuses_buffers=True):
    """For each feed the outputs, or the error: ONNX Runtime's share no base class but Exception."""
    try:
        session = ort.InferenceSession(
            encoded, _options(reuses_buffers), providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:
        return [error] * len(feeds)
    results = []
    for feed in feeds:
        try:
            results.append(session.run(None, feed))
        except Exception as error:
            results.append(error)
    return results


def checker_error(encoded):
    try:
        onnx.checker.check_model(encoded, full_check=True)
    except (
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
        ValueError,
    ) as error:
        return str(error)
    return None


def inference_error(encoded):
    try:
        onnx.shape_inference.infer_shapes(encoded, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return str(error)
    return None


def type_of(result):
    """The loosest type that the checker accepts for an output with this value; None if it does not show one."""
    if isinstance(result, np.ndarray):
        return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(result.dtype), [None] * result.ndim)
    if isinstance(result, list) and result and isinstance(result[0], np.ndarray):
        return helper.make_sequence_type_proto(
            helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(result[0].dtype), None)
        )
    return None


def tensors(results):
    return [np.asarray(item) for result in results for item in (result if isinstance(result, list) else [result])]


def layouts(results):
    return [(array.dtype.name, array.shape) for array in tensors(results)]


def same_layout(a, b):
    return (a.dtype, a.shape) == (b.dtype, b.shape)


def coarsest_float(model):
    """A model that passes through a narrow type is only as precise as that type, whatever its outputs' is."""
    used = set()
    for graph in graphs(model.graph):
        used |= {value.type.tensor_type.elem_type for value in graph.input} | {t.data_type for t in graph.initializer}
        used |= {a.i if a.name == "to" else a.t.data_type for node in graph.node for a in node.attribute}
    return "float16" if onnx.TensorProto.FLOAT16 in used else "float32" if onnx.TensorProto.FLOAT in used else None


def differing(want, got, *, exact, precision=None):
    """Which elements differ, for two arrays of one type and shape. `precision` names a coarser type that was used."""
    if want.dtype.kind != "f":
        return np.asarray(want != got)
    both_nan = np.isnan(want) & np.isnan(got)
    if exact:
        return ~(both_nan | ((want == got) & (np.signbit(want) == np.signbit(got))))
    tolerance = max(_TOLERANCE[want.dtype.name], _TOLERANCE.get(precision, 0))
    want, got = want.astype(np.float64), got.astype(np.float64)
    scale = min(np.abs(want[np.isfinite(want)]).max(initial=0), _LARGEST_SCALE)
    return ~np.isclose(got, want, rtol=tolerance, atol=tolerance * scale, equal_nan=True)


def difference(want, got, *, exact, precision=None):
    """A description of the first difference between two lists of outputs, or None."""
    if layouts(want) != layouts(got):
        return f"shapes {layouts(got)}, not {layouts(want)}"
    for place, (a, b) in enumerate(zip(tensors(want), tensors(got), strict=True)):
        if a.tobytes() != b.tobytes() and (wrong := differing(a, b, exact=exact, precision=precision)).any():
            return f"output {place} holds {b[wrong][0]}, not {a[wrong][0]}"
    return None
