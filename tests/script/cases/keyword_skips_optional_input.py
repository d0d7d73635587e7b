"""An input passed by keyword keeps its position when an earlier optional input is left out."""

import numpy as np

from onnxc.script import FLOAT, script
from onnxc.script import opset18 as op


@script()
def main(x: FLOAT["K"], ceiling: FLOAT) -> FLOAT["K"]:
    return op.Clip(x, max=ceiling)


X = np.float32([-3, 1, 8])
TRIALS = [((X, np.array(2, np.float32)), (np.minimum(X, 2),))]
