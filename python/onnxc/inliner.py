"""A stand-in for `onnx.inliner`, with its signatures. It also takes and returns an `onnxc.Model`."""

from __future__ import annotations

from collections.abc import Sequence

from . import _native
from ._model import Model, ModelLike, to_native, transform
from ._onnx_errors import VALIDATION, raising_as

__all__ = ["inline_local_functions", "inline_selected_functions"]


def _options(convert_version: bool) -> _native.InlineOptions:
    options = _native.InlineOptions()
    options.check = False
    options.ignore_unknown_names = True
    options.convert_opsets = convert_version
    return options


def _inline(model: ModelLike, options: _native.InlineOptions) -> Model:
    with raising_as(VALIDATION):
        return Model(_native.inline_functions(to_native(model), options))


@transform
def inline_local_functions(model: ModelLike, convert_version: bool = False) -> Model:
    """Inline every function. One that would mean something else in the model's opset stays, unless converted."""
    return _inline(model, _options(convert_version))


@transform
def inline_selected_functions(
    model: ModelLike,
    function_ids: Sequence[tuple[str, str]],
    exclude: bool = False,
    inline_schema_functions: bool = False,
) -> Model:
    """Inline the functions listed as (domain, name) or, with `exclude`, all others.

    With `inline_schema_functions`, the operators that the standard defines by a body count as functions too.
    """
    names = [name if domain in ("", "ai.onnx") else f"{domain}.{name}" for domain, name in function_ids]
    options = _options(convert_version=True)
    options.only = None if exclude else names
    options.excluded = names if exclude else []
    options.standard_functions = inline_schema_functions
    return _inline(model, options)
