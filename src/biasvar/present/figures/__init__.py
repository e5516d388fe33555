"""Each figure is a function that draws on one `Axes`; `plot.py` says which a result has."""
