"""Literals and indexing work at opset 11, which has no CastLike and takes axes as attributes."""

import numpy as np

from onnxc.script import FLOAT, script
from onnxc.script import opset11 as op


@script()
def main(m: FLOAT[2, 3]) -> FLOAT[2]:
    return op.ReduceSum(m * 2, axes=[1], keepdims=0) + m[1, :2] - 0.5


M = np.float32([[1, 2, 3], [4, 5, 6]])
TRIALS = [((M,), ((M * 2).sum(axis=1) + M[1, :2] - 0.5,))]
