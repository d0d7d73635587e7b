"""Runs the onnxc command."""

import subprocess


def run_onnxc(*words, status=0, stdin=None, cwd=None, binary=False):
    """Run `onnxc WORDS...`, require the exit `status` (None for any), and return the CompletedProcess.

    Its stderr is text, and so is its stdout unless `binary`. `stdin` is bytes.
    """
    line = ["onnxc", *map(str, words)]
    done = subprocess.run(line, input=stdin or b"", capture_output=True, cwd=cwd, timeout=600, check=False)
    done.stderr = done.stderr.decode(errors="replace")
    if not binary:
        done.stdout = done.stdout.decode(errors="replace")
    assert status is None or done.returncode == status, f"{' '.join(line)} exited {done.returncode}:\n{done.stderr}"
    return done
