"""The triples of one fit, split into those that train and those that are held out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..graph import FactIndex, IndexedGraph, KnowledgeGraph, encode_reciprocal
from ..ranking import generate_queries
from ..schema import Constraints

_MIN_LABELLED = 100
_MAX_SELECTION = 1000
_MAX_EVALUATION = 5000
_MAX_COLD_START_EVALUATION = 1000
NO_TRIPLES = np.empty((0, 3), dtype=np.int64)


@dataclass(frozen=True)
class ValidationSplit:
    """What an estimator fits on. The outermost one makes it, and passes it down.

    Attributes
    ----------
    source : KnowledgeGraph
        The source of the entities' features.
    graph : IndexedGraph
        Its validation triples are the internal and the external ones.
    internal_validation_triples, external_validation_triples : ndarray
        The facts that were held out of ``X``, which the model learns last, and those that it never
        learns. Both are shuffled.
    validation_negatives : ndarray
        The false rows that came with the validation facts.
    unseen_fraction : float
        The fraction of ``X_val``'s facts that have an id outside the graph's tables.
    n_substitutes : int
        So many last training triples are no stated facts, and stand in for held-out ones.
    is_fold : bool
        Whether this is one fold of a cross-fit, in which every held-out fact is evaluated.
    """

    source: KnowledgeGraph
    graph: IndexedGraph
    internal_validation_triples: np.ndarray = field(default_factory=NO_TRIPLES.copy)
    external_validation_triples: np.ndarray = field(default_factory=NO_TRIPLES.copy)
    validation_negatives: np.ndarray = field(default_factory=NO_TRIPLES.copy)
    unseen_fraction: float = 0.0
    n_substitutes: int = 0
    is_fold: bool = False

    @cached_property
    def constraints(self) -> Constraints:
        """The schema over the training triples alone."""
        return Constraints(self.graph, self.graph.fact_index)

    @cached_property
    def target_triples(self) -> np.ndarray:
        """The held-out facts of the target relations that the schema does not decide."""
        triples = self.graph.select_targets(self.graph.validation_triples)
        return triples[self.constraints.compute_verdicts(triples) == 0]

    @cached_property
    def warm_triples(self) -> np.ndarray:
        """The target triples between entities that have training facts."""
        return self.target_triples[~self.graph.has_cold_start_entity(self.target_triples)]

    @cached_property
    def cold_start_triples(self) -> np.ndarray:
        """The other target triples."""
        return self.target_triples[self.graph.has_cold_start_entity(self.target_triples)]

    @cached_property
    def is_hidden(self) -> np.ndarray:
        """Whether each entity was hidden whole, so that all its facts are known and held out."""
        degrees = np.bincount(
            self.internal_validation_triples[:, ::2].ravel(), minlength=len(self.graph.entities)
        )
        return self.graph.is_cold_start & (degrees > 0)

    def find_labelled(self, directed_triples: np.ndarray) -> np.ndarray:
        """Return which triples have no end that lacks facts and was not hidden.

        Nothing is known of such an entity, so its triples must not be taught as false.
        """
        is_unknown = self.graph.is_cold_start & ~self.is_hidden
        return ~(is_unknown[directed_triples[:, 0]] | is_unknown[directed_triples[:, 2]])

    @cached_property
    def validation_positives(self) -> np.ndarray:
        """The external validation triples, or else the warm internal ones."""
        external = self.graph.select_targets(self.external_validation_triples)
        return external if len(external) else self.warm_triples

    @property
    def selection_triples(self) -> np.ndarray:
        """The held-out facts that choose when to stop, and the re-ranker's weight."""
        return self.warm_triples[: min(len(self.warm_triples) // 2, _MAX_SELECTION)]

    @cached_property
    def evaluation_triples(self) -> np.ndarray:
        """The facts behind ``validation_score_``. Outside a fold, they choose nothing."""
        positives, selection = self.validation_positives, self.selection_triples
        is_used = self.graph.build_index(selection).contains(encode_reciprocal(positives))
        return positives[self.is_fold | ~is_used][:_MAX_EVALUATION]

    @property
    def cold_start_evaluation_triples(self) -> np.ndarray:
        """The facts behind ``cold_start_score_``, which join a hidden entity to a trained one."""
        triples = self.cold_start_triples
        is_kept = (self.graph.is_cold_start[triples[:, ::2]].sum(axis=1) == 1) & self.find_labelled(
            triples
        )
        return triples[is_kept][:_MAX_COLD_START_EVALUATION]

    @cached_property
    def selection_index(self) -> FactIndex:
        """The selection triples, and in a fold all warm triples."""
        return self.graph.build_index(self.warm_triples if self.is_fold else self.selection_triples)

    @property
    def is_labelled(self) -> bool:
        """Whether validation has enough rows of each class for them to define a probability."""
        return min(len(self.validation_positives), len(self.validation_negatives)) >= _MIN_LABELLED

    @cached_property
    def search_queries(self) -> np.ndarray:
        """The queries that a search of the whole graph asks."""
        graph = self.graph
        return generate_queries(
            graph.fact_index, graph.cooccurrence, relations=graph.target_relations
        )

    def get_labelled_triples(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the true and the false validation rows, and which are true."""
        triples = np.concatenate([self.validation_positives, self.validation_negatives])
        return triples, np.arange(len(triples)) < len(self.validation_positives)

    def build_final_graph(self) -> IndexedGraph:
        """Return the graph in which the internal validation triples are training triples again."""
        stated = self.graph.train_triples[: len(self.graph.train_triples) - self.n_substitutes]
        train = np.concatenate([stated, self.internal_validation_triples])
        return replace(
            self.graph, train_triples=train, validation_triples=self.external_validation_triples
        )
