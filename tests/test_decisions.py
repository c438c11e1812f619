"""A curator's decisions: what an update remembers, takes back, counts and learns."""

import pickle
from collections import Counter, defaultdict
from dataclasses import asdict
from functools import cache
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special
from toy_graphs import citizens, quick

import kgcomplete as kg

TRIPLES = list(product([0, 1], [0], [1, 2, 3]))
FITTED_TRUTH = {(0, 0, 1): True, (1, 0, 2): True, (0, 0, 2): False, (1, 0, 3): True}


def label_rows(labels):
    return [(*triple, label) for triple, label in labels.items()]


def get_probabilities(model, triples):
    return model.predict_proba(triples)[:, 1]


@cache
def fit_tiny_model():
    rows = [*label_rows(FITTED_TRUTH), (2, 0, 3, True)]
    return quick(max_epochs=1, embedding_dim=4).fit(rows[:3] + rows[4:], X_val=rows[3:4])


@settings(max_examples=15)
@given(
    st.lists(
        st.dictionaries(st.sampled_from(TRIPLES), st.sampled_from([True, False, None])), max_size=3
    )
)
def test_statuses_and_counts_match_a_dictionary_of_decisions(rounds):
    model, facts = fit_tiny_model(), {triple for triple, label in FITTED_TRUTH.items() if label}
    decided = {triple: False for triple in FITTED_TRUTH if triple not in facts}
    for labels in rounds:
        expected = Counter()
        for triple, label in labels.items():
            if label is None:
                if decided.pop(triple, None) is not None:
                    expected["n_decisions_taken_back"] += 1
                elif triple in facts:
                    expected["n_undecided_facts"] += 1
            elif triple in decided:
                expected["n_decisions_reversed"] += decided[triple] != label
                decided[triple] = label
            elif triple not in facts:
                expected["n_facts_added" if label else "n_false_rows_added"] += 1
                decided[triple] = label
            elif not label:
                expected["n_facts_withdrawn"] += 1
                decided[triple] = label
        undecided = [triple for triple, label in labels.items() if label is None]
        rows = [row for row in label_rows(labels) if row[3] is not None]
        model = kg.update(pickle.loads(pickle.dumps(model)), rows, undecided)
        assert Counter(asdict(model.changes_)) == expected
    truth = dict.fromkeys(facts, True) | decided
    for triple, probability in zip(TRIPLES, get_probabilities(model, TRIPLES), strict=True):
        assert probability == truth[triple] if triple in truth else 0 < probability < 1


def test_a_withdrawn_validation_fact_is_restored_as_one():
    withdrawn = kg.update(fit_tiny_model(), [(1, 0, 3, False)])
    restored = kg.update(withdrawn, [], undecided=[(1, 0, 3)])
    assert np.array_equal(restored.graph_.validation_triples, [[1, 0, 3]])


def test_changes_are_readable_and_a_refit_has_none():
    graph = kg.KnowledgeGraph([(0, 0, 2, True), (9, 0, 1, True)], {9: "New.", 1: "Changed."})
    model = kg.update(fit_tiny_model(), graph)
    assert str(model.changes_) == (
        "Facts added: 1. Decisions reversed: 1. Entities added: 1. "
        "Names or descriptions changed: 1."
    )
    assert str(kg.update(model, graph).changes_).startswith("No fact")
    assert not hasattr(model.fit(TRIPLES), "changes_")
    assert model.decisions_.empty


def test_decisions_keep_their_earlier_probability_and_unlabelled_facts_are_not_listed():
    model, triple = fit_tiny_model(), (0, 0, 3)
    updated = kg.update(kg.update(model, [(*triple, True), (1, 0, 2, True)]), [(1, 0, 1)])
    table = kg.update(updated, [(*triple, False)]).decisions_.dropna().drop(columns="reviewed")
    assert table.to_numpy().tolist() == [[*triple, False, get_probabilities(model, [triple])[0]]]
    assert len(updated.decisions_.query("label")) == 1
    assert get_probabilities(kg.update(updated, [], [(1, 0, 1)]), [(1, 0, 1)]) < 1


@pytest.mark.parametrize(
    ("undecided", "cause"),
    [([(0, 0, 3)], "both in the graph and undecided"), ([(7, 0, 3)], "Unknown entity 7")],
)
def test_invalid_undecided_triples_are_refused(undecided, cause):
    with pytest.raises(ValueError, match=cause):
        kg.update(fit_tiny_model(), [(0, 0, 3, False)], undecided)


def test_a_model_of_the_first_format_takes_a_decision_back():
    model = joblib.load(Path(__file__).with_name("saved_models") / "format-1/all-steps.joblib")
    triple = tuple(kg.predict_missing(model, top=1).iloc[0, :3])
    reverted = kg.update(kg.update(model, [(*triple, False)]), [], [triple])
    assert get_probabilities(reverted, [triple]) == get_probabilities(model, [triple])


def test_the_mirror_of_a_rejected_triple_is_false_unless_it_is_a_fact():
    schema = kg.Schema(symmetric=["near"], inverse={"above": "below"})
    facts = [(0, "near", 1), (1, "near", 0), (1, "near", 2), (0, "above", 1), (2, "below", 1)]
    rejected = [(0, "near", 1), (0, "near", 2), (2, "below", 0)]
    mirrors = [(1, "near", 0), (2, "near", 0), (0, "above", 2)]
    model = quick(max_epochs=1).fit(kg.KnowledgeGraph(facts, schema=schema))
    updated = kg.update(model, [(*triple, False) for triple in rejected])
    assert get_probabilities(updated, mirrors).tolist() == [1, 0, 0]
    assert not {*rejected, *mirrors} & set(list_suggestions(updated, 99))
    assert get_probabilities(kg.update(updated, [], rejected), mirrors).min() > 0


@pytest.fixture(scope="module")
def splits():
    return kg.split_graph(citizens(150, 12, 6), 90, random_state=0)


@pytest.fixture(scope="module")
def model(splits):
    return quick(max_epochs=20, missing_ratio=0.25).fit(splits[0])


def list_triples(table):
    return list(table[["head", "relation", "tail"]].itertuples(index=False, name=None))


def list_suggestions(model, top, **parameters):
    return list_triples(kg.predict_missing(model, top, diverse=False, **parameters))


@pytest.fixture(scope="module")
def decisions(model, splits):
    """The top 40, judged by a curator who rejects every birthplace."""
    missing = {triple for triple in splits[1] if triple[1] != "born in"}
    return {triple: triple in missing for triple in list_suggestions(model, 40)}


@pytest.fixture(scope="module")
def taught(model, decisions):
    return kg.update(model, label_rows(decisions))


def test_a_rejected_relation_is_lowered_and_an_accepted_one_is_not(model, taught, decisions):
    ratios = {}
    for relation in ("born in", "citizen of"):
        triples = list_suggestions(model, 50, relations=relation)
        triples = [triple for triple in triples if triple not in decisions][:10]
        before, after = (get_probabilities(own, triples).mean() for own in (model, taught))
        ratios[relation] = after / before
    assert ratios["born in"] < 0.5 < 0.9 < ratios["citizen of"]


def test_every_function_has_one_corrected_probability_and_orders_by_it(taught):
    queries = [(None, "born in", "city1"), (None, "citizen of", "country2")]
    answers = kg.complete(taught, queries, k=20)
    assert (answers.groupby("query")["probability"].diff().dropna() <= 0).all()
    loaded = pickle.loads(pickle.dumps(taught))
    for table in (answers, kg.predict_missing(taught, 50)):
        expected = get_probabilities(loaded, list_triples(table))
        assert table["probability"].to_numpy() == pytest.approx(expected, rel=1e-3)


def test_taking_rejections_back_restores_every_probability(model, decisions):
    rejected, triples = [t for t in decisions if not decisions[t]], list_suggestions(model, 100)
    first = kg.update(model, [(*triple, False) for triple in rejected[:5]])
    second = kg.update(first, [(*triple, False) for triple in rejected[5:]])
    assert get_probabilities(second, triples) != pytest.approx(get_probabilities(first, triples))
    for undecided, expected in ((rejected[5:], first), (rejected, model)):
        actual = get_probabilities(kg.update(second, [], undecided), triples)
        assert actual == pytest.approx(get_probabilities(expected, triples), rel=1e-4)


def test_the_correction_is_the_same_in_two_rounds_and_when_repeated(model, decisions):
    rows = [row for row in label_rows(decisions) if not row[3]]
    once = kg.update(model, rows)
    in_rounds = kg.update(kg.update(kg.update(model, rows[:5]), rows), rows)
    triples = list_suggestions(model, 100)
    expected = get_probabilities(once, triples)
    assert get_probabilities(in_rounds, triples) == pytest.approx(expected, rel=1e-3)


def test_the_correction_matches_a_gaussian_process(model, decisions):
    rejected = [triple for triple in decisions if not decisions[triple]]
    triples = [triple for triple in list_suggestions(model, 80) if triple not in decisions]
    neighbours = defaultdict(set)
    for head, relation, tail in map(model.graph_.get_ids, model.graph_.train_triples):
        neighbours[head].add((relation, "tail", tail))
        neighbours[tail].add((relation, "head", head))
    every = rejected + triples
    logits = special.logit(get_probabilities(model, every))
    bounded = logits.clip(np.quantile(logits[: len(rejected)], 0.1))
    centered = bounded - logits[: len(rejected)].mean()

    def compute_covariance(first, second):
        total = 0.5**2 + 0.45**2 * sum(a == b for a in first[::2] for b in second[::2])
        for a, b in zip(first[::2], second[::2], strict=True):
            sizes = len(neighbours[a]) * len(neighbours[b])
            cosine = len(neighbours[a] & neighbours[b]) / sizes**0.5
            total += (first[1] == second[1]) * (1 + 0.7**2 * ((a == b) + cosine))
        return total

    kernel = np.array([[compute_covariance(a, b) for b in rejected] for a in every])
    kernel += 0.3**2 * np.outer(centered, centered[: len(rejected)])
    dual = optimize.fsolve(
        lambda dual: dual + special.expit(logits + kernel @ dual)[: len(rejected)],
        np.zeros(len(rejected)),
    )
    actual = get_probabilities(kg.update(model, [(*row, False) for row in rejected]), triples)
    shifts = kernel @ dual
    shifts[shifts > 0] *= np.exp(logits - bounded)[shifts > 0]
    expected = special.expit(logits + shifts)[len(rejected) :]
    assert actual == pytest.approx(expected, rel=0.01)


def test_acceptances_raise_the_top_of_the_list_and_not_its_tail(model):
    triples = list_suggestions(model, 2000)
    labelled = kg.update(model, [(*triple, True) for triple in triples[30:56:2]])
    unlabelled = kg.update(model, triples[30:56:2])
    top, tail = (
        get_probabilities(labelled, own) / get_probabilities(unlabelled, own)
        for own in (triples[41:50:2], triples[1000:])
    )
    assert np.median(top) > 1.2 > 1.02 > tail.max()


def test_labelled_facts_from_another_source_do_not_raise_the_probabilities(model, splits):
    labelled = kg.update(model, [(*triple, True) for triple in splits[1]])
    unlabelled = kg.update(model, splits[1])
    assert not labelled.decisions_["reviewed"].any()
    assert kg.predict_missing(labelled, 20).equals(kg.predict_missing(unlabelled, 20))


def test_false_rows_of_a_fit_lower_their_query_until_they_are_taken_back(splits):
    known = set(splits[0])
    absent = [(f"person{index}", "born in", "city0") for index in range(60)]
    absent = [triple for triple in absent if triple not in known]
    others = [(head, relation, "city1") for head, relation, _ in absent[30:]]
    model = quick().fit(label_rows(dict.fromkeys(known, True) | dict.fromkeys(absent[:30], False)))
    reverted = kg.update(model, [], absent[:30])
    same_tail, other_tail = (
        get_probabilities(model, own).sum() / get_probabilities(reverted, own).sum()
        for own in (absent[30:], [triple for triple in others if triple not in known])
    )
    assert same_tail < 0.5 * other_tail
