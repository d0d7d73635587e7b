"""A sequence is carried through a loop, and an operator with two outputs is unpacked."""

import numpy as np

from onnxc.script import FLOAT, INT64, script
from onnxc.script import opset18 as op


@script()
def main(x: FLOAT[3], copies: INT64) -> (FLOAT[2], INT64[2]):
    parts = op.SequenceConstruct(x)
    for _ in range(copies):
        x = x * -2
        parts = op.SequenceInsert(parts, x)
    best, where = op.TopK(op.ConcatFromSequence(parts, axis=0), [2])
    return best, where


X = np.float32([1, -5, 3])
TRIALS = [
    ((X, np.array(0)), (np.float32([3, 1]), np.array([2, 0]))),
    ((X, np.array(2)), (np.float32([12, 10]), np.array([8, 4]))),
]
