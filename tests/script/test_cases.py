"""Each file in cases/ has a function `main`, and either TRIALS or one line that is marked `# error: WORD`."""

import re
from pathlib import Path

import pytest

from onnxc.script import ScriptError
from script.judge import assert_trials, load

CASES = sorted(Path(__file__).with_name("cases").glob("*.py"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(path):
    source = path.read_text(encoding="utf-8")
    marker = re.search(r"# error: (\S+)", source)
    if not marker:
        case = load(source, str(path))
        assert_trials(case.main, case.TRIALS)
        return
    with pytest.raises(ScriptError) as raised:
        load(source, str(path)).main.to_model_proto()
    (diagnostic,) = raised.value.diagnostics
    line = source.count("\n", 0, marker.start()) + 1
    assert str(raised.value).startswith(f"{path}:{line}:")
    assert marker[1].lower() in diagnostic.message.lower()
