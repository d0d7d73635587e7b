"""Opsets and their operators."""

from __future__ import annotations

from typing import Any

from .. import _native
from ._operators import call_operator

__all__ = ["Op", "Opset"]


class Opset:
    """One version of a domain. Its attributes are operators, as in `opset18.Relu`."""

    def __init__(self, domain: str, version: int) -> None:
        if not isinstance(domain, str) or not isinstance(version, int) or not 1 <= version < 2**31:
            raise ValueError(f"an opset is a domain and a version from 1 up, not {domain!r} and {version!r}")
        self.domain = "" if domain == "ai.onnx" else domain
        self.version = version

    def __getattr__(self, name: str) -> Op:
        if name.startswith("_"):
            raise AttributeError(name)
        return Op(self, name)

    def __getitem__(self, name: str) -> Op:
        return Op(self, name)

    def unchecked(self, name: str) -> Op:
        """An operator that is written as given, such as one that ONNX Runtime adds to the standard domain."""
        return Op(self, name, is_unchecked=True)

    def __contains__(self, name: str) -> bool:
        """Whether the standard has this operator in this opset."""
        return _native.script_has_operator(self.domain, name, self.version)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opset) and (self.domain, self.version) == (other.domain, other.version)

    def __hash__(self) -> int:
        return hash((self.domain, self.version))

    def __repr__(self) -> str:
        return f"Opset({self.domain!r}, {self.version})"


class Op:
    """An operator. In a script a call is a node; elsewhere it is run at once, and gives a Tensor."""

    def __init__(self, opset: Opset, name: str, *, is_unchecked: bool = False) -> None:
        self.opset = opset
        self.name = name
        self._is_unchecked = is_unchecked

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        return call_operator(self, inputs, named)

    def __repr__(self) -> str:
        return f"{self.opset!r}.{self.name}"
