"""The optimizer."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._html import Report
from ._model import (
    Model,
    ModelLike,
    ModelSource,
    P,
    Transform,
    in_form_of,
    to_native,
    transform,
)

if TYPE_CHECKING:
    from onnx import ModelProto


@dataclass(frozen=True)
class ModelSize:
    """Counted through subgraphs and functions. `nodes` leaves out Constant nodes."""

    nodes: int
    weight_bytes: int
    operators: dict[str, int]


@dataclass(frozen=True)
class DeclinedRewrite:
    """A place where a rule's pattern was found but the rule was not applied."""

    rule: str
    node: str
    reason: str


@dataclass(frozen=True)
class Choice:
    """Whether a rule that is not always faster was applied to the layers that `site` describes."""

    rule: str
    site: str
    apply: bool


@dataclass(frozen=True)
class OptimizeReport(Report):
    """What `optimize` did. `declined` needs `explain`; `last_rule` and `last_node` need `max_rewrites`."""

    before: ModelSize
    after: ModelSize
    fired: dict[str, int]
    declined: list[DeclinedRewrite]
    rewrites: int
    last_rule: str
    last_node: str
    seconds: float
    choices: list[Choice]


@dataclass(frozen=True)
class RuleInfo:
    """One of the optimizer's rules. `exact` says whether it applies under `exact=True`."""

    name: str
    summary: str
    exact: bool


def _with_keywords_of(options: Callable[P, _native.OptimizeOptions]) -> Callable[[Callable[..., Model]], Transform[P]]:
    """Make a transform whose keywords are those of the native table, for type checkers and for `help()` alike."""

    def decorate(function: Callable[..., Model]) -> Transform[P]:
        signature = inspect.signature(function)
        parameters, lines = [signature.parameters["model"]], ["Args:"]
        for name, declaration, text in _native.optimize_keywords():
            annotation, _, default = declaration.partition(" = ")
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, kind, annotation=annotation, default=ast.literal_eval(default)))
            lines.append(f"    {name}: {text}.")
        function.__dict__["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = "\n".join([function.__doc__ or "", "", *lines])
        return transform(function)

    return decorate


@_with_keywords_of(_native.optimize_options)
def optimize(model: ModelLike, **options: Any) -> Model:
    """Return a smaller model that gives the same results, up to rounding, on every input that `model` accepts."""
    return Model(_native.optimize(to_native(model), _native.optimize_options(**options))[0])


@overload
def optimize_with_report(
    model: ModelSource, *, explain: bool = False, **options: Any
) -> tuple[Model, OptimizeReport]: ...
@overload
def optimize_with_report(
    model: ModelProto, *, explain: bool = False, **options: Any
) -> tuple[ModelProto, OptimizeReport]: ...
def optimize_with_report(
    model: ModelLike, *, explain: bool = False, **options: Any
) -> tuple[Model | ModelProto, OptimizeReport]:
    """Like `optimize`, with its keywords, but also say what was done and, with `explain`, what was declined."""
    result, done = _native.optimize(to_native(model), _native.optimize_options(explain=explain, **options))
    before, after = (ModelSize(size.nodes, size.weight_bytes, size.operators) for size in (done.before, done.after))
    declined = [DeclinedRewrite(miss.rule, miss.node, miss.reason) for miss in done.declined]
    choices = [Choice(choice.rule, choice.site, choice.apply) for choice in done.choices]
    report = OptimizeReport(
        before, after, done.fired, declined, done.rewrites, done.last_rule, done.last_node, done.seconds, choices
    )
    return in_form_of(model, Model(result)), report


def rules() -> list[RuleInfo]:
    """The optimizer's rules."""
    return [RuleInfo(rule.name, rule.summary, rule.exact) for rule in _native.rules()]
