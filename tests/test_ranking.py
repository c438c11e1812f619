"""Ranks and searches against slow, obvious code, and against PyKEEN."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toy_graphs import quick

import kgcomplete as kg
from kgcomplete.graph import FactIndex, add_inverse_triples, decode_reciprocal
from kgcomplete.ranking import Scorer, compute_filtered_ranks, diversify_results, find_top_answers

N_ENTITIES, N_RELATIONS = 9, 2
NOTHING = FactIndex(np.empty((0, 3), int), N_ENTITIES, N_RELATIONS)


class TableScorer(Scorer):
    def __init__(self, logits, scores=None, shortlist_size=0):
        self.logit_table, self.score_table = logits, scores
        self.shortlist_size = shortlist_size

    def compute_logits(self, queries):
        return torch.tensor(self.logit_table[queries[:, 0], queries[:, 1]], dtype=torch.float32)

    def score_triples(self, directed_triples):
        return self.score_table[tuple(decode_reciprocal(directed_triples).T)]


def random_case(seed):
    random = np.random.default_rng(seed)
    rows = random.permutation(
        np.argwhere(random.random((N_ENTITIES, N_RELATIONS, N_ENTITIES)) < 0.3)
    )
    return random, *np.array_split(rows, 3)


@given(st.integers(0, 10_000))
def test_ranks_count_rivals_and_share_ties(seed):
    random, train, test, known = random_case(seed)
    logits = random.integers(4, size=(N_ENTITIES, 2 * N_RELATIONS, N_ENTITIES))
    true = set(map(tuple, add_inverse_triples(np.vstack([train, test, known])).tolist()))
    expected = []
    for anchor, relation, answer in add_inverse_triples(test).tolist():
        row = logits[anchor, relation]
        rivals = [
            row[other] for other in range(N_ENTITIES) if (anchor, relation, other) not in true
        ]
        expected.append(1 + sum((r > row[answer]) + (r == row[answer]) / 2 for r in rivals))
    ranks = compute_filtered_ranks(TableScorer(logits), test, NOTHING.union(train), known).ranks
    assert ranks.ravel().tolist() == expected


@given(st.integers(0, 10_000), st.integers(0, 12))
def test_a_shortlist_stands_by_score_and_the_rest_by_logit(seed, size):
    random, train, *_ = random_case(seed)
    logits = random.normal(size=(N_ENTITIES, 2 * N_RELATIONS, N_ENTITIES))
    scorer = TableScorer(logits, random.normal(size=(N_ENTITIES, N_RELATIONS, N_ENTITIES)), size)
    hidden = NOTHING.union(train)
    queries = random.integers([N_ENTITIES, 2 * N_RELATIONS], size=(6, 2))
    for query, found in zip(queries, find_top_answers(scorer, queries, hidden, 20)[0], strict=True):
        order = [
            e
            for e in np.argsort(-logits[tuple(query)])
            if not hidden.contains(np.array([[*query, e]]))
        ]
        order[:size] = sorted(
            order[:size], key=lambda e: -scorer.score_triples(np.array([[*query, e]]))[0]
        )
        assert found[found >= 0].tolist() == order


def test_five_equal_candidates_have_rank_three():
    nothing = FactIndex(np.empty((0, 3), int), 5, 1)
    for size in (0, 5):
        scorer = TableScorer(np.ones((5, 2, 5)), np.ones((5, 1, 5)), size)
        assert compute_filtered_ranks(scorer, np.array([[0, 0, 1]]), nothing).ranks.tolist() == [
            [3],
            [3],
        ]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_score_that_is_not_finite_raises(bad):
    logits = np.zeros((N_ENTITIES, 2 * N_RELATIONS, N_ENTITIES))
    logits[0, 0, 7] = bad
    with pytest.raises(FloatingPointError, match="not finite"):
        compute_filtered_ranks(TableScorer(logits), np.array([[0, 0, 1]]), NOTHING)


@pytest.mark.parametrize(("lowest", "n_from_hub"), [(0.85, range(1, 6)), (0.3, range(40, 51))])
def test_a_hub_yields_only_to_triples_that_are_nearly_as_likely(lowest, n_from_hub):
    hub = [(person, 0, 1000) for person in range(100)]
    others = [(200 + number, 1 + number % 5, 400 + number) for number in range(100)]
    order = diversify_results(np.array(hub + others), np.linspace(0.9, lowest, 200), top=50)
    assert (order[:50] < 100).sum() in n_from_hub


def test_evaluate_agrees_with_pykeen_on_the_same_scores(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models.baseline.models import EvaluationOnlyModel
    from pykeen.triples import CoreTriplesFactory

    umls = kg.load_umls()
    # Barely trained, so that the ranks are spread out.
    model = quick(max_epochs=1, lr=0.002).fit(umls.train, X_val=umls.valid)
    entities, relations = umls.train.entities.index, umls.train.relations.index
    shape = len(entities), len(relations), len(entities)
    heads, kinds, tails = np.indices(shape).reshape(3, -1)
    everything = np.column_stack([entities[heads], relations[kinds], entities[tails]])
    scores = torch.tensor(model.decision_function(everything)).view(shape)

    class Fixed(EvaluationOnlyModel):
        device = torch.device("cpu")

        def score_t(self, hr_batch, **_):
            return scores[hr_batch[:, 0], hr_batch[:, 1]]

        def score_h(self, rt_batch, **_):
            return scores[:, rt_batch[:, 0], rt_batch[:, 1]].T

    train, valid, test = (torch.tensor(part.codes) for part in (umls.train, umls.valid, umls.test))
    theirs = RankBasedEvaluator().evaluate(
        Fixed(CoreTriplesFactory.create(train)),
        test,
        batch_size=256,
        additional_filter_triples=[train, valid],
        use_tqdm=False,
    )
    ours = kg.evaluate(model, umls.test, known=umls.valid)
    assert 0.1 < ours.mrr < 0.95
    assert ours.mrr == pytest.approx(theirs.get_metric("both.realistic.mrr"), abs=1e-4)
    assert ours.mr == pytest.approx(theirs.get_metric("both.realistic.mr"), abs=2e-3)
    assert ours.hits_at(3) == pytest.approx(theirs.get_metric("both.realistic.hits@3"), abs=1e-3)
    assert ours.by_side.loc["head", "mrr"] == pytest.approx(
        theirs.get_metric("head.realistic.mrr"), abs=2e-4
    )
