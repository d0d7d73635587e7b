"""Has Graphviz place the children of each box, all of them folded. The page makes room when one unfolds."""

from __future__ import annotations

import re
from typing import Any

from .boxes import Box

_POINTS_PER_INCH = 72
# Of the page's monospace font.
_LETTER_WIDTH = 7.3
_LONGEST_LABEL = 32
_LONGEST_SHAPE = 24
_LONG_NAME = re.compile(r"\b([^\W\d]\w{4})\w{2,}")
_SETTINGS = """graph [nodesep=0.25, ranksep=0.16, nslimit=4, nslimit1=4, mclimit=0.5];
node [shape=box, fixedsize=true, label=""]; edge [dir=none];"""


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else "…" + text[1 - _LONGEST_LABEL :]


def _edge_caption(type_text: str) -> str:
    """The shape alone. If it is long, the names of its dimensions give way before its numbers do."""
    _, bracket, shape = type_text.partition("[")
    caption = bracket + shape if bracket and type_text.endswith("]") else type_text
    return _shortened(_LONG_NAME.sub(r"\1…", caption) if len(caption) > _LONGEST_SHAPE else caption)


def _caption(box: Box) -> str:
    return f"{_shortened(box.label)}  {box.figure}".rstrip()


def _size(box: Box) -> tuple[int, int]:
    letters = len(_caption(box)) + (2 if box.children else 0)
    return round(letters * _LETTER_WIDTH) + 20, 34 if box.children else 24


def _as_dot(box: Box, numbers: dict[Box, int]) -> str:
    """Graphviz gets sizes and no text, so it needs no fonts and sees no names."""
    lines = []
    for child, number in numbers.items():
        width, height = (points / _POINTS_PER_INCH for points in _size(child))
        lines.append(f"{number} [width={width:.3f}, height={height:.3f}];")
    for (source, reader, _), type_text in box.edges.items():
        room = f'<td fixedsize="true" width="{6 * len(_edge_caption(type_text)) + 6}" height="10"></td>'
        lines.append(f'{numbers[source]} -> {numbers[reader]} [label=<<table border="0"><tr>{room}</tr></table>>];')
    return "\n".join(["digraph {", _SETTINGS, *lines, "}"])


class Placer:
    def __init__(self) -> None:
        self._layouts: dict[str, list[list[str]]] = {}  # The layers of a network are mostly alike.

    def place(self, box: Box) -> dict[str, Any]:
        """The box as the page's script takes it, with positions in pixels from its top left corner."""
        width, height = _size(box)
        placed: dict[str, Any] = {
            "kind": box.kind,
            "caption": _caption(box),
            "label": box.label,
            "name": box.name,
        }
        placed |= {"mark": box.mark, "details": box.details, "size": [width, height], "children": [], "edges": []}
        if box.figure:
            placed["heat"] = box.heat
        if box.children:
            placed["children"] = [self.place(child) for child in box.children]
            self._position(box, placed)
        return placed

    def _run_graphviz(self, dot: str) -> list[list[str]]:
        import pygraphviz

        if dot not in self._layouts:
            plain = pygraphviz.AGraph(string=dot).draw(format="plain", prog="dot").decode()
            self._layouts[dot] = [line.split() for line in plain.replace("\\\n", "").splitlines()]
        return self._layouts[dot]

    def _position(self, box: Box, placed: dict[str, Any]) -> None:
        numbers = {child: number for number, child in enumerate(box.children)}
        rows = self._run_graphviz(_as_dot(box, numbers))
        placed["extent"] = [round(float(inches) * _POINTS_PER_INCH) for inches in rows[0][2:4]]

        def point(x: str, y: str) -> list[int]:
            return [round(float(x) * _POINTS_PER_INCH), placed["extent"][1] - round(float(y) * _POINTS_PER_INCH)]

        values: dict[tuple[int, int], list[tuple[str, str]]] = {}
        for (source, reader, name), type_text in box.edges.items():
            values.setdefault((numbers[source], numbers[reader]), []).append((name, type_text))
        for row in rows:
            if row[0] == "node":
                placed["children"][int(row[1])]["at"] = point(*row[2:4])
            elif row[0] == "edge":
                ends, past_points = (int(row[1]), int(row[2])), 4 + 2 * int(row[3])
                name, type_text = values[ends].pop(0)
                edge = {"ends": ends, "title": f"{name}: {type_text}", "caption": _edge_caption(type_text)}
                edge["points"] = [point(*row[at : at + 2]) for at in range(4, past_points, 2)]
                placed["edges"].append(edge | {"at": point(*row[-4:-2])})
