"""An explicit INT64 constant is not a literal, so comparing it with a DOUBLE is an error."""

import numpy as np

from onnxc.script import DOUBLE, script
from onnxc.script import opset18 as op


@script()
def main(values: DOUBLE["K"]) -> DOUBLE["K"]:
    level = op.Constant(value=np.zeros(1, np.int64))
    if op.ReduceSum(values) > level:  # error: int64
        values = op.Neg(values)
    return values
