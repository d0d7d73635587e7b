"""A stand-in for `onnx.checker`. Its errors are both `onnxc.Error` and, if onnx is installed, onnx's own."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from . import _native
from ._check import CheckReport, check
from ._errors import UsageError
from ._model import ModelLike, is_proto, load
from ._onnx_errors import INFERENCE, VALIDATION, raising_as
from ._optional import require
from ._recode import needs_onnx

if TYPE_CHECKING:
    from onnx import GraphProto
    from onnx.checker import ValidationError

__all__ = ["ValidationError", "check_graph", "check_model"]


def _check_structure(model: Any) -> None:
    if isinstance(model, str | os.PathLike) and not needs_onnx(model):
        found = _native.check_structure_of_file(model)
    elif isinstance(model, bytes):
        found = _native.check_structure_of_bytes(model)
    else:
        found = _native.check_structure_of_bytes(
            model.SerializeToString() if is_proto(model) else load(model).to_bytes()
        )
    CheckReport([fault for fault in found if fault.severity == "error"], []).raise_if_invalid()


def check_model(
    model: ModelLike,
    full_check: bool = False,
    skip_opset_compatibility_check: bool = False,
    check_custom_domain: bool = False,
    check_external_data_files: bool = True,
) -> None:
    """Raise a ValidationError that lists what is wrong with the model.

    With `full_check`, types and shapes are inferred too, and what is wrong with them is also an InferenceError.
    """
    lacking = {
        "skip_opset_compatibility_check=True": skip_opset_compatibility_check,
        "check_custom_domain=True": check_custom_domain,
        "check_external_data_files=False": not check_external_data_files,
    }
    if asked := [name for name, is_asked in lacking.items() if is_asked]:
        raise UsageError(f"onnxc.checker.check_model() does not support {', '.join(asked)}")
    with raising_as(VALIDATION):
        _check_structure(model)
    if full_check:
        with raising_as(VALIDATION, INFERENCE):
            check(model).raise_if_invalid()


def check_graph(graph: GraphProto, ctx: Any = None) -> None:
    """Check a graph as the main one of a model. `ctx` gives its `ir_version` and `opset_imports`, as onnx's does."""
    import onnx

    ctx = ctx or onnx.checker.DEFAULT_CONTEXT
    model = onnx.ModelProto(ir_version=ctx.ir_version, graph=graph)
    for domain, version in ctx.opset_imports.items():
        model.opset_import.add(domain=domain, version=version)
    check_model(model)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "ValidationError":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        require("onnx", "onnxc.checker.ValidationError")
        import onnx

        return onnx.checker.ValidationError
