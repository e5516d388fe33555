"""Which loss a study uses: one by name, a user's own, or the default for the models."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from biasvar.errors import InputError, unknown_name
from biasvar.models.learner import Learner
from biasvar.study.data.clones import unfitted
from biasvar.study.data.parts import (
    estimator_type,
    frozen_predictor,
    gives_probabilities,
    is_estimator,
    learner_of,
)
from biasvar.study.losses.brier import Brier
from biasvar.study.losses.cost import MistakeCost
from biasvar.study.losses.deviance import Deviance
from biasvar.study.losses.log import LogLoss
from biasvar.study.losses.loss import Loss
from biasvar.study.losses.objectives import objective_of
from biasvar.study.losses.outside import checked
from biasvar.study.losses.quantile import AbsoluteError, Pinball
from biasvar.study.losses.squared import Squared
from biasvar.study.losses.zero_one import ZeroOne

_LOSSES = {
    loss.name: loss
    for loss in (
        Squared(),
        AbsoluteError(),
        Deviance(1),
        Deviance(2),
        Brier(),
        LogLoss(),
        ZeroOne(),
    )
}
_EXAMPLES = {"quantile": "quantile:0.9", "tweedie": "tweedie:1.5", "cost": "cost:fp=1,fn=5"}


def as_loss(loss: str | Loss) -> Loss:
    if isinstance(loss, Loss):
        return checked(loss)
    if isinstance(loss, type) and issubclass(loss, Loss):
        raise InputError(f"Pass a loss, not its class: {loss.__name__}().")
    if not isinstance(loss, str):
        raise InputError(f"loss must be a name or a biasvar.Loss, not a {type(loss).__name__}.")
    name, _, settings = re.sub(r"\s", "", loss).lower().partition(":")
    if name in _LOSSES and not settings:
        return _LOSSES[name]
    if name not in _EXAMPLES:
        raise unknown_name("loss", loss, [*_LOSSES, *_EXAMPLES.values()])
    numbers = None
    with suppress(ValueError):
        pairs = [setting.rpartition("=") for setting in settings.split(",")]
        numbers = {key: float(number) for key, _, number in pairs}
    if not numbers or sorted(key for key, *_ in pairs) != (
        ["fn", "fp"] if name == "cost" else [""]
    ):
        raise InputError(f'The loss "{loss}" should be written as in "{_EXAMPLES[name]}".')
    if name == "cost":
        return MistakeCost(**numbers)
    return Pinball(numbers[""]) if name == "quantile" else Deviance(numbers[""])


def with_a_task(model: Any, loss: str | Loss | None, classes: Callable[[], bool]) -> Any:
    """Tell a `Learner` whether it classifies: by the loss if there is one, or else by `classes`."""
    if not is_estimator(model):
        return model
    learner = learner_of(model)[1]
    if not isinstance(learner, Learner) or learner.classify is not None:
        return model
    learner_of(model := unfitted(model))[1].classify = as_loss(loss).classify if loss else classes()
    return model


def _minimised_by(models: list[Any]) -> str:
    """The loss that all the regressors say that they minimise, or else squared error."""
    first, *others = (objective_of(model) for model in models)
    if first is None or any(other != first for other in others):
        return "squared"
    return first[0] if first[1] is None else f"{first[0]}:{first[1]}"


def loss_for(models: list[Any], given: str | Loss | None) -> Loss:
    """Return the given loss, or the default, after checking that it suits every model."""
    for model in models:
        if isinstance(model, type):
            raise InputError(f"Pass a model, not its class: {model.__name__}().")
        # A stack has predict only once it is fitted.
        predicts = hasattr(model, "predict") or estimator_type(model)
        if not (predicts and hasattr(model, "fit") and hasattr(model, "get_params")):
            raise InputError(
                f"The model must be a scikit-learn estimator, with fit, predict and get_params. "
                f"A {type(model).__name__} is not."
                + " Wrap a function that trains in biasvar.Learner."
                * callable(model)
            )
        if (frozen := frozen_predictor(model)) is not None:
            raise InputError(
                f"The model cannot be refitted, because its {type(frozen).__name__} keeps a fit "
                "that was made beforehand. Splitting the error takes fits to parts of the table. "
                'Pass the estimator itself, without FrozenEstimator or cv="prefit".'
            )
    kinds = {_is_classifier(model) for model in models}
    if len(kinds) > 1:
        raise InputError("Some models are classifiers and some are not. Pass one kind.")
    classify = kinds.pop()
    probable = all(map(gives_probabilities, models))
    if not given:
        given = ("brier" if probable else "zero_one") if classify else _minimised_by(models)
    loss = as_loss(given)
    if loss.classify != classify:
        raise InputError(
            f'loss="{loss.name}" is for {"classifiers" if loss.classify else "regressors"}, and '
            "the model is not one. Leave loss out to get the one that suits it."
        )
    if loss.needs_probabilities and not probable:
        label = loss.words.label.capitalize()
        raise InputError(f'{label} needs predict_proba, which the model lacks. Use "zero_one".')
    return loss


def _is_classifier(model: Any) -> bool:
    if hasattr(model, "__sklearn_tags__"):
        return estimator_type(model) == "classifier"
    return hasattr(model, "predict_proba")
