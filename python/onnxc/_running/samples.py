"""Reads the user's sets of inputs one at a time, and checks each against the model."""

from __future__ import annotations

import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .._errors import Error, UsageError
from .._model import FilePath
from .compare import describe, is_float
from .runnable import Feed, Input

DataSet: TypeAlias = "FilePath | Mapping[str, Any]"
Data: TypeAlias = "DataSet | Iterable[DataSet] | None"


@dataclass(frozen=True)
class Sample:
    name: str
    """Its file, or its place among the samples, for messages."""
    feed: Feed


def read_samples(
    data: Data, inputs: Sequence[Input], *, finite: bool = False, others: bool = False
) -> Iterator[Sample]:
    """Each set of inputs, with the model's element types. Only the one in hand is in memory.

    `data` is an .npz file, a test_data_set_N folder as in ONNX's model zoo, a folder of either, a mapping from input
    names to arrays, or any iterable of those. With `finite`, a NaN or an infinity is an error. With `others`,
    an array that is no input is not.
    """
    names = [value.name for value in inputs if not value.has_default]
    for where, arrays in read_arrays(data, "input", names, [value.name for value in inputs]):
        by_name = {value.name: value for value in inputs}
        if unknown := [name for name in arrays if name not in by_name and not others]:
            raise Error(f"{where} holds {unknown[0]!r}, which is not an input; the inputs are: {', '.join(by_name)}")
        if missing := [name for name in names if name not in arrays]:
            raise Error(f"{where} has no array for the input {missing[0]!r}")
        try:
            feed = adapt(arrays, inputs)
        except ValueError as error:
            raise Error(f"{where} holds a value that is no array: {error}") from None
        for name, array in feed.items():
            if fault := _fault(array, by_name[name], finite):
                raise Error(f"{where}: {name!r} {fault}")
        yield Sample(where, feed)


def sample_sources(data: Data) -> Iterator[Path | Mapping[str, Any]]:
    """The file, folder or mapping of each sample, unread. Any choice of them is `data` again."""
    if data is None:
        return
    for item in [data] if isinstance(data, str | os.PathLike | Mapping) else data:
        if isinstance(item, Mapping):
            yield item
        elif not isinstance(item, str | os.PathLike):
            raise UsageError(f"a sample is a path or a mapping from names to arrays, not {type(item).__name__}")
        elif not (path := Path(item)).is_dir() or _is_test_data_set(path):
            yield path
        elif found := [one for one in _listed(path) if one.suffix.lower() == ".npz" or _is_test_data_set(one)]:
            yield from found
        else:
            raise Error(f"{path} holds no .npz file and no test_data_set_N folder")


def read_arrays(
    data: Data, role: str, ordered: Sequence[str], known: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each sample's name and arrays. `role` says which files of a test_data_set_N folder to read: input or output.

    Such a file belongs to the name that it holds if that is `known`, and else to the one at its place in `ordered`.
    """
    for number, source in enumerate(sample_sources(data)):
        if isinstance(source, Mapping):
            yield "the data" if source is data else f"sample {number}", dict(source)
        else:
            yield (
                str(source),
                _read_test_data_set(source, role, ordered, known) if source.is_dir() else _read_npz(source),
            )


def adapt(feed: Feed, inputs: Sequence[Input]) -> Feed:
    """The values that these inputs take. A float may change its width, and an integer too if it fits."""
    return {value.name: _converted(feed[value.name], value) for value in inputs if value.name in feed}


def _converted(given: Any, value: Input) -> Any:
    if value.dtype is None or value.is_sequence or given is None:
        return given
    array = np.asarray(given)
    if array.dtype.kind == "V" and not is_float(array.dtype) and array.itemsize == value.dtype.itemsize:
        return array.view(value.dtype) if value.dtype.kind == "V" else array  # As numpy.savez stores bfloat16.
    if (array.dtype.kind in "iu" or is_float(array.dtype)) and is_float(value.dtype):
        return array.astype(value.dtype, copy=False)
    if array.dtype.kind in "iu" and value.dtype.kind in "iu" and np.array_equal(array, array.astype(value.dtype)):
        return array.astype(value.dtype, copy=False)
    return array


def _fault(array: Any, value: Input, finite: bool) -> str | None:
    if value.dtype is None or value.is_sequence or array is None:
        return None
    if array.dtype != value.dtype and not (value.dtype.kind == "O" and array.dtype.kind in "SU"):
        fits = ", and its values do not fit" if array.dtype.kind in "iu" and value.dtype.kind in "iu" else ""
        return f"is {describe(array)}, but the input is {'string' if value.dtype.kind == 'O' else value.dtype}{fits}"
    # Exporters declare a scalar where they know no shape, and runtimes take any there.
    if value.dims and (
        len(value.dims) != array.ndim
        or any(isinstance(dim, int) and dim != size for dim, size in zip(value.dims, array.shape, strict=True))
    ):
        declared = ",".join("?" if dim is None else str(dim) for dim in value.dims)
        return f"is {describe(array)}, but the input's shape is [{declared}]"
    if finite and is_float(array.dtype) and not np.isfinite(array).all():
        return f"holds {'a NaN' if np.isnan(array).any() else 'an infinity'}"
    return None


def _listed(folder: Path) -> list[Path]:
    """In the order in which people count, 2 before 10, and without hidden files."""

    def key(path: Path) -> list[int | str]:
        return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", path.name))]

    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=key)
    except OSError as error:
        raise Error(f"cannot read {folder}: {error.strerror}") from None


def _is_test_data_set(path: Path) -> bool:
    return any((path / name).is_file() for name in ("input_0.pb", "output_0.pb"))


def _read_npz(path: Path) -> Feed:
    try:
        with open(path, "rb") as file:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is not an .npz file; write one with numpy.savez(path, input_name=array, ...)")
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _read_test_data_set(folder: Path, role: str, ordered: Sequence[str], known: Sequence[str]) -> Feed:
    arrays = {}
    for path in _listed(folder):
        if match := re.fullmatch(rf"{role}_([0-9]+)\.pb", path.name):
            name, value = _read_value(path)
            if name not in known and int(match[1]) >= len(ordered):
                raise Error(f"{path} matches no {role} by name or by number; the {role}s are: {', '.join(ordered)}")
            arrays[name if name in known else ordered[int(match[1])]] = value
    return arrays


def _read_value(path: Path) -> tuple[str, Any]:
    """A file does not say whether it holds a tensor or a sequence, so both are tried."""
    from onnx import SequenceProto, TensorProto, numpy_helper

    try:
        data = path.read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    faults = []
    for kind in (SequenceProto, TensorProto):
        try:
            proto = kind.FromString(data)
            if isinstance(proto, TensorProto):
                return proto.name, numpy_helper.to_array(proto, str(path.parent))
            whole = proto.ByteSize()
            proto.DiscardUnknownFields()
            if proto.elem_type == SequenceProto.TENSOR and proto.ByteSize() == whole:
                return proto.name, numpy_helper.to_list(proto)
        except Exception as error:  # Protobuf's, NumPy's and onnx's own.
            faults.append(error)
    raise Error(f"cannot read {path}: it is no TensorProto ({faults[-1]})")
