"""A basis written as a formula, evaluated by formulaic."""

import builtins
import copy
import keyword
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, update_wrapper
from typing import Any

import formulaic  # type: ignore[import-untyped]
import numpy as np
from formulaic.transforms import TRANSFORMS, basis_spline  # type: ignore[import-untyped]

from biasvar.checks import check_size
from biasvar.errors import InputError, unknown_name
from biasvar.frames.columns import Column
from biasvar.frames.encoding import ColumnType, Encoder, Use, require_every_label
from biasvar.frames.table import Table
from biasvar.models.bases.basis import Basis
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.matrices import Matrix
from biasvar.numerics.sums.rows import Rows

_TOKEN = re.compile(
    r"""`(?P<ticked>[^`]+)` | Q\(\s*["'](?P<asked>.+?)["']\s*\) | "[^"]*" | '[^']*'
    | (?<![\w.)\]])(?P<name>[^\W\d][\w.]*)(?P<called>\s*(?:\(|=(?!=)))?
    | (?<![\w.)\]])(?P<rest>\.)(?!\w)""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_CALL = re.compile(r"\w\([^()]*\)|\{[^{}]*\}")
_IDLE_POWER = re.compile(r"[\w.]+\s*(\^|\*\*)")
_CALLED = re.compile(r"([\w.]+)\s*\(")
_CONTEXT = {
    "sqrt": np.sqrt,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "pi": np.pi,
    # formulaic's default is to fail on a new row outside the training range.
    "bs": update_wrapper(partial(basis_spline, extrapolation="extend"), basis_spline),
}
_UFUNCS = {
    f"np.{name}" for name, f in vars(np).items() if isinstance(f, np.ufunc) and not f.signature
}
_ROW_BY_ROW = {*TRANSFORMS, *_CONTEXT, *_UFUNCS} - {"lag"}


class Formula(Basis):
    """Terms in formulaic's notation, such as "vix + I(vix**2) + log(oi) + region:size".

    The columns of an array are x0, x1, …, or x if there is one. A formula is Python code, so
    never take one from a source that you do not trust.
    """

    __module__ = "biasvar"

    def __init__(self, formula: str) -> None:
        self.formula = formula

    def prepare(self, table: Table, y: Any, weights: FloatArray | None, use: Use) -> Rows:
        check_syntax(self.formula)
        names = columns_named(self.formula, list(_names(table)))
        used = _used(table, names)
        columns, self.named_ = used.columns(), table.named
        self.encoder_ = Encoder(names, [ColumnType.of(column, weights) for column in columns])
        data = self._data(columns, used)
        with _explained(self.formula):
            terms = self._parse(data, use)
            self._check_size(terms, data)
            matrix = terms.get_model_matrix(data, _CONTEXT, output="numpy", na_action="ignore")
        self.spec_, self.skipped_ = matrix.model_spec, int(use.intercept)
        self.terms_ = [
            name.replace("[T.", "[") for name in self.spec_.column_names[self.skipped_ :]
        ]
        self.shares_ = {}
        for factor in self.spec_.factor_contrasts:
            if name := _lone_label(factor.expr, data):
                counts = data[[name]].assign(_=1.0 if weights is None else weights)
                totals = counts.groupby(name, observed=True)["_"].sum()
                self.shares_[name] = (totals / totals.sum()).to_dict()
        values = self._finite(matrix, table)
        self._require_row_by_row(data, values)
        return Rows(values, y, weights)

    def needs(self) -> list[str] | None:
        return self.encoder_.names if self.named_ else None

    def expand(self, table: Table) -> Matrix:
        used = _used(table, self.encoder_.names)
        data = self._data(self.encoder_.read(used), used)
        with _explained(self.formula):
            return self._finite(self._evaluate(data), table)

    def _data(self, columns: list[Column], table: Table) -> Any:
        """Give formulaic floats, since powers of integers overflow, and categories."""
        import pandas as pd  # type: ignore[import-untyped]  # formulaic's own dependency

        data: dict[str, Any] = {}
        for name, column in zip(table.names, require_every_label(table, columns), strict=True):
            if column.kind == "label":
                data[name] = pd.Categorical.from_codes(column.codes, column.labels)
            else:
                table.require_finite(column.values, f'Column "{name}"')
                data[name] = self.encoder_.in_units(column)
        return pd.DataFrame(data)

    def _require_row_by_row(self, data: Any, values: FloatArray) -> None:
        """Refuse a term such as x - np.mean(x), which new rows would work out among themselves."""
        for term, column in zip(self.terms_, values.T, strict=True):
            if {*_CALLED.findall(term)} <= _ROW_BY_ROW:
                continue
            for row in (column.argmin(), column.argmax()):
                with _explained(self.formula), warnings.catch_warnings(action="ignore"):
                    alone = self._evaluate(data.iloc[[row]])[0, self.skipped_ :]
                at, scale = self.terms_.index(term), np.abs(column).max()
                if not abs(alone[at] - column[row]) <= 1e-9 * scale:
                    raise InputError(
                        f"The term {term} depends on the other rows, so it would mean something "
                        "else for new ones. Use center(x) or scale(x), which keep the training "
                        "rows' mean and spread, or write the number itself."
                    )

    @property
    def _labels(self) -> dict[str, tuple[str, ...]]:
        kinds = zip(self.encoder_.names, self.encoder_.types, strict=True)
        return {name: kind.labels for name, kind in kinds if kind.labels}

    def _parse(self, data: Any, use: Use) -> Any:
        available = {"__formulaic_variables_available__": list(data)}
        text = self.formula if use.intercept else f"{self.formula} - 1"
        terms: Any = formulaic.Formula(text, _context=available)
        if use.intercept and "1" not in map(str, terms):
            raise InputError(
                f'The formula "{self.formula}" removes the intercept, which belongs to the model. '
                "Use LeastSquares with fit_intercept=False."
            )
        return terms

    def _check_size(self, terms: Any, data: Any) -> None:
        labels = self._labels

        def width(expression: str) -> int:
            name = _lone_label(expression, data)
            return data[name].nunique() if name and (name in labels or name != expression) else 1

        size = sum(np.prod([float(width(f.expr)) for f in term.factors]) for term in terms)
        remedy = "Drop an interaction, or a column with many labels."
        check_size(len(data), int(size), f'The formula "{self.formula}"', remedy)

    def _evaluate(self, data: Any) -> FloatArray:
        """A new category gets the average over the known ones, at their training shares."""
        for name, shares in self.shares_.items():
            if (new := ~data[name].isin(list(shares)).to_numpy()).any():
                result = np.empty((len(data), len(self.spec_.column_names)))
                if not new.all():
                    result[~new] = self._evaluate(data[~new])
                result[new] = sum(
                    share * self._evaluate(data[new].assign(**{name: level}))
                    for level, share in shares.items()
                )
                return result
            if labels := self._labels.get(name):
                data = data.assign(
                    **{name: data[name].astype("category").cat.set_categories(labels)}
                )
        return np.asarray(self.spec_.get_model_matrix(data, context=_CONTEXT), dtype=np.float64)

    def _finite(self, matrix: Any, table: Table) -> FloatArray:
        values = np.asarray(matrix, dtype=np.float64)[:, self.skipped_ :]
        if not values.shape[1]:
            raise InputError(f'The formula "{self.formula}" gives no term that varies. Add one.')
        table.require_finite_matrix(values, self.terms_)
        return values


def mentioned(formula: str) -> list[str]:
    """List the names in a formula that could be columns, with "." for all the others."""
    found = []
    for token in _TOKEN.finditer(formula):
        name = token["ticked"] or token["asked"] or token["rest"] or token["name"]
        if name and not token["called"]:
            found.append(name)
        elif name and "." in name:
            found.append(name.partition(".")[0])  # the owner of a method
    return found


def columns_named(formula: str, columns: list[str], but: str | None = None) -> list[str]:
    """List the columns that a formula uses, where "." is all `but` one; refuse an unknown name."""
    used = []
    for name in mentioned(formula):
        root = name if name in columns else name.partition(".")[0]
        if name == "." or root in columns:
            used += [column for column in columns if column != but] if name == "." else [root]
        elif not (
            root in TRANSFORMS
            or root in _CONTEXT
            or keyword.iskeyword(root)
            or hasattr(builtins, root)
        ):
            raise unknown_name("column", name, columns)
    if not used:
        raise InputError(f'The formula "{formula}" uses no column. Name one, such as {columns[0]}.')
    return list(dict.fromkeys(used))


def _names(table: Table) -> dict[str, int]:
    names = {name: j for j, name in enumerate(table.names)}
    return names | {"x": 0} if table.names == ["x0"] else names


def _used(table: Table, names: list[str]) -> Table:
    places = _names(table)
    used = copy.copy(table.select([table.keys[places[name]] for name in names]))
    used.names = names
    return used


def _lone_label(expression: str, data: Any) -> str | None:
    """Return the column of a factor that is just that column, or C() of it."""
    inside = re.fullmatch(r"C\(\s*`?(.+?)`?\s*(,.*)?\)", expression)
    name = inside[1] if inside else expression
    return name if name in data else None


def check_syntax(formula: Any) -> None:
    if not isinstance(formula, str):
        raise InputError(f'A formula is text such as "a + log(b)", not {formula!r}.')
    bare = _QUOTED.sub("name", formula)
    if "~" in bare.split("(")[0].split("{")[0] or re.search(r"[\w)]\s*~", bare):
        raise InputError(f'Give only the right of "~" in "{formula}". The target is y.')
    caret = re.search(r"(\bI\(|\{)[^(){}]*\^", bare)
    while "(" in bare or "{" in bare:
        # A call becomes a plain name; a bracketed sum, whose power is meaningful, a blank.
        simpler = re.sub(r"(?<!\w)\([^()]*\)", " @ ", _CALL.sub("f", bare), count=1)
        if simpler == bare:
            break
        bare = simpler
    if caret or _IDLE_POWER.search(bare):
        raise InputError(
            f'In "{formula}", the power would not raise a value. Write x squared as I(x**2).'
        )


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    """Turn whatever the user's expressions raise into one message. Their NaNs are found later."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f'Cannot use the formula "{formula}": {cause}') from error
