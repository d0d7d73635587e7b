from ._model import InputSizes, Model
from ._user_rules import UserRule

class OptimizeOptions:
    sizes: InputSizes
    opset: int | None
    exact: bool
    assume_nonempty: bool
    keep_functions: bool
    check: bool
    explain: bool
    skip: list[str]
    only: list[str]
    keep: list[str]
    rules: list[UserRule]
    layouts: dict[str, str]
    max_rewrites: int | None

class ModelSize:
    nodes: int
    weight_bytes: int
    operators: dict[str, int]

class DeclinedRewrite:
    rule: str
    node: str
    reason: str

class OptimizeReport:
    before: ModelSize
    after: ModelSize
    fired: dict[str, int]
    declined: list[DeclinedRewrite]
    rewrites: int
    last_rule: str
    last_node: str
    seconds: float

class RuleInfo:
    name: str
    summary: str
    exact: bool

def optimize(model: Model, options: OptimizeOptions, /) -> tuple[Model, OptimizeReport]: ...
def rules() -> list[RuleInfo]: ...
