"""Compares two results of any ONNX type, and measures how far apart they are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import UsageError

_RELATIVE_TOLERANCE = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "float64": 1e-9}
# Another runtime approximates functions in its own way, and its integer kernels may round a value to the next step.
_KERNEL_TOLERANCE = {"other kernels": 1e-3, "other integer kernels": 5e-2}
_FEWEST_ALIKE = 4


@dataclass(frozen=True)
class Difference:
    """How a value of the second model compares with the first's."""

    name: str
    largest_error: float
    """Absolute. Infinite if the shapes or types differ, or only one has a NaN."""
    problem: str | None
    """None if the values agree within the tolerance."""


@dataclass(frozen=True)
class Tolerance:
    exact: bool = False
    rtol: float | None = None
    atol: float | None = None
    precisions: tuple[str | None, ...] = ()
    """Types that the models compute in: a result is no better than the coarsest, whatever its own type."""
    share: float = 1
    """How much of all that is allowed."""
    peak: float = 0
    """The largest magnitude that the value has on other inputs."""
    loose_types: bool = False
    """Let integers and booleans have another width, and a single element another rank, as some runtimes return them."""

    def __post_init__(self) -> None:
        if self.exact and (self.rtol is not None or self.atol is not None):
            raise UsageError("an exact comparison takes no tolerance")
        if not all(bound is None or bound >= 0 for bound in (self.rtol, self.atol)):
            raise UsageError("a tolerance must be 0 or more")

    def allowed(self, want: NDArray[Any], types: tuple[str, ...]) -> NDArray[Any]:
        by_type = max(
            (_RELATIVE_TOLERANCE | _KERNEL_TOLERANCE).get(name or "", 0) for name in (*types, *self.precisions)
        )
        rtol = by_type if self.rtol is None else self.rtol
        size = _magnitudes(want)
        atol = rtol * _scales(size, self.peak) if self.atol is None else self.atol
        return np.asarray(self.share * (rtol * np.where(np.isfinite(want), np.abs(want), 0) + atol))


def _magnitudes(array: NDArray[Any]) -> NDArray[Any]:
    """0 for NaNs and infinities, and for the huge numbers that stand for minus infinity in masked scores."""
    size = np.abs(array.astype(np.float64, copy=False))
    return np.asarray(np.where(size < 1e30, size, 0))


def largest_magnitude(value: Any) -> float:
    return float(_magnitudes(value).max(initial=0)) if isinstance(value, np.ndarray) and is_float(value.dtype) else 0


def _scales(size: NDArray[Any], known_peak: float) -> NDArray[Any]:
    """For each element, how large the terms that it was computed from are likely to be.

    An element near 0 is often the difference of larger terms, and carries their rounding errors. So it is judged by
    its like: the ordinary elements of the tensor, and of each row or column through it, but not by a few huge ones.
    """
    peak = float(size.max(initial=0))
    # Functions that saturate, such as a sigmoid, give tiny results with the errors of numbers near 1.
    least = min(1.0, max(peak, known_peak))
    if peak <= least:
        return np.asarray(least)
    # For normally distributed elements, this is five standard deviations: about the peak.
    scales = np.asarray(min(peak, 16 * float(np.quantile(size[size > 0], 0.25, method="lower"))))
    for axis in (axis for axis, length in enumerate(size.shape) if size.size >= _FEWEST_ALIKE * length > 0):
        others = tuple(other for other in range(size.ndim) if other != axis)
        scales = np.minimum(scales, 4 * size.max(others, keepdims=True))
    return np.asarray(np.maximum(scales, least))


def is_float(dtype: np.dtype[Any]) -> bool:
    """Also of the types that NumPy lacks, such as bfloat16."""
    return "float" in dtype.name


def describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{'string' if value.dtype.kind in 'OU' else value.dtype.name}[{','.join(map(str, value.shape))}]"
    if isinstance(value, list | dict):
        return f"a {'sequence' if isinstance(value, list) else 'map'} of {len(value)}"
    return "no value" if value is None else type(value).__name__


def compare(name: str, want: Any, got: Any, tolerance: Tolerance) -> Difference:
    mismatch = Difference(name, np.inf, f"{describe(got)}, not {describe(want)}")
    if isinstance(want, dict) and isinstance(got, dict):
        if want.keys() != got.keys():
            return Difference(name, np.inf, "the maps' keys differ")
        arrays = [np.array([side[key] for key in want]) for side in (want, got)]
        want, got = (array.astype(np.float32) if array.dtype.kind == "f" else array for array in arrays)
    if isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        items = [compare(name, a, b, tolerance) for a, b in zip(want, got, strict=True)]
        problem = next((f"element {place}: {item.problem}" for place, item in enumerate(items) if item.problem), None)
        return Difference(name, max((item.largest_error for item in items), default=0), problem)
    if want is None and got is None:
        return Difference(name, 0, None)
    if not isinstance(want, np.ndarray) or not isinstance(got, np.ndarray):
        return mismatch
    if tolerance.loose_types:
        want, got = _conformed(want, got)
    if want.shape != got.shape:
        return mismatch
    floats = want.dtype.name in _RELATIVE_TOLERANCE and got.dtype.name in _RELATIVE_TOLERANCE
    if want.dtype != got.dtype and (tolerance.exact or not floats):
        return mismatch
    errors, wrong = _float_errors(want, got, tolerance) if floats else _other_errors(want, got)
    if not wrong.any():
        return Difference(name, float(errors.max(initial=0)), None)
    worst = np.unravel_index(np.where(wrong, errors, -1).argmax(), want.shape)
    where = f"[{','.join(map(str, worst))}] is" if worst else "it is"
    problem = f"{wrong.sum()} of {wrong.size} differ; {where} {got[worst]!s}, not {want[worst]!s}"
    return Difference(name, float(errors.max()), problem)


def _conformed(want: NDArray[Any], got: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if want.size == got.size == 1:
        got = got.reshape(want.shape)
    if want.dtype != got.dtype and want.dtype.kind in "biu" and got.dtype.kind in "biu":
        return want.astype(np.int64), got.astype(np.int64)
    if got.dtype.kind == "U":
        return want, got.astype(object)
    return want, got


def _float_errors(want: NDArray[Any], got: NDArray[Any], tolerance: Tolerance) -> tuple[NDArray[Any], NDArray[Any]]:
    a, b = want.astype(np.float64), got.astype(np.float64)
    both_nan = np.isnan(a) & np.isnan(b)
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.where((a == b) | both_nan, 0, np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf))
    if tolerance.exact:
        return errors, np.asarray((errors > 0) | (~both_nan & (np.signbit(a) != np.signbit(b))))
    return errors, np.asarray(errors > tolerance.allowed(a, (want.dtype.name, got.dtype.name)))


def _other_errors(want: NDArray[Any], got: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    wrong = np.asarray(want != got)
    if want.dtype.kind not in "iu":
        return wrong.astype(np.float64), wrong
    return np.asarray(np.maximum(np.abs(want.astype(np.float64) - got), wrong)), wrong
