"""From settings, facts and encoders to the torch module."""

from collections.abc import Mapping

import numpy as np
import torch

from ...graph import FactIndex
from ...nn import ARCHITECTURES, ConvDecoder, ConvTransEModule
from ._encoders import Settings, Source, build_wgcn


def build_module(
    settings: Settings, facts: FactIndex, features: Mapping[str, Source]
) -> ConvTransEModule:
    """Return an untrained module for this graph."""
    dim, n_entities = settings["embedding_dim"], facts.n_entities
    names = ("channels", "kernel_size", "dropout", "hidden_dropout")
    decoder = ConvDecoder(dim, *(settings[name] for name in names))
    layers = [
        build_wgcn(settings, np.empty((0, 3), int), n_entities, facts.n_relations, (dim, dim), True)
        for _ in range(settings["graph_layers"])
    ]
    architecture = ARCHITECTURES[settings["architecture"]]
    module = architecture(n_entities, facts.n_directed_relations, dim, decoder, features, layers)
    connect_graph(module, settings, facts)
    return module


def connect_graph(module: ConvTransEModule, settings: Settings, facts: FactIndex) -> None:
    """Set all that a module takes from its graph, and does not learn."""
    for layer in module.graph_layers:
        layer.connect(torch.from_numpy(facts.triples))  # type: ignore[operator]
    degrees, width = torch.from_numpy(facts.degrees).float(), facts.n_directed_relations
    loops = np.bincount(facts.relations, facts.anchors == facts.answers, minlength=width)
    totals = np.bincount(facts.relations, minlength=width)
    module.set_graph_statistics(
        (degrees / (degrees + settings["text_reliance"])).nan_to_num(1.0),
        torch.tensor(np.log((loops + 0.01) / (totals + 1)), dtype=torch.float32),
    )
