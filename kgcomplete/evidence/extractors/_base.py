"""The interface of a feature extractor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...graph import decode_reciprocal
from .._batch import Batch
from .._context import Context

type Fact = tuple[int, int, int]


@dataclass(frozen=True)
class Citation:
    """One reason to believe a triple. Entities and relations are indices."""

    kind: str
    strength: float  # a confidence or a similarity, from 0 to 1
    facts: tuple[Fact, ...] = ()  # (head, relation, tail); a path runs from the head to the tail
    rule: tuple[int, ...] = ()  # the directed relations of a rule's body, in that order
    similar: tuple[int, int] | None = None  # two similar entities
    sentence: str | None = None  # a sentence that names an entity
    entity: int | None = None  # the entity whose description holds that sentence
    source: str | None = None  # what made the pair similar; "similarity_<table>" for vectors
    path_count: int = 1  # the paths found for the rule, of which this is the most specific


class FeatureExtractor:
    """Computes a group of features, and may cite its reasons and vote for answers.

    The constructor builds tables that follow the context, and runs again on load and on update.
    What ``fit`` learns is saved instead. Features depend only on the triple and the context, never
    on the batch, and a known fact is not its own evidence.
    """

    columns: list[str]
    is_trained = False  # whether ``fit`` trains weights on the facts

    def __init__(self, context: Context, kind: str) -> None:
        self.kind, self.facts, self.constants = kind, context.facts, context.constants

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        """Return whether to build this kind when the caller lists none."""
        return True

    def fit(self, context: Context) -> None:
        """Learn from the context. With a saved state, ``load_state`` runs instead."""

    def to_state(self) -> dict[str, Any]:
        """Return what ``fit`` learned, as builtins and arrays."""
        return {}

    def load_state(self, state: dict[str, Any]) -> None:
        """Restore the result of ``to_state``."""

    def compute_features(self, batch: Batch) -> np.ndarray:
        """Return one row of ``columns`` for each triple of the batch."""
        raise NotImplementedError

    def find_citations(self, batch: Batch) -> list[Citation]:
        """Return the reasons for the one triple of the batch."""
        return []

    def compute_votes(self, queries: np.ndarray) -> list[sparse.csr_array]:
        """Return integer votes for answers, each of shape (n_queries, n_entities)."""
        return []


def name_side_columns(*columns: str) -> list[str]:
    """Name columns that are measured from the head and then from the tail."""
    return [f"{side}_{column}" for side in ("head", "tail") for column in columns]


def scale_confidences(confidences: np.ndarray) -> np.ndarray:
    """Put confidences on a log scale that keeps zero at zero."""
    return np.log(1 + 300 * confidences)


def to_facts(directed_triples: np.ndarray | list) -> tuple[Fact, ...]:
    """Return directed triples as a citation holds them."""
    return tuple((h, r, t) for h, r, t in decode_reciprocal(np.asarray(directed_triples)).tolist())
