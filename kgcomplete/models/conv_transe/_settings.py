"""The constraints on ``ConvTransE``'s parameters, and what ``"auto"`` means for a graph."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..._parameters import (
    Constraint,
    allow,
    check_choice,
    check_fraction,
    check_integer,
    check_number,
    check_parameter,
    check_positive,
)
from ...graph import IndexedGraph
from ...nn import ARCHITECTURES, OPTIMIZERS


def _allow_only(*choices: Any) -> Constraint:
    return partial(check_choice, choices=choices)


def _check_encoders(name: str, value: Any) -> None:
    expected = "a dict from a feature's name to a torch module's class"
    check_parameter(name, value, isinstance(value, Mapping | None), expected)


CONSTRAINTS: dict[str, Constraint] = {
    "embedding_dim": allow(check_integer, "auto"),
    "channels": check_integer,
    "kernel_size": check_integer,
    "architecture": _allow_only(*ARCHITECTURES),
    "two_sided": _allow_only(True, False),
    "graph_layers": partial(check_integer, minimum=0),
    "loss": _allow_only("auto", "softmax", "sampled", "binary"),
    "n_negatives": check_integer,
    "label_smoothing": allow(check_fraction, "auto"),
    "regularization": allow(check_number, "auto"),
    "relation_loss": allow(check_number, "auto"),
    "dropout": check_fraction,
    "hidden_dropout": check_fraction,
    "optimizer": _allow_only(*OPTIMIZERS),
    "lr": check_positive,
    "batch_size": allow(check_integer, "auto"),
    "max_epochs": allow(check_integer, "auto", "short"),
    "patience": allow(check_integer, "auto", None),
    "text_reliance": check_number,
    "layer_encoder": _allow_only("cnn", "last", "mean", "attention", "relation-attention"),
    "bert_channels": check_integer,
    "bert_kernel_size": check_integer,
    "parse_encoder": _allow_only("wgcn", "bilstm"),
    "pooling": _allow_only("k-max", "max", "mean"),
    "label_weights": _allow_only("scalar", "vector"),
    "wgcn_dropout": check_fraction,
    "encoders": _check_encoders,
    "encoder_steps": allow(check_integer, "auto", None),
    "precision": _allow_only("auto", "float32", "bfloat16"),
    "distributed": _allow_only(True, False),
}
_FULL_SOFTMAX_ENTITIES = 2500  # below this, a sample of candidates saves nothing
_WIDE_TABLE_ENTITIES = 500_000  # training holds four tables of the entities' vectors
_ENOUGH_ROWS = 20_000_000  # a larger graph repeats its patterns within an epoch
# Short training: so many passes over the facts, and further rows for each entity's embedding.
_SHORT_EPOCHS, _SHORT_ROWS_PER_ENTITY = 4, 40
_MIN_SHORT_ROWS, _MAX_SHORT_ROWS = 300_000, 2_500_000
_FEW_TARGETS = 0.05  # of the facts


def resolve_settings(parameters: Mapping[str, Any], graph: IndexedGraph) -> dict[str, Any]:
    """Return the plain parameters, with each ``"auto"`` chosen from the graph's size."""
    settings = {
        name: value.item() if hasattr(value, "item") else value
        for name, value in parameters.items()
        if name
        not in ("callbacks", "encoders", "random_state", "device", "checkpoint", "target_relations")
    }

    def choose(name: str, value: Any) -> Any:
        if settings[name] == "auto":
            settings[name] = value
        return settings[name]

    facts = graph.fact_index
    n_edges = 2 * len(facts)
    few_entities = facts.n_entities <= _FULL_SOFTMAX_ENTITIES
    loss = choose("loss", "softmax" if few_entities else "sampled")
    wide = n_edges >= 40_000 and facts.n_entities <= _WIDE_TABLE_ENTITIES
    is_short = settings["max_epochs"] == "short"
    # Where the targets are few, most of the training would serve the other relations.
    has_few_targets = len(graph.select_targets(graph.train_triples)) < _FEW_TARGETS * len(facts)
    if is_short and (few_entities or has_few_targets):
        wide = False
    dim = choose("embedding_dim", 64 if n_edges < 2000 else 256 if wide else 128)
    if settings["architecture"] == "extended":
        settings["embedding_dim"] = dim + dim % 2  # pairs of values are complex numbers
    batch_size = choose("batch_size", min(1024, max(64, 2 ** round(math.log2(n_edges / 40)))))
    steps_per_epoch = math.ceil(
        (len(facts.query_keys) if loss == "binary" else n_edges) / batch_size
    )
    min_steps = min(1500, max(200, n_edges // 10))
    epochs = min(10, max(3, round(_ENOUGH_ROWS / n_edges)))
    auto_epochs = max(epochs, math.ceil(min_steps / steps_per_epoch))
    if is_short:
        n_rows = _SHORT_EPOCHS * n_edges + _SHORT_ROWS_PER_ENTITY * facts.n_entities
        n_rows = min(max(0 if has_few_targets else n_rows, _MIN_SHORT_ROWS), _MAX_SHORT_ROWS)
        settings["max_epochs"] = min(auto_epochs, max(3, round(n_rows / n_edges)))
    max_epochs = choose("max_epochs", auto_epochs)
    choose("patience", max(5, max_epochs // 2))
    choose("encoder_steps", 300)

    # Where most pairs of entities are linked, there is little room to overfit.
    dense = len(facts) > 0.05 * facts.n_entities**2
    choose("label_smoothing", 0.1 if dense and loss != "binary" else 0.0)
    choose("regularization", min(0.08, max(0.01, 5e-4 * math.sqrt(facts.n_entities))))
    choose("relation_loss", 0.1 if dense else 0.5)
    return settings
