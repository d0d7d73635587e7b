"""The ready-made steps against NumPy and OpenCV, and models as steps."""

import cv2
import numpy as np
import onnx
import pytest

import onnxc
from onnxc import steps
from support.command import run_onnxc
from support.models import census, official_objection, recorded_shape
from support.runtime import open_session

RANDOM = np.random.default_rng(0)
IMAGES = [RANDOM.integers(256, size=(*size, 3), dtype=np.uint8) for size in ((37, 90), (64, 21), (20, 20))]
each_opset = pytest.mark.parametrize("opset", [11, 13, 18, 21])


def run(model, *arrays):
    assert official_objection(model) is None
    session = open_session(model)
    return session.run(None, dict(zip((value.name for value in session.get_inputs()), arrays, strict=True)))


def text_model(graph, opset=13):
    return onnxc.parse(f'<ir_version: 8, opset_import: ["" : {opset}]> {graph}')


def resized(image, height, width, how=cv2.INTER_LINEAR):
    return cv2.resize(image.astype(np.float32), (width, height), interpolation=how)


def scaled(image, factor, to_side=lambda side: int(side + 0.5)):
    return resized(image, *(to_side(side * factor) for side in image.shape[:2]))


def letterboxed(image, height, width):
    small = scaled(image, min(height / image.shape[0], width / image.shape[1]))
    rows, columns = height - small.shape[0], width - small.shape[1]
    pads = ((rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2), (0, 0))
    return np.pad(small, pads, constant_values=114)


def cropped(image, height, width):
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


IMAGE_STEPS = {
    "stretch": (steps.resize_image(16, 24), lambda x: resized(x, 16, 24)),
    "nearest": (steps.resize_image(16, 32, interpolation="nearest"), lambda x: resized(x, 16, 32, cv2.INTER_NEAREST)),
    "cubic": (steps.resize_image(16, 24, interpolation="cubic"), lambda x: resized(x, 16, 24, cv2.INTER_CUBIC)),
    "width": (steps.resize_image(width=30), lambda x: scaled(x, 30 / x.shape[1])),
    "shorter": (steps.resize_image(shorter_side=30), lambda x: scaled(x, 30 / min(x.shape[:2]))),
    "at most": (steps.resize_image(longer_side=50, enlarge=False), lambda x: scaled(x, min(1, 50 / max(x.shape[:2])))),
    "multiple": (
        steps.resize_image(multiple_of=32, rounding="down"),
        lambda x: scaled(x, 1, lambda side: max(side // 32, 1) * 32),
    ),
    "letterbox": (steps.letterbox(32, 40), lambda x: letterboxed(x, 32, 40)),
    "crop": (steps.center_crop(10, 15), lambda x: cropped(x, 10, 15)),
    "pad": (steps.pad_to_multiple(32), lambda x: np.pad(x, [(0, -side % 32) for side in x.shape[:2]] + [(0, 0)])),
    "colours": (
        steps.swap_channels() | steps.normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4]),
        lambda x: (x[..., ::-1] / 255 - [0.4, 0.5, 0.6]) / [0.2, 0.3, 0.4],
    ),
}


@each_opset
@pytest.mark.parametrize("name", IMAGE_STEPS)
def test_image_steps(name, opset):
    step, reference = IMAGE_STEPS[name]
    model = (steps.image_input() | step | steps.channels_last()).build(opset)
    assert model.opset() == opset
    for image in IMAGES:
        np.testing.assert_allclose(run(model, image)[0], reference(image)[None], atol=5e-3)


def test_antialiasing_averages_a_pattern_that_plain_shrinking_misses():
    stripes = np.broadcast_to(np.uint8([255, 0, 0] * 12)[:, None], (36, 36, 3)).copy()
    plain, filtered = (steps.image_input() | steps.resize_image(12, 12, antialias=on) for on in (False, True))
    assert run(plain.build(), stripes)[0].max() == 0
    np.testing.assert_allclose(run(filtered.build(), stripes)[0][..., 1:-1], 85, atol=1e-3)


@pytest.mark.parametrize("opset", [9, 11, 18])
def test_embeddings_and_classes(opset):
    tokens, mask = RANDOM.normal(size=(3, 4, 5)).astype("f4"), np.int64([[1, 1, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]])
    start = steps.input("x", "float[N,T,5]") | steps.input("attention_mask", "int64[N,T]") | steps.select(0)
    (vectors,) = run((start | steps.mean_pool() | steps.l2_normalize()).build(opset), tokens, mask)
    means = np.stack([tokens[0, :2].mean(0), tokens[1].mean(0)])
    np.testing.assert_allclose(vectors, [*(means / np.linalg.norm(means, axis=1)[:, None]), np.zeros(5)], atol=1e-6)

    best = steps.input("x", "float[N,T,5]") | steps.probabilities() | steps.top_classes(2, "abcde")
    labels, scores = run(best.build(opset), tokens)
    np.testing.assert_array_equal(labels, np.array(list("abcde"))[np.argsort(-tokens)[..., :2]])
    np.testing.assert_allclose(scores, -np.sort(-np.exp(tokens) / np.exp(tokens).sum(2)[..., None])[..., :2], atol=1e-6)


@each_opset
def test_boxes_return_to_the_image(opset):
    # Center, size and two scores, in a letterbox of 100 that holds an image of 100 by 200 at half its size.
    rows = np.float32(
        [[20, 50, 20, 20, 0.6, 0], [21, 50, 20, 20, 0.7, 0], [95, 40, 20, 10, 0.1, 0.9], [9, 9, 2, 2, 0, 0]]
    )
    model = (
        steps.input("image", "uint8[H,W,3]")
        | steps.input("rows", "float[1,6,N]")
        | steps.select(1)
        | steps.split_predictions(transposed=True)
        | steps.decode_boxes()
        | steps.suppress_boxes(labels=["cat", "dog"])
        | steps.restore_boxes(100, 100)
    ).build(opset)
    image = np.zeros((100, 200, 3), np.uint8)
    boxes, scores, labels = run(model, image, rows.T[None])
    assert boxes.tolist() == [[170, 20, 200, 40], [22, 30, 62, 70]]
    assert (scores.tolist(), labels.tolist()) == (np.float32([0.9, 0.7]).tolist(), ["dog", "cat"])
    assert [found.shape for found in run(model, image, 0 * rows.T[None])] == [(0, 4), (0,), (0,)]


def test_offsets_from_anchors_and_objectness():
    chain = steps.input("x", "float[1,1,6]") | steps.split_predictions(objectness=True)
    model = (chain | steps.decode_boxes([[10, 20, 4, 8]])).build()
    boxes, scores = run(model, np.float32([[[5, 0, 0, 5 * np.log(2), 0.5, 0.5]]]))
    np.testing.assert_allclose(boxes, [[[10, 12, 14, 28]]], atol=1e-5)
    assert scores.tolist() == [[[0.25]]]


@pytest.mark.parametrize(("blank", "texts"), [(0, ["aab", ""]), (-1, ["bab", "a"])])
def test_ctc(blank, texts):
    scores = np.eye(3, dtype="f4")[[[1, 1, 0, 1, 2, 2], [0] * 6]]
    chain = steps.input("x", "float[N,T,3]") | steps.ctc_decode("ab", blank=blank)
    assert ["".join(row) for row in run(chain.build(11), scores)[0]] == texts
    assert run((chain | steps.join_text()).build(20), scores)[0].tolist() == texts


@pytest.mark.parametrize(
    ("step", "opset", "message"),
    [
        (steps.resize_image(8, 8), 9, "resize_image needs opset 11, not 9"),
        (steps.normalize([0, 0], 1), 13, "2 numbers for 3 channels"),
        (steps.mean_pool(), 13, r"needs a tensor with the axes \[batch,tokens,features\]"),
        (steps.channels_last() | steps.top_classes(1, "ab"), 13, "2 labels for 3 classes"),
        (steps.model(text_model("g (float[1,1,8,8] x) => (float[1,1,8,8] y) { y = Relu (x) }")), 13, "input 'x'"),
    ],
)
def test_a_step_that_does_not_fit_says_why(step, opset, message):
    with pytest.raises(onnxc.Error, match=message):
        (steps.image_input() | step).build(opset)


def test_models_chain_in_the_newest_of_their_opsets():
    first = text_model("""g (float[N,2] x, float[N,2] z) => (float[N,2] y) <float k = {2}> {
        t = Mul (x, k) y = Sub (t, z) }""")
    graph = "g (float[B,2] x) => (float[B,2,1] y) <float k = {3}> { t = Add (x, k) y = Unsqueeze <axes = [2]> (t) }"
    second = text_model(graph, 11)
    chain = steps.input("a", "float[N,2]") | steps.model(first, ["z"]) | onnxc.edit(second, metadata={"k": "v"})
    model = (chain | steps.recall("y") | steps.output("out")).build()
    assert (model.opset(), model.metadata, recorded_shape(model, "out")) == (13, {"k": "v"}, ["N", 2, 1])
    assert run(model, np.float32([[1, 2]]), np.float32([[10, 20]]))[0].tolist() == [[[22], [41]]]


def test_a_step_of_ones_own_gets_fresh_names_and_split_counts_its_parts():
    def expose(flow):
        return flow | steps.output(*(flow.fresh_name("column") for _ in flow.values))

    for opset in (11, 18):
        model = (steps.input("column_1", "float[N,3]") | steps.split(axis=1) | steps.Step(expose)).build(opset)
        assert [output.name for output in model.to_proto().graph.output] == ["column_2", "column_3", "column_4"]
        assert [part.tolist() for part in run(model, np.float32([[1, 2, 3]]))] == [[[1]], [[2]], [[3]]]
    with pytest.raises(onnxc.Error, match="cannot tell how many parts"):
        (steps.input("x", "float[N,3]") | steps.split()).build()


def classifier(pads, layout="1,3,8,8"):
    weights = ", ".join(f"{number:.2f}" for number in np.random.default_rng(1).normal(size=4 * 3 * 4))
    first = "t = Identity (x)" if layout == "1,3,8,8" else "t = Transpose <perm = [0, 3, 1, 2]> (x)"
    return text_model(f"""g (float[{layout}] x) => (float[1,4] y) <float[4,3,2,2] w = {{{weights}}}> {{
        {first} c = Conv <pads = {[pads] * 4}> (t, w) p = GlobalAveragePool (c) y = Flatten (p) }}""")


@pytest.mark.parametrize(("pads", "shifts"), [(0, 0), (1, 1)])
def test_opt_folds_the_colour_steps_into_the_first_layer(pads, shifts):
    whole = (steps.image_input() | steps.resize_image(8, 8) | IMAGE_STEPS["colours"][0] | classifier(pads)).build()
    small = onnxc.optimize(whole)
    counts = census(small)
    # Padding stands for zeros after the shift, so before a padded Conv the shift must stay.
    assert (counts["Gather"], counts["Mul"], counts["Sub"] + counts["Add"]) == (0, 0, shifts)
    np.testing.assert_allclose(run(small, IMAGES[0])[0], run(whole, IMAGES[0])[0], atol=1e-4)


@pytest.mark.parametrize("layout", ["1,3,8,8", "1,8,8,3"])
@pytest.mark.parametrize(
    ("fit", "reference"),
    [
        ("stretch", lambda x: resized(x, 8, 8)),
        ("letterbox", lambda x: letterboxed(x, 8, 8)),
        ("crop", lambda x: cropped(scaled(x, 8 / 37), 8, 8)),
    ],
)
def test_the_commonest_are_options_of_edit(fit, reference, layout, tmp_path):
    bare = classifier(1, layout)
    bare.save(tmp_path / "in.onnx")
    (tmp_path / "labels.txt").write_bytes("\ufeffcat\r\ndog\r\nbäer\r\nfox\r\n".encode())
    before = ["--image-input", "x", "--fit", fit, "--swap-channels", "--mean", "0.4,0.5,0.6", "--std", "0.25"]
    after = ["--softmax", "--top-k", "4", "--labels", "labels.txt", "--rename", "x=image"]
    run_onnxc("edit", "in.onnx", "-o", "out.onnx", *before, *after, cwd=tmp_path)
    whole = onnx.load(tmp_path / "out.onnx")
    assert [value.name for value in (*whole.graph.input, *whole.graph.output)] == ["image", "y_classes", "y"]

    prepared = np.float32((reference(IMAGES[0])[..., ::-1] / 255 - [0.4, 0.5, 0.6]) / 0.25)[None]
    logits = run(bare, prepared.transpose(0, 3, 1, 2) if layout == "1,3,8,8" else prepared)[0][0]
    labels, scores = run(whole, IMAGES[0])
    assert labels[0].tolist() == [["cat", "dog", "bäer", "fox"][i] for i in np.argsort(-logits)]
    np.testing.assert_allclose(scores[0], -np.sort(-np.exp(logits) / np.exp(logits).sum()), atol=1e-4)


def test_edit_processes_one_of_several_outputs(tmp_path):
    graph = "g (float[N,T,2] x, int64[N,T] m) => (float[N,T,2] a, float[N,T,2] b) { a = Neg (x) b = Abs (x) }"
    text_model(graph).save(tmp_path / "in.onnx")
    flags = ["--on-output", "b", "--mean-pool", "m", "--l2-normalize", "--threshold", "0.7"]
    run_onnxc("edit", "in.onnx", "-o", "out.onnx", *flags, cwd=tmp_path)
    a, b = run(tmp_path / "out.onnx", np.float32([[[3, -4], [9, 0]]]), np.int64([[1, 0]]))
    assert (a.tolist(), b.tolist()) == ([[[-3, 4], [-9, 0]]], [[False, True]])
