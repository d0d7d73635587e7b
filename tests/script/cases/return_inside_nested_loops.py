"""A return in the inner of two loops leaves both; the literals returned last take the declared type."""

import numpy as np

from onnxc.script import INT32, INT64, script
from onnxc.script import opset18 as op


@script()
def main(grid: INT32["R", "C"], wanted: INT32) -> (INT64, INT64):
    size = op.Shape(grid)
    for row in range(size[0]):
        for column in range(size[1]):
            if grid[row][column] == wanted:
                return row, column
    return -1, -1


G = np.int32([[4, 8, 1], [9, 8, 9]])
TRIALS = [
    ((grid, np.array(wanted, np.int32)), (np.int64(row), np.int64(column)))
    for grid, wanted, row, column in [
        (G, 8, 0, 1),
        (G, 9, 1, 0),
        (G, 7, -1, -1),
        (G[:0], 4, -1, -1),
        (G[:, :0], 4, -1, -1),
    ]
]
