"""`onnxc opt`, with each of the options that change what it may do."""

from onnx import TensorProto

from ..check import check
from ..oracle import OPSETS

__all__ = ["check", "options"]

# The rules that apply only where they are likely to save time, which at the sizes of these models few are.
_CHOSEN_FOR_TIME = [
    "expand-prelu",
    "expand-softmax",
    "fuse-contrib-attention",
    "lift-convolutions",
    "merge-transposed-convolutions",
    "normalize-between-convolutions",
    "pad-channels",
]


def _reads_only_bytes(model):
    read = {name for node in model.graph.node for name in node.input}
    types = {value.type.tensor_type.elem_type for value in model.graph.input if value.name in read}
    return types == {TensorProto.UINT8}


def options(rng, model):
    chosen = {}
    if rng.random() < 0.2:
        chosen["exact"] = True
    if rng.random() < 0.15:
        chosen["assume_nonempty"] = True
    if rng.random() < 0.4:
        chosen["assume_names"] = True
    opset = max((entry.version for entry in model.opset_import), default=0)
    if opset < OPSETS[-1] and rng.random() < 0.08:
        chosen["opset"] = rng.randint(max(opset + 1, 13), OPSETS[-1])
    if rng.random() < 0.3:
        chosen["prefer"] = _CHOSEN_FOR_TIME
        chosen["target"] = rng.choice(["portable", "onnxruntime"])
    if _reads_only_bytes(model):  # These two promise the same results only for finite inputs that are not empty.
        chosen["assume_nonempty"] = True
        chosen["prefer"] = ["convolve-before-upsampling", "winograd-convolutions"]
    return chosen
