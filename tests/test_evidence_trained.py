"""The kinds of evidence that train a network on the known facts."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

import kgcomplete as kg
from kgcomplete.evidence import Context, Evidence, list_default_kinds
from kgcomplete.graph import FactIndex, encode_reciprocal, invert_triples

KINDS = ["path_network", "text_head"]
N_PEOPLE, N_CITIES, N_COUNTRIES, N_HELD_OUT = 3000, 200, 20, 200
N_ENTITIES = N_PEOPLE + N_CITIES + N_COUNTRIES
BORN_IN, VISITED, PART_OF, CITIZEN_OF = range(4)


def make_context(triples, vectors, n_relations=4):
    names = np.full(len(vectors), "")
    return Context(FactIndex(triples, len(vectors), n_relations), names, names, {"text": vectors})


def make_triples(heads, relation, tails):
    return np.column_stack([heads, np.full(len(heads), relation), tails])


class People:
    """The country of birth, which a person's vector also encodes, gives the citizenship."""

    def __init__(self):
        rng, people = np.random.default_rng(0), np.arange(N_PEOPLE)
        born, visited = rng.integers(N_CITIES, size=(2, N_PEOPLE))
        first_country = N_PEOPLE + N_CITIES
        country_of = first_country + np.arange(N_CITIES) % N_COUNTRIES
        citizenships = make_triples(people, CITIZEN_OF, country_of[born])
        self.true = citizenships[:N_HELD_OUT]
        self.false = make_triples(people, CITIZEN_OF, country_of[visited])[:N_HELD_OUT]
        self.false = self.false[self.false[:, 2] != self.true[:, 2]]
        self.facts = np.concatenate(
            [
                make_triples(people, BORN_IN, N_PEOPLE + born),
                make_triples(people, VISITED, N_PEOPLE + visited),
                make_triples(N_PEOPLE + np.arange(N_CITIES), PART_OF, country_of),
                citizenships[N_HELD_OUT:],
            ]
        )
        self.vectors = rng.normal(size=(N_ENTITIES, 16)).astype(np.float32)
        accents = rng.normal(size=(N_COUNTRIES, 16))
        self.vectors[:N_PEOPLE] += 2 * accents[country_of[born] - first_country]
        self.context = make_context(self.facts, self.vectors)
        self.evidence = Evidence(self.context, KINDS)
        self.triples = encode_reciprocal(np.concatenate([self.true, self.false]))


@pytest.fixture(scope="module")
def people():
    return People()


def test_each_column_separates_held_out_facts_from_triples_with_as_many_paths(people):
    is_true = np.arange(len(people.triples)) < len(people.true)
    for column in people.evidence.score(people.triples).T:
        assert roc_auc_score(is_true, column) > 0.95


def test_a_triple_has_the_same_columns_from_either_end_and_in_any_batch(people):
    expected = people.evidence.score(people.triples)
    inverted = people.evidence.score(invert_triples(people.triples))
    np.testing.assert_array_equal(inverted, expected)
    single = np.vstack([people.evidence.score(triple[None]) for triple in people.triples[::20]])
    np.testing.assert_allclose(single, expected[::20], atol=1e-5)


def test_the_state_keeps_the_columns_after_entities_and_relations_are_added(people):
    vectors = np.vstack([people.vectors, people.vectors[:1]])
    context = make_context(people.facts, vectors, n_relations=5)
    later = Evidence(context, KINDS, people.evidence.to_state())
    expected = people.evidence.score(people.triples)
    np.testing.assert_array_equal(later.score(people.triples), expected)

    country = people.true[0, 2]
    twin, unknown = later.score(
        encode_reciprocal(np.array([[N_ENTITIES, CITIZEN_OF, country], [0, 4, country]]))
    )
    assert twin[0] == 0  # it has no path
    np.testing.assert_allclose(twin[1:], expected[0, 1:], atol=1e-5)
    assert not unknown.any()


def test_only_the_re_ranker_of_a_large_graph_trains_them_by_default(people):
    small = make_context(people.facts[:1000], people.vectors)
    assert set(KINDS) <= set(list_default_kinds(people.context, include_trained=True))
    assert set(KINDS).isdisjoint(list_default_kinds(people.context))
    assert set(KINDS).isdisjoint(list_default_kinds(small, include_trained=True))


def test_training_neither_reads_nor_moves_the_global_seed():
    triples = np.random.default_rng(0).integers([40, 2, 40], size=(300, 3))
    context, results = make_context(triples, np.ones((40, 1), np.float32)), []
    for seed in range(2):
        state = torch.manual_seed(seed).get_state()
        results.append(Evidence(context, ["path_network"]).score(encode_reciprocal(triples)))
        assert torch.equal(torch.get_rng_state(), state)
    assert results[0].any()
    np.testing.assert_array_equal(*results)


def test_a_text_head_without_vectors_is_refused():
    names = np.full(2, "")
    context = Context(FactIndex(np.array([[0, 0, 1]]), 2, 1), names, names, {})
    with pytest.raises(ValueError, match="'text_head' needs a vector"):
        Evidence(context, ["text_head"])


def test_no_fold_of_a_random_graph_is_scored_by_weights_that_know_it():
    rng, n_entities = np.random.default_rng(0), 100
    triples = [(f"e{h}", "r", f"e{t}") for h, t in rng.integers(n_entities, size=(500, 2))]
    graph = kg.KnowledgeGraph(triples)
    graph = graph.with_feature("features", rng.normal(size=(len(graph.entities), 32)))
    first_stage = kg.RidgeCompleter(verbose=0)
    model = kg.EvidenceReranker(first_stage, evidence=KINDS, random_state=0).fit(graph)
    chance = np.mean(1 / np.arange(1, n_entities + 1))
    assert model.validation_score_ < 1.5 * chance
