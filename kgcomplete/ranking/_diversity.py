"""An order of suggestions in which no single entity or relation fills the list."""

import numpy as np
import pandas as pd

_MAX_DISCOUNT = 0.2  # a triple never loses its place to one that is much less likely


def diversify_results(triples: np.ndarray, probabilities: np.ndarray, top: int) -> np.ndarray:
    """Return the order in which to choose ``top`` of the triples, which come likeliest first.

    A triple is discounted by the number of likelier triples with its head, tail or relation.
    """

    def sort_by(novelty: np.ndarray) -> np.ndarray:
        return np.argsort(-probabilities * (1 - _MAX_DISCOUNT * (1 - novelty)), kind="stable")

    novelty = np.ones(len(triples))
    for entities in (triples[:, 0], triples[:, 2]):
        novelty /= 1 + (_count_earlier(entities) / max(2, top**0.5 / 4)) ** 2
    # Relations are counted in the new order, so that one hub does not use up their room.
    order = sort_by(novelty)
    novelty[order] /= 1 + (_count_earlier(triples[order, 1]) / max(2, top / 5)) ** 2
    return sort_by(novelty)


def _count_earlier(groups: np.ndarray) -> np.ndarray:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()
