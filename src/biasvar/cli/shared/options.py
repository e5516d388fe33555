"""Options that several commands take, declared once. Importing this must stay cheap."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from biasvar.cli.shared.console import say

if TYPE_CHECKING:
    from biasvar.tables.table import FileTable

SPEC_HELP = (
    "NAME[:key=value,...]. NAME is linear, poly, spline, ridge, lasso, local, logistic, svm, tree, "
    "knn, forest, boosting, or an import path such as lightgbm.LGBMRegressor."
)


def option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False, **more)


Answer = tuple[Any, list[str]]  # what a command returns: its result, and notes on the data

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help='CSV, TSV, Excel, Parquet, Feather or JSON records; "-" for stdin.'
    ),
]
TargetColumn = Annotated[str, option("COL", "The column to predict.")]
FeatureColumns = Annotated[
    str | None, option("A,B", "The columns to predict from. Default: all but IDs and constants.")
]
Model = Annotated[str | None, option("SPEC", f"{SPEC_HELP} Default: linear or logistic.")]
Models = Annotated[list[str] | None, option("SPEC", f"{SPEC_HELP} Repeat it to compare models.")]
Sweep = Annotated[
    str | None,
    option("KEY=VALUES", "Vary a parameter: degree=1..15, k=1,5,25 or alpha=0.01..100:9."),
]
LossName = Annotated[
    str | None,
    option(
        "NAME",
        "squared, absolute, quantile:0.9, poisson, gamma or tweedie:1.5; for classes brier, log, "
        "zero_one or cost:fp=1,fn=5. Default: the one that the model minimises, or brier.",
    ),
]
Time = Annotated[str | None, option("COL", "Order rows by this, and test only on later ones.")]
Groups = Annotated[str | None, option("COL", "Keep rows that share this on one side of a split.")]
Weights = Annotated[str | None, option("COL", "Weigh each row by this, in the fit and the error.")]
Gap = Annotated[
    int | None,
    option("N", "With --time, timestamps to skip around a test. Default: from the data.", min=0),
]
Scheduler = Annotated[str | None, option("ADDRESS", "Run on the Dask cluster of this scheduler.")]
KnownNoise = Annotated[
    float | None, option("LOSS", "The noise, if known, in the loss's units.", min=0)
]


@dataclass(frozen=True)
class Reading:
    """How to read every file of a command."""

    missing: Annotated[
        list[str] | None, option("CELL", "Another spelling of a missing cell. Can be repeated.")
    ] = None
    real: Annotated[
        list[float] | None, option("N", "A real value, though like -999. Can be repeated.")
    ] = None
    decimal: Annotated[str | None, option("MARK", '"." or ",", where 1,234 could be either.')] = (
        None
    )
    date_order: Annotated[
        str | None, option("ORDER", "dmy, mdy or ymd, where 02/01/2024 could be either.")
    ] = None
    last_year: Annotated[
        int | None, option("YEAR", "The latest year that two digits can mean, as in 4/21/49.")
    ] = None
    text: Annotated[
        list[str] | None, option("COL", "Read this column as categories. Can be repeated.")
    ] = None
    sheet: Annotated[str | None, option("NAME", "A workbook's sheet, by name or number.")] = None
    header_row: Annotated[
        int | None, option("ROW", "The row of column names, from 1; 0 for none.", min=0)
    ] = None

    def open(self, path: Path, *, second: bool = False, verbatim: bool = False) -> FileTable:
        from biasvar.tables.conventions import Conventions
        from biasvar.tables.read import open_table

        missing = tuple(cell.strip() for cell in self.missing or ())
        real, text = tuple(self.real or ()), [] if second else self.text or []
        conventions = Conventions(missing, self.decimal, self.date_order, real, self.last_year)
        return open_table(
            path, conventions, text, self.sheet, self.header_row, second=second, verbatim=verbatim
        )


@dataclass(frozen=True)
class Running:
    """How to run a study."""

    jobs: Annotated[int | None, option("N", "Workers. Default: all cores, for long work.")] = None
    seed: Annotated[
        int, option("N", "The same seed gives the same numbers. Default: 0.", min=0)
    ] = 0
    scheduler: Scheduler = None

    @property
    def keywords(self) -> dict[str, Any]:
        return {"n_jobs": self.jobs, "random_state": self.seed}


@dataclass(frozen=True)
class Judging:
    """How a study on a table fits and scores its models."""

    scoring: Annotated[
        str | None, option("NAME", "Also judge by a scikit-learn score, such as roc_auc.")
    ] = None
    budget: Annotated[
        float | None, option("N", "At most so many fits on all rows, counted in rows.")
    ] = None
    tune_once: Annotated[
        bool, typer.Option("--tune-once", help="Run a search once, and hold its choice.")
    ] = False
    fit_params: Annotated[str | None, option("KEY=VALUE,...", "Pass these to the model's fit.")] = (
        None
    )

    def keywords(self) -> dict[str, Any]:
        from biasvar.cli.shared.specs import parse_spec

        return vars(self) | {"fit_params": parse_spec(f":{self.fit_params or ''}")[1]}


@dataclass(frozen=True)
class Printing:
    """Where a command's result goes. Every command has these options."""

    json: Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")] = False
    report: Annotated[
        Path | None, option("FILE.html", "Also write a report: one page, with figures.")
    ] = None

    def emit(self, result: Any, notes: list[str]) -> None:
        """Print `notes` on stderr, and on stdout the result: as text, or its `to_dict()`."""
        for note in notes:
            say(note, "Note")
        if self.report is not None:
            from biasvar.present.pages.report import report

            facts = {"Command": shlex.join(["biasvar", *sys.argv[1:]])}
            report(result, self.report, notes=notes, facts=facts)
            say(f"Wrote the report to {self.report}.", "Note")
        if self.json:
            content = result.to_dict()
            content["notes"] = [*content.get("notes", ()), *notes]
            typer.echo(json.dumps(content, indent=2, allow_nan=False))
        else:
            from biasvar.present.text import print_result

            print_result(result)
