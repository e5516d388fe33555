"""Several models, or one along a parameter, on the same splits and above one noise floor."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from biasvar.errors import InputError, unknown_name
from biasvar.study.data.clones import unfitted
from biasvar.study.decompose.analysis import Analysis, Decomposition, analyse, model_name
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.result import Result
from biasvar.study.losses.choice import loss_for
from biasvar.study.noise.floor import check_noise
from biasvar.study.resampling.opening import open_study
from biasvar.study.simulation.simulate import simulate_all
from biasvar.study.simulation.truth import Truth

_DUST = 1e-9  # of the risk


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Result):
    """Each model's decomposition by name, and by how much its risk exceeds that of the `best`."""

    kind = "comparison"
    results: Mapping[str, Decomposition]
    best: str
    differences: Mapping[str, Estimate]

    def __getitem__(self, name: str) -> Decomposition:
        return self.results[name]


@dataclass(frozen=True, repr=False, kw_only=True)
class ComplexityCurve(Result):
    """A decomposition at each of `values`, and by how much its risk exceeds that of the `best`.

    `simplest` is the least flexible value whose risk cannot be told from the best one's.
    """

    kind = "complexity curve"
    parameter: str
    values: tuple[Any, ...]
    results: tuple[Decomposition, ...]
    differences: tuple[Estimate, ...]
    best: Any
    simplest: Any


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any = None,
    **options: Any,
) -> Comparison:
    """Decompose each named model's error, and pair their risks.

    The options are `decompose`'s; or pass a `Truth` for X and y, with `n` and `simulate`'s options.
    """
    if not isinstance(models, Mapping) or not models:
        raise InputError('Pass the models by name, as {"name": model, ...}.')
    results, differences = _contest(list(models.values()), X, y, options)
    names = [str(name) for name in models]
    return Comparison(
        results=dict(zip(names, results, strict=True)),
        best=names[_best(results)],
        differences=dict(zip(names, differences, strict=True)),
        notes=_notes(names, results),
    )


def complexity_curve(
    model: Any,
    X: Any,
    y: Any = None,
    parameter: Any = None,
    values: Iterable[Any] | None = None,
    **options: Any,
) -> ComplexityCurve:
    """Decompose the error at each value of a parameter.

    The options are `decompose`'s; or pass a `Truth` for X and y, with `n` and `simulate`'s options:
    `complexity_curve(model, truth, "basis__degree", range(1, 9), n=20)`.
    """
    if isinstance(X, Truth) and isinstance(y, str):
        y, parameter, values = None, y, parameter if values is None else values
    loss_for([model], None)
    if parameter not in model.get_params():
        raise unknown_name("parameter", str(parameter), model.get_params())
    values = tuple(
        v.item() if isinstance(v, np.generic) else v for v in (() if values is None else values)
    )
    if not values:
        raise InputError(f"Give at least one value of {parameter}.")
    models = [unfitted(model).set_params(**{parameter: value}) for value in values]
    results, differences = _contest(models, X, y, options)
    as_good = [i for i, difference in enumerate(differences) if _as_good(difference, results[i])]
    # Whichever way the parameter runs, a less flexible model fits its training rows less well.
    best = _best(results)
    training = [result.train_error.value for result in results]
    simplest = max(as_good, key=training.__getitem__)
    if np.isclose(training[simplest], training[best], 0, _DUST * results[best].risk.value):
        simplest = best
    return ComplexityCurve(
        parameter=parameter,
        values=values,
        results=tuple(results),
        differences=tuple(differences),
        best=values[best],
        simplest=values[simplest],
        notes=_notes([f"{parameter}={model_name(value)}" for value in values], results),
    )


def _as_good(difference: Estimate, result: Decomposition) -> bool:
    """A wide interval is no proof of equality, so the difference must also be small."""
    return difference.low <= 0 and difference.value <= 0.1 * result.risk.value


def _best(results: list[Decomposition]) -> int:
    return int(np.argmin([result.risk.value for result in results]))


def _notes(names: list[str], results: list[Decomposition]) -> tuple[str, ...]:
    shared = [note for note in results[0].notes if all(note in r.notes for r in results)]
    own = zip(names, results, strict=True)
    return (*shared, *(f"{name}: {n}" for name, r in own for n in r.notes if n not in shared))


def _contest(
    models: list[Any], X: Any, y: Any, options: Any
) -> tuple[list[Decomposition], list[Estimate]]:
    loss = options.pop("loss", None)
    results: list[Decomposition]
    if isinstance(X, Truth):
        simulated = simulate_all(models, X, options.pop("n", y), loss, options)
        results = [result for result, _ in simulated]
        least = simulated[_best(results)][1]
        return results, [(risk - least).estimate() for _, risk in simulated]
    check_noise(noise := options.pop("noise", None))
    opened = open_study(models, X, y, loss, options)
    analyses = analyse(opened.models, opened.setting, noise)
    best = analyses[_best([analysis.result for analysis in analyses])]
    results = [_above_one_noise(analysis, best) for analysis in analyses]
    return results, [_difference(analysis, best) for analysis in analyses]


def _above_one_noise(analysis: Analysis, best: Analysis) -> Decomposition:
    """The noise belongs to the table. If the best model beats the floor, it lowers it for all."""
    terms = analysis.terms.above(best.terms)
    ends, outdated = terms.estimates(), set(terms.notes) - set(best.terms.notes)
    return replace(
        analysis.result,
        noise=best.result.noise,
        bias2=ends["bias2"],
        variance=ends["variance"],
        noise_is_bound=terms.noise_is_bound,
        notes=tuple(note for note in analysis.result.notes if note not in outdated),
    )


def _difference(analysis: Analysis, best: Analysis) -> Estimate:
    # The luck of the training rows does not cancel as that of the test rows does.
    gap = abs(analysis.terms.variance.value - best.terms.variance.value)
    luck = np.sqrt(gap * best.terms.risk.value) / analysis.setting.sample.unit_count**0.5
    return (analysis.terms.risk - best.terms.risk).with_error(luck).estimate()
