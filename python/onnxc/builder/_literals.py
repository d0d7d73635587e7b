"""Turns numbers, text, arrays and types into arguments of the native builder."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from .._arrays import PACKED_TYPES
from .._errors import UsageError
from .._native import builder as native
from ._types import DType, Type, native_type, to_dtype

Array: TypeAlias = "np.ndarray[Any, Any]"


def literal_arg(given: Any) -> native.Arg | None:
    """None for a list, a function or any other kind of object."""
    if given is None:
        return native.Arg()
    if isinstance(given, np.generic):
        given = given.item()
    if isinstance(given, int | float | str | bytes):
        return _literal(given)
    if isinstance(given, np.ndarray):
        return _tensor(given)
    if isinstance(given, Type) or hasattr(given, "to_type_proto"):
        return native.Arg(native_type(given))
    if isinstance(given, np.dtype | type):
        return native.Arg.integer(int(to_dtype(given)))
    if type(given).__name__ == "TensorProto":
        return native.Arg.proto_tensor(given.SerializeToString())
    return None


def _literal(given: int | float | str | bytes) -> native.Arg:
    if isinstance(given, bool):
        return native.Arg.boolean(given)
    if isinstance(given, float):
        return native.Arg.real(given)
    if not isinstance(given, int):
        return native.Arg(_text(given))
    if not -(2**63) <= given < 2**63:
        raise UsageError(f"{given} does not fit int64; pass it as a float or in an array")
    return native.Arg.integer(int(given))


def _text(given: object) -> str:
    if not isinstance(given, str | bytes):
        raise TypeError(f"an array of objects must hold strings, not {type(given).__name__}")
    return str(given) if isinstance(given, str) else given.decode(errors="surrogateescape")


def _tensor(array: Array) -> native.Arg:
    dtype, shape = to_dtype(array.dtype), list(array.shape)
    if dtype == DType.STRING:
        return native.Arg.string_tensor(shape, [_text(item) for item in array.ravel().tolist()])
    if dtype in PACKED_TYPES:
        return native.Arg.real_tensor(dtype, shape, array.astype(np.float64).ravel().tolist())
    return native.Arg.raw_tensor(dtype, shape, (array.byteswap() if array.dtype.byteorder == ">" else array).tobytes())
