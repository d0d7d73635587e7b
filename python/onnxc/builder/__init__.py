"""Write a model in code. Each call checks and infers its node at once, and raises `onnxc.Error` if it is wrong.

>>> model = Builder(opset=18)
>>> x = model.input("x", FLOAT["N", 3])
>>> model.output("y", model.op.Softmax(x * 2, axis=1))
>>> model.build().save("model.onnx")
"""

from . import opsets
from ._builder import Builder
from ._function import local_function
from ._operators import Operators
from ._types import DType, Type
from ._value import Value

BOOL = DType.BOOL
STRING = DType.STRING
FLOAT = DType.FLOAT
DOUBLE = DType.DOUBLE
FLOAT16 = DType.FLOAT16
BFLOAT16 = DType.BFLOAT16
INT8 = DType.INT8
INT16 = DType.INT16
INT32 = DType.INT32
INT64 = DType.INT64
UINT8 = DType.UINT8
UINT16 = DType.UINT16
UINT32 = DType.UINT32
UINT64 = DType.UINT64

__all__ = [
    "BFLOAT16",
    "BOOL",
    "DOUBLE",
    "FLOAT",
    "FLOAT16",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "STRING",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "Builder",
    "DType",
    "Operators",
    "Type",
    "Value",
    "local_function",
    "opsets",
]
