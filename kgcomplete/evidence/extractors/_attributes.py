"""Evidence from the numbers, dates and categories that describe the head and the tail.

The columns summarise all attributes, so they stay the same when a graph gains an attribute.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from ...graph import compile_kernel, encode_reciprocal, is_inverse
from .._arrays import Arrays, summarise_runs
from .._batch import Batch
from .._context import Context
from .._labels import PAIR_COLUMNS, SIDE_COLUMNS, LabelStatistics
from ._base import FeatureExtractor, name_side_columns

# The bins of a difference between two quantiles: zero, and four sizes of either sign.
DIFFERENCE_EDGES = np.array([-1 / 2, -1 / 8, -1 / 32, -1e-9, 1e-9, 1 / 32, 1 / 8, 1 / 2])


class Attributes(FeatureExtractor):
    """The fit of binned attributes and of their differences, and closeness to the known answers.

    A number or a date is taken as its quantile among the reference entities, so units and outliers
    do not matter. Two categories have the distance 0 or 1.
    """

    def __init__(self, context: Context, kind: str) -> None:
        super().__init__(context, kind)
        self.columns = [*name_side_columns(*SIDE_COLUMNS), *PAIR_COLUMNS]
        self.columns += ["difference_lift_min", "difference_lift_mean", "difference_lift_max"]
        self.columns += ["compared", *name_side_columns("answers_max", "answers_mean")]
        self._values, self._is_category = _encode_attributes(context)
        self._statistics = LabelStatistics(context, self._bin_values())

        facts, rng = self.facts, np.random.default_rng(0)
        # Shuffling within each relation keeps both ends' distributions and breaks their pairing.
        by_relation = np.argsort(facts.relations, kind="stable")
        shuffled = np.empty_like(facts.answers)
        order = np.lexsort((rng.random(len(shuffled)), facts.relations))
        shuffled[by_relation] = facts.answers[order]
        forward = ~is_inverse(facts.relations)
        shape = (facts.n_directed_relations, self._values.shape[1], len(DIFFERENCE_EDGES) + 1)
        self._observed, self._expected = np.zeros(shape), np.zeros(shape)
        for counts, answers in [(self._observed, facts.answers), (self._expected, shuffled)]:
            edges = np.column_stack([facts.anchors, facts.relations, answers])[forward]
            for attribute in range(shape[1]):
                np.add.at(counts, self._bin_differences(edges, np.array([attribute]))[1], 1)

        # An attribute is relevant to a relation if two answers of a query are closer than chance.
        queries = np.repeat(np.arange(len(facts.query_sizes)), facts.query_sizes)
        answers = facts.answers[np.lexsort((rng.random(len(queries)), queries))]
        edges = np.flatnonzero(np.diff(queries) == 0)
        self._relevance = np.empty(shape[:2], np.float32)
        for attribute in range(shape[1]):
            chance, actual = (
                np.abs(self._subtract(answers[edges], others, np.array([attribute]))[:, 0])
                for others in (shuffled[edges], answers[edges + 1])
            )
            valid = ~np.isnan(chance - actual)
            relations = facts.relations[edges[valid]]
            gains = np.bincount(relations, (chance - actual)[valid], shape[0]).clip(0)
            totals = np.bincount(relations, chance[valid], shape[0])
            prior = self.constants.label_prior_count
            self._relevance[:, attribute] = ((gains + prior) / (totals + 2 * prior)) ** 2

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        return context.attributes is not None and context.attributes.notna().any(axis=None)

    def compute_features(self, batch: Batch) -> np.ndarray:
        n_attributes, prior = self._values.shape[1], self.constants.label_prior_count
        runs, cells = self._bin_differences(
            encode_reciprocal(batch.triples), np.arange(n_attributes)
        )
        own = batch.join_sides(batch.known)[runs, 0]
        lifts = np.log((self._observed[cells] - own + prior) / (self._expected[cells] + prior))
        tables = (self._values, self._is_category, self._relevance, self.facts.answers)
        sides = (batch.starts, batch.counts, batch.relations, batch.answers)
        closeness = _compare_with_answers(tables, sides, self.constants.max_compared_answers)
        return np.column_stack(
            [
                self._statistics.compute_features(batch),
                summarise_runs(runs, lifts, len(batch)),
                np.log1p(np.bincount(runs, minlength=len(batch))),
                batch.join_sides(closeness),
            ]
        )

    def _bin_values(self) -> sparse.csr_array:
        n_bins = self.constants.n_attribute_bins
        entities, attributes = np.nonzero(~np.isnan(self._values))
        values = self._values[entities, attributes]
        bins = np.where(
            self._is_category[attributes], values, (values * n_bins).clip(0, n_bins - 1)
        )
        labels = bins.astype(np.int64) * self._values.shape[1] + attributes
        shape = (len(self._values), labels.max(initial=0) + 1)
        return sparse.csr_array((np.ones(len(labels), bool), (entities, labels)), shape)

    def _subtract(self, left: np.ndarray, right: np.ndarray, attributes: np.ndarray) -> np.ndarray:
        values = self._values[left[:, None], attributes] - self._values[right[:, None], attributes]
        return np.where(self._is_category[attributes], np.abs(np.sign(values)), values)

    def _bin_differences(self, edges: np.ndarray, attributes: np.ndarray) -> tuple:
        """Return the edge, and the relation, attribute and bin, of each defined difference."""
        differences = self._subtract(edges[:, 0], edges[:, 2], attributes)
        runs, columns = np.nonzero(~np.isnan(differences))
        bins = np.searchsorted(DIFFERENCE_EDGES, differences[runs, columns])
        return runs, (edges[runs, 1], attributes[columns], bins)


def _encode_attributes(context: Context) -> Arrays:
    """Return the fullest attributes as quantiles or category codes, and which are categories."""
    frame = pd.DataFrame() if context.attributes is None else context.attributes
    counts = frame.notna().to_numpy()[context.is_reference[: len(frame)]].sum(axis=0)
    chosen = np.argsort(-counts, kind="stable")[: context.constants.max_attributes]
    chosen = chosen[counts[chosen] > 0]
    values = np.full((context.facts.n_entities, len(chosen)), np.nan, np.float32)
    is_category = np.zeros(len(chosen), bool)
    for index, (_, column) in enumerate(frame.iloc[:, chosen].items()):
        present = column.notna().to_numpy()
        reference, column = column[present & context.is_reference], column[present]
        if column.dtype.kind in "iufmM":
            ordered = reference.sort_values()
            ranks = ordered.searchsorted(column) + ordered.searchsorted(column, side="right")
            values[present, index] = ranks / (2 * len(ordered))
        else:
            codes = pd.Index(reference.unique()).get_indexer(column)
            values[present, index], is_category[index] = np.where(codes < 0, np.nan, codes), True
    return values, is_category


@compile_kernel
def _compare_with_answers(tables: Arrays, sides: Arrays, max_compared: int) -> np.ndarray:
    """Return each candidate's highest and mean closeness to the other known answers."""
    (values, is_category, relevance, targets), (starts, counts, relations, answers) = tables, sides
    out = np.zeros((len(starts), 2), np.float32)
    for side, answer in enumerate(answers):
        start, count, n_compared = starts[side], counts[side], 0
        for edge in range(start, start + count, max(count - 1, 0) // max_compared + 1):
            distance = total = 0.0
            for attribute in range(values.shape[1]):
                difference = abs(values[answer, attribute] - values[targets[edge], attribute])
                if not np.isnan(difference):
                    weight = relevance[relations[side], attribute]
                    distance += weight * (difference > 0 if is_category[attribute] else difference)
                    total += weight
            if total and targets[edge] != answer:
                out[side, 0] = max(out[side, 0], 1 - distance / total)
                out[side, 1] += 1 - distance / total
                n_compared += 1
        out[side, 1] /= max(n_compared, 1)
    return out
