"""Literals stay untyped through arithmetic, branches and loops until they meet a tensor."""

import numpy as np

from onnxc.script import BOOL, FLOAT, script
from onnxc.script import opset18 as op


@script()
def main(x: FLOAT["K"], heavy: BOOL) -> FLOAT["K"]:
    total = 0
    for i in range(op.Size(x)):
        total = total + x[i]
    if heavy:
        weight = 4
    else:
        weight = 1 / 2
    return x * weight + total * -(1 + 2)


X = np.float32([0.5, 1.25])
TRIALS = [
    ((X, np.array(True)), (X * 4 - 3 * X.sum(),)),
    ((X, np.array(False)), (X / 2 - 3 * X.sum(),)),
    ((X[:0], np.array(True)), (X[:0],)),
]
