"""Chooses sizes for the dimensions that a model leaves open.

A model says little about the sizes that it accepts, so there are several plans, and the runtime decides.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from .._errors import UsageError
from .compare import is_float
from .runnable import Dim, Input

Shapes: TypeAlias = dict[str, tuple[int, ...]]
Kind: TypeAlias = Literal["batch", "past", "total", "side", "length"]
Plan: TypeAlias = Callable[[Kind, int], int]
"""The size of the nth dimension of a kind."""

_PRIMES = (5, 7, 11, 13, 17, 19, 23)
_MOST_ELEMENTS = 2**24


def _distinct(batch: int, skip: int, past: int | None = None) -> Plan:
    """Unequal sizes, as equal ones hide swapped axes. An image's sides must survive being halved five times."""

    def plan(kind: Kind, nth: int) -> int:
        if kind == "batch" or (kind == "past" and past is not None):
            return batch if kind == "batch" else past or 0
        return 32 * (2 + (nth + skip) % 3) if kind == "side" else _PRIMES[(nth + skip) % len(_PRIMES)]

    return plan


def _uniform(size: int) -> Plan:
    return lambda kind, _: 1 if kind == "batch" else size


def _large(kind: Kind, nth: int) -> int:
    return 1 if kind == "batch" else 256 + 64 * (nth % 2) if kind == "side" else 64


USUAL_PLANS = [_distinct(2, 0), _distinct(3, 2), lambda kind, _: 32 if kind == "side" else 1]
EMPTY_PLANS = [_distinct(1, 1, past=0), _distinct(0, 0), _uniform(0)]
LARGE_PLAN = _large
# For models that tie their dimensions together, or need whole images or stretches of sound.
FALLBACK_PLANS = [_distinct(1, 0), *map(_uniform, (8, 64, 224, 512, 640, 3000, 16000))]


@dataclass(frozen=True)
class Sizes:
    """What the user has fixed."""

    shapes: Mapping[str, Sequence[int]]
    dims: Mapping[str, int]


def _symbol(value: Input, axis: int, dim: Dim) -> str:
    return dim if isinstance(dim, str) else "(batch)" if axis == 0 else f"{value.name}[{axis}]"


def is_image(value: Input) -> bool:
    """Whether it has the type and rank of pictures, or is a single one with three colours."""
    dims = value.dims or ()
    is_single = len(dims) == 3 and 3 in (dims[0], dims[2])
    return (
        (len(dims) >= 4 or is_single) and value.dtype is not None and (is_float(value.dtype) or value.dtype.kind == "u")
    )


def _kind(value: Input, axis: int, symbol: str) -> Kind:
    name, rank = symbol.lower(), len(value.dims or ())
    is_mask_end = "mask" in value.name.lower() and axis == rank - 1
    if is_mask_end and ("total" in name or "+" in name):
        return "total"
    if "past" in name or "cache" in name:
        return "past"
    is_side = is_image(value) and "seq" not in name
    # One image without a batch axis may have its channels last.
    is_first = axis == 0 and not (is_side and (value.dtype == "uint8" or name in ("h", "height")) and rank == 3)
    if "batch" in name or (is_first and not any(word in name for word in ("seq", "len", "time"))):
        return "batch"
    return "side" if is_side else "length"


def _bound_symbols(inputs: Sequence[Input], fixed: Sizes) -> dict[str, int]:
    by_name = {value.name: value for value in inputs}
    named = {dim for value in inputs for dim in value.dims or () if isinstance(dim, str)}
    for what, given, known in (("input", fixed.shapes, by_name), ("dimension", fixed.dims, named)):
        if unknown := [name for name in given if name not in known]:
            raise UsageError(f"the model has no {what} {unknown[0]!r}; it has: {', '.join(sorted(known)) or 'none'}")
    if any(size < 0 for sizes in (fixed.dims.values(), *fixed.shapes.values()) for size in sizes):
        raise UsageError("a size cannot be negative")
    bound = dict(fixed.dims)
    for name, shape in fixed.shapes.items():
        dims = (None,) * len(shape) if by_name[name].dims is None else by_name[name].dims or ()
        if len(dims) != len(shape) or any(
            isinstance(d, int) and d != size for d, size in zip(dims, shape, strict=False)
        ):
            raise UsageError(f"input {name!r} is declared as {list(dims)}, so it cannot be {list(shape)}")
        for axis, (dim, size) in enumerate(zip(dims, shape, strict=True)):
            if not isinstance(dim, int):
                bound.setdefault(_symbol(by_name[name], axis, dim), size)
    return bound


def shapes_for(inputs: Sequence[Input], fixed: Sizes, plan: Plan) -> Shapes | None:
    """The shape of every input without a default; None if one would be too large."""
    sizes = _bound_symbols(inputs, fixed)
    declared = {value.name: (None,) if value.dims is None else value.dims for value in inputs if not value.has_default}
    kinds: dict[str, Kind] = {}
    for value in inputs:
        for axis, dim in enumerate(declared.get(value.name, ())):
            if not isinstance(dim, int):
                kinds.setdefault(_symbol(value, axis, dim), _kind(value, axis, _symbol(value, axis, dim)))
    for nth, (symbol, kind) in enumerate(item for item in kinds.items() if item[1] != "total"):
        sizes.setdefault(symbol, plan(kind, nth))
    # A decoder's mask covers its cache and its new tokens.
    first = {kind: sizes[symbol] for symbol, kind in reversed(kinds.items()) if kind != "total"}
    total = first.get("past", 0) + first.get("length", 1)

    shapes = {
        value.name: tuple(
            dim if isinstance(dim, int) else sizes.get(_symbol(value, axis, dim), total)
            for axis, dim in enumerate(declared[value.name])
        )
        for value in inputs
        if value.name in declared
    }
    if plan in (LARGE_PLAN, *FALLBACK_PLANS[1:]) and any(
        math.prod(shape) > _MOST_ELEMENTS for shape in shapes.values()
    ):
        return None
    return shapes | {name: tuple(shape) for name, shape in fixed.shapes.items()}


def distinct_shapes(
    inputs: Sequence[Input], fixed: Sizes, plans: Sequence[Plan], known: Sequence[Shapes] = ()
) -> list[Shapes]:
    """What the plans give, each once and without those that are `known` already."""
    found: list[Shapes] = []
    for shapes in (shapes_for(inputs, fixed, plan) for plan in plans):
        if shapes is not None and shapes not in (*known, *found):
            found.append(shapes)
    return found
