"""The generated tables are those of the installed `onnx`, and --check notices when they are not."""

import subprocess
import sys
from pathlib import Path

GENERATOR = Path(__file__).resolve().parents[2] / "tools" / "generate_schemas.py"


def generate(*arguments):
    return subprocess.run(
        [sys.executable, GENERATOR, *arguments],
        capture_output=True,
        text=True,
        check=False,
    )


def test_tables_are_current():
    result = generate("--check")
    assert result.returncode == 0, result.stderr


def test_check_names_a_stale_table_and_leaves_it(tmp_path):
    assert generate("--root", tmp_path).returncode == 0
    table = tmp_path / "src/ops/schema_tables.inc"
    stale = table.read_text().replace("Op::Abs, 13", "Op::Abs, 12")
    table.write_text(stale)
    result = generate("--check", "--root", tmp_path)
    assert result.returncode == 1
    assert "schema_tables.inc" in result.stderr
    assert "op_list.inc" not in result.stderr
    assert table.read_text() == stale
