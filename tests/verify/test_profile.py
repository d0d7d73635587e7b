"""`onnxc profile`: what the times are attributed to. The times themselves are not judged."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from small_models import proto

import onnxc
from onnxc._profiling.attribution import Node, attribute, tag
from onnxc._profiling.text import report
from onnxc._running.protocol import Kernel
from support.command import run_onnxc


def network(batch="N"):
    model = proto(f"""g (float[{batch},16,8,8] x) => (float[{batch},16,8,8] y) {{
      ["/stem/Conv"] a = Conv (x, w)  ["/stem/Relu"] b = Relu (a)
      ["/head/inner/Conv"] c = Conv (b, w)  y = Softmax (c) }}""")
    weight = np.random.default_rng(0).standard_normal((16, 16, 1, 1)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model


def test_fused_kernels_get_the_model_s_names_and_costs():
    result = onnxc.profile(network(), dims={"N": 2}, repeat=1)
    own = [node for node in result.nodes if node.nodes]
    assert [list(node.nodes) for node in own] == [["/stem/Conv", "/stem/Relu"], ["/head/inner/Conv"], ["y"]]
    assert own[1].operations == 2 * (2 * 16 * 8 * 8) * 16
    assert result.by_operator["Conv"].count == 2
    assert set(result.by_module) == {"stem", "head", "head/inner"}
    assert result.by_module["head"] == result.by_module["head/inner"]
    assert "Conv+Relu" in report(result, top=0)
    assert "2 -> 0  Conv" in report(replace(result, other=replace(result, nodes=own[2:])), top=0)


@pytest.mark.parametrize("target", ["openvino", "opencv"])
def test_other_runtimes_times_reach_the_same_nodes(target):
    result = onnxc.profile(network(64), target=target, repeat=1)
    assert {"/stem/Conv", "/head/inner/Conv"} <= {node.name for node in result.nodes if node.op_type == "Conv"}


def test_costs_follow_sizes_that_only_a_run_shows():
    model = proto("g (float[8] x) => (float[1,K] y) { n = NonZero (x)  f = Cast <to = 1> (n)  y = Sqrt (f) }")
    samples = [{"x": [1] * count + [0] * (8 - count)} for count in (3, 3)]
    assert onnxc.profile(model, data=samples, repeat=1).by_operator["Sqrt"].bytes == 2 * 3 * 4


def test_a_residual_sum_goes_to_the_convolution_that_absorbed_it():
    nodes = [Node("Conv", ["x", "w"], ["a"]), Node("Conv", ["a", "w"], ["b"]), Node("Add", ["a", "b"], ["c"])]
    nodes += [Node("Relu", ["c"], ["d"]), Node("Conv", ["d", "w"], ["e"]), Node("Neg", ["e"], ["y"])]
    kernels = [
        Kernel("ReorderInput", "blocked.ReorderInput", 1, ("x",), ("t0",)),
        Kernel("a_blocked", "blocked.Conv", 1, ("t0",), ("t1",)),
        Kernel("b_blocked", "blocked.Conv", 1, ("t1", "t1"), ("t2",)),
        Kernel("e_blocked", "blocked.Conv", 1, ("t2",), ("t3",)),
        Kernel("ReorderOutput", "blocked.ReorderOutput", 1, ("t3",), ("e",)),
        Kernel(tag(5), "Neg", 1, ("e",), ("y",)),
    ]
    groups = attribute(kernels, nodes, {"x"})
    assert [group.nodes for group in groups] == [[], [0], [1, 2, 3], [4], [], [5]]
    assert (groups[0].beside, groups[4].beside) == (groups[1], groups[3])


def test_a_kernel_without_a_known_name_gets_the_nodes_that_are_left():
    nodes = [Node("Conv", ["x", "w"], ["a"]), Node("Erf", ["a"], ["b"]), Node("Mul", ["a", "b"], ["y"])]
    kernels = [Kernel("a_blocked", "Conv", 1, ("x",), ("t1",)), Kernel("fused", "Gelu", 1, ("t1",), ("t2",))]
    assert [group.nodes for group in attribute(kernels, nodes, {"x"})] == [[0], [1, 2]]


def test_two_models_side_by_side_with_a_drawing(tmp_path):
    onnx.save(network(), tmp_path / "a.onnx")
    onnxc.load(proto("g (float[N,16,8,8] x) => (float[N,16,8,8] y) { y = Tanh (x) }")).save(tmp_path / "b.onnxtxt")
    flags = ["--repeat", 1, "--view", "time.html", "--json"]
    printed = json.loads(run_onnxc("profile", "a.onnx", "b.onnxtxt", *flags, cwd=tmp_path).stdout)
    assert list(printed["other"]["by_operator"]) == ["Tanh"] and printed["other"]["ratio"] > 0
    assert "Tanh  100.0%" in (tmp_path / "time.html").read_text()
