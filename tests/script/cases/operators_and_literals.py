"""Operators map to ONNX ones: literals take the tensor's type, integer / truncates, float % is fmod."""

import numpy as np

from onnxc.script import BOOL, FLOAT, INT32, script
from onnxc.script import opset18 as op

GAIN = 3


@script()
def main(m: FLOAT[2, 2], k: INT32[4]) -> (FLOAT[2, 2], FLOAT[2, 2], BOOL[4], INT32[4], INT32[4]):
    blend = op.Clip(1 - (m @ m) ** 2 / GAIN, None, -5)
    return blend, -m % 2.0, (k != 7) & (k >= -1) | (k == -7), k / 2, k % 3


M = np.float32([[1, 3], [-1, 0.5]])
K = np.int32([-7, -2, 0, 7])
BLEND = np.minimum(1 - (M @ M) ** 2 / 3, -5)
TRIALS = [((M, K), (BLEND, np.fmod(-M, 2), np.bool_([1, 0, 1, 0]), np.int32([-3, -1, 0, 3]), K % 3))]
