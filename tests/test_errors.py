"""The search for known facts that are wrong."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg
from kgcomplete.inference.errors._mixture import compute_posteriors

FACTS = list(citizens(120, 12, 6))
COUNTRIES = {head: tail for head, relation, tail in FACTS if relation == "citizen of"}
WRONG_COUNTRIES = {
    person: f"country{(int(COUNTRIES[person][-1]) + 1 + index % 5) % 6}"
    for index, person in enumerate(list(COUNTRIES)[:8])
}
WRONG_TYPES = [("person20", "born in", "person30"), ("person21", "citizen of", "city3")]


def list_triples(table, prefix=""):
    columns = [f"{prefix}head", "relation", f"{prefix}tail"]
    return list(table[columns].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def model():
    facts = [(h, r, WRONG_COUNTRIES.get(h, t) if r == "citizen of" else t) for h, r, t in FACTS]
    return quick(max_epochs=20).fit(facts[:-1] + WRONG_TYPES, X_val=facts[-1:])


def test_planted_errors_come_first_with_reasons_and_replacements(model):
    assert set(WRONG_TYPES) <= set(list_triples(kg.find_errors(model, top=20)))
    # A wrong country makes the birthplace look as wrong, so only one relation is ranked.
    table = kg.find_errors(model, top=12, relations="citizen of")
    wrong = [(person, "citizen of", country) for person, country in WRONG_COUNTRIES.items()]
    found = set(wrong).intersection(list_triples(table))
    assert len(found) >= 6  # of 8, where chance finds 0.8
    assert table["error_probability"].is_monotonic_decreasing
    assert table["reason"].str.len().min() > 0
    replacements = dict(zip(list_triples(table), list_triples(table, "replacement_"), strict=True))
    assert np.mean([replacements[row] == (*row[:2], COUNTRIES[row[0]]) for row in found]) > 0.7


def test_every_known_fact_has_one_probability_whatever_is_asked(model):
    table = kg.find_errors(model, top=1000)
    assert len(set(list_triples(table))) == len(table) == len(FACTS) + len(WRONG_TYPES)
    assert table["error_probability"].between(0, 1, inclusive="neither").all()
    assert not set(list_triples(table)) & set(list_triples(table, "replacement_"))
    expected = table[table["relation"] == "born in"][:5].reset_index(drop=True)
    pd.testing.assert_frame_equal(kg.find_errors(model, 5, relations="born in"), expected)


def test_random_facts_are_not_called_errors():
    model = quick(max_epochs=1).fit(random_triples(seed=3))
    assert kg.find_errors(model, top=1)["error_probability"][0] < 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"top": 0}, "top"), ({"relations": "bron in"}, "Unknown relation")]
)
def test_invalid_arguments_are_refused(model, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kg.find_errors(model, **arguments)


@cache
def fit_schema_model():
    schema = kg.Schema(acyclic=["below"], functional=["in"])
    graph = kg.KnowledgeGraph([(0, "below", 1), (2, "in", 3), (4, "in", 3)], schema=schema)
    return quick(max_epochs=1, embedding_dim=4).fit(graph)


def list_violations(facts):
    """Return the facts that are on a cycle of "below", or share their head in "in"."""
    reachable = {(head, tail) for head, relation, tail in facts if relation == "below"}
    for _ in facts:
        reachable |= {(a, d) for a, b in reachable for c, d in reachable if b == c}
    heads = [head for head, relation, _ in facts if relation == "in"]
    return {
        (head, relation, tail)
        for head, relation, tail in facts
        if ((tail, head) in reachable if relation == "below" else heads.count(head) > 1)
    }


@settings(max_examples=8)
@given(
    st.sets(
        st.tuples(st.integers(0, 4), st.sampled_from(["below", "in"]), st.integers(0, 4)),
        min_size=2,
        max_size=4,
    )
)
def test_violations_come_first_and_no_replacement_is_one(added):
    table = kg.find_errors(kg.update(fit_schema_model(), sorted(added)))
    facts = list_triples(table)
    violations = list_violations(facts)
    assert set(facts[: len(violations)]) == violations
    assert (table["error_probability"] == 1).sum() == len(violations)
    for fact, replacement in zip(facts, list_triples(table, "replacement_"), strict=True):
        if replacement[0] is not None:
            assert replacement not in list_violations({*facts, replacement} - {fact})
            assert (replacement[0] == fact[0]) != (replacement[2] == fact[2])


@pytest.mark.parametrize("rate", [0.01, 0.2])
def test_posteriors_match_those_of_a_normal_mixture(rate):
    random, count = np.random.default_rng(0), 20_000
    is_error = random.random(count) < rate
    scores = 3 * (random.normal(size=2 * count) + 3 * np.append(is_error, np.ones(count)) - 1.5)
    is_corrupted = np.arange(2 * count) >= count
    actual = compute_posteriors(scores, np.zeros(2 * count, int), is_corrupted, np.array([0.02]))
    assert actual == pytest.approx(special.expit(scores[:count] + special.logit(rate)), abs=0.1)
