"""What each rule makes of its examples, as text. `make goldens` rewrites the expected files.

test_rules.py runs the same examples, so regenerating cannot bless a wrong answer.
"""

import pytest

import onnxc
from support.rule_examples import FOLDER, rule_examples


def results_in(file):
    examples = {name: example for name, example in rule_examples().items() if example.file == file and example.fires}
    results = {name: onnxc.optimize(onnxc.parse(case.text), **case.options) for name, case in examples.items()}
    return "\n".join(f"# {name}\n{result}" for name, result in results.items())


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.txt")), ids=lambda file: file.stem)
def test_results_are_as_expected(file, request):
    expected = file.with_suffix(".expected")
    if request.config.getoption("--update-goldens"):
        expected.write_text(results_in(file), "utf-8")
    assert results_in(file) == expected.read_text("utf-8"), "run `make goldens`, and review the diff"
