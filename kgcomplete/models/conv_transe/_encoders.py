"""The encoder of each entity feature: new for a fit, or as it was trained for later entities."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from ...nn import (
    ARCHITECTURES,
    WGCN,
    FeatureProjection,
    LayerAttention,
    LayerConvolution,
    LayerProjection,
    ParseGraphPooler,
    RoleSequenceEncoder,
    RowEncoder,
    Standardise,
    to_tensors,
)
from ...text import WordGraph
from .._features import split_blocks, to_tensor

type Settings = Mapping[str, Any]
type EncoderFactory = Callable[[tuple[int, ...], int], nn.Module]
type Source = nn.Module | Tensor  # an encoder of entity indices, or its outputs

_POOLING_K = {"k-max": 3, "max": 1, "mean": None}


def build_feature_sources(
    settings: Settings, features: Mapping[str, Any], custom: Mapping[str, EncoderFactory]
) -> tuple[dict[str, Source], dict[str, dict[str, Any]]]:
    """Return each feature's untrained encoder or plain vectors, and how its input is prepared."""
    if missing := [name for name in custom if name not in features]:
        raise ValueError(
            f"encoders names the feature {missing[0]!r}, but the graph has only "
            f"{list(features)}. Add the step that makes it."
        )
    sources: dict[str, Source] = {}
    inputs: dict[str, dict[str, Any]] = {}
    for name, values in features.items():
        if isinstance(values, WordGraph):
            edges = values.edges.astype(np.int32)
            inputs[name] = {"words": values.words, "labels": values.labels, "edges": edges}
        else:
            values = to_tensor(name, values)
            inputs[name] = {} if name in custom else _compute_statistics(_flatten_rows(values))
        sources[name] = _build_source(settings, values, inputs[name], custom.get(name))
    return sources, inputs


def encode_as_trained(
    settings: Settings,
    saved: Mapping[str, Any],
    custom: Mapping[str, EncoderFactory],
    name: str,
    values: Any,
) -> Tensor:
    """Return the outputs for more entities' ``values``, by the encoder that ``saved`` holds."""
    inputs, weights = saved[name]["input"], to_tensors(saved[name]["weights"])
    if isinstance(values, WordGraph):
        key = next(key for key in weights if key.split(".")[-1] == "vectors")
        values = _align_words(values, inputs, weights[key].numpy())
        weights[key] = torch.from_numpy(values.vectors)
    else:
        values = to_tensor(name, values)
        if inputs and (shape := tuple(_flatten_rows(values).shape[1:])) != inputs["mean"].shape:
            raise ValueError(
                f"The feature {name!r} has the shape {shape} for each entity, but the model was "
                f"fitted on the shape {inputs['mean'].shape}."
            )
    source = _build_source(settings, values, inputs, custom.get(name))
    rescale = ARCHITECTURES[settings["architecture"]].rescales_encoders
    projection = FeatureProjection(source, len(values), settings["embedding_dim"], rescale)
    if projection.encoder is not None:
        projection.encoder.load_state_dict(weights)
    projection.freeze()
    if not projection.outputs.isfinite().all():
        raise ValueError(f"The feature {name!r} has values far outside those that were fitted on.")
    return projection.outputs


def _build_source(
    settings: Settings, values: Any, inputs: Mapping[str, Any], custom: EncoderFactory | None
) -> Source:
    if isinstance(values, WordGraph):
        return _build_word_encoder(settings, values)
    if custom is not None:
        return RowEncoder(values, custom(tuple(values.shape[1:]), settings["embedding_dim"]))
    rows = _flatten_rows(values)
    standardise = Standardise(torch.tensor(inputs["mean"]), torch.tensor(inputs["scale"]))
    if rows.ndim == 3:
        return RowEncoder(rows, _build_layer_encoder(settings, tuple(rows.shape[1:])), standardise)
    outputs = torch.empty(rows.shape, dtype=torch.float16)
    for block, target in zip(split_blocks(rows), split_blocks(outputs), strict=True):
        target.copy_(standardise(block.clone()))
    return outputs


def _flatten_rows(rows: Tensor) -> Tensor:
    return rows.flatten(1) if rows.ndim > 3 else rows


def _compute_statistics(rows: Tensor) -> dict[str, np.ndarray]:
    """Standardise each value over the entities: what all texts share would drown the rest."""
    blocks = split_blocks(rows)
    mean = torch.stack([block.double().sum(dim=0) for block in blocks]).sum(dim=0) / len(rows)
    squares = [(block.double() - mean).square_().sum(dim=0) for block in blocks]
    deviation = (torch.stack(squares).sum(dim=0) / len(rows)).sqrt()
    scale = torch.where(deviation > 1e-6 * mean.abs(), 1 / deviation, 0)
    if rows.ndim == 2:
        scale *= rows.shape[1] ** -0.5  # about unit length
    return {"mean": mean.float().numpy(), "scale": scale.float().numpy()}


def _align_words(
    new: WordGraph, trained: Mapping[str, Any], trained_vectors: np.ndarray
) -> WordGraph:
    """Map descriptions into the trained graph of words, to which unseen words come alone.

    The edges stay as they were, so no description changes what another one's words mean.
    """
    indices = pd.Index(trained["words"], dtype=object).get_indexer(new.words)
    unseen = np.flatnonzero(indices < 0)
    indices[unseen] = len(trained["words"]) + np.arange(len(unseen))
    tags = np.append(0, pd.Index(trained["labels"], dtype=object).get_indexer(new.labels) + 1)
    return replace(
        new,
        words=trained["words"] + [new.words[word] for word in unseen],
        vectors=np.concatenate([trained_vectors, new.vectors[unseen]]),
        labels=trained["labels"],
        edges=trained["edges"].astype(np.int64),
        tokens=indices[new.tokens],
        tags=tags[new.tags],
    )


def _build_layer_encoder(settings: Settings, shape: tuple[int, ...]) -> nn.Module:
    dim, kind = settings["embedding_dim"], settings["layer_encoder"]
    if kind == "cnn":
        return LayerConvolution(shape, dim, settings["bert_channels"], settings["bert_kernel_size"])
    if kind == "attention":
        return LayerAttention(shape, dim)
    return LayerProjection(shape, dim, "each" if kind == "relation-attention" else kind)


def _build_word_encoder(settings: Settings, words: WordGraph) -> nn.Module:
    paper = settings["architecture"] == "paper"
    vectors, tokens, offsets = map(torch.tensor, (words.vectors, words.tokens, words.offsets))
    # Outside the paper's architecture, a linear layer widens the pooled vector more cheaply.
    dim = settings["embedding_dim"] if paper else vectors.shape[1]
    if settings["parse_encoder"] == "bilstm":
        tags = torch.tensor(words.tags)
        return RoleSequenceEncoder(vectors, tokens, offsets, tags, len(words.labels) + 1, dim)
    wgcn = build_wgcn(
        settings, words.edges, len(vectors), len(words.labels), (vectors.shape[1], dim)
    )
    return ParseGraphPooler(vectors, tokens, offsets, wgcn, _POOLING_K[settings["pooling"]], paper)


def build_wgcn(
    settings: Settings,
    edges: np.ndarray,
    n_nodes: int,
    n_labels: int,
    dims: tuple[int, int],
    average: bool = False,
) -> WGCN:
    """Return a WGCN layer over words or over entities."""
    vector_labels = settings["label_weights"] == "vector"
    return WGCN(
        torch.tensor(edges),
        n_nodes,
        n_labels,
        dims,
        settings["wgcn_dropout"],
        vector_labels,
        average,
    )
