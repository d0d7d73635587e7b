"""Compares two results of any ONNX type, and measures how far apart they are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import UsageError

_RELATIVE_TOLERANCE = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "float64": 1e-9}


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

    def __post_init__(self) -> None:
        if self.exact and (self.rtol is not None or self.atol is not None):
            raise UsageError("an exact comparison takes no tolerance")
        if not all(bound is None or bound >= 0 for bound in (self.rtol, self.atol)):
            raise UsageError("a tolerance must be 0 or more")

    def allowed(self, want: NDArray[Any], types: tuple[str, ...]) -> NDArray[Any]:
        by_type = max(_RELATIVE_TOLERANCE.get(name or "", 0) for name in (*types, *self.precisions))
        rtol = by_type if self.rtol is None else self.rtol
        size = np.where(np.isfinite(want), np.abs(want), 0)
        atol = rtol * _typical_peak(size) if self.atol is None else self.atol
        return np.asarray(self.share * (rtol * size + atol))


def _typical_peak(size: NDArray[Any]) -> float:
    """The largest magnitude, leaving out the huge numbers that stand for minus infinity in masked scores."""
    return float(size[size < 1e30].max(initial=0))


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
    if not isinstance(want, np.ndarray) or not isinstance(got, np.ndarray) or want.shape != got.shape:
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
