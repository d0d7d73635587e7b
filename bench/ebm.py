"""Times converted Explainable Boosting Machines under ONNX Runtime, beside ebm2onnx's: ebm.py [ROWS]

Needs onnxc, onnxruntime and ebm2onnx. The clock is the CPU time of the one thread that computes, the models take turns,
and each keeps its best time. Noise is added to every score, so that no converter can drop a cut.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ebm2onnx
import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier

import onnxc
from sessions import open_session

FEATURES, PAIRS, TRAINING_ROWS = 20, 10, 5000
MODELS = [("normal", 1024), ("lognormal", 1024), ("normal", 512), ("lognormal", 512)]  # The features, and max_bins.


def draw(distribution: str, rows: int, seed: int) -> Any:
    normal = np.random.default_rng(seed).normal(size=(rows, FEATURES))
    return np.exp(3 * normal) if distribution == "lognormal" else normal


def train(distribution: str, bins: int) -> Any:
    data, random = draw(distribution, TRAINING_ROWS, seed=0), np.random.default_rng(0)
    pairs = [(2 * i, 2 * i + 1) for i in range(PAIRS)]
    model = ExplainableBoostingClassifier(max_bins=bins, interactions=pairs, outer_bags=1, max_rounds=10, n_jobs=1)
    model.fit(data, (data > np.median(data)).sum(axis=1) // (FEATURES // 2 + 1))
    model.term_scores_ = [scores + random.normal(0, 0.1, scores.shape) for scores in model.term_scores_]
    return model


def best_seconds(calls: dict[str, Callable[[], object]], rounds: int, repeats: int) -> dict[str, float]:
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.thread_time()
            for _ in range(repeats):
                call()
            best[name] = min(best[name], (time.thread_time() - start) / repeats)
    return best


def measure(distribution: str, bins: int, rows: int, folder: Path) -> list[str]:
    model, data = train(distribution, bins), draw(distribution, rows, seed=1)
    dtypes = dict.fromkeys(model.feature_names_in_, "double")
    protos = {
        "ebm2onnx": ebm2onnx.to_onnx(model, dtypes, predict_proba=True),
        "onnxc": onnxc.ebm.to_onnx(model, dtypes, predict_proba=True),
        "onnxc, tree form": onnxc.ebm.to_onnx(model, dtypes, predict_proba=True, tree_form=True),
    }
    sessions, sizes = {}, {}
    for name, proto in protos.items():
        sizes[name] = (folder / "model.onnx").write_bytes(proto.SerializeToString())
        sessions[name] = open_session(folder / "model.onnx", optimized=True)

    def calls(count: int) -> dict[str, Callable[[], Any]]:
        feed = dict(zip(dtypes, np.ascontiguousarray(data[:count].T), strict=True))
        runs: dict[str, Callable[[], Any]] = {name: partial(each.run, None, feed) for name, each in sessions.items()}
        return runs | {"interpret": lambda: [model.predict_proba(data[:count])]}

    for name, call in calls(1000).items():
        np.testing.assert_allclose(call()[-1], model.predict_proba(data[:1000]), atol=1e-5, err_msg=name)
    # The runtime maps fresh memory on its first two runs of a size.
    one, many = best_seconds(calls(1), rounds=15, repeats=50), best_seconds(calls(rows), rounds=4, repeats=1)
    cuts = min(len(levels[0]) for levels in model.bins_)
    return [
        f"| {distribution}, {cuts} cuts | {name} | {one[name] * 1e6:.0f} ({one['ebm2onnx'] / one[name]:.1f}x) "
        f"| {many[name] * 1e3:.0f} ({many['ebm2onnx'] / many[name]:.1f}x) "
        + (f"| {sizes[name] / 1000:.0f} ({sizes[name] / sizes['ebm2onnx']:.2f}x) |" if name in sizes else "| |")
        for name in one
    ]


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    print(f"| Features | Tool | 1 row, us | {rows:,} rows, ms | File, kB |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for distribution, bins in MODELS:
            print("\n".join(measure(distribution, bins, rows, Path(folder))), flush=True)


if __name__ == "__main__":
    main()
