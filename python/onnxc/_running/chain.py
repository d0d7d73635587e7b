"""The parts of a partition, run one after another, as a Runnable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from onnx import GraphProto

from .._partition import Partition
from .onnx_model import OnnxModel, coarsest_float, data_values, describe_inputs
from .runnable import Computed, Feed, Outcome, Settings


class Chain:
    path: Path | None = None

    def __init__(self, partition: Partition, folder: Path, name: str) -> None:
        self.name, self.outputs = name, partition.outputs
        self._parts = [OnnxModel(folder / part.file, part.file) for part in partition.parts]
        # Values keep their names across parts, so an input can be followed to the table that it indexes.
        graphs = [graph for part in self._parts for graph in part.graphs]
        mains = [part.graphs[0] for part in self._parts]
        declared = {value.name: value for main in mains for value in main.input}
        whole = GraphProto(input=[declared[name] for name in partition.inputs if name in declared])
        for name in (tensor.name for main in mains for tensor in main.initializer):
            whole.initializer.add(name=name)
        self.inputs = describe_inputs(whole, graphs)
        self.coarsest_float = coarsest_float(graphs, [node for graph in graphs for node in graph.node])
        self.is_quantized = any(part.is_quantized for part in self._parts)
        self.data_outputs = data_values(self.inputs, self.inner_values()).intersection(self.outputs)

    def inner_values(self) -> Mapping[str, Computed]:
        return {name: reads for part in self._parts for name, reads in part.inner_values().items()}

    def run(self, feeds: Sequence[Feed], settings: Settings, also: Sequence[str] = ()) -> list[Outcome]:
        return [self._run_one(feed, settings, also) for feed in feeds]

    def _run_one(self, feed: Feed, settings: Settings, also: Sequence[str]) -> Outcome:
        values, outcomes = dict(feed), []
        for part in self._parts:
            own = {value.name: values[value.name] for value in part.inputs if value.name in values}
            (outcome,) = part.run([own], settings, sorted(part.inner_values().keys() & also) if also else [])
            if outcome.error:
                return outcome
            values |= outcome.outputs
            outcomes.append(outcome)
        return Outcome(
            {name: values[name] for name in (*self.outputs, *also)},
            startup_seconds=sum(outcome.startup_seconds for outcome in outcomes),
            run_seconds=tuple(map(sum, zip(*(outcome.run_seconds for outcome in outcomes), strict=True))),
        )
