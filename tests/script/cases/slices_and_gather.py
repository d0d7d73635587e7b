"""Constant and run-time slices, reversal, one scalar index and one index vector."""

import numpy as np

from onnxc.script import FLOAT, INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(
    m: FLOAT[4, 5], i: INT64, picks: INT64["P"]
) -> (FLOAT[2, 3], FLOAT[4], FLOAT[5], FLOAT[None, 5], FLOAT[4, "P"]):
    return m[1:-1, ::2], m[::-1, 2], m[i], m[i : i + 2], m[:, picks]


M = np.arange(20, dtype=np.float32).reshape(4, 5)
P = np.array([4, 0, -2])
TRIALS = [((M, np.array(i), P), (M[1:-1, ::2], M[::-1, 2], M[i], M[i : i + 2], M[:, P])) for i in (0, 3, -1)]
