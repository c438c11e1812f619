"""A network over the paths between two entities, conditioned on the relation that is asked for."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from ._optimizer import RowAdagrad

_RULE_WIDTH, _HIDDEN_WIDTH = 8, 32
_RULE_LR = 0.3


class PathNetwork(nn.Module):
    """Sums the embeddings of the rules that a triple's paths follow. With no path, it gives 0.

    The rules are weighed together, so that several which say the same count once.
    """

    def __init__(self, n_rules: int, n_relations: int) -> None:
        super().__init__()
        self.rules = nn.Parameter(torch.zeros(n_rules, _RULE_WIDTH))
        self.relations = nn.Parameter(torch.randn(n_relations, _HIDDEN_WIDTH))
        self.hidden = nn.Linear(_RULE_WIDTH, _HIDDEN_WIDTH, bias=False)
        self.output = nn.Linear(_HIDDEN_WIDTH, 1, bias=False)

    def forward(self, paths: sparse.csr_array, relations: np.ndarray) -> Tensor:
        """Map a (triples, rules) table of weights and the triples' relations to scores."""
        rules, starts, weights = map(torch.from_numpy, (paths.indices, paths.indptr, paths.data))
        sums = functional.embedding_bag(
            rules.long(),
            self.rules,
            starts[:-1].long(),
            mode="sum",
            sparse=True,
            per_sample_weights=weights,
        )
        # A relation that came later has no rule, so any row gives it 0.
        own = self.relations[torch.from_numpy(relations.clip(max=len(self.relations) - 1))]
        return self.output(functional.silu(self.hidden(sums) + own) - functional.silu(own))[:, 0]


def train_path_network(
    network: PathNetwork, batches: Iterable[tuple[sparse.csr_array, np.ndarray, np.ndarray]]
) -> None:
    """Fit the network to put the first triple of each list before the others.

    A batch has the inputs of its triples, and a (lists, size) mask of those that are no negatives.
    """
    layers = [weight for weight in network.parameters() if weight is not network.rules]
    optimizers = RowAdagrad([network.rules], _RULE_LR), torch.optim.Adam(layers, 3e-3, fused=True)
    optimizers[0].get_state(network.rules, "sum").fill_(0.1)  # a rare rule moves little
    for paths, relations, is_ignored in batches:
        scores = network(paths, relations).view(is_ignored.shape)
        scores = scores.masked_fill(torch.from_numpy(is_ignored), -torch.inf)
        network.zero_grad()
        (-scores.log_softmax(dim=1)[:, 0].sum()).backward()
        for optimizer in optimizers:
            optimizer.step()
