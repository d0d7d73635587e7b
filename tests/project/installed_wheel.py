"""The wheel installs and works where there is no compiler. `make test-wheel` runs this, after `make wheel`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.paths import EXAMPLES, ROOT


def test_the_readme_runs_on_the_wheel(tmp_path):
    (wheel,) = (ROOT / os.environ["ONNXC_WHEELS"]).glob("*-cp310-abi3-manylinux*.whl")
    scripts = tmp_path / "venv" / "bin"
    subprocess.run([os.environ.get("ONNXC_WHEEL_PYTHON", sys.executable), "-m", "venv", scripts.parent], check=True)
    subprocess.run([scripts / "pip", "install", "--quiet", "--only-binary", ":all:", f"{wheel}[run]"], check=True)
    shutil.copytree(EXAMPLES, tmp_path / "examples")

    blocks = re.findall(r"^```(sh|python)\n(.*?)^```$", (ROOT / "README.md").read_text("utf-8"), re.M | re.S)
    assert blocks
    interpreters = {"sh": [Path(shutil.which("bash")), "-euc"], "python": [scripts / "python", "-c"]}
    for language, code in blocks:
        subprocess.run([*interpreters[language], code], cwd=tmp_path, env={"PATH": str(scripts)}, check=True)
