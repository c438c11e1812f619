"""Embeddings for entities with no facts, imputed from trained ones with similar text."""

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from torch import Tensor
from torch.nn import functional

from ...graph import Vocabulary
from ...nn import ConvTransEModule
from ...ranking import top_k
from .._features import count_words

_N_NEAREST = 64
_MAX_COMPARED = 100_000
_ENTITIES_PER_BLOCK = 128
_NOISE, _NOISY_DEGREE = 0.3, 5  # the fewer facts an embedding rests on, the less it is trusted


@torch.no_grad()
def impute_embeddings(
    module: ConvTransEModule, entities: np.ndarray, texts: Vocabulary, degrees: np.ndarray
) -> None:
    """Set these entities' own embeddings by kernel ridge regression on their nearest others.

    The others are those with ``degrees``. So each is imputed independently of the rest.
    """
    if not len(entities):
        return
    trained = np.flatnonzero(degrees)[:: np.count_nonzero(degrees) // _MAX_COMPARED + 1]
    tables, keep_probability = (
        module.get_entity_tables(),
        module.embedding_keep_probability[trained, None],
    )
    known = [(table[trained] * keep_probability).cpu() for table in tables]
    means = [own.mean(dim=0) for own in known]
    noise = torch.from_numpy(_NOISE * (1 + _NOISY_DEGREE / (degrees[trained] + 1))).float()

    counts = count_words(texts, trained)
    weighting = TfidfTransformer().fit(counts)
    words, directions = weighting.transform(counts), _compute_directions(module, trained)
    by_word = words.T.tocsr()
    for block in np.array_split(entities, -(-len(entities) // _ENTITIES_PER_BLOCK)):
        own_words = weighting.transform(count_words(texts, block))
        kernel = _compute_kernel(
            own_words @ by_word, _compute_directions(module, block), directions
        )
        similarities, nearest = top_k(kernel, min(_N_NEAREST, len(trained)))
        among = torch.stack(
            [
                _compute_kernel(words[near] @ words[near].T, directions[near], directions[near])
                for near in nearest.numpy()
            ]
        )
        weights = torch.linalg.solve(among + noise[nearest].diag_embed(), similarities)
        for table, own, mean in zip(tables, known, means, strict=True):
            estimate = mean + (weights[:, None] @ (own[nearest] - mean))[:, 0]
            table[block] = estimate.to(table.device)
    module.embedding_keep_probability[entities] = 1


def _compute_kernel(shared_words: sparse.csr_matrix, left: Tensor, right: Tensor) -> Tensor:
    """Words tell apart what an encoder blurs, such as two awards or two years."""
    return torch.from_numpy(shared_words.toarray()) + (2 * (left @ right.T) - 2).exp() / 2


def _compute_directions(module: ConvTransEModule, entities: np.ndarray) -> Tensor:
    """Return unit vectors in which each feature has equal weight. With none, all are alike."""
    outputs = [
        projection.outputs[entities].cpu() for projection in module.projections_by_feature.values()
    ]
    parts = [functional.normalize(rows.float().flatten(1)) for rows in outputs]
    return functional.normalize(torch.cat(parts or [torch.ones(len(entities), 1)], dim=1))
