"""Entity and relation vectors for use elsewhere."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..estimators import ConvTransE, GraphCompleter, get_final_estimator
from ..graph import encode_relations


def entity_embeddings(model: BaseEstimator) -> pd.DataFrame:
    """Return the vector that Conv-TransE matches each entity by, indexed by id.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        It must be or contain a ``ConvTransE``.

    Returns
    -------
    DataFrame of shape (n_entities, embedding_dim)
    """
    estimator = get_conv_transe(model, "embeddings")
    vectors = estimator.get_entity_tables()["embedding"]
    return pd.DataFrame(vectors, index=estimator.graph_.entities.ids.rename("id"), copy=True)


def relation_embeddings(model: BaseEstimator) -> pd.DataFrame:
    """Return Conv-TransE's vector of each relation, from head to tail, indexed by id.

    In the default architecture it is the factor of the complex product with the head's vector. With
    ``architecture="paper"`` it is the relation's input to the convolution.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
        It must be or contain a ``ConvTransE``.

    Returns
    -------
    DataFrame of shape (n_relations, embedding_dim)
    """
    estimator = get_conv_transe(model, "embeddings")
    module, ids = estimator.module_, estimator.graph_.relations.ids
    table = getattr(module, "complex_relation_embeddings", module.relations)
    vectors = table.detach().cpu().numpy()[encode_relations(np.arange(len(ids)))]
    return pd.DataFrame(vectors, index=ids.rename("id"))


def get_conv_transe(model: BaseEstimator, purpose: str) -> ConvTransE:
    """Return the fitted ``ConvTransE`` in a model, or raise that it has no ``purpose``."""
    estimators = [get_final_estimator(model)]
    for estimator in estimators:
        if isinstance(estimator, ConvTransE):
            return estimator
        # By scikit-learn's convention, the fitted parts are the attributes that end in "_".
        for name, value in vars(estimator).items():
            parts = value if isinstance(value, list) else [value]
            if name.endswith("_"):
                estimators += [part for part in parts if isinstance(part, GraphCompleter)]
    raise TypeError(
        f"The model has no {purpose}: it consists of "
        f"{' and '.join(type(estimator).__name__ for estimator in estimators)}. "
        "Fit one with a ConvTransE."
    )
