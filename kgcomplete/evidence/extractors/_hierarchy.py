"""Evidence for the most specific parent of an entity in a hierarchy."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...graph import decode_relations, encode_relations, invert_relations
from .._arrays import keep_largest
from .._batch import Batch
from .._context import Context
from .._related_terms import SOURCES, RelatedTerms
from .._rules import to_votes
from .._taxonomy import KINSHIPS, Taxonomy, measure_reach
from .._terms import dot_rows, find_nearest_rows
from .._translation import WordTranslation
from .._vectors import weight_neighbours
from ._base import Citation, FeatureExtractor, scale_confidences, to_facts
from ._similarity import SIMILARITY_PREFIX

N_SOURCE_KINSHIPS = 4
VOTE_BLOCK = 4096


class Hierarchy(FeatureExtractor):
    """The structure around a child and a candidate parent, and the votes of related terms.

    The columns of a triple of any other relation are zero. ``fit`` learns in which direction each
    relation leads to the parent, so that later facts cannot reverse what the columns mean.
    """

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self.columns = [
            *("child_ancestors", "child_depth", "is_ancestor", "child_descendants"),
            *("parent_ancestors", "parent_depth", "is_descendant"),
            *("parent_descendants", "parent_height", "parent_children", "parent_is_leaf"),
            *(f"known_parent_{kinship}" for kinship in KINSHIPS[1:]),
            *(f"{s}_{kinship}" for s in SOURCES for kinship in KINSHIPS[:N_SOURCE_KINSHIPS]),
            *("spelling", "parent_name_in_name", "name_in_parent_name", "parent_name_in_opening"),
            *("parent_words_in_name", "parent_name_in_siblings", "is_prefix", "is_suffix"),
            *("child_name_length", "parent_name_length", "child_is_described"),
            *("upward_translation_min", "upward_translation_mean", "last_word_translation"),
            *("downward_translation_min", "downward_translation_mean"),
        ]
        vector_source = f"{SIMILARITY_PREFIX}{context.text_table}"
        self._cited_sources = {"vector": vector_source, "spelling": "spelling"}
        self._context: Context | None = context  # until the directions are known

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        return len(_select_relations(context)) > 0

    def fit(self, context: Context) -> None:
        self.load_state({"upward_relations": []})

    def to_state(self) -> dict[str, Any]:
        return {"upward_relations": [model.upward for model in self._models]}

    def load_state(self, state: dict[str, Any]) -> None:
        context, self._context = self._context, None
        assert context is not None
        upward = {decode_relations(relation): relation for relation in state["upward_relations"]}
        n_queries = np.bincount(
            self.facts.query_relations, minlength=self.facts.n_directed_relations
        )
        for relation in _select_relations(context).tolist():
            if (
                len(upward) < self.constants.max_hierarchies
            ):  # There are more children than parents.
                forward = encode_relations(relation)
                is_reversed = bool(n_queries[invert_relations(forward)] > n_queries[forward])
                upward.setdefault(relation, encode_relations(relation, is_reversed))
        terms = RelatedTerms(context)
        self._models = [_RelationModel(context, terms, relation) for relation in upward.values()]

    def compute_features(self, batch: Batch) -> np.ndarray:
        values = np.zeros((len(batch), len(self.columns)), np.float32)
        for model in self._models:
            sides = np.flatnonzero(batch.relations == model.upward)
            pairs = batch.anchors[sides], batch.answers[sides]
            values[batch.get_rows(sides)] = model.compute_features(*pairs, batch.known[sides])
        return values

    def find_citations(self, batch: Batch) -> list[Citation]:
        """Cite the most similar term that has the candidate as its parent."""
        citations = []
        for model in self._models:
            for side in np.flatnonzero(batch.relations == model.upward):
                child, parent = int(batch.anchors[side]), int(batch.answers[side])
                for table, source in self._cited_sources.items():
                    row = model.terms.related[table][[child]]
                    weights = row.data * model.taxonomy.parents[row.indices][:, [parent]].sum(
                        axis=1
                    )
                    if weights.any():
                        sibling = int(row.indices[weights.argmax()])
                        strength = min(float(weights.sum() / row.sum()), 1.0)
                        facts = to_facts([(sibling, model.upward, parent)])
                        citations.append(
                            Citation(
                                self.kind, strength, facts, similar=(child, sibling), source=source
                            )
                        )
        return citations

    def compute_votes(self, queries: np.ndarray) -> list[sparse.csr_array]:
        parts = []
        for model in self._models:
            for relation in (model.upward, invert_relations(model.upward)):
                if len(rows := np.flatnonzero(queries[:, 1] == relation)):
                    anchors, is_upward = queries[rows, 0], relation == model.upward
                    votes = (
                        model.vote_for_parents(anchors) if is_upward else model.child_votes[anchors]
                    )
                    runs, answers = votes.tocoo().coords
                    shape = (len(queries), self.facts.n_entities)
                    parts.append(
                        sparse.csr_array((to_votes(votes.data), (rows[runs], answers)), shape)
                    )
        return parts


class _RelationModel:
    """The tables of one hierarchy. ``upward`` is its directed relation from child to parent."""

    def __init__(self, context: Context, terms: RelatedTerms, upward: int) -> None:
        self.upward, self.terms, self._constants = upward, terms, context.constants
        self._words, self._name_parts = context.words, context.name_parts
        self.taxonomy = taxonomy = Taxonomy(context.facts, upward, self._constants.max_ancestors)
        self._n_children, n_entities = np.diff(taxonomy.children.indptr), context.facts.n_entities
        self._translations = [
            WordTranslation(terms.word_fractions, taxonomy.parents),
            WordTranslation(terms.last_words, taxonomy.parents),
            WordTranslation(terms.word_fractions, taxonomy.children),
        ]
        children, parents = taxonomy.parents.nonzero()
        coverage = dot_rows(terms.has_subword, terms.subword_fractions, children, parents)
        self._coverage_sums = np.bincount(parents, coverage, n_entities)

        # A related term votes for itself, its parents and its grandparents.
        starts, ancestors, distances = taxonomy.ancestors
        is_member = (self._n_children > 0) | (np.diff(starts) > 1)
        priors = is_member * (1 + np.log1p(self._n_children))
        weights = np.array([1, 1, 0.3, 0])[distances.clip(max=3)] * priors[ancestors]
        self._lineages = sparse.csr_array(
            (weights, ancestors, starts), taxonomy.parents.shape
        ).copy()
        self._lineages.eliminate_zeros()
        self._priors = sparse.diags_array(priors)

    def compute_features(
        self, children: np.ndarray, parents: np.ndarray, known: np.ndarray
    ) -> np.ndarray:
        """Return the columns of :class:`Hierarchy`, as if no ``known`` pair were linked."""
        taxonomy, terms, constants = self.taxonomy, self.terms, self._constants
        up, down, known = (children, parents), (parents, children), known & (children != parents)
        above_child = measure_reach(taxonomy.parents, up, constants.max_ancestors, False)
        below_child = measure_reach(taxonomy.children, up, constants.max_descendants, True)
        above_parent = measure_reach(taxonomy.parents, down, constants.max_ancestors, True)
        below_parent = measure_reach(taxonomy.children, down, constants.max_descendants, False)
        n_siblings = self._n_children[parents] - known
        columns = [np.log1p(above_child[:, :2]), above_child[:, 2], np.log1p(below_child[:, 0])]
        columns += [np.log1p(above_parent[:, :2]), above_parent[:, 2]]
        columns += [np.log1p(below_parent[:, :2]), np.log1p(n_siblings), n_siblings == 0]
        votes = [taxonomy.sum_by_kinship(terms.related[source], up) for source in SOURCES]
        columns.append(taxonomy.sum_by_kinship(taxonomy.first_parents, up)[:, 1:])
        columns += [np.log1p(30 * fractions[:, :N_SOURCE_KINSHIPS]) for fractions in votes]

        coverage = dot_rows(terms.has_subword, terms.subword_fractions, *up)
        columns += [dot_rows(terms.subwords, terms.subwords, *up), coverage]
        columns.append(dot_rows(terms.subword_fractions, terms.has_subword, *up))
        columns.append(dot_rows(terms.openings, terms.subword_fractions, *up))
        columns.append(dot_rows(terms.has_word, terms.word_fractions, *up))
        columns.append((self._coverage_sums[parents] - known * coverage) / (n_siblings + 1))
        lengths, parts = self._words.names.lengths, self._name_parts
        pairs, matches = parts.find_pairs(*up)
        affixes = np.zeros((len(children), 2))
        affixes[pairs, 0] = parts.positions[matches] == 0
        affixes[pairs, 1] = (
            parts.positions[matches] + parts.lengths[matches] == lengths[children[pairs]]
        )
        columns += [affixes, np.log1p(lengths[children]), np.log1p(lengths[parents])]
        columns.append(self._words.descriptions.lengths[children] > 0)

        upward, last_word, downward = (
            translation.score_pairs(*ends, known)
            for translation, ends in zip(self._translations, (up, up, down), strict=True)
        )
        columns += [
            scale_confidences(upward[:, 0]),
            upward[:, 1],
            scale_confidences(last_word[:, 0]),
        ]
        return np.column_stack([*columns, scale_confidences(downward[:, 0]), downward[:, 1]])

    def vote_for_parents(self, children: np.ndarray) -> sparse.csr_array:
        """Return weights for each child's likely parents. The best exceed a rule's confidence."""
        voters = sum(_normalise_sums(table[children]) for table in self.terms.related.values())
        translated = _normalise_sums(self._translated[children]) @ self._priors
        votes = (voters @ self._lineages + 2 * translated).tocsr()
        votes.data[votes.indices == np.repeat(children, np.diff(votes.indptr))] = 0
        return votes

    @cached_property
    def child_votes(self) -> sparse.csr_array:
        """The likely children of each parent. An entity that has parents counts for less."""
        n_parents, k = np.diff(self.taxonomy.parents.indptr), self._constants.max_voted_parents
        blocks = np.array_split(np.arange(len(n_parents)), len(n_parents) // VOTE_BLOCK + 1)
        votes = sparse.vstack([keep_largest(self.vote_for_parents(rows), k) for rows in blocks])
        votes = sparse.diags_array(1 / (1 + n_parents)) @ votes
        return keep_largest(votes.T.tocsr(), self._constants.max_proposed_answers)

    @cached_property
    def _translated(self) -> sparse.csr_array:
        """The entities whose names consist of a name's words and their translations."""
        translation, terms, constants = self._translations[0], self.terms, self._constants
        probabilities = sparse.diags_array(1 / (translation.totals + 1)) @ translation.counts
        probabilities = keep_largest(probabilities.tocsr(), constants.max_translations)
        queries = (terms.has_word @ probabilities).sqrt().minimum(0.9).maximum(terms.has_word)
        queries = queries.astype(np.float32)
        nearest = find_nearest_rows(
            queries, terms.word_fractions, self._words.is_reference, constants
        )
        return weight_neighbours(nearest, constants.term_temperature)


def _select_relations(context: Context) -> np.ndarray:
    """Return the hierarchies and the transitive relations that are not symmetric, largest first."""
    hierarchies, transitive, symmetric = (
        np.array([] if relations is None else relations, np.int64)
        for relations in (context.hierarchies, context.transitive, context.symmetric)
    )
    relations = np.setdiff1d(np.r_[hierarchies, transitive], symmetric)
    sizes = np.bincount(context.facts.relations, minlength=context.facts.n_directed_relations)
    sizes = sizes[encode_relations(relations)]
    return relations[np.argsort(-sizes, kind="stable")][: np.count_nonzero(sizes)]


def _normalise_sums(table: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(1 / np.maximum(table.sum(axis=1), 1)) @ table
