"""Values for a model's inputs: the user's own, or generated ones that make sense for what each input is."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._errors import Error
from .._model import FilePath
from .runnable import Feed, Input
from .sizes import Shapes

DataSet: TypeAlias = "FilePath | Mapping[str, Any]"
Data: TypeAlias = "DataSet | Sequence[DataSet] | None"

_TRIPS = (3, 0, 1, 2)
_WORDS = ("the", "a", "cat", "Dog", "runs", "", "42")


def read_data(data: Data, inputs: Sequence[Input]) -> list[Feed]:
    """Each set of inputs, checked against the model's names and given its element types."""
    sets = [data] if isinstance(data, str | os.PathLike | Mapping) else list(data or ())
    by_name = {value.name: value for value in inputs}
    feeds = []
    for item in sets:
        where, arrays = ("the data", dict(item)) if isinstance(item, Mapping) else (os.fspath(item), _read_npz(item))
        if unknown := [name for name in arrays if name not in by_name]:
            raise Error(f"{where} holds {unknown[0]!r}, which is not an input; the inputs are: {', '.join(by_name)}")
        if missing := [value.name for value in inputs if value.name not in arrays and not value.has_default]:
            raise Error(f"{where} has no array for the input {missing[0]!r}")
        feeds.append(adapt(arrays, inputs))
    return feeds


def _read_npz(path: FilePath) -> Feed:
    try:
        with open(path, "rb") as file:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is not an .npz file; write one with numpy.savez(path, input_name=array, ...)")
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise Error(f"cannot read {os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from None


def adapt(feed: Feed, inputs: Sequence[Input]) -> Feed:
    """The values that these inputs take. A float may change its width, and an integer too if it fits."""
    return {value.name: _converted(feed[value.name], value) for value in inputs if value.name in feed}


def _converted(given: Any, value: Input) -> Any:
    if value.dtype is None or value.is_sequence or given is None:
        return given
    array = np.asarray(given)
    if array.dtype.kind in "iuf" and value.dtype.kind == "f":
        return array.astype(value.dtype, copy=False)
    if array.dtype.kind in "iu" and value.dtype.kind in "iu" and np.array_equal(array, array.astype(value.dtype)):
        return array.astype(value.dtype, copy=False)
    return array


def generate_feed(inputs: Sequence[Input], shapes: Shapes, seed: int, trial: int) -> Feed:
    """`trial` counts the feeds of one series, so that flags and trip counts take each of their values in turn."""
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
            array = _values(rng, value, shapes, trial).astype(value.dtype)
        feed[value.name] = [array, np.flip(array).copy()] if value.is_sequence else array
    return feed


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
