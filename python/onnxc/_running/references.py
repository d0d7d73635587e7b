"""References that are not models: a Python function, and outputs that were saved."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import Error
from .runnable import Computed, Feed, Outcome, Runnable, Settings
from .samples import Data, Sample, read_arrays, read_samples, sample_sources


def _as_value(result: Any) -> Any:
    """As a runtime would return it. A list of arrays or maps is a sequence, and any other list a tensor."""
    if isinstance(result, list) and all(isinstance(item, np.ndarray | dict) for item in result):
        return [_as_value(item) for item in result]
    if result is None or isinstance(result, dict):
        return result
    array = np.asarray(result)
    return array.astype(str).astype(object) if array.dtype.kind in "SU" else array


class FunctionReference:
    """A function, as a Runnable with the inputs and outputs of the model that it is compared with."""

    path: Path | None = None
    coarsest_float: str | None = None
    is_quantized = False

    def __init__(self, function: Callable[..., Any], like: Runnable, outputs: list[str]) -> None:
        self._function = function
        self.name = f"the function {getattr(function, '__name__', 'given')!r}"
        self.inputs, self.outputs, self.data_outputs = like.inputs, outputs, like.data_outputs

    def inner_values(self) -> Mapping[str, Computed]:
        return {}

    def run(self, feeds: Sequence[Feed], settings: Settings, also: Sequence[str] = ()) -> list[Outcome]:
        return [self._call(feed) for feed in feeds]

    def _call(self, feed: Feed) -> Outcome:
        # A function that works in place must not change what the model is then fed.
        copies = {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in feed.items()}
        try:
            result = self._function(**copies) if self._takes_names(feed) else self._function(*copies.values())
        except Exception as error:  # It is the user's.
            return Outcome(error=f"{type(error).__name__}: {error}")
        if not isinstance(result, Mapping):
            is_several = isinstance(result, tuple) or (isinstance(result, list) and len(self.outputs) > 1)
            results = list(result) if is_several else [result]
            if len(results) != len(self.outputs):
                counts = f"returns {len(results)} values for the outputs {', '.join(self.outputs)}"
                raise Error(f"{self.name} {counts}\nnote: --outputs chooses those to compare")
            result = dict(zip(self.outputs, results, strict=True))
        if lost := [name for name in self.outputs if name not in result]:
            raise Error(f"{self.name} returns no {lost[0]!r}\nnote: --outputs chooses the outputs to compare")
        return Outcome({name: _as_value(result[name]) for name in self.outputs})

    def _takes_names(self, feed: Feed) -> bool:
        try:
            inspect.signature(self._function).bind(**feed)
        except (TypeError, ValueError):
            return False
        return True


def read_expected(expect: Data, data: Data, model: Runnable) -> tuple[list[Sample], list[Outcome]]:
    """The samples and their saved outputs, paired in order. Without `data`, the inputs are saved with the outputs."""
    sources, inputs = list(sample_sources(expect)), [value.name for value in model.inputs]
    outcomes: list[Outcome] = []
    for where, arrays in read_arrays(sources, "output", model.outputs, model.outputs):
        outputs = {}
        for key, array in arrays.items():
            # numpy.savez gives these names to arrays that were passed without one.
            place = re.fullmatch(r"arr_([0-9]+)", key) if key not in model.outputs else None
            name = model.outputs[int(place[1])] if place and int(place[1]) < len(model.outputs) else key
            if name in model.outputs:
                outputs[name] = _as_value(array)
            elif name not in inputs:
                raise Error(f"{where} holds {key!r}, which is not an output; they are: {', '.join(model.outputs)}")
        if not outputs or (outcomes and outputs.keys() != outcomes[0].outputs.keys()):
            raise Error(f"{where} holds {'other outputs than the first sample' if outputs else 'no output'}")
        outcomes.append(Outcome(outputs))
    if data is None:
        samples = list(read_samples(sources, model.inputs, others=True))
    else:
        samples = list(read_samples(data, model.inputs))
    if len(samples) != len(outcomes) or not samples:
        raise Error(f"there are {len(samples)} sets of inputs, but {len(outcomes)} of expected outputs")
    return samples, outcomes
