"""Runnable: all that `run` and `verify` need to know of a model, or of anything that acts like one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from .._errors import UsageError
from .protocol import Feed as Feed
from .runner import REFERENCE_RUNTIME, Runner

Dim: TypeAlias = int | str | None

# The operators whose results do not depend on their inputs' elements.
READ_ONLY_SHAPES = {"EyeLike", "RandomNormalLike", "RandomUniformLike", "SequenceLength", "Shape", "Size"}


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype[Any] | None
    """None if no value can be generated."""
    dims: tuple[Dim, ...] | None
    is_sequence: bool = False
    has_default: bool = False
    use: Literal["index", "trips"] | None = None
    """What the graph does with an integer input."""
    bound: int | None = None
    """For an index, the size of the smallest table that it looks into."""
    categories: tuple[Any, ...] = ()
    """The values that an encoder knows."""


@dataclass(frozen=True)
class Outcome:
    """Of one set of inputs: the outputs by name, or why there are none."""

    outputs: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    startup_seconds: float = 0
    run_seconds: tuple[float, ...] = ()


@dataclass(frozen=True)
class Settings:
    optimized: bool = False
    """Let the runtime apply its own optimizations."""
    repeat: int = 0
    """How many timed runs follow the first."""
    threads: int = 0
    runner: Runner = field(default_factory=Runner)

    def checked(self) -> Settings:
        """For settings that come from a user who wants times."""
        if self.repeat < 1 or self.threads < 0:
            raise UsageError("repeat must be 1 or more, and threads 0 or more")
        if not self.optimized and self.runner.runtime != REFERENCE_RUNTIME:
            raise UsageError("only ONNX Runtime can run a model without its own optimizations")
        return self


@dataclass(frozen=True)
class Computed:
    """How an inner value comes about."""

    op_type: str
    node: str
    """The node's name, which may be empty."""
    operands: tuple[str, ...]
    """With those that its bodies read."""


class Runnable(Protocol):
    name: str
    inputs: list[Input]
    outputs: list[str]
    data_outputs: set[str]
    """The outputs that are computed from the inputs' values, and not only from their shapes."""
    path: Path | None
    """Of its file, if it is one model."""
    is_quantized: bool
    coarsest_float: str | None
    """The least precise floating-point type in which it computes."""

    def run(self, feeds: Sequence[Feed], settings: Settings, also: Sequence[str] = ()) -> list[Outcome]:
        """One outcome per feed. `also` names inner values to return with the outputs."""

    def inner_values(self) -> Mapping[str, Computed]:
        """The values that `also` may name, in the order in which they are computed."""
