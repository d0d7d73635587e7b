"""The optimizer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._model import Model, ModelLike, ModelSource, in_form_of, input_sizes, name_list, to_native, transform
from ._user_rules import RuleSources, native_rule, rule_list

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
class OptimizeReport:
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


@transform
def optimize(
    model: ModelLike,
    *,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    target: str | os.PathLike[str] = "portable",
    opset: int | None = None,
    exact: bool = False,
    assume_nonempty: bool = False,
    keep_functions: bool = False,
    check: bool = True,
    skip: Sequence[str] = (),
    only: Sequence[str] = (),
    prefer: Sequence[str] = (),
    choices: str | os.PathLike[str] | None = None,
    keep: Sequence[str] = (),
    rules: RuleSources = (),
    layouts: Mapping[str, str] | None = None,
    max_rewrites: int | None = None,
    passes: Sequence[str] = (),
    print_after: Sequence[str] = (),
    verify_each: bool = False,
) -> Model:
    """Return a smaller model that gives the same results, up to rounding, on every input that `model` accepts.

    Args:
        input_shapes: shapes to fix, by input name.
        dims: sizes to fix, by dimension name.
        target: where the result will run: the name of a built-in target, or the path of a target file.
        opset: convert to this opset, and use the operators that it adds.
        exact: keep every result bit for bit.
        assume_nonempty: promise that no dimension of an input is 0.
        keep_functions: optimize the bodies of functions instead of inlining them.
        check: refuse a broken model first.
        skip: rules not to apply; see `rules()`.
        only: if not empty, the only rules to apply.
        prefer: rules to apply also where they may be slower.
        choices: a file of choices that `tune` wrote.
        keep: values that must survive under their names.
        rules: your own rules, or files of them.
        layouts: "nchw", "nhwc" or a permutation such as "0,3,1,2", by the name of an input or output.
        max_rewrites: stop after this many rewrites, to find the first one that does harm.
        passes: the passes to run instead of the default list; `onnxc opt --list-passes` names them.
        print_after: print the model to standard error after these passes, or after "all".
        verify_each: check the graph's invariants after each pass.
    """
    keywords = {name: value for name, value in locals().items() if name != "model"}
    return Model(_native.optimize(to_native(model), _options(keywords))[0])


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
    result, done = _native.optimize(to_native(model), _options({**options, "explain": explain}))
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


def _options(keywords: dict[str, Any]) -> _native.OptimizeOptions:
    options = _native.OptimizeOptions()
    options.sizes = input_sizes(keywords.pop("input_shapes", None), keywords.pop("dims", None))
    options.rules = [native_rule(rule) for rule in rule_list(keywords.pop("rules", ()))]
    options.target = os.fspath(keywords.pop("target", "portable"))
    options.choices = os.fspath(keywords.pop("choices", None) or "")
    options.layouts = dict(keywords.pop("layouts", None) or {})
    for name, value in keywords.items():
        if name == "sizes" or not hasattr(options, name):
            raise TypeError(f"optimize() got an unexpected keyword argument {name!r}")
        try:
            setattr(options, name, name_list(value) if isinstance(getattr(options, name), list) else value)
        except TypeError:
            raise TypeError(f"optimize() cannot take {name}={value!r}") from None
    return options
