"""Text as labels and column names: tidied, but never interpreted."""

import re
import unicodedata
from collections import defaultdict

import polars as pl

from biasvar.tables.conventions import NO_LABEL, spelt_as

CONTROL_CODES = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f]"
_UNSEEN = rf"{CONTROL_CODES}|[\u200b\u202a-\u202e\u2066-\u2069\ufeff]"
_REGIONS = ["emea", "apac", "apj", "latam", "mea", "mena", "anz", "eu", "europe", "asia"]
_NORTH_AMERICA = ["north america", "america", "americas", "amer", "nam", "us", "usa"]
_LONGEST_QUOTE = 60
_MOST_COMPARED = 1_000
_RARE_SPELLING = 0.1


def quoted(cell: object) -> str:
    text = str(cell)
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE]}..."'


def is_labels(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical)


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


def without_missing(labels: pl.Series) -> pl.Series:
    """Make NA and the like null, unless the other labels show that it is one of them."""
    absent = spelt_as(labels, NO_LABEL)
    if not absent.any():
        return labels
    others = labels.filter(~absent)
    regions = spelt_as(others, _REGIONS).any() and not spelt_as(others, _NORTH_AMERICA).any()
    if regions or (others.n_unique() > 1 and others.str.contains("^[A-Z]{2}$").all()):
        absent &= labels != "NA"  # North America, or Namibia
    if others.str.contains("^[A-Z][a-z]$").any():
        absent &= labels != "Na"  # sodium
    return labels.set(absent.fill_null(False), None)


def as_word(label: str) -> str | None:
    """What a label's spellings share. In short codes, such as Aa and aa, case means something."""
    word = fold(label).removesuffix(".")
    return word if len(word) > 2 or word == "no" else None


def respellings(labels: pl.Series, counts: pl.Series) -> dict[str, str]:
    """Map each rare spelling of a word ("MALE", "male.") to the usual one."""
    if len(labels) > _MOST_COMPARED:
        return {}
    words: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for label, count in zip(labels, counts, strict=True):
        if word := as_word(label or ""):
            words[word][label] += count
    changes: dict[str, str] = {}
    for spellings in words.values():
        usual = max(spellings, key=spellings.__getitem__)
        rare = _RARE_SPELLING * spellings[usual]
        changes |= {label: usual for label, count in spellings.items() if count <= rare}
    return changes


def respelt_notes(name: str, changes: dict[str, str]) -> list[str]:
    if not changes:
        return []
    rare, usual = min(changes.items())
    more = f", and {len(changes) - 1} more like it" if len(changes) > 1 else ""
    return [f"In {quoted(name)}, read {quoted(rare)} as {quoted(usual)}{more}."]
