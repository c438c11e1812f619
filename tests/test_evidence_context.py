"""Reference entities and fact weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from kgcomplete.evidence import Context, Evidence, EvidenceConstants
from kgcomplete.graph import FactIndex, encode_reciprocal, invert_triples

SMALL_CAPS = EvidenceConstants(
    max_terms=5, max_exact_search_rows=20, max_leaf_size=16, max_vector_width=4, common_name_count=9
)


def make_context(seed, entities, **options):
    """Select from 100 random entities, of which 0-39 and 90-99 have facts."""
    rng = np.random.default_rng(seed)
    words = [stem + "".join(rng.choice(list("abcd"), 2)) for stem in ["oak", "elder", "maple"] * 9]
    names, descriptions = (
        np.array([" ".join(rng.choice(words, rng.integers(n))) for _ in range(100)], object)
        for n in (4, 16)
    )
    indices = np.full(100, -1)
    indices[entities] = np.arange(len(entities))
    heads, tails = indices[rng.choice(np.r_[:40, 90:100], (2, 250))]
    facts = FactIndex(np.c_[heads, rng.integers(2, size=250), tails], len(entities), 2)
    attributes = pd.DataFrame({"size": rng.normal(size=100), "colour": rng.choice(words[:5], 100)})
    context = Context(
        facts,
        names[entities],
        descriptions[entities],
        {"text": rng.normal(size=(100, 8))[entities]},
        types=sparse.csr_array(rng.random((100, 9))[entities] < 0.3),
        attributes=attributes.mask(rng.random((100, 2)) < 0.2).iloc[entities],
        hierarchies=np.array([1]),
        **options,
    )
    return context, indices


@pytest.mark.parametrize("constants", [EvidenceConstants(), SMALL_CAPS], ids=["default", "capped"])
@pytest.mark.parametrize(("seed", "n_reference"), [(0, 45), (1, 45), (2, 0)])
def test_entities_without_facts_affect_only_their_own_triples(seed, n_reference, constants):
    def score(added, probed):
        entities = np.r_[:45, added, 90:100].astype(int)
        context, indices = make_context(
            seed, entities, n_reference=n_reference, constants=constants
        )
        ends = indices[np.r_[:45, probed, 90:100].astype(int)]
        triples = np.stack(np.meshgrid(ends, [0, 2], ends), axis=-1).reshape(-1, 3)
        evidence = Evidence(context)
        scores = evidence.score(triples)
        np.testing.assert_allclose(evidence.score(invert_triples(triples)), scores, atol=1e-5)
        return pd.DataFrame(scores, columns=evidence.columns)

    for probed in ([], [60], [70, 80]):
        alone, batched = score(probed, probed), score(np.arange(89, 44, -1), probed)
        differences = (alone - batched).abs().max()
        assert differences[~(differences < 1e-4)].to_dict() == {}


def test_an_entity_outside_the_reference_has_text_evidence_and_is_proposed():
    names = np.array([f"e{i}" for i in range(80)])
    descriptions = np.array([""] * 40 + [f"a sort of e{i}" for i in range(40)], object)
    descriptions[39] = "the origin of e79"
    facts = FactIndex(np.array([(i + 40, 0, i) for i in range(39)]), 80, 1)
    evidence = Evidence(Context(facts, names, descriptions, {}, n_reference=79))
    scores = dict(zip(evidence.columns, evidence.score(np.array([[79, 0, 39]]))[0], strict=True))
    assert np.expm1(scores["bridges.link_head_best"]) / 300 == pytest.approx(39 / 44)
    assert scores["mentions.head_names"] == scores["mentions.tail_names"] == 1
    assert evidence.propose(np.array([[79, 0], [39, 1]]), 1).tolist() == [[39], [79]]


def test_one_entity_outside_the_reference_has_the_links_that_it_has_inside():
    rng = np.random.default_rng(0)
    names = np.array([f"e{i}" for i in range(30)])
    descriptions = np.array([" ".join(rng.choice(names, 4, False)) for _ in names])
    vectors = rng.normal(size=(30, 6))
    vectors[29] = 0.5 * (vectors[:29].mean(axis=0) + vectors[0])
    facts = FactIndex(rng.integers([29, 1, 29], size=(60, 3)), 30, 1)
    triples = np.array([(29, 0, tail) for tail in range(29)])
    counts = []
    for n_reference in (29, 30):
        context = Context(facts, names, descriptions, {"text": vectors}, n_reference=n_reference)
        counts.append(np.expm1(Evidence(context, ["bridges"]).score(triples)[:, 0]))
    assert counts[1].sum() > 20  # 4 mentions and 10 neighbours are outbound
    assert counts[0] == pytest.approx(counts[1])


def test_a_context_without_reference_entities_works():
    context, _ = make_context(0, np.arange(100), n_reference=0)
    evidence = Evidence(replace(context, facts=FactIndex(np.empty((0, 3), int), 100, 2)))
    assert np.isfinite(evidence.score(np.array([[0, 0, 1], [2, 2, 3]]))).all()
    assert evidence.propose(np.array([[0, 2]]), 2).tolist() == [[-1, -1]]


def test_equal_weights_change_nothing():
    context, _ = make_context(0, np.arange(100))
    weighted = replace(context, weights=np.full(len(context.facts), 0.25))
    triples = encode_reciprocal(context.facts.triples)
    np.testing.assert_array_equal(
        Evidence(weighted).score(triples), Evidence(context).score(triples)
    )


def test_a_path_counts_by_the_weights_of_its_facts():
    chains = np.arange(60).reshape(20, 3).tolist()
    triples = [row for a, b, c in chains for row in [(a, 0, b), (b, 1, c), (a, 2, c)]]
    facts, blank = FactIndex(np.array(triples), 60, 3), np.full(60, "")
    weights = np.ones(60)
    weights[(facts.triples == (0, 0, 1)).all(axis=1)] = 0.1
    evidence = Evidence(Context(facts, blank, blank, {}, weights=weights), ["paths"])
    scores = evidence.score(np.array([[0, 4, 2], [3, 4, 5]]))
    expected = [20 / 25 * 0.1 / weights.mean(), 20 / 25]
    confidences = np.expm1(scores[:, evidence.columns.index("paths.head_best")]) / 300
    assert confidences == pytest.approx(expected, rel=1e-4)
    assert evidence.cite((0, 2, 2))[0].strength == pytest.approx(expected[0], rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": np.ones(3)}, "weights must be"),
        ({"hierarchies": np.array([2])}, r"hierarchies=\[2\] must be indices below 2"),
        ({"types": sparse.csr_array((3, 2))}, "'types' has 3 rows"),
        ({"attributes": pd.DataFrame({"size": [1]})}, "'attributes' has 1 rows"),
    ],
)
def test_inconsistent_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        replace(make_context(0, np.arange(100))[0], **options)
