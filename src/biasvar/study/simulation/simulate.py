"""The split under a known truth, from many training sets."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

import numpy as np

from biasvar.checks import check_whole
from biasvar.errors import InputError, unknown_name
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.sample import column_names
from biasvar.study.decompose.analysis import Decomposition, model_name
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured
from biasvar.study.inference.result import UNLISTED
from biasvar.study.losses.choice import loss_for, with_a_task
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.setting import check_seed
from biasvar.study.resampling.sums import closed_forms
from biasvar.study.resampling.workers import Workers
from biasvar.study.simulation.coefficients import Coefficients, aimed_at
from biasvar.study.simulation.points import choose_points
from biasvar.study.simulation.polynomial_replicates import PolynomialReplicates, can_batch
from biasvar.study.simulation.replicates import Batch, Replicates
from biasvar.study.simulation.truth import Truth

_BATCHES = 20
MOST_ROWS = 10**7
_MOST_ROUNDS = 10**6
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class SimulationOptions(TypedDict, total=False):
    """The keyword options of every study of a truth; `simulate` explains them."""

    rounds: int | None
    n_jobs: int | None
    random_state: int | None
    progress: bool | None


@dataclass(frozen=True)
class Pointwise:
    """The terms at each point; the totals are their means under `weights`.

    `truth`, `average` (the mean hypothesis) and each of `fits` have a number a point, or for
    classes a probability a class. For numbers, `truth` is the best prediction under the loss.
    """

    X: Any
    weights: FloatArray
    truth: FloatArray
    average: FloatArray
    bias2: FloatArray
    variance: FloatArray
    noise: FloatArray
    fits: FloatArray = field(metadata=UNLISTED)


@dataclass(frozen=True, repr=False, kw_only=True)
class Simulation(Decomposition):
    """The intervals are Monte Carlo error. `risk_quantiles` are those of single fits' risks.

    Where `heavy_tailed`, rare fits make most of the mean, which therefore has no upper bound.
    """

    kind = "simulation"
    rounds: int
    risk_quantiles: dict[float, float]
    points: Pointwise = field(compare=False)
    coefficients: Coefficients | None = field(compare=False)


def simulate(
    model: Any,
    truth: Truth,
    n: int | None = None,
    *,
    loss: str | Loss | None = None,
    **options: Unpack[SimulationOptions],
) -> Simulation:
    """Split the error of a model that is trained on `n` rows drawn from a known truth.

    Args:
        n: The rows of each training set. A fixed design has its own.
        rounds: The training sets drawn. By default from 100 to 4,000, by what a fit costs.
        loss, n_jobs, random_state, progress: As in `decompose`.
    """
    return simulate_all([model], truth, n, loss, options)[0][0]


def simulate_all(
    models: list[Any],
    truth: Truth,
    n: int | None,
    given_loss: str | Loss | None,
    options: SimulationOptions,
) -> list[tuple[Simulation, Measured]]:
    """Return each model's simulation and its risk, all from the same seeds and points."""
    if not isinstance(truth, Truth):
        raise InputError(f"The truth must be a biasvar.Truth, not a {type(truth).__name__}.")
    for name in options:
        if name not in SimulationOptions.__annotations__:
            raise unknown_name("option", name, ["n", "loss", *SimulationOptions.__annotations__])
    models = [with_a_task(model, None, lambda: truth.probabilities is not None) for model in models]
    loss, seed = loss_for(models, given_loss), check_seed(options.get("random_state", 0))
    workers, rng = (
        Workers(options.get("n_jobs"), options.get("progress")),
        np.random.default_rng(seed),
    )
    smooth = all(closed_forms(model, loss).linear_in_y for model in models)
    points = choose_points(truth, loss.classify, smooth, rng)
    if truth.fixed and n not in (None, len(points.X)):
        raise InputError(f"The fixed design has {len(points.X):,} rows, not {n}. Leave n out.")
    n = len(points.X) if truth.fixed else check_whole(n, "n", 2, MOST_ROWS)
    seeds = [int(each) for each in rng.integers(2**63, size=_BATCHES)]
    best = points.law.best_prediction(loss)
    plain = not truth.fixed and truth.noise == "gaussian"
    batched = plain and all(can_batch(model, loss, points.X, n) for model in models)
    rounds = options.get("rounds")
    if rounds is None:
        rounds = 4000 if batched and n <= 200 else max(_rounds(m, loss, truth, n) for m in models)
    count = -(-check_whole(rounds, "rounds", _BATCHES, _MOST_ROUNDS) // _BATCHES)
    kind, simulations = PolynomialReplicates if batched else Replicates, []
    for model in models:
        work = kind(model, truth, n, loss, points, count)
        simulations.append(_summarise(work, *_run_batches(work, workers, seeds), best, seed))
    return simulations


def _rounds(model: Any, loss: Loss, truth: Truth, n: int) -> int:
    if closed_forms(model, loss).linear_in_y and truth.fixed:
        return 100  # these give only the sample fits and quantiles
    slow = any(
        name.endswith(("n_estimators", "early_stopping", "cv")) for name in model.get_params()
    )
    return 100 if n > 2000 else 200 if slow or n > 200 else 1000


def _run_batches(
    work: Replicates, workers: Workers, seeds: list[int]
) -> tuple[list[Batch], list[str]]:
    """Return a batch for each seed, and notes. A batch in which every fit failed is drawn anew."""
    batches: list[Batch] = []
    failures, notes = Counter[str](), []
    while seeds:
        outcomes = workers.map(work.run, seeds, "Simulating")
        batches += [o for o in outcomes if isinstance(o, Batch)]
        failures.update(f for o in outcomes for f in (o.failures if isinstance(o, Batch) else o))
        seeds = [s + 1 for s, o in zip(seeds, outcomes, strict=True) if not isinstance(o, Batch)]
        fits = sum(batch.rounds for batch in batches) + failures.total()
        if failures:
            told = f"{failures.total()} of {fits} fits failed: {failures.most_common(1)[0][0]}"
            if failures.total() > fits / 2:
                raise InputError(f"The model could not be fitted. {told}")
            notes = [f"The figures are for the fits that succeeded. {told}"]
    if one_class := sum(batch.one_class for batch in batches):
        notes.append(
            f"{one_class} of {fits} training sets held one class, which the model cannot be "
            "fitted to. They count as fits that always predict that class."
        )
    return batches, notes


def _summarise(
    work: Replicates, batches: list[Batch], notes: list[str], best: FloatArray, seed: int
) -> tuple[Simulation, Measured]:
    points, loss = work.points, work.loss
    noise = points.law.expected(loss, best)
    alone = points.law.expected(loss, np.array([batch.mean_prediction for batch in batches]))
    average, at = _terms_at(work, batches, alone, noise)
    # The jackknife over batches, and the points' own sampling, give the Monte Carlo error.
    left_out = [
        _terms_at(work, batches[:i] + batches[i + 1 :], np.delete(alone, i, 0), noise)[1]
        for i in range(_BATCHES)
    ]
    totals = {}
    for name, values in at.items():
        others = np.array([points.weights @ terms[name] for terms in left_out])
        influence = (others.mean() - others) * (_BATCHES - 1) / _BATCHES
        totals[name] = Measured(
            float(points.weights @ values), influence, {"points": points.error_of_mean(values)}
        )
    if totals["bias2"].value < 0:  # it is corrected for the finite rounds, and so can overshoot
        totals["variance"] = totals["variance"].at(totals["risk"].value - totals["noise"].value)
        totals["bias2"] = totals["bias2"].at(0)
    risks = np.sort(np.concatenate([batch.risks for batch in batches]))
    heavy = _heavy_tailed(risks - totals["noise"].value, float(np.median(risks)))
    ends = {
        name: total.estimate().within(-np.inf if loss.signed and name == "variance" else 0)
        for name, total in totals.items()
    }
    if heavy:
        ends |= {
            name: Estimate(ends[name].value, ends[name].low, np.inf)
            for name in ("risk", "bias2", "variance")
        }
    errors = np.array([batch.train_error for batch in batches])
    centre, column = points.law.centre, slice(None) if loss.classify else 0
    result = Simulation(
        model=model_name(work.model),
        target="y",
        features=tuple(column_names(points.X)),
        rows=work.n,
        loss=loss.name,
        loss_words=loss.words,
        seed=seed,
        options={},
        risk=ends["risk"],
        bias2=ends["bias2"],
        variance=ends["variance"],
        noise=ends["noise"],
        train_error=Measured(float(errors.mean()), (errors - errors.mean()) / _BATCHES)
        .estimate()
        .within(0),
        noise_is_bound=False,
        heavy_tailed=heavy,
        exact=ends["risk"].value <= loss.rounding(centre.ravel()),
        rounds=len(risks),
        risk_quantiles=dict(zip(_QUANTILES, np.quantile(risks, _QUANTILES).tolist(), strict=True)),
        points=Pointwise(
            np.asarray(points.X),
            points.weights,
            centre if loss.classify else best[:, 0],
            average[:, column],
            np.maximum(at["bias2"], 0),
            at["variance"],
            at["noise"],
            np.array([batch.fit[:, column] for batch in batches]),
        ),
        coefficients=_coefficients(work, batches, seed) if loss.aims_at_mean else None,
        notes=tuple(notes),
    )
    return result, totals["risk"]


def _terms_at(
    work: Replicates, batches: list[Batch], alone: FloatArray, noise: FloatArray
) -> tuple[FloatArray, dict[str, FloatArray]]:
    """Return the mean hypothesis, and the terms at each point. `alone`: the batch means' risks."""
    loss, risk = work.loss, np.mean([batch.risk_at for batch in batches], axis=0)
    average = loss.mean_prediction(np.array([batch.mean_prediction for batch in batches]))
    systematic = work.points.law.expected(loss, average)
    if not (loss.signed and loss.classify):  # a mean of few fits keeps a little of their variance
        systematic -= (alone.mean(axis=0) - systematic) / (len(batches) - 1)
    terms = {
        "risk": risk,
        "bias2": systematic - noise,
        "variance": risk - systematic,
        "noise": noise,
    }
    return average, terms


def _heavy_tailed(excess: FloatArray, typical: float) -> bool:
    """Whether the worst hundredth of the fits make over half of the risk above the noise."""
    worst = excess[-max(len(excess) // 100, 1) :]
    return bool(worst.sum() > 0.5 * excess.sum() and worst[-1] > 5 * typical and worst[-1] > 1e-20)


def _coefficients(work: Replicates, batches: list[Batch], seed: int) -> Coefficients | None:
    moments = [batch.coefficients for batch in batches if batch.coefficients is not None]
    if len(moments) < len(batches) or len({len(each.mean) for each in moments}) > 1:
        return None
    with warnings.catch_warnings(action="ignore"):
        terms, truth = aimed_at(work.model, work.points, np.random.default_rng(seed))
    means = np.array([each.mean for each in moments])
    if len(truth) != means.shape[1]:
        return None
    variance = np.mean([each.variance for each in moments], axis=0) + means.var(axis=0, ddof=1)
    return Coefficients.of(terms, truth, means.mean(axis=0), variance)
