"""Nests the items of a drawing by body and name scope, so that each box holds a small graph of its own."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

# Layout time grows faster than the graph, so longer lists are cut into runs.
_MOST_CHILDREN = 150
_MOST_PARALLEL_EDGES = 8
_DEEPEST_SCOPE = 16


@dataclass(eq=False)
class Box:
    kind: str
    label: str
    name: str = ""
    mark: str = ""
    details: list[list[str]] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    figure: str = ""
    heat: float = 0
    """From 0 to 1: how strongly to colour it for its `figure`."""
    scope: tuple[str, ...] = ()
    parent: Box | None = None
    children: list[Box] = field(default_factory=list)
    edges: dict[tuple[Box, Box, str], str] = field(default_factory=dict)
    """Between children: the type, by source, reader and the value's name."""
    stubs: dict[tuple[Box, str], Box] = field(default_factory=dict)
    """The children that stand for a value which crosses the border, by its source and name."""

    def adopt(self, children: list[Box]) -> Box:
        self.children = children
        for child in children:
            child.parent = self
        return self

    def lineage(self) -> list[Box]:
        """From the root down to this box."""
        boxes = [self]
        while boxes[-1].parent:
            boxes.append(boxes[-1].parent)
        return boxes[::-1]


def _in_runs(boxes: list[Box]) -> list[Box]:
    while len(boxes) > _MOST_CHILDREN:
        size = math.ceil(len(boxes) / math.ceil(len(boxes) / _MOST_CHILDREN))
        runs = [boxes[start : start + size] for start in range(0, len(boxes), size)]
        boxes = [Box("scope", f"part {number + 1}").adopt(run) for number, run in enumerate(runs)]
    return boxes


def _by_scope(boxes: list[Box], depth: int = 0) -> list[Box]:
    members: dict[str | Box, list[Box]] = defaultdict(list)
    for box in boxes:
        members[box.scope[depth] if depth < len(box.scope) else box].append(box)
    if len(members) == 1 and len(boxes) > 1:
        return _by_scope(boxes, depth + 1)
    nested = []
    for scope, group in members.items():
        if isinstance(scope, str) and len(group) > 1:
            name = "/".join(group[0].scope[: depth + 1])
            nested.append(Box("scope", scope, name).adopt(_by_scope(group, depth + 1)))
        else:
            nested += group
    return _in_runs(nested)


def _stub(holder: Box, source: Box, name: str) -> Box:
    if (source, name) not in holder.stubs:
        stub = holder.stubs[source, name] = Box("stub", name, details=[["value", name]], parent=holder)
        holder.children.append(stub)
    return holder.stubs[source, name]


def _connect(source: Box, reader: Box, name: str, type_text: str) -> None:
    """Join the two in the box that holds both, and within each box on the way to a stub."""
    up, down = source.lineage(), reader.lineage()
    fork = next((depth for depth, (a, b) in enumerate(zip(up, down, strict=False)) if a is not b), None)
    if fork is None:
        return
    up[fork - 1].edges[up[fork], down[fork], name] = type_text
    for holder, child in zip(up[fork:], up[fork + 1 :], strict=False):
        holder.edges[child, _stub(holder, source, name), name] = type_text
    for holder, child in zip(down[fork:], down[fork + 1 :], strict=False):
        if holder.kind != "node":
            holder.edges[_stub(holder, source, name), child, name] = type_text


def _bundle(box: Box) -> None:
    """Where many values cross the border or join the same two children, one stub or edge stands for them all."""
    for child in box.children:
        _bundle(child)
    merged: dict[Box, Box] = {}
    if len(box.stubs) > _MOST_CHILDREN:
        sources = {source for source, _, _ in box.edges}
        box.children = [child for child in box.children if child.kind != "stub"]
        for is_incoming in (True, False):
            if stubs := [stub for stub in box.stubs.values() if (stub in sources) == is_incoming]:
                names = [["value", stub.label] for stub in stubs]
                box.children.append(Box("stub", f"{len(stubs)} values", details=names, parent=box))
                merged |= dict.fromkeys(stubs, box.children[-1])
    between: dict[tuple[Box, Box], dict[str, str]] = defaultdict(dict)
    for (source, reader, name), type_text in box.edges.items():
        between[merged.get(source, source), merged.get(reader, reader)][name] = type_text
    box.edges = {}
    for ends, values in between.items():
        shown = values if len(values) <= _MOST_PARALLEL_EDGES else {f"{next(iter(values))}, …": f"{len(values)} values"}
        box.edges |= {(*ends, name): type_text for name, type_text in shown.items()}


def nest(drawing: dict[str, Any]) -> Box:
    """The root box of a drawing from the native module."""
    root = Box("body", "")
    boxes: list[Box] = []
    for item in drawing["items"]:
        box = Box(item["kind"], item["label"], item["name"], item.get("mark", ""), item.get("details", []))
        if box.kind == "node":
            box.results = item["results"]
            box.scope = tuple(filter(None, box.name.split("/")[:-1]))[:_DEEPEST_SCOPE]
        (root if item["within"] < 0 else boxes[item["within"]]).children.append(box)
        boxes.append(box)
    edges = [(boxes[edge["from"]], boxes[edge["to"]], edge["name"], edge["type"]) for edge in drawing["edges"]]
    # Optimizers leave their new nodes without a name; those stay with what they read.
    for source, reader, *_ in edges:
        if reader.kind == "node" and not reader.name and not reader.scope:
            reader.scope = source.scope
    for holder in [root, *boxes]:
        ports = [box for box in holder.children if box.kind in ("input", "output")]
        holder.adopt(
            _in_runs(ports) + _by_scope([box for box in holder.children if box.kind not in ("input", "output")])
        )
    for edge in edges:
        _connect(*edge)
    _bundle(root)
    return root
