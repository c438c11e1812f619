"""Hierarchy evidence against brute force, its invariants, and a planted taxonomy."""

import itertools
import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from kgcomplete.evidence import Context, Evidence
from kgcomplete.graph import FactIndex, encode_reciprocal, invert_triples

WORDS = ["red", "tall", "oak", "elm", "tree", "shrub", "pine", "pinecone"]
UPWARD = {"upward_relations": [0]}
PAIRS = list(itertools.permutations(range(14), 2))


def make_context(seed, links):
    rng = np.random.default_rng(seed)
    names, descriptions = (
        np.array([" ".join(rng.choice(WORDS, rng.integers(*n), False)) for _ in range(14)])
        for n in [(1, 4), (0, 7)]
    )
    facts = FactIndex(np.array([(child, 0, parent) for child, parent in links]), 14, 2)
    vectors = {"text": rng.normal(size=(14, 6))}
    return Context(facts, names, descriptions, vectors, hierarchies=np.array([0]))


def draw_links(seed):
    """Draw links with multiple parents. Odd seeds allow cycles and self-loops."""
    links = np.random.default_rng(seed).integers(14, size=(20, 2))
    return sorted(
        {(a, b) if seed % 2 else (a, b // 2) for a, b in links.tolist() if seed % 2 or a > b}
    )


def build_evidence(context):
    state = {"constants": {}, "extractors": {"hierarchy": UPWARD}}
    return Evidence(context, ["hierarchy"], state)


def compute_columns(evidence, pairs):
    scores = evidence.score(np.array([(child, 0, parent) for child, parent in pairs]))
    return pd.DataFrame(scores, columns=[name.split(".")[1] for name in evidence.columns])


def assert_columns_equal(actual, rows):
    expected = pd.DataFrame(rows, dtype=float)
    assert expected.std().all()
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_structure_and_votes_equal_brute_force(seed):
    links = draw_links(seed)
    context = make_context(seed, links)
    vectors = context.vectors["text"] - context.vectors["text"].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T

    def compute_expected(child, parent):
        graph = nx.DiGraph([(a, b) for a, b in links if a != b and (a, b) != (child, parent)])
        graph.add_nodes_from(range(14))
        up = dict(nx.all_pairs_shortest_path_length(graph))
        voters = {v: np.exp(c / 0.07) for v, c in enumerate(cosines[child]) if c > 0}
        voters = {v: weight for v, weight in voters.items() if child not in up[v]}

        def sum_votes(distances):
            votes = sum(w for v, w in voters.items() if up[v].get(parent) in distances)
            return np.log1p(30 * votes / (sum(voters.values()) or 1))

        return {
            "child_ancestors": np.log1p(len(up[child]) - 1),
            "child_depth": np.log1p(max(up[child].values())),
            "child_descendants": np.log1p(len(nx.ancestors(graph, child))),
            "is_ancestor": 1 / up[child].get(parent, np.inf),
            "is_descendant": 1 / up[parent].get(child, np.inf),
            "parent_depth": np.log1p(max(up[parent].values())),
            "parent_descendants": np.log1p(len(nx.ancestors(graph, parent))),
            "parent_children": np.log1p(graph.in_degree(parent)),
            "vector_self": sum_votes([0]),
            "vector_parent": sum_votes([1]),
            "vector_ancestor": sum_votes(range(2, 14)),
        }

    actual = compute_columns(build_evidence(context), PAIRS)
    assert_columns_equal(actual, list(itertools.starmap(compute_expected, PAIRS)))


@pytest.mark.parametrize("seed", range(2))
def test_word_translation_and_affixes_equal_brute_force(seed):
    links = draw_links(seed)
    context = make_context(seed, links)
    names = [name.split() for name in context.names]

    def compute_expected(child, parent):
        others = [(names[a], names[b]) for a, b in links if a != b and (a, b) != (child, parent)]

        def get_probability(word, added):
            sources = [(a, b) for a, b in others if word in a]
            count = sum(added in b and added not in a for a, b in sources)
            return 1 if word == added else count / (len(sources) + 1)

        lowest = min(max(get_probability(v, w) for v in names[child]) for w in names[parent])
        return {
            "upward_translation_min": np.log1p(300 * lowest),
            "is_prefix": names[child][: len(names[parent])] == names[parent],
            "is_suffix": names[child][-len(names[parent]) :] == names[parent],
        }

    actual = compute_columns(build_evidence(context), PAIRS)
    assert_columns_equal(actual, list(itertools.starmap(compute_expected, PAIRS)))


@pytest.mark.parametrize("seed", range(2))
def test_a_known_link_is_scored_as_if_absent(seed):
    links = draw_links(seed)
    # Degrees choose among entities of one name, so the names are made distinct.
    context = make_context(seed, links)
    context = replace(context, names=np.array([f"{n} {i}" for i, n in enumerate(context.names)]))
    known = compute_columns(build_evidence(context), links)
    for row, link in enumerate(links):
        facts = make_context(seed, [other for other in links if other != link]).facts
        absent = compute_columns(build_evidence(replace(context, facts=facts)), [link])
        assert known.iloc[row].to_dict() == pytest.approx(absent.iloc[0].to_dict(), abs=1e-4)


def make_planted_context(described, downward=False):
    """Return a taxonomy without the links of some leaves, and those links."""
    habitats = ["alpine", "coastal", "desert", "river", "forest", "meadow", "island", "valley"]
    groups = {"tree": ["oak", "elm", "pine"], "herb": ["mint", "sage", "thyme"]}
    parents = dict.fromkeys(groups, "plant")
    for (group, species), habitat in itertools.product(groups.items(), habitats):
        parents[f"{habitat} {group}"] = group
        parents |= {f"{habitat} {each}": f"{habitat} {group}" for each in species}
    names = ["plant", *parents]
    texts = ["", *(f"A {parent} that is a plant." * described for parent in parents.values())]
    links = np.array([(names.index(a), 0, names.index(b)) for a, b in parents.items()])
    hidden = np.flatnonzero(~np.isin(links[:, 0], links[:, 2]))[::7]
    known = np.delete(links, hidden, axis=0)
    facts = FactIndex(known[:, ::-1] if downward else known, len(names), 2)
    options = {"hierarchies": np.array([0]), "n_reference": 0}
    return Context(facts, np.array(names), np.array(texts), {}, **options), links[hidden]


@pytest.mark.parametrize("described", [False, True])
def test_an_entity_without_facts_gets_its_parent_and_a_reason(described):
    context, hidden = make_planted_context(described)
    evidence = Evidence(context, ["hierarchy"])
    for sides in (hidden, invert_triples(hidden)):
        assert (evidence.propose(sides[:, :2], 8) == sides[:, 2:]).any(axis=1).all()

    def score_all_parents(links):
        n = len(context.names)
        return evidence.score(np.array([(c, 0, p) for c in links[:, 0] for p in range(n)]))

    known = context.facts.triples
    labels = (known[:, 2:] == np.arange(len(context.names))).ravel()
    ranker = LogisticRegression(max_iter=1000).fit(score_all_parents(known), labels)
    scores = ranker.decision_function(score_all_parents(hidden)).reshape(len(hidden), -1)
    assert scores.argmax(axis=1).tolist() == hidden[:, 2].tolist()
    for child, _, parent in hidden:
        (citation,) = evidence.cite((child, 0, parent))
        assert citation.similar[0] == child
        assert citation.facts == ((citation.similar[1], 0, parent),)
        assert context.facts.contains(encode_reciprocal(np.array(citation.facts))).all()


def test_the_direction_is_learned_and_then_kept():
    (upward, hidden), (downward, _) = (make_planted_context(True, each) for each in (False, True))
    expected, actual = Evidence(upward, ["hierarchy"]), Evidence(downward, ["hierarchy"])
    np.testing.assert_array_equal(actual.score(hidden[:, ::-1]), expected.score(hidden))
    assert actual.to_state()["extractors"] == {"hierarchy": {"upward_relations": [1]}}
    rebuilt = Evidence(downward, ["hierarchy"], expected.to_state())
    assert rebuilt.to_state()["extractors"] == {"hierarchy": UPWARD}


def test_only_hierarchies_and_transitive_asymmetric_relations_count():
    context, hidden = make_planted_context(True)
    assert not Evidence(context, ["hierarchy"]).score(hidden + np.array([0, 2, 0])).any()
    plain = replace(context, hierarchies=None)
    transitive = replace(plain, transitive=np.array([0]))
    assert "hierarchy" not in Evidence(plain).kinds
    assert "hierarchy" in Evidence(transitive).kinds
    assert "hierarchy" not in Evidence(replace(transitive, symmetric=np.array([0]))).kinds
    assert not Evidence(plain, ["hierarchy"]).score(hidden).any()


def test_hubs_a_long_cycle_and_a_shared_name_stay_bounded():
    n = 20_000
    chain = np.arange(2, n)
    links = [(chain, np.roll(chain, 1)), (chain, 0 * chain), (0 * chain + 1, chain)]
    triples = np.concatenate([np.column_stack([a, 0 * a, b]) for a, b in links])
    names = np.array([f"oak {i % 5000}" for i in range(n)])
    context = Context(FactIndex(triples, n, 1), names, names, {}, hierarchies=np.array([0]))
    build_evidence(make_context(0, [(1, 0)])).score(np.array([[1, 0, 0]]))  # compiles
    tracemalloc.start()
    evidence = build_evidence(context)
    scores = evidence.score(triples[::20])
    proposals = evidence.propose(np.array([[1, 0], [0, 1], [5, 0], [5, 1]]), 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6  # One byte for each pair of entities would be 400 MB.
    assert np.isfinite(scores).all()
    assert (proposals[2:] >= 0).all()
    np.testing.assert_array_equal(evidence.score(invert_triples(triples[::200])), scores[::10])
