"""The whole-graph search's screening and retrieval, against the exhaustive computation."""

import pickle
import weakref

import numpy as np
import pytest
import torch
from toy_graphs import citizens, quick

import kgcomplete as kg
from kgcomplete.graph import FactIndex, FactUnion
from kgcomplete.inference import _missing
from kgcomplete.inference._candidate_pool import CandidatePool
from kgcomplete.ranking import (
    Findings,
    Scorer,
    Screening,
    VectorIndex,
    _candidates,
    _retrieval,
    generate_queries,
    search_by_priority,
)
from kgcomplete.ranking._screening import compute_link_confidences

COLUMNS = ["head", "relation", "tail"]


@pytest.fixture(scope="module")
def model():
    graph = kg.split_graph(citizens(700), 200, random_state=0)[0]
    ridge = kg.RidgeCompleter(2.0, text_weight=1.0, degree_exponent=0.1, n_neighbors=16, verbose=0)
    first = quick(max_epochs=6, embedding_dim=32, device="cpu")
    return kg.EvidenceReranker(first, second_estimator=ridge, shortlist_size=16).fit(graph)


@pytest.fixture
def large_model(model, monkeypatch):
    """The model as it searches a graph that is too large for the logits of all entities."""
    monkeypatch.setattr(_retrieval, "_MAX_DENSE_ENTITIES", 0)
    monkeypatch.setattr(_missing, "_MAX_EXHAUSTIVE_LOGITS", 0)
    return pickle.loads(pickle.dumps(model))


def compute_recall(found, expected):
    return (found[:, :, None] == expected[:, None]).any(axis=1).mean()


def test_the_index_finds_the_highest_products_and_their_values():
    random = np.random.default_rng(0)
    centers = random.standard_normal((50, 30), np.float32)
    vectors, queries = (
        centers[random.integers(50, size=n)] + random.standard_normal((n, 30), np.float32) + 1
        for n in (6000, 200)
    )
    biases = 5 * random.standard_normal(6000, np.float32)
    exact = queries @ vectors.T + biases
    rows, values = VectorIndex(vectors, biases).search(queries, 8)
    assert compute_recall(rows, np.argsort(-exact)[:, :4]) > 0.95
    assert values == pytest.approx(np.take_along_axis(exact, rows, axis=1), abs=0.05)


@pytest.mark.parametrize("max_results", [1024, 8])  # with 8, most queries count as a hub's
def test_retrieved_answers_are_the_best_new_ones(large_model, monkeypatch, max_results):
    monkeypatch.setattr(_retrieval, "_MAX_RESULTS", max_results)
    scorer, graph = large_model.estimator_.scorer, large_model.graph_
    queries = graph.fact_index.queries
    answers = scorer.retrieve(queries, 4, graph.filter_index).answers
    assert "_index" in vars(scorer)
    expected = Scorer.retrieve(scorer, queries, 4, graph.filter_index).answers
    assert compute_recall(answers, expected) > 0.95
    triples = np.column_stack([queries.repeat(4, axis=0), answers.ravel()])
    assert not graph.filter_index.contains(triples).any()


def test_the_ridge_retrieves_its_highest_positive_predictions(model, monkeypatch):
    monkeypatch.setattr("kgcomplete.models.ridge._scorer._POPULARITY_WEIGHT", 0)
    scorer, graph = model.second_estimator_.scorer, model.graph_
    queries = generate_queries(graph.fact_index, graph.cooccurrence)
    rejected = np.random.default_rng(0).integers([90, 1, 90], size=(2000, 3))
    sizes = len(graph.entities), len(graph.relations)
    filter_index = FactUnion(graph.fact_index, FactIndex(rejected, *sizes))
    exact = scorer.compute_logits(queries).numpy()
    exact[filter_index.get_answers(queries)] = 0
    exact[exact <= 0] = -np.inf
    answers, logits = scorer.retrieve(queries, 3, filter_index)
    assert logits == pytest.approx(torch.from_numpy(exact).topk(3).values.numpy())
    assert np.array_equal(answers >= 0, logits > -np.inf)
    assert np.array_equal(np.take_along_axis(exact, answers, 1)[answers >= 0], logits[answers >= 0])


def test_a_discarded_ridge_scorer_is_freed_at_once(model):
    fitted = model.second_estimator_.scorer
    scorer = type(fitted)(fitted.inputs, fitted.settings, fitted.coefficients)
    scorer.compute_features(np.array([[0, 0, 1]]))
    reference = weakref.ref(scorer)
    del scorer
    assert reference() is None


def test_a_link_confidence_is_that_of_the_rules_that_imply_a_new_answer():
    facts = FactIndex(np.random.default_rng(0).integers([7, 2, 7], size=(20, 3)), 7, 2)
    has = np.zeros((7, 7, 4))
    has[facts.anchors, facts.answers, facts.relations] = 1
    rules = np.einsum("abr,abs->rs", has, has) / (has.sum(axis=(0, 1))[:, None] + 1)
    expected = (has @ np.where(rules < 0.05, 0, rules) * (1 - has)).max(axis=1)
    queries = np.argwhere(np.ones((7, 4)))
    assert compute_link_confidences(facts, queries) == pytest.approx(expected.ravel())


class TablePool:
    """Each query has one candidate of its own, with a given score."""

    def __init__(self, scores):
        self.scores, self.searched = scores, np.empty(0, int)

    def add_queries(self, indices):
        assert not np.isin(indices, self.searched).any()
        self.searched = np.append(self.searched, indices)

    def get_findings(self):
        ranks = np.argsort(np.argsort(-self.scores[self.searched]))
        return Findings(self.searched, ranks, ranks < 1000)


@pytest.mark.parametrize(
    ("hidden_count", "max_searched_fraction"), [(0, 0.15), (200, 1), (1000, 1)]
)
def test_poor_columns_cost_time_and_not_recall(hidden_count, max_searched_fraction):
    random = np.random.default_rng(0)
    columns = random.standard_normal((40_000, 2))
    scores = columns[:, 0] + 0.1 * random.standard_normal(len(columns))
    scores[random.choice(len(scores), hidden_count, replace=False)] += 10
    pool, screening = TablePool(scores), Screening(columns, np.array([True, False]))
    assert search_by_priority(pool, screening, len(scores))
    assert np.isin(np.argsort(-scores)[:1000], pool.searched).mean() >= 0.95
    assert len(pool.searched) <= max_searched_fraction * len(scores)


@pytest.mark.parametrize("fixture", ["model", "large_model"])
def test_the_screened_search_finds_the_exhaustive_top(request, monkeypatch, fixture):
    model = request.getfixturevalue(fixture)
    monkeypatch.setattr(_missing, "_MAX_UNSCREENED_QUERIES", 0)
    monkeypatch.setattr("kgcomplete.inference._candidate_pool.POOL_SIZE", 0)
    monkeypatch.setattr(_candidates, "_NEW_QUERIES", 0)
    found, expected = (kg.predict_missing(model, 100, max_queries=n) for n in ("auto", None))
    assert len(found.merge(expected, on=COLUMNS)) >= 95
    assert found["probability"].to_numpy() == pytest.approx(
        model.predict_proba(found[COLUMNS])[:, 1], rel=1e-4
    )


def test_a_limited_search_prefers_promising_queries_and_warns(model, monkeypatch):
    expected, searched, add_queries = kg.predict_missing(model, 50), [], CandidatePool.add_queries

    def record_queries(pool, indices):
        searched.extend(indices)
        add_queries(pool, indices)

    monkeypatch.setattr(CandidatePool, "add_queries", record_queries)
    with pytest.warns(UserWarning, match=r"stopped after 600 of the graph's [\d,]+ queries"):
        found = kg.predict_missing(model, 50, max_queries=600)
    assert len(set(searched)) == len(searched) == 600
    # A random sample of a tenth of the queries would find a fifth of the triples.
    assert len(found.merge(expected, on=COLUMNS)) >= 30
