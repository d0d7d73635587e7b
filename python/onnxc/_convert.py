"""Changing how a model is spelled: its functions, its opset and its precision."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from . import _native
from ._errors import UsageError
from ._model import Model, ModelLike, name_list, to_native, transform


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
        check: refuse a broken model first.
    """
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
    return Model(_native.convert(to_native(model), options))


def expandable_operators() -> list[str]:
    """The operators that `convert(expand=...)` takes."""
    return _native.expandable_operators()
