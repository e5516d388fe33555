"""`biasvar smooth`: one column of a file against another, by local regression."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from biasvar.cli.shared import options
from biasvar.errors import InputError

if TYPE_CHECKING:
    from biasvar.models.local.smooth import Smooth

_PICTURES = (".png", ".svg", ".pdf")
_KERNELS = "epanechnikov (the default), tricube, biweight, triweight, triangular or uniform."


def smooth(
    file: options.File,
    *,
    x: Annotated[str, options.option("COL", "The column to smooth along: numbers or dates.")],
    y: Annotated[str, options.option("COL", "The column to smooth.")],
    bandwidth: Annotated[
        str, options.option("H", "auto (the default), adaptive, or a radius in x's units or days.")
    ] = "auto",
    span: Annotated[
        float | None, options.option("SHARE", "Reach to this share of the rows instead.")
    ] = None,
    degree: Annotated[int, options.option("N", "0 to 3. Default: 1.")] = 1,
    kernel: Annotated[str, options.option("NAME", _KERNELS)] = "epanechnikov",
    robust: Annotated[bool, typer.Option("--robust", help="Give outliers less weight.")] = False,
    band: Annotated[
        Literal["mean", "new", "simultaneous"],
        options.option("KIND", "mean (the default), new (rows) or simultaneous (the whole curve)."),
    ] = "mean",
    level: Annotated[float, options.option("SHARE", "The band's level. Default: 0.95.")] = 0.95,
    plot: Annotated[Path | None, options.option("FILE", "Draw it: .png, .svg or .pdf.")] = None,
    out: Annotated[
        Path | None, options.option("FILE", "Write every row with its fit and band, in order of x.")
    ] = None,
    reading: options.Reading,
) -> options.Answer:
    """Smooth one column against another, with a band.

    \b
    Examples:
      biasvar smooth crash.csv --x time --y acceleration --plot crash.png
      biasvar smooth crash.csv --x time --y acceleration --bandwidth adaptive --json
      biasvar smooth nifty.csv --x Date --y Close --bandwidth 90 --out trend.csv
    """
    from biasvar.cli.shared.dataset import load_dataset
    from biasvar.tables.labels import quoted

    if plot is not None and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"Cannot draw {plot}. End its name in {', '.join(_PICTURES)}.")
    data = load_dataset(reading.open(file), y, [x], complete=True)
    along, values = data.X.to_series(), data.y
    if not (along.dtype.is_numeric() or along.dtype.is_temporal()):
        raise InputError(
            f"Column {quoted(along.name)} is not numbers or dates. Choose another --x."
        )
    if not (values.dtype.is_numeric() or values.dtype.to_python() is bool):
        raise InputError(f"Column {quoted(values.name)} is not numbers. Choose another --y.")
    if along.n_unique() < 2:
        raise InputError(f"Column {quoted(along.name)} has one value only. Choose another --x.")

    from biasvar.models.local.regression import LocalRegression
    from biasvar.models.local.smooth import Smooth

    model = LocalRegression(_number_or_word(bandwidth), span, degree, kernel, robust)
    names = along.name, values.name
    result = Smooth.of(model, _as_array(along), _as_array(values), names, level, band)
    _write(result, plot, out)
    return result, data.notes


def _number_or_word(typed: str) -> float | str:
    try:
        return min(float(typed), 1e100)  # JSON has no infinity
    except ValueError:
        return typed


def _as_array(column: Any) -> Any:
    import polars as pl

    if column.dtype == pl.Datetime:
        column = column.dt.replace_time_zone(None).dt.cast_time_unit("us")
    elif column.dtype == pl.Time:
        column = column.cast(pl.Duration)
    return (column if column.dtype.is_temporal() else column.cast(pl.Float64)).to_numpy()


def _write(result: Smooth, plot: Path | None, out: Path | None) -> None:
    """Write both files or neither."""
    from contextlib import ExitStack

    import polars as pl

    from biasvar.frames.names import unused
    from biasvar.tables.write import atomic, write_table

    with ExitStack() as files:
        if plot is not None:
            from biasvar.present.figures.smooth import smooth_figure

            smooth_figure(result).savefig(files.enter_context(atomic(plot)), dpi=150)
        if out is not None:
            x = result.to_dict()["x"] if result.unit == "seconds" else result.x
            columns = {result.x_name: x, result.y_name: result.y}
            for name in ("fit", "low", "high", "widened"):
                columns[unused(name, columns)] = getattr(result, name)
            write_table(pl.DataFrame(columns, nan_to_null=True), out)
