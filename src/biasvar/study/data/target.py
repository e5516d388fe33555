"""The user's y, as numbers or as classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.frames.columns import Cells, Column, read_quantity
from biasvar.frames.inputs import as_array, as_frame
from biasvar.numerics.arrays import FloatArray, IntArray

MOST_CLASSES = 100
_FEWEST_IN_CLASS = 4  # so that each disjoint part of a training set holds two classes
_WIDEST_SPREAD = 1e40  # intervals take sixth powers, which must fit in a float


@dataclass(frozen=True)
class Target:
    """`values` are numbers, or indices into `classes`; `given` is what the user's model is fed."""

    name: str
    values: NDArray[Any]
    given: NDArray[Any]
    classes: tuple[Any, ...] = ()

    def take(self, rows: IntArray) -> Target:
        return replace(self, values=self.values[rows], given=self.given[rows])

    def codes(self, labels: Any) -> IntArray:
        """Return the position of each label among the classes, or -1."""
        distinct, index = np.unique(np.asarray(labels), return_inverse=True)
        code_of = {label: code for code, label in enumerate(self.classes)}
        return np.array([code_of.get(label, -1) for label in distinct.tolist()])[index.ravel()]

    def in_sorted_order(self) -> Target:
        """Number the classes as scikit-learn does, for a loss that tells one from another."""
        labels, codes = np.unique(self.given, return_inverse=True)
        return replace(self, values=codes, classes=tuple(labels.tolist()))

    def matrix(self) -> FloatArray:
        """Return one column of numbers, or an indicator for each class."""
        return np.eye(len(self.classes))[self.values] if self.classes else self.values[:, None]


def read_cells(values: Any, name: str) -> tuple[str, Column, Cells]:
    """Read one value a row, none of them missing: its own name, its numbers and its cells."""
    if values is None:
        raise InputError(f"{name} is missing: it is None. Give one value a row.")
    frame = as_frame(values, name)
    cells: Any = as_array(values, name) if frame is None else frame
    if cells.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} must be one column, but its shape is {cells.shape}.")
    title, cells = ("", cells.ravel()) if frame is None else (frame.columns[0], frame[:, 0])
    column = read_quantity(cells, name)
    if len(bad := np.flatnonzero(~np.isfinite(column.values))):
        raise InputError(
            f"{name} is missing or infinite in row {bad[0]} (counting from 0; "
            f"{len(bad):,} in all). Drop those rows."
        )
    return title if isinstance(title, str) else "", column, cells


def looks_like_classes(y: Any) -> bool:
    column = read_cells(y, "The target")[1]
    return column.kind == "label" or len(np.unique(column.values)) == 2


def read_target(y: Any, classify: bool, role: str = "The target") -> Target:
    name, column, given = read_cells(y, role)
    if not classify:
        if column.kind != "number":
            held = "dates" if column.kind == "date" else "text"
            raise InputError(
                f"{role} holds {held}, but the loss needs numbers. "
                "If these are classes, pass a classifier."
            )
        return Target(name or "y", column.values, column.values)
    cells = given if isinstance(given, np.ndarray) else given.to_numpy()
    if cells.dtype == object:  # scikit-learn takes no numbers or booleans as objects
        cells = np.array(cells.tolist())
    # Classes are numbered as they first appear, so that renaming them changes no split.
    labels, first, code = np.unique(cells, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return Target(name or "y", np.argsort(order)[code], cells, tuple(labels[order].tolist()))


def check_learnable(target: Target) -> None:
    spread = float(target.values.max()) - float(target.values.min())
    if spread == 0:
        raise InputError(
            f"The target is constant (always {target.given[0]}): there is nothing to predict."
        )
    if not 1 / _WIDEST_SPREAD < spread < _WIDEST_SPREAD:
        raise InputError(f"The target spans {spread:g}, too extreme to square. Change its units.")
    if not target.classes:
        return
    counts = np.bincount(target.values)
    if len(counts) > min(MOST_CLASSES, len(target.values) / 2):
        raise InputError(
            f"The target has {len(counts):,} classes in {len(target.values):,} rows; the most is "
            f"{MOST_CLASSES}, or half the rows. If it is a quantity, pass a regressor."
        )
    second = np.argsort(-counts, kind="stable")[1]
    if counts[second] < _FEWEST_IN_CLASS:
        raise InputError(
            f'Class "{target.classes[second]}" has too few rows: {counts[second]}. '
            f"Splitting the error needs two classes with {_FEWEST_IN_CLASS} rows each."
        )
