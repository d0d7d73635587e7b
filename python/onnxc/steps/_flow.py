"""Flow and Step: a graph under construction, and a function from one such graph to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._model import Model, ModelLike, name_list, to_native
from .._native import builder as native
from .._native import ready_steps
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

    def fresh_name(self, stem: str) -> str:
        """A name for an input, an output or a value that no other has, and that is not given out again."""
        return self._native.fresh_name(stem)

    def __or__(self, step: Step | Model) -> Flow:
        return _as_step(step)(self) if isinstance(step, Step | Model) else NotImplemented

    def build(self) -> Model:
        """The model of the outputs that `output` has marked, or else of the current values."""
        return Model(self._native.build())

    def __repr__(self) -> str:
        return f"<Flow at ({', '.join(f'{value.type} {value.name}' for value in self.values)})>"


class Step:
    """A function from one flow to another. `a | b` is the step that applies both; `flow | a` is `a(flow)`.

    A Model in a chain stands for the step `model`.
    """

    def __init__(self, *functions: Callable[[Flow], Flow]) -> None:
        self._functions = functions
        self._opset: int = max((function._opset for function in functions if isinstance(function, Step)), default=0)

    @classmethod
    def _wrap(cls, made: ready_steps.Step) -> Step:
        step = cls(lambda flow: Flow._wrap(made.apply(flow._native)))
        step._opset = made.opset()
        return step

    def __call__(self, flow: Flow) -> Flow:
        for function in self._functions:
            flow = function(flow)
        return flow

    def __or__(self, other: Step | Model) -> Step:
        if not isinstance(other, Step | Model):
            return NotImplemented
        following = _as_step(other)
        both = Step(*self._functions, *following._functions)
        both._opset = max(self._opset, following._opset)
        return both

    def __ror__(self, other: Model) -> Step:
        return model(other) | self if isinstance(other, Model) else NotImplemented

    def build(self, opset: int | None = None) -> Model:
        """Apply the step to an empty flow and build that, by default at the newest opset among the step's models."""
        return self(Flow(opset or self._opset or DEFAULT_OPSET)).build()


def model(source: ModelLike, inputs: Sequence[str] = ()) -> Step:
    """Feed the current values to a model's first inputs, or to those named. Its outputs become the current values.

    Its other inputs become inputs of the flow, and its metadata is kept. It is converted to the flow's opset, its
    functions are inlined, and its inputs that have defaults become constants.
    """
    return Step._wrap(ready_steps.model(to_native(source), name_list(inputs)))


def _as_step(link: Step | Model) -> Step:
    return link if isinstance(link, Step) else model(link)


def merge(*flows: Flow) -> Flow:
    """The inputs, outputs and current values of `flows`, which must come from one root. Shared nodes stay shared."""
    return Flow._wrap(native.Flow.merge([flow._native for flow in flows]))
