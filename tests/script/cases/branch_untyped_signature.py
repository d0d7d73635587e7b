"""A function without annotations branches on a shape-[1] condition; the decorator gives types."""

import numpy as np

from onnxc.script import DOUBLE, script
from onnxc.script import opset15 as op


@script(input_types=[DOUBLE["K"]], output_types=[DOUBLE["K"]])
def main(values):
    level = op.Constant(value=np.zeros(1, np.float32))
    if op.Cast(op.ReduceSum(values), to=1) > level:
        oriented = op.Identity(values)
    else:
        oriented = op.Neg(values)
    return oriented


X = np.array([4.0, -1.0, 0.5])
TRIALS = [((X,), (X,)), ((-X,), (X,)), ((np.array([2.0, -2.0]),), (np.array([-2.0, 2.0]),))]
