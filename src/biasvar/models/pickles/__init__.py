"""How a model is pickled, and how the pickles of earlier releases are read."""
