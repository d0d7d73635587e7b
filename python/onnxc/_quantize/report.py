"""What quantization did, and why."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._html import Report

if TYPE_CHECKING:
    from .._agreement import Agreement


@dataclass(frozen=True)
class QuantizedLayer:
    name: str
    op_type: str
    weight_shape: tuple[int, ...]
    scheme: str
    """One of "float", "static", "dynamic", "dynamic-rows", "float16", "int8" and "int4"."""
    reason: str = ""
    """Why it stayed float."""
    error: float | None = None
    """Its region's share of the error of all regions that were tried one by one; None if it was not."""


@dataclass(frozen=True)
class QuantizeReport(Report):
    goal: str
    target: str
    bytes_before: int
    bytes_after: int
    """Of the weights."""
    layers: list[QuantizedLayer]
    runtime: str | None = None
    """What ran the models. This and the measurements are None or empty without samples."""
    seconds_before: float | None = None
    seconds_after: float | None = None
    calibration_samples: int = 0
    held_out_samples: int = 0
    agreements: list[Agreement] = field(default_factory=list)
    """On the held-out samples."""
    integer_kernels: dict[str, int] = field(default_factory=dict)
    """How many of each the runtime's profile of the result shows."""
    notes: list[str] = field(default_factory=list)
