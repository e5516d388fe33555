"""From a study's arguments to its setting, and the models that it will refit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.study.data.clones import unfitted
from biasvar.study.data.parts import is_search, last_step
from biasvar.study.data.target import looks_like_classes
from biasvar.study.losses.choice import loss_for, with_a_task
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.levels import require_success
from biasvar.study.resampling.setting import Options, Setting, prepare
from biasvar.study.resampling.splits import Split


@dataclass(frozen=True)
class Opening:
    """`held` has, for each model, the parameters that its search chose once, if it did."""

    models: list[Any]
    setting: Setting
    held: list[dict[str, Any]]


def open_study(
    models: list[Any], X: Any, y: Any, loss: str | Loss | None, options: Options
) -> Opening:
    models = [with_a_task(model, loss, lambda: looks_like_classes(y)) for model in models]
    setting = prepare(X, y, loss_for(models, loss), **options)
    if not options.get("tune_once"):
        return Opening(models, setting, [{} for _ in models])
    held = [_tuned(model, setting) for model in models]
    if not any(held):
        raise InputError("tune_once needs a search, such as GridSearchCV, and there is none.")
    chosen = "; ".join(", ".join(f"{k}={v}" for k, v in each.items()) for each in held if each)
    note = (
        f"The search was run once, on all rows, and its choice was held: {chosen}. That leaves out "
        "the luck of choosing, so the error and the variance may be too low."
    )
    told = {**setting.options, "tune_once": chosen}
    setting = replace(setting, options=told, notes=(note, *setting.notes))
    return Opening(list(map(_holding, models, held, strict=True)), setting, held)


def _tuned(model: Any, setting: Setting) -> dict[str, Any]:
    if not is_search(last_step(model)[1]):
        return {}
    whole = Split(np.arange(len(setting.sample)), np.arange(1))
    return require_success(setting.attempt(model, [[whole]], "Tuning")[0])[0].tuned


def _holding(model: Any, chosen: dict[str, Any]) -> Any:
    if not chosen:
        return model
    path, search = last_step(model)
    learner = unfitted(search.estimator).set_params(**{k: unfitted(v) for k, v in chosen.items()})
    return unfitted(model).set_params(**{path: learner}) if path else learner
