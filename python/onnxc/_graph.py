"""Read-only handles to the graphs, nodes and values of a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import dtype_of, to_array
from ._errors import UsageError
from ._model import Model, ModelLike, to_native
from ._optional import require

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from onnx import GraphProto


class ValueView:
    """An input, an initializer or a node's result. Once it has been erased, using it raises UsageError."""

    def __init__(self, native: _native.ValueView) -> None:
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def type(self) -> str:
        """As inferred, in the text syntax: "float[batch,3]"."""
        return self._native.type()

    @property
    def dtype(self) -> np.dtype[Any] | None:
        return dtype_of(self._native.element_type())

    @property
    def shape(self) -> tuple[int | str | None, ...] | None:
        """Sizes, names or formulas such as "past + seq", and None for what is unknown."""
        dims = self._native.shape()
        return None if dims is None else tuple(dims)

    @property
    def graph(self) -> GraphView:
        """Where it is defined."""
        return graph_view(self._native.graph())

    @property
    def producer(self) -> NodeView | None:
        node = self._native.producer()
        return None if node is None else NodeView(node)

    @property
    def readers(self) -> list[NodeView]:
        """At any depth, each once."""
        return [NodeView(node) for node in self._native.readers()]

    @property
    def is_input(self) -> bool:
        return self._native.is_input()

    @property
    def is_output(self) -> bool:
        return self._native.is_output()

    @property
    def is_constant(self) -> bool:
        """Whether it is a Constant node's result, or an initializer that no caller can override."""
        return self._native.is_constant()

    @property
    def is_erased(self) -> bool:
        return self._native.is_erased()

    @property
    def array(self) -> NDArray[Any] | None:
        """The content of a dense constant, or an input's default: a read-only view of the model's own storage.

        Strings, types of less than a byte, and tensors that the file does not hold as raw bytes are copied instead.
        """
        tensor = self._native.tensor()
        return None if tensor is None else to_array(tensor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ValueView) and self._native.equals(other._native)

    def __hash__(self) -> int:
        return self._native.hash()

    def __repr__(self) -> str:
        return "<erased value>" if self.is_erased else f"<value {self.name!r}: {self.type}>"


class NodeView:
    """A node. Once it has been erased, using it raises UsageError."""

    def __init__(self, native: _native.NodeView) -> None:
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def op_type(self) -> str:
        return self._native.op_type()

    @property
    def domain(self) -> str:
        return self._native.domain()

    @property
    def inputs(self) -> tuple[ValueView | None, ...]:
        """An omitted one is None."""
        return tuple(None if value is None else ValueView(value) for value in self._native.inputs())

    @property
    def outputs(self) -> tuple[ValueView | None, ...]:
        return tuple(None if value is None else ValueView(value) for value in self._native.outputs())

    @property
    def output(self) -> ValueView:
        """The first output that is not omitted."""
        for value in filter(None, self.outputs):
            return value
        raise UsageError(f"this {self.op_type} node has no output")

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy, of numbers, strings, lists of those, arrays and GraphViews. The rare other kinds are None."""
        return {name: _attribute(self._native.attribute(name)) for name in self._native.attribute_names()}

    @property
    def bodies(self) -> list[GraphView]:
        return [graph_view(body) for body in self._native.bodies()]

    @property
    def graph(self) -> GraphView:
        return graph_view(self._native.graph())

    @property
    def is_erased(self) -> bool:
        return self._native.is_erased()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeView) and self._native.equals(other._native)

    def __hash__(self) -> int:
        return self._native.hash()

    def __repr__(self) -> str:
        if self.is_erased:
            return "<erased node>"
        outputs, inputs = (", ".join(v.name if v else "" for v in side) for side in (self.outputs, self.inputs))
        return f"<node {outputs} = {self.op_type}({inputs})>"


class GraphView:
    """A graph, a body at any depth, or some of the nodes of either. `GraphView(model)` is the main graph.

    Handles keep their model alive. Those that stem from one GraphView can be compared, hashed and used together.
    """

    def __init__(self, model: ModelLike) -> None:
        self._native = _native.GraphView(to_native(model))

    def body(self, node: str) -> GraphView:
        """A body at any depth inside this graph.

        `node` is the name of an If, Loop or Scan, one of its outputs or, if it is the only one, its operator;
        ":then_branch" after it chooses among several bodies.
        """
        return graph_view(self._native.body(node))

    def subset(self, nodes: Iterable[NodeView]) -> GraphView:
        """Some nodes of this graph. Its outputs are their results that other nodes read or that the graph returns."""
        return graph_view(self._native.subset([native_node(node) for node in nodes]))

    def value(self, name: str) -> ValueView:
        """Among all that the graph itself defines."""
        return ValueView(self._native.value(name))

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def owner(self) -> NodeView | None:
        """The node whose body this is."""
        node = self._native.owner()
        return None if node is None else NodeView(node)

    @property
    def nodes(self) -> list[NodeView]:
        """In topological order."""
        return [NodeView(node) for node in self._native.nodes()]

    def walk(self) -> Iterator[NodeView]:
        """The nodes at any depth, each before those in its bodies. One that is erased on the way is passed over."""
        pending = self.nodes[::-1]
        while pending:
            node = pending.pop()
            if not node.is_erased:
                yield node
            if not node.is_erased:
                pending += [inner for body in node.bodies for inner in body.nodes][::-1]

    @property
    def inputs(self) -> list[ValueView]:
        return [ValueView(value) for value in self._native.inputs()]

    @property
    def outputs(self) -> list[ValueView]:
        return [ValueView(value) for value in self._native.outputs()]

    @property
    def initializers(self) -> list[ValueView]:
        """For a subset: those that it reads, and the results of Constant nodes outside it."""
        return [ValueView(value) for value in self._native.initializers()]

    @property
    def outer_values(self) -> list[ValueView]:
        """What it reads, at any depth, of the graphs around it; in order of first use."""
        return [ValueView(value) for value in self._native.outer_values()]

    def to_graph(self, include_initializers: bool = True, include_outer_scope: bool = True) -> GraphProto:
        """An `onnx.GraphProto`, in which outer values stay free names.

        Args:
            include_initializers: add `initializers`, and then the constants among `outer_values`. Without it, the
                view's own initializers are only declared in value_info.
            include_outer_scope: add the types of `outer_values` to value_info.
        """
        require("onnx", "making a GraphProto")
        import onnx

        graph = onnx.GraphProto()
        graph.ParseFromString(self._native.to_graph(include_initializers, include_outer_scope))
        return graph

    def to_model(self) -> Model:
        """A model that runs alone. Outer constants become initializers, and other outer values follow `inputs`."""
        return Model(self._native.to_model())

    def __repr__(self) -> str:
        try:
            return f"<graph {self.name!r}>"
        except UsageError:
            return "<erased graph>"


def graph_view(native: _native.GraphView) -> GraphView:
    view = GraphView.__new__(GraphView)
    view._native = native
    return view


def _attribute(value: object) -> Any:
    if isinstance(value, _native.TensorView):
        return to_array(value)
    return graph_view(value) if isinstance(value, _native.GraphView) else value


def native_node(node: NodeView) -> _native.NodeView:
    if not isinstance(node, NodeView):
        raise TypeError(f"expected a NodeView, not {type(node).__name__}")
    return node._native


def native_value(value: ValueView) -> _native.ValueView:
    if not isinstance(value, ValueView):
        hint = "; a node's result is its .output" if isinstance(value, NodeView) else ""
        raise TypeError(f"expected a ValueView, not {type(value).__name__}{hint}")
    return value._native
