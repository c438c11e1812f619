"""A trained module with rows for the entities and relations that came after the fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from ...graph import GraphDelta, IndexedGraph
from ...nn import ConvTransEModule
from .._features import resize_outputs
from .._metadata import METADATA_FEATURE
from ._assembly import build_module
from ._encoders import Settings
from ._imputation import impute_embeddings


def resize_module(
    trained: ConvTransEModule,
    previous: IndexedGraph,
    delta: GraphDelta,
    settings: Settings,
    encode: Callable[[str, Any], Tensor],
    metadata: np.ndarray | None,
) -> ConvTransEModule:
    """Return a copy of a module, in which ``encode`` has read the new and changed features."""
    outputs = {
        name: encode(name, metadata)
        if name == METADATA_FEATURE and metadata is not None
        else resize_outputs(name, projection.outputs, delta, encode)
        for name, projection in trained.projections_by_feature.items()
    }
    module = build_module(settings, delta.graph.fact_index, outputs)
    weights = module.state_dict()
    for name, values in trained.state_dict().items():
        if name.endswith("label_weights"):  # the self-loop's weight stays the last
            weights[name][-1], values = values[-1], values[:-1]
        weights[name][tuple(map(slice, values.shape))] = values

    # Earlier cold-start entities are imputed again, since their text may have changed.
    n_added = len(delta.graph.entities) - len(previous.entities)
    entities = np.flatnonzero(np.pad(previous.is_cold_start, (0, n_added), constant_values=True))
    impute_embeddings(module, entities, delta.graph.entities, previous.fact_index.degrees)
    return module
