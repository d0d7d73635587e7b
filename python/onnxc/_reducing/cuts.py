"""The ways to make a model smaller. Each gives a model that runs alone, with its inputs, or raises Error."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._editor import GraphEditor
from .._errors import Error
from .._graph import GraphView, NodeView, ValueView
from .._model import Model
from .._optimize import optimize
from .._running.protocol import Feed
from .._running.runnable import READ_ONLY_SHAPES


@dataclass(frozen=True)
class Case:
    model: Model
    feed: Feed


def working_nodes(graph: GraphView) -> list[NodeView]:
    """Constant nodes come and go with their readers."""
    return [node for node in graph.nodes if node.op_type != "Constant"]


def node_count(model: Model) -> int:
    """At any depth."""
    return sum(node.op_type != "Constant" for node in GraphView(model).walk())


def without_nodes(case: Case, places: Collection[int], values: Mapping[str, Any]) -> Case:
    """Drop the working nodes at these places. What they computed is fed, and what they read is returned.

    `values` are those of a real run. A value that depends on no input's elements, such as a shape, becomes a constant.
    """
    editor = GraphEditor(case.model)
    nodes = working_nodes(editor.graph)
    rest = editor.graph.subset(node for place, node in enumerate(nodes) if place not in places)
    crossing, results = [value for value in rest.inputs if value.producer], rest.outputs
    data, feed = _data_values(editor.graph), dict(case.feed)
    _set_outputs(editor, results, values)
    for value in crossing:
        name, array = value.name, values[value.name] if value.name in values else _stand_in(value)
        if not isinstance(array, np.ndarray):
            raise Error("only a tensor can be fed")
        kind, is_data = _type_text(value, array), name in data
        editor.rename(value, f"{name} (cut)")
        editor.replace_uses(value, editor.add_input(name, kind) if is_data else editor.add_constant(array, name))
        feed[name] = array
    return _finished(editor, feed)


def without_outputs(case: Case, places: Collection[int]) -> Case:
    editor = GraphEditor(case.model)
    _set_outputs(editor, [value for place, value in enumerate(editor.graph.outputs) if place not in places], {})
    return _finished(editor, case.feed)


def bypassed(case: Case, place: int, slot: int) -> Case:
    """Let the readers of a node, counted at any depth, read one of its inputs instead."""
    editor = GraphEditor(case.model)
    node = list(editor.graph.walk())[place]
    source = node.inputs[slot]
    if source is None or source.dtype != node.output.dtype:
        raise Error("the input cannot stand for the result")
    editor.replace_uses(node.output, source)
    return _finished(editor, case.feed)


def with_branch(case: Case, place: int, condition: bool) -> Case:
    """Put one branch in the place of an If, counted at any depth."""
    editor = GraphEditor(case.model)
    editor.set_input(list(editor.graph.walk())[place], 0, editor.add_constant(np.array(condition)))
    decided = editor.to_model(check=False)
    inlined = optimize(decided, only=["inline-known-branches"], keep_functions=True, check=False, target="onnx")
    return _finished(GraphEditor(inlined), case.feed)


def _data_values(graph: GraphView) -> set[str]:
    found = {value.name for value in graph.inputs}
    for node in graph.nodes:
        reads = [*node.inputs, *(value for body in node.bodies for value in body.outer_values)]
        if node.op_type not in READ_ONLY_SHAPES and any(value and value.name in found for value in reads):
            found.update(value.name for value in node.outputs if value)
    return found


def _stand_in(value: ValueView) -> Any:
    """For a model that no runtime runs, and whose values are therefore unknown."""
    if value.dtype is None or value.shape is None:
        raise Error("the value's type is unknown")
    return np.ones([dim if isinstance(dim, int) else 1 for dim in value.shape], value.dtype)


def _type_text(value: ValueView, array: Any) -> str:
    """Open dimensions stay open, as a runtime may fail only on those."""
    from onnx import TensorProto, helper

    dims = value.shape if value.shape is not None and len(value.shape) == array.ndim else array.shape
    words = [str(dim) if isinstance(dim, int) or str(dim or "").isidentifier() else "?" for dim in dims]
    element = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(array.dtype)).lower()
    return f"{element}[{','.join(words)}]" if words else element


def _set_outputs(editor: GraphEditor, wanted: list[ValueView], values: Mapping[str, Any]) -> None:
    if not wanted:
        raise Error("no output is left")
    old = editor.graph.outputs
    for value in (value for value in wanted if value not in old):
        array = values.get(value.name)
        if value.dtype is not None and value.shape is not None:
            editor.add_output(value)
        elif isinstance(array, np.ndarray):
            editor.add_output(value, _type_text(value, array))
        else:
            editor.add_output(value, "float[?]" if value.dtype is None and "(" not in value.type else "")
    for value in (value for value in old if value not in wanted):
        editor.remove_output(value)


def _finished(editor: GraphEditor, feed: Feed) -> Case:
    editor.erase_unused()
    for value in editor.graph.inputs:
        if not value.readers and not value.is_output:
            editor.remove_input(value)
    # An input with a default is not listed among the inputs, but may be fed.
    ports = [*editor.graph.inputs, *(value for value in editor.graph.initializers if not value.is_constant)]
    return Case(editor.to_model(check=False), {port.name: feed[port.name] for port in ports if port.name in feed})
