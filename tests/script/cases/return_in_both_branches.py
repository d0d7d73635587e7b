"""Each arm of an if/else returns directly."""

import numpy as np

from onnxc.script import DOUBLE, script
from onnxc.script import opset15 as op


@script()
def main(values: DOUBLE["K"]) -> DOUBLE["K"]:
    level = op.Constant(value=np.zeros(1))
    if op.ReduceSum(values) > level:
        return op.Identity(values)
    else:
        return op.Neg(values)


X = np.array([4.0, -1.0, 0.5])
TRIALS = [((X,), (X,)), ((-X,), (X,))]
