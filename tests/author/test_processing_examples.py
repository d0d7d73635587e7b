"""The examples that wrap published models, verified by `onnxc verify` against NumPy and OpenCV.

They run on small stand-ins with the same inputs and outputs, or on the real models if $ONNXC_PUBLISHED is the folder of
minilm.onnx, ocr_det.onnx and ocr_rec.onnx.
"""

import os
import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

import onnxc
from onnxc.builder import Builder
from support.command import run_onnxc
from support.models import official_objection
from support.paths import EXAMPLES

REFERENCES = Path(__file__).with_name("example_references.py")


def weights(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape).astype(np.float32)


def encoder():
    model = Builder(11)
    ids, _, kinds = (model.input(name, "int64[B,T]") for name in ("input_ids", "attention_mask", "token_type_ids"))
    model.output(
        "hidden", model.op.Tanh(model.op.Gather(weights(2000, 8), ids) + model.op.Gather(weights(2, 8), kinds))
    )
    return model.build()


def detector():
    model = Builder(11)
    features = model.op.Conv(model.input("x", "float[N,3,H,W]"), weights(1, 3, 3, 3), pads=[1, 1, 1, 1])
    model.output("map", model.op.Sigmoid(features))
    return model.build()


def recognizer():
    model = Builder(11)
    features = model.op.Conv(model.input("x", "float[N,3,48,W]"), weights(5, 3, 48, 8), strides=[48, 8])
    model.output("scores", model.op.Transpose(model.op.Squeeze(features, axes=[2]), perm=[0, 2, 1]))
    return onnxc.edit(model.build(), metadata={"character": "a\nb\né"})


def sentences():
    for rows, length in ((1, 5), (3, 12)):
        ids = np.random.default_rng(rows).integers(1000, 2000, (rows, length))
        yield {"input_ids": ids, "attention_mask": (np.arange(length) < length - 2 * np.arange(rows)[:, None]) * 1}


def image_of(text, height, width):
    image = np.full((height, width, 3), (250, 235, 190), np.uint8)
    cv2.putText(
        image, text, (8, height * 2 // 3), cv2.FONT_HERSHEY_SIMPLEX, width / 330, (20, 30, 140), width // 150 + 1
    )
    return {"image": image}


def pages():
    return [image_of("Invoice 2048", 100, 270), image_of("Total due", 301, 1100)]


def lines():
    return [image_of("Invoice 2048", 40, 270), image_of("Hello world", 75, 500)]


@pytest.mark.parametrize(
    ("example", "published", "stand_in", "samples"),
    [
        ("embed_sentences", "minilm", encoder, sentences),
        ("detect_text", "ocr_det", detector, pages),
        ("read_text", "ocr_rec", recognizer, lines),
    ],
)
def test_the_example_agrees_with_its_reference(example, published, stand_in, samples, tmp_path, monkeypatch):
    bare, whole, script = tmp_path / "bare.onnx", tmp_path / "whole.onnx", EXAMPLES / f"{example}.py"
    if "ONNXC_PUBLISHED" in os.environ:
        bare = Path(os.environ["ONNXC_PUBLISHED"], f"{published}.onnx")
    else:
        stand_in().save(bare)
    assert len(script.read_text().splitlines()) < 20
    monkeypatch.setattr(sys, "argv", [script.name, str(bare), str(whole)])
    runpy.run_path(str(script))
    assert official_objection(whole) is None
    assert all(not node.domain for node in onnx.load(whole).graph.node)

    (tmp_path / "samples").mkdir()
    for number, sample in enumerate(samples()):
        np.savez(tmp_path / "samples" / f"{number}.npz", **sample)
    monkeypatch.setenv("BARE_MODEL", str(bare))
    # Rounding may carry a single pixel across the threshold.
    measure = ["--measure", "mask", "--agree", "0.999"] if example == "detect_text" else []
    run_onnxc("verify", f"{REFERENCES}:{example}", whole, "--data", tmp_path / "samples", *measure)
