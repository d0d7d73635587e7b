"""Convert Explainable Boosting Machines, as trained by the interpret package, to ONNX."""

from . import sklearn
from ._convert import from_json, to_onnx
from ._pandas import get_dtype_from_pandas

__all__ = ["from_json", "get_dtype_from_pandas", "sklearn", "to_onnx"]
