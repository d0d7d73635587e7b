"""A misspelt operator is reported where it is written, with the nearest real name."""

from onnxc.script import FLOAT, script
from onnxc.script import opset18 as op


@script()
def main(x: FLOAT["K"]) -> FLOAT["K"]:
    y = op.Sigmiod(x)  # error: Sigmoid
    return y
