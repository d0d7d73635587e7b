"""len, .shape, a list holding a tensor, a loop over rows, and assignment to an element."""

import numpy as np

from onnxc.script import FLOAT, script
from onnxc.script import opset18 as op


@script()
def main(m: FLOAT["R", 2], sums: FLOAT["R"]) -> (FLOAT["R"], FLOAT[2, "R"]):
    slot = len(m)
    for row in m:
        slot = slot - 1
        sums[slot] = row[0] + row[1]
    return sums, op.Reshape(m, [2, m.shape[0]], allowzero=1)


M = np.float32([[1, 2], [3, 4], [5, 6]])
TRIALS = [((m, np.zeros(len(m), np.float32)), (m.sum(axis=1)[::-1], m.reshape(2, len(m)))) for m in (M, M[:0])]
