"""Compare `onnxc quantize` with other quantizers on one model: latency, file size and agreement.

All results run in turns on one thread, and are judged on samples that no tool has seen, by the measure that onnxc
chooses for the outputs. It needs ONNX Runtime and onnxsim beside onnxc.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxsim
from onnxruntime import quantization

import onnxc
from onnxc._agreement import Criterion
from onnxc._running.runner import Runner

Feed = dict[str, Any]


def read_feeds(folder: Path) -> list[Feed]:
    return [dict(np.load(file)) for file in sorted(folder.glob("*.npz"))]


class Reader:
    """The samples, as ONNX Runtime's calibration takes them."""

    def __init__(self, folder: Path) -> None:
        self._feeds = iter(read_feeds(folder))

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def tools(model: Path, samples: Path, target: str) -> dict[str, Callable[[Path], object]]:
    def prepared(out: Path) -> Path:
        """Its documentation asks for this step, whose shape inference fails on most of these models."""
        quantization.quant_pre_process(model, out.with_suffix(".pre"), skip_symbolic_shape=True)
        return out.with_suffix(".pre")

    def simplified() -> Any:
        """onnxsim's quantizers find no layer without this step, and the static one needs opset 13."""
        proto = onnx.load(model)
        opset = next(entry.version for entry in proto.opset_import if not entry.domain)
        return onnxsim.simplify(onnx.version_converter.convert_version(proto, max(opset, 13)))[0]

    return {
        "onnxc opt": lambda out: onnxc.optimize(model, target=target).save(out),
        "onnxc quantize": lambda out: onnxc.quantize(model, samples, target=target).save(out),
        "ONNX Runtime, dynamic": lambda out: quantization.quantize_dynamic(
            prepared(out), out, op_types_to_quantize=["MatMul", "Gather"]
        ),
        "ONNX Runtime, static": lambda out: quantization.quantize_static(prepared(out), out, Reader(samples)),
        "onnxsim, dynamic": lambda out: onnx.save(onnxsim.quantize_dynamic(simplified()), out),
        "onnxsim, static": lambda out: onnx.save(
            onnxsim.quantize_static(simplified(), read_feeds(samples), full_graph=True), out
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("samples", type=Path, help="a folder of .npz inputs for the tools")
    parser.add_argument("unseen", type=Path, help="another, for judging")
    parser.add_argument("--target", default="onnxruntime", help="the runtime to quantize for and to run on")
    parser.add_argument(
        "--tools", nargs="+", default=[""], metavar="WORD", help="only those with one of these in the name"
    )
    args = parser.parse_args()

    feeds = read_feeds(args.unseen)
    print("| Tool | Latency | Size | Agreement |\n|---|--:|--:|--:|")
    with Runner(args.target) as runner, tempfile.TemporaryDirectory() as scratch:
        original = runner.load(args.model)
        expected = [original.run(feed) for feed in feeds]
        for number, (name, tool) in enumerate(tools(args.model, args.samples, args.target).items()):
            if not any(word in name for word in args.tools):
                continue
            out, tally = Path(scratch) / f"{number}.onnx", Criterion(expected[:8]).tally()
            try:
                tool(out)
                with runner.load(out) as result:
                    for feed, outputs in zip(feeds, expected, strict=True):
                        tally.add(outputs, result.run(feed), feed)
                    latency = runner.time([original, result], feeds, seconds=2)[1].ratio
            except Exception as error:  # The peers' errors share no base class.
                print(f"| {name} | failed: {' '.join(str(error).split())[:80]} | | |", flush=True)
                continue
            size, agreement = out.stat().st_size / args.model.stat().st_size, min(a.mean for a in tally.agreements())
            print(f"| {name} | {latency:.2f} | {size:.2f} | {agreement:.4f} |", flush=True)


if __name__ == "__main__":
    main()
