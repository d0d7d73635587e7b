"""Flow and Step: a graph under construction, and a function from one such graph to another."""

from __future__ import annotations

from collections.abc import Callable

from .._model import Model, ModelLike, to_native
from .._native import builder as native
from ..builder import Value
from ..builder._builder import DEFAULT_OPSET


class Flow:
    """A graph with its current values, which the next step reads. It never changes, so it may start many branches.

    Flows that grew from one root share its builder, and so one thread at a time may use them.
    """

    def __init__(self, opset: int = DEFAULT_OPSET, *, name: str = "main") -> None:
        self._native = native.Flow(opset, name)

    @classmethod
    def _wrap(cls, made: native.Flow) -> Flow:
        flow = cls.__new__(cls)
        flow._native = made
        return flow

    @classmethod
    def from_model(cls, model: ModelLike) -> Flow:
        """To extend a copy of `model`. Its outputs become the current values."""
        return cls._wrap(native.Flow(to_native(model)))

    @property
    def values(self) -> tuple[Value, ...]:
        return tuple(map(Value, self._native.values()))

    def with_values(self, *values: Value) -> Flow:
        return Flow._wrap(self._native.with_values([value._native for value in values]))

    def __getitem__(self, name: str) -> Value:
        """An input or output of this flow, or a value of the model that it started from."""
        return Value(self._native.find(name))

    __iter__ = None

    def __or__(self, step: Step) -> Flow:
        return step(self) if isinstance(step, Step) else NotImplemented

    def build(self) -> Model:
        """The model of the outputs that `output` has marked, or else of the current values."""
        return Model(self._native.build())

    def __repr__(self) -> str:
        return f"<Flow at ({', '.join(f'{value.type} {value.name}' for value in self.values)})>"


class Step:
    """A function from one flow to another. `a | b` is the step that applies both; `flow | a` is `a(flow)`."""

    def __init__(self, *functions: Callable[[Flow], Flow]) -> None:
        self._functions = functions

    def __call__(self, flow: Flow) -> Flow:
        for function in self._functions:
            flow = function(flow)
        return flow

    def __or__(self, other: Step) -> Step:
        return Step(*self._functions, *other._functions) if isinstance(other, Step) else NotImplemented


def merge(*flows: Flow) -> Flow:
    """The inputs, outputs and current values of `flows`, which must come from one root. Shared nodes stay shared."""
    return Flow._wrap(native.Flow.merge([flow._native for flow in flows]))
