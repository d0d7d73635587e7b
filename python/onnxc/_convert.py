"""Changing how a model is spelled: its functions, its opset and its precision."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._errors import ModelWarning, UsageError
from ._model import Model, ModelLike, load, name_list, to_native, transform

if TYPE_CHECKING:
    from ._narrowing import Narrowed
    from ._running.samples import Data


@transform
def inline(
    model: ModelLike, *, only: Sequence[str] | None = None, exclude: Sequence[str] = (), check: bool = True
) -> Model:
    """Replace calls of the model's functions by their bodies, converting those written for another opset.

    Args:
        only: the functions to inline, each as "domain.name" or "domain.name:overload"; by default, all.
        exclude: functions to keep.
        check: refuse a broken model first.
    """
    options = _native.InlineOptions()
    options.only = None if only is None else name_list(only)
    options.excluded = name_list(exclude)
    options.check = check
    return Model(_native.inline_functions(to_native(model), options))


def _convert_options(
    *,
    opset: int | None = None,
    expand: Sequence[str] = (),
    assume_nonempty: bool = False,
    precision: str | None = None,
    convert_io: bool = False,
    keep_float: Sequence[str] = (),
    target: str | os.PathLike[str] = "portable",
    check: bool = True,
) -> _native.ConvertOptions:
    if precision not in (None, "float16", "bfloat16"):
        raise UsageError(f"the precision must be 'float16' or 'bfloat16', not {precision!r}")
    options = _native.ConvertOptions()
    options.check = check
    options.opset = opset
    options.expand = name_list(expand)
    options.assume_nonempty = assume_nonempty
    options.precision = _native.Precision[precision or "unchanged"]
    options.convert_io = convert_io
    options.keep_float = name_list(keep_float)
    options.target = os.fspath(target)
    return options


@transform
def convert(
    model: ModelLike,
    *,
    opset: int | None = None,
    expand: Sequence[str] = (),
    assume_nonempty: bool = False,
    precision: Literal["float16", "bfloat16"] | None = None,
    convert_io: bool = False,
    keep_float: Sequence[str] = (),
    verify: bool = True,
    target: str | os.PathLike[str] = "portable",
    check: bool = True,
) -> Model:
    """Change a model's opset or precision. Raises `Error` listing every node that has no faithful form.

    Weights that leave the range of the precision are reported in the result's `warnings`.

    Args:
        opset: the version of the standard opset to move to.
        expand: operators to write out in simpler ones; see `expandable_operators()`.
        assume_nonempty: promise that no dimension of an input is 0.
        precision: the type to compute in and to store weights in, in place of float.
        convert_io: give float inputs and outputs that type too.
        keep_float: operators, or nodes by their names or those of their results, that stay in float.
        verify: with a `precision`, measure the error as `convert_verified` does, on generated inputs.
        target: the runtime that must still run the result, or "onnx" for whatever the standard allows.
        check: refuse a broken model first.
    """
    options: dict[str, Any] = {
        "opset": opset,
        "expand": expand,
        "assume_nonempty": assume_nonempty,
        "precision": precision,
        "convert_io": convert_io,
        "keep_float": keep_float,
        "target": target,
        "check": check,
    }
    if precision and verify:
        return convert_verified(load(model), **options)
    return Model(_native.convert(to_native(model), _convert_options(**options)))


@transform
def convert_verified(
    model: ModelLike,
    /,
    *,
    data: Data = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    **options: Any,
) -> Model:
    """Like `convert` to a `precision`, with its keywords, but measured on your own inputs or to your own tolerance.

    If the results differ, a run of nodes that brings them within the tolerance stays in float, with a ModelWarning.
    `input_shapes` are those of generated inputs; the model keeps its own.
    """
    done = convert_and_measure(load(model), data, input_shapes or {}, rtol, atol, options)
    if done.warning:
        warnings.warn(done.warning, ModelWarning, stacklevel=3)
    return done.model


def convert_and_measure(
    model: Model,
    data: Data,
    input_shapes: Mapping[str, Sequence[int]],
    rtol: float | None,
    atol: float | None,
    options: Mapping[str, Any],
) -> Narrowed:
    from ._narrowing import narrow

    if not options.get("precision"):
        raise UsageError("only a conversion to float16 or bfloat16 is verified; for an opset, use verify() afterwards")
    # The opset changes once, so that the search can name the nodes that come of it.
    rest = {name: value for name, value in options.items() if name not in ("precision", "convert_io", "keep_float")}
    wide = Model(_native.convert(to_native(model), _convert_options(**rest)))
    for warning in wide.warnings if options.get("opset") or options.get("expand") else ():
        warnings.warn(str(warning), ModelWarning, stacklevel=4)
    narrowing = _convert_options(**{name: value for name, value in options.items() if name not in ("opset", "expand")})
    return narrow(wide, narrowing, data, input_shapes, rtol, atol)


def expandable_operators() -> list[str]:
    """The operators that `convert(expand=...)` takes."""
    return _native.expandable_operators()
