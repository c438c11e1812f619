import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg
from kgcomplete.models.reranker import _candidates


def reranker(**parameters):
    return kg.EvidenceReranker(quick(), **{"shortlist_size": 32, **parameters})


@pytest.fixture(scope="module")
def splits():
    rest, test = kg.split_graph(citizens(600, 200, 100), 0.1, random_state=0)
    return *kg.split_graph(rest, 0.12, random_state=0), test


@pytest.fixture(scope="module")
def model(splits):
    return reranker().fit(splits[0], X_val=splits[1])


def test_a_planted_rule_is_found_and_cited(model, splits):
    train, _, test = splits
    facts = set(train)
    birthplace = {head: tail for head, relation, tail in facts if relation == "born in"}
    implied = [
        (person, relation, country)
        for person, relation, country in test
        if relation == "citizen of" and (birthplace.get(person), "lies in", country) in facts
    ]
    assert len(implied) > 20
    assert kg.evaluate(model, implied, known=test).mrr > 0.95
    assert model.score(test) > model.estimator_.score(test) + 0.05
    for person, relation, country in implied[:5]:
        table = kg.explain(model, (person, relation, country)).table
        path = table[table["rule"] == "born in(X, A) and lies in(A, Y) ⇒ citizen of(X, Y)"].iloc[0]
        city = birthplace[person]
        assert path["facts"] == [(person, "born in", city), (city, "lies in", country)]
        assert path["strength"] > 0.7


def test_a_sample_of_each_shortlist_teaches_as_much_as_all_of_it(model, splits, monkeypatch):
    monkeypatch.setattr(_candidates, "_MAX_CANDIDATES", 0)
    monkeypatch.setattr(_candidates, "_MIN_LIST_SIZE", 12)
    sampled = reranker().fit(splits[0], X_val=splits[1])
    assert sampled.score(splits[2]) == pytest.approx(model.score(splits[2]), abs=0.02)


def test_the_validation_score_foretells_the_test_score(model, splits):
    assert model.validation_score_ == pytest.approx(model.score(splits[2]), abs=0.1)


def test_probabilities_match_the_share_of_missing_facts(splits):
    train, valid, test = splits
    ratio = len(test) / (len(train) + len(valid))
    model = reranker(missing_ratio=ratio).fit(train, X_val=valid)
    top = kg.predict_missing(model, top=200)
    found = [
        row in set(test) for row in zip(top["head"], top["relation"], top["tail"], strict=True)
    ]
    assert np.mean(found) > 0.25
    assert top["probability"].mean() == pytest.approx(np.mean(found), abs=0.12)


def test_labelled_validation_rows_define_the_probability(splits):
    train, valid, test = splits
    known = set(train) | set(valid) | set(test)

    def with_false_rows(graph):
        rows = list(graph)
        tails = graph.triples.groupby("relation")["tail"].transform(lambda t: np.roll(t, 1))
        false = [
            (h, r, t) for (h, r, _), t in zip(rows, tails, strict=True) if (h, r, t) not in known
        ]
        return rows + false, np.arange(len(rows) + len(false)) < len(rows)

    rows, labels = with_false_rows(valid)
    model = reranker().fit(train, X_val=rows, y_val=labels)
    rows, labels = with_false_rows(test)
    probabilities = model.predict_proba(rows)[:, 1]
    assert probabilities.mean() == pytest.approx(labels.mean(), abs=0.08)
    assert roc_auc_score(labels, probabilities) > 0.8
    assert (model.predict(rows) == labels).mean() > 0.7


def test_a_classifier_learns_labels_that_ranking_cannot(splits):
    """The false rows are plausible triples of one relation, as a curator's may be."""
    train, valid, test = splits

    def label_rows(graph):
        return graph.triples.assign(label=graph.triples["relation"] != "citizen of")

    more, test = kg.split_graph(train, 250, random_state=0), label_rows(test)
    model = reranker().fit(more[0], X_val=pd.concat([label_rows(valid), label_rows(more[1])]))
    assert model.triple_classifier is not None
    assert (model.predict(test) == test["label"]).mean() > 0.95


def test_random_triples_score_no_better_than_chance():
    train, test = kg.split_graph(random_triples(200, 3, 3000), 0.2, random_state=0)
    model = reranker(second_estimator=kg.RidgeCompleter()).fit(train)
    chance = np.mean(1 / np.arange(1, 197))
    assert model.score(test) < chance + 0.012
    assert model.validation_score_ < chance + 0.025
    assert kg.predict_missing(model, top=100)["probability"].mean() < 0.05


@pytest.mark.parametrize("n_held_out", [1, 4, 30])
def test_with_few_held_out_facts_it_is_not_clearly_worse(splits, n_held_out):
    train, valid, test = splits
    model = reranker().set_params(estimator__validation_fraction=0)
    model.fit(train, X_val=valid[:n_held_out])
    assert model.score(test) >= model.estimator_.score(test) - 0.01


def test_a_small_validation_set_is_topped_up_and_never_learned(splits):
    train, valid, test = splits
    model = reranker().fit(train, X_val=valid[:3])
    assert model.score(test) > model.estimator_.score(test) + 0.05
    assert (len(model.graph_.train_triples), len(model.graph_.validation_triples)) == (
        len(train),
        3,
    )


def test_with_nothing_to_hold_out_it_is_the_first_stage():
    star = [("hub", "r", f"leaf{i}") for i in range(30)]
    model = reranker().fit(star)
    assert model.trust_ == 0
    assert np.array_equal(model.decision_function(star), model.estimator_.decision_function(star))


def test_its_own_held_out_facts_become_evidence_and_a_seed_repeats_the_fit(splits):
    train, _, test = splits
    first, second = reranker().fit(train), reranker().fit(train)
    assert first.trust_ > 0
    assert len(first.graph_.train_triples) == len(train)
    assert np.array_equal(first.decision_function(test), second.decision_function(test))


def test_kinds_of_evidence_can_be_chosen(splits):
    model = reranker(evidence=["counts", "paths"]).fit(splits[0], X_val=splits[1])
    assert {column.split(".")[0] for column in model.evidence_.columns} == {"counts", "paths"}


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"evidence": ["gossip"]}, "gossip"),
        ({"shortlist_size": 0}, "shortlist_size"),
        ({"estimator": "x"}, "ConvTransE"),
        ({"second_estimator": "x"}, "second_estimator"),
        ({"second_estimator": kg.RidgeCompleter(alpha=-1)}, "alpha"),
    ],
)
def test_a_bad_parameter_is_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        kg.EvidenceReranker(**parameters).fit(random_triples())
