"""Makes PaddleOCR's detector go from an RGB image of any size to a mask of its text: detect_text.py MODEL OUT"""

import sys

import onnxc
from onnxc import steps

prepare = (
    steps.image_input("image")
    | steps.resize_image(longer_side=960, enlarge=False, multiple_of=32)
    | steps.swap_channels()
    | steps.normalize(mean=0.5, std=0.5)
)
chain = prepare | onnxc.load(sys.argv[1]) | steps.threshold(0.3) | steps.output("mask")
onnxc.optimize(chain.build()).save(sys.argv[2])
