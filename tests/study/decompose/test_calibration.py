import re
from dataclasses import asdict
from pathlib import Path

from biasvar.study.inference.calibration import Calibration


def test_the_manual_has_every_fitted_number_and_there_are_at_most_15():
    page = (Path(__file__).parents[3] / "docs" / "methods.md").read_text(encoding="utf-8")
    told = {}
    for names, values in re.findall(r"^\| (`\w+`[^|]*) \| ([\d., ]+) \|", page, re.MULTILINE):
        told |= zip(re.findall(r"\w+", names), map(float, values.split(",")), strict=True)
    assert told == asdict(Calibration())
    assert len(told) <= 15
