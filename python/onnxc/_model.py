"""Model, and the one way in which every function takes a model in any of its forms."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Protocol, TypeAlias, cast, overload

from . import _native
from ._errors import Diagnostic, ModelWarning, UsageError
from ._optional import require
from ._recode import needs_onnx, read_through_onnx, write_through_onnx

if TYPE_CHECKING:
    from pathlib import Path

    from onnx import ModelProto

FilePath: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = "FilePath | bytes | bytearray | memoryview | Model"
ModelLike: TypeAlias = "ModelSource | ModelProto"
P = ParamSpec("P")


class Model:
    """An ONNX model in memory, from `load` or `parse`. It never changes: every transform returns a new one."""

    def __init__(self, native: _native.Model) -> None:
        if not isinstance(native, _native.Model):
            raise TypeError("a Model is made by onnxc.load() or onnxc.parse()")
        self._native = native

    def save(self, path: FilePath, *, external_data: bool | None = None) -> None:
        """Write the model, all or nothing: as text, JSON or textproto if `path` ends so, else as binary.

        By default, large tensors go to `path` + ".data" if the model was loaded so or would pass 2 GiB.
        """
        if needs_onnx(path):
            if external_data:
                raise UsageError("external data goes only with the binary and .onnxtxt forms")
            write_through_onnx(self.to_bytes(), path)
            return
        for warning in self._native.save(path, external_data):
            warnings.warn(str(warning), ModelWarning, stacklevel=2)

    def to_bytes(self) -> bytes:
        """The binary form, with all weights inside."""
        return self._native.to_bytes()

    def to_text(self, *, elide_large_tensors: bool = False) -> str:
        """The model in ONNX's text syntax. With tensors elided, it can no longer be parsed."""
        return self._native.to_text(elide_large_tensors)

    def to_proto(self) -> ModelProto:
        """A copy as an `onnx.ModelProto`."""
        require("onnx", "making a ModelProto")
        import onnx

        return onnx.load_model_from_string(self.to_bytes())

    @property
    def ir_version(self) -> int:
        return self._native.ir_version()

    def opset(self, domain: str = "") -> int:
        """The imported version of `domain`; 0 if it is not imported."""
        return self._native.opset(domain)

    @property
    def metadata(self) -> dict[str, str]:
        """The model's metadata_props. `edit` changes them."""
        return self._native.metadata()

    @property
    def data_files(self) -> list[Path]:
        """The external data files that it was loaded with, as absolute paths."""
        return self._native.data_files()

    @property
    def warnings(self) -> list[Diagnostic]:
        """What loading or the last transform tolerated: unsorted nodes, stale shapes."""
        return self._native.warnings()

    def __str__(self) -> str:
        return self.to_text(elide_large_tensors=True)

    def __repr__(self) -> str:
        return f"<onnxc.Model of IR version {self.ir_version}, opset {self.opset()}>"

    def _repr_html_(self) -> str | None:
        """Jupyter shows the graph, if it can be drawn."""
        from ._viewer.page import draw

        return draw(self._native, "model")._repr_html_() if importlib.util.find_spec("pygraphviz") else None

    def __reduce__(self) -> tuple[Callable[[bytes], Model], tuple[bytes]]:
        return load, (self.to_bytes(),)


def load(source: ModelLike) -> Model:
    """Read a file in the form that its extension says, the bytes of a binary model, or a `ModelProto`."""
    return source if isinstance(source, Model) else Model(to_native(source))


def parse(text: str) -> Model:
    """Read ONNX's text syntax."""
    return Model(_native.parse(text))


def is_proto(model: object) -> bool:
    # Whoever holds a ModelProto has imported onnx already.
    return isinstance(model, getattr(sys.modules.get("onnx"), "ModelProto", ()))


def to_native(model: ModelLike) -> _native.Model:
    if isinstance(model, Model):
        return model._native
    if isinstance(model, str | os.PathLike):
        return _native.from_bytes(read_through_onnx(model)) if needs_onnx(model) else _native.load(model)
    if isinstance(model, bytes | bytearray | memoryview):
        return _native.from_bytes(bytes(model))
    if is_proto(model):
        return _native.from_bytes(model.SerializeToString())
    raise TypeError(f"a model is a path, bytes, an onnx.ModelProto or an onnxc.Model, not {type(model).__name__}")


def in_form_of(given: ModelLike, result: Model) -> Model | ModelProto:
    """A ModelProto has no place for the result's warnings, so they are issued."""
    if not is_proto(given):
        return result
    for warning in result.warnings:
        warnings.warn(str(warning), ModelWarning, stacklevel=3)
    return result.to_proto()


class Transform(Protocol[P]):
    @overload
    def __call__(self, model: ModelSource, *args: P.args, **kwargs: P.kwargs) -> Model: ...
    @overload
    def __call__(self, model: ModelProto, *args: P.args, **kwargs: P.kwargs) -> ModelProto: ...


def transform(function: Callable[Concatenate[ModelLike, P], Model]) -> Transform[P]:
    """Decorate a function from a model to a Model, so that it returns a ModelProto when it is given one."""

    @functools.wraps(function)
    def wrapper(model: ModelLike, *args: P.args, **kwargs: P.kwargs) -> Model | ModelProto:
        return in_form_of(model, function(model, *args, **kwargs))

    return cast("Transform[P]", wrapper)


def name_list(names: str | Sequence[str] | None) -> list[str]:
    """A lone string is one name, not its letters."""
    return [names] if isinstance(names, str) else list(names or ())


def input_sizes(shapes: Mapping[str, Sequence[int]] | None, dims: Mapping[str, int] | None) -> _native.InputSizes:
    """From the keywords `input_shapes` and `dims`."""
    sizes = _native.InputSizes()
    sizes.shapes = {name: list(shape) for name, shape in (shapes or {}).items()}
    sizes.dims = dict(dims or {})
    return sizes
