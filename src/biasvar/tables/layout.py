"""Find the table in a grid of text: its header, and the rows around it that are not data."""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import polars as pl

from biasvar.errors import InputError
from biasvar.frames.numbers import UNITS
from biasvar.tables.conventions import NO_VALUE
from biasvar.tables.labels import quoted, tidy
from biasvar.tables.table import FileTable
from biasvar.tables.totals import TOTAL, find_totals

Row = tuple[str | None, ...]

TOP_ROWS = 200
LEAST_TOP_ROWS = 25
_TOP_CELLS = 50_000
_RUN_OF_DATA = 5
_MOST_FOOTER_ROWS = 20
_USUAL_GAPS = ("na", "n/a", "n.a.", "nan", "null")  # the rest, such as "-", may be headings
_NUMBER = re.compile(r"[-+(−$€£₹¥ ]*[.,]?\d[\d.,:/'\s+TZ-]*(e[-+]?\d+)?[ %)€KMB]*", re.I)
_UNIT = re.compile(rf"[(\[].*[)\]]|{UNITS}|[$€£₹¥]")


def top_rows(width: int) -> int:
    """How many rows the header is sought in: fewer where each is costly to look through."""
    return min(TOP_ROWS, max(LEAST_TOP_ROWS, _TOP_CELLS // width))


def find_header(grid: pl.DataFrame, stated: int | None) -> int:
    """Return the index of the header's row, or of the row before the data if there is none."""
    if stated is not None:
        if not 0 <= stated <= grid.height:
            raise InputError(f"It has no row {stated} to be the header.")
        return stated - 1
    rows = grid.head(top_rows(grid.width)).rows()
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


def make_table(grid: pl.DataFrame, header: int, written: pl.DataFrame | None = None) -> FileTable:
    """Name the columns of a grid of text, and keep its rows of data.

    `written` is the grid with its cells untouched, if every row is to be written back.
    """
    titles = list(grid.row(header)) if header >= 0 else [None] * grid.width
    start, notes = header + 1, []
    while start < grid.height and header >= 0 and is_subheader(grid.slice(start)):
        start += 1
        notes.append(f"Skipped row {start}: it holds units or more headings, not data.")
    under = zip(name_columns(titles, []), grid.row(start - 1), strict=True) if notes else ()
    units = {name: unit.strip("()[]") for name, unit in under if unit and _UNIT.fullmatch(unit)}
    if notes and start < grid.height and _is_footnote(below := grid.row(start)):
        titles[0], start = below[0], start + 1  # pandas puts the index's name on a row of its own
    written = None if written is None else written.slice(start)
    return replace(finish_table(grid.slice(start), titles, start, notes, written), units=units)


def finish_table(
    body: pl.DataFrame,
    titles: list[str | None],
    above: int,
    notes: list[str],
    written: pl.DataFrame | None,
) -> FileTable:
    """Drop what is not data from the rows that follow the first `above`, and name the columns."""
    rows = pl.int_range(above + 1, above + body.height + 1, eager=True)
    # The first column alone usually rules these out, which spares a wide table the full test.
    first = body.to_series()
    textual = body.width > 1 and any(titles) and set(body.dtypes) == {pl.String}
    if textual and first.eq_missing(titles[0]).any():
        same = (pl.nth(i).eq_missing(title) for i, title in enumerate(titles))
        again = body.select(pl.all_horizontal(same)).to_series()  # as where files were joined
        body, rows = body.filter(~again), rows.filter(~again)
    data, numbers = body, rows
    if all(column.has_nulls() for column in body):
        filled = filled_rows(body)
        data, numbers = body.filter(filled), rows.filter(filled)
    if data.is_empty():
        raise InputError("It has no rows of data.")
    asides, skipped = _asides(data, numbers)
    if written is None:
        notes, body, rows = notes + skipped, data, numbers
        if asides:
            body, rows = body.filter(kept := ~rows.is_in(asides)), rows.filter(kept)
    named = enumerate(zip(name_columns(titles, notes), titles, body.get_columns(), strict=True))
    places = {name: at for at, (name, title, cells) in named if title or cells.count()}

    def chosen(cells: pl.DataFrame) -> pl.DataFrame:
        columns = cells.get_columns()
        return pl.DataFrame({name: columns[at] for name, at in places.items()})

    if written is None:
        return FileTable(chosen(body), rows, notes)
    written = chosen(written[rows - above - 1])
    return FileTable(chosen(body), rows, notes, written=written, asides=asides)


def filled_rows(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()


def _asides(body: pl.DataFrame, rows: pl.Series) -> tuple[list[int], list[str]]:
    """The rows of footnotes and totals, and the notes that tell of skipping them."""
    end, notes = body.height, []
    while end > max(1, body.height - _MOST_FOOTER_ROWS) and (label := _footer(body, end - 1)):
        end -= 1
        notes.append(f"Skipped row {rows[end]:,} ({quoted(label)}): it is not a row of data.")
    totals = find_totals(body.head(end))
    if totals:
        at, label = min(totals.items())
        which = f"row {rows[at]:,}" + (f" ({quoted(label)})" if label else "")
        notes.append(
            f"Skipped {which} and {len(totals) - 1:,} more: they are totals of other rows."
            if len(totals) > 1
            else f"Skipped {which}: it is {'a total' if label else 'the sum'} of other rows."
        )
    return [*rows.slice(end), *rows.gather(list(totals))], notes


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


def is_number(cell: str | None) -> bool:
    return cell is not None and len(cell) < 50 and _NUMBER.fullmatch(cell) is not None


@lru_cache(maxsize=1024)  # labels recur in every row
def _is_value(cell: str | None) -> bool:
    return is_number(cell) or (cell or "").lower() in _USUAL_GAPS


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


def is_subheader(body: pl.DataFrame) -> bool:
    """Whether the first row has words, and no number, where the rows below have numbers."""
    rows = body.head(top_rows(body.width)).rows()
    if set("".join(filter(None, rows[0]))) == {"-"}:
        return True  # a rule under the header
    words = []
    for cell, *below in zip(*rows, strict=True):
        if cell and 2 * sum(map(_is_value, below[:20])) > len(below[:20]):
            if is_number(cell):
                return False
            words += [] if cell.lower() in NO_VALUE else [cell]
    if _recurs(tuple(None if cell == "-" else cell for cell in rows[0]), rows[1:]):
        return False
    return len(words) > 1 or any(_UNIT.fullmatch(word) for word in words)


def _is_footnote(row: Row) -> bool:
    first = row[0]
    lone = len(row) > 1 and all(cell is None for cell in row[1:])
    return lone and isinstance(first, str) and not _is_value(first)


def _footer(body: pl.DataFrame, at: int) -> str | None:
    """The label of a row of totals or a footnote, which no row of data shares."""
    row = body.row(at)
    column, label = next((i, cell) for i, cell in enumerate(row) if cell is not None)
    if not isinstance(label, str) or not (TOTAL.fullmatch(label) or _is_footnote(row)):
        return None
    # With two columns, a short lone cell is more likely a label whose value is missing.
    if body.width == 2 and not TOTAL.fullmatch(label) and re.fullmatch(r"[\w -]{1,20}", label):
        return None
    return label if (body.to_series(column) == label).sum() == 1 else None
