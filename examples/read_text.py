"""Makes PaddleOCR's recognizer go from an RGB image of one line to its text: read_text.py MODEL OUT"""

import sys

import onnxc
from onnxc import steps

recognizer = onnxc.load(sys.argv[1])
labels = [*recognizer.metadata["character"].split("\n"), " "]
prepare = (
    steps.image_input("image")
    | steps.resize_image(height=48, rounding="up")
    | steps.swap_channels()
    | steps.normalize(mean=0.5, std=0.5)
)
chain = prepare | recognizer | steps.ctc_decode(labels) | steps.join_text() | steps.output("text")
onnxc.optimize(chain.build(opset=20)).save(sys.argv[2])  # Older opsets cannot join strings.
