"""The dtypes of a DataFrame's columns, as the converter spells them."""

from typing import Any

from .._errors import UsageError


def _dtype_of(name: object, column: Any) -> str:
    dtype = column.dtype
    if dtype.name == "category":
        dtype = dtype.categories.dtype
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

    Integers of any width are "int" (int64), or "double" if some are missing. A categorical goes by its categories.
    """
    return {str(name): _dtype_of(name, column) for name, column in df.items()}
