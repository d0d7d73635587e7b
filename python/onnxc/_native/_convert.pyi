import enum

from ._model import Model

class InlineOptions:
    only: list[str] | None
    excluded: list[str]
    ignore_unknown_names: bool
    convert_opsets: bool
    standard_functions: bool
    check: bool

class Precision(enum.Enum):
    unchanged = 0
    float16 = 1
    bfloat16 = 2

class ConvertOptions:
    check: bool
    opset: int | None
    expand: list[str]
    assume_nonempty: bool
    precision: Precision
    convert_io: bool
    keep_float: list[str]

def inline_functions(model: Model, options: InlineOptions, /) -> Model: ...
def convert(model: Model, options: ConvertOptions, /) -> Model: ...
def expandable_operators() -> list[str]: ...
