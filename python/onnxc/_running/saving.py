"""Writes values as an .npz file."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import Error
from .._files import all_or_nothing
from .compare import describe


def save_arrays(values: Mapping[str, Any], path: Path) -> None:
    """As numpy.savez does, but all or nothing, and under any names."""
    if other := [name for name, value in values.items() if not isinstance(value, np.ndarray)]:
        raise Error(f"an .npz file holds only tensors, and {other[0]!r} is {describe(values[other[0]])}")
    with all_or_nothing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, value in values.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, _storable(value), allow_pickle=False)


def _storable(array: Any) -> Any:
    """The format has no bfloat16 or float8, whose values float32 holds exactly."""
    if array.dtype.kind == "O":
        return array.astype(str)
    return array.astype(np.float32) if array.dtype.isbuiltin == 2 else array
