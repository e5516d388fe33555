"""Linear models under a likelihood or a hinge: families, penalties and their solvers."""
