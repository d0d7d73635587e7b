"""Element types and whole types, and the other spellings that are taken for them."""

from __future__ import annotations

import enum
import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from .._errors import UsageError
from .._native import builder as native

Dim: TypeAlias = SupportsIndex | str | None


class DType(enum.IntEnum):
    """An element type, equal to its number in `onnx.TensorProto`. `FLOAT["N", 3]` is a Type, `FLOAT[...]` any rank."""

    FLOAT = 1
    UINT8 = 2
    INT8 = 3
    UINT16 = 4
    INT16 = 5
    INT32 = 6
    INT64 = 7
    STRING = 8
    BOOL = 9
    FLOAT16 = 10
    DOUBLE = 11
    UINT32 = 12
    UINT64 = 13
    COMPLEX64 = 14
    COMPLEX128 = 15
    BFLOAT16 = 16
    FLOAT8E4M3FN = 17
    FLOAT8E4M3FNUZ = 18
    FLOAT8E5M2 = 19
    FLOAT8E5M2FNUZ = 20
    UINT4 = 21
    INT4 = 22
    FLOAT4E2M1 = 23
    FLOAT8E8M0 = 24
    UINT2 = 25
    INT2 = 26
    FLOAT6E2M3 = 27
    FLOAT6E3M2 = 28

    def __getitem__(self, shape: Dim | Sequence[Dim] | EllipsisType) -> Type:
        if shape is ...:
            return Type(f"{self.name.lower()}[]")
        dims = shape if isinstance(shape, Sequence) and not isinstance(shape, str) else [shape]
        plain: list[tuple[int | None, str]] = [
            (None, dim or "") if dim is None or isinstance(dim, str) else (operator.index(dim), "") for dim in dims
        ]
        return Type(native.Type.tensor(self, plain))

    __iter__ = None  # Or __getitem__ would make it an endless sequence.


class Type:
    """A tensor's element type and shape, or a sequence, map or optional: `Type("seq(float[N,3])")`."""

    def __init__(self, spelling: TypeLike | native.Type) -> None:
        self._native = spelling if isinstance(spelling, native.Type) else native_type(spelling)

    @property
    def dtype(self) -> DType | None:
        """None unless this is a tensor."""
        return DType(number) if (number := self._native.dtype()) else None

    @property
    def shape(self) -> tuple[int | str | None, ...] | None:
        """Sizes, names or formulas, and None for an unknown size. None if the rank is unknown."""
        dims = self._native.shape()
        return None if dims is None else tuple(name or size for size, name in dims)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return self._native.to_string()

    def __repr__(self) -> str:
        return f"Type({str(self)!r})"


DTypeLike: TypeAlias = int | np.dtype[Any] | type
TypeLike: TypeAlias = Type | str | DTypeLike

_NUMPY_NAMES = {
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "float4_e2m1fn": "FLOAT4E2M1",
    "float6_e2m3fn": "FLOAT6E2M3",
    "float6_e3m2fn": "FLOAT6E3M2",
    "float8_e8m0fnu": "FLOAT8E8M0",
}


def to_dtype(spelling: DTypeLike) -> DType:
    try:
        if isinstance(spelling, int):
            return DType(spelling)
        dtype = np.dtype(spelling)
        name = "STRING" if dtype.kind in "OSUT" else _NUMPY_NAMES.get(dtype.name, dtype.name.upper().replace("_", ""))
        return DType[name]
    except (KeyError, TypeError, ValueError):
        raise UsageError(f"{spelling!r} is not an element type of ONNX") from None


def native_type(spelling: TypeLike) -> native.Type:
    """An element type alone is a scalar. The types of ONNX Script are taken too."""
    if isinstance(spelling, Type):
        return spelling._native
    if isinstance(spelling, str):
        return native.Type(spelling)
    if to_proto := getattr(spelling, "to_type_proto", None):
        return native.Type.from_proto(to_proto().SerializeToString())
    return native.Type.tensor(to_dtype(spelling), [])
