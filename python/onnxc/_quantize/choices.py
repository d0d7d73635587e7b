"""The decisions that a search makes, and the regions that it makes them for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from .. import _native

Layer: TypeAlias = _native.QuantizableLayer
Schemes: TypeAlias = Mapping[str, str]

INTEGER_SCHEMES = ("static", "dynamic")
STORAGE_SCHEMES = ("float16", "int8", "int4")
"""From the largest to the smallest."""

DECIDES_SIZE = "its result decides the size of a later tensor"
TOO_SMALL = "its weight is too small to gain from it"


@dataclass(frozen=True)
class Choices:
    schemes: Schemes = field(default_factory=dict)
    """By layer. Those that stay float are left out."""
    ranges: str = "least-error"
    integers_between: bool = False

    def plus(self, schemes: Schemes) -> Choices:
        return replace(self, schemes={**self.schemes, **schemes})

    def key(self) -> tuple[object, ...]:
        return frozenset(self.schemes.items()), self.ranges, self.integers_between

    def native(self) -> _native.QuantizeChoices:
        return _native.QuantizeChoices(dict(self.schemes), self.ranges, self.integers_between)


@dataclass
class Outcome:
    choices: Choices = field(default_factory=Choices)
    reasons: dict[str, str] = field(default_factory=dict)
    """Why a layer stayed float."""
    errors: dict[str, float] = field(default_factory=dict)
    """By layer: the distortion that its region adds, where that was measured."""


def regions_of(layers: Iterable[Layer]) -> list[list[Layer]]:
    regions = defaultdict(list)
    for layer in layers:
        regions[layer.region].append(layer)
    return list(regions.values())


def first_possible(layer: Layer, schemes: Iterable[str]) -> str | None:
    return next((scheme for scheme in schemes if scheme in layer.bytes), None)
