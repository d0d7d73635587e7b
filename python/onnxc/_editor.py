"""Changing a model node by node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import from_array
from ._graph import GraphView, NodeView, ValueView, graph_view, native_node, native_value
from ._model import Model, ModelLike, to_native

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class GraphEditor:
    """Edits a copy of a model, through the handles that stem from its `graph`.

    After every call the nodes are in topological order, every operand is in scope and every name is unique. A call
    that would break that raises Error, and changes nothing.
    """

    def __init__(self, model: ModelLike) -> None:
        self._native = _native.GraphEditor(to_native(model))

    @property
    def graph(self) -> GraphView:
        return graph_view(self._native.graph())

    def to_model(self, *, check: bool = True) -> Model:
        """The model as it is now, with the types of its outputs brought up to date. Editing may go on.

        The result has no value_info for the values whose types can be inferred.
        """
        return Model(self._native.to_model(check))

    def insert(
        self,
        op_type: str,
        inputs: Sequence[ValueView | None] = (),
        attributes: Mapping[str, Any] | None = None,
        *,
        outputs: int = 1,
        domain: str = "",
        name: str = "",
        before: NodeView | None = None,
    ) -> NodeView:
        """Add a node.

        Without `before`, it joins the innermost graph that defines one of its inputs, and moves up when an earlier
        node reads it. A `domain` that the model lacks is imported at version 1.
        """
        operands = [None if value is None else native_value(value) for value in inputs]
        given = {key: _native_attribute(key, value) for key, value in (attributes or {}).items()}
        position = None if before is None else native_node(before)
        return NodeView(self._native.insert(op_type, operands, given, outputs, domain, name, position))

    def erase(self, node: NodeView) -> None:
        """Remove a node whose results are unused."""
        self._native.erase(native_node(node))

    def erase_unused(self) -> None:
        """Remove the nodes and constants that no output depends on."""
        self._native.erase_unused()

    def replace_uses(self, value: ValueView, replacement: ValueView) -> None:
        """Make the readers of `value` read `replacement`, but for those from which `replacement` is computed.

        The model's outputs keep their names, so `replacement` may take one over.
        """
        self._native.replace_uses(native_value(value), native_value(replacement))

    def set_input(self, node: NodeView, index: int, value: ValueView | None) -> None:
        self._native.set_input(native_node(node), index, None if value is None else native_value(value))

    def set_attribute(self, node: NodeView, name: str, value: Any) -> None:
        """Set it to a number, a string, a list of those or an array. None removes it. A body cannot be set."""
        self._native.set_attribute(native_node(node), name, _native_attribute(name, value))

    def rename(self, value: ValueView, name: str) -> None:
        self._native.rename(native_value(value), name)

    def add_constant(self, array: ArrayLike, name: str = "") -> ValueView:
        """Add a copy of `array`, with its type, as an initializer of the main graph."""
        return ValueView(self._native.add_constant(from_array(array), name))

    def set_array(self, value: ValueView, array: ArrayLike) -> None:
        """Replace the content of a constant, or the default of an input."""
        self._native.set_tensor(native_value(value), from_array(array))

    def import_domain(self, domain: str, version: int) -> None:
        """Set the version of a domain other than the standard one."""
        self._native.import_domain(domain, version)

    def add_input(self, name: str, type: str) -> ValueView:
        """`type` is in the text syntax: "float[batch,3]"."""
        return ValueView(self._native.add_input(name, type))

    def remove_input(self, value: ValueView) -> None:
        """It must be unused, or have a default, which then becomes a constant."""
        self._native.remove_input(native_value(value))

    def add_output(self, value: ValueView, type: str = "") -> None:
        """`type` is needed only where it cannot be inferred."""
        self._native.add_output(native_value(value), type)

    def remove_output(self, value: ValueView) -> None:
        self._native.remove_output(native_value(value))


def _plain(name: str, item: object) -> int | float | str:
    if isinstance(item, bytes):
        return item.decode(errors="surrogateescape")
    if isinstance(item, str):
        return item
    if isinstance(item, Real):
        return int(item) if isinstance(item, Integral) else float(item)
    raise TypeError(f"the attribute {name!r} cannot hold {type(item).__name__}")


def _native_attribute(name: str, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, list | tuple):
        items = [_plain(name, item) for item in value]
        return [float(item) for item in items] if any(isinstance(item, float) for item in items) else items
    is_array = hasattr(value, "__array__") and not isinstance(value, Real | str)
    return from_array(value) if is_array else _plain(name, value)
