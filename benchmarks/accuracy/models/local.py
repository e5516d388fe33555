"""Local regression against known curves: the error of its bandwidths, and its bands' coverage.

Run `python benchmarks/accuracy/models/local.py [ROUNDS] [ROWS]`. R's `dpill` is left out without R.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from local_cases import CASES, JUDGING, JUDGING_COLUMNS, best_error, error, uneven_samples, uniform
from scipy.stats import gmean

from biasvar import LocalRegression


def skewed(rng, n):
    return rng.beta(1, 4, n)


def doppler(x):
    return np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))


def peak(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2))


# Name: (the true mean, the noise's standard deviation, how x is drawn).
SMOOTH = {
    "line": (lambda x: 1 + 2 * x, lambda x: 0.3, uniform),
    "parabola": (lambda x: 8 * x**2 - 4 * x, lambda x: 0.5, uniform),
    "sine": (lambda x: np.sin(2 * np.pi * x), lambda x: 0.3, uniform),
    "waves": (lambda x: np.sin(6 * np.pi * x), lambda x: 0.3, uniform),
    "skewed x": (lambda x: np.sin(2 * np.pi * x), lambda x: 0.3, skewed),
    "uneven noise": (lambda x: np.sin(2 * np.pi * x), lambda x: 0.05 + 0.6 * x, uniform),
}
UNEVEN = {
    "bump": (lambda x: 4 * x - 2 + 2 * peak(x, 0.5, 0.0625), lambda x: 0.3, uniform),
    "spike": (lambda x: np.sin(8 * x - 4) + 2 * peak(x, 0.5, 0.025), lambda x: 0.3, uniform),
    "Doppler": (doppler, lambda x: 0.1, uniform),
    "step": (lambda x: 1.0 * (x > 0.5), lambda x: 0.2, uniform),
}
CURVES = SMOOTH | UNEVEN
DPILL = """
rows <- as.matrix(read.table(commandArgs(TRUE)[1]))
for (k in seq(1, nrow(rows), 2)) {
  x <- rows[k, ]; y <- rows[k + 1, ]
  fit <- tryCatch({
    curve <- KernSmooth::locpoly(x, y, degree = 1, bandwidth = KernSmooth::dpill(x, y))
    approx(curve$x, curve$y, x, rule = 2)$y
  }, error = function(e) rep(NaN, length(x)))
  cat(fit, "\n")
}
"""


def samples(name, rounds, rows):
    mean, spread, draw = CURVES[name]
    rng = np.random.default_rng(list(CURVES).index(name))
    for _ in range(rounds):
        x = draw(rng, rows)
        truth = mean(x)
        yield x[:, None], *(truth + spread(x) * rng.normal(size=(2, rows))), truth


def dpill_error(drawn):
    if not shutil.which("Rscript"):
        return np.nan
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "dpill.R"), Path(folder, "rows.txt")
        script.write_text(DPILL)
        np.savetxt(table, [row for x, y, *_ in drawn for row in (x[:, 0], y)])
        printed = subprocess.check_output(["Rscript", script, table], text=True)
    return np.nanmean((np.loadtxt(printed.splitlines()) - [truth for *_, truth in drawn]) ** 2)


def hindsight_error(drawn):
    """The mean error of the best fixed bandwidth, chosen anew for each sample from the truth."""
    grid = np.geomspace(0.004, 4, 50)
    return np.mean([min(error(h, x, y, truth) for h in grid) for x, y, _, truth in drawn])


def coverage(bandwidth, drawn):
    """The shares covered: of the true means, of new rows, and of whole curves."""
    shares = []
    for x, y, fresh, truth in drawn:
        model = LocalRegression(bandwidth).fit(x, y)
        inside = []
        for kind, target in (("mean", truth), ("new", fresh), ("simultaneous", truth)):
            low, high = model.predict_interval(x, kind=kind)
            inside.append((low <= target) & (target <= high))
        shares.append([inside[0].mean(), inside[1].mean(), inside[2].all()])
    return np.mean(shares, axis=0)


def curves(rounds=50, rows=400):
    print("| Curve | auto / best fixed | adaptive / auto | adaptive / dpill ", end="")
    print("| auto covers: mean, new, whole curve | adaptive covers |\n|---|---|---|---|---|---|")
    ratios = {}
    for name in CURVES:
        drawn = list(samples(name, rounds, rows))
        auto, adaptive = (
            np.mean([error(bandwidth, x, y, truth) for x, y, _, truth in drawn])
            for bandwidth in ("auto", "adaptive")
        )
        ratios[name] = auto / hindsight_error(drawn), adaptive / auto, adaptive / dpill_error(drawn)
        covers = [", ".join(f"{s:.1%}" for s in coverage(h, drawn)) for h in ("auto", "adaptive")]
        print("|", " | ".join([name, *(f"{r:.2f}" for r in ratios[name]), *covers]), "|")
    for text, names, column, goal in (
        ("auto / best fixed, all curves", CURVES, 0, 1.2),
        ("adaptive / auto, smooth curves", SMOOTH, 1, 1.15),
        ("adaptive / dpill, uneven curves", UNEVEN, 2, 0.5),
    ):
        print(f"\n{text}: {gmean([ratios[name][column] for name in names]):.2f} (goal {goal})")


def uneven(rounds=50, rows=400):
    print("\n| Case | Left out of tuning | auto / best fixed: median, 90% (goals 1.5, 5) ", end="")
    print("| adaptive / best fixed | auto covers: mean, new, whole curve |\n|---|---|---|---|---|")
    for name in CASES:
        drawn = list(uneven_samples(name, rounds, rows))
        best = np.array([best_error(x, y, truth) for x, y, _, truth in drawn])
        cells = [name, "yes" if name in JUDGING | JUDGING_COLUMNS else "no", "", ""]
        for place, bandwidth in enumerate(("auto", "adaptive")[: 1 + (drawn[0][0].shape[1] == 1)]):
            ratios = [error(bandwidth, x, y, truth) for x, y, _, truth in drawn] / best
            cells[2 + place] = ", ".join(f"{r:.2f}" for r in np.quantile(ratios, [0.5, 0.9]))
        print(
            "|", " | ".join([*cells, ", ".join(f"{s:.1%}" for s in coverage("auto", drawn))]), "|"
        )


if __name__ == "__main__":
    for table in (curves, uneven):
        table(*map(int, sys.argv[1:]))
