"""Turns Python's objects into arguments of the native builder."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._arrays import PACKED_TYPES
from .._errors import UsageError
from .._native import builder as native
from . import _value
from ._types import DType, Type, native_type, to_dtype

if TYPE_CHECKING:
    from onnx import TensorProto

Array: TypeAlias = "np.ndarray[Any, Any]"
Input: TypeAlias = "_value.Value | float | str | bytes | np.generic | Array | TensorProto | Sequence[Input]"
Ints: TypeAlias = "Sequence[int] | Array"
Floats: TypeAlias = "Sequence[float] | Array"
Strings: TypeAlias = "Sequence[str] | Array"
Body: TypeAlias = "Callable[..., Input]"


def to_arg(given: object) -> native.Arg:
    if isinstance(given, _value.Value):
        return native.Arg(given._native)
    if given is None:
        return native.Arg()
    if isinstance(given, np.generic):
        given = given.item()
    if isinstance(given, int | float | str | bytes):
        return _literal(given)
    if isinstance(given, np.ndarray):
        return _tensor(given)
    if isinstance(given, Sequence):
        if given and all(type(item) is float for item in given):
            return native.Arg.reals(list(given))
        return native.Arg.items([to_arg(item) for item in given])
    return _other(given)


def to_args(positional: Sequence[object], named: Mapping[str, object]) -> list[native.Arg]:
    return [*map(to_arg, positional), *(to_arg(given).named(name) for name, given in named.items())]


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


def _other(given: Any) -> native.Arg:
    if isinstance(given, Type) or hasattr(given, "to_type_proto"):
        return native.Arg(native_type(given))
    if isinstance(given, np.dtype | type):
        return native.Arg.integer(int(to_dtype(given)))
    if type(given).__name__ == "TensorProto":
        return native.Arg.proto_tensor(given.SerializeToString())
    if callable(given):
        return to_body(given)
    raise TypeError(f"an object of type {type(given).__name__} cannot be an input or an attribute")


def is_several(returned: object) -> bool:
    """Whether a body returned several results. A list of literals is one."""
    holds_value = isinstance(returned, list) and any(isinstance(item, _value.Value) for item in returned)
    return holds_value or (isinstance(returned, tuple) and len(returned) > 0)


def _parameter_names(function: Callable[..., object]) -> list[str] | None:
    """Of the parameters that must be passed by position; None if it takes any number."""
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return None
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD and each.default is each.empty]


def to_body(function: Callable[..., Any]) -> native.Arg:
    def write(inputs: list[native.Value]) -> native.Arg:
        returned = function(*map(_value.Value, inputs))
        return native.Arg.items([to_arg(result) for result in (returned if is_several(returned) else [returned])])

    return native.Arg.body(write, _parameter_names(function))
