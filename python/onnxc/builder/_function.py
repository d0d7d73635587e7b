"""Model-local functions, traced from Python's."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from .._native import builder as native
from ._value import Value, is_several, to_arg, to_body

P = ParamSpec("P")
R = TypeVar("R")


def local_function(domain: str = "local", name: str | None = None) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate a function of Values, so that each call writes one node that calls a function of the model.

    The Values among its arguments are the inputs, followed by any outer Values that it uses; other arguments reach it
    unchanged. Each call is traced, and calls whose traces are alike share one definition.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        own_name = name or getattr(function, "__name__", "function").strip("<>")

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> object:
            arguments: dict[Any, object] = {**dict(enumerate(args)), **kwargs}
            keys = [key for key, argument in arguments.items() if isinstance(argument, Value)]
            several = False

            def trace(*inputs: Value) -> object:
                nonlocal several
                traced = arguments | dict(zip(keys, inputs, strict=True))
                positional = [traced.pop(position) for position in range(len(args))]
                several = is_several(returned := cast("Any", function)(*positional, **traced))
                return returned

            results = native.call_function(domain, own_name, to_body(trace), [to_arg(arguments[key]) for key in keys])
            return tuple(map(Value, results)) if several else Value(results[0])

        return cast("Callable[P, R]", call)

    return decorate
