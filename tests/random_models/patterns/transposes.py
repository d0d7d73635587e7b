"""Transposes in chains, and around the other patterns."""

from ..builder import inverse
from ..catalog import extend, pattern


@pattern(ranks=(2, 3, 4, 5), layout=True, weight=3)
def transpose_chain(b, x):
    for _ in range(b.pick(1, 1, 2)):
        x = b.transpose(x, b.permutation(x.rank))
    return x


def _back(b, x, perm):
    undone = x.rank == len(perm) and b.chance(0.85)
    return b.transpose(x, inverse(perm) if undone else b.permutation(x.rank))


@pattern(ranks=(2, 3, 3, 4, 4, 4), layout=True, weight=3)
def between_transposes(b, x):
    perm = b.permutation(x.rank)
    inner = extend(b, b.transpose(x, perm), b.pick(1, 1, 2))
    if b.chance(0.25):
        b.output(_back(b, extend(b, inner, 1), perm))
    return _back(b, extend(b, inner, b.pick(0, 0, 1)), perm)
