"""Judges whether a model's results could show a fault: a comparison that could not have failed is no pass."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .compare import Tolerance, compare, describe
from .runnable import Feed, Outcome

# A response has to stand this far above the tolerance, so that a fault that spoils part of it is seen too.
_CLEAR_RESPONSE = 10


def holds_a_value(value: Any) -> bool:
    """A value that is empty or all NaN would agree with nearly any model's."""
    if isinstance(value, list):
        return any(map(holds_a_value, value))
    return not isinstance(value, np.ndarray) or bool((value == value).any())


def says_something(outcome: Outcome, names: Sequence[str]) -> bool:
    return not outcome.error and any(holds_a_value(outcome.outputs[name]) for name in names)


def responds(name: str, feeds: Sequence[Feed], outcomes: Sequence[Outcome]) -> bool:
    """Whether the output differs clearly between two feeds of the same shapes.

    A detector that finds nothing gives the same answer on every picture, and so does a broken copy of it.
    """
    runs = [
        ([describe(value) for value in feed.values()], outcome.outputs[name])
        for feed, outcome in zip(feeds, outcomes, strict=True)
        if not outcome.error
    ]
    clear = Tolerance(share=_CLEAR_RESPONSE, rtol=1e-4)
    return any(
        shapes == other_shapes and compare(name, value, other, clear).problem
        for (shapes, value), (other_shapes, other) in itertools.combinations(runs, 2)
    )
