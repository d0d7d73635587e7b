"""Compares the inner values of two models, and finds where a difference in their outputs begins."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _native
from .._graph import GraphView
from .._model import to_native
from .compare import Tolerance, compare, is_float
from .runnable import Feed, Runnable, Settings
from .samples import adapt
from .verification import Layer

# A value within the tolerance is still on the path of a fault if it has this share of its reader's relative error...
_CARRIED_SHARE = 0.1
# ...and more than rounding alone gives.
_ROUNDING = 3e-6


def compare_layers(
    first: Runnable,
    second: Runnable,
    feed: Feed,
    settings: tuple[Settings, Settings],
    tolerance: Tolerance,
    wrong_outputs: Sequence[str],
) -> tuple[list[Layer], Layer | None]:
    """The values that match, in order, and the earliest whose difference reaches one of `wrong_outputs`."""
    reads = first.inner_values()
    candidates = _candidates(first, second)
    if not candidates:
        return [], None
    (want,) = first.run([feed], settings[0], list(candidates))
    partners = list(dict.fromkeys(name for names in candidates.values() for name in names))
    (got,) = second.run([adapt(feed, second.inputs)], settings[1], partners)
    if want.error or got.error:
        return [], None

    def layer(name: str, partner: str) -> Layer:
        a, b = want.outputs[name], got.outputs[partner]
        difference = compare(name, a, b, tolerance)
        error = _relative_error(a, b) if difference.largest_error else 0
        return Layer(name, difference.largest_error, difference.problem, partner, reads[name].op_type, error, False)

    # A partner that only stands at the same place is another value altogether if just one of the two holds floats.
    def is_plausible(name: str, partner: str) -> bool:
        types = (getattr(value, "dtype", None) for value in (want.outputs[name], got.outputs[partner]))
        return name == partner or len({kind is not None and is_float(kind) for kind in types}) == 1

    plausible = {name: [one for one in names if is_plausible(name, one)] for name, names in candidates.items()}
    # Optimizers give a name to another value, and fuse a node's successors into it, so the closer candidate is taken.
    layers = {
        name: min((layer(name, partner) for partner in names), key=lambda one: one.relative_error)
        for name, names in plausible.items()
        if names
    }
    # By a value that something wrong reads: the least relative error of such a reader.
    suspects: dict[str, float] = dict.fromkeys(wrong_outputs, 0)
    earliest = None
    for name in (name for name in reversed(list(reads)) if name in suspects):
        error = suspects[name]
        if one := layers.get(name):
            if not one.problem and one.relative_error <= max(_ROUNDING, _CARRIED_SHARE * error):
                continue
            earliest = layers[name] = replace(one, reaches_output=True)
            error = one.relative_error
        for operand in reads[name].operands:
            suspects[operand] = min(error, suspects.get(operand, error))
    if earliest:
        earliest = layers[earliest.name] = replace(earliest, changed_weights=_changed_weights(first, second, earliest))
    return _without_false_matches(list(layers.values())), earliest


def _candidates(first: Runnable, second: Runnable) -> Mapping[str, list[str]]:
    """For values of the first model: the second's of the same name, and the one at the same place in the graph."""
    ours, theirs = first.inner_values(), second.inner_values()
    placed: dict[str, str] = {}
    if first.path and second.path:
        placed = dict(_native.matching_values(to_native(first.path), to_native(second.path)))
    found = {name: [one for one in dict.fromkeys([name, placed.get(name, name)]) if one in theirs] for name in ours}
    return {name: names for name, names in found.items() if names}


def _without_false_matches(layers: list[Layer]) -> list[Layer]:
    """Drops a value that differs from its partner if another agrees with that, as a Conv's before its fused scale."""
    rivals = defaultdict(list)
    for layer in layers:
        rivals[layer.partner].append(layer)
    return [one for one in layers if not one.problem or all(rival.problem for rival in rivals[one.partner])]


def _relative_error(want: Any, got: Any) -> float:
    are_arrays = isinstance(want, np.ndarray) and isinstance(got, np.ndarray) and want.shape == got.shape
    if not are_arrays or not all(is_float(side.dtype) or side.dtype.kind in "biu" for side in (want, got)):
        return np.inf
    a, b = want.astype(np.float64).ravel(), got.astype(np.float64).ravel()
    # The huge numbers that stand for minus infinity in masked scores would hide every error.
    ordinary = np.abs(a) < 1e30
    with np.errstate(all="ignore"):
        error = np.linalg.norm(a[ordinary] - b[ordinary]) / np.linalg.norm(a[ordinary])
    return float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))


def _changed_weights(first: Runnable, second: Runnable, layer: Layer) -> tuple[str, ...]:
    if not (first.path and second.path):
        return ()
    ours, theirs = (
        next((node for node in GraphView(path).nodes if any(v and v.name == name for v in node.outputs)), None)
        for path, name in ((first.path, layer.name), (second.path, layer.partner))
    )
    if not (ours and theirs and ours.op_type == theirs.op_type):
        return ()
    pairs = [(a, b) for a, b in zip(ours.inputs, theirs.inputs, strict=False) if a and b]
    constants = [(a, b) for a, b in pairs if a.array is not None and b.array is not None]
    return tuple(a.name for a, b in constants if compare(a.name, a.array, b.array, Tolerance(exact=True)).problem)
