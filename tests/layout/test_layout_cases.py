"""The golden cases of the layout solver."""

from pathlib import Path

from support.cases import each_case, judge_case


@each_case(Path(__file__).parent / "cases")
def test_case(case, tmp_path):
    judge_case(case, tmp_path)
