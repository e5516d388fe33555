"""How often the default summary's 5% test rejects a true zero, and how often it leaves classical.

python benchmarks/accuracy/models/dependence.py [--tables 400] [--rows 100 500]
                                         [--window 24] [--neighbours 4]

The window and the neighbours were chosen at 100 and 1,000 rows. Other sizes judge them.
"""

import argparse

import numpy as np
from scipy.signal import lfilter

import biasvar as bv
from biasvar.numerics.linear import row_order, serial


def ar(rng, rows, rho):
    shocks = rng.normal(size=rows)
    shocks[0] /= np.sqrt(1 - rho**2) if rho < 1 else 1
    return lfilter([1], [1, -rho], shocks)


def overlapping(rng, rows):
    return np.convolve(rng.normal(size=rows + 19), np.ones(20), "valid")


def sorted_by(key, curve=0.0):
    def table(rng, rows):
        x, z, noise = rng.normal(size=(3, rows))
        y = z + curve * z**2 + noise
        order = np.argsort(y if key == "y" else z)
        return (x if key == "a column left out" else np.c_[x, z])[order], y[order]

    return table


def both(series):
    return lambda rng, rows: (series(rng, rows), series(rng, rows))


CASES = {
    f"AR(1) {rho}": both(lambda rng, rows, rho=rho: ar(rng, rows, rho))
    for rho in (0, 0.5, 0.8, 0.9, 0.95, 0.99, 1)
} | {
    "sorted by y": sorted_by("y"),
    "sorted by a column, curved": sorted_by("z", 0.5),
    "sorted by a column left out": sorted_by("a column left out"),
    "AR(1) 0.5 on time": lambda rng, rows: (np.arange(rows), ar(rng, rows, 0.5)),
    "AR(1) 0.9 on time": lambda rng, rows: (np.arange(rows), ar(rng, rows, 0.9)),
    "walk on time": lambda rng, rows: (np.arange(rows), ar(rng, rows, 1)),
    "walk on 5 walks": lambda rng, rows: (rng.normal(size=(rows, 5)).cumsum(0), ar(rng, rows, 1)),
    "walk on noise": lambda rng, rows: (ar(rng, rows, 0), ar(rng, rows, 1)),
    "walks with noise": both(lambda rng, rows: ar(rng, rows, 1) + 2 * ar(rng, rows, 0)),
    "walks with t(3) steps": both(lambda rng, rows: rng.standard_t(3, rows).cumsum()),
    "walks with drift": both(lambda rng, rows: ar(rng, rows, 1) + 0.1 * np.arange(rows)),
    "20-row moving sums": both(overlapping),
    "groups of 10 rows": both(lambda rng, n: ar(rng, n // 10, 0).repeat(10) + ar(rng, n, 0)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=400)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 500, 5000])
    parser.add_argument("--window", type=int, default=row_order.WINDOW)
    parser.add_argument("--neighbours", type=int, default=serial.NEIGHBOURS)
    options = parser.parse_args()
    row_order.WINDOW, serial.NEIGHBOURS = options.window, options.neighbours
    print(f"% rejected by default / by classical errors / % serial, at {options.rows} rows")
    for name, table in CASES.items():
        cells = []
        for rows in options.rows:
            rng, found = np.random.default_rng(rows), []
            for _ in range(options.tables):
                X, y = table(rng, rows)
                model = bv.LeastSquares().fit(X.reshape(rows, -1), y)
                ours, classical = model.summary(), model.summary("classical")
                rejected = ours.p_value[1] < 0.05, classical.p_value[1] < 0.05
                found.append([*rejected, ours.cov == "serial"])
            cells.append("{:5.1f} /{:3.0f} /{:4.0f}".format(*100 * np.mean(found, axis=0)))
        print(f"{name:28}", *cells, sep="    ", flush=True)


if __name__ == "__main__":
    main()
