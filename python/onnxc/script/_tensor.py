"""The values of eager mode, and Python's operators on them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _native
from .._arrays import dtype_of, from_array, to_array
from ._errors import ScriptError, script_errors
from ._messages import message_kind
from ._runtime import run_model
from .onnx_types import TensorType


def is_array(value: object) -> bool:
    # Whoever holds an array has imported NumPy already.
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray | numpy.generic)


def _native_tensor(array: Any) -> _native.ScriptTensor:
    return array if isinstance(array, _native.ScriptTensor) else _native.ScriptTensor.from_view(from_array(array))


def _operator(symbol: str, reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    def method(self: Tensor, other: Any) -> Any:
        return operate("binary", symbol, [other, self] if reflected else [self, other])

    return method


def _unary(symbol: str) -> Callable[[Tensor], Tensor]:
    def method(self: Tensor) -> Any:
        return operate("unary", symbol, [self])

    return method


class Tensor:
    """An immutable tensor whose operators are those of a script. It holds a copy of the array that it is made from."""

    __array_priority__ = 100  # So that `array + tensor` is ours too.

    def __init__(self, array: Any) -> None:
        self._native = _native_tensor(array)

    @property
    def value(self) -> Any:
        """The elements, as a new NumPy array."""
        return to_array(self._native.view()).copy()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.dims())

    @property
    def dtype(self) -> Any:
        return dtype_of(self._native.elem())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.value if dtype is None else self.value.astype(dtype)

    def __repr__(self) -> str:
        return f"Tensor({self.value!r})"

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def _item(self) -> Any:
        array = self.value
        if array.size != 1:
            raise ScriptError(f"a tensor of one element is needed here, but this one has the shape {list(array.shape)}")
        return array.item()

    def __bool__(self) -> bool:
        return bool(self._item())

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"an integer is needed here, not {self.dtype}")
        return int(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length and cannot be iterated")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        return indexed("subscript", self, index)

    def __eq__(self, other: object) -> Any:
        return other is not None and operate("binary", "==", [self, other])

    def __ne__(self, other: object) -> Any:
        return other is None or operate("binary", "!=", [self, other])

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reflected=True)
    __pow__, __rpow__ = _operator("**"), _operator("**", reflected=True)
    __matmul__, __rmatmul__ = _operator("@"), _operator("@", reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", reflected=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __neg__, __pos__, __invert__, __abs__ = _unary("-"), _unary("+"), _unary("~"), _unary("abs")


class TensorSequence(list[Tensor]):
    """A sequence, which knows its element type even when it is empty."""

    def __init__(self, items: Sequence[Any], elem: int) -> None:
        super().__init__(item if isinstance(item, Tensor) else Tensor(item) for item in items)
        self.elem = self[0]._native.elem() if self else elem

    def native_type(self) -> _native.ScriptType:
        return _native.ScriptType.container("sequence", _native.ScriptType.tensor(self.elem, None), 0)


def _is_scalar(value: object) -> bool:
    return isinstance(value, int | float | str | bytes) or (is_array(value) and not hasattr(value, "__len__"))


def _scalar(value: Any) -> object:
    if isinstance(value, str | bytes):
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
    return value.item() if is_array(value) else value


def to_constant(value: Any, *, keeps_dtype: bool = False) -> object:
    """In the form that the library takes. A NumPy scalar of a literal's own type is a literal, unless `keeps_dtype`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Tensor):
        return value._native
    if is_array(value):
        is_literal = (
            not keeps_dtype and _is_scalar(value) and value.dtype.name in ("bool", "int64", "float32", "float64")
        )
        return _scalar(value) if is_literal or isinstance(value, str | bytes) else _native_tensor(value)
    if _is_scalar(value):
        return _scalar(value)
    if isinstance(value, type) and issubclass(value, TensorType):
        return value._native_type()
    if isinstance(value, _native.ScriptType | _native.ScriptAttribute):
        return value
    readers = {
        "TensorProto": _native.ScriptTensor,
        "TypeProto": _native.ScriptType,
        "AttributeProto": _native.ScriptAttribute,
    }
    if reader := readers.get(message_kind(value)):
        return reader.from_message(value.SerializeToString())  # type: ignore[attr-defined]
    if not isinstance(value, Sequence):
        raise ScriptError(
            f"a {type(value).__name__} is not a value of a script; use a number, a string, a list or an array"
        )
    if not all(_is_scalar(item) for item in value):
        raise ScriptError("a list can hold only single numbers or strings; for anything else use np.array")
    return [_scalar(item) for item in value]


def from_constant(constant: object) -> Any:
    return Tensor(constant) if isinstance(constant, _native.ScriptTensor) else constant


def vector(items: Sequence[Any]) -> Any:
    """A list that holds a tensor is a tensor."""
    return list(items) if all(_is_scalar(item) for item in items) else operate("list", "", items)


def to_operand(value: Any, *, keeps_dtype: bool = False) -> object:
    if isinstance(value, TensorSequence):
        return value.native_type()
    return to_constant(vector(value) if isinstance(value, list | tuple) else value, keeps_dtype=keeps_dtype)


def results_of(answer: Any, given: Sequence[Any], operands: list[object]) -> list[Any]:
    """The results of a step that the library has run, or has made a model for."""
    if isinstance(answer, list):
        return [from_constant(result) for result in answer]
    model, fed, is_literal = answer
    inputs = [plain(given[i] if isinstance(given[i], TensorSequence) else from_constant(operands[i])) for i in fed]
    outputs = run_model(model, inputs)
    if is_literal:
        return [output.tolist() for output in outputs]
    # An empty sequence has the type of what it was made from.
    first = (
        from_constant(operands[0]) if operands and not isinstance(given[0], TensorSequence) else next(iter(given), None)
    )
    elem = first._native.elem() if isinstance(first, Tensor) else getattr(first, "elem", 1)
    return [_from_runtime(output, elem) for output in outputs]


def _from_runtime(output: Any, elem: int) -> Any:
    if is_array(output):
        return Tensor(output)
    return TensorSequence(output, elem) if isinstance(output, list) and all(map(is_array, output)) else output


def operate(action: str, detail: str, given: Sequence[Any]) -> Any:
    with script_errors():
        operands = [to_operand(value) for value in given]
        return results_of(_native.eager_operation(action, detail, operands), given, operands)[0]


def indexed(action: str, data: Any, index: Any, *replacement: Any) -> Any:
    layout, operands = "", [data]
    for item in index if isinstance(index, tuple) else (index,):
        layout += ":" if isinstance(item, slice) else "." if item is ... else "i"
        operands += [item.start, item.stop, item.step] if isinstance(item, slice) else [] if item is ... else [item]
    return operate(action, layout, [*operands, *replacement])


def as_tensor(value: Any, elem: int = 0) -> Any:
    """A literal takes the type `elem`, or its own for 0. Whatever has a type, or is None, stays as it is."""
    if value is None or isinstance(value, Tensor | TensorSequence):
        return value
    return Tensor(value) if is_array(value) else operate("cast", str(elem), [value])


def plain(value: Any) -> Any:
    """Arrays in place of tensors."""
    if isinstance(value, TensorSequence):
        return [item.value for item in value]
    return value.value if isinstance(value, Tensor) else value
