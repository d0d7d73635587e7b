"""Between NumPy arrays and native tensors. NumPy is imported only once there is an array."""

from __future__ import annotations

import sys
from typing import Any

from .._native import ScriptTensor
from .._optional import require
from ._messages import ScriptError

STRING = 8
_DTYPES = {1: "f4", 2: "u1", 3: "i1", 4: "u2", 5: "i2", 6: "i4", 7: "i8", 9: "b1", 10: "f2", 11: "f8", 12: "u4"}
_DTYPES |= {13: "u8", 14: "c8", 15: "c16"}
_ELEMS = {code: elem for elem, code in _DTYPES.items()}


def is_array(value: object) -> bool:
    # Whoever holds an array has imported NumPy already.
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray | numpy.generic)


def text_of(item: object) -> str:
    if not isinstance(item, str | bytes):
        raise ScriptError(f"an array of objects must hold strings, not {type(item).__name__}")
    return item.decode(errors="surrogateescape") if isinstance(item, bytes) else str(item)


def from_array(given: Any) -> ScriptTensor:
    import numpy as np

    array = np.asarray(given)
    if array.dtype.kind in "OSUT":
        return ScriptTensor.from_strings(array.shape, [text_of(item) for item in array.flat])
    code = f"{array.dtype.kind}{array.dtype.itemsize}"
    if code in _ELEMS and array.dtype.type.__module__ == "numpy":
        return ScriptTensor.from_raw(_ELEMS[code], array.shape, array.astype(f"<{code}", copy=False).tobytes())
    require("onnx", f"an array of {array.dtype}")
    from onnx import numpy_helper

    try:
        return ScriptTensor.from_message(numpy_helper.from_array(array).SerializeToString())
    except (KeyError, RuntimeError, TypeError, ValueError):
        raise ScriptError(f"ONNX has no element type for {array.dtype}") from None


def to_array(tensor: ScriptTensor) -> Any:
    import numpy as np

    if tensor.elem() == STRING:
        return np.array(tensor.data(), object).reshape(tensor.dims())
    if tensor.elem() in _DTYPES:
        return np.frombuffer(tensor.data(), f"<{_DTYPES[tensor.elem()]}").reshape(tensor.dims())
    require("onnx", "an element type that NumPy lacks")
    from onnx import TensorProto, numpy_helper

    return numpy_helper.to_array(TensorProto.FromString(tensor.message()))
