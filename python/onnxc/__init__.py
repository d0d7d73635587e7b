"""Write, check, optimize and cut ONNX models.

Every function takes a model as a path, bytes, an `onnx.ModelProto` or a `Model`. Those that return a model return a
`ModelProto` if they were given one, and otherwise a `Model`.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import builder as builder
    from . import checker as checker
    from . import compose as compose
    from . import ebm as ebm
    from . import inliner as inliner
    from . import parser as parser
    from . import script as script
    from . import steps as steps
    from . import utils as utils
    from ._check import CheckReport as CheckReport
    from ._check import check as check
    from ._convert import convert as convert
    from ._convert import convert_verified as convert_verified
    from ._convert import expandable_operators as expandable_operators
    from ._convert import inline as inline
    from ._cut import edit as edit
    from ._cut import extract as extract
    from ._cut import merge as merge
    from ._editor import GraphEditor as GraphEditor
    from ._errors import Diagnostic as Diagnostic
    from ._errors import Error as Error
    from ._errors import ModelWarning as ModelWarning
    from ._errors import UsageError as UsageError
    from ._graph import GraphView as GraphView
    from ._graph import NodeView as NodeView
    from ._graph import ValueView as ValueView
    from ._infer import infer as infer
    from ._model import Model as Model
    from ._model import load as load
    from ._model import parse as parse
    from ._optimize import Choice as Choice
    from ._optimize import DeclinedRewrite as DeclinedRewrite
    from ._optimize import ModelSize as ModelSize
    from ._optimize import OptimizeReport as OptimizeReport
    from ._optimize import RuleInfo as RuleInfo
    from ._optimize import optimize as optimize
    from ._optimize import optimize_with_report as optimize_with_report
    from ._optimize import rules as rules
    from ._partition import Part as Part
    from ._partition import Partition as Partition
    from ._partition import load_partition as load_partition
    from ._partition import partition as partition
    from ._peers import simplify as simplify
    from ._peers import slim as slim
    from ._profile import NodeTime as NodeTime
    from ._profile import Profile as Profile
    from ._profile import profile as profile
    from ._quantize import QuantizedLayer as QuantizedLayer
    from ._quantize import QuantizeReport as QuantizeReport
    from ._quantize import apply_quantization_plan as apply_quantization_plan
    from ._quantize import quantize as quantize
    from ._quantize import quantize_with_report as quantize_with_report
    from ._reduce import Failure as Failure
    from ._reduce import Reduction as Reduction
    from ._reduce import reduce as reduce
    from ._report import Change as Change
    from ._report import ModelInfo as ModelInfo
    from ._report import diff as diff
    from ._report import info as info
    from ._run import NotFinite as NotFinite
    from ._run import RunResult as RunResult
    from ._run import ValueRange as ValueRange
    from ._run import run as run
    from ._run import run_each as run_each
    from ._tune import tune as tune
    from ._tuning.report import TuneReport as TuneReport
    from ._user_rules import Match as Match
    from ._user_rules import MatchedValue as MatchedValue
    from ._user_rules import UserRule as UserRule
    from ._user_rules import load_rules as load_rules
    from ._user_rules import parse_rules as parse_rules
    from ._verify import Difference as Difference
    from ._verify import Layer as Layer
    from ._verify import Trial as Trial
    from ._verify import Verification as Verification
    from ._verify import optimize_verified as optimize_verified
    from ._verify import verify as verify
    from ._verify_rules import RuleVerdict as RuleVerdict
    from ._verify_rules import verify_rules as verify_rules
    from ._view import Heat as Heat
    from ._view import Page as Page
    from ._view import view as view

    __version__: str

# The same names by module, each imported on first use.
_EXPORTS = {
    "_check": "CheckReport check",
    "_convert": "convert convert_verified expandable_operators inline",
    "_cut": "edit extract merge",
    "_editor": "GraphEditor",
    "_errors": "Diagnostic Error ModelWarning UsageError",
    "_graph": "GraphView NodeView ValueView",
    "_infer": "infer",
    "_model": "Model load parse",
    "_optimize": "Choice DeclinedRewrite ModelSize OptimizeReport RuleInfo optimize optimize_with_report rules",
    "_partition": "Part Partition load_partition partition",
    "_peers": "simplify slim",
    "_profile": "NodeTime Profile profile",
    "_reduce": "Failure Reduction reduce",
    "_quantize": "QuantizedLayer QuantizeReport apply_quantization_plan quantize quantize_with_report",
    "_report": "Change ModelInfo diff info",
    "_run": "NotFinite RunResult ValueRange run run_each",
    "_tune": "tune",
    "_tuning.report": "TuneReport",
    "_user_rules": "Match MatchedValue UserRule load_rules parse_rules",
    "_verify": "Difference Layer Trial Verification optimize_verified verify",
    "_verify_rules": "RuleVerdict verify_rules",
    "_view": "Heat Page view",
}
_SUBMODULES = ["builder", "checker", "compose", "ebm", "inliner", "parser", "script", "steps", "utils"]

if not TYPE_CHECKING:
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
    __all__ = sorted([*_HOMES, *_SUBMODULES])

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("._native", __name__).version
        if name in _HOMES:
            globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
            return globals()[name]
        if name in _SUBMODULES:
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module 'onnxc' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
