"""Columns of free text, as counts of their words."""

from typing import Any

import numpy as np
from scipy import sparse

from biasvar.frames.columns import Column

_FEWEST_WORDS = 3  # in the average cell
_FEWEST_TEXTS = 0.1  # different ones, as a share of the rows
_GLANCE = 1000
_MOST_TERMS = 100_000


def is_free_text(column: Column) -> bool:
    if len(column.labels) <= max(20, _FEWEST_TEXTS * len(column.values)):
        return False
    some = column.labels[:: -(-len(column.labels) // _GLANCE)]
    return bool(np.mean([len(text.split()) for text in some]) >= _FEWEST_WORDS)


def weighed_words(column: Column) -> Any:
    """TF-IDF of the words, and apart from them of the pairs, that two texts or more hold."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts, blocks = [*column.labels, ""], [sparse.csr_matrix((len(column.labels) + 1, 0))]
    for length, weight in ((1, 1), (2, 0.5)):
        vectoriser = TfidfVectorizer(
            token_pattern=r"\w+|[^\w\s]",
            ngram_range=(length, length),
            min_df=2,
            max_features=_MOST_TERMS,
            sublinear_tf=True,
        )
        try:
            blocks.append(weight * vectoriser.fit_transform(texts))
        except ValueError:  # no term occurs twice
            break
    return sparse.hstack(blocks, format="csr")[column.codes]
