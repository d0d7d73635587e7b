"""Operators: the operators of one domain and version, as methods."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._errors import Error
from .._native import builder as native
from ._arguments import to_args
from ._catalog import SUMMARIES
from ._value import Value

if TYPE_CHECKING:
    from ._builder import Builder

ML_DOMAIN = "ai.onnx.ml"


class NoSuchOperatorError(Error, AttributeError):
    """Both, so that `hasattr` can ask whether an opset has an operator."""


class Operators:
    """The operators of one domain and version, as methods that append a node to `builder`.

    Inputs go by position or by name, attributes by name, and None omits either. An operator with several results
    returns a tuple, as does any that is asked for a number of `outputs`.
    """

    def __init__(self, builder: Builder, domain: str, version: int) -> None:
        self._builder, self._domain, self._version = builder._native, "" if domain == "ai.onnx" else domain, version

    def __getitem__(self, name: str) -> Callable[..., Any]:
        """The operator of that name."""
        builder, domain, version = self._builder, self._domain, self._version
        signature, returns_tuple = name, False
        if is_standard := native.newest_opset(domain) > 0:
            try:
                signature, returns_tuple = native.describe_operator(name, domain, version)
            except Error as error:
                raise NoSuchOperatorError(str(error), error.diagnostics) from None

        def call(*inputs: object, outputs: int | None = None, **named: object) -> Value | tuple[Value, ...]:
            results = builder.call(name, domain, version, to_args(inputs, named), outputs or 0)
            return tuple(map(Value, results)) if returns_tuple or outputs is not None else Value(results[0])

        call.__name__ = call.__qualname__ = name
        call.__doc__ = f"{signature}\n\n{SUMMARIES[name]}" if is_standard else None
        return call

    if not TYPE_CHECKING:  # Type checkers read the operators from opsets.pyi.

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return vars(self).setdefault(name, self[name])

    def __dir__(self) -> list[str]:
        names = []
        for name in SUMMARIES:
            with contextlib.suppress(Error):
                native.describe_operator(name, self._domain, self._version)
                names.append(name)
        return names

    def __repr__(self) -> str:
        return f"<operators of {self._domain or 'ai.onnx'}, opset {self._version}>"


class CustomOperators(Operators):
    """Operators without a schema: what is positional is an input, and what is named is an attribute."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...
