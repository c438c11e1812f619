"""Pooling of each description's word vectors."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

_VALUES_PER_BLOCK = 2**22


def _padded_blocks(lengths: Tensor, width: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Group runs of similar length, so that little of a block is padding.

    Yields the runs of a block, their items' ``(runs, longest)`` flat positions, and which of
    these are padding.
    """
    starts = lengths.cumsum(0) - lengths
    size_classes = (2 * lengths.clamp(min=4).log2()).ceil()
    for size_class in size_classes.unique():
        members = (size_classes == size_class).nonzero()[:, 0]
        longest = int(lengths[members].max())
        steps = torch.arange(longest, device=lengths.device)
        for runs in members.split(max(1, _VALUES_PER_BLOCK // (longest * width))):
            padding = steps >= lengths[runs, None]
            yield runs, (starts[runs, None] + steps).masked_fill(padding, 0), padding


def mean_pool(vectors: Tensor, words: Tensor, lengths: Tensor) -> Tensor:
    """Average the vectors of each run of ``words``."""
    return functional.embedding_bag(words, vectors, lengths.cumsum(0) - lengths, mode="mean")


def k_max_pool(vectors: Tensor, words: Tensor, lengths: Tensor, k: int) -> Tensor:
    """Average, per dimension, the ``k`` largest values of each run of distinct ``words``."""
    dim = vectors.shape[1]
    find_largest = _find_largest_by_tags if vectors.is_cpu else _find_largest
    chosen = find_largest(vectors.detach(), words, lengths, k)  # (runs, k, dim)
    counts = lengths.clamp(max=k)[:, None]
    shares = (torch.arange(k, device=counts.device) < counts) / counts
    values = vectors.gather(0, chosen.view(-1, dim)).view_as(chosen)
    return (values * shares[:, :, None]).sum(dim=1)


def _find_largest(vectors: Tensor, words: Tensor, lengths: Tensor, k: int) -> Tensor:
    """Return which words hold each run's ``k`` largest values, per dimension."""
    largest = words.new_zeros(len(lengths), k, vectors.shape[1])
    for runs, positions, padding in _padded_blocks(lengths, vectors.shape[1]):
        block = vectors[words[positions]].masked_fill_(padding[:, :, None], -torch.inf)
        best = block.topk(min(k, block.shape[1]), dim=1).indices
        largest[runs, : best.shape[1]] = words[positions].gather(1, best.flatten(1)).view_as(best)
    return largest


def _find_largest_by_tags(vectors: Tensor, words: Tensor, lengths: Tensor, k: int) -> Tensor:
    """Do the same on a CPU.

    ``topk`` is several times slower than ``k`` passes of the vectorised ``amax``, which gives no
    positions. So each value carries its word in the spare low bits of a float64.
    """
    word_bits = 2**29 - 1
    own_word = torch.arange(len(vectors), device=vectors.device)[:, None]
    tagged = (vectors.double().view(torch.int64) | own_word).view(torch.float64)
    tagged = functional.pad(tagged, (0, 0, 0, 1), value=-torch.inf)  # the word for padding
    largest = tagged.new_empty(len(lengths), k, vectors.shape[1])
    for runs, positions, padding in _padded_blocks(lengths, vectors.shape[1]):
        block_words = words[positions].masked_fill_(padding, len(vectors))
        block = functional.embedding(block_words, tagged)
        for rank in range(k):
            best = block.amax(dim=1)
            largest[runs, rank] = best
            if rank + 1 < k:
                block.masked_fill_(block == best[:, None], -torch.inf)
    # After a divergence, NaN may carry any bits.
    return (largest.view(torch.int64) & word_bits).clamp_(max=len(vectors) - 1)
