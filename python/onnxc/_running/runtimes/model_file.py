"""Gives each runtime the model in a form that it can open."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ..protocol import Load


def is_utf8(path: Path) -> bool:
    """The runtimes' bindings take only such paths."""
    return os.fsencode(path).decode(errors="replace") == str(path)


def model_bytes(load: Load) -> bytes:
    """The encoded model, with the inner values that were asked for as further outputs."""
    data = load.model if isinstance(load.model, bytes) else load.model.read_bytes()
    if not load.also:
        return data
    import onnx

    model = onnx.ModelProto.FromString(data)
    known = {output.name for output in model.graph.output}
    declared = {value.name: value for value in model.graph.value_info}
    added = (name for name in dict.fromkeys(load.also) if name not in known)
    model.graph.output.extend(declared.get(name) or onnx.ValueInfoProto(name=name) for name in added)
    return bytes(model.SerializeToString())


@dataclass(frozen=True)
class ModelFile:
    path: str
    inputs: list[str]
    """Those without a default."""
    outputs: list[str]


def model_file(load: Load, scratch: Path) -> ModelFile:
    """The user's own file where that will do, and otherwise a copy in `scratch`."""
    import onnx

    model = onnx.ModelProto.FromString(model_bytes(load))
    defaults = {tensor.name for tensor in model.graph.initializer}
    inputs = [value.name for value in model.graph.input if value.name not in defaults]
    outputs = [value.name for value in model.graph.output]
    if isinstance(load.model, Path) and not load.also and is_utf8(load.model):
        return ModelFile(str(load.model), inputs, outputs)
    # The worker's current folder is the one with the external data.
    onnx.load_external_data_for_model(model, ".")
    is_huge = sum(len(tensor.raw_data) for tensor in model.graph.initializer) > 2**30
    onnx.save(model, scratch / "model.onnx", save_as_external_data=is_huge)
    return ModelFile(str(scratch / "model.onnx"), inputs, outputs)
