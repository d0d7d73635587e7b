"""The forms of `--data`."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper

from onnxc import Error
from onnxc._running.runnable import Input
from onnxc._running.samples import read_samples

INPUTS = [Input("x", np.dtype("f4"), ("N", 2)), Input("k", np.dtype("i4"), ())]


def sample(number):
    return {"x": np.full((1, 2), number, "f8"), "k": np.int64(number)}


def test_a_folder_is_read_in_counting_order(tmp_path):
    for number in (10, 2, 1):
        np.savez(tmp_path / f"s{number}.npz", **sample(number))
    (tmp_path / "s1.npz").rename(tmp_path / "s1.NPZ")
    (tmp_path / "._s2.npz").write_text("a file manager's own")
    feeds = [one.feed for one in read_samples(tmp_path, INPUTS)]
    assert [int(feed["k"]) for feed in feeds] == [1, 2, 10]
    assert (feeds[0]["x"].dtype, feeds[0]["k"].dtype) == (np.float32, np.int32)


def test_test_data_sets_match_by_name_or_else_by_number(tmp_path):
    files = {"0/input_0": ("k", "k"), "0/input_1": ("x", "x"), "1/input_0": ("x", ""), "1/input_1": ("k", "other")}
    for file, (key, name) in files.items():
        path = tmp_path / f"test_data_set_{file}.pb"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(numpy_helper.from_array(np.asarray(sample(7)[key]), name).SerializeToString())
    assert [(one.feed["x"].shape, int(one.feed["k"])) for one in read_samples(tmp_path, INPUTS)] == [((1, 2), 7)] * 2
    assert len(list(read_samples(tmp_path / "test_data_set_1", INPUTS))) == 1


def test_a_sequence_in_a_test_data_set(tmp_path):
    (tmp_path / "input_0.pb").write_bytes(numpy_helper.from_list([np.ones(2, "f4")] * 3, "q").SerializeToString())
    (one,) = read_samples(tmp_path, [Input("q", np.dtype("f4"), (2,), is_sequence=True)])
    assert len(one.feed["q"]) == 3


def test_an_iterable_is_read_only_as_far_as_needed():
    assert int(next(read_samples(map(sample, itertools.count(5)), INPUTS)).feed["k"]) == 5


def test_bfloat16_survives_an_npz_file(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.array([1.5, -2], ml_dtypes.bfloat16))
    (one,) = read_samples(tmp_path, [Input("x", np.dtype(ml_dtypes.bfloat16), (2,))])
    assert one.feed["x"].astype("f4").tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": np.ones((1, 3))}, r"'x' is float32\[1,3\], but the input's shape is \[N,2\]"),
        ({"k": np.float32(1)}, "but the input is int32"),
        ({"k": np.int64(2**40)}, "do not fit"),
        ({"x": np.full((1, 2), np.nan)}, "'x' holds a NaN"),
        ({"z": np.ones(1)}, "'z', which is not an input"),
    ],
)
def test_a_bad_sample_is_named_with_the_cause(tmp_path, change, cause):
    np.savez(tmp_path / "bad.npz", **(sample(1) | change))
    with pytest.raises(Error, match=f"bad.npz.*{cause}"):
        list(read_samples(tmp_path, INPUTS, finite=True))


def test_a_folder_without_samples_is_an_error(tmp_path):
    with pytest.raises(Error, match=r"holds no \.npz file"):
        list(read_samples(tmp_path, INPUTS))
    (tmp_path / "input_0.pb").write_bytes(b"\xff\xff")
    with pytest.raises(Error, match=r"input_0\.pb: it is no TensorProto"):
        list(read_samples(tmp_path, INPUTS))
