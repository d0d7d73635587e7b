"""Fills a fuzzing corpus from the project's own models: write_seeds.py TARGET FOLDER."""

import sys
from pathlib import Path

import onnx

TESTS = Path(__file__).resolve().parents[1]
RANDOM_MODELS = 600


def main(target, folder):
    texts = [path.read_text(encoding="utf-8") for path in sorted(TESTS.rglob("*.onnxtxt"))]
    if target == "optimizer":
        sys.path.append(str(TESTS))
        from support.rule_examples import rule_examples

        texts += [example.text for example in rule_examples().values() if example.fires]
    seeds = [] if target == "binary_reader" else [text.encode() for text in texts]
    if target != "text_reader":
        sys.path.append(str(TESTS / "format"))
        from sample_models import every_feature, every_type

        models = [*map(onnx.parser.parse_model, texts), every_feature(), every_type(True), every_type(False)]
        if target == "optimizer":
            from random_models.generate import Recipe, generate

            cases = (generate(Recipe(transposes=number % 4 == 0), number) for number in range(RANDOM_MODELS))
            models += [case.model for case in cases if case]
        seeds += [model.SerializeToString() for model in models]
    for number, seed in enumerate(seeds):
        (Path(folder) / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
