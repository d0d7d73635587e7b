"""Measures of how well an output agrees with the original's: 1 is full agreement, and 0 is none.

Each scores the items of one output, such as its rows or time steps. The agreement is the mean over all items.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Reals: TypeAlias = NDArray[np.float64]

_TINY = 1e-30
_FRAME = 1024


def relative_error(expected: Array, actual: Array) -> float:
    """The energy of the difference over that of `expected`, at most 1."""
    if expected.shape != actual.shape:
        return 1.0
    if expected.dtype.kind != "f":
        return float(np.mean(expected != actual)) if expected.size else 0.0
    a, b = _finite(expected, actual)
    return min(1.0, float(np.square(a - b).sum() / max(np.square(a).sum(), _TINY)))


def _finite(expected: Array, actual: Array) -> tuple[Reals, Reals]:
    """Drops the infinities and NaNs that both have. One that only one of them has becomes a huge difference."""
    a, b = expected.astype(np.float64), actual.astype(np.float64)
    odd = ~(np.isfinite(a) & np.isfinite(b))
    if odd.any():
        shared = (a == b) | (np.isnan(a) & np.isnan(b))
        a, b = np.where(odd, 0, a), np.where(odd, np.where(shared, 0, 1e30), b)
    return a, b


def _cosines(a: Reals, b: Reals) -> Reals:
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return np.where((a == b).all(1), 1.0, (a * b).sum(1) / np.maximum(lengths, _TINY))


class Measure:
    name: ClassVar[str]

    def scores(self, expected: Array, actual: Array) -> Reals:
        """One score for each item. An output of another shape is one item that scores 0."""
        if expected.shape != actual.shape:
            return np.zeros(1)
        return self._scores(expected, actual) if expected.size else np.ones(0)

    def distortion(self, expected: Array, actual: Array) -> float:
        """A smooth stand-in for lost agreement, to which independent sources of noise add."""
        return relative_error(expected, actual)

    def _scores(self, expected: Array, actual: Array) -> Reals:
        raise NotImplementedError


class Equality(Measure):
    """The share of elements that are equal, for labels and indices."""

    name = "equal"

    def _scores(self, expected: Array, actual: Array) -> Reals:
        return np.asarray(expected == actual, np.float64).ravel()


class Cosine(Measure):
    """The cosine of the angle between the two, for each entry of the first axis.

    A cosine is blind to length, and so to every error in a lone number. It is therefore multiplied by 2ab / (a² + b²)
    of the two lengths, which is 1 when they are equal.
    """

    name = "cosine"

    def _scores(self, expected: Array, actual: Array) -> Reals:
        rows = len(expected) if expected.ndim > 1 and expected.size > len(expected) else 1
        a, b = (x.reshape(rows, -1) for x in _finite(expected, actual))
        energy = np.square(a).sum(1) + np.square(b).sum(1)
        return np.asarray(1 - np.square(a - b).sum(1) / np.maximum(energy, _TINY))


@dataclass(frozen=True)
class TopClass(Measure):
    """The share of positions whose largest entry along `axis` is the same."""

    name = "top-class"
    axis: int = -1
    probabilities: bool = False
    """Otherwise the entries are logits."""
    background: int | None = None
    """A class, such as the blank of a text recognizer. Positions where both outputs choose it do not count."""

    def _rows(self, output: Array) -> Array:
        moved = np.moveaxis(np.atleast_1d(output), self.axis, -1)
        return moved.reshape(-1, moved.shape[-1])

    def counts(self, expected: Array, actual: Array) -> NDArray[np.bool_]:
        """For each position, whether it is an item."""
        a, b = self._rows(expected).argmax(1), self._rows(actual).argmax(1)
        return np.asarray((a != self.background) | (b != self.background))

    def _scores(self, expected: Array, actual: Array) -> Reals:
        a, b = self._rows(expected), self._rows(actual)
        same = (a.argmax(1) == b.argmax(1)) & (np.isnan(a).any(1) == np.isnan(b).any(1))
        return np.asarray(same[self.counts(expected, actual)], np.float64)

    def leads(self, expected: Array, actual: Array) -> tuple[Reals, Reals]:
        """For each position, by how many logits the expected class leads all others in each of the two outputs."""
        top = self._rows(expected).argmax(1)[:, None]

        def lead(output: Array) -> Reals:
            rows = self._rows(output).astype(np.float32)
            own = np.take_along_axis(rows, top, 1)[:, 0]
            np.put_along_axis(rows, top, -np.inf, 1)
            pair = np.stack([own, rows.max(1)]).astype(np.float64)
            pair = np.log(np.maximum(pair, _TINY)) if self.probabilities else np.clip(pair, -1e30, 1e30)
            return np.asarray(np.nan_to_num(pair[0] - pair[1]))

        return lead(expected), lead(actual)

    def distortion(self, expected: Array, actual: Array) -> float:
        if expected.shape != actual.shape or not expected.size:
            return relative_error(expected, actual)
        before, after = self.leads(expected, actual)
        # A change matters most where the decision is close.
        return float(np.mean(np.square((after - before) / (before + np.median(before) + _TINY))))


class MaskOverlap(Measure):
    """The Dice coefficient of the areas above a threshold. As the user's is unknown, the worst of three counts."""

    name = "mask"

    def _scores(self, expected: Array, actual: Array) -> Reals:
        def dice(threshold: float) -> float:
            a, b = expected > threshold, actual > threshold
            return 1 - int((a != b).sum()) / max(int(a.sum() + b.sum()), 1)

        return np.array([min(map(dice, (0.3, 0.5, 0.7)))])


class Spectrum(Measure):
    """The cosine of short-time magnitude spectra, as a shift of phase is not heard, times the ratio of durations."""

    name = "spectrum"

    def scores(self, expected: Array, actual: Array) -> Reals:
        shorter, longer = sorted((expected.size, actual.size))
        if not shorter:
            return np.array([float(not longer)])
        frame = min(_FRAME, shorter)
        used = shorter // frame * frame
        a, b = (
            np.abs(np.fft.rfft(x.reshape(-1, frame) * np.hanning(frame))).reshape(1, -1)
            for x in _finite(expected.ravel()[:used], actual.ravel()[:used])
        )
        return _cosines(a, b) * shorter / longer

    def distortion(self, expected: Array, actual: Array) -> float:
        return max(0.0, 1 - float(self.scores(expected, actual)[0]))
