#!/usr/bin/env python3
"""For onnxc and its peers: the share of tensors whose every dimension is a number or a formula over the inputs'."""

import argparse
import contextlib
import importlib
import io
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import onnx

# The words, besides the inputs' dimensions, that the tools write in formulas.
FUNCTIONS = {"min", "max", "broadcast", "or", "floor", "ceiling", "Min", "Max", "Mod", "Abs", "sign"}


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for body in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from graphs(body)


def undeclared(path: Path) -> onnx.ModelProto:
    """The model without what its exporter knew, and with a name for each open dimension of an input."""
    model = onnx.load(path)
    for graph in graphs(model.graph):
        del graph.value_info[:]
    for output in model.graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.ClearField("shape")
    for number, value in enumerate(model.graph.input):
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if dim.dim_value <= 0 and dim.dim_param in ("", "?"):
                dim.dim_param = f"input{number}_{axis}"
    return model


def with_onnxc(model: onnx.ModelProto) -> onnx.ModelProto:
    line = ["onnxc", "infer", "-", "-o", "-", "--no-check", "--assume-names"]
    done = subprocess.run(line, input=model.SerializeToString(), capture_output=True, check=True)
    return onnx.load_from_string(done.stdout)


def with_official(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def with_onnx_runtime(model: onnx.ModelProto) -> onnx.ModelProto:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    tool = importlib.import_module("onnxruntime.tools.symbolic_shape_infer").SymbolicShapeInference
    inference = tool(int_max=2**31 - 1, auto_merge=True, guess_output_rank=False, verbose=0)
    # Its own driver throws away a partial result; these are its steps.
    inference._preprocess(model)
    with contextlib.suppress(Exception):
        while inference.run_:
            inference._infer_impl()
    inference._update_output_from_vi()
    result: onnx.ModelProto = inference.out_mp_
    return result


def with_onnx_shape_inference(model: onnx.ModelProto) -> onnx.ModelProto:
    ir, tool = map(importlib.import_module, ("onnx_ir", "onnx_shape_inference"))
    result: onnx.ModelProto = ir.to_proto(tool.infer_symbolic_shapes(ir.from_proto(model)))
    return result


TOOLS: dict[str, Callable[[onnx.ModelProto], onnx.ModelProto]] = {
    "onnxc": with_onnxc,
    "onnx": with_official,
    "ONNX Runtime": with_onnx_runtime,
    "onnx-shape-inference": with_onnx_shape_inference,
}


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*", text))


def computed_values(model: onnx.ModelProto) -> set[str]:
    nodes = (node for graph in graphs(model.graph) for node in graph.node if node.op_type != "Constant")
    return {name for node in nodes for name in node.output if name}


def resolved_values(model: onnx.ModelProto, result: onnx.ModelProto) -> set[str]:
    dims = (dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim)
    known = FUNCTIONS.union(*(words_in(dim.dim_param) for dim in dims))
    return computed_values(model) & {
        value.name
        for graph in graphs(result.graph)
        for value in [*graph.value_info, *graph.output]
        if value.type.tensor_type.HasField("shape")
        and all(
            dim.HasField("dim_value") or (dim.dim_param and words_in(dim.dim_param) <= known)
            for dim in value.type.tensor_type.shape.dim
        )
    }


def count_resolved(path: Path, tool: str) -> int | None:
    """None if the tool fails."""
    model = undeclared(path)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            result = TOOLS[tool](undeclared(path))
    except (ImportError, FileNotFoundError):
        raise
    except Exception:  # The peers' errors share no other base class.
        return None
    return len(resolved_values(model, result))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    options = parser.parse_args()
    print("| model | tensors |", " | ".join(options.tools), "|\n" + "|---" * (len(options.tools) + 2) + "|")
    tensors, totals = 0, dict.fromkeys(options.tools, 0)
    for path in options.models:
        count = len(computed_values(onnx.load(path, load_external_data=False)))
        found = {tool: count_resolved(path, tool) for tool in options.tools}
        cells = ["fails" if number is None else f"{number / max(count, 1):.1%}" for number in found.values()]
        print(f"| {path.stem} | {count} |", " | ".join(cells), "|", flush=True)
        tensors += count
        totals = {tool: total + (found[tool] or 0) for tool, total in totals.items()}
    print(f"| all | {tensors} |", " | ".join(f"{total / max(tensors, 1):.2%}" for total in totals.values()), "|")


if __name__ == "__main__":
    main()
