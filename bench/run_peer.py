"""Optimizes one model with one peer, by its documented call and default settings: run_peer.py PEER IN OUT.

Each peer is imported only when it is chosen, so that none pays for another's start-up.
"""

import os
import sys
from importlib import import_module

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def _onnxsim(source: str, result: str) -> None:
    model, _ = import_module("onnxsim").simplify(source)
    import_module("onnx").save(model, result)


def _onnxslim(source: str, result: str) -> None:
    onnx = import_module("onnx")
    onnx.save(import_module("onnxslim").slim(onnx.load(source)), result)


def _onnxscript(source: str, result: str) -> None:
    ir = import_module("onnx_ir")
    ir.save(import_module("onnxscript.optimizer").optimize(ir.load(source)), result)


def _onnxoptimizer(source: str, result: str) -> None:
    onnx = import_module("onnx")
    onnx.save(import_module("onnxoptimizer").optimize(onnx.load(source)), result)


def _onnxruntime_basic(source: str, result: str) -> None:
    ort = import_module("onnxruntime")
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = result
    options.intra_op_num_threads = 1
    ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _onnxruntime_transformers(source: str, result: str) -> None:
    """Level 0 is its own fusions. Higher ones need PyTorch, and add what ONNX Runtime does anyway when it loads."""
    optimizer = import_module("onnxruntime.transformers.optimizer")
    optimizer.optimize_model(source, opt_level=0).save_model_to_file(result)


PEERS = {
    "onnxsim": _onnxsim,
    "onnxslim": _onnxslim,
    "onnxscript": _onnxscript,
    "onnxoptimizer": _onnxoptimizer,
    "ort-basic": _onnxruntime_basic,
    "ort-transformers": _onnxruntime_transformers,
}

if __name__ == "__main__":
    peer, source_path, result_path = sys.argv[1:]
    PEERS[peer](source_path, result_path)
