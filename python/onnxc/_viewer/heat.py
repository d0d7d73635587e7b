"""Colours the boxes of a drawing by a figure for each node."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from .boxes import Box


@dataclass(frozen=True)
class Heat:
    """A figure for some nodes, such as their time or their error. `view` colours the larger ones more strongly."""

    title: str
    """What the figures are."""
    values: Mapping[str, float]
    """By the name of one of the node's results, or else by the node's own name."""
    format: str = "{:.3g}"
    additive: bool = False
    """Whether a folded group of nodes shows the sum of their figures, instead of the largest."""


def warm(root: Box, heat: Heat) -> None:
    """Give each box its figure as text, and its colour's strength."""
    figures: dict[Box, float] = {}

    def measure(box: Box) -> float | None:
        inner = [figure for figure in map(measure, box.children) if figure is not None]
        own = [float(heat.values[name]) for name in box.results if name in heat.values]
        if not own and box.kind == "node" and box.name in heat.values:
            own = [float(heat.values[box.name])]
        if parts := [math.inf if math.isnan(figure) else figure for figure in own or inner]:
            figures[box] = sum(parts) if heat.additive else max(parts)
        return figures.get(box)

    measure(root)
    finite = {box: figure for box, figure in figures.items() if 0 < figure < math.inf}
    hottest_node = max((figure for box, figure in finite.items() if box.kind == "node"), default=0)
    # A sum can be far above any node's figure, so a group is judged against the groups beside it.
    hottest_child = {box.parent: figure for box, figure in sorted(finite.items(), key=lambda item: item[1])}
    for box, figure in figures.items():
        box.figure = heat.format.format(figure)
        box.details.insert(0, [heat.title, box.figure])
        if box in finite:
            box.heat = round(math.sqrt(figure / max(hottest_node, hottest_child[box.parent])), 3)
        else:
            box.heat = float(figure > 0)
