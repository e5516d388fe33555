"""Re-saved forms of a table give the clean file's frame, whether the file is short or long."""

import csv
import gzip
import io
import re
import zipfile
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import biasvar as bv
from biasvar.tables import source
from biasvar.tables.formats import delimited


def european(text):
    return re.sub(r"(?<=;)([3-6])(\d{3})(?=;)", r"\1.\2", text.translate(str.maketrans(",.", ";,")))


def below_header(line):
    return lambda text: text.replace("\n", f"\n{line}\n", 1)


FORMS = {
    "as it is": str,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "doubled CR": lambda text: text.replace("\n", "\r\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "pipes": lambda text: text.replace(",", "|"),
    "European": european,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "all quoted": lambda text: re.sub(r"([^,\n]+)", r'"\1"', text),
    "quoted after a space": lambda text: re.sub(r",([^,\n]+)", r', "\1"', text),
    "spaces": lambda text: text.replace(",", " , "),
    "empty for NA": lambda text: text.replace("NA", ""),
    "title": lambda text: "Penguins, all islands\n\n" + text,
    "padded title": lambda text: "Penguins,,,,,,,\nExported:,2024-01-31,,,,,,\n,,,,,,,\n" + text,
    "group headings": lambda text: "bird,bird,size,size,size,size,other,other\n" + text,
    "comments": lambda text: "# made by hand\n" + below_header("# checked")(text),
    "units": below_header(",,mm,mm,mm,g,,"),
    "empty rows": lambda text: below_header("  \n,,,,,,,")(text) + "\n \n,,,,,,,\n",
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "empty first column": lambda text: re.sub(r"(?m)^(?=.)", ",", text),
    "total and source": lambda text: text + "Total,,1,2,3,4,,\n\nSource: Palmer Station\n",
    "header again": lambda text: text + text.partition("\n")[0],
}


@pytest.fixture(params=["short", "long"])
def length(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(delimited, "_HEAD_BYTES", 3000)


@pytest.mark.filterwarnings("ignore:Skipped row")
@pytest.mark.usefixtures("length")
@pytest.mark.parametrize("form", FORMS)
def test_resaved_penguins(read, demo_data, form):
    path = demo_data / "penguins.csv"
    expected = pl.read_csv(path, null_values="NA")
    assert_frame_equal(read(FORMS[form](path.read_text())), expected, check_exact=True)


@pytest.mark.usefixtures("length")
@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ("2.5,a", (2.5, "a")),
        ("NA,a", (None, "a")),
        ('"1,000.5",a', (1000.5, "a")),
        ('7,5" nail\n8,6" nail', (8, '6" nail')),
        ('7,"two\nlines, quoted"', (7, "two lines, quoted")),
        ("7,café".encode("cp1252"), (7, "café")),
        ("oops,a", 'row 1,002: "oops"'),
        ("7,a,b", "Row 1,002 has 3 cells"),
        ('7,"open\n8,a\n9,a', "opens on line 1,002"),
        ('7,"open\n8,"again\n9,a', "opens on line 1,002"),
    ],
)
def test_a_surprise_far_down_the_file(read, late, expected):
    content = (
        b"x,label\n" + b"1,a\n2,b\n" * 500 + (late.encode() if isinstance(late, str) else late)
    )
    if isinstance(expected, str):
        with pytest.raises(bv.InputError, match=expected):
            read(content)
    else:
        assert read(content).row(-1) == expected


def test_a_long_clean_file_never_meets_the_slow_reader(read, monkeypatch):
    monkeypatch.setattr(delimited, "_decode", None)
    table = pl.DataFrame({"x": range(40_000)}).with_columns(y=pl.col("x") / 7, z=pl.lit("é"))
    assert_frame_equal(read(table.write_csv()), table, check_exact=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("By,Ann\nRows,2\n\nx,y\n1,2\n3,4\n5,6\n7,8\n", ["x", "y"], (1, 2)),
        (",a,b\n0,1.5,2\n1,3,4\n", ["column_1", "a", "b"], (0, 1.5, 2)),
        ("a\tb\nr1\t1\t2\nr2\t3\t4\n", ["column_1", "a", "b"], ("r1", 1, 2)),
        ("5.1,3,setosa\n4.9,2,setosa\n", ["column_1", "column_2", "column_3"], (5.1, 3, "setosa")),
        ("0,1,2\n0.5,1.5,7\n1,2,3\n", ["0", "1", "2"], (0.5, 1.5, 7)),
        ("land,2020,2021\nA,1,2\nB,3,4\n", ["land", "2020", "2021"], ("A", 1, 2)),
        ("a,b\nred,cat\n\nblue,dog\nblue,dog\n", ["a", "b"], ("red", "cat")),
        ("a,a,b\nred,cat,up\nred,dog,up\n", ["a_1", "a_2", "b"], ("red", "cat", "up")),
        ("x,x,x_1\n1,2,3\n", ["x_2", "x_3", "x_1"], (1, 2, 3)),
        ("x;y\n1,5;2,5\n3,5;4,5\n", ["x", "y"], (1.5, 2.5)),
        ("x,tags,y\n1,a|b;c,2\n3,d|e;f,4\n", ["x", "tags", "y"], (1, "a|b;c", 2)),
        ("size, cm;cost, €\n1;2\n3;4\n", ["size, cm", "cost, €"], (1, 2)),
        ("x\n1.5\n2\n", ["x"], (1.5,)),
        ("^x.*$,*\n1,2\n", ["^x.*$_", "*_"], (1, 2)),
        ("#,colour\n1,red\n2,blue\n", ["#", "colour"], (1, "red")),
        ("# x,y\n1,2\n3,4\n", ["# x", "y"], (1, 2)),
        ("a,b,c,d\n1,,,\n2,,,5\n3,,,\n", ["a", "b", "c", "d"], (1, None, None, None)),
        (
            "Price,Close,Open\nTicker,AB,AB\nDate,,\n2024-01-02,1,2\n2024-01-03,3,4\n",
            ["Date", "Close", "Open"],
            (date(2024, 1, 2), 1, 2),
        ),
    ],
)
def test_headers(read, text, names, first):
    table = read(text)
    assert (table.columns, table.row(0)) == (names, first)


def test_the_header_can_be_stated(read):
    assert read("By,Ann\nx,y\n1,2\n", header_row=2).rows(named=True) == [{"x": 1, "y": 2}]


def test_a_total_is_dropped_only_if_it_is_not_a_category(read):
    assert read("kind,y\nTotal,1\nPartial,2\nTotal,3\n").height == 3
    with pytest.warns(UserWarning, match=r'Skipped row 4 \("Total"\)'):
        assert read("kind,y\na,1\nb,2\nTotal,3\n").height == 2
    with pytest.warns(UserWarning, match="row 12: it is the sum"):
        assert read("kind,y\n" + "a,1.5\nb,2\n" * 5 + ",17.5\n").height == 10
    assert read("y\n" + "\n".join(str(2**i) for i in range(30))).height == 30


def test_short_rows_are_told(read):
    with pytest.warns(UserWarning, match="fewer cells than the header: 1, from row 3"):
        assert read("a,b,c\n1,2,3\n4,5\n").row(1) == (4, 5, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read("Größe,m²\nné,1\n".encode(encoding)).rows(named=True) == [{"Größe": "né", "m²": 1}]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for (row, column), cells in rows.items():
                sheet.write_row(row, column, cells)
    return content.getvalue()


def test_workbook_cells_keep_every_digit_and_their_kind(read):
    rows = [(1 / 3, 1.234, "3.755", date(2024, 1, 2), "1,5"), (1e-12, 2.345, "950", None, "2")]
    content = workbook(data={(0, 0): ["Title"], (2, 1): "abcde", (3, 1): rows[0], (4, 1): rows[1]})
    assert read(content, decimal=",").rows() == [
        (1 / 3, 1.234, 3755, date(2024, 1, 2), 1.5),
        (1e-12, 2.345, 950, None, 2),
    ]


def test_workbook_sheets_and_late_text(read):
    data = {(0, 0): "xy"} | {(i, 0): (i, i / 2) for i in range(1, 1500)} | {(1500, 0): (1, "oops")}
    content = workbook(notes={(0, 0): ["about"], (1, 0): ["this"]}, data=data)
    with pytest.raises(bv.InputError, match='row 1,501: "oops"'):
        read(content)
    with pytest.warns(UserWarning, match='Read sheet "data"'):
        assert read(content, columns=["x"]).height == 1500
    assert read(content, sheet="NOTES").columns == read(content, sheet=1).columns == ["about"]
    with pytest.raises(bv.InputError, match='Did you mean "data"'):
        read(content, sheet="date")


def test_parquet(read):
    content = io.BytesIO()
    pl.DataFrame(
        {
            " x": [1.5, float("nan")],
            "cost": [Decimal("1.25"), None],
            "kind": pl.Series(["1", "None"], dtype=pl.Categorical),
            "day": ["2024-01-31", None],
            "list": [[1], [2]],
        }
    ).write_parquet(content)
    table = read(content.getvalue(), columns=["x", "cost", "kind", "day"])
    assert table.rows() == [(1.5, 1.25, "1", date(2024, 1, 31)), (None, None, "None", None)]
    with pytest.raises(bv.InputError, match='"list" holds List'):
        read(content.getvalue())


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"x,y\n", "no rows"),
        (gzip.compress(b"x,y\n1,2\n" * 50)[:-12], "gzip data is damaged"),
        (b"PAR1 cut short", "Parquet data is damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (zipped("xl/a.xml", "x,y\n1,2\n"), "not a workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "not a table"),
        (b"x," * 30_000, "limit is 20,000"),
        (workbook(data={(0, 0): "xy", (1_000_000, 16_000): [1]}), "limit is 50,000,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_hold_no_usable_table(read, content, cause):
    with pytest.raises(bv.InputError, match=f"table.csv.*{cause}"):
        read(content)


def test_size_limits(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(source.MOST_BYTES + 1)
    with pytest.raises(bv.InputError, match="limit of 4 GB"):
        bv.read_table(tmp_path / "huge.csv")
    monkeypatch.setattr(source, "_FREE_UNPACKED_BYTES", 10**5)
    for packed in [gzip.compress(b"0" * 10**6), zipped("xl/worksheets/a.xml", b"0" * 10**6)]:
        with pytest.raises(bv.InputError, match="unpacks to over 200 times"):
            read(packed)


def test_paths(tmp_path):
    (tmp_path / "sales [2024].csv").write_text("x\n1\n")
    assert bv.read_table(str(tmp_path / "sales [2024].csv")).item() == 1
    with pytest.raises(bv.InputError, match=r'Did you mean "sales \[2024\].csv"'):
        bv.read_table(tmp_path / "sale [2024].csv")
    with pytest.raises(bv.InputError, match="Cannot read"):
        bv.read_table(tmp_path)


@pytest.mark.parametrize(
    ("name", "date_form", "rows"),
    [
        ("nse_nifty50_2024", "%d-%b-%Y", 249),
        ("nse_india_vix", "%d-%b-%Y", 248),
        ("niftyindices_nifty50", "%d %b %Y", 7702),
        ("investing_india_vix", "%d-%m-%Y", 4235),
        ("investing_nifty50", "%m/%d/%Y", 2725),
        ("yahoo_nsei", "%Y-%m-%d", 3437),
    ],
)
def test_every_cell_of_the_market_exports(outside_data, name, date_form, rows):
    def value(title, cell):
        if title == "Date":
            return datetime.strptime(cell, date_form).date()
        if title == "Index Name":
            return cell
        if cell in ("", "-", "null"):
            return None
        scale = {"M": 10**6, "B": 10**9}.get(cell[-1], 1)
        return float(Decimal(cell.replace(",", "").rstrip("%MB")) * scale)

    path = outside_data / "market" / f"{name}.csv"
    titles, *body = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    titles = [title.strip() for title in titles]
    table = bv.read_table(path)
    assert (table.columns, table.height) == (titles, rows)
    assert table.rows() == [tuple(map(value, titles, row, strict=True)) for row in body]


@pytest.mark.usefixtures("length")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_symbols_survive_each_encoding(read, encoding):
    table = read(("€;°\n" + "1,5;§é\n" * 1000).encode(encoding))
    assert table.to_dict(as_series=False) == {"€": [1.5] * 1000, "°": ["§é"] * 1000}
