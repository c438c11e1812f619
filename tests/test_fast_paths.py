"""Each shortcut of prediction against the plain computation. Training's are in test_nn.py."""

import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skorch.callbacks import Callback
from torch.testing import assert_close
from toy_graphs import citizens, quick

import kgcomplete as kg
from kgcomplete.graph import FactIndex, FactUnion, RelationCooccurrence, _cooccurrence
from kgcomplete.ranking import _search, top_k

seeds = st.integers(0, 10_000)


@pytest.fixture(scope="module")
def splits():
    return kg.split_graph(citizens(600), 100, random_state=0)


@pytest.fixture(scope="module")
def model(splits):
    return kg.EvidenceReranker(quick(max_epochs=6, device="cpu"), shortlist_size=32).fit(splits[0])


@given(
    seeds,
    st.integers(1, 3000),
    st.integers(0, 40),
    st.sampled_from([torch.float32, torch.bfloat16]),
)
def test_top_k_is_torchs_exactly(seed, length, k, dtype):
    torch.manual_seed(seed)
    values = torch.randn(3, length).round(decimals=2).to(dtype)
    values[torch.rand(3, length) < torch.rand(3, 1)] = -torch.inf
    found, columns = top_k(values, min(k, length))
    assert torch.equal(found.sort(descending=True).values, values.topk(min(k, length)).values)
    assert torch.equal(values.gather(1, columns), found)
    assert all(len(row.unique()) == len(row) for row in columns)


@pytest.fixture
def bfloat16_model(model, monkeypatch):
    """The model as it loads on a processor with bfloat16, which torch emulates elsewhere."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    return pickle.loads(pickle.dumps(model))


def test_approximate_logits_are_within_two_percent_of_the_range(bfloat16_model):
    scorer, queries = bfloat16_model.scorer, bfloat16_model.graph_.fact_index.queries[:200]
    exact, approximate = scorer.compute_logits(queries), scorer.compute_approximate_logits(queries)
    assert approximate.dtype == torch.bfloat16
    assert_close(approximate.float(), exact, atol=0.02 * exact.abs().max().item(), rtol=0)


def test_the_search_finds_what_exact_logits_do(bfloat16_model, monkeypatch):
    fast = kg.predict_missing(bfloat16_model, 100)
    scorer = bfloat16_model.estimator_.scorer
    monkeypatch.setattr(scorer, "compute_approximate_logits", scorer.compute_logits)
    exact = kg.predict_missing(bfloat16_model, 100)
    assert len(fast.merge(exact, on=["head", "relation", "tail"])) >= 98


def test_the_size_of_a_block_changes_no_rank(model, splits, monkeypatch):
    whole = kg.evaluate(model, splits[1]).ranks
    monkeypatch.setattr(_search, "get_block_size", lambda n_entities: 1)
    assert (kg.evaluate(model, splits[1]).ranks["rank"] == whole["rank"]).mean() >= 0.99


def test_vectors_in_blocks_are_those_of_the_whole_table():
    graph = citizens(5000)
    vectors = np.random.default_rng(0).normal(size=(len(graph.entities), 5))
    model = quick(max_epochs=1, embedding_dim=4, validation_fraction=0)
    module = model.fit(graph[:500].with_feature("vectors", vectors)).module_
    assert_close(module.embed_all(), module.embed(), atol=1e-5, rtol=0)


@given(seeds)
def test_a_union_is_the_index_of_all_its_parts(seed):
    random = np.random.default_rng(seed)
    rows = random.permutation(np.argwhere(random.random((6, 2, 6)) < 0.3))
    whole = FactIndex(rows, 6, 2)
    union = FactUnion(*(FactIndex(part, 6, 2) for part in np.split(rows, [0, 5])))
    triples = np.argwhere(np.ones((6, 4, 6)))
    assert np.array_equal(union.contains(triples), whole.contains(triples))
    assert np.array_equal(union.counts(triples), whole.spans(triples)[1])
    assert sorted(zip(*union.get_answers(triples), strict=True)) == sorted(
        zip(*whole.get_answers(triples), strict=True)
    )


@given(seeds, st.sampled_from([0, 4096]))
def test_a_profile_is_the_mean_share_of_those_with_the_anchors_relations(
    monkeypatch, seed, dense_width
):
    monkeypatch.setattr(_cooccurrence, "_MAX_DENSE_WIDTH", dense_width)
    facts = FactIndex(np.random.default_rng(seed).integers([9, 3, 9], size=(8, 3)), 10, 3)
    has = np.zeros((10, 6), bool)
    has[facts.anchors, facts.relations] = True
    expected = [
        np.mean([has[has[:, r]].sum(0) / (has[:, r].sum() + 1) for r in np.flatnonzero(own)], 0)
        if own.any()
        else has.mean(0)
        for own in has
    ]
    profile = RelationCooccurrence(facts, 10)
    assert profile.score_anchors(np.arange(10)) == pytest.approx(np.array(expected))
    assert profile.score_queries(np.argwhere(np.ones((10, 6)))) == pytest.approx(np.ravel(expected))
    assert profile.score_queries(np.array([[9, 0]])) == pytest.approx(has[:, 0].mean())


def test_a_sampled_step_touches_only_its_own_rows():
    touched = []

    class Watch(Callback):
        def on_grad_computed(self, net, **kwargs):
            touched.append(net.module_.entities.grad._nnz())

    model = quick(max_epochs=1, embedding_dim=4, batch_size=64, n_negatives=64, callbacks=[Watch()])
    model.set_params(validation_fraction=0).fit(citizens(5000)[:500])
    assert 0 < max(touched) <= 3 * 64
