"""What the three examples of pre- and post-processing should compute, in NumPy and OpenCV around the bare model.

`onnxc verify` calls these functions. $BARE_MODEL names the model.
"""

import functools
import itertools
import os

import cv2
import numpy as np
import onnxruntime


@functools.cache
def _session():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(os.environ["BARE_MODEL"], options)


def _run_on_image(image, height, width):
    resized = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2BGR).astype(np.float32), (width, height))
    return _session().run(None, {"x": (resized / 127.5 - 1).transpose(2, 0, 1)[None]})[0]


def embed_sentences(input_ids, attention_mask):
    feed = {"input_ids": input_ids, "attention_mask": attention_mask, "token_type_ids": np.zeros_like(input_ids)}
    tokens = _session().run(None, feed)[0]
    means = np.stack([rows[mask != 0].mean(axis=0) for rows, mask in zip(tokens, attention_mask, strict=True)])
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def detect_text(image):
    scale = min(1, 960 / max(image.shape[:2]))
    height, width = (max(int(side * scale / 32 + 0.5), 1) * 32 for side in image.shape[:2])
    return _run_on_image(image, height, width) > 0.3


def read_text(image):
    labels = ["", *_session().get_modelmeta().custom_metadata_map["character"].split("\n"), " "]
    best = _run_on_image(image, 48, -(-48 * image.shape[1] // image.shape[0]))[0].argmax(axis=1)
    return np.array(["".join(labels[label] for label, _ in itertools.groupby(best))], object)
