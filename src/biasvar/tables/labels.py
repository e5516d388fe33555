"""Text as labels and column names: tidied, but never interpreted."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container

import polars as pl

from biasvar.tables.conventions import NO_LABEL, spelt_as

_UNSEEN = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]"
_MOST_COMPARED = 1_000
_RARE_SPELLING = 0.1


def tidy(cells: pl.Series) -> pl.Series:
    """Drop control codes and stray spaces, and give accents one form. Empty cells become null."""
    if cells.str.contains(r"[^!-~ ]|^ | $|  ").any():
        cells = cells.str.replace_all(_UNSEEN, "").str.replace_all(r"\s+", " ")
        cells = cells.str.strip_chars().str.normalize("NFC")
    return cells.set(empty, None) if (empty := cells == "").any() else cells


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def bare(text: str) -> str:
    """Fold, and ignore what joins the words, so that "Body Mass" meets "body_mass"."""
    return re.sub(r"[\s_.-]+", "", fold(text))


def unused(name: str, taken: Container[str]) -> str:
    """Add underscores to a name until it is free."""
    while name in taken:
        name += "_"
    return name


def without_missing(labels: pl.Series) -> pl.Series:
    absent = spelt_as(labels, NO_LABEL)
    if not absent.any():
        return labels
    others = labels.filter(~absent)
    if others.n_unique() > 1 and others.str.contains("^[A-Z]{2}$").all():
        absent &= labels != "NA"  # among codes like it, this is North America or Namibia
    return labels.set(absent.fill_null(False), None)


def respellings(labels: pl.Series, counts: pl.Series) -> dict[str, str]:
    """Map each rare spelling of a word ("MALE", "male.") to the usual one."""
    if len(labels) > _MOST_COMPARED:
        return {}
    words: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for label, count in zip(labels, counts, strict=True):
        word = fold(label or "").removesuffix(".")
        if len(word) > 2 or word == "no":  # in short codes, such as Aa and aa, case means something
            words[word][label] += count
    changes: dict[str, str] = {}
    for spellings in words.values():
        usual = max(spellings, key=spellings.__getitem__)
        rare = _RARE_SPELLING * spellings[usual]
        changes |= {label: usual for label, count in spellings.items() if count <= rare}
    return changes
