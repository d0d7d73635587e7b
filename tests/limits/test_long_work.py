"""Long work shows its progress on a terminal, lets other Python threads run, and stops for a signal."""

import os
import re
import signal
import subprocess
import threading
import time

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxc


@pytest.fixture
def source(tmp_path):
    """A model that no pipe can hold. Saving it to the pipe beside it lasts for as long as the test wants."""
    weights = numpy_helper.from_array(np.arange(1 << 19, dtype=np.float32), "w")
    graph = helper.make_graph(
        [], "g", [], [helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, [None])], [weights]
    )
    onnx.save(helper.make_model(graph), tmp_path / "in.onnx")
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "in.onnx"


def convert_slowly(source, stderr):
    line = ["onnxc", "convert", source, "-o", source.with_name("pipe")]
    with subprocess.Popen(line, stderr=stderr, env=os.environ | {"TERM": "xterm"}) as command:
        with source.with_name("pipe").open("rb") as pipe:
            time.sleep(1.1)
            assert pipe.read() == source.read_bytes()
        return command.communicate()[1]


def test_a_terminal_gets_a_line_that_is_erased_at_the_end(source):
    screen, terminal = os.openpty()
    convert_slowly(source, terminal)
    os.write(terminal, b"$\n")
    shown = b""
    while b"$" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert re.fullmatch(rb"(\x1b\[Ksaving: \d+% of 2.0 MiB \(\d+ s\)\r)+\x1b\[K\r\$\s*", shown)


def test_a_log_gets_no_progress(source):
    assert convert_slowly(source, subprocess.PIPE) == b""


def test_other_threads_run_and_ctrl_c_stops_the_work(source):
    received = []

    def interrupt_then_read():
        with source.with_name("pipe").open("rb") as pipe:
            received.append(pipe.read(1))
            time.sleep(0.2)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
            received.append(pipe.read())

    model = onnxc.load(source)
    reader = threading.Thread(target=interrupt_then_read, daemon=True)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        reader.start()
        with pytest.raises(KeyboardInterrupt):
            model.save(source.with_name("pipe"))
    finally:
        signal.signal(signal.SIGINT, earlier)
    reader.join()
    assert len(b"".join(received)) < source.stat().st_size
    assert model.to_bytes() == source.read_bytes()
