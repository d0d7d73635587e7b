"""Types for annotations: `FLOAT` is a scalar, `FLOAT[...]` has any rank, and `FLOAT[2, "N", None]` three axes."""

from __future__ import annotations

import functools as _functools
import operator as _operator
import typing as _typing

from .. import _native
from . import _messages

if _typing.TYPE_CHECKING:
    import onnx


class TensorType:
    """The base of the types. They are only annotations, and have no instances."""

    dtype: _typing.ClassVar[int]
    """The element type's number in ONNX."""
    shape: _typing.ClassVar[_typing.Any] = None
    """None for a scalar, `...` for any rank, or else the dimensions."""

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__} is a type to annotate with; to convert a tensor, use op.Cast")

    def __class_getitem__(cls, shape: object) -> type[TensorType]:
        if cls.shape is not None:
            raise TypeError(f"{cls.__name__} has a shape already")
        dims = shape if isinstance(shape, tuple) else (shape,)
        return _shaped(_typing.cast(type, cls), ... if dims == (...,) else tuple(_dimension(dim) for dim in dims))

    @classmethod
    def to_type_proto(cls) -> onnx.TypeProto:
        return _typing.cast("onnx.TypeProto", _messages.message("TypeProto", cls._native_type().message()))

    @classmethod
    def _native_type(cls) -> _native.ScriptType:
        return _native.ScriptType.tensor(cls.dtype, None if cls.shape is ... else cls.shape or ())


def _dimension(dim: _typing.Any) -> int | str | None:
    if dim is None or isinstance(dim, str):
        return dim
    if not hasattr(dim, "__index__"):
        raise TypeError(f"a dimension is an int, a str or None, not {dim!r}")
    return _operator.index(dim)


@_functools.cache
def _shaped(base: _typing.Any, shape: _typing.Any) -> type[TensorType]:
    text = "..." if shape is ... else ", ".join(map(repr, shape))
    return type(f"{base.__name__}[{text}]", (base,), {"shape": shape})


class FLOAT(TensorType):
    dtype = 1


class UINT8(TensorType):
    dtype = 2


class INT8(TensorType):
    dtype = 3


class UINT16(TensorType):
    dtype = 4


class INT16(TensorType):
    dtype = 5


class INT32(TensorType):
    dtype = 6


class INT64(TensorType):
    dtype = 7


class STRING(TensorType):
    dtype = 8


class BOOL(TensorType):
    dtype = 9


class FLOAT16(TensorType):
    dtype = 10


class DOUBLE(TensorType):
    dtype = 11


class UINT32(TensorType):
    dtype = 12


class UINT64(TensorType):
    dtype = 13


class COMPLEX64(TensorType):
    dtype = 14


class COMPLEX128(TensorType):
    dtype = 15


class BFLOAT16(TensorType):
    dtype = 16


class FLOAT8E4M3FN(TensorType):
    dtype = 17


class FLOAT8E4M3FNUZ(TensorType):
    dtype = 18


class FLOAT8E5M2(TensorType):
    dtype = 19


class FLOAT8E5M2FNUZ(TensorType):
    dtype = 20


class UINT4(TensorType):
    dtype = 21


class INT4(TensorType):
    dtype = 22


class FLOAT4E2M1(TensorType):
    dtype = 23


class FLOAT8E8M0(TensorType):
    dtype = 24


class UINT2(TensorType):
    dtype = 25


class INT2(TensorType):
    dtype = 26


class FLOAT6E2M3(TensorType):
    dtype = 27


class FLOAT6E3M2(TensorType):
    dtype = 28
