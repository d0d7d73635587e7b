"""The standard's opsets: `opset1` up to the newest, and `opset_ai_onnx_ml1` up to the newest."""

from typing import TYPE_CHECKING

from .. import _native
from .values import Opset

_OPSETS = {
    f"{prefix}{version}": Opset(domain, version)
    for prefix, domain in [("opset", ""), ("opset_ai_onnx_ml", "ai.onnx.ml")]
    for version in range(1, _native.script_newest_opset(domain) + 1)
}

if TYPE_CHECKING:

    def __getattr__(name: str) -> Opset: ...

else:
    globals().update(_OPSETS)
    __all__ = list(_OPSETS)
