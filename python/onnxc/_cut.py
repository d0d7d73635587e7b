"""Extracting, merging and editing whole models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, overload

from . import _native
from ._arrays import from_array
from ._model import Model, ModelLike, ModelSource, in_form_of, name_list, to_native, transform

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from onnx import ModelProto

Connections: TypeAlias = Mapping[str, str] | Sequence[tuple[str, str]]


@transform
def extract(
    model: ModelLike,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    before: Sequence[str] = (),
    body: str = "",
) -> Model:
    """Cut out a model that runs alone. If `inputs` do not suffice, the Error names what is missing.

    Args:
        inputs: by default, those of the graph's own that are needed.
        outputs: by default, the graph's own.
        before: instead of `outputs`, stop short of these operators and of all that follows them.
        body: cut this body instead of the main graph; see `GraphView.body`.
    """
    return Model(_native.extract(to_native(model), name_list(inputs), name_list(outputs), name_list(before), body))


@overload
def merge(
    model: ModelSource,
    *others: ModelLike,
    connect: Connections = (),
    outputs: Sequence[str] = (),
    prefixes: Sequence[str] = (),
) -> Model: ...
@overload
def merge(
    model: ModelProto,
    *others: ModelLike,
    connect: Connections = (),
    outputs: Sequence[str] = (),
    prefixes: Sequence[str] = (),
) -> ModelProto: ...
def merge(
    model: ModelLike,
    *others: ModelLike,
    connect: Connections = (),
    outputs: Sequence[str] = (),
    prefixes: Sequence[str] = (),
) -> Model | ModelProto:
    """Join models into one, with the newest opset among them. Raises Error if types or shapes disagree at a joint.

    Args:
        connect: outputs, each with the input of a later model that it feeds. Any other input is fed by the latest
            earlier output of its name, or else shares an earlier input of that name.
        outputs: by default, those that feed no input. The nodes and inputs that given ones do not need are left out.
        prefixes: one for each model, to put before the names of its values and nodes. `connect` and `outputs` may
            leave it out where that is unambiguous.
    """
    pairs = list(connect.items() if isinstance(connect, Mapping) else connect)
    models = list(map(to_native, (model, *others)))
    return in_form_of(model, Model(_native.merge(models, pairs, name_list(outputs), name_list(prefixes))))


@transform
def edit(
    model: ModelLike,
    *,
    rename: Mapping[str, str] | None = None,
    add_outputs: Sequence[str] = (),
    drop_outputs: Sequence[str] = (),
    freeze: Mapping[str, ArrayLike] | None = None,
    freeze_defaults: bool = False,
    dynamic: Mapping[str, Mapping[int, str]] | None = None,
    input_types: Mapping[str, str] | None = None,
    output_types: Mapping[str, str] | None = None,
    input_order: Sequence[str] = (),
    output_order: Sequence[str] = (),
    metadata: Mapping[str, str] | None = None,
    doc_string: str | None = None,
    strip_names: bool = False,
    strip_docs: bool = False,
    strip_metadata: bool = False,
) -> Model:
    """Change a model's inputs, outputs, names and metadata. All names are those of `model` as it is given.

    Args:
        rename: values of the main graph, from the old name to the new.
        add_outputs: values to return too.
        drop_outputs: outputs to remove, with what only they need.
        freeze: inputs that become constants. Numbers take the input's type; a scalar or a flat list, its shape.
        freeze_defaults: make a constant of every input that has a default.
        dynamic: names for fixed dimensions, by input and axis, as in `{"image": {0: "batch"}}`; "*" is every input.
            If a node prevents one from being dynamic, the Error names it.
        input_types: new element types by name, as in `{"ids": "int32"}`. "*" stands for all integer inputs, or for all
            float inputs, whichever the new type is.
        output_types: the same for outputs.
        input_order: inputs to put first, in this order.
        output_order: the same for outputs.
        metadata: entries to set. An empty value removes the key.
        doc_string: the model's new doc string.
        strip_names: remove the names of nodes, and shorten those of inner values.
        strip_docs: remove every doc string.
        strip_metadata: remove every metadata entry.
    """
    options = _native.EditOptions()
    options.rename, options.metadata = dict(rename or {}), dict(metadata or {})
    options.add_outputs, options.drop_outputs = name_list(add_outputs), name_list(drop_outputs)
    options.freeze = {name: from_array(content) for name, content in (freeze or {}).items()}
    options.freeze_defaults, options.doc_string = freeze_defaults, doc_string
    options.strip_names, options.strip_docs, options.strip_metadata = strip_names, strip_docs, strip_metadata
    options.input_types, options.output_types = dict(input_types or {}), dict(output_types or {})
    options.input_order, options.output_order = name_list(input_order), name_list(output_order)
    for name, axes in (dynamic or {}).items():
        for axis, dim in axes.items():
            options.add_dynamic(name, axis, dim)
    return Model(_native.edit(to_native(model), options))
