"""Texts and small models for the tests of the text encoders."""

import json

import numpy as np
import pytest
import torch
import transformers

import kgcomplete as kg

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "A dog is a domesticated descendant of the wolf.",
    "A puppy is a young dog.",
    "Inflation",
    "A bond is a security under which the issuer owes the holder a debt. " * 3,
    "A puppy is a young dog.",
]


def graph_of(texts):
    return kg.KnowledgeGraph([], descriptions=dict(enumerate(texts)))


def feature(step, texts=TEXTS):
    return step.fit_transform(graph_of(texts)).features[step.feature_name]


def load_plainly(model):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModel.from_pretrained(model).eval().requires_grad_(False)

    def layers(text, max_length=512):
        inputs = tokenizer(text, truncation=True, max_length=max_length, return_tensors="pt")
        return torch.cat(network(**inputs, output_hidden_states=True).hidden_states[1:]).numpy()

    return layers


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.fixture(scope="module")
def save_small_model(tmp_path_factory):
    """Save an untrained two-layer model, for what needs a directory or another architecture."""
    words = "[UNK] [PAD] [CLS] [SEP] [MASK] a dog is puppy young the bond . of".split()  # noqa: SIM905
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)})

    def save(kind="bert", directory=None, seed=0, **more):
        directory = directory or tmp_path_factory.mktemp(kind)
        config = transformers.AutoConfig.for_model(
            kind,
            vocab_size=len(words),
            hidden_size=16,
            num_hidden_layers=2,
            num_attention_heads=2,
            intermediate_size=16,
            initializer_range=0.5,
            **{"max_position_embeddings": 40} | more,
        )
        torch.manual_seed(seed)
        transformers.AutoModel.from_config(config).save_pretrained(directory)
        tokenizer.save_pretrained(directory)
        return directory

    return save


def describe_modules(directory, **configs):
    modules = [
        {
            "name": kind,
            "path": kind * (kind in configs),
            "type": f"sentence_transformers.models.{kind}",
        }
        for kind in ["Transformer", *configs]
    ]
    (directory / "modules.json").write_text(json.dumps(modules))
    for kind, config in configs.items():
        (directory / kind).mkdir()
        config = config | {"word_embedding_dimension": 16} if kind == "Pooling" else config
        (directory / kind / "config.json").write_text(json.dumps(config))
