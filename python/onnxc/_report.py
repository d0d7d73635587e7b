"""What a model holds and costs, and how two models differ."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._html import Report, as_html
from ._model import ModelLike, input_sizes, to_native


@dataclass(frozen=True)
class ModelInfo(Report):
    """A summary. A cost is a number, a formula such as "4096*batch", or None if it has no short formula."""

    ir_version: int
    producer: str
    opsets: dict[str, int]
    """By domain; the standard one is ""."""
    inputs: dict[str, str]
    """Types by name, such as "float[batch,3]"."""
    outputs: dict[str, str]
    nodes: int
    """With those in subgraphs and functions, but without Constant nodes."""
    functions: int
    operators: dict[str, int]
    parameters: int
    """The elements of initializers and Constant nodes."""
    weight_bytes: int
    macs: int | str | None
    """Multiply-accumulates in matrix products, convolutions, recurrences and attention, without biases.

    Each call of a function counts. An If counts as its costlier branch, and a loop as all the trips that it may make.
    """
    macs_by_operator: dict[str, int | str | None]
    peak_activation_bytes: int | str | None
    """The most that inputs and computed tensors hold at once, if nodes run in order and none works in place.

    What is computed from weights alone counts as a weight. With dynamic sizes, the formula covers the steps that are
    highest when all sizes are 16, 256 or 4096.
    """
    not_counted: list[str]
    """What the MACs and the peak leave out: unknown operators, and sizes or trip counts that depend on data."""
    doc_string: str
    metadata: dict[str, str]
    data_files: dict[str, int | None]
    """The bytes of each external data file, by absolute path; None if it is missing."""


@dataclass(frozen=True)
class Change:
    """A node, input, output, function or opset in which two models differ."""

    kind: Literal["removed", "added", "changed"]
    before: str
    """What it is in the first model, such as "Conv 'stem'"; empty if it was added."""
    after: str
    details: list[str]


class _Changes(list[Change]):
    def _repr_html_(self) -> str:
        return as_html(self or "The models are the same.")


def info(
    model: ModelLike, *, input_shapes: Mapping[str, Sequence[int]] | None = None, dims: Mapping[str, int] | None = None
) -> ModelInfo:
    """Summarize a model, without reading its weights. `input_shapes` and `dims` fix sizes, by input or dimension."""
    fields = json.loads(_native.info(to_native(model), input_sizes(input_shapes, dims)))
    for side in ("inputs", "outputs"):
        fields[side] = {port["name"]: port["type"] for port in fields[side]}
    return ModelInfo(**fields)


def diff(before: ModelLike, after: ModelLike) -> list[Change]:
    """How the models differ. Empty if they are the same but for names, the order of nodes, metadata and value_info."""
    found = json.loads(_native.diff(to_native(before), to_native(after)))
    return _Changes(Change(**change) for change in found["changes"])
