"""Fills a fuzzing corpus from the project's own models: write_seeds.py TARGET FOLDER."""

import sys
from pathlib import Path

import onnx

TESTS = Path(__file__).resolve().parents[1]


def main(target, folder):
    texts = [path.read_text(encoding="utf-8") for path in sorted(TESTS.rglob("*.onnxtxt"))]
    seeds = [] if target == "binary_reader" else [text.encode() for text in texts]
    if target != "text_reader":
        sys.path.append(str(TESTS / "format"))
        from sample_models import every_feature, every_type

        models = [*map(onnx.parser.parse_model, texts), every_feature(), every_type(True), every_type(False)]
        seeds += [model.SerializeToString() for model in models]
    for number, seed in enumerate(seeds):
        (Path(folder) / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
