"""Value, with Python's operators, and the arguments that may hold values: lists and bodies."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeAlias

import numpy as np

from .._native import builder as native
from ._literals import Array, literal_arg
from ._types import DType, Type, TypeLike, native_type

if TYPE_CHECKING:
    from onnx import TensorProto

    from ._builder import Builder

Input: TypeAlias = "Value | float | str | bytes | np.generic | Array | TensorProto | Sequence[Input]"

_SELECT, _SLICE, _ELLIPSIS = range(3)


def _binary(symbol: str) -> Callable[[Value, Input], Value]:
    return lambda a, b: Value(native.binary(symbol, to_arg(a), to_arg(b)))


def _reflected(symbol: str) -> Callable[[Value, Input], Value]:
    return lambda b, a: Value(native.binary(symbol, to_arg(a), to_arg(b)))


def _unary(symbol: str) -> Callable[[Value], Value]:
    return lambda a: Value(a._native.unary(symbol))


def _index_item(item: object) -> tuple[int, native.Arg, native.Arg, native.Arg]:
    if isinstance(item, slice):
        return _SLICE, to_arg(item.start), to_arg(item.stop), to_arg(item.step)
    omitted = native.Arg()
    return (_ELLIPSIS, omitted, omitted, omitted) if item is ... else (_SELECT, to_arg(item), omitted, omitted)


class Value:
    """An input, a constant or an operator's result. Arithmetic, comparisons and indexing write nodes."""

    __slots__ = ("_native",)
    __array_ufunc__ = None  # So that `array + value` comes here.
    _wrap_builder: ClassVar[Callable[[native.Builder], Builder]]  # Set where Builder is defined, which needs Value.

    def __init__(self, made: native.Value) -> None:
        if not isinstance(made, native.Value):
            raise TypeError("a Value is made by a Builder")
        self._native = made

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def type(self) -> Type:
        """All that is proved of it."""
        return Type(self._native.type())

    @property
    def dtype(self) -> DType | None:
        return self.type.dtype

    @property
    def shape(self) -> tuple[int | str | None, ...] | None:
        """Sizes, names or formulas, and None for an unknown size. None if the rank is unknown."""
        return self.type.shape

    @property
    def builder(self) -> Builder:
        return Value._wrap_builder(self._native.builder())

    @property
    def op_type(self) -> str | None:
        """Of the node that computes it; None for an input or an initializer."""
        return self._native.op_type() or None

    @property
    def operands(self) -> tuple[Value | None, ...]:
        """The inputs of the node that computes it, with None for an omitted one."""
        return tuple(None if operand is None else Value(operand) for operand in self._native.operands())

    def is_same(self, other: Value) -> bool:
        """Whether both stand for one value of one builder; `==` would write an Equal."""
        return self._native.identity() == other._native.identity()

    def rename(self, name: str) -> Value:
        """Give it a name, and return it. A value that had this name gets another, unless it is an input."""
        return Value(self._native.rename(name))

    def declare(self, type: TypeLike) -> Value:
        """State a type that inference cannot tell, such as that of a custom operator's result, and return it."""
        return Value(self._native.declare(native_type(type)))

    def __getitem__(self, index: object) -> Value:
        """As in NumPy, except that several index tensors each select along their own axis."""
        return self._indexed(index, native.Arg())

    def updated(self, index: object, replacement: Input) -> Value:
        """A copy with `self[index]` replaced. `numpy.s_[0, 1:]` spells an index."""
        if replacement is None:
            raise TypeError("the replacement cannot be None")
        return self._indexed(index, to_arg(replacement))

    def _indexed(self, index: object, replacement: native.Arg) -> Value:
        items = index if isinstance(index, tuple) else (index,)
        return Value(self._native.indexed([_index_item(item) for item in items], replacement))

    __add__, __radd__ = _binary("+"), _reflected("+")
    __sub__, __rsub__ = _binary("-"), _reflected("-")
    __mul__, __rmul__ = _binary("*"), _reflected("*")
    __truediv__, __rtruediv__ = _binary("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _binary("//"), _reflected("//")
    __mod__, __rmod__ = _binary("%"), _reflected("%")
    __pow__, __rpow__ = _binary("**"), _reflected("**")
    __matmul__, __rmatmul__ = _binary("@"), _reflected("@")
    __and__, __rand__ = _binary("&"), _reflected("&")
    __or__, __ror__ = _binary("|"), _reflected("|")
    __xor__, __rxor__ = _binary("^"), _reflected("^")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    __neg__, __pos__, __invert__, __abs__ = _unary("-"), _unary("+"), _unary("~"), _unary("abs")
    __iter__ = None

    def __hash__(self) -> int:
        return id(self)  # Unequal hashes keep dictionaries from asking `==`.

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self.name!r} is not known until the model runs; use If or Where, and &, | and ~")

    def __repr__(self) -> str:
        return f"<Value {self.type} {self.name}>"


def to_arg(given: object) -> native.Arg:
    if isinstance(given, Value):
        return native.Arg(given._native)
    if (literal := literal_arg(given)) is not None:
        return literal
    if isinstance(given, Sequence):
        if given and all(type(item) is float for item in given):
            return native.Arg.reals(list(given))
        return native.Arg.items([to_arg(item) for item in given])
    if callable(given):
        return to_body(given)
    raise TypeError(f"an object of type {type(given).__name__} cannot be an input or an attribute")


def is_several(returned: object) -> bool:
    """Whether a body returned several results. A list of literals is one."""
    holds_value = isinstance(returned, list) and any(isinstance(item, Value) for item in returned)
    return holds_value or (isinstance(returned, tuple) and len(returned) > 0)


def _parameter_names(function: Callable[..., object]) -> list[str] | None:
    """Of the parameters that must be passed by position; None if it takes any number."""
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return None
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD and each.default is each.empty]


def to_body(function: Callable[..., Any]) -> native.Arg:
    def write(inputs: list[native.Value]) -> native.Arg:
        returned = function(*map(Value, inputs))
        return native.Arg.items([to_arg(result) for result in (returned if is_several(returned) else [returned])])

    return native.Arg.body(write, _parameter_names(function))
