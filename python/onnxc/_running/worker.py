"""The process in which ONNX Runtime runs, so that its crash or hang is only a failed run: worker.py FOLDER

FOLDER/job holds the request. Each feed's answer is written as soon as it is known, to FOLDER/0, FOLDER/1...
The request's `links` are the models to run in turn, and its `outputs` are those to keep, or None for a lone model.
This is a script: it imports nothing of onnxc.
"""

import pickle
import sys
import time
from pathlib import Path
from typing import Any

import onnxruntime as ort


def _open(job: dict[str, Any], link: dict[str, Any]) -> Any:
    options, levels = ort.SessionOptions(), ort.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if job["optimized"] else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = job["threads"]
    options.log_severity_level = 4
    if isinstance(link["model"], bytes):
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", link["data_folder"])
    return ort.InferenceSession(link["model"], options, providers=["CPUExecutionProvider"])


def _run_once(sessions: list[Any], feed: dict[str, Any], kept: list[str] | None) -> dict[str, Any]:
    if kept is None:
        return dict(
            zip((output.name for output in sessions[0].get_outputs()), sessions[0].run(None, feed), strict=True)
        )
    values = dict(feed)
    for session in sessions:
        wanted = (value.name for value in (*session.get_inputs(), *session.get_overridable_initializers()))
        values |= _run_once([session], {name: values[name] for name in wanted if name in values}, None)
    return {name: values[name] for name in kept}


def _run(sessions: list[Any], feed: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
    outputs = _run_once(sessions, feed, job["outputs"])
    seconds = []
    for _ in range(job["repeat"]):
        start = time.perf_counter()
        if job["outputs"] is None:  # Naming the outputs is no part of the latency.
            sessions[0].run(None, feed)
        else:
            _run_once(sessions, feed, job["outputs"])
        seconds.append(time.perf_counter() - start)
    return {"outputs": outputs, "run_seconds": tuple(seconds)}


def main(folder: Path) -> None:
    job = pickle.loads((folder / "job").read_bytes())
    ort.set_default_logger_severity(4)
    sessions: list[Any] = []
    startup = 0.0
    for number, (links, feed) in enumerate(job["runs"]):
        try:
            if not sessions or any(link["reopen"] for link in links):
                start = time.perf_counter()
                sessions = [_open(job, link) for link in links]
                startup = time.perf_counter() - start
            answer = {**_run(sessions, feed, job), "startup_seconds": startup}
        except Exception as error:  # ONNX Runtime's errors share no other base class.
            answer = {"error": str(error)}
        (folder / "partial").write_bytes(pickle.dumps(answer))
        (folder / "partial").rename(folder / str(number))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
