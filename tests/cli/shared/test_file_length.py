"""A table gives the same fit and the same study as a file of 2 KB and of 2 MB."""

import json
import random

import pytest

FAULTS = ["NA", "", " 3 ", '"2"', ' "2"', "#SPILL!", "1e0"]
LINES = ["", "# checked", ",,,", "Goa Total,,1,1"]


def untidy_table(seed, padding):
    rng = random.Random(seed)
    rows = []
    for _ in range(120):
        town, x = rng.choice(["Goa", "Agra"]), round(rng.uniform(0, 9), 1)
        rows.append(
            [town, "p" * padding, str(x), f"{x + 3 * (town == 'Goa') + rng.gauss(0, 1):.2f}"]
        )
    for row in rng.sample(rows, 2):
        row[rng.choice([2, 3])] = rng.choice(FAULTS)
    lines = [",".join(row) for row in rows]
    lines.insert(rng.randrange(60, 120), rng.choice(LINES))
    return "\n".join(["town,pad,x,y", *lines, ""])


@pytest.mark.parametrize(
    ("words", "seeds"),
    [(["fit"], 6), (["diagnose", "--noise", 1, "--remedy-seconds", 0, "--jobs", 1], 2)],
)
def test_the_result_does_not_depend_on_the_length_of_the_file(run, tmp_path, words, seeds):
    def result(seed, padding):
        (path := tmp_path / "table.csv").write_text(untidy_table(seed, padding))
        return json.loads(
            run(*words, path, "--target", "y", "--features", "town,x", "--json").stdout
        )

    for seed in range(seeds):
        assert result(seed, 1) == result(seed, 17_000)
