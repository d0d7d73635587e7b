"""A global decides a branch at compile time, but not when a parameter has the same name."""

import numpy as np

from onnxc.script import BOOL, FLOAT, script
from onnxc.script import opset18 as op

centre = True
negate = True


@script()
def main(x: FLOAT["K"], negate: BOOL) -> FLOAT["K"]:
    if centre:
        x = x - op.ReduceMean(x)
    if negate:
        x = -x
    return x


X = np.float32([1, 2, 6])
TRIALS = [((X, np.array(True)), (3 - X,)), ((X, np.array(False)), (X - 3,))]
