"""Inputs for a model: its symbolic dimensions at distinct primes, at 1 and at 0, and floats that break identities."""

import collections
import math

import numpy as np
from onnx import helper, numpy_helper

from .builder import draw
from .disturb import nudged

_PRIMES = (5, 7, 3, 2)
_AWKWARD = (np.nan, np.inf, -np.inf, -0.0, 0.0, 0.0)
_TRIPS = (3, 1, 0, 2)
# By the stem of an input's name, what becomes of its ordinary values: they are where rounding matters.
_SPREADS = {
    "tens": lambda x: 40 * x,
    "flat": lambda x: 1000 + x / 8,
    "dates": lambda x: 1.7e9 + 512 * x,
    "saturated": lambda x: 20 * x,
    "mixed": lambda x: np.where(np.abs(x) > 1, 10_000 * x, x / 100),
}


def _symbol(value, axis, dim):
    """A dimension's number or name. A disturbance that hides either leaves it in the denotation."""
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    return (
        int(dim.denotation) if dim.denotation.isdigit() else dim.dim_param or dim.denotation or f"{value.name}:{axis}"
    )


def _sizes(rng, symbols, trial, smallest):
    primes = rng.sample(_PRIMES, len(_PRIMES))
    sizes = {symbol: primes[place % len(primes)] for place, symbol in enumerate(symbols)}
    if symbols and trial in (1, 2):
        sizes |= dict.fromkeys(
            rng.sample(symbols, rng.randint(1, len(symbols))),
            1 if trial == 1 else smallest,
        )
    return sizes


def _values(rng, name, dtype, shape, trial):
    if dtype.kind == "b" and math.prod(shape) == 1:
        return np.full(shape, trial == 0 or (trial != 1 and rng.random() < 0.5))
    if name.startswith("trips"):
        return np.full(shape, _TRIPS[trial], dtype)
    array = draw(rng, dtype, shape)
    if (spread := _SPREADS.get(name.rstrip("0123456789"))) and dtype.kind == "f":
        return np.asarray(spread(array.astype(float))).astype(dtype)
    if array.size and trial == 3 and dtype.kind == "f":
        for _ in range(1 + array.size // 8):
            array.flat[rng.randrange(array.size)] = rng.choice(_AWKWARD)
    elif array.size and trial == 3 and dtype.kind in "iu":
        array.flat[rng.randrange(array.size)] = 0
    return array


def make_feeds(rng, model, *, nonempty, hints=(), one_size_a_name=True):
    """Four sets of inputs. Each hint gives sizes or values that the model is known to accept.

    Without `one_size_a_name`, further sets give different sizes to dimensions that share a name.
    """
    defaults = {tensor.name: tensor for tensor in model.graph.initializer}
    inputs = [
        (
            value.name,
            helper.tensor_dtype_to_np_dtype(kind.elem_type),
            [_symbol(value, *item) for item in enumerate(kind.shape.dim)],
        )
        for value in model.graph.input
        for kind in [value.type.tensor_type]
    ]
    symbols = list(dict.fromkeys(dim for *_, dims in inputs for dim in dims if isinstance(dim, str)))
    feeds = []
    for trial in range(len(_TRIPS)):
        hint = rng.choice(hints) if hints else {}
        sizes = _sizes(rng, symbols, trial, 2 if nonempty else 0)
        if trial in (0, 3):
            sizes |= {symbol: hint[symbol] for symbol in symbols if hint.get(symbol)}
        feed = {}
        for name, dtype, dims in inputs:
            if name in defaults:
                if trial % 2 and model.ir_version >= 4:
                    feed[name] = nudged(rng, numpy_helper.to_array(defaults[name]))
            elif name in hint:
                feed[name] = np.array(hint[name], dtype)
            else:
                feed[name] = _values(rng, name, dtype, [sizes.get(dim, dim) for dim in dims], trial)
        feeds.append(feed)
    names = [dim for name, _, dims in inputs if name not in defaults for dim in dims if isinstance(dim, str)]
    for others in ((1,), (0, 2, 3, 4)[nonempty:]) if len(set(names)) < len(names) and not one_size_a_name else ():
        feed = dict(feeds[0])
        for name, dtype, dims in inputs:
            if name in feed and len(dims) == feed[name].ndim:
                sizes = zip(dims, feed[name].shape, strict=True)
                shape = [rng.choice(others) if dim in names and rng.random() < 0.4 else size for dim, size in sizes]
                feed[name] = feed[name] if tuple(shape) == feed[name].shape else _values(rng, name, dtype, shape, 0)
        feeds.append(feed)
    return [feed for feed in feeds if not (one_size_a_name and differing_sizes(model, feed))]


def differing_sizes(model, feed):
    """The sets of sizes that the feed gives to one dimension name, where that is more than one."""
    sizes = collections.defaultdict(set)
    for value in (value for value in model.graph.input if value.name in feed):
        for dim, size in zip(value.type.tensor_type.shape.dim, feed[value.name].shape, strict=False):
            sizes[dim.dim_param].add(size)
    return [found for name, found in sizes.items() if name and len(found) > 1]
