"""Stand-ins for the functions of `onnx.utils`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from . import _native
from ._check import check
from ._cut import extract
from ._errors import UsageError
from ._infer import infer
from ._model import FilePath, Model, load, to_native
from ._onnx_errors import VALIDATION, raising_as

__all__ = ["extract_model"]


def extract_model(
    input_path: FilePath,
    output_path: FilePath,
    input_names: Sequence[str],
    output_names: Sequence[str],
    check_model: bool = True,
    infer_shapes: bool = True,
) -> None:
    """Like `onnx.utils.extract_model`, but it follows what subgraphs read and which functions they call.

    The types at the cut are always inferred. With `infer_shapes`, those of the inner values are written too.
    """
    if not output_path or not input_names or not output_names:
        raise UsageError("output_path, input_names and output_names must not be empty")
    model = load(input_path)
    if os.path.exists(output_path) and os.path.samefile(input_path, output_path):
        raise UsageError("output_path is the input, and a piece of a model must not replace the whole")
    piece = extract(model, inputs=input_names, outputs=output_names)
    if infer_shapes:
        piece = infer(piece, check=False)
    if check_model:
        with raising_as(VALIDATION):
            check(piece).raise_if_invalid()
    Model(_native.with_producer(to_native(piece), "onnx.utils.extract_model")).save(output_path)
