"""partition: few acyclic parts, balanced stages, and the manifest."""

import itertools
import json
import random

import numpy as np
import onnx
import pytest
from cut_samples import NESTED, run_chain, text_model, weight

import onnxc
from support.command import run_onnxc
from support.models import as_proto, official_objection, signature
from support.paths import EXAMPLES
from support.runtime import assert_same_results, assert_same_values, random_feed, run_model

EXAMPLE = EXAMPLES / "classifier.onnxtxt"


def assert_sound(model, partition, feeds):
    assert [official_objection(part.model) for part in partition.parts] == [None] * len(partition.parts)
    parts = [part.model for part in partition.parts]
    assert_same_values(run_model(model, feeds), run_chain(parts, feeds, partition.outputs))
    assert signature(partition.merge().to_proto()) == signature(as_proto(model))
    assert_same_results(model, partition.merge(), feeds)


def has_cycle(edges):
    while edges:
        remaining = {(a, b) for a, b in edges if any(a == target for _, target in edges)}
        if remaining == edges:
            return True
        edges = remaining
    return False


def groupings(items):
    if not items:
        yield []
        return
    for groups in groupings(items[1:]):
        yield [[items[0]], *groups]
        for i, group in enumerate(groups):
            yield [*groups[:i], [items[0], *group], *groups[i + 1 :]]


def fewest_parts(operators, edges):
    """Tries every way to group the nodes of each operator."""
    sides = [list(groupings([i for i, op in enumerate(operators) if op == kind])) for kind in ("Add", "Mul")]
    for groups in sorted((a + b for a, b in itertools.product(*sides)), key=len):
        part = {node: i for i, group in enumerate(groups) for node in group}
        if not has_cycle({(part[a], part[b]) for a, b in edges if part[a] != part[b]}):
            return len(groups)
    raise AssertionError("single nodes have no cycle")


def test_the_number_of_parts_is_the_minimum(long_run):
    for seed in range(3000 if long_run else 200):
        rng = random.Random(seed)
        operators = rng.choices(["Add", "Mul"], k=rng.randint(2, 8))
        reads = [(rng.randrange(max(-1, i - 3), i), rng.randrange(-1, i)) for i in range(len(operators))]
        edges = {(source, i) for i, pair in enumerate(reads) for source in pair if source >= 0}
        sinks = [f"float v{i + 1}" for i in range(len(operators)) if all(source != i for source, _ in edges)]
        lines = [
            f"v{i + 1} = {op} (v{a + 1}, v{b + 1})" for i, (op, (a, b)) in enumerate(zip(operators, reads, strict=True))
        ]
        model = text_model(f"g (float v0) => ({', '.join(sinks)}) {{ {' '.join(lines)} }}")
        partition = onnxc.partition(model, supported=["Add"])
        assert len(partition.parts) == fewest_parts(operators, edges), seed
        for part in partition.parts:
            assert {node.op_type for node in part.model.to_proto().graph.node} == {
                "Mul" if part.target == "host" else "Add"
            }
        if seed < 10:
            assert_sound(model, partition, [random_feed(model)])


def test_each_host_node_has_a_reason():
    everything = ["Relu", "Loop", "If", "Identity", "Add", "Mul", "Sub", "Neg"]
    model = onnxc.parse(NESTED)
    assert [part.target for part in onnxc.partition(model, supported=everything).parts] == ["accelerator"]
    partition = onnxc.partition(model, supported=lambda node: node.op_type != "Neg")
    assert partition.host_nodes == [("Loop 'steps'", "it runs Neg, which is not supported")]
    knob = {"trips": 2, "knob": [7, 8]}
    assert_sound(model, partition, [random_feed(model, {"trips": 2}), random_feed(model, knob)])
    assert onnxc.verify(model, partition, data=random_feed(model, knob))
    small = onnxc.partition(model, supported=everything[:-1], min_nodes=2)
    assert [part.target for part in small.parts] == ["host"]
    assert "fewer than 2 nodes" in small.host_nodes[0][1]


def test_a_value_of_unknown_rank_does_not_cross():
    model = text_model("g (float[N,M] x) => (int64 y) { a = Squeeze (x) b = Relu (a) c = Size (b) y = Neg (c) }")
    partition = onnxc.partition(model, supported=["Relu", "Neg"])
    assert [(part.target, part.nodes) for part in partition.parts] == [("host", 3), ("accelerator", 1)]
    assert "cannot be parted" in partition.host_nodes[1][1]


def test_a_predicate_may_raise_and_a_list_may_be_misspelt():
    with pytest.raises(ZeroDivisionError):
        onnxc.partition(EXAMPLE, supported=lambda node: 1 / 0)
    with pytest.raises(onnxc.UsageError, match="did you mean 'MatMul'"):
        onnxc.partition(EXAMPLE, supported=["Matmul"])
    with pytest.raises(onnxc.Error, match="at most"):
        onnxc.partition(EXAMPLE, stages=99)


def test_stages_balance_and_cut_where_least_crosses():
    model = text_model("""g (float[1,64] x) => (float[1,64] y) {
      a = MatMul (x, w1) b = MatMul (a, w2) wide = Concat <axis = 0> (b, b, b) c = Relu (wide)
      narrow = ReduceMax <keepdims = 1> (c) d = Expand (narrow, size) e = MatMul (d, w3) y = MatMul (e, w4)
    }""")
    model.graph.initializer.extend([weight(f"w{i}", 64, 64, seed=i) for i in (1, 2, 3, 4)])
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([1, 64]), "size"))
    for balance in ("bytes", "flops"):
        partition = onnxc.partition(model, stages=2, balance=balance)
        assert partition.parts[0].outputs == ["narrow"]
    assert_sound(model, partition, [random_feed(model)])


def test_run_verify_and_merge_take_the_manifest(tmp_path):
    (tmp_path / "npu.txt").write_text("Conv, Relu  # and no more of these\nBatchNormalization Transpose\n")
    done = run_onnxc("partition", EXAMPLE, "-o", "parts", "--supported-file", "npu.txt", cwd=tmp_path)
    assert "GlobalAveragePool is not supported" in done.stdout
    manifest = json.loads((tmp_path / "parts/manifest.json").read_text())
    assert (manifest["version"], [part["target"] for part in manifest["parts"]]) == (1, ["accelerator", "host"])
    run_onnxc("verify", EXAMPLE, "parts/manifest.json", cwd=tmp_path)
    assert "scores" in json.loads(run_onnxc("run", "parts", "--json", cwd=tmp_path).stdout)["outputs"]
    run_onnxc("merge", "parts", "-o", "whole.onnx", cwd=tmp_path)
    assert_same_results(EXAMPLE, tmp_path / "whole.onnx")

    first = tmp_path / "parts" / manifest["parts"][0]["file"]
    editor = onnxc.GraphEditor(first)
    editor.set_array(editor.graph.value("gain"), np.float32([9, 9]))
    editor.to_model().save(first)
    assert onnxc.verify(EXAMPLE, tmp_path / "parts").first_divergence.name == "normalized"


def test_saving_replaces_a_partition_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    onnxc.partition(EXAMPLE, stages=3).save(tmp_path)
    onnxc.partition(EXAMPLE, stages=2).save(tmp_path)
    files = ["manifest.json", "notes.txt", "part_0.onnx", "part_1.onnx"]
    with pytest.raises(onnxc.Error, match="would replace it"):
        onnxc.partition(tmp_path / "part_1.onnx", stages=1).save(tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == files
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    with pytest.raises(onnxc.Error, match="not the manifest"):
        onnxc.partition(EXAMPLE, stages=2).save(tmp_path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda manifest: manifest.update(version=2), "version 2"),
        (lambda manifest: manifest["parts"].reverse(), "part_1.onnx needs"),
        (lambda manifest: manifest["parts"].pop(), "no part has the output"),
        (lambda manifest: manifest["parts"][0].update(file="../part_0.onnx"), "beside the manifest"),
    ],
)
def test_a_damaged_manifest_is_refused(tmp_path, damage, message):
    partition = onnxc.partition(EXAMPLE, stages=2)
    partition.save(tmp_path)
    damage(manifest := json.loads(partition.manifest()))
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(onnxc.Error, match=message):
        onnxc.load_partition(tmp_path)


@pytest.mark.parametrize("stages", [2, 3, 4])
def test_no_stage_ends_inside_a_quantized_unit(stages):
    model = text_model("""g (uint8[4] x) => (uint8[4] y) <float s = {0.5}, uint8[4] k = {1, 2, 3, 4}> {
        a = DequantizeLinear (x, s) w = DequantizeLinear (k, s) b = Mul (a, w) r = Relu (b) c = QuantizeLinear (r, s)
        d = DequantizeLinear (c, s) e = Mul (d, w) f = QuantizeLinear (e, s)
        g = DequantizeLinear (f, s) h = Sigmoid (g) i = QuantizeLinear (h, s)
        j = DequantizeLinear (i, s) m = Add (j, d) y = QuantizeLinear (m, s) }""")
    parts = [part.model.to_proto() for part in onnxc.partition(model, stages=stages).parts]
    crossing = [value for part in parts for value in (*part.graph.input, *part.graph.output)]
    assert {value.type.tensor_type.elem_type for value in crossing} == {onnx.TensorProto.UINT8}
    feeds = [random_feed(model)]
    assert_same_values(run_model(model, feeds), run_chain(parts, feeds, ["y"]))


def test_each_stage_has_both_ends_of_a_signed_quantization():
    model = text_model("""g (float[4] x) => (float[4] y) <float s = {0.03}, int8 z = {-5}> {
        a = QuantizeLinear (x, s, z) b = DequantizeLinear (a, s, z) c = Tanh (b) d = QuantizeLinear (c, s, z)
        e = DequantizeLinear (d, s, z) f = Sigmoid (e) g = QuantizeLinear (f, s, z) y = DequantizeLinear (g, s, z) }""")
    parts = [part.model.to_proto() for part in onnxc.partition(model, stages=2).parts]
    for part in parts:
        assert official_objection(part) is None
        assert [part.graph.node[end].op_type for end in (0, -1)] == ["QuantizeLinear", "DequantizeLinear"]
    feeds = [random_feed(model)]
    assert_same_values(run_model(model, feeds), run_chain(parts, feeds, ["y"]), "exact")


def test_a_kernel_of_unknown_size_has_a_positive_cost():
    model = onnxc.parse("""<ir_version: 8, opset_import: ["" : 17]>
      g (float[N,2,3] x, int64[3] sizes) => (float[?,?,?] y) <float[2,2] a = {1, 2, 3, 4}>
      { kernel = Reshape (a, sizes)  y = Conv (x, kernel) }""")
    assert len(onnxc.partition(model, stages=2, balance="flops").parts) == 2
