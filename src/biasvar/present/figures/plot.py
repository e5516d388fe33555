"""`plot`, which draws one of a result's figures under its title."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from biasvar.errors import InputError, unknown_name
from biasvar.present import fits
from biasvar.present.figures import canvas
from biasvar.present.figures.views import views
from biasvar.present.formats import shortened

WIDTH = 7.2  # inches


def plot(
    result: Any, ax: Axes | None = None, *, kind: str | None = None, column: str | None = None
) -> Axes:
    """Draw a study's result or a fitted model on `ax`, or on a new figure, and return the axes.

    Args:
        kind: Another of the result's figures than its main one, such as "learning" or "inputs".
        column: The column to draw along, for the kinds that have a figure for each.
    """
    found = list(views(fits.presentable(result)))
    if not found:
        raise InputError("This model has nothing to draw. Pass it to diagnose, and draw that.")
    for what, wanted in (("kind", kind), ("column", column)):
        known = dict.fromkeys(filter(None, (getattr(view, what) for view in found)))
        if wanted is not None and not known:
            raise InputError(f"This figure is not drawn along a column. Leave out {wanted!r}.")
        if wanted is not None and wanted not in known:
            raise unknown_name(f"figure for the {what}", str(wanted), known)
        found = [view for view in found if wanted in (None, getattr(view, what))]
    view = found[0]
    if ax is None:
        from matplotlib import pyplot as plt

        layout = ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.12)
        ax = plt.subplots(figsize=(WIDTH, view.height + 0.5), layout=layout)[1]
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    view.draw(ax)
    key = ax.get_legend()
    above = key.get_window_extent().height * 72 / ax.figure.dpi if key else 0
    width = int(0.72 * canvas.letters(ax))
    title = textwrap.fill(shortened(view.title, 3 * width), width)
    ax.set_title(title, loc="left", pad=10 + above, size="medium", weight="bold", **canvas.AS_TEXT)
    alone = ax.figure.axes == [ax] and ax.get_subplotspec()
    if alone and isinstance(ax.figure, Figure) and ax.figure.get_layout_engine() is None:
        ax.figure.tight_layout()  # the default margins would cut the labels off
    return ax
