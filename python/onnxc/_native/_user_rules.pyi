import os
from collections.abc import Callable
from typing import Any

from ._model import Model

class MatchedValue:
    name: str
    element_type: str
    shape: list[int | None] | None
    read_constant: Callable[[], list[float]] | None

class Match:
    values: dict[str, MatchedValue]
    attributes: dict[str, Any]

class UserRule:
    def name(self) -> str: ...
    def when(self, condition: Callable[[Match], bool], /) -> UserRule: ...
    def functions(self) -> Model: ...

def load_rules(path: str | os.PathLike[str], /) -> list[UserRule]: ...
def parse_rules(text: str, /) -> list[UserRule]: ...
