"""The torch modules against slow, obvious code."""

from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from torch.testing import assert_close

from kgcomplete import nn
from kgcomplete.graph import FactIndex
from kgcomplete.nn import _pooling
from kgcomplete.nn._decoder import complex_product, cubed_moduli
from kgcomplete.nn._dropout import Dropout

seeds = st.integers(0, 10_000)


def assert_same_with_gradients(fast, slow, inputs):
    assert_close(fast, slow, atol=1e-4, rtol=1e-4)
    upstream = torch.randn_like(slow)
    gradients = [torch.autograd.grad(output, inputs, upstream) for output in (fast, slow)]
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


@given(seeds, st.booleans(), st.booleans())
def test_wgcn_is_the_papers_equation(seed, vector_labels, average):
    torch.manual_seed(seed)
    edges = torch.stack([torch.randint(size, (15,)) for size in (7, 3, 7)], dim=1)
    layer = nn.WGCN(edges, 7, 3, (4, 5), dropout=0, vector_labels=vector_labels, average=average)
    torch.nn.init.normal_(layer.label_weights)
    vectors = torch.randn(7, 4, requires_grad=True)

    sums = [layer.label_weights[3] * vector for vector in vectors]
    for source, label, target in edges:
        for node, other in ((source, target), (target, source)):
            degree = 1 + (edges[:, [0, 2]] == node).sum() if average else 1
            sums[node] = sums[node] + layer.label_weights[label] * vectors[other] / degree
    mixed = torch.stack(sums) @ layer.linear.weight.T
    expected = torch.tanh((mixed - mixed.mean(0)) / (mixed.var(0, correction=0) + 1e-5).sqrt())

    assert_same_with_gradients(layer(vectors), expected, [vectors, layer.label_weights])
    some = torch.tensor([5, 0, 3])
    assert_close(layer.eval()(vectors, some), layer(vectors)[some])


@given(seeds, st.lists(st.integers(1, 30), min_size=1, max_size=8), st.integers(1, 4))
def test_pooling_averages_the_largest_values_of_each_dimension(seed, lengths, k):
    torch.manual_seed(seed)
    vectors = torch.randn(30, 6, requires_grad=True)
    runs = [torch.randperm(30)[:length] for length in lengths]
    flat = torch.cat(runs), torch.tensor(lengths)
    largest = [vectors[run].sort(dim=0, descending=True).values[:k].mean(0) for run in runs]
    assert_same_with_gradients(nn.k_max_pool(vectors, *flat, k), torch.stack(largest), [vectors])
    # Other devices, some without float64, search in another way.
    with mock.patch.object(_pooling, "_find_largest_by_tags", _pooling._find_largest):
        assert_close(nn.k_max_pool(vectors, *flat, k), torch.stack(largest))
    assert_close(nn.mean_pool(vectors, *flat), torch.stack([vectors[run].mean(0) for run in runs]))


def test_k_max_pooling_counts_equal_values_of_different_words():
    vectors = torch.tensor([[1.0], [1.0], [-4.0], [0.0]])
    assert nn.k_max_pool(vectors, torch.arange(4), torch.tensor([4]), 2).item() == 1


@given(seeds, st.integers(1, 6))
def test_decoder_is_a_two_channel_convolution(seed, kernel_size):
    torch.manual_seed(seed)
    decoder = nn.ConvDecoder(8, 3, kernel_size, dropout=0, hidden_dropout=0)
    heads, relations = torch.randn(2, 9, 8, requires_grad=True)
    pair = decoder.input_norm(torch.stack([heads, relations], dim=1))
    maps = torch.zeros(9, 3, 8)
    for place in range(8):
        for tap in range(kernel_size):
            source = place + tap - (kernel_size - 1) // 2
            if 0 <= source < 8:
                maps[:, :, place] += pair[:, :, source] @ decoder.convolution.weight[:, :, tap].T
    hidden = decoder.feature_norm(maps).relu().flatten(1) @ decoder.projection.weight.T
    assert_same_with_gradients(
        decoder(heads, relations), decoder.hidden_norm(hidden), [decoder.convolution.weight]
    )


@given(seeds, st.integers(1, 5))
def test_layer_convolution_is_torchs(seed, kernel_size):
    torch.manual_seed(seed)
    encoder = nn.LayerConvolution((6, 10), dim=7, channels=4, kernel_size=kernel_size)
    stack = torch.randn(5, 6, 10)
    maps = encoder.norm(encoder.convolution(stack.transpose(1, 2))).relu()
    assert_close(encoder(stack), functional.adaptive_max_pool1d(maps.flatten(1), 7))


def test_role_encoder_ignores_the_rest_of_the_batch():
    torch.manual_seed(0)
    tokens, offsets = torch.randint(9, (12,)), torch.tensor([0, 2, 9, 12])
    encoder = nn.RoleSequenceEncoder(torch.randn(9, 4), tokens, offsets, tokens % 3, 3, dim=6)
    alone = torch.cat([encoder(torch.tensor([entity])) for entity in range(3)])
    assert_close(encoder(torch.arange(3)), alone)


@given(seeds, st.sampled_from([0.0, 0.2]))
def test_losses_equal_those_on_a_dense_label_matrix(seed, smoothing):
    torch.manual_seed(seed)
    logits = torch.randn(5, 8, requires_grad=True)
    labels = (torch.rand(5, 8) < 0.3).float().fill_diagonal_(1)
    shares = labels / labels.sum(1, keepdim=True)
    targets = nn.Targets(*labels.nonzero().T, shares[labels > 0])

    dense = functional.cross_entropy(logits, shares, label_smoothing=smoothing)
    assert_same_with_gradients(nn.softmax_loss(logits, targets, smoothing), dense, [logits])
    smoothed = (1 - smoothing) * labels + (1 / 8 if smoothing else 0)
    dense = functional.binary_cross_entropy_with_logits(logits, smoothed)
    assert_same_with_gradients(nn.binary_loss(logits, targets, smoothing), dense, [logits])


@given(seeds)
def test_complex_terms_equal_complex_arithmetic(seed):
    torch.manual_seed(seed)
    left, right = torch.randn(2, 3, 6, requires_grad=True)
    first, second = (torch.complex(part[:, ::2], part[:, 1::2]) for part in (left, right))
    assert_close(complex_product(left, right, True)[:, 1::2], (first.conj() * second).imag)
    assert_same_with_gradients(cubed_moduli(left), (first.abs() ** 3).sum(), [left])


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(501, 399))
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.006)
    assert dropped.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("name", "reference", "is_sparse"),
    [
        ("adagrad", torch.optim.Adagrad, (True, False)),
        ("adam", torch.optim.Adam, (False, False)),
        ("adam", torch.optim.SparseAdam, (True, True)),
    ],
)
def test_a_row_optimizer_equals_torchs(name, reference, is_sparse):
    torch.manual_seed(0)
    tables = [torch.ones(6, 3, requires_grad=True) for _ in range(2)]
    optimizers = [nn.OPTIMIZERS[name](tables[:1], lr=0.1), reference(tables[1:], lr=0.1)]
    for rows in torch.randint(6, (5, 4)):
        for table, optimizer, sparse in zip(tables, optimizers, is_sparse, strict=True):
            optimizer.zero_grad()
            (functional.embedding(rows, table, sparse=sparse) ** 2).sum().backward()
            optimizer.step()
    assert_close(*tables)


@given(seeds, st.sampled_from([None, 5]), st.booleans())
def test_batches_label_exactly_the_known_answers(seed, n_negatives, per_query):
    torch.manual_seed(seed)
    facts = FactIndex(np.random.default_rng(seed).integers([20, 2, 20], size=(60, 3)), 20, 2)
    known = set(map(tuple, facts.edges.tolist()))
    edges, starts = torch.tensor(facts.edges), torch.tensor(facts.query_starts)
    asked = set()
    batches = nn.Batches(edges.unbind(1), starts, 20, 16, per_query, n_negatives)
    for batch in map(batches.build_batch, batches.shuffle()):
        candidates = (
            torch.arange(20)
            if n_negatives is None
            else batch.candidates[batch.log_q_correction > -1]
        )
        queries = list(zip(batch.anchors.tolist(), batch.relations.tolist(), strict=True))
        expected = {
            (row, column)
            for row, query in enumerate(queries)
            for column, entity in enumerate(candidates.tolist())
            if (*query, entity) in known
        }
        rows, columns, weights = batch.targets
        assert sorted(zip(rows.tolist(), columns.tolist(), strict=True)) == sorted(expected)
        assert_close(torch.bincount(rows, weights), torch.ones(16))
        asked.update(queries)
    assert asked == {edge[:2] for edge in known}
