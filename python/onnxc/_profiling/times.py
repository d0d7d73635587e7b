"""The result of `profile`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .._html import as_html
from .._model import Model
from .._view import Heat, Page, view


@dataclass(frozen=True)
class NodeTime:
    """One node of the model with those that the runtime fused into it, or a kernel that the runtime added."""

    name: str
    """Of the main one of those nodes, or of its result. For an added kernel, that of the node that it serves."""
    op_type: str
    """That node's. If the kernel was added, or no node is the main one, it is the kernel's, as "Gelu (fused)"."""
    module: str
    """The path that the exporter gave the node, such as "encoder/layer.0/attention"."""
    seconds: float
    operations: float
    """By the cost model, of all the nodes as they are written. A multiply-accumulate counts as two."""
    bytes: float
    """Read and written, likewise."""
    kernel: str
    """The operator that the runtime runs."""
    nodes: dict[str, str]
    """The operator of each of the model's nodes that it computes, by name."""
    result: str
    """The value that the named node computes."""


@dataclass(frozen=True)
class Total:
    count: int
    seconds: float
    operations: float
    bytes: float


@dataclass(frozen=True)
class Profile:
    """Where a model's time goes, in one run on an average sample."""

    name: str
    runtime: str
    """With its version."""
    seconds: float
    """The latency without the profiler, which adds a little to the time of each node."""
    nodes: list[NodeTime]
    """In the order in which they run."""
    model: Model = field(repr=False)
    """With its functions inlined."""
    other: Profile | None = None
    """The second model's."""
    ratio: float = 1
    """In the second model's profile: its latency over the first's, measured in turns."""
    noise: float = 0
    """How far that ratio may be off."""

    @property
    def by_operator(self) -> dict[str, Total]:
        """The slowest first."""
        return self._totals(lambda node: [node.op_type])

    @property
    def by_module(self) -> dict[str, Total]:
        """The slowest first. A module includes those inside it."""
        return self._totals(lambda node: _enclosing(node.module))

    def view(self) -> Page:
        """The model's drawing, coloured by each node's share of the time."""
        whole = sum(node.seconds for node in self.nodes) or 1
        shares = {name: total.seconds / whole for name, total in self._totals(lambda node: [node.result]).items()}
        return view(self.model, heat=Heat("share of the time", shares, "{:.1%}", additive=True))

    def _repr_html_(self) -> str:
        operators = {op_type: total.seconds for op_type, total in self.by_operator.items()}
        figures: dict[str, object] = {"runtime": self.runtime, "seconds": self.seconds, "by operator": operators}
        figures |= {"other's seconds": self.other.seconds, "ratio": self.other.ratio} if self.other else {}
        return f"<b>Profile</b>{as_html(figures)}"

    def _totals(self, keys: Callable[[NodeTime], Iterable[str]]) -> dict[str, Total]:
        members = defaultdict(list)
        for node in self.nodes:
            for key in keys(node):
                members[key].append(node)
        totals = {
            key: Total(
                len(nodes), *(sum(getattr(n, part) for n in nodes) for part in ("seconds", "operations", "bytes"))
            )
            for key, nodes in members.items()
        }
        return dict(sorted(totals.items(), key=lambda item: -item[1].seconds))


def _enclosing(module: str) -> list[str]:
    parts = module.split("/") if module else []
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
