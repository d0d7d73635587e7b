"""The steps that move values about, and the maker of those that apply an operator."""

from collections.abc import Callable, Sequence

from .._errors import UsageError
from .._native import builder as native
from ..builder._arguments import Body, to_args, to_body
from ..builder._catalog import SUMMARIES, step_name
from ..builder._types import TypeLike, native_type
from ._flow import Flow, Step, merge


def _step(function: Callable[[native.Flow], native.Flow]) -> Step:
    return Step(lambda flow: Flow._wrap(function(flow._native)))


def input(name: str, type: TypeLike) -> Step:
    """Add an input to the graph and to the current values."""
    declared = native_type(type)
    return _step(lambda flow: flow.input(name, declared))


def output(*names: str, types: Sequence[TypeLike | None] | None = None) -> Step:
    """Mark the current values as outputs, one name each. They stay current."""
    declared = [None if each is None else native_type(each) for each in types or [None] * len(names)]
    if len(declared) != len(names):
        raise UsageError("there must be as many types as names")
    return _step(lambda flow: flow.output(list(zip(names, declared, strict=True))))


def select(*positions: int) -> Step:
    """Keep the current values at these positions, which may repeat or count from the end."""
    return _step(lambda flow: flow.select(list(positions)))


def recall(name: str) -> Step:
    """Make the value of that name the only current one: an input, an output, or a value from `Flow.from_model`."""
    return Step(lambda flow: flow.with_values(flow[name]))


def fork(*branches: Step) -> Step:
    """Apply each of `branches` to the same flow, and merge the results."""
    forked = Step(lambda flow: merge(*(branch(flow) for branch in branches)))
    forked._opset = Step(*branches)._opset
    return forked


def apply(function: Body) -> Step:
    """Call `function` on the current values; what it returns becomes current."""
    return _step(lambda flow: flow.apply(to_body(function)))


def _operator_step(operator: str) -> Callable[..., Step]:
    domain = native.domain_of(operator)

    def make(*arguments: object, outputs: int = 0, **named: object) -> Step:
        return _step(lambda flow: flow.call(operator, domain, to_args(arguments, named), outputs))

    make.__name__ = make.__qualname__ = step_name(operator)
    make.__doc__ = f"{operator}: {SUMMARIES[operator]}"
    return make


def operator_steps() -> dict[str, Callable[..., Step]]:
    return {step.__name__: step for step in map(_operator_step, SUMMARIES)}
