"""The decorators, and the function that they make."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import textwrap
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .. import _native
from .._errors import Error
from .._optional import require
from ._eager import Run, SiteTypes, eager_function
from ._errors import ScriptError, script_errors
from ._expressions import Callee
from ._messages import message
from ._options import native_options
from ._signature import Parameter
from ._source import Outside, find_source, first_line
from ._statements import Translator
from ._tensor import Tensor, TensorSequence, as_tensor, from_constant, is_array, plain, to_constant
from ._weights import Weight
from .values import Opset

if TYPE_CHECKING:
    import onnx

    from .._model import Model

_Function = TypeVar("_Function", bound=Callable[..., Any])
_CACHED_SIGNATURES = 64


class OnnxFunction(Callee):
    """A function that `@script()` has compiled. Calling it runs it in eager mode."""

    def __init__(
        self,
        function: types.FunctionType,
        opset: Opset,
        default_opset: Opset | None,
        model_args: Mapping[str, Any],
        nearby: Mapping[str, Any],
    ) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.name = function.__name__
        self.opset = opset
        self._model_args = model_args
        self._file, self._node = find_source(function)
        self._translated = Translator(self._file, Outside(function, nearby), opset, default_opset)
        self._site_types: dict[object, SiteTypes] = {}
        with script_errors():
            self._definition, self._parameters = self._translated.definition(self._node, function.__code__, function)
            self._translated.outside.forget_nearby()
            self._definition.check()

    @property
    def source(self) -> str:
        return textwrap.dedent("".join(self._file.lines[first_line(self._node) - 1 : self._node.end_lineno]))

    def __repr__(self) -> str:
        return f"<script function {self.name}{self._signature}>"

    def to_model(self, **options: Any) -> Model:
        """As `to_model_proto`, but gives an `onnxc.Model`, which needs no `onnx` package and has no limit on size."""
        from .._model import Model

        try:
            chosen = native_options(
                {**self._model_args, **{name: value for name, value in options.items() if value is not None}}
            )
        except ScriptError as error:
            self._file.refuse(self._node, str(error))
        defaults = {name: each.default for name, each in self._signature.parameters.items()}
        chosen["input_defaults"] = {
            name: value._native for name, value in defaults.items() if isinstance(value, Weight)
        }
        with script_errors():
            return Model(self._definition.to_model(chosen))

    def to_model_proto(
        self,
        io_types: Any = None,
        input_types: Sequence[Any] | None = None,
        output_types: Sequence[Any] | None = None,
        value_infos: Mapping[str, Any] | None = None,
        opset_version: int | None = None,
        ir_version: int | None = None,
        **fields: Any,
    ) -> onnx.ModelProto:
        """The function as a model, with its attributes at their defaults and its callees as local functions.

        `io_types` is for the inputs and outputs that have no annotation, and the two lists override by position.
        `value_infos` gives the types of variables.

        The opset is the newest among `default_opset` and those that the body calls. Failing that, it is that of the
        callees, then `opset_version`, then 18. `ir_version` is by default the lowest that fits, but at least 10.

        `fields` may be `graph_name`, `input_names` and `output_names`, which replace the Python names, and the model's
        `producer_name`, `producer_version`, `domain`, `doc_string`, `model_version` and `metadata_props`.
        """
        types = {
            "io_types": io_types,
            "input_types": input_types,
            "output_types": output_types,
            "value_infos": value_infos,
        }
        model = self.to_model(**types, opset_version=opset_version, ir_version=ir_version, **fields)
        with script_errors():
            return cast("onnx.ModelProto", message("ModelProto", model.to_bytes()))

    def to_function_proto(self) -> onnx.FunctionProto:
        """The function by itself, for any types that its annotations allow."""
        with script_errors():
            return cast("onnx.FunctionProto", message("FunctionProto", self._definition.to_function()))

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Gives arrays, or tensors if it is given any."""
        results = self._run(*arguments, **named)
        given = [*arguments, *named.values()]
        if any(isinstance(item, Tensor) for each in given for item in (each if isinstance(each, list) else [each])):
            return results
        return tuple(map(plain, results)) if isinstance(results, tuple) else plain(results)

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @functools.cached_property
    def _eager(self) -> tuple[Callable[..., Any], list[Any]]:
        return eager_function(self._node, self._file.name, self._translated)

    def _bind(self, positional: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._signature.bind(*positional, **named).arguments
        except TypeError as error:
            raise _CallError(f"in the call of {self.name}{self._signature}: {error}") from None

    def _run(self, /, *arguments: Any, **named: Any) -> Any:
        given = self._bind(arguments, named)
        with script_errors():
            values = [
                _argument(each, given[each.node.arg] if each.node.arg in given else from_constant(each.default[0]))
                for each in self._parameters
            ]
        function, held = self._eager
        run = Run(held, functools.cache(lambda: self._types_for(values)))
        returned = function(*values, run)
        results = list(returned) if isinstance(returned, tuple) else [returned]
        for i, result in enumerate(results):
            if isinstance(result, int | float | str) or (
                type(result) is list and not any(isinstance(item, dict) for item in result)
            ):
                found = run.site_types().get(-1, [])
                results[i] = as_tensor(result, found[i][0].elem() if i < len(found) else 0)
        return results[0] if len(results) == 1 else tuple(results)

    def _types_for(self, values: list[Any]) -> SiteTypes:
        """What the compiler finds for these arguments; nothing if it cannot compile the function for them."""
        arguments = [
            to_constant(value) if each.is_attribute else _type_of(each, value)
            for each, value in zip(self._parameters, values, strict=True)
        ]
        key = tuple(
            each.message() if isinstance(each, _native.ScriptType | _native.ScriptTensor) else repr(each)
            for each in arguments
        )
        if key not in self._site_types:
            if len(self._site_types) >= _CACHED_SIGNATURES:
                self._site_types.clear()
            try:
                self._site_types[key] = self._definition.site_types(arguments)
            except Error:
                self._site_types[key] = {}
        return self._site_types[key]


class _CallError(ScriptError, TypeError):
    """Arguments that do not match the signature, for which Python's callers expect a TypeError."""


def _argument(parameter: Parameter, given: Any) -> Any:
    if given is None or isinstance(given, TensorSequence):
        return given
    if parameter.is_attribute:
        return from_constant(parameter.native.attribute_value(to_constant(given)))
    declared = parameter.type
    while declared and declared.inner():
        declared = declared.inner()
    elem = declared.elem() if declared else 0
    if isinstance(given, list | tuple):
        holds_tensors = any(isinstance(item, Tensor) or (is_array(item) and hasattr(item, "__len__")) for item in given)
        if holds_tensors or (not given and declared is not parameter.type):
            return TensorSequence(given, elem)
    return as_tensor(given, elem)


def _type_of(parameter: Parameter, value: Tensor | TensorSequence | None) -> _native.ScriptType | None:
    if not isinstance(value, Tensor):
        return None if value is None else value.native_type()
    declared, elem, rank = parameter.type, value._native.elem(), len(value.shape)
    if declared and declared.elem() == elem and rank > 0 and len(declared.sizes() or ()) == rank:
        return declared
    return _native.ScriptType.tensor(elem, (None,) * rank)


def script(
    opset: Opset | None = None, default_opset: Opset | None = None, **model_args: Any
) -> Callable[[Callable[..., Any]], OnnxFunction]:
    """Compile a function. Its globals and closure are read now, and never again.

    `opset` is the function's own domain, by default `Opset("this", 1)`. `default_opset` serves operators, literals and
    indexing; by default it is the standard opset that the body calls. `model_args` are defaults for `to_model_proto`.
    """
    if callable(opset) or not isinstance(opset, Opset | None):
        raise TypeError("write @script() with parentheses; its first argument is an Opset")
    if default_opset is not None and (not isinstance(default_opset, Opset) or default_opset.domain):
        raise TypeError("default_opset must be one of the standard opsets, such as opset18")
    own = opset or Opset("this", 1)

    def decorate(function: Callable[..., Any]) -> OnnxFunction:
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"@script() applies to a function, not to {function!r}")
        standard = default_opset or (None if own.domain else own)
        return OnnxFunction(function, own, standard, model_args, sys._getframe(1).f_locals)

    return decorate


def graph() -> Callable[[_Function], _Function]:
    """Mark a function inside a script that is passed as a graph attribute, such as the body of a Scan."""
    return lambda function: function


def export_onnx_lib(functions: Iterable[OnnxFunction], filename: str | os.PathLike[str]) -> None:
    """Save a library: a model that has these functions and an empty graph."""
    require("onnx", "exporting a library")
    from onnx import helper

    from .._model import load

    protos = [function.to_function_proto() for function in functions]
    versions = {entry.domain: entry.version for proto in protos for entry in proto.opset_import}
    imports = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    empty = helper.make_graph([], "library", [], [])
    load(helper.make_model(empty, functions=protos, opset_imports=imports, producer_name="onnxc")).save(filename)
