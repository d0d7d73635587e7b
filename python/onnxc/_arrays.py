"""Between tensors and NumPy arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import UsageError
from ._optional import require

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

_STRING = 8
# The element types of less than a byte. NumPy gives each of their elements a byte of its own.
PACKED_TYPES = {21, 22, 23, 25, 26, 27, 28}
# By the number in TensorProto.DataType. The types that NumPy lacks come from `onnx`.
_DTYPES = {1: "<f4", 2: "|u1", 3: "|i1", 4: "<u2", 5: "<i2", 6: "<i4", 7: "<i8", _STRING: "|O", 9: "|b1", 10: "<f2"}
_DTYPES |= {11: "<f8", 12: "<u4", 13: "<u8", 14: "<c8", 15: "<c16"}
_ELEMENT_TYPES = {code: number for number, code in _DTYPES.items()}


def dtype_of(element_type: int) -> np.dtype[Any] | None:
    import numpy as np

    if element_type in _DTYPES:
        return np.dtype(_DTYPES[element_type])
    if not element_type:
        return None
    require("onnx", "a type that NumPy lacks")
    from onnx import helper

    known = element_type in helper.get_all_tensor_dtypes()
    return helper.tensor_dtype_to_np_dtype(element_type) if known else None


def to_array(tensor: _native.TensorView) -> NDArray[Any]:
    """Read-only. It is a copy only for strings, and for types of less than a byte, which must be unpacked."""
    import numpy as np

    dtype = dtype_of(tensor.element_type)
    if dtype is None:
        raise UsageError(f"NumPy has no type for the element type {tensor.element_type}")
    if tensor.element_type == _STRING or 0 in tensor.shape:
        array = np.array(tensor.strings, dtype).reshape(tensor.shape)
    elif tensor.element_type not in PACKED_TYPES:
        array = _native.bytes_of_tensor(tensor).view(dtype).reshape(tensor.shape)
    else:
        from onnx import TensorProto, numpy_helper

        raw = _native.bytes_of_tensor(tensor).tobytes()
        array = numpy_helper.to_array(TensorProto(data_type=tensor.element_type, dims=tensor.shape, raw_data=raw))
    array.flags.writeable = False
    return array


def from_array(content: ArrayLike) -> _native.TensorView:
    import numpy as np

    array = np.asarray(content)
    if array.dtype.kind in "OSU":
        items = [item.decode(errors="surrogateescape") if isinstance(item, bytes) else item for item in array.flat]
        if not all(isinstance(item, str) for item in items):
            raise TypeError("a tensor holds numbers, booleans or strings")
        return _native.tensor_of_bytes(_STRING, list(array.shape), b"", items)
    if (code := array.dtype.newbyteorder("<").str) in _ELEMENT_TYPES:
        return _native.tensor_of_bytes(_ELEMENT_TYPES[code], list(array.shape), array.astype(code).tobytes(), [])
    require("onnx", "a type that NumPy lacks")
    from onnx import numpy_helper

    proto = numpy_helper.from_array(array)
    return _native.tensor_of_bytes(proto.data_type, list(array.shape), proto.raw_data, [])
