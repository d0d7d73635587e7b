"""A subset of Python that compiles to ONNX. Programs for onnxscript need only their imports changed."""

from typing import TYPE_CHECKING

from . import onnx_opset, onnx_types, values
from ._errors import ScriptError
from ._function import OnnxFunction, export_onnx_lib, graph, script
from ._tensor import Tensor
from ._weights import load_weights, to_source
from .onnx_types import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    COMPLEX128,
    DOUBLE,
    FLOAT,
    FLOAT4E2M1,
    FLOAT6E2M3,
    FLOAT6E3M2,
    FLOAT8E4M3FN,
    FLOAT8E4M3FNUZ,
    FLOAT8E5M2,
    FLOAT8E5M2FNUZ,
    FLOAT8E8M0,
    FLOAT16,
    INT2,
    INT4,
    INT8,
    INT16,
    INT32,
    INT64,
    STRING,
    UINT2,
    UINT4,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    TensorType,
)
from .values import Opset

__all__ = [
    "BFLOAT16",
    "BOOL",
    "COMPLEX64",
    "COMPLEX128",
    "DOUBLE",
    "FLOAT",
    "FLOAT4E2M1",
    "FLOAT6E2M3",
    "FLOAT6E3M2",
    "FLOAT8E4M3FN",
    "FLOAT8E4M3FNUZ",
    "FLOAT8E5M2",
    "FLOAT8E5M2FNUZ",
    "FLOAT8E8M0",
    "FLOAT16",
    "INT2",
    "INT4",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "STRING",
    "UINT2",
    "UINT4",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "OnnxFunction",
    "Opset",
    "ScriptError",
    "Tensor",
    "TensorType",
    "export_onnx_lib",
    "graph",
    "load_weights",
    "onnx_opset",
    "onnx_types",
    "script",
    "to_source",
    "values",
]

if TYPE_CHECKING:

    def __getattr__(name: str) -> Opset: ...

else:
    globals().update({name: getattr(onnx_opset, name) for name in onnx_opset.__all__})
    __all__ += onnx_opset.__all__
