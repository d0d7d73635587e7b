"""An untyped callee is called at two element types with default, keyword and positional attributes."""

import numpy as np

from onnxc.script import DOUBLE, FLOAT, script
from onnxc.script import opset18 as op


@script()
def leaky(x, slope: float = 0.25, flip: bool = False):
    y = op.Where(x < 0, x * slope, x)
    if flip:
        y = -y
    return y


@script(default_opset=op)
def main(a: FLOAT["K"], b: DOUBLE["K"]) -> (FLOAT["K"], DOUBLE["K"]):
    return leaky(a) + leaky(a, flip=True, slope=2.0), leaky(b, 0.5)


X = np.array([-4.0, 0.0, 3.0])
TRIALS = [((X.astype(np.float32), X), (np.float32([7, 0, 0]), np.array([-2.0, 0.0, 3.0])))]
