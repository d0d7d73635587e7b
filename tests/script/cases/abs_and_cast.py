"""Operator calls are returned directly; the target of a cast is a number or a type's dtype."""

import numpy as np

from onnxc.script import DOUBLE, INT32, INT64, script
from onnxc.script import opset15 as op


@script()
def main(reals: DOUBLE["K"], counts: INT64["M"]) -> (DOUBLE["K"], DOUBLE["M"], INT32["K"]):
    return op.Abs(reals), op.Cast(counts, to=11), op.Cast(reals, to=INT32.dtype)


X = np.array([-2.75, 0.0, 1.5])
N = np.array([-3, 2**40 + 1])
TRIALS = [((X, N), (np.abs(X), N.astype(np.float64), X.astype(np.int32)))]
