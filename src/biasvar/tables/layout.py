"""Find the table in a grid of text: its header, and the rows around it that are not data."""

import math
import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise

import polars as pl

from biasvar.errors import InputError
from biasvar.frames.numbers import UNITS
from biasvar.tables.conventions import NO_VALUE
from biasvar.tables.labels import tidy
from biasvar.tables.table import Table, quoted

Row = tuple[str | None, ...]

TOP_ROWS = 200
_RUN_OF_DATA = 5
_COLUMNS_SUMMED = 20
_MOST_FOOTER_ROWS = 20
_USUAL_GAPS = ("na", "n/a", "n.a.", "nan", "null")  # the rest, such as "-", may be headings
_NUMBER = re.compile(r"[-+(−$€£₹¥ ]*[.,]?\d[\d.,:/'\s+TZ-]*(e[-+]?\d+)?[ %)€KMB]*", re.I)
_UNIT = re.compile(rf"[(\[].*[)\]]|{UNITS}|[$€£₹¥]")
_TOTAL = re.compile(r"((grand |sub)?total[es]?|sum|summe|gesamt|average|mean)( \(.*\))?:?", re.I)


def find_header(grid: pl.DataFrame, stated: int | None) -> int:
    """Return the index of the header's row, or of the row before the data if there is none."""
    if stated is not None:
        if not 0 <= stated <= grid.height:
            raise InputError(f"It has no row {stated} to be the header.")
        return stated - 1
    rows = grid.head(TOP_ROWS).rows()
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("It is empty.")
    body = [rows[at] for at in filled[len(filled) // 2 :]]
    used = [i for i, cells in enumerate(zip(*body, strict=True)) if _is_used(cells)]
    rows = [tuple(row[i] for i in used) for row in rows]
    valued = {at: any(map(_is_value, rows[at])) for at in filled}

    def is_wide(at: int) -> bool:
        return 2 * _breadth(rows[at]) > len(used)

    first = next(filter(is_wide, filled), None)
    runs = ((at, filled[k : k + _RUN_OF_DATA]) for k, at in enumerate(filled) if at >= (first or 0))
    start = next((at for at, run in runs if all(valued[i] for i in run)), len(rows))
    above = [at for at in filled if at < start and (first is None or is_wide(at))]
    if not above:
        following = next((rows[at] for at in filled if at > start), None)
        return start - 1 if following and _is_data(rows[start], following) else start
    header = above[0]
    for at in above[1:]:
        # Group headings are narrower than the names below them. Details of an export may be as
        # broad, but then a gap follows them.
        wider = _breadth(rows[at]) - _breadth(rows[header]) + (at - 1 not in filled) > 0
        if (
            wider
            and not valued[at]
            and not _recurs(rows[at], rows[header + 1 : at] + rows[at + 1 :])
        ):
            header = at
    return header


def make_table(grid: pl.DataFrame, header: int) -> Table:
    """Name the columns of a grid of text, and keep its rows of data."""
    titles = list(grid.row(header)) if header >= 0 else [None] * grid.width
    start, notes = header + 1, []
    while start < grid.height and header >= 0 and _is_subheader(grid.slice(start, TOP_ROWS).rows()):
        start += 1
        notes.append(f"Skipped row {start}: it holds units or more headings, not data.")
    if notes and start < grid.height and _is_footnote(below := grid.row(start)):
        titles[0], start = below[0], start + 1  # pandas puts the index's name on a row of its own
    body, rows = grid.slice(start), pl.int_range(start + 1, grid.height + 1, eager=True)
    return finish_table(body, titles, rows, notes)


def finish_table(
    body: pl.DataFrame, titles: list[str | None], rows: pl.Series, notes: list[str]
) -> Table:
    """Drop empty rows, footers and empty nameless columns, and give each column its own name."""
    # The first column alone usually rules these out, which spares a wide table the full test.
    first = body.to_series()
    if all(column.has_nulls() for column in body.get_columns()[1:]):
        blank = first.cast(pl.String).str.strip_chars().fill_null("") == ""
        others = (pl.nth(i).is_null() for i in range(1, body.width))
        if blank.any():
            filled = ~body.select(pl.all_horizontal(blank, *others)).to_series()
            body, rows = body.filter(filled), rows.filter(filled)
    textual = body.width > 1 and any(titles) and set(body.dtypes) == {pl.String}
    if textual and first.eq_missing(titles[0]).any():
        same = (pl.nth(i).eq_missing(title) for i, title in enumerate(titles))
        again = body.select(pl.all_horizontal(same)).to_series()  # as where files were joined
        body, rows = body.filter(~again), rows.filter(~again)
    end = body.height
    while end > max(1, body.height - _MOST_FOOTER_ROWS) and (label := _footer(body, end - 1)):
        end -= 1
        notes = [*notes, f"Skipped row {rows[end]:,} ({quoted(label)}): it is not a row of data."]
    if not end:
        raise InputError("It has no rows of data.")
    columns = body.head(end).get_columns()
    if _ends_in_sums(columns):
        end -= 1
        columns = [column.head(end) for column in columns]
        notes = [*notes, f"Skipped row {rows[end]:,}: it is the sum of the rows above."]
    names = name_columns(titles, notes)
    kept = zip(names, titles, columns, strict=True)
    cells = pl.DataFrame({name: cells for name, title, cells in kept if title or cells.count()})
    return Table(cells, rows.head(end), notes)


def name_columns(titles: list[str | None], notes: list[str]) -> list[str]:
    tidied = tidy(pl.Series(titles, dtype=pl.String))
    if not tidied.count():
        notes.append("Found no header, so the columns are named column_1, column_2 and so on.")
    wanted = [title or f"column_{i}" for i, title in enumerate(tidied, 1)]
    # polars would take these for patterns that select other columns.
    wanted = [f"{title}_" if re.fullmatch(r"\*|\^.*\$", title) else title for title in wanted]
    counts, taken, names = Counter(wanted), set(wanted), []
    serial: Counter[str] = Counter()
    for title in wanted:
        name = title
        while counts[title] > 1 and name in taken:
            serial[title] += 1
            name = f"{title}_{serial[title]}"
        taken.add(name)
        names.append(name)
    notes += [
        f"{counts[title]} columns are called {quoted(title)}; they are numbered from {title}_1."
        for title in serial
    ]
    return names


def _is_used(cells: Row) -> bool:
    return 4 * sum(map(bool, cells)) >= len(cells)


def _is_number(cell: str | None) -> bool:
    return cell is not None and len(cell) < 50 and _NUMBER.fullmatch(cell) is not None


@lru_cache(maxsize=1024)  # labels recur in every row
def _is_value(cell: str | None) -> bool:
    return _is_number(cell) or (cell or "").lower() in _USUAL_GAPS


def _breadth(row: Row) -> int:
    """Count different cells. The first column is often an index, whose header is empty."""
    words = {cell for cell in row if cell and not _is_value(cell)}
    count = len(words) + sum(map(_is_value, row))
    return count + (count > 0 and row[0] is None and all(row[1:]))


def _is_data(row: Row, following: Row) -> bool:
    """A first row with numbers is data if it looks like the next, unless they count columns."""
    if list(map(_is_value, row)) != list(map(_is_value, following)):
        return False
    numbers = [cell for cell in row if cell and _is_value(cell)]
    if len(numbers) < 2 or not all(cell.isdecimal() for cell in numbers):
        return True
    counted = all(int(b) == int(a) + 1 for a, b in pairwise(numbers))
    return not (counted and (int(numbers[0]) == 0 or int(numbers[0]) > 1800))


def _recurs(row: Row, below: list[Row]) -> bool:
    return any(cell and cell == other[i] for other in below for i, cell in enumerate(row))


def _is_subheader(rows: list[Row]) -> bool:
    """Whether the first row has words, and no number, where the rows below have numbers."""
    if set("".join(filter(None, rows[0]))) == {"-"}:
        return True  # a rule under the header
    words = []
    for cell, *below in zip(*rows, strict=True):
        if cell and 2 * sum(map(_is_value, below[:20])) > len(below[:20]):
            if _is_number(cell):
                return False
            words += [] if cell.lower() in NO_VALUE else [cell]
    if _recurs(tuple(None if cell == "-" else cell for cell in rows[0]), rows[1:]):
        return False
    return len(words) > 1 or any(_UNIT.fullmatch(word) for word in words)


def _is_footnote(row: Row) -> bool:
    first = row[0]
    lone = len(row) > 1 and all(cell is None for cell in row[1:])
    return lone and isinstance(first, str) and not _is_value(first)


def _ends_in_sums(columns: list[pl.Series]) -> bool:
    """Whether half of the last row's numbers are their column's total, and far above its cells."""

    def is_total(column: pl.Series) -> bool:
        *above, last = column.tail(_RUN_OF_DATA).cast(pl.Float64, strict=False).fill_null(0)
        if abs(last) <= 3 * max(map(abs, above), default=math.inf):
            return False
        numbers = column.head(-1).cast(pl.Float64, strict=False)
        return (
            math.isclose(numbers.sum(), last, rel_tol=1e-4)
            and (numbers.abs() < abs(last) / 3).all()
        )

    totals = [is_total(c) for c in columns[:_COLUMNS_SUMMED] if _is_number(str(c[-1]))]
    return 2 * sum(totals) >= len(totals) > 0


def _footer(body: pl.DataFrame, at: int) -> str | None:
    """The label of a row of totals or a footnote, which no row of data shares."""
    row = body.row(at)
    column, label = next((i, cell) for i, cell in enumerate(row) if cell is not None)
    if not isinstance(label, str) or not (_TOTAL.fullmatch(label) or _is_footnote(row)):
        return None
    # With two columns, a short lone cell is more likely a label whose value is missing.
    if body.width == 2 and not _TOTAL.fullmatch(label) and re.fullmatch(r"[\w -]{1,20}", label):
        return None
    return label if (body.to_series(column) == label).sum() == 1 else None
