"""Lets a model whose inputs or outputs were renamed stand in for the original."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from .._errors import UsageError
from .runnable import Computed, Feed, Outcome, Runnable, Settings

T = TypeVar("T")


class UnderOriginalNames:
    def __init__(self, model: Runnable, names: Mapping[str, str]) -> None:
        """`names` gives the model's own name for each original one."""
        ports = [*(value.name for value in model.inputs), *model.outputs]
        if unknown := [name for name in names.values() if name not in ports]:
            raise UsageError(f"{model.name} has no input or output {unknown[0]!r}; it has: {', '.join(ports)}")
        if len(set(names.values())) < len(names):
            raise UsageError("two names are mapped to the same one")
        self._model, self._new = model, names
        self._old = {new: old for old, new in names.items()}
        self.name, self.path = model.name, model.path
        self.coarsest_float, self.is_quantized = model.coarsest_float, model.is_quantized
        self.inputs = [replace(value, name=self._old.get(value.name, value.name)) for value in model.inputs]
        self.outputs = list(self._shown(dict.fromkeys(model.outputs)))
        self.data_outputs = {self._old.get(name, name) for name in model.data_outputs}

    def inner_values(self) -> Mapping[str, Computed]:
        return self._shown(self._model.inner_values())

    def run(self, feeds: Sequence[Feed], settings: Settings, also: Sequence[str] = ()) -> list[Outcome]:
        own = [{self._new.get(name, name): value for name, value in feed.items()} for feed in feeds]
        outcomes = self._model.run(own, settings, [self._new.get(name, name) for name in also])
        return [replace(outcome, outputs=self._shown(outcome.outputs)) for outcome in outcomes]

    def _shown(self, values: Mapping[str, T]) -> dict[str, T]:
        """A value of the model's own that has an original name is hidden by the one that the name is mapped to."""
        kept = ((name, value) for name, value in values.items() if name in self._old or name not in self._new)
        return {self._old.get(name, name): value for name, value in kept}
