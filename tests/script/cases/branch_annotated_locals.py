"""Both arms of an if/else assign the same annotated local."""

import numpy as np

from onnxc.script import DOUBLE, script
from onnxc.script import opset15 as op


@script()
def main(values: DOUBLE["K"]) -> DOUBLE["K"]:
    level = op.Constant(value=np.array([1.0]))
    if op.ReduceSum(values) > level:
        oriented: DOUBLE["K"] = op.Identity(values)
    else:
        oriented: DOUBLE["K"] = op.Neg(values)
    return oriented


X = np.array([0.25, 0.75])
TRIALS = [((X * 2,), (X * 2,)), ((X,), (-X,)), ((X[:0],), (X[:0],))]
