"""Plug in a text step and a torch encoder of your own."""

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import Pipeline
from torch import Tensor, nn

import kgcomplete as kg


class HashedWords(kg.EntityTransformer):
    """The frozen part: one row of numbers for each entity."""

    feature_name = "hashed_words"

    def __init__(self, n_features: int = 512) -> None:
        self.n_features = n_features

    def encode(self, graph: kg.KnowledgeGraph, positions: np.ndarray) -> np.ndarray:
        vectorizer = HashingVectorizer(n_features=self.n_features)
        return vectorizer.transform(graph.texts(positions)).toarray()


class GatedEncoder(nn.Module):
    """The trained part: from a batch of those rows to one vector each."""

    def __init__(self, shape: tuple[int, ...], dim: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(shape[0], 2 * dim), nn.GLU())

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(rows)


umls = kg.load_umls()
estimator = kg.ConvTransE(encoders={"hashed_words": GatedEncoder}, random_state=0)
model = Pipeline([("words", HashedWords()), ("model", estimator)])
print(kg.evaluate(model.fit(umls.train, model__X_val=umls.valid), umls.test))
