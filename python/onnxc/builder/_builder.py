"""Builder: a model under construction, with its inputs, outputs and operators."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, cast

from .._model import Model, ModelLike, to_native
from .._native import builder as native
from ._arguments import Input, to_arg
from ._operators import ML_DOMAIN, CustomOperators, Operators
from ._types import DTypeLike, TypeLike, native_type, to_dtype
from ._value import Value

if TYPE_CHECKING:
    from .opsets import NewestMlOpset, NewestOpset

DEFAULT_OPSET = 18


class Builder:
    """A model under construction. While one thread writes a body, a call from another is an error."""

    def __init__(self, opset: int = DEFAULT_OPSET, *, name: str = "main") -> None:
        self._native = native.Builder(opset, name)

    @classmethod
    def _wrap(cls, made: native.Builder) -> Builder:
        builder = cls.__new__(cls)
        builder._native = made
        return builder

    @classmethod
    def from_model(cls, model: ModelLike) -> Builder:
        """To extend or edit a copy of `model`."""
        return cls._wrap(native.Builder(to_native(model)))

    @functools.cached_property
    def op(self) -> NewestOpset:
        """The standard operators at the model's opset. Type checkers see the newest; `opsets` has the others."""
        return cast("NewestOpset", Operators(self, "", self._native.default_opset("")))

    @property
    def ml(self) -> NewestMlOpset:
        """The operators of ai.onnx.ml: at the opset in use, or else the newest that the IR version allows."""
        return cast("NewestMlOpset", Operators(self, ML_DOMAIN, self._native.default_opset(ML_DOMAIN)))

    def domain(self, name: str, version: int | None = None) -> CustomOperators:
        """The operators or local functions of any domain. `Value.declare` types the result of an unknown one."""
        return CustomOperators(self, name, self._native.default_opset(name) if version is None else version)

    def opset(self, domain: str = "") -> int:
        """The imported version of `domain`; 0 if it is not used yet."""
        return self._native.opset(domain)

    @property
    def inputs(self) -> dict[str, Value]:
        return {value.name(): Value(value) for value in self._native.inputs()}

    @property
    def outputs(self) -> dict[str, Value]:
        return {name: Value(value) for name, value in self._native.outputs()}

    @property
    def results(self) -> list[Value]:
        """Of every node in the main graph, in order."""
        return [Value(value) for value in self._native.results()]

    def __getitem__(self, name: str) -> Value:
        """The value or output of that name."""
        return Value(self._native.find(name))

    __iter__ = None

    def input(self, name: str, type: TypeLike) -> Value:
        """Add an input: `input("x", FLOAT["N", 3])` or `input("x", "float[N,3]")`."""
        return Value(self._native.input(name, native_type(type)))

    def constant(self, value: Input, dtype: DTypeLike | None = None) -> Value:
        """From an array, or from a literal, whose element type may be given."""
        return Value(self._native.constant(to_arg(value), 0 if dtype is None else to_dtype(dtype)))

    def output(self, name: str, value: Input, type: TypeLike | None = None) -> None:
        """Add an output. Its type is needed only where inference finds no element type or rank."""
        self._native.output(name, to_arg(value), None if type is None else native_type(type))

    def remove_output(self, name: str) -> None:
        self._native.remove_output(name)

    def replace(self, old: Value, replacement: Input) -> None:
        """Make whatever read `old` read `replacement`, except the nodes that compute it.

        An input that is left unread is removed. If the model would no longer be consistent, nothing changes.
        """
        self._native.replace(old._native, to_arg(replacement))

    def build(self) -> Model:
        """The model so far, without what its outputs do not need. Building may go on afterwards."""
        return Model(self._native.build())


Value._wrap_builder = Builder._wrap
