"""Dividing a model into parts that run one after another."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._errors import ModelWarning, UsageError
from ._graph import NodeView
from ._html import Report
from ._model import FilePath, Model, ModelLike, to_native


@dataclass(frozen=True)
class Part:
    """One model of a partition. Each of its inputs is one of the whole model's, or an output of an earlier part."""

    model: Model
    target: str
    """It is "accelerator", "host" or "stage"."""
    file: str
    inputs: list[str]
    outputs: list[str]
    nodes: int
    weight_bytes: int
    flops: float
    """An estimate, in which a dimension that is not a number counts as 32."""


class Partition(Report):
    """From `partition` or `load_partition`. `run` and `verify` take one in place of a model."""

    def __init__(self, native: _native.Partition) -> None:
        self._native = native
        self.inputs: list[str] = native.inputs
        self.outputs: list[str] = native.outputs
        self.parts: list[Part] = [
            Part(Model(p.model), p.target, p.file, p.inputs, p.outputs, p.nodes, p.weight_bytes, p.flops)
            for p in native.parts
        ]
        """In an order in which they can run."""
        self.host_nodes: list[tuple[str, str]] = [(kept.node, kept.reason) for kept in native.host_nodes]
        """Each node that is not on the accelerator, and why."""

    def manifest(self) -> str:
        """As JSON."""
        return self._native.manifest()

    def save(self, folder: FilePath, *, external_data: bool | None = None) -> None:
        """Write the parts and manifest.json, replacing an earlier partition. Other files are left alone."""
        self._native.save(folder, external_data)

    def merge(self) -> Model:
        """One model again, with the inputs and outputs of the whole."""
        return Model(self._native.merge())

    def __repr__(self) -> str:
        return f"<onnxc.Partition of {len(self.parts)} parts>"


def partition(
    model: ModelLike,
    *,
    supported: Iterable[str] | Callable[[NodeView], object] | None = None,
    target: FilePath | None = None,
    min_nodes: int = 1,
    stages: int | None = None,
    balance: Literal["bytes", "flops"] = "bytes",
) -> Partition:
    """Divide a model between an accelerator and its host, in as few parts as there can be, or into stages.

    Args:
        supported: the operators that the accelerator runs, such as "Conv" or "com.microsoft.Gelu", or a predicate.
        target: instead of `supported`, a built-in target or a target file. What it lacks is first written out.
        min_nodes: leave parts of fewer nodes on the host.
        stages: instead of `supported`, the number of stages of about equal load.
        balance: whether the load is the bytes of the weights, or the arithmetic.
    """
    if target is not None:
        if supported is not None or stages is not None or balance != "bytes":
            raise UsageError("`target` goes with `min_nodes` alone")
        native = _native.partition_for_target(to_native(model), os.fspath(target), min_nodes)
        for warning in native.warnings():
            warnings.warn(str(warning), ModelWarning, stacklevel=2)
        return Partition(native)
    if stages is not None and supported is None and min_nodes == 1:
        if balance not in ("bytes", "flops"):
            raise UsageError(f"balance must be 'bytes' or 'flops', not {balance!r}")
        return Partition(_native.partition_into_stages(to_native(model), stages, balance == "flops"))
    if supported is None or stages is not None or balance != "bytes":
        raise UsageError("give either `supported`, perhaps with `min_nodes`, or `stages`, perhaps with `balance`")
    if callable(supported):
        accepts = supported
        return Partition(
            _native.partition_by_support(to_native(model), [], lambda node: bool(accepts(NodeView(node))), min_nodes)
        )
    operators = [supported] if isinstance(supported, str) else list(supported)
    return Partition(_native.partition_by_support(to_native(model), operators, None, min_nodes))


def load_partition(path: FilePath) -> Partition:
    """From a manifest, or the folder that holds it."""
    return Partition(_native.load_partition(path))
