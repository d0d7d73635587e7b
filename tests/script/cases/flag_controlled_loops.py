"""A while loop on a named flag, then a counted loop that ends with a conditional break."""

import numpy as np

from onnxc.script import FLOAT, INT64, script
from onnxc.script import opset18 as op


@script(default_opset=op)
def main(x: FLOAT, limit: INT64) -> FLOAT:
    large = x > 1.0
    while large:
        x = x / 2.0
        large = x > 1.0
    for _ in range(limit):
        x = x + 3.0
        enough = x > 8.0
        if enough:
            break
    return x


TRIALS = [
    ((np.array(x, np.float32), np.array(limit)), (np.float32(result),))
    for x, limit, result in [(12, 0, 0.75), (0.5, 2, 6.5), (12, 50, 9.75), (-1, 0, -1)]
]
