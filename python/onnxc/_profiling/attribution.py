"""Works out which of a model's nodes each of the runtime's kernels stands for.

A runtime fuses, renames and adds nodes. What survives is part of a node's name, or the names of values.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._running.protocol import Kernel

_TAG = re.compile(r"onnxc([0-9]+)node")
# A runtime adds these around the kernels that want another layout or type.
_CONVERSIONS = {"Cast", "DequantizeLinear", "QuantizeLinear", "Reorder", "ReorderInput", "ReorderOutput"}
_CONVERSIONS |= {"Reshape", "Transpose"}


def tag(place: int) -> str:
    """A name for a node that can be recognized inside any name that a runtime makes of it."""
    return f"onnxc{place}node"


@dataclass(frozen=True)
class Node:
    op_type: str
    inputs: Sequence[str]
    outputs: Sequence[str]


@dataclass(eq=False)
class Group:
    """Kernels, and the places of the model's nodes that they compute."""

    kernels: list[Kernel]
    nodes: list[int] = field(default_factory=list)
    """Empty if the runtime added the kernel."""
    beside: Group | None = None
    """For an added kernel, the group that it serves."""


def _op_type(kernel: Kernel) -> str:
    return kernel.op_type.rpartition(".")[2]


class _Attribution:
    def __init__(self, nodes: Sequence[Node], inputs: set[str]) -> None:
        self.nodes, self.groups = nodes, list[Group]()
        self.producers = {name: place for place, node in enumerate(nodes) for name in node.outputs if name}
        self.owners: dict[int, Group] = {}
        self.variable = set(inputs)  # The rest is folded into weights when the model is loaded.
        for node in (node for node in nodes if not self.variable.isdisjoint(node.inputs)):
            self.variable.update(node.outputs)

    def named_in(self, name: str) -> list[int]:
        """The nodes whose tags are in `name`, or else the one whose result begins it."""
        if tagged := [int(place) for place in _TAG.findall(name)]:
            return tagged
        ends = [len(name), *(found.start() for found in reversed(list(re.finditer("[_./]", name))))]
        return next(([self.producers[name[:end]]] for end in ends if name[:end] in self.producers), [])

    def add(self, kernel: Kernel) -> None:
        written = [self.producers[name] for name in kernel.outputs if name in self.producers]
        places = [place for name in kernel.sources or [kernel.name] for place in self.named_in(name)] + written
        if _op_type(kernel) in _CONVERSIONS:
            places = [place for place in places if self.nodes[place].op_type == _op_type(kernel)]
        # Some runtimes make several kernels of one node.
        if places and all(place in self.owners for place in places):
            self.owners[places[0]].kernels.append(kernel)
            return
        self.groups.append(Group([kernel]))
        for place in places:
            self.owners.setdefault(place, self.groups[-1])

    def claim_operands(self) -> None:
        """A fused kernel also computes the nodes between its inputs and its outputs."""
        kernels = [kernel for group in self.groups for kernel in group.kernels]
        computed = {name for kernel in kernels for name in (*kernel.inputs, *kernel.outputs)}
        for place in reversed(range(len(self.nodes))):
            if not (group := self.owners.get(place)) or not (kernel := group.kernels[0]).outputs:
                continue
            # Where its inputs were renamed, all that is known is that it begins with its own kind of operator.
            if self.nodes[place].op_type == _op_type(kernel) and self.variable.isdisjoint(kernel.inputs[:1]):
                continue
            for name in self.nodes[place].inputs:
                if name in self.variable and name in self.producers and name not in computed:
                    self.owners.setdefault(self.producers[name], group)

    def claim_readers(self) -> None:
        """What is left was fused into the last kernel that it waits for, as an activation is, or was removed.

        If a kernel without any known name follows that one, it was made of them.
        """
        order = {group: number for number, group in enumerate(self.groups)}
        nameless = self._nameless_readers()
        for place, node in enumerate(self.nodes):
            sources = (self.owners.get(self.producers.get(name, -1)) for name in node.inputs if name in self.variable)
            if place not in self.owners and (group := max(filter(None, sources), key=order.__getitem__, default=None)):
                self.owners[place] = nameless.get(group, group)

    def _nameless_readers(self) -> dict[Group, Group]:
        named, writers, readers = set(self.owners.values()), dict[str, Group](), dict[Group, Group]()
        for group in self.groups:
            kernel = group.kernels[0]
            source = next((writers[name] for name in kernel.inputs if name in writers), None)
            is_conversion = group not in named and _op_type(kernel) in _CONVERSIONS
            if source in named and group not in named and not is_conversion:
                readers.setdefault(source, group)
            writers |= dict.fromkeys(kernel.outputs, source if is_conversion and source else group)
        return readers


def attribute(kernels: Sequence[Kernel], nodes: Sequence[Node], inputs: set[str]) -> list[Group]:
    """The kernels in groups, in their order. Each of `nodes` was named by `tag` when the runtime loaded it."""
    attribution = _Attribution(nodes, inputs)
    for kernel in kernels:
        attribution.add(kernel)
    attribution.claim_operands()
    attribution.claim_readers()
    for place, group in sorted(attribution.owners.items()):
        group.nodes.append(place)
    _place_added(attribution.groups)
    return attribution.groups


def _place_added(groups: list[Group]) -> None:
    """Beside the group whose result it converts, or else the next to run."""
    writers: Mapping[str, Group] = {name: g for g in groups if g.nodes for k in g.kernels for name in k.outputs}
    following = next((group for group in reversed(groups) if group.nodes), None)
    for group in reversed(groups):
        if group.nodes:
            following = group
        else:
            group.beside = next((writers[name] for name in group.kernels[0].inputs if name in writers), following)
