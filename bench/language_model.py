"""Perplexity of distilgpt2 with 4-bit weights, from onnxc and from ONNX Runtime's quantizer.

The graph is written here from the published weights, so no training framework is needed. The text is Python's own
manual: its first part calibrates, and a later part is scored. Needs huggingface_hub, safetensors and tokenizers.
"""

import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import onnxc
from sessions import open_session

REPOSITORY = "distilbert/distilgpt2"
BLOCKS, HEADS, WIDTH, TOKENS = 6, 12, 768, 128
CALIBRATION_TEXTS, SCORED_TEXTS = 24, 16


def block(number: int) -> str:
    """One transformer block, from the value x{number} to the next."""

    def linear(result: str, operand: str, layer: str) -> str:
        return f"{result}p = MatMul ({operand}, h_@_{layer}_weight)  {result} = Add ({result}p, h_@_{layer}_bias)"

    return f"""
        n@ = LayerNormalization (x@, h_@_ln_1_weight, h_@_ln_1_bias)
        {linear("qkv@", "n@", "attn_c_attn")}
        q@, k@, v@ = Split <axis = 2, num_outputs = 3> (qkv@)
        qh@ = Reshape (q@, by_head)  qt@ = Transpose <perm = [0,2,1,3]> (qh@)
        kh@ = Reshape (k@, by_head)  kt@ = Transpose <perm = [0,2,3,1]> (kh@)
        vh@ = Reshape (v@, by_head)  vt@ = Transpose <perm = [0,2,1,3]> (vh@)
        s@ = MatMul (qt@, kt@)  ss@ = Mul (s@, scale)  sm@ = Add (ss@, mask)  p@ = Softmax (sm@)
        a@ = MatMul (p@, vt@)  at@ = Transpose <perm = [0,2,1,3]> (a@)  aw@ = Reshape (at@, whole)
        {linear("o@", "aw@", "attn_c_proj")}
        r@ = Add (x@, o@)
        m@ = LayerNormalization (r@, h_@_ln_2_weight, h_@_ln_2_bias)
        {linear("up@", "m@", "mlp_c_fc")}
        g@ = Gelu <approximate = "tanh"> (up@)
        {linear("down@", "g@", "mlp_c_proj")}
        x{number + 1} = Add (r@, down@)""".replace("@", str(number))


def export() -> onnx.ModelProto:
    stored = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    weights = {name.removeprefix("transformer.").replace(".", "_"): value for name, value in stored.items()}
    weights |= {
        "positions": weights["wpe_weight"][:TOKENS],
        "head": weights["wte_weight"].T,
        "mask": np.triu(np.full((TOKENS, TOKENS), -1e9, np.float32), 1),
        "scale": np.array((WIDTH // HEADS) ** -0.5, np.float32),
        "by_head": np.array([0, 0, HEADS, -1]),
        "whole": np.array([0, 0, WIDTH]),
    }
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
      gpt2 (int64[1,{TOKENS}] ids) => (float[1,{TOKENS},?] logits) {{
        words = Gather (wte_weight, ids)  x0 = Add (words, positions)
        {"".join(map(block, range(BLOCKS)))}
        last = LayerNormalization (x{BLOCKS}, ln_f_weight, ln_f_bias)  logits = MatMul (last, head)
      }}""")
    read = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(weights[name], name) for name in sorted(read & {*weights})
    )
    return model


def perplexity(path: Path, texts: Any) -> float:
    session, losses = open_session(path, optimized=True), []
    for ids in texts:
        logits = session.run(None, {"ids": ids})[0][0, :-1]
        logits -= logits.max(1, keepdims=True)
        losses.append(np.log(np.exp(logits).sum(1)) - logits[np.arange(TOKENS - 1), ids[0, 1:]])
    return float(np.exp(np.mean(losses)))


def main() -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    ids = np.array(tokenizer.encode(" ".join(" ".join(topics.values()).split())).ids, np.int64)
    texts = ids[: len(ids) // TOKENS * TOKENS].reshape(-1, 1, TOKENS)
    half = len(texts) // 2
    calibration, scored = texts[:half:8][:CALIBRATION_TEXTS], texts[half::8][:SCORED_TEXTS]

    print("| Weights | MiB | Perplexity |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        original, result = Path(scratch) / "float.onnx", Path(scratch) / "result.onnx"

        def report(name: str, path: Path) -> None:
            print(f"| {name} | {path.stat().st_size / 2**20:.1f} | {perplexity(path, scored):.2f} |", flush=True)

        onnx.save(export(), original)
        report("float32", original)
        peer = MatMulNBitsQuantizer(
            str(original), block_size=32, is_symmetric=False, op_types_to_quantize=("MatMul", "Gather")
        )
        peer.process()
        onnx.save(peer.model.model, result)
        report("ONNX Runtime, blocks of 32", result)
        options: dict[str, Any] = {"goal": "size", "schemes": ["int4"], "target": "onnxruntime"}
        onnxc.quantize(original, **options).save(result)
        report("onnxc, without samples", result)
        onnxc.quantize(original, [{"ids": text} for text in calibration], agree=0, **options).save(result)
        report("onnxc, with samples", result)


if __name__ == "__main__":
    main()
