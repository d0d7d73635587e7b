"""Turns what a user names into a Runnable."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._model import ModelLike, load
from .._optional import require
from .runnable import Runnable


@contextmanager
def open_runnable(source: ModelLike, role: str = "the model", *, name: str | None = None) -> Iterator[Runnable]:
    """In messages it is called `name`, or else by its path, or else `role`."""
    require("onnxruntime", "running a model")
    require("onnx", "running a model")
    from .onnx_model import OnnxModel

    model = load(source)  # Explains a bad file better than the runtime would.
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = name or str(path or role)
    # A binary file runs as it is, since saving it again could mend it or hide a fault of our own.
    if path and path.is_file() and path.suffix.lower() not in (".onnxtxt", ".onnxtext"):
        yield OnnxModel(path, name)
        return
    with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch:
        model.save(Path(scratch, "model.onnx"))
        yield OnnxModel(Path(scratch, "model.onnx"), name)
