"""The types of an operator's arguments, and their conversion for the native builder."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from .._native import builder as native
from ._literals import Array as Array
from ._value import Input as Input
from ._value import to_arg as to_arg
from ._value import to_body as to_body

Ints: TypeAlias = "Sequence[int] | Array"
Floats: TypeAlias = "Sequence[float] | Array"
Strings: TypeAlias = "Sequence[str] | Array"
Body: TypeAlias = "Callable[..., Input]"


def to_args(positional: Sequence[object], named: Mapping[str, object]) -> list[native.Arg]:
    return [*map(to_arg, positional), *(to_arg(given).named(name) for name, given in named.items())]
