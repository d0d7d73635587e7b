"""`onnxc opt`, with each of the options that change what it may do."""

from ..check import check
from ..oracle import OPSETS

__all__ = ["check", "options"]


def options(rng, model):
    chosen = {}
    if rng.random() < 0.2:
        chosen["exact"] = True
    if rng.random() < 0.15:
        chosen["assume_nonempty"] = True
    opset = max((entry.version for entry in model.opset_import), default=0)
    if opset < OPSETS[-1] and rng.random() < 0.08:
        chosen["opset"] = rng.randint(max(opset + 1, 13), OPSETS[-1])
    return chosen
