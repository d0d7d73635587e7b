"""Reads annotations: which parameters are attributes, and the types of the others."""

from __future__ import annotations

import ast
import types
import typing
from collections import abc
from typing import Any, NamedTuple

from .._native import ScriptParameter, ScriptType
from ._errors import ScriptError
from ._messages import kind_of_class, message_kind
from .onnx_types import TensorType

# ONNX's numbers for the kinds of attribute: alone, and in a list.
_ATTRIBUTE_KINDS = {float: (1, 6), int: (2, 7), bool: (2, 7), str: (3, 8)}
_TENSOR_KIND = 4


class Parameter(NamedTuple):
    node: ast.arg
    native: ScriptParameter
    type: ScriptType | None
    is_attribute: bool
    default: list[object]
    """Empty if there is none."""


def _alternatives(annotation: object) -> list[Any]:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return list(typing.get_args(annotation)) if is_union else [annotation]


def _element(annotation: object) -> object:
    arguments = typing.get_args(annotation)
    is_sequence = typing.get_origin(annotation) in (list, abc.Sequence) or arguments[1:] == (...,)
    return arguments[0] if is_sequence and arguments else None


def attribute_kind(annotation: object) -> tuple[int, bool]:
    """The kind, or 0 for an input, and whether it holds booleans."""
    given, *others = [each for each in _alternatives(annotation) if each is not type(None)] or [None]
    element = _element(given)
    for python_type, kinds in _ATTRIBUTE_KINDS.items():
        if not others and (given is python_type or element is python_type):
            return kinds[element is python_type], python_type is bool
    is_tensor = isinstance(given, type) and kind_of_class(given) == "TensorProto"
    return _TENSOR_KIND if is_tensor else 0, False


def value_type(annotation: Any) -> ScriptType | None:
    """None if the annotation allows several types."""
    if isinstance(annotation, type) and issubclass(annotation, TensorType):
        return None if annotation is TensorType else annotation._native_type()
    if annotation is None or annotation is Any or isinstance(annotation, typing.TypeVar):
        return None
    if message_kind(annotation) == "TypeProto":
        return ScriptType.from_message(annotation.SerializeToString())
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return value_type(arguments[0])
    if origin in (dict, abc.Mapping) and (key := value_type(arguments[0])):
        return _container("map", arguments[1], key.elem())
    if element := _element(annotation):
        return _container("sequence", element)
    if len(alternatives := _alternatives(annotation)) > 1:
        present = [each for each in alternatives if each is not type(None)]
        return _container("optional", present[0]) if len(present) == 1 else None
    name = getattr(annotation, "__name__", repr(annotation))
    raise ScriptError(f'{name} is not a type of ONNX; write one such as FLOAT, INT64["N"] or Sequence[FLOAT[...]]')


def _container(kind: str, element: object, key: int = 0) -> ScriptType | None:
    inner = value_type(element)
    return inner and ScriptType.container(kind, inner, key)


def result_types(annotation: object) -> list[ScriptType | None]:
    """Empty if the annotation does not say how many results there are."""
    if isinstance(annotation, tuple):
        return [value_type(each) for each in annotation]
    if typing.get_origin(annotation) is tuple:
        arguments = typing.get_args(annotation)
        return [] if ... in arguments else [value_type(each) for each in arguments]
    return [] if annotation is None or annotation is Any or annotation is tuple else [value_type(annotation)]
