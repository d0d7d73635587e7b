"""Small models that each guard one thing which optimizers are known to get wrong or to miss."""

from pathlib import Path

from support.cases import each_case, judge_case


@each_case(Path(__file__).parent / "cases")
def test_case(case, tmp_path):
    judge_case(case, tmp_path)
