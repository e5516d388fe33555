"""Figures with one named row a bar: the steps of the error, models, remedies and regions."""

import numpy as np
from matplotlib.axes import Axes

from biasvar.present import diagnosis_words, grids, words
from biasvar.present.figures import canvas
from biasvar.present.figures.canvas import COLOURS
from biasvar.present.formats import number, percent, shortened
from biasvar.study.advice.profiles import Profile
from biasvar.study.comparison import Comparison
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.noise.floor import NoiseFloor
from biasvar.study.simulation.simulate import Simulation

_BAR = 0.62
_MOST_MODELS = 30
_MOST_TIMES_BEST = 8  # beyond this a bar runs off the scale, so that the others can be read


def draw_steps(result: Decomposition, ax: Axes) -> None:
    """Each term starts where the one above ended, so that they add up to the totals."""
    *steps, training = grids.steps(result)
    names, notes, reached, ends, whiskers = [], [], 0.0, [0.0], []
    for row, step in enumerate([training, *steps]):
        term, start = step.estimate, 0.0 if step.is_total else reached
        end = start + term.value
        # A term that lowers the error runs back to the left, and is hollow.
        ax.barh(row, term.value, _BAR, start, fill=term.value >= 0, color=COLOURS[step.key])
        canvas.whisker(ax, row, start + term.low, start + term.high)
        if 0 < row < len(steps):
            ax.plot([end, end], [row + _BAR / 2, row + 1 - _BAR / 2], color=canvas.GREY, lw=0.7)
        reached = end if row else 0.0
        ends.append(end)
        whiskers.append(start + term.high)
        names.append(("" if row < 2 else "= " if step.is_total else "+ ") + step.name)
        notes.append(
            number(term.value) + ("" if step.share is None else f" ({percent(step.share)})")
        )
    ax.axhline(0.5, color=canvas.FAINT, lw=1)
    ax.set_xlim(min(ends), 1.03 * min(max(whiskers), 2 * max(ends)) or 1)
    canvas.name_rows(ax, names, result.loss_words.label, notes)
    for label, step in zip(ax.get_yticklabels()[1:], steps, strict=True):
        label.set_fontweight("bold" if step.is_total else "normal")


def draw_noise(noise: Estimate, ax: Axes) -> None:
    ax.barh(0, noise.value, _BAR, color=COLOURS["noise"])
    canvas.whisker(ax, 0, noise.low, noise.high)
    loss = noise.loss_words.label if isinstance(noise, NoiseFloor) else "error"
    canvas.name_rows(ax, ["noise"], loss, [number(noise.value)])


def draw_spread(result: Simulation, ax: Axes) -> None:
    """The quantiles of single fits' errors, which exist where their mean does not."""
    names = [f"{percent(level)} of fits" for level in result.risk_quantiles]
    errors = list(result.risk_quantiles.values())
    ax.plot(errors, range(len(errors)), "o-", color=canvas.BLUE, label="error, at most")
    if result.noise.value > 0:
        ax.axvline(result.noise.value, color=canvas.GREY, ls="--", label="noise")
    wide = errors[0] > 0 and errors[-1] > 20 * (result.noise.value or errors[0])
    ax.set_xscale("log" if wide else "linear")
    label = result.loss_words.label + (" (log scale)" if wide else "")
    canvas.name_rows(ax, names, label, [number(error) for error in errors])
    canvas.legend(ax)


def draw_comparison(comparison: Comparison, ax: Axes) -> None:
    entries = ranked(comparison)
    names, notes = words.term_names(entries[0].result), []
    stable = [entry.result for entry in entries if entry.median is None]
    for row, entry in enumerate(entries):
        if entry.median is not None:
            ax.barh(row, entry.median, _BAR, fill=False, hatch="///", edgecolor=canvas.GREY)
            notes.append(f"median\n{number(entry.median)}")
            continue
        start, risk = 0.0, entry.result.risk
        for key, name in names.items():
            value = getattr(entry.result, key).value
            # A term that lowers the error is drawn thin, back over the others.
            height, label = _BAR if value >= 0 else _BAR / 3, name * (entry.result is stable[0])
            ax.barh(row, value, height, left=start, color=COLOURS[key], label=label)
            start += value
        canvas.whisker(ax, row, risk.low, risk.high)
        notes.append(number(risk.value))
    if stable:
        reach = [min(result.risk.high, 2 * result.risk.value) for result in stable]
        limit = _MOST_TIMES_BEST * (stable[0].risk.value or np.inf)
        ax.set_xlim(0, 1.05 * min(max(reach), limit) or 1)
        canvas.legend(ax)
    for row, entry in enumerate(entries):
        if (entry.median or entry.result.risk.value) > ax.get_xlim()[1]:
            ax.plot(ax.get_xlim()[1], row, ">", color=canvas.INK, clip_on=False)
    loss = entries[0].result.loss_words.label
    canvas.name_rows(ax, [entry.name for entry in entries], loss, notes)


def ranked(comparison: Comparison) -> list[grids.Entry]:
    return sorted(grids.entries(comparison), key=lambda entry: entry.result.risk.value)[
        :_MOST_MODELS
    ]


def draw_remedies(dx: Diagnosis, ax: Axes) -> None:
    changes = [diagnosis_words.remedy_change(remedy) for remedy in dx.remedies]
    for row, change in enumerate(changes):
        colour = canvas.GREEN if change.high < 0 else COLOURS["noise"]
        ax.barh(row, 100 * change.value, _BAR, color=colour, alpha=0.9)
        canvas.whisker(ax, row, 100 * change.low, 100 * change.high)
    ax.axvline(0, color=canvas.INK, lw=0.8)
    low, high = min(c.low for c in changes), max(c.high for c in changes)
    ax.set_xlim(105 * max(min(low, -0.05), -1), 105 * min(max(high, 0.02), 1))
    names = [remedy.description for remedy in dx.remedies]
    canvas.name_rows(ax, names, "change in the error, %", [percent(c.value, True) for c in changes])


def draw_profile(dx: Diagnosis, profile: Profile, ax: Axes) -> None:
    rows = np.arange(len(profile.regions))
    for key, offset in (("bias2", -0.19), ("variance", 0.19)):
        values = [getattr(region, key) for region in profile.regions]
        ax.barh(rows + offset, values, 0.38, color=COLOURS[key], label=words.term_names(dx)[key])
    canvas.name_rows(ax, [region.label for region in profile.regions], dx.loss_words.label)
    ax.set_ylabel(shortened(profile.column, 28), **canvas.AS_TEXT)
    canvas.legend(ax)
