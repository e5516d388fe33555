"""Which loss a study uses: one by name, a user's own, or the default for the models."""

from typing import Any

from biasvar.errors import InputError, unknown_name
from biasvar.study.data.clones import estimator_type, frozen_predictor
from biasvar.study.losses.brier import Brier
from biasvar.study.losses.log import LogLoss
from biasvar.study.losses.loss import Loss
from biasvar.study.losses.outside import checked
from biasvar.study.losses.squared import Squared
from biasvar.study.losses.zero_one import ZeroOne

_LOSSES = {loss.name: loss for loss in (Squared(), Brier(), LogLoss(), ZeroOne())}


def as_loss(loss: str | Loss) -> Loss:
    if isinstance(loss, Loss):
        return checked(loss)
    if isinstance(loss, type) and issubclass(loss, Loss):
        raise InputError(f"Pass a loss, not its class: {loss.__name__}().")
    if not isinstance(loss, str):
        raise InputError(f"loss must be a name or a biasvar.Loss, not a {type(loss).__name__}.")
    if loss not in _LOSSES:
        raise unknown_name("loss", loss, _LOSSES)
    return _LOSSES[loss]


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
    probable = all(hasattr(model, "predict_proba") for model in models)
    loss = as_loss(given or ("squared" if not classify else "brier" if probable else "zero_one"))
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
