"""Chooses the measures that fit an output, from examples of it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import UsageError
from .measures import Array, Cosine, Equality, MaskOverlap, Measure, Spectrum, TopClass

MEASURE_NAMES = ("cosine", "top-class", "mask", "spectrum", "equal")

_SHORTEST_WAVEFORM = 4096
_BACKGROUND_SHARE = 0.3


def as_array(output: Any) -> Array:
    """A tensor as it is; a sequence of maps as a matrix; any other sequence or map flattened."""
    if isinstance(output, dict):
        return np.array(list(output.values()))
    if isinstance(output, list):
        parts = [as_array(item) for item in output]
        if parts and isinstance(output[0], dict):
            return np.stack(parts)
        return np.concatenate([part.ravel() for part in parts]) if parts else np.zeros(0)
    return np.zeros(0) if output is None else np.asarray(output)


def _distribution_axis(examples: Sequence[Array]) -> tuple[int, bool] | None:
    """The axis along which the examples are probabilities (True) or their logarithms (False)."""
    for axis in (-1, 1):
        if any(x.ndim <= max(axis, 0) or x.shape[axis] < 2 for x in examples):
            continue
        if all(x.min() >= 0 and np.allclose(x.sum(axis), 1, atol=1e-2) for x in examples):
            return axis, True
        if all(x.max() <= 0 and np.allclose(np.exp(x).sum(axis), 1, atol=1e-2) for x in examples):
            return axis, False
    return None


def _top_class(examples: Sequence[Array]) -> TopClass:
    is_image = all(x.ndim == 4 and x.shape[1] > 1 for x in examples)
    axis, probabilities = _distribution_axis(examples) or (1 if is_image else -1, False)
    if any(x.ndim < 3 for x in examples) or not examples:
        return TopClass(axis, probabilities)
    # Along a line of text or across an image, one class often means "nothing here", and would hide the other errors.
    counts = np.bincount(np.concatenate([x.argmax(axis).ravel() for x in examples]))
    is_background = _BACKGROUND_SHARE * counts.sum() <= counts.max() < counts.sum()
    return TopClass(axis, probabilities, int(counts.argmax()) if is_background else None)


def _is_waveform(x: Array) -> bool:
    is_long = x.ndim > 0 and x.shape[-1] >= _SHORTEST_WAVEFORM and x.size <= 16 * x.shape[-1]
    if not is_long or abs(x.mean()) > 0.2 * x.std():
        return False
    # Neighbouring samples of a sound are alike, which those of a long embedding are not.
    return bool((x[..., 1:] * x[..., :-1]).mean() > 0.3 * np.square(x).mean())


def _may_be_logits(name: str, examples: Sequence[Array], is_linear: bool) -> bool:
    if any(x.ndim < 2 or x.shape[-1] < 2 for x in examples):
        return False
    if re.search("logit", name, re.IGNORECASE):
        return True
    is_features = re.search("embed|feature|hidden|present|box|latent", name, re.IGNORECASE)
    return is_linear and not is_features and all(x.ndim <= 3 for x in examples)


def choose_measures(
    name: str, examples: Sequence[Any], *, wanted: str | None = None, is_linear: bool = False
) -> list[Measure]:
    """The measures that the output `name` must all meet. `wanted`, one of MEASURE_NAMES, overrides the choice.

    `is_linear` says that a fully connected layer computes the output. It may then be either logits or an embedding, so
    it gets the measures of both.
    """
    if wanted is not None and wanted not in MEASURE_NAMES:
        raise UsageError(f"there is no measure '{wanted}'; choose from {', '.join(MEASURE_NAMES)}")
    arrays = [as_array(example) for example in examples]
    if wanted == "equal" or any(x.dtype.kind != "f" for x in arrays):
        return [Equality()]
    arrays = [np.nan_to_num(x.astype(np.float32)) for x in arrays if x.size]
    if wanted == "top-class" or (wanted is None and arrays and _distribution_axis(arrays)):
        return [_top_class(arrays)]
    if wanted is not None or not arrays:
        return [MaskOverlap() if wanted == "mask" else Spectrum() if wanted == "spectrum" else Cosine()]
    if all(map(_is_waveform, arrays)):
        return [Spectrum()]
    if all(x.min() >= 0 and x.max() <= 1 for x in arrays):
        # A mask is sure of most of its pixels, unlike a picture.
        if all(x.ndim >= 3 and np.mean(np.abs(x - 0.5) > 0.4) > 0.8 for x in arrays):
            return [MaskOverlap(), Cosine()]
    elif _may_be_logits(name, arrays, is_linear):
        return [_top_class(arrays), Cosine()]
    return [Cosine()]
