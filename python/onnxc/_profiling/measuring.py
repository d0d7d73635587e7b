"""Profiles one model, and joins the runtime's times with the model's names and the cost model's figures."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from onnx import ModelProto, NodeProto

from .. import _native
from .._errors import MissingDependencyError
from .._model import to_native
from .._running.onnx_model import OnnxModel, reads_of
from .._running.runnable import Feed, Settings
from .._running.runner import REFERENCE_RUNTIME, RunFailure, Runner
from .attribution import Node, attribute, tag
from .times import NodeTime


def node_times(runnable: OnnxModel, feeds: Sequence[Feed], settings: Settings) -> list[NodeTime]:
    """`runnable` must be a file that we saved, whose nodes are in the order in which the library reads them."""
    nodes = runnable.proto.graph.node
    tagged = ModelProto()
    tagged.CopyFrom(runnable.proto)
    for place, node in enumerate(tagged.graph.node):
        node.name = tag(place)
    kernels = settings.runner.profile(
        tagged,
        feeds,
        rounds=settings.repeat,
        optimized=settings.optimized,
        threads=settings.threads,
        data_folder=runnable.file.parent,
    )
    described = [Node(node.op_type, reads_of(node), list(node.output)) for node in nodes]
    groups = attribute(kernels, described, {value.name for value in runnable.inputs})
    costs, modules = _costs(runnable, feeds, settings.runner), _modules(nodes)
    results = [next(filter(None, node.output), "") for node in nodes]
    names = [node.name or result for node, result in zip(nodes, results, strict=True)]
    times = []
    for group in groups:
        kernel = max(group.kernels, key=lambda kernel: kernel.seconds).op_type
        work = {place: float(costs[place][0]) for place in (group.beside or group).nodes}
        main = _main_node(work, nodes, kernel)
        shown = next(iter(work), None) if main is None else main
        name, module, result = ("", "", "") if shown is None else (names[shown], modules[shown], results[shown])
        own_type = f"{kernel.rpartition('.')[2]} ({'fused' if group.nodes else 'added'})"
        op_type = nodes[main].op_type if group.nodes and main is not None else own_type
        operations, moved = (float(figure) for figure in costs[group.nodes].sum(axis=0))
        seconds = sum(kernel.seconds for kernel in group.kernels)
        members = {names[place]: nodes[place].op_type for place in group.nodes}
        times.append(NodeTime(name, op_type, module, seconds, operations, moved, kernel, members, result))
    return times


def _main_node(operations: dict[int, float], nodes: Sequence[NodeProto], kernel: str) -> int | None:
    """The one that does most of the work, or that the kernel is named after. A Gelu made of five nodes has none."""
    ranked = sorted(operations, key=lambda place: (-operations[place], nodes[place].op_type == "Identity"))
    dominant = [place for place in ranked if operations[place] > 0.6 * sum(operations.values())]
    namesakes = [place for place in ranked if nodes[place].op_type in kernel]
    return next(iter([*dominant, *namesakes, *(ranked if len(ranked) <= 2 else [])]), None)


def _costs(runnable: OnnxModel, feeds: Sequence[Feed], runner: Runner) -> np.ndarray:
    """Each node's operations and bytes, averaged over the feeds."""

    def shapes_of(feed: Feed) -> tuple[tuple[str, tuple[int, ...]], ...]:
        return tuple((name, value.shape) for name, value in feed.items() if isinstance(value, np.ndarray))

    model = to_native(runnable.file)
    counts, examples = Counter(map(shapes_of, feeds)), {shapes_of(feed): feed for feed in feeds}
    seen = {key: dict(key) for key in counts}
    # Sizes that depend on the data are known only from a run. Without one, the cost model estimates them.
    with suppress(RunFailure, MissingDependencyError):
        reference = runner if runner.runtime == REFERENCE_RUNTIME else Runner(timeout=runner.timeout)
        with runnable.load(Settings(threads=1, runner=reference), list(runnable.inner_values())) as session:
            for key, feed in examples.items():
                seen[key] |= session.shapes(feed)
    costs = (np.reshape(_native.node_costs(model, seen[key]), (-1, 2)) * count for key, count in counts.items())
    return np.asarray(sum(costs) / len(feeds))


def _modules(nodes: Sequence[NodeProto]) -> list[str]:
    """Exporters put the path into a node's name, its result's name or its metadata. An optimizer's nodes have none."""
    modules, by_value = [], dict[str, str]()
    for node in nodes:
        scopes = next((e.value for e in node.metadata_props if e.key == "pkg.torch.onnx.name_scopes"), "")
        # A list as Python prints it, from the whole model down to the module and then the call.
        paths = [path.replace(".", "/") for path in re.findall(r"'([^']*)'", scopes)[-2:-1]]
        paths += [name.rpartition("/")[0].strip("/") for name in (node.name, *node.output[:1])]
        paths += [] if node.name else [by_value.get(name, "") for name in node.input]
        modules.append(next(filter(None, paths), ""))
        by_value |= dict.fromkeys(node.output, modules[-1])
    return modules
