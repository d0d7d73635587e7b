"""The keywords of `to_model_proto`, in the form that the library takes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import ScriptError
from ._signature import value_type


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not a str")
    return value


def _number(value: Any) -> int:
    if not -(2**63) <= operator.index(value) < 2**63:
        raise TypeError(f"{value} does not fit int64")
    return operator.index(value)


def _version(value: Any) -> int:
    if not 1 <= operator.index(value) < 2**31:
        raise TypeError(f"{value} is not a version")
    return operator.index(value)


def _each(read: Callable[[Any], object]) -> Callable[[Any], list[object]]:
    def read_all(items: Any) -> list[object]:
        if not isinstance(items, list | tuple):
            raise TypeError("a list is needed")
        return [read(item) for item in items]

    return read_all


def _properties(given: Any) -> list[tuple[str, str]]:
    entries = given.items() if isinstance(given, Mapping) else [(entry.key, entry.value) for entry in given]
    return [(_text(key), _text(value)) for key, value in entries]


def _local_types(given: Any) -> dict[str, object]:
    return {_text(name): found for name, annotation in given.items() if (found := value_type(annotation))}


# How each is read, and what stands for its absence.
_OPTIONS: dict[str, tuple[Callable[[Any], object], object]] = {
    "io_types": (value_type, None),
    **dict.fromkeys(["input_types", "output_types"], (_each(value_type), [])),
    **dict.fromkeys(["input_names", "output_names"], (_each(_text), [])),
    "value_infos": (_local_types, {}),
    **dict.fromkeys(["opset_version", "ir_version"], (_version, 0)),
    **dict.fromkeys(["producer_version", "domain", "doc_string", "graph_name"], (_text, "")),
    "producer_name": (_text, "onnxc"),
    "model_version": (_number, 0),
    "metadata_props": (_properties, []),
}


def native_options(given: Mapping[str, Any]) -> dict[str, Any]:
    options = {name: absent for name, (_, absent) in _OPTIONS.items()}
    for name, value in given.items():
        if name not in _OPTIONS:
            raise ScriptError(f"a model has no option {name!r}; there are {', '.join(_OPTIONS)}")
        try:
            options[name] = options[name] if value is None else _OPTIONS[name][0](value)
        except (AttributeError, TypeError, ScriptError) as error:
            raise ScriptError(f"{name}: {error}") from None
    return options
