"""Graph evidence against brute force, its invariants under caps, and its bounds."""

import itertools
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from kgcomplete.evidence import Context, Evidence
from kgcomplete.graph import FactIndex, add_inverse_triples, encode_reciprocal, invert_triples

WORDS = ["ash", "birch", "cedar", "elder", "hazel", "larch", "maple", "rowan", "willow", "willowy"]
ALL_KINDS = ["counts", "links", "paths", "long_paths", "shared", "similarity_text"]
ALL_KINDS += ["mentions", "wording", "bridges"]


def make_context(triples, n_entities, n_relations):
    rng = np.random.default_rng(0)
    names, descriptions = (
        np.array([" ".join(row) for row in rng.choice(WORDS, (n_entities, n_words))])
        for n_words in (2, 6)
    )
    facts = FactIndex(np.array(triples, int).reshape(-1, 3), n_entities, n_relations)
    return Context(facts, names, descriptions, {"text": rng.normal(size=(n_entities, 8))})


def draw_triples(seed, n, n_entities, n_relations):
    sizes = [n_entities, n_relations, n_entities]
    return np.random.default_rng(seed).integers(sizes, size=(n, 3))


def to_confidences(scores):
    return np.expm1(scores) / 300


class SmallGraph:
    """A random graph below every cap, with the evidence for all its possible triples."""

    def __init__(self, seed):
        triples = draw_triples(seed, 30, 12, 2)
        self.context = make_context(triples, 12, 2)
        self.edges = set(map(tuple, add_inverse_triples(triples).tolist()))
        self.triples = list(itertools.product(range(12), (0, 2), range(12)))
        evidence = Evidence(self.context, ALL_KINDS)
        scores = evidence.score(np.array(self.triples))
        self.scores = dict(zip(evidence.columns, scores.T, strict=True))

    def generate_sides(self):
        yield "head", self.triples
        yield "tail", [(t, r ^ 1, h) for h, r, t in self.triples]

    def get_answers(self, anchor, relation):
        return {t for h, r, t in self.edges if (h, r) == (anchor, relation)}

    def list_walks(self, start, length):
        walks = [((start,), ())]
        for _ in range(length):
            walks = [
                ((*nodes, t), (*body, r))
                for nodes, body in walks
                for h, r, t in self.edges
                if h == nodes[-1]
            ]
        return walks


@pytest.fixture(scope="module", params=range(4))
def small(request):
    return SmallGraph(request.param)


def test_counts_equal_brute_force(small):
    for side, triples in small.generate_sides():
        answers = [len(small.get_answers(a, r) - {b}) for a, r, b in triples]
        degrees = [
            sum(edge[0] == a for edge in small.edges - {(a, r, b), (b, r ^ 1, a)})
            for a, r, b in triples
        ]
        assert np.expm1(small.scores[f"counts.{side}_answers"]) == pytest.approx(answers, abs=1e-4)
        assert np.expm1(small.scores[f"counts.{side}_degree"]) == pytest.approx(degrees, abs=1e-4)
    assert small.scores["counts.self_loop"].tolist() == [h == t for h, _, t in small.triples]


@pytest.mark.parametrize(("kind", "length"), [("links", 1), ("paths", 2), ("long_paths", 3)])
def test_paths_and_rule_confidences_equal_brute_force(small, kind, length):
    walks = [small.list_walks(entity, length) for entity in range(12)]

    def list_bodies(a, r, b):
        if length == 1:
            own = {(r,), (r ^ 1,)} if a == b else {(r,)}
            return [body for nodes, body in walks[a] if nodes[-1] == b and body not in own]
        return [body for nodes, body in walks[a] if nodes[-1] == b and len(set(nodes)) > length]

    support = Counter((r, body) for a, r, b in small.edges for body in list_bodies(a, r, b))
    tries = Counter(
        (r, body)
        for a, r in {edge[:2] for edge in small.edges}
        for nodes, body in walks[a]
        if len(set(nodes[:-1])) == length
        and not (length > 1 and nodes[-1] == nodes[-3] and body[-1] == body[-2] ^ 1)
    )
    confidence = Counter({rule: n / (tries[rule] + 5) for rule, n in support.items() if n > 1})
    assert confidence
    for side, triples in small.generate_sides():
        found = [[confidence[r, body] for body in list_bodies(a, r, b)] for a, r, b in triples]
        counts, best, total = zip(
            *((len(c), max(c, default=0), sum(c)) for c in found), strict=True
        )
        assert np.expm1(small.scores[f"{kind}.count"]) == pytest.approx(counts, abs=1e-4)
        assert to_confidences(small.scores[f"{kind}.{side}_best"]) == pytest.approx(best, abs=1e-4)
        assert to_confidences(small.scores[f"{kind}.{side}_sum"]) == pytest.approx(total, abs=1e-4)


def test_shared_facts_equal_brute_force(small):
    for side, triples in small.generate_sides():
        best, squares = [], []
        for a, r, b in triples:
            features = {(x, s) for x, s, y in small.edges if y == b} - {(a, r)}
            supporters = [small.get_answers(*feature) - {b} for feature in features]
            confidences = [
                len(each & small.get_answers(a, r)) / (len(each) + 3) for each in supporters
            ]
            best.append(max(confidences, default=0))
            squares.append(sum(confidence**2 for confidence in confidences))
        assert to_confidences(small.scores[f"shared.{side}_best"]) == pytest.approx(best, abs=1e-4)
        assert to_confidences(small.scores[f"shared.{side}_sum"]) == pytest.approx(
            squares, abs=1e-4
        )


def test_similarity_equals_brute_force(small):
    vectors = small.context.vectors["text"] - small.context.vectors["text"].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T
    expected = {"cosine": [cosines[h, t] for h, _, t in small.triples]}
    for side, triples in small.generate_sides():
        for label in ("answers", "neighbours"):
            sets = [
                [
                    cosines[b, y]
                    for x, s, y in small.edges
                    if x == a and y != b and (s == r or label == "neighbours")
                ]
                for a, r, b in triples
            ]
            expected[f"{side}_{label}_max"] = [max([0, *each]) for each in sets]
            expected[f"{side}_{label}_mean"] = [np.mean(each or 0) for each in sets]
    for column, values in expected.items():
        assert small.scores[f"similarity_text.{column}"] == pytest.approx(values, abs=1e-4), column


def test_a_known_fact_is_scored_as_if_absent():
    triples = np.unique(draw_triples(0, 40, 12, 2), axis=0)
    triples = triples[triples[:, 0] != triples[:, 2]]
    kinds = ALL_KINDS[:6]
    evidence = Evidence(make_context(triples, 12, 2), kinds)
    # Statistics of the whole graph still count the fact.
    mined = ("links", "paths", "long_paths")
    local = [
        name.endswith("count") if name.startswith(mined) else "fan_out" not in name
        for name in evidence.columns
    ]
    for row in range(8):
        without = Evidence(make_context(np.delete(triples, row, axis=0), 12, 2), kinds)
        fact = encode_reciprocal(triples[[row]])
        assert evidence.score(fact)[:, local] == pytest.approx(
            without.score(fact)[:, local], abs=1e-4
        )


@pytest.fixture(scope="module")
def hubs():
    """A graph whose hubs pass every cap, its evidence, and triples among the hubs."""
    rng = np.random.default_rng(0)
    triples = draw_triples(0, 9000, 900, 3)
    triples[:6000, 0] = rng.integers(4, size=6000)
    context = make_context(triples, 900, 3)
    probes = np.concatenate(
        [draw_triples(1, 300, 8, 3), draw_triples(2, 300, 900, 3), triples[::40]]
    )
    return context, Evidence(context, ALL_KINDS), probes


def test_both_directions_agree_in_any_batch_under_caps(hubs):
    _, evidence, probes = hubs
    forward = encode_reciprocal(probes)
    scores = evidence.score(forward)
    assert scores.dtype == np.float32
    assert np.isfinite(scores).all()
    assert scores.std(axis=0).all()
    np.testing.assert_allclose(
        evidence.score(invert_triples(forward)[::-1])[::-1], scores, atol=1e-5
    )
    alone = [evidence.score(invert_triples(forward[[row]]))[0] for row in range(0, len(probes), 11)]
    np.testing.assert_allclose(alone, scores[::11], atol=1e-5)


def test_rebuilding_and_threads_change_nothing(hubs):
    context, evidence, probes = hubs
    with threadpool_limits(2):
        rebuilt = Evidence(make_context(context.facts.triples[::-1], 900, 3), evidence.kinds)
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(rebuilt.score, np.array_split(encode_reciprocal(probes), 6)))
    np.testing.assert_array_equal(np.concatenate(parts), evidence.score(encode_reciprocal(probes)))


def test_cited_facts_are_in_the_graph_and_never_the_triple(hubs):
    context, evidence, probes = hubs
    facts, kinds = set(map(tuple, context.facts.triples.tolist())), set()
    same_name = np.flatnonzero(context.names == context.names[0])[-1]
    for triple in map(tuple, [*probes[::13].tolist(), (0, 0, same_name)]):
        citations = evidence.cite(triple, 10_000)
        strengths = [citation.strength for citation in citations]
        assert strengths == sorted(strengths, reverse=True)
        assert all(0 < strength <= 1 for strength in strengths)
        assert evidence.cite(triple, 2) == citations[:2]
        for citation in citations:
            kinds.add(citation.kind)
            assert set(citation.facts) <= facts - {triple}
            if citation.sentence:
                assert citation.sentence in context.descriptions[citation.entity]
    assert kinds == set(ALL_KINDS) - {"counts"}


def test_proposals_are_new_distinct_and_depend_only_on_the_query(hubs):
    context, evidence, probes = hubs
    queries = add_inverse_triples(probes)[::29, :2]
    for query, proposals in zip(queries, evidence.propose(queries, 20), strict=True):
        assert proposals.tolist() == evidence.propose(query[None], 30)[0, :20].tolist()
        found = proposals[proposals >= 0]
        assert len(set(found)) == len(found) > 0
        assert not context.facts.contains(np.array([[*query, answer] for answer in found])).any()


@pytest.mark.parametrize(("kind", "length"), [("links", 1), ("paths", 2), ("long_paths", 3)])
def test_a_planted_rule_is_found_proposed_and_cited(kind, length):
    chains = np.arange(200).reshape(50, 4)[:, : length + 1].tolist()
    body = [[(chain[i], i, chain[i + 1]) for i in range(length)] for chain in chains]
    implied = [(chain[0], 3, chain[-1]) for chain in chains]
    noise = draw_triples(0, 100, 200, 1) + np.array([0, 4, 0])
    evidence = Evidence(make_context([*itertools.chain(*body), *implied[5:], *noise], 200, 5))

    sides = add_inverse_triples(np.array(implied[:5]))
    assert evidence.propose(sides[:, :2], 1)[:, 0].tolist() == sides[:, 2].tolist()
    for triple, facts in zip(implied[:5], body, strict=False):
        citation = next(each for each in evidence.cite(triple) if each.kind == kind)
        assert citation.facts == tuple(facts)
        assert citation.rule == (0, 2, 4)[:length]
        assert citation.strength == pytest.approx(45 / 50)


def test_kinds_keep_the_columns_when_the_graph_grows_dense():
    sparse = Evidence(make_context(draw_triples(0, 60, 30, 2), 30, 2))
    dense = make_context(draw_triples(0, 600, 30, 2), 30, 2)
    assert "long_paths" in sparse.kinds
    assert "long_paths" not in Evidence(dense).kinds
    assert Evidence(dense, sparse.kinds).columns == sparse.columns


def test_huge_hubs_and_thousands_of_relations_stay_bounded():
    n_entities, n_relations = 100_002, 5000
    spokes = np.arange(2, n_entities)
    triples = np.concatenate(
        [
            np.column_stack([0 * spokes, 0 * spokes, spokes]),
            np.column_stack([spokes, spokes % n_relations, 0 * spokes + 1]),
            draw_triples(0, 20_000, n_entities, n_relations),
        ]
    )
    blank = np.full(n_entities, "")
    context = Context(FactIndex(triples, n_entities, n_relations), blank, blank, {})
    tracemalloc.start()
    evidence = Evidence(context, ["counts", "links", "paths", "long_paths", "shared"])
    scores = evidence.score(encode_reciprocal(np.array([(0, 1, 1), *triples[::500]])))
    evidence.propose(np.array([[0, 0], [1, 1], [2, 1]]), 10)
    evidence.cite((0, 0, 5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6  # One byte for each entity and relation would be 500 MB.
    assert np.isfinite(scores).all()
    assert 100 < np.expm1(scores[0, evidence.columns.index("paths.count")]) < 513


@pytest.mark.parametrize(("triples", "n_entities"), [([], 3), ([(0, 0, 0)], 1), ([(0, 0, 1)], 2)])
def test_tiny_graphs_without_text_work(triples, n_entities):
    blank = np.full(n_entities, "")
    facts = FactIndex(np.array(triples, int).reshape(-1, 3), n_entities, 1)
    context = Context(facts, blank, blank, {"text": np.ones((n_entities, 4))})
    evidence = Evidence(context, ALL_KINDS)
    assert np.isfinite(evidence.score(np.array([[0, 1, n_entities - 1]]))).all()
    assert evidence.score(np.empty((0, 3), int)).shape == (0, len(evidence.columns))
    assert evidence.propose(np.array([[0, 0]]), 2).tolist() == [[-1, -1]]
    assert evidence.cite((0, 0, n_entities - 1)) == []


def test_bad_input_is_refused(hubs):
    context, evidence, _ = hubs
    with pytest.raises(ValueError, match=r"\[0, 0, -1\] are outside"):
        evidence.score(np.array([[0, 0, -1]]))
    with pytest.raises(ValueError, match="outside"):
        evidence.cite((0, 3, 1))
    with pytest.raises(ValueError, match=r"shape \(n, 2\)"):
        evidence.propose(np.zeros((1, 3), int), 5)
    with pytest.raises(ValueError, match="similarity_features"):
        Evidence(context, ["similarity_features"])
    with pytest.raises(ValueError, match="finite"):
        Context(context.facts, context.names, context.names, {"text": np.full((900, 2), np.nan)})
    with pytest.raises(ValueError, match="'names' has 5 rows"):
        Context(context.facts, context.names[:5], context.names, {})
