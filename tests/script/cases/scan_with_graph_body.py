"""A nested @graph function is the body of Scan and reads a value of the enclosing function."""

import numpy as np

from onnxc.script import FLOAT, graph, script
from onnxc.script import opset18 as op


@script()
def main(rows: FLOAT["T", 2], decay: FLOAT) -> (FLOAT[2], FLOAT["T", 2]):
    @graph()
    def step(state, row):
        blended = state * decay + row
        return blended, op.Identity(blended)

    start = op.Constant(value_floats=[0.0, 0.0])
    last, history = op.Scan(start, rows, body=step, num_scan_inputs=1)
    return last, history


ROWS = np.float32([[8, 0], [0, 4], [1, 1]])
HISTORY = np.float32([[8, 0], [4, 4], [3, 3]])
TRIALS = [((ROWS, np.array(0.5, np.float32)), (HISTORY[-1], HISTORY))]
