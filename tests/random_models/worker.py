"""A process that runs functions for us, and is replaced when one crashes or hangs."""

import enum
import multiprocessing
import resource

_stage = None
# A disturbed constant can ask for a huge tensor or an endless loop. Such an original is dropped without long waiting.
_MOST_BYTES, _MOST_SECONDS_FOR_ORIGINAL = 4 << 30, 3


class Stage(enum.IntEnum):
    """What the worker was doing, which says whose fault its death is."""

    TESTER = 0
    ORIGINAL = 1
    OPTIMIZER = 2
    RESULT = 3


class WorkerDiedError(Exception):
    def __init__(self, stage, exit_code):
        super().__init__("no answer in time" if exit_code is None else f"exit code {exit_code}")
        self.stage, self.hung = stage, exit_code is None


def enter(stage):
    if _stage is not None:
        _stage.value = stage


def _serve(connection, stage):
    global _stage
    _stage = stage
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    while True:
        try:
            function, arguments = connection.recv()
        except (EOFError, KeyboardInterrupt):
            return
        enter(Stage.TESTER)
        connection.send(function(*arguments))


class Worker:
    def __init__(self, timeout):
        self._timeout = timeout
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["onnx.reference", "onnxruntime", f"{__package__}.campaign"])
        self._stage = self._context.RawValue("i")
        self._process = self._connection = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def call(self, function, *arguments):
        if self._process is None:
            self._start()
        self._connection.send((function, arguments))
        exit_code = None
        try:
            is_ready = self._connection.poll(min(self._timeout, _MOST_SECONDS_FOR_ORIGINAL))
            if is_ready or (self._stage.value != Stage.ORIGINAL and self._connection.poll(self._timeout)):
                return self._connection.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            exit_code = self._process.exitcode
        self._stop()
        raise WorkerDiedError(Stage(self._stage.value), exit_code)

    def _start(self):
        self._connection, theirs = self._context.Pipe()
        self._process = self._context.Process(target=_serve, args=(theirs, self._stage), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None
