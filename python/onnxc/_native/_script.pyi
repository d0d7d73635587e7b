import os
from collections.abc import Sequence
from typing import Any, NoReturn

from ._graph import TensorView
from ._model import Model

class ScriptTensor:
    @staticmethod
    def from_view(view: TensorView, /) -> ScriptTensor: ...
    @staticmethod
    def from_message(message: bytes, /) -> ScriptTensor: ...
    def elem(self) -> int: ...
    def dims(self) -> list[int]: ...
    def view(self) -> TensorView: ...
    def message(self) -> bytes: ...

class ScriptType:
    @staticmethod
    def tensor(elem: int, shape: tuple[int | str | None, ...] | None) -> ScriptType: ...
    @staticmethod
    def container(kind: str, inner: ScriptType, key: int, /) -> ScriptType: ...
    @staticmethod
    def from_message(message: bytes, /) -> ScriptType: ...
    def elem(self) -> int: ...
    def sizes(self) -> list[int | None] | None: ...
    def inner(self) -> ScriptType | None: ...
    def message(self) -> bytes: ...

class ScriptAttribute:
    @staticmethod
    def from_message(message: bytes, /) -> ScriptAttribute: ...

class ScriptSource:
    def __init__(self, file: str, lines: list[str], /) -> None: ...

class ScriptExpression:
    def __init__(
        self,
        kind: int,
        place: tuple[int, int],
        text: str,
        parts: Sequence[ScriptExpression],
        constant: object,
        domain: str,
        version: int,
        callee: ScriptDefinition | None,
        is_unchecked: bool,
        site: int,
        /,
    ) -> None: ...

class ScriptStatement:
    def __init__(
        self,
        kind: int,
        place: tuple[int, int],
        targets: Sequence[ScriptExpression],
        values: Sequence[ScriptExpression],
        body: Sequence[ScriptStatement],
        orelse: Sequence[ScriptStatement],
        annotation: ScriptType | None,
        nested: ScriptDefinition | None,
        /,
    ) -> None: ...

class ScriptParameter:
    def __init__(
        self,
        name: str,
        place: tuple[int, int],
        type: ScriptType | None,
        attribute: int,
        is_boolean: bool,
        fallback: list[object],
        /,
    ) -> None: ...
    def attribute_value(self, given: object, /) -> Any: ...

class ScriptDefinition:
    def __init__(
        self,
        name: str,
        doc: str,
        domain: str,
        domain_version: int,
        opset: int,
        source: ScriptSource,
        place: tuple[int, int],
        parameters: Sequence[ScriptParameter],
        results: Sequence[ScriptType | None],
        body: Sequence[ScriptStatement],
        /,
    ) -> None: ...
    def check(self) -> None: ...
    def to_model(self, options: dict[str, Any], /) -> Model: ...
    def to_function(self) -> bytes: ...
    def site_types(self, arguments: list[object], /) -> dict[int, list[tuple[ScriptType, bool]]]: ...

def eager_call(
    domain: str, name: str, version: int, is_unchecked: bool, operands: list[object], names: list[str], outputs: int, /
) -> list[Any] | tuple[bytes, list[int], bool]: ...
def eager_operation(
    action: str, detail: str, operands: list[object], /
) -> list[Any] | tuple[bytes, list[int], bool]: ...
def script_has_operator(domain: str, name: str, opset: int, /) -> bool: ...
def script_newest_opset(domain: str, /) -> int: ...
def script_refuse(source: ScriptSource, place: tuple[int, int], message: str, /) -> NoReturn: ...
def script_weights(model: Model, /) -> dict[str, ScriptTensor]: ...
def to_script(model: Model, weights_file: str | os.PathLike[str], weights_reference: str, /) -> str: ...
