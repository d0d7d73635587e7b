"""The process in which ONNX Runtime runs, so that its crash or hang is only a failed run: worker.py FOLDER

FOLDER/job holds the request. Each feed's answer is written as soon as it is known, to FOLDER/0, FOLDER/1...
This is a script: it imports nothing of onnxc.
"""

import pickle
import sys
import time
from pathlib import Path
from typing import Any

import onnxruntime as ort


def _open(job: dict[str, Any]) -> Any:
    options, levels = ort.SessionOptions(), ort.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if job["optimized"] else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = job["threads"]
    options.log_severity_level = 4
    if isinstance(job["model"], bytes):
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", job["data_folder"])
    return ort.InferenceSession(job["model"], options, providers=["CPUExecutionProvider"])


def _run(session: Any, feed: dict[str, Any], repeat: int) -> dict[str, Any]:
    outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, feed), strict=True))
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        session.run(None, feed)
        seconds.append(time.perf_counter() - start)
    return {"outputs": outputs, "run_seconds": tuple(seconds)}


def main(folder: Path) -> None:
    job = pickle.loads((folder / "job").read_bytes())
    ort.set_default_logger_severity(4)
    session, startup = None, 0.0
    for number, feed in enumerate(job["feeds"]):
        try:
            if session is None or job["reopen"]:
                start = time.perf_counter()
                session = _open(job)
                startup = time.perf_counter() - start
            answer = {**_run(session, feed, job["repeat"]), "startup_seconds": startup}
        except Exception as error:  # ONNX Runtime's errors share no other base class.
            answer = {"error": str(error)}
        (folder / "partial").write_bytes(pickle.dumps(answer))
        (folder / "partial").rename(folder / str(number))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
