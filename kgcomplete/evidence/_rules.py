"""Mine path rules of one length on a bounded sample, and apply them.

The confidence of ``body(a, b) => relation(a, b)`` is, over the entities ``a`` that have the
relation at all, the fraction of the body's walks from ``a`` that end at one of its answers.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from ..graph import FactIndex, decode_reciprocal, invert_relations, is_inverse
from ._arrays import Arrays, rank_within_runs, sample_runs
from ._batch import Batch, Pairs
from ._context import Context
from ._path_search import find_paths, get_path_bodies
from ._rule_table import INITIAL_KEY, add_paths, compute_keys, extend_keys, find_slots, finish_walks

WALK_BLOCK = 4096


def to_votes(confidences: np.ndarray) -> np.ndarray:
    """Favour one good rule over many poor ones, in integers, whose sums are exact in any order."""
    return (confidences**1.5 * 2**24).astype(np.int64)


class Rules:
    """The rules with bodies of ``length`` steps in ``graph`` that predict the context's facts.

    ``graph`` may have more relations than the facts. A body must then use one of those. An edge
    may lack its inverse if it leads from another entity to a reference entity.
    """

    def __init__(self, context: Context, graph: FactIndex, length: int) -> None:
        facts, constants = context.facts, context.constants
        self._graph, self.length, self._constants = graph, length, constants
        self._min_relation = 0 if graph is facts else facts.n_directed_relations
        nodes = graph.answers if length > 1 else graph.answers[:0]  # one step passes no entity
        self._hub_discounts = (1 / np.sqrt(graph.degrees[nodes].clip(1))).astype(np.float32)
        self._edge_weights = np.ones(0, np.float32)
        if context.edge_weights is not None:
            self._edge_weights = np.ones(len(graph.answers), np.float32)
            self._edge_weights[graph.relations < facts.n_directed_relations] = context.edge_weights
        # The search finds a direct link among the anchor's edges, and samples the answer's edges.
        outside = len(graph.answers) if length == 1 else -1
        self._priorities = np.where(context.is_reference, graph.degrees, outside)
        three_steps = (constants.three_step_first_fan_out, constants.three_step_second_fan_out)
        self._fan_outs = [(), (constants.two_step_fan_out,), three_steps][length - 1]
        name = f"rules/{graph.n_relations}/{length}"
        keys, inverse_keys, confidences = context.get_reference_table(
            name, partial(self._mine_rules, facts)
        )
        slots = self._index_rules(keys)
        # A slot holds the confidence from the rule's own anchor, and that from its other end.
        inverse_slots = find_slots(self._table, inverse_keys, True)
        self._confidences = np.zeros((len(self._table), 2), np.float32)
        self._confidences[slots, 0] = self._confidences[inverse_slots, 1] = confidences

    def sum_paths(self, batch: Batch) -> np.ndarray:
        """Return per triple: paths, weighted paths, and each side's best and summed confidence."""
        pairs = batch.select_pairs(self._priorities)
        totals = np.zeros((len(batch), 6), np.float32)
        edges = (self._graph.relations, self._hub_discounts, self._edge_weights)
        for paths in self._find_paths(pairs):
            add_paths((self._table, self._confidences, *edges), pairs.relations, paths, totals)
        indices = np.empty_like(pairs.rows)
        indices[pairs.rows] = np.arange(len(indices))
        return totals.take(indices, axis=0)

    def find_matches(self, batch: Batch) -> Arrays:
        """Return the most specific path of each rule that joins the ends of the batch's one triple.

        The arrays are the paths' confidences, their directed triples from the head on, of shape
        (n_rules, length, 3), and each rule's number of paths.
        """
        graph, pairs = self._graph, batch.select_pairs(self._priorities)
        (paths,) = self._find_paths(pairs)
        edges, bodies = paths[:, 1:], get_path_bodies(graph, paths)
        slots = find_slots(self._table, compute_keys(pairs.relations, bodies), False)
        confidences = self._confidences[slots].max(axis=1)
        if len(self._edge_weights):
            confidences *= self._edge_weights[edges].prod(axis=1)
        specificities = confidences * self._hub_discounts[edges[:, 1:]].prod(axis=1)
        order = np.argsort(-specificities, kind="stable")[: np.count_nonzero(specificities)]
        _, first, counts = np.unique(slots[order], return_index=True, return_counts=True)
        best = order[first]

        anchors, answers = (ends.repeat(len(best)) for ends in (pairs.anchors, pairs.answers))
        nodes = np.column_stack([anchors, graph.answers[edges[best, 1:]], answers])
        bodies = bodies[best]
        if is_inverse(pairs.relations[0]):
            nodes, bodies = nodes[:, ::-1], invert_relations(bodies[:, ::-1])
        return confidences[best], np.stack([nodes[:, :-1], bodies, nodes[:, 1:]], axis=2), counts

    def compute_votes(self, graph: FactIndex, queries: np.ndarray) -> sparse.csr_array:
        """Return the votes of the walks in ``graph`` for each query's answers, but its anchor."""
        parts = [np.empty((3, 0), np.int64)]
        for rows, last, slots, _, _ in self._generate_walks(graph, queries):
            confidences = self._confidences[slots, 0]
            kept = confidences >= self._constants.min_proposed_confidence
            parts.append(np.stack([to_votes(confidences[kept]), rows[kept], last[kept]]))
        votes, rows, last = np.concatenate(parts, axis=1)
        last, columns = np.unique(last, return_inverse=True)
        runs, offsets, _ = sample_runs(
            graph.query_sizes[last], self._constants.max_proposed_answers
        )
        answers = graph.answers[graph.query_starts[last][runs] + offsets]
        ends = sparse.csr_array(
            (np.ones_like(runs), (runs, answers)), (len(last), graph.n_entities)
        )
        totals = sparse.csr_array((votes, (rows, columns)), shape=(len(queries), len(last))) @ ends
        totals.data[totals.indices == np.repeat(queries[:, 0], np.diff(totals.indptr))] = 0
        return totals

    def _find_paths(self, pairs: Pairs) -> Iterator[np.ndarray]:
        return find_paths(self._graph, pairs, self.length, self._min_relation, self._constants)

    def _index_rules(self, keys: np.ndarray) -> np.ndarray:
        self._table = np.zeros(1 << (6 * len(keys)).bit_length(), np.int64)  # a third full at most
        return find_slots(self._table, keys, True)

    def _mine_rules(self, facts: FactIndex) -> Arrays:
        """Return each rule's key, its key as read from the other end, and its confidence."""
        constants = self._constants
        queries = _sample_queries(facts)[: constants.max_mined_queries]
        queries, keys, inverse_keys = self._find_support(facts, queries)
        keys, first, support = np.unique(keys, return_index=True, return_counts=True)
        kept = np.argsort(-support, kind="stable")[: constants.max_rules]
        kept = kept[support[kept] >= constants.min_rule_support]
        slots = self._index_rules(keys[kept])

        # Only a fraction of a large query's answers could give support: its walks count as much.
        fractions = np.minimum(1, constants.max_mined_answers / facts.spans(queries)[1])
        walks = np.zeros(len(self._table))
        for rows, last, walk_slots, weights, turns_back in self._generate_walks(
            self._graph, queries
        ):
            ends = self._graph.query_sizes[last] - turns_back
            np.add.at(walks, walk_slots, fractions[rows] * weights * ends)
        trials = np.maximum(walks[slots], support[kept]) + constants.rule_prior_count
        return keys[kept], inverse_keys[first[kept]], (support[kept] / trials).astype(np.float32)

    def _find_support(self, facts: FactIndex, queries: np.ndarray) -> Arrays:
        """Return the queries that the budget covers, and two keys for each path to their answers.

        The first is the rule as read from the query's anchor, the second as read from the answer.
        """
        keys, constants = [np.empty((2, 0), np.int64)], self._constants
        n_used = n_paths = 0
        while n_used < len(queries) and n_paths < constants.max_mined_paths:
            # Blocks start small, since one query of a dense graph has thousands of paths.
            block = queries[n_used : n_used + min(256 + n_used // 2, constants.max_mining_block)]
            starts, counts = facts.spans(block)
            rows, offsets, _ = sample_runs(counts, constants.max_mined_answers)
            sides = np.column_stack([block[rows], facts.answers[starts[rows] + offsets]])
            pairs = Batch(facts, decode_reciprocal(sides)).select_pairs(self._priorities)
            same_direction = pairs.relations == sides[pairs.rows, 1]
            for paths in self._find_paths(pairs):
                heads, bodies = pairs.relations[paths[:, 0]], get_path_bodies(self._graph, paths)
                inverse = compute_keys(invert_relations(heads), invert_relations(bodies[:, ::-1]))
                both = np.stack([compute_keys(heads, bodies), inverse])
                keys.append(np.where(same_direction[paths[:, 0]], both, both[::-1]))
                n_paths += len(paths)
            n_used += len(block)
        return queries[:n_used], *np.concatenate(keys, axis=1)

    def _generate_walks(self, graph: FactIndex, queries: np.ndarray) -> Iterator[Arrays]:
        """Yield blocks of the walks from the queries' anchors that follow a rule.

        A walk's last step is a whole query of the graph. A block has: the query's index, that
        last query, the rule's slot, the sampling weight, and whether one answer turns back.
        """
        cap = self._constants.max_last_relations
        found = np.empty((3, WALK_BLOCK * cap + 1), np.int64)
        tables = (self._table, graph.entity_queries, graph.query_relations)
        for first in range(0, len(queries), WALK_BLOCK):
            rows = np.arange(first, min(first + WALK_BLOCK, len(queries)))
            entities, weights = queries[rows, 0], np.ones(len(rows))
            keys = extend_keys(INITIAL_KEY, queries[rows, 1])
            previous = back = np.full(len(rows), -1)
            for fan_out in self._fan_outs:
                walks, edges, edge_weights = _sample_edges(graph, entities, fan_out)
                relations, targets = graph.relations[edges], graph.answers[edges]
                onward = (targets != entities[walks]) & (targets != previous[walks])
                walks, relations = walks[onward], relations[onward]
                previous, entities = entities[walks], targets[onward]
                rows, weights = rows[walks], weights[walks] * edge_weights[onward]
                keys, back = extend_keys(keys[walks], relations), invert_relations(relations)
            n_last = graph.entity_queries[entities + 1] - graph.entity_queries[entities]
            weights *= np.ceil(n_last / cap)
            for start in range(0, len(rows), WALK_BLOCK):
                part = slice(start, start + WALK_BLOCK)
                walks, last, slots = finish_walks(tables, (keys[part], entities[part]), cap, found)
                walks += start
                turns_back = graph.query_relations[last] == back[walks]
                yield rows[walks], last, slots, weights[walks], turns_back


def _sample_edges(graph: FactIndex, entities: np.ndarray, fan_out: int) -> Arrays:
    """Take about ``fan_out`` edges of each entity, divided evenly among its relations."""
    first = graph.entity_queries[entities]
    n_queries = graph.entity_queries[entities + 1] - first
    walks, offsets, query_weights = sample_runs(n_queries, fan_out)
    queries, caps = first[walks] + offsets, np.maximum(fan_out // n_queries[walks], 1)
    runs, offsets, weights = sample_runs(graph.query_sizes[queries], caps)
    return walks[runs], graph.query_starts[queries[runs]] + offsets, query_weights[runs] * weights


def _sample_queries(facts: FactIndex) -> np.ndarray:
    """Order queries by drawing from the relations in turn, so that any prefix covers rare ones."""
    queries = facts.queries[np.random.default_rng(0).permutation(len(facts.query_keys))]
    queries = queries[np.argsort(queries[:, 1], kind="stable")]
    return queries[np.argsort(rank_within_runs(queries[:, 1]), kind="stable")]
