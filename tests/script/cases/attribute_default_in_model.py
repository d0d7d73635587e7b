"""When a function becomes a model, its attribute parameters take their default values."""

import numpy as np

from onnxc.script import FLOAT, script
from onnxc.script import opset18 as op


@script()
def main(x: FLOAT["K"], slope: float = 0.5) -> FLOAT["K"]:
    return op.LeakyRelu(x, alpha=slope)


TRIALS = [((np.float32([-4, 0, 3]),), (np.float32([-2, 0, 3]),))]
