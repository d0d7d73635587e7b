"""Generates values that make sense for what each of a model's inputs is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._errors import Error, UsageError
from .compare import is_float
from .pictures import picture
from .runnable import Feed, Input
from .sizes import Shapes, is_image

Style: TypeAlias = Literal["noise", "picture", "bytes", "wide"]
"""Normal noise; the same, but images show shapes and strokes; numbers and pictures from 0 to 255; any magnitude."""

_TRIPS = (3, 0, 1, 2)
_WORDS = ("the", "a", "cat", "Dog", "runs", "", "42")


def generate_feed(inputs: Sequence[Input], shapes: Shapes, seed: int, trial: int, style: Style = "noise") -> Feed:
    """`trial` counts the feeds of one series, so that flags and trip counts take each of their values in turn."""
    if seed < 0:
        raise UsageError("the seed must be 0 or more")
    rng = np.random.default_rng([seed, trial])
    feed: Feed = {}
    flags = 0
    for value in (value for value in inputs if value.name in shapes):
        if value.dtype is None:
            raise Error(f"no value can be generated for the input {value.name!r}; give the inputs with --data")
        shape = shapes[value.name]
        if value.dtype.kind == "b" and np.prod(shape) == 1 and "mask" not in value.name.lower():
            array, flags = np.full(shape, (trial >> flags) % 2 == 0), 1 - flags
        else:
            strong = _strong_values(rng, value, shape, style)
            array = (_values(rng, value, shapes, trial) if strong is None else strong).astype(value.dtype)
        feed[value.name] = [array, np.flip(array).copy()] if value.is_sequence else array
    return feed


def _strong_values(rng: np.random.Generator, value: Input, shape: tuple[int, ...], style: Style) -> NDArray[Any] | None:
    """None where the style changes nothing. Indices and categories have a range of their own."""
    if style == "noise" or value.dtype is None or value.use or value.categories:
        return None
    is_real = is_float(value.dtype)
    if is_image(value) and style != "wide" and not re.search("past|cache|mask", value.name.lower()):
        pixels = picture(rng, shape)
        return np.asarray(pixels * 2 - 1 if is_real and style == "picture" else pixels * 255)
    if style == "picture" or not (is_real or value.dtype.kind in "biu"):
        return None
    if value.dtype.kind == "b":
        return np.asarray(rng.random(shape) < rng.choice([0, 0.5, 1]))
    if style == "bytes":
        return np.asarray(rng.uniform(0, 255 if is_real else 16, shape))
    wide = np.asarray(rng.standard_normal(shape) * 10 ** rng.uniform(-2, 3, shape))
    return wide if is_real else np.asarray(np.clip(wide, 0 if value.dtype.kind == "u" else -128, 127))


def _values(rng: np.random.Generator, value: Input, shapes: Shapes, trial: int) -> NDArray[Any]:
    shape = shapes[value.name]
    words = set(re.split(r"[^a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", value.name).lower()))
    kind = value.dtype.kind if value.dtype else ""
    if value.categories or kind == "O":
        return np.asarray(rng.choice(value.categories or _WORDS, shape))
    if "mask" in words:
        return _padding_mask(shape)
    if kind in "iu":
        return _integers(rng, value, words, shapes, trial)
    if kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if words & {"speed", "scale", "scales", "temperature", "sigma", "std", "var", "variance"}:
        return np.asarray(rng.uniform(0.8, 1.2, shape))
    return np.asarray(rng.standard_normal(shape))


def _padding_mask(shape: tuple[int, ...]) -> NDArray[Any]:
    """Ones, but for some padding at the end of the last of several rows."""
    mask = np.ones(shape)
    if len(shape) > 1 and shape[0] > 1 and shape[-1] > 2:
        mask[-1, ..., -(shape[-1] // 3) :] = 0
    return mask


def _integers(rng: np.random.Generator, value: Input, words: set[str], shapes: Shapes, trial: int) -> NDArray[Any]:
    shape = shapes[value.name]
    if value.use == "trips":
        return np.full(shape, _TRIPS[trial % len(_TRIPS)])
    if words & {"position", "positions", "pos"} and shape:
        return np.broadcast_to(np.arange(shape[-1]) % (value.bound or shape[-1] or 1), shape)
    if value.use == "index" and value.dtype:
        return np.asarray(rng.integers(0, max(1, min(value.bound or 1, np.iinfo(value.dtype).max)), shape))
    if words & {"sr", "samplerate", "rate"}:
        return np.full(shape, 16000)
    if words & {"length", "lengths", "len", "lens"}:
        return np.full(shape, next((other[1] for other in shapes.values() if len(other) > 1), 3))
    if value.dtype == np.uint8:
        return np.asarray(rng.integers(0, 256, shape))
    # Nothing is known of it: 0 and 1 are valid as nearly any index, and a lone count had better not be 0.
    return np.asarray(
        rng.integers(1, 4, shape) if np.prod(shape) == 1 and trial % 2 == 0 else rng.integers(0, 2, shape)
    )
