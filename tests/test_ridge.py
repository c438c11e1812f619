import io

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from toy_graphs import quick

import kgcomplete as kg
from kgcomplete.graph import add_inverse_triples, encode_reciprocal


def draw_graph(seed, n_entities, n_relations, n_facts):
    random = np.random.default_rng(seed)
    rows = random.integers([n_entities, n_relations, n_entities], size=(n_facts, 3))
    return kg.KnowledgeGraph([(f"e{h}", f"r{r}", f"e{t}") for h, r, t in np.unique(rows, axis=0)])


def predict_by_brute_force(graph, side, alpha, exponent):
    """Regress the anchor's row on all other rows, with the triple's own cell at 0."""
    n = len(graph.entities)
    table = np.zeros((n, 2 * len(graph.relations), n))
    table[tuple(add_inverse_triples(graph.train_triples).T)] = 1
    table = table.reshape(n, -1)
    scales = np.outer((table.sum(axis=1) + 1) ** -exponent, table.sum(axis=0).clip(1) ** -exponent)
    scales *= np.sqrt(n / ((table * scales) ** 2).sum())
    anchor, column = side[0], side[1] * n + side[2]
    inputs, targets = np.delete(table * scales, anchor, axis=0).T, (table * scales)[anchor]
    targets[column] = 0
    regression = Ridge(alpha, fit_intercept=False).fit(inputs, targets)
    predictions = regression.predict(inputs)
    confidence = 2 * alpha / (alpha + targets @ (targets - predictions))
    return confidence * predictions[column] / scales[anchor, column]


@given(st.integers(0, 1000), st.sampled_from([0.3, 2.0]), st.sampled_from([0.0, 0.25]))
def test_predictions_and_leave_one_out_values_equal_a_brute_force_regression(seed, alpha, exponent):
    model = kg.RidgeCompleter(alpha, text_weight=0, degree_exponent=exponent, validation_fraction=0)
    graph = model.fit(draw_graph(seed, 9, 2, 30)).graph_
    sizes = len(graph.entities), len(graph.relations), len(graph.entities)
    others = np.random.default_rng(seed).integers(sizes, size=(4, 3))
    triples = np.concatenate([graph.train_triples[:4], others])
    sides = [
        predict_by_brute_force(graph, s, alpha, exponent) for s in add_inverse_triples(triples)
    ]
    columns = model.scorer.compute_features(encode_reciprocal(triples))[1]
    # The coefficients are stored in half precision.
    np.testing.assert_allclose(columns[:, 1], np.reshape(sides, (2, -1)).sum(axis=0), atol=2e-3)


@pytest.fixture(scope="module")
def umls():
    return kg.load_umls()


@pytest.fixture(scope="module")
def model(umls):
    return kg.RidgeCompleter(n_neighbors=32, random_state=0).fit(umls.train, X_val=umls.valid)


def test_few_neighbors_beat_the_baselines(model, umls):
    report = model.validation_report_
    assert model.score(umls.test) > 0.8
    assert model.validation_score_ > np.average(report["popularity_mrr"], weights=report["n"]) + 0.1


def test_ranks_follow_probabilities(model, umls):
    for head, relation, tail in list(umls.test)[:10]:
        for query in ((head, relation, None), (None, relation, tail)):
            probabilities = kg.complete(model, [query], k=20)["probability"]
            assert (np.diff(probabilities) <= 1e-6).all()


def test_random_triples_score_no_better_than_chance():
    train, test = kg.split_graph(draw_graph(0, 300, 3, 4000), 0.15, random_state=0)
    model = kg.RidgeCompleter(random_state=0).fit(train)
    chance = np.mean(1 / np.arange(1, 301))
    assert max(model.validation_score_, model.score(test)) < 1.6 * chance


def test_a_saved_model_gives_the_same_scores(model, umls):
    joblib.dump(model, file := io.BytesIO())
    file.seek(0)
    rows = [*umls.test, *umls.train[:20]]
    np.testing.assert_array_equal(
        joblib.load(file).decision_function(rows), model.decision_function(rows)
    )


def test_an_update_is_as_good_as_a_new_fit(model, umls):
    early, late = kg.split_graph(umls.train, 0.4, random_state=0)
    before = kg.RidgeCompleter(**model.settings_, random_state=0).fit(early, X_val=umls.valid)
    after = kg.update(before, late)
    old, new = (kg.evaluate(own, umls.test, known=[*late]).mrr for own in (before, after))
    assert abs(model.score(umls.test) - new) < (model.score(umls.test) - old) / 4


@pytest.mark.parametrize("source", ["words", "features"])
def test_an_entity_without_facts_is_completed_from_its_description(source):
    triples = [(f"item{index}", "kind", f"kind{index % 4}") for index in range(80)]
    triples += [(f"item{index}", "colour", f"colour{index % 4}") for index in range(80)]
    groups = {f"item{index}": index % 4 for index in range(80)} | {"new": 2}
    if source == "words":
        words = ["apple", "boat", "cloud", "desk"]
        graph = kg.KnowledgeGraph(triples, {item: words[group] for item, group in groups.items()})
    else:
        vectors = {item: np.eye(5)[group] for item, group in groups.items()}
        vectors |= {tail: np.eye(5)[4] for _, _, tail in triples}
        graph = kg.KnowledgeGraph(triples, features=vectors)
    model = kg.RidgeCompleter(n_neighbors=16, random_state=0).fit(graph)
    assert kg.complete(model, [("new", "kind", None)], k=1)["tail"].tolist() == ["kind2"]


@pytest.mark.parametrize(
    "parameters", [{"alpha": 0}, {"text_weight": -1}, {"degree_exponent": 2}, {"n_neighbors": 0}]
)
def test_a_bad_parameter_is_named(umls, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        kg.RidgeCompleter(**parameters).fit(umls.train)


def test_beside_a_weak_frozen_stage_it_lifts_the_score_and_reads_the_right_features(umls):
    weak = quick(embedding_dim=2, max_epochs=1, lr=1e-9).fit(umls.train, X_val=umls.valid[:200])
    ids = weak.graph_.entities.ids
    vectors = dict(zip(ids, np.random.default_rng(0).normal(size=(len(ids), 4)), strict=True))

    def fit_reranker(triples):
        model = kg.EvidenceReranker(
            FrozenEstimator(weak), second_estimator=kg.RidgeCompleter(), evidence=["counts"]
        )
        return model.fit(kg.KnowledgeGraph(triples, features=vectors))

    model, reordered = fit_reranker(list(umls.train)), fit_reranker(list(umls.train)[::-1])
    assert model.score(umls.test) > model.second_estimator_.score(umls.test) > weak.score(umls.test)
    np.testing.assert_allclose(
        *(own.second_estimator_.decision_function(umls.test) for own in (model, reordered))
    )
