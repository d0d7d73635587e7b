"""Tries smaller and smaller cases, and keeps each that still fails.

It is delta debugging: ever shorter runs of nodes are dropped, so the attempts grow with the number of nodes that
remain, and only with the logarithm of the number that go.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .._convert import inline
from .._errors import Error
from .._graph import GraphView
from .._report import info
from .cuts import Case, bypassed, node_count, with_branch, without_nodes, without_outputs, working_nodes

_OPERANDS_TRIED = 3


class Shrinker:
    def __init__(
        self,
        case: Case,
        still_fails: Callable[[Case], bool],
        values_of: Callable[[Case], Mapping[str, Any]],
        *,
        most_attempts: float = math.inf,
        progress: Callable[[Case], None] = lambda _: None,
    ) -> None:
        """`values_of` gives the values that the main graph computes, by name, or as many as can be had."""
        self.case, self.attempts = case, 0
        self._still_fails, self._values_of = still_fails, values_of
        self._most_attempts, self._progress = most_attempts, progress
        self._known: Mapping[str, Any] | None = None

    def run(self) -> Case:
        if info(self.case.model).functions:
            self._accept(lambda: Case(inline(self.case.model, check=False), self.case.feed), may_grow=True)
        size = None
        while size != (size := _size(self.case)):
            self._drop_runs(lambda graph: len(graph.outputs), lambda run: without_outputs(self.case, run))
            self._drop_runs(lambda graph: len(working_nodes(graph)), self._without_nodes)
            self._simplify_nodes()
        return self.case

    def _without_nodes(self, run: range) -> Case:
        if self._known is None:
            self._known = self._values_of(self.case)
        return without_nodes(self.case, run, self._known)

    def _drop_runs(self, count: Callable[[GraphView], int], drop: Callable[[range], Case]) -> None:
        length = count(GraphView(self.case.model))
        while length > 1:
            end = total = count(GraphView(self.case.model))
            length = math.ceil(min(length, total) / 2)
            # From the last, since the nodes after a fault are the likeliest to be innocent.
            while end > 0 and total > 1:
                start = max(end - length, 0)
                if end - start < total and self._accept(partial(drop, range(start, end))):
                    total = count(GraphView(self.case.model))
                end = min(start, total)

    def _simplify_nodes(self) -> None:
        """For the nodes in bodies, and for those that only connect others that matter."""
        place = len(list(GraphView(self.case.model).walk()))
        while (place := min(place, len(nodes := list(GraphView(self.case.model).walk()))) - 1) >= 0:
            slots = range(min(len(nodes[place].inputs), _OPERANDS_TRIED))
            ways: list[Callable[[], Case]] = [partial(bypassed, self.case, place, slot) for slot in slots]
            if nodes[place].op_type == "If":
                ways = [partial(with_branch, self.case, place, condition) for condition in (True, False)]
            if any(map(self._accept, ways)):
                self._known = None

    def _accept(self, make: Callable[[], Case], *, may_grow: bool = False) -> bool:
        if self.attempts >= self._most_attempts:
            return False
        try:
            candidate = make()
        except Error:
            return False
        if not may_grow and _size(candidate) >= _size(self.case):
            return False
        self.attempts += 1
        if not self._still_fails(candidate):
            return False
        self.case = candidate
        self._progress(candidate)
        return True


def _size(case: Case) -> tuple[int, int]:
    return node_count(case.model), len(GraphView(case.model).outputs)
