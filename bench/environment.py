"""The virtual environment that holds the peers, apart from the user's own packages."""

import json
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
REQUIREMENTS = HERE / "requirements.txt"
DEFAULT_FOLDER = HERE.parent / "build" / "bench-env"

_PRINT_VERSIONS = """
import json, sys
from importlib.metadata import distributions
print(json.dumps({d.name: d.version for d in distributions() if d.name in sys.argv[1:]}))
"""


def install_peers(folder: Path, *, upgrade: bool) -> Path:
    """Return the Python of an environment with the peers, which is made on first use."""
    python = folder / "bin" / "python"
    installed = folder / REQUIREMENTS.name
    wanted = REQUIREMENTS.read_text()
    if upgrade or not installed.exists() or installed.read_text() != wanted:
        print(f"installing the peers into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--upgrade", "-r", REQUIREMENTS], check=True)
        installed.write_text(wanted)
    return python


def peer_versions(python: Path) -> dict[str, str]:
    names = [line for line in REQUIREMENTS.read_text().splitlines() if not line.startswith("#")]
    done = subprocess.run([python, "-c", _PRINT_VERSIONS, *names], check=True, capture_output=True, text=True)
    return dict(sorted(json.loads(done.stdout).items()))
