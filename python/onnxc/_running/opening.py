"""Turns what a user names into a Runnable."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from .._editor import GraphEditor
from .._graph import GraphView, ValueView
from .._model import Model, ModelLike, load
from .._optional import require_installed
from .._partition import Partition, load_partition
from .runnable import Input, Runnable
from .runner import is_binary_file

if TYPE_CHECKING:
    from .onnx_model import OnnxModel


def _is_manifest(path: Path) -> bool:
    """Or the folder that holds one. A .json file may also be a model."""
    if path.is_dir():
        return (path / "manifest.json").is_file()
    return path.suffix.lower() == ".json" and path.is_file() and b'"onnxc-partition"' in path.read_bytes()


@contextmanager
def open_runnable(
    source: ModelLike | Partition, role: str = "the model", *, name: str | None = None
) -> Iterator[Runnable]:
    """In messages it is called `name`, or else by its path, or else `role`."""
    require_installed(["onnx"], "running a model")
    from .chain import Chain

    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = name or str(path or role)
    if path and _is_manifest(path):
        yield Chain(load_partition(path), path if path.is_dir() else path.parent, name)
        return
    if isinstance(source, Partition):
        with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch:
            source.save(scratch)
            yield Chain(source, Path(scratch), name)
        return
    with open_model(source, name) as model:
        yield model


@contextmanager
def open_model(source: ModelLike, name: str) -> Iterator[OnnxModel]:
    model = load(source)  # Explains a bad file better than the runtime would.
    if isinstance(source, str | os.PathLike) and is_binary_file(source):
        yield read_model(Path(source), name)
        return
    with tempfile.TemporaryDirectory(prefix="onnxc-") as scratch:
        model.save(Path(scratch, "model.onnx"))
        yield read_model(Path(scratch, "model.onnx"), name)


def read_model(path: Path, name: str) -> OnnxModel:
    """A binary file. The import waits until here, so that a missing `onnx` has been explained by then."""
    from .onnx_model import OnnxModel

    return OnnxModel(path, name)


def with_utf8_names(model: Model) -> Model:
    """For work on both the graph and its runs: gives the main graph's values the names that they have in a run."""

    def misnamed(graph: GraphView) -> list[tuple[ValueView, str]]:
        values = [*graph.inputs, *(value for node in graph.nodes for value in node.outputs if value)]
        raw = ((value, value.name.encode(errors="surrogateescape")) for value in values)
        return [(value, name.decode("latin-1")) for value, name in raw if name.decode(errors="replace") != value.name]

    if not misnamed(GraphView(model)):
        return model
    editor = GraphEditor(model)
    for value, name in misnamed(editor.graph):
        editor.rename(value, name)
    return editor.to_model(check=False)


def model_inputs(source: ModelLike | Partition) -> list[Input]:
    """What `read_samples` and `generate_feed` need to know of a model."""
    with open_runnable(source) as model:
        return model.inputs
