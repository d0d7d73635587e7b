"""A continue and a break in the middle of a loop body, under arbitrary conditions."""

import numpy as np

from onnxc.script import FLOAT, INT64, script
from onnxc.script import opset18 as op


@script()
def main(prices: FLOAT["K"], budget: FLOAT) -> (FLOAT, INT64):
    spent = op.Constant(value_float=0.0)
    seen = op.Constant(value_int=0)
    for i in range(op.Size(prices)):
        seen = seen + 1
        if prices[i] < 0:
            continue
        if spent + prices[i] > budget:
            spent = -spent
            break
        spent = spent + prices[i]
    return spent, seen


P = np.float32([2, -9, 3, 10, 1])
TRIALS = [
    ((prices, np.array(budget, np.float32)), (np.float32(spent), np.int64(seen)))
    for prices, budget, spent, seen in [(P, 99, 16, 5), (P, 6, -5, 4), (P, 1, 0, 1), (P[:0], 1, 0, 0)]
]
