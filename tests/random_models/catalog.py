"""The list of patterns, and the chaining of them into a graph.

A pattern is a function (builder, x) -> result that writes what some rule looks for, or nearly.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

from .builder import F16, F32, F64, I32, I64, SYMBOLS

PATTERNS = []
_DEEPEST_BODY = 2


class Pattern(NamedTuple):
    write: Callable
    ranks: tuple = (1, 2, 3, 4)
    static: tuple = ()  # Axes of x whose size must be a number.
    floats: bool = False
    since: int = 6
    keeps: bool = False  # The result has x's type and shape.
    jumps: bool = False  # Not continuous in x, so x must not be something that a rewrite may round differently.
    nests: bool = False
    layout: bool = False  # Also used among Transposes.
    weight: float = 1

    def accepts(self, x):
        return (
            x.rank in self.ranks
            and x.dtype in ((F16, F32, F64) if self.floats else (F16, F32, F64, I32, I64))
            and all(isinstance(x.shape[axis], int) and x.shape[axis] for axis in self.static)
        )


def pattern(**needs):
    def register(write):
        PATTERNS.append(Pattern(write, **needs))
        return write

    return register


@functools.cache
def _available(opset, transposes, may_nest):
    entries = [e for e in PATTERNS if e.since <= opset and (e.layout or not transposes) and (may_nest or not e.nests)]
    return entries, list(itertools.accumulate(entry.weight for entry in entries))


def _choose(b, wanted):
    entries, totals = _available(b.opset, b.transposes, b.depth < _DEEPEST_BODY)
    draws = (b.rng.choices(entries, cum_weights=totals)[0] for _ in range(40))
    return next(filter(wanted, draws), None)


def _fresh_input(b, entry):
    dynamic = b.pick(0, 0.3, 0.6)
    shape = [
        b.rng.choice(SYMBOLS) if b.chance(dynamic) else b.pick(1, 2, 3, 4, 4, 6) for _ in range(b.pick(*entry.ranks))
    ]
    for axis in entry.static:
        shape[axis] = b.pick(1, 2, 3, 4, 4, 4, 6, 6)
    others = (F16, F64) if entry.floats else (F16, F64, I32, I64)
    return b.input(b.rng.choice(others) if b.chance(0.2) else F32, shape)


def _write(b, entry, x):
    b.in_scope.append(x)
    return entry.write(b, x)


def extend(b, x, count, *, keeps=False):
    """Apply up to `count` patterns to x; with `keeps`, only those that leave its type and shape."""
    for _ in range(count):
        entry = _choose(
            b,
            lambda entry, x=x: entry.accepts(x) and not entry.jumps and (entry.keeps or not keeps),
        )
        x = _write(b, entry, x) if entry else x
    return x


def plant(b, first=None):
    """Write one pattern on a new input, and often others after it."""
    entry = first or _choose(b, lambda _: True)
    result = _write(b, entry, _fresh_input(b, entry))
    b.output(extend(b, result, b.pick(0, 0, 1, 1, 2)))
