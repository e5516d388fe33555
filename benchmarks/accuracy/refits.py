"""The raw refits behind a diagnosis, kept on disk so that trying another formula is cheap.

They are kept in .cache/refits under a digest of the source that makes them. The source that turns
them into figures, which `FORMULAS` lists, can change without a single new fit.
"""

import hashlib
import pickle
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import ClassVar

import numpy as np
from joblib import Parallel, delayed
from sklearn.pipeline import Pipeline
from stored import CACHE

import biasvar as bv
from biasvar.study.advice.findings import constant_risk
from biasvar.study.advice.reachable import by_references
from biasvar.study.advice.verdict import reach_verdict
from biasvar.study.decompose.analysis import analysis_of
from biasvar.study.decompose.forecast import forecaster
from biasvar.study.decompose.learning_curve import twin_curve
from biasvar.study.decompose.terms import split_error
from biasvar.study.decompose.twin import Twin
from biasvar.study.losses.choice import as_loss
from biasvar.study.noise.blend import blend_of, fit_references
from biasvar.study.noise.floor import floor_of
from biasvar.study.resampling.levels import try_model
from biasvar.study.resampling.plan import plan_refits
from biasvar.study.resampling.setting import prepare
from biasvar.study.resampling.workers import Workers

MAKERS = ("frames", "numerics/flexible", "study/decompose", "study/noise", "study/resampling")
FORMULAS = ("extrapolation.py", "floor.py", "forecast.py", "terms.py")
GROWTHS = (4, 10, 16)


class Counted(Pipeline):
    """Notes the rows of each fit on the class, which clones share within one process."""

    sizes: ClassVar[list[int]] = []

    def fit(self, X, y=None, **params):
        self.sizes.append(len(X))
        return super().fit(X, y, **params)


@dataclass(frozen=True)
class Refits:
    """`learners` has each one's trials, its points and its curve in the twin, and its cost."""

    setting: object
    references: object
    blend: object
    learners: dict

    def floor(self, calibration):
        return floor_of(self.references, self.blend, replace(self.setting, calibration=calibration))

    def terms(self, calibration, floor, twinned=True):
        setting = replace(self.setting, calibration=calibration)
        return {
            name: split_error(trials, near if twinned else None, floor, setting)
            for name, (trials, near, *_) in self.learners.items()
        }

    def forecasts(self, calibration, terms, twinned=True):
        setting, found = replace(self.setting, calibration=calibration), {}
        for name, (trials, _, curve, _) in self.learners.items():
            law = forecaster(trials, curve if twinned else None, terms[name], setting)
            found[name] = {f"{g}n": law.change(g * len(setting.sample)) for g in GROWTHS}
        return found

    def figures(self, calibration, twinned=True):
        """Return what `diagnose` would report for each learner, without remedies or shift."""
        setting, terms = self.setting, self.terms(calibration, self.floor(calibration), twinned)
        found, constant = self.forecasts(calibration, terms, twinned), constant_risk(setting).value
        for name, own in terms.items():
            best = by_references(self.blend, own, setting.sample, setting.loss)
            verdict = reach_verdict(own, None, constant, best.gain, -found[name]["10n"].value)
            more = {"reachable": best.error, "verdict": verdict, "fits": self.learners[name][-1]}
            found[name] |= own.estimates() | more
        return found


def refit_all(X, y, models, loss, **options):
    setting = prepare(X, y, as_loss(loss), n_jobs=1, progress=False, **options)
    references = fit_references(setting)
    return refit_learners(models, setting, references, blend_of(references, setting))


def refit_learners(models, setting, references, blend, budget=np.inf):
    floor, twin, learners = floor_of(references, blend, setting), Twin(setting, blend), {}
    for name, model in models.items():
        Counted.sizes.clear()
        counted = Counted(getattr(model, "steps", [("model", model)]))
        own = replace(setting, workers=Workers(1, False), budget=budget, rows=len(setting.sample))
        plan = plan_refits(own)
        trials = try_model(counted, own, plan)
        analysis = analysis_of(counted, own, plan, floor, twin, trials)
        points, fits = (analysis.twinned, twin_curve(analysis)), sum(Counted.sizes) / own.rows
        learners[name] = replace(trials, by_row=None), *points, fits
    return Refits(setting, references, blend, learners)


def within_budget(tables, models_for, budget, label=None):
    """Refit the learners of each table anew, beside the same references."""

    def task(key, old):
        models = models_for(key, old.setting.sample.X)
        make = partial(refit_learners, models, old.setting, old.references, old.blend, budget)
        return delayed(stored_refits)("{1}-{0}-{2}-".format(*key) + f"{budget:g}", make, label)

    return dict(zip(tables, Parallel(-1)(task(*each) for each in tables.items()), strict=True))


@cache
def source_digest():
    package = Path(bv.__file__).parent
    files = sorted(file for folder in MAKERS for file in (package / folder).glob("*.py"))
    source = b"".join(file.read_bytes() for file in files if file.name not in FORMULAS)
    return hashlib.sha256(source).hexdigest()[:10]


def stored_refits(key, make, label=None):
    """Return the refits kept under `key`, or make and keep them."""
    path = CACHE / "refits" / (label or source_digest()) / f"{key}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(pickle.dumps(make()))
        partial.replace(path)
    return pickle.loads(path.read_bytes())
