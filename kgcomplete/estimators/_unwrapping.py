"""The estimator inside a pipeline, a search or a frozen estimator."""

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._base import GraphCompleter


def get_final_estimator(model: object) -> GraphCompleter:
    """Return the fitted estimator at the end of a model."""
    match model:
        case GraphCompleter():
            check_is_fitted(model)
            return model
        case Pipeline(steps=[*_, (_, inner)]) | FrozenEstimator(estimator=inner):
            return get_final_estimator(inner)
    if hasattr(model, "best_estimator_"):
        return get_final_estimator(model.best_estimator_)
    if hasattr(model, "refit"):
        raise NotFittedError("This search has no best_estimator_. Fit it, with refit=True.")
    raise TypeError(
        "Expected a fitted ConvTransE, RidgeCompleter or EvidenceReranker, or a pipeline or search "
        f"that ends in one; got {type(model).__name__}."
    )


def get_first_stage(model: object) -> GraphCompleter:
    """Return the final estimator, or the fitted one that it re-ranks."""
    estimator = get_final_estimator(model)
    return get_first_stage(estimator.estimator_) if hasattr(estimator, "estimator_") else estimator
