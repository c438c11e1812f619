"""The text steps, beside transformers, sentence-transformers and HanLP. Loading is included."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch
from runs import Result, load, timed
from sklearn.preprocessing import normalize
from speed_setup import DEVICE, GRAPH, TRAINING_TYPE, against

import kgcomplete as kg
from kgcomplete.text._parsing._loading import BUILTIN, isolate_hanlp, load_parser
from kgcomplete.text._parsing._words import split_sentences, split_words

BERT, MINILM = kg.BertCLSStacker().model, kg.SentenceEmbedder().model


def first_texts(n_texts: int, name: str = GRAPH) -> list[str]:
    cleaned = kg.DescriptionCleaner().fit_transform(load(name).train)
    return cleaned.texts(np.arange(n_texts)).tolist()


def warm_seconds(work: Callable[[list[str]], Any], texts: list[str]) -> float:
    """Time a call once its libraries are imported."""
    work(texts[:2])
    return timed(lambda: work(texts))[1]


def uncached(step: kg.EntityTransformer) -> Callable[[list[str]], Any]:
    def work(texts: list[str]) -> Any:
        with (
            tempfile.TemporaryDirectory() as empty,
            mock.patch.dict(os.environ, KGCOMPLETE_CACHE=empty),
        ):
            return step.fit_transform(kg.KnowledgeGraph([], dict(enumerate(texts))))

    return work


@torch.inference_mode()
def padded_layers(texts: list[str]) -> torch.Tensor:
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(BERT)
    model, rows = AutoModel.from_pretrained(BERT, dtype=TRAINING_TYPE).to(DEVICE), []
    for start in range(0, len(texts), 32):
        batch = tokenizer(
            texts[start : start + 32], padding=True, truncation=True, return_tensors="pt"
        )
        layers = model(**batch.to(DEVICE), output_hidden_states=True).hidden_states[1:]
        rows.append(torch.stack([layer[:, 0] for layer in layers], dim=1).cpu())
    return torch.cat(rows)


def sentence_transformer(name: str, dtype: torch.dtype) -> Callable[[list[str]], Any]:
    from sentence_transformers import SentenceTransformer

    options = {"device": str(DEVICE), "model_kwargs": {"dtype": dtype}}
    return lambda texts: SentenceTransformer(name, **options).encode(texts)


def encoding(machine: str) -> Result:
    """The peers get our precision. sentence-transformers gives one vector, and not twelve."""
    rows = {}
    for name, step, texts in (
        ("BERT", kg.BertCLSStacker(), first_texts(1000)),
        ("MiniLM", kg.SentenceEmbedder(), first_texts(4000)),
        ("MiniLM, long texts", kg.SentenceEmbedder(), first_texts(400, "codex-s")),
    ):
        peers = {"sentence-transformers": sentence_transformer(step.model, TRAINING_TYPE)}
        if name == "BERT":
            peers["padded"] = padded_layers
        elif name == "MiniLM":
            peers["the same in its default float32"] = sentence_transformer(MINILM, torch.float32)
        theirs = {peer: warm_seconds(work, texts) for peer, work in peers.items()}
        for side, row in against(warm_seconds(uncached(step), texts), **theirs).items():
            rows[f"{name}, {side}"] = row | {"texts a second": len(texts) / row["seconds"]}
    return rows


def quantization(machine: str) -> Result:
    """int8 vectors beside sentence-transformers' default, float32."""
    rows = {}
    for model, graph, text_count in (
        (MINILM, GRAPH, 4000),
        (MINILM, "codex-s", 400),
        (kg.make_completer("multilingual")["embed"].model, GRAPH, 300),
        (kg.make_completer(preset="accurate")["embed"].model, GRAPH, 150),
    ):
        texts = first_texts(text_count, graph)
        ours = uncached(kg.SentenceEmbedder(model, precision="int8", verbose=False))
        sides = ours, sentence_transformer(model, torch.float32)
        for work in sides:
            work(texts[:2])
        (encoded, seconds), (expected, theirs) = (timed(partial(work, texts)) for work in sides)
        cosines = (encoded.features["sentence"] * normalize(expected)).sum(axis=1)
        rows[f"{model.rpartition('/')[2]}, {graph}"] = {
            "seconds": seconds,
            "sentence-transformers": theirs,
            "ratio": theirs / seconds,
            "mean cosine": float(cosines.mean()),
            "lowest cosine": float(cosines.min()),
        }
    return rows


def hanlp_directly(texts: list[str]) -> Any:
    """Run the built-in model, which takes words, through HanLP's own call with its defaults."""
    parser = load_parser(BUILTIN, verbose=False)
    parser.model.to(DEVICE)
    words = [split_words(sentence) for text in texts for sentence in split_sentences(text)]
    with isolate_hanlp():
        return parser(list(filter(None, words)))


def parsing(machine: str) -> Result:
    texts = first_texts(2000)
    ours = warm_seconds(uncached(kg.SemanticParser()), texts)
    rows = against(ours, HanLP=warm_seconds(hanlp_directly, texts))
    return {
        side: row | {"texts a second": len(texts) / row["seconds"]} for side, row in rows.items()
    }
