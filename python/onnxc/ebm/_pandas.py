"""The dtypes of a DataFrame's columns, as the converter spells them."""

from typing import Any

import numpy as np

from .._errors import UsageError


def _dtype_of_objects(name: object, column: Any) -> str:
    """interpret spells True and 1.0 as "1", so those would not be found under the text that Python makes of them."""
    values = column.dropna().tolist()
    flags = [value for value in values if isinstance(value, bool | np.bool_)]
    floats = [value for value in values if isinstance(value, float | np.floating)]
    if not any(isinstance(value, str | bytes) for value in values) and (flags or floats):
        return "bool" if len(flags) == len(column) else "double"
    if flags or any(float(value).is_integer() for value in floats):
        raise UsageError(f"the column {name!r} mixes text with booleans or floats; convert it to text before training")
    return "str"


def _dtype_of(name: object, column: Any) -> str:
    dtype = column.dtype
    if dtype.name == "category":
        dtype = dtype.categories.dtype
    if dtype.name == "object":
        return _dtype_of_objects(name, column)
    if dtype.kind in "OSUT" and not dtype.name.startswith(("period", "interval")):
        return "str"
    if dtype.kind == "f":
        return "float" if dtype.itemsize <= 4 else "double"
    if dtype.kind not in "biu":
        raise UsageError(f"the column {name!r} has the dtype {column.dtype}, which an EBM cannot take")
    # Only a double can be missing, or hold all of uint64.
    if column.isna().any() or dtype.name.lower().startswith("uint64"):
        return "double"
    return "bool" if dtype.kind == "b" else "int"


def get_dtype_from_pandas(df: Any) -> dict[str, str]:
    """The `dtype` argument of `to_onnx` for a DataFrame.

    Integers of any width are "int" (int64), and integers or booleans with missing values are "double". A categorical
    goes by its categories, and a column of objects by its values.
    """
    return {str(name): _dtype_of(name, column) for name, column in df.items()}
