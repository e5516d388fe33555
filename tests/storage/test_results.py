"""A result's JSON, of any release, opens as the result that wrote it."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import biasvar as bv

HERE = Path(__file__).parent
DIAGNOSIS = HERE / "released/diagnosis.json"
STORED = [
    *(json.loads(path.read_bytes()) for path in (DIAGNOSIS, HERE / "released/comparison.json")),
    *json.loads((HERE / "samples/results_1.json").read_bytes()),
]


def opened(content, folder, encoding="utf-8"):
    (folder / "result").write_text(json.dumps(content), encoding=encoding)
    return bv.load(folder / "result")


def holds(whole, part):
    """Later releases may add fields."""
    if isinstance(part, dict):
        return all(holds(whole[key], item) for key, item in part.items())
    if isinstance(part, list):
        return all(holds(*pair) for pair in zip(whole, part, strict=True))
    return whole == part


@pytest.mark.parametrize("content", STORED, ids=lambda content: content["kind"])
def test_a_released_result_opens_whole_and_can_be_shown(content, tmp_path):
    result = opened(content, tmp_path)
    assert holds(result.to_dict(), content)
    assert opened(result.to_dict(), tmp_path).to_dict() == result.to_dict()
    assert "error" in bv.describe(result).lower()
    assert "<figure" in bv.report(result, tmp_path / "page.html").read_text(encoding="utf-8")


def test_todays_results_read_the_same_after_storing(tmp_path):
    truth = bv.Truth(lambda X: X[:, 0] ** 2, np.linspace(0, 4, 80)[:, None], 0.5)
    X, y = truth.sample(80)
    diagnosis = bv.diagnose(bv.LeastSquares(), X, y, noise=0.25)
    for result in (diagnosis, diagnosis.curve, bv.simulate(bv.LeastSquares(), truth)):
        assert str(opened(result.to_dict(), tmp_path)) == str(result)


def test_forecasts_are_those_stored_and_end_where_they_do():
    result, stored = bv.load(DIAGNOSIS), STORED[0]["curve"]
    for ahead in stored["outlook"]:
        assert result.forecast(ahead["rows"]).to_dict() == ahead["risk"]
        assert result.curve.change(ahead["rows"]).to_dict() == ahead["change"]
    assert result.rows_for(result.forecast(999.5).value) == 1000
    for beyond in (lambda: result.forecast(2001), lambda: result.rows_for(1.0)):
        with pytest.raises(bv.InputError, match="run the study again"):
            beyond()


def test_an_end_without_bound_is_infinite_again(tmp_path):
    shift = {"value": 1.0, "low": 0.5, "high": None}
    assert opened(STORED[0] | {"shift": shift}, tmp_path).shift == bv.Estimate(1, 0.5, math.inf)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_powershell_saves_it(encoding, tmp_path):
    assert opened(STORED[0], tmp_path, encoding).verdict == "shift"


def test_the_output_of_fit_and_smooth_is_given_as_it_is(tmp_path):
    content = {"format": 1, "kind": "smooth", "x": [1.0]}
    assert opened(content, tmp_path) == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"rows": 3}, 'no "format"'),
        ({"format": 99, "kind": "diagnosis"}, "Upgrade"),
        ({"format": 1, "kind": "diagnosis"}, "Cannot open"),
    ],
)
def test_other_json_is_refused(content, cause, tmp_path):
    with pytest.raises(bv.InputError, match=cause):
        opened(content, tmp_path)
