"""Finds the nodes at which NaNs and infinities begin."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._graph import GraphView
from .compare import describe, is_float
from .runnable import Runnable


@dataclass(frozen=True)
class ValueRange:
    name: str
    type: str
    min: float | None
    """Of the finite elements; None if there are none."""
    max: float | None
    nans: int
    infinities: int


@dataclass(frozen=True)
class NotFinite:
    """The first node that makes a NaN, or the first that makes an infinity."""

    kind: Literal["NaN", "infinity"]
    op_type: str
    node: str
    result: ValueRange
    inputs: list[ValueRange]
    reaches_output: bool


def value_range(name: str, value: Any) -> ValueRange:
    arrays = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, np.ndarray)]
    numeric = [
        array.astype(np.float64).ravel() for array in arrays if is_float(array.dtype) or array.dtype.kind in "biu"
    ]
    numbers = np.concatenate([np.zeros(0), *numeric])
    finite = numbers[np.isfinite(numbers)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (None, None)
    return ValueRange(name, describe(value), low, high, int(np.isnan(numbers).sum()), int(np.isinf(numbers).sum()))


def find_not_finite(model: Runnable, values: Mapping[str, Any]) -> list[NotFinite]:
    """In the order in which they run. `values` holds the inputs, and every value that the main graph computes.

    Attention masks hold infinities on purpose, so those that lead to a NaN or an infinity in an output come first.
    """
    computed = model.inner_values()
    ranges = {name: value_range(name, value) for name, value in values.items()}
    bad = [name for name in computed if ranges[name].nans or ranges[name].infinities]
    harmful = set(model.outputs)
    for name in (name for name in reversed(bad) if name in harmful):
        harmful.update(computed[name].operands)
    names = [name for name in bad if name in harmful] or bad
    constant = _constants(model)
    found: dict[str, NotFinite] = {}
    for name in names:
        node, kinds = computed[name], {one.kind for one in found.values()}
        kind: Literal["NaN", "infinity"] = "NaN" if ranges[name].nans else "infinity"
        if kind not in kinds and "NaN" not in kinds:
            operands = [(operand, ranges.get(operand)) for operand in dict.fromkeys(node.operands) if operand]
            known = (one or constant(operand) for operand, one in operands)
            inputs = [one for one in known if one]
            found[name] = NotFinite(kind, node.op_type, node.node, ranges[name], inputs, name in harmful)
    return list(found.values())


def _constants(model: Runnable) -> Callable[[str], ValueRange | None]:
    graph = GraphView(model.path) if model.path else None
    held = [*graph.initializers, *(n.output for n in graph.nodes if n.op_type == "Constant")] if graph else []
    by_name = {value.name: value for value in held}
    return lambda name: value_range(name, by_name[name].array) if name in by_name else None
