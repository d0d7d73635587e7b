"""Cuts, partitions, merges and edits the exported models of the corpus, if it is there."""

import random

import numpy as np
import onnx
import pytest
from cut_samples import names, run_chain

import onnxc
from support.models import census, official_objection, recorded_shape, signature
from support.paths import SHARED, corpus_models, stored_feeds
from support.runtime import assert_same_results, assert_same_values, run_model


def corpus_model(name):
    path = SHARED / "corpus" / f"{name}.onnx"
    if not path.exists():
        pytest.skip("the corpus is absent")
    return path


def random_cut(model, rng):
    """A head and a tail from extract, at a place where all that crosses is a tensor of known rank."""
    graph = onnxc.GraphView(model)
    nodes, outputs = graph.nodes, names(graph.outputs)
    for place in rng.sample(range(1, len(nodes)), len(nodes) - 1):
        crossing = graph.subset(nodes[:place]).outputs
        if crossing and all(value.shape is not None for value in crossing):
            head = onnxc.extract(model, outputs=names(crossing))
            return [head, onnxc.extract(model, inputs=names(crossing + graph.inputs), outputs=outputs)]
    raise AssertionError("no place to cut")


@pytest.mark.parametrize("path", corpus_models(), ids=lambda path: path.stem)
def test_parts_compute_what_the_whole_did(path, long_run):
    """By default each model is divided in one of the ways; --long tries them all."""
    rng, model, whole, feeds = random.Random(path.stem), onnxc.load(path), onnx.load(path), stored_feeds(path)
    expected, outputs, is_valid = run_model(whole, feeds), names(whole.graph.output), not official_objection(whole)
    operators = sorted(set(census(whole)) - {"nodes", "functions"})
    ways = [None, None, {"supported": rng.sample(operators, len(operators) // 2), "min_nodes": 4}]
    ways += [{"stages": count, "balance": rng.choice(["bytes", "flops"])} for count in (2, 3, 4)]
    for way in (
        [*ways, {"supported": rng.sample(operators, len(operators) * 3 // 4)}] if long_run else [rng.choice(ways)]
    ):
        if way:
            partition = onnxc.partition(model, **way)
            parts, merged = [part.model for part in partition.parts], partition.merge()
            assert signature(merged.to_proto()) == signature(whole)
        else:
            parts = random_cut(model, rng)
            merged = onnxc.merge(*parts, outputs=outputs)
        if is_valid:
            assert list(filter(None, map(official_objection, [*parts, merged]))) == [], way
        assert_same_values(expected, run_chain(parts, feeds, outputs), label=str(way))
        assert_same_values(expected, run_model(merged, feeds), label=str(way))


def test_a_decoders_loop_body_matches_step_by_step():
    path = corpus_model("greedy_decoder.ts")
    graph, step = onnxc.GraphView(path), onnxc.extract(path, body="Loop").to_proto()
    assert official_objection(step) is None
    loop = graph.body("Loop").owner
    own, outer = names(step.graph.input[:5]), names(step.graph.input[5:])
    probe = onnxc.edit(path, add_outputs=[*outer, *names(loop.inputs[2:]), *names(loop.outputs)])
    feed = stored_feeds(path)[0]
    runs = run_model(probe, [feed | {"steps": np.array(steps)} for steps in range(1, 6)])
    state = [runs[0][name] for name in names(loop.inputs[2:])]
    for i, whole in enumerate(runs):
        given = dict(zip(own, [np.array(i), np.array(True), *state], strict=True)) | {
            name: whole[name] for name in outer
        }
        state = list(run_model(step, [given])[0].values())[1:]
        assert_same_values([whole[name] for name in names(loop.outputs)], state, "exact")


@pytest.mark.parametrize("place", ["before NonMaxSuppression", "after an If"])
def test_a_detector_cuts_around_its_control_flow(place):
    path = corpus_model("maskrcnn.ts")
    graph, feeds = onnxc.GraphView(path), stored_feeds(path)
    if place == "after an If":
        first = next(i for i, node in enumerate(graph.nodes) if node.op_type == "If")
        head = onnxc.extract(path, outputs=names(graph.subset(graph.nodes[: first + 1]).outputs))
        assert census(head)["If"] == 1
    else:
        head = onnxc.extract(path, before="NonMaxSuppression")
        assert census(head)["NonMaxSuppression"] == 0 < census(head)["Conv"]
    tail = onnxc.extract(path, inputs=names([*head.to_proto().graph.output, *graph.inputs]))
    assert official_objection(path) or (official_objection(head), official_objection(tail)) == (None, None)
    assert_same_values(run_model(path, feeds), run_chain([head, tail], feeds, names(graph.outputs)))


def test_a_language_model_splits_in_half():
    sizes = [len(part.model.to_bytes()) for part in onnxc.partition(corpus_model("llama.ts"), stages=2).parts]
    weights = [part.weight_bytes for part in onnxc.partition(corpus_model("llama.ts"), stages=2).parts]
    assert max(weights) <= 1.1 * min(weights) and max(sizes) <= 1.1 * min(sizes)


@pytest.mark.parametrize("exporter", ["ts", "dynamo"])
@pytest.mark.parametrize("name", ["resnet", "shufflenet", "vit", "swin", "bert"])
def test_a_fixed_and_optimized_batch_becomes_dynamic_again(name, exporter):
    path = corpus_model(f"{name}.{exporter}")
    feed = stored_feeds(path)[0]
    at_three = {
        key: np.concatenate([value, np.roll(value, 1, -1), np.roll(value, 2, -1)])[:3] for key, value in feed.items()
    }
    batch = onnxc.GraphView(path).inputs[0].shape[0]
    for sizes in ({"dims": {batch: 2}}, {"input_shapes": {key: [2, *value.shape[1:]] for key, value in feed.items()}}):
        dynamic = onnxc.edit(onnxc.optimize(path, **sizes), dynamic={"*": {0: "batch"}})
        assert official_objection(dynamic) is None
        assert recorded_shape(dynamic, dynamic.to_proto().graph.output[0].name)[0] == "batch"
        assert_same_results(path, dynamic, [at_three])
