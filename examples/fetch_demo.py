"""Writes model.onnx and samples/ in the working folder: MiniLM, a sentence encoder, and sentences for it.

Without a network, or with --offline, the model is the small classifier beside this file.
"""

import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics
from urllib.request import urlopen

import numpy as np

import onnxc

HUB = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/"


def download(name: str) -> bytes:
    with urlopen(HUB + name, timeout=30) as response:
        return bytes(response.read())


def minilm() -> Iterator[dict[str, np.ndarray]]:
    ids = {word: number for number, word in enumerate(download("vocab.txt").decode().split("\n"))}
    Path("model.onnx").write_bytes(download("onnx/model.onnx"))
    # Python's own manual serves as English text. Words that the vocabulary would split are left out.
    words = [ids[word] for word in re.findall(r"[a-z]+|[.,]", " ".join(topics.values()).lower()) if word in ids]
    for start in random.Random(0).sample(range(len(words) - 96), 32):
        rows = np.array([[ids["[CLS]"], *words[at : at + 24], ids["[SEP]"]] for at in range(start, start + 96, 24)])
        yield {"input_ids": rows, "attention_mask": np.ones_like(rows), "token_type_ids": np.zeros_like(rows)}


def classifier() -> Iterator[dict[str, np.ndarray]]:
    onnxc.load(Path(__file__).with_name("classifier.onnxtxt")).save("model.onnx")
    for seed in range(32):
        yield {"image": np.random.default_rng(seed).normal(size=(8, 4, 4, 2)).astype(np.float32)}


try:
    samples = list(classifier() if "--offline" in sys.argv else minilm())
except OSError as error:
    print(f"cannot download MiniLM ({error}); using the small classifier")
    samples = list(classifier())
Path("samples").mkdir(exist_ok=True)
for number, sample in enumerate(samples):
    np.savez(f"samples/{number:02}.npz", **sample)
