"""What a Runner and its worker process say to each other, and what each runtime's module has to provide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

Feed: TypeAlias = dict[str, Any]
"""A value for each input, by name."""


@dataclass(frozen=True)
class Load:
    """A model, and how the runtime is to prepare it."""

    model: Path | bytes
    data_folder: Path | None
    """Where its external data is."""
    also: tuple[str, ...]
    """Inner values to return with the outputs."""
    optimized: bool
    threads: int
    """0 leaves the choice to the runtime."""


@dataclass(frozen=True)
class Kernel:
    """A node of the graph that the runtime really runs, which may stand for several of the model's, or for none."""

    name: str
    op_type: str
    seconds: float
    """In one run of the model."""
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    """The names of the model's nodes or values that it was made from, if the runtime tells."""


class Backend(Protocol):
    """One model, loaded on one runtime."""

    def __init__(self, load: Load, scratch: Path, *, profiling: bool = False) -> None:
        """`scratch` is an empty folder that lasts as long as the Backend."""

    @staticmethod
    def version() -> str: ...

    def run(self, feed: Feed) -> dict[str, Any]:
        """The outputs by name, in the model's order."""

    def profile(self, feeds: Sequence[Feed], rounds: int) -> list[Kernel]:
        """Each kernel's least time in the rounds, averaged over the feeds. It needs `profiling`, and works once."""
