"""The base of the extractors that train a network on the known facts."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ..._devices import CPU, isolate_rng, seed_torch
from ...graph import add_inverse_triples
from ...nn import to_arrays, to_tensors
from .._context import Context
from ._base import FeatureExtractor

_MIN_FACTS = 5000  # fewer teach a network less than the counts of the other kinds hold


def list_training_edges(context: Context) -> np.ndarray:
    """Return the directed facts of the target relations, or of all relations."""
    triples = context.facts.triples
    if context.target_relations is not None:
        triples = triples[np.isin(triples[:, 1], context.target_relations)]
    return add_inverse_triples(triples)


class TrainedExtractor(FeatureExtractor):
    """Its saved weights know the facts that they were fitted to, and it cites no reasons."""

    is_trained = True
    _network: nn.Module

    @classmethod
    def is_default(cls, context: Context, kind: str) -> bool:
        return len(list_training_edges(context)) >= 2 * _MIN_FACTS

    def _train(self, context: Context) -> None:
        """Set ``_network``."""
        raise NotImplementedError

    def _build_network(self, state: dict[str, Any]) -> nn.Module:
        """Return a network that the state's weights fit."""
        raise NotImplementedError

    def fit(self, context: Context) -> None:
        with isolate_rng(), torch.enable_grad():
            seed_torch(0, CPU)
            self._train(context)
        self._network.zero_grad()
        self._network.eval().half().float()  # rounded as a saved model holds it

    def to_state(self) -> dict[str, Any]:
        weights = self._network.state_dict()
        return {"weights": to_arrays({name: own.half() for name, own in weights.items()})}

    def load_state(self, state: dict[str, Any]) -> None:
        with isolate_rng():
            self._network = self._build_network(state)
        self._network.load_state_dict(to_tensors(state["weights"]))
        self._network.eval()
