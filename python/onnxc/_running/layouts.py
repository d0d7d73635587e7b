"""Lets a model whose inputs or outputs were given another layout stand in for the original."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .runnable import Computed, Feed, Outcome, Runnable, Settings


def _permutation(layout: str, rank: int) -> list[int]:
    """What turns a tensor of the old layout into one of the new."""
    named = {"nchw": [0, rank - 1, *range(1, rank - 1)], "nhwc": [0, *range(2, rank), 1]}
    return named.get(layout.lower()) or [int(axis) for axis in layout.split(",")]


class InOriginalLayout:
    def __init__(self, model: Runnable, layouts: Mapping[str, str]) -> None:
        self._model, self._layouts = model, layouts
        self.name, self.inputs, self.outputs = model.name, model.inputs, model.outputs
        self.data_outputs, self.path = model.data_outputs, model.path
        self.coarsest_float, self.is_quantized = model.coarsest_float, model.is_quantized

    def inner_values(self) -> Mapping[str, Computed]:
        return self._model.inner_values()

    def run(self, feeds: Sequence[Feed], settings: Settings, also: Sequence[str] = ()) -> list[Outcome]:
        outcomes = self._model.run([self._turned(feed, back=False) for feed in feeds], settings, also)
        return [replace(outcome, outputs=self._turned(outcome.outputs, back=True)) for outcome in outcomes]

    def _turned(self, values: dict[str, Any], *, back: bool) -> dict[str, Any]:
        turned = dict(values)
        for name in self._layouts.keys() & values.keys():
            perm = _permutation(self._layouts[name], values[name].ndim)
            turned[name] = np.ascontiguousarray(values[name].transpose(np.argsort(perm) if back else perm))
        return turned
