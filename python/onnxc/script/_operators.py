"""Calls an operator in eager mode. Those with bodies run here, so that a body goes step by step too."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from .. import _native
from .._arrays import dtype_of
from ._errors import ScriptError, script_errors
from ._tensor import Tensor, TensorSequence, as_tensor, is_array, results_of, to_operand

# The types that the compiler found for a call's results. Only asked for when a body never ran.
ResultTypes = Callable[[], list[_native.ScriptType]]
Body = Callable[..., Any]


class Op(Protocol):
    """What is needed of a `values.Op`, which is defined on top of this module."""

    opset: Any
    name: str
    _is_unchecked: bool


def _results(body: Body, inputs: Sequence[Any], like: Sequence[Any] = ()) -> list[Any]:
    results = body(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    elems = [earlier._native.elem() if isinstance(earlier, Tensor) else 0 for earlier in like]
    return [as_tensor(result, elems[i] if i < len(elems) else 0) for i, result in enumerate(results)]


def _stacked(rows: list[list[Tensor]], types: ResultTypes, skipped: int, axes: Sequence[int] = ()) -> list[Tensor]:
    import numpy as np

    if rows:
        columns = enumerate(zip(*rows, strict=True))
        return [Tensor(np.stack([item.value for item in column], axes[i] if axes else 0)) for i, column in columns]
    empties = []
    for i, found in enumerate(types()[skipped:]):
        dims = [size or 0 for size in found.sizes() or [0]]
        dims[axes[i] if axes else 0] = 0
        empties.append(Tensor(np.empty(dims, dtype_of(found.elem()))))
    return empties


def _if(types: ResultTypes, cond: Any, *, then_branch: Body, else_branch: Body) -> list[Any]:
    return _results(then_branch if cond else else_branch, [])


def _loop(types: ResultTypes, M: Any = None, cond: Any = None, *state: Any, body: Body) -> list[Any]:
    carried, rows = [as_tensor(True if cond is None else cond), *map(as_tensor, state)], []
    for number in itertools.count() if M is None else range(M):
        if not carried[0]:
            break
        results = _results(body, [as_tensor(number), *carried], carried)
        rows.append(results[len(carried) :])
        carried = results[: len(carried)]
    return [*carried[1:], *_stacked(rows, types, len(state))]


def _scan(types: ResultTypes, *inputs: Any, body: Body, num_scan_inputs: int, **layout: Sequence[int]) -> list[Any]:
    import numpy as np

    def setting(name: str, position: int) -> int:
        return layout[name][position] if layout.get(name) else 0

    state = [as_tensor(given) for given in inputs[:-num_scan_inputs]]
    scanned = [
        np.moveaxis(as_tensor(given).value, setting("scan_input_axes", i), 0)[
            :: -1 if setting("scan_input_directions", i) else 1
        ]
        for i, given in enumerate(inputs[-num_scan_inputs:])
    ]
    rows = []
    for slices in zip(*scanned, strict=True):
        results = _results(body, [*state, *map(Tensor, slices)], state)
        rows.append(results[len(state) :])
        state = results[: len(state)]
    rows = [
        [rows[~n if setting("scan_output_directions", i) else n][i] for i in range(len(row))]
        for n, row in enumerate(rows)
    ]
    return [*state, *_stacked(rows, types, len(state), layout.get("scan_output_axes") or ())]


def _sequence_map(types: ResultTypes, input_sequence: Any, *others: Any, body: Body) -> list[Any]:
    columns = [given if isinstance(given, TensorSequence) else itertools.repeat(as_tensor(given)) for given in others]
    rows = [_results(body, items) for items in zip(input_sequence, *columns, strict=False)]
    if rows:
        return [TensorSequence(column, 0) for column in zip(*rows, strict=True)]
    return [TensorSequence([], (found.inner() or found).elem()) for found in types()]


# An optional is None or what it holds.
_IN_PYTHON: dict[str, Callable[..., list[Any]]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceMap": _sequence_map,
    "SequenceEmpty": lambda types, dtype=1: [TensorSequence([], dtype.elem() if hasattr(dtype, "elem") else dtype)],
    "Optional": lambda types, input=None, type=None: [as_tensor(input)],
    "OptionalHasElement": lambda types, input=None: [as_tensor(input is not None)],
}


def _as_sequence(name: str, given: Any) -> Any:
    takes_one = name.startswith("Sequence") or name == "ConcatFromSequence"
    is_plain = type(given) is list and all(isinstance(item, Tensor) or is_array(item) for item in given)
    return TensorSequence(given, 1) if takes_one and is_plain else given


def _run(op: Op, inputs: list[Any], named: dict[str, Any], outputs: int, types: ResultTypes) -> list[Any]:
    domain, name, version = op.opset.domain, op.name, op.opset.version
    if not domain and name in ("Identity", "OptionalGetElement"):
        (content,) = [*inputs, *named.values()] or [None]
        if content is None and name != "Identity":
            raise ScriptError("OptionalGetElement was given an empty optional")
        return [as_tensor(content)]
    if not domain and name == "Scan" and version < 9:
        raise ScriptError("eager mode needs opset 9 or later for Scan")
    if not domain and name in _IN_PYTHON:
        settings = {key: to_operand(value) if isinstance(value, type) else value for key, value in named.items()}
        return _IN_PYTHON[name](types, *inputs, **settings)
    if name == "SequenceInsert" and len(inputs) > 1 and isinstance(inputs[0], TensorSequence):
        inputs[1] = as_tensor(inputs[1], inputs[0].elem)
    operands = [
        *map(to_operand, inputs),
        *(to_operand(value, keeps_dtype=key == "value") for key, value in named.items()),
    ]
    answer = _native.eager_call(domain, name, version, op._is_unchecked, operands, list(named), outputs)
    return results_of(answer, [*inputs, *named.values()], operands)


def call_operator(
    op: Op, inputs: Sequence[Any], named: Mapping[str, Any], outputs: int = 0, types: ResultTypes = list
) -> Any:
    """Gives a tuple if there are several results, or if a number of `outputs` is asked for."""
    given = [_as_sequence(op.name, value) if i == 0 else value for i, value in enumerate(inputs)]
    present = {key: value for key, value in named.items() if value is not None}
    with script_errors():
        results = _run(op, given, present, outputs, types)
    return results[0] if len(results) == 1 and not outputs else tuple(results)
