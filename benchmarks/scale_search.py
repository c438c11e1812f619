"""The whole-graph search beside the exhaustive one, on generated graphs and on real ones."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
from generated import generate, generate_hub
from runs import Result, cost, load, path_of

import kgcomplete as kg

N_HELD_OUT, MAX_EXHAUSTIVE_ENTITIES = 2000, 100_000
COLUMNS = ["head", "relation", "tail"]


def fit_short(graph: kg.KnowledgeGraph, validation_fraction: float) -> Any:
    """Fit the default model's stages, with short training and the ridge of a large graph."""
    first = kg.ConvTransE(64, max_epochs=1, validation_fraction=validation_fraction)
    second = kg.RidgeCompleter(n_neighbors=32)
    return kg.EvidenceReranker(first, second_estimator=second, random_state=0).fit(graph)


def measure_search(model: Any, query: tuple, compares: bool) -> tuple[pd.DataFrame, Result]:
    """Return the top 1,000, and the cost of finding them once the evidence is built."""
    result = {"first prediction": cost(lambda: kg.complete(model, [query]))[1]}
    top, result["predict_missing"] = cost(lambda: kg.predict_missing(model))
    result["quality"] = {"mean probability": top["probability"].mean()}
    if compares:
        exhaustive, result["max_queries=None"] = cost(
            lambda: kg.predict_missing(model, max_queries=None)
        )
        result["quality"] |= {
            "exhaustive mean probability": exhaustive["probability"].mean(),
            "exhaustive top 1,000 found": len(top.merge(exhaustive, on=COLUMNS)) / len(exhaustive),
        }
    return top, result


def fit_sparse(size: str) -> Result:
    graph = generate(int(size), sparse=True).train
    model, spent = cost(lambda: fit_short(graph, N_HELD_OUT / len(graph)))
    joblib.dump(model, path_of(["sparse", size], ".joblib"))
    return {"fit": spent, "counts": {"triples": len(graph), "mrr": model.validation_score_}}


def search_sparse(size: str) -> Result:
    data = generate(int(size), sparse=True)
    withheld, (head, relation, _) = {*data.test, *data.valid}, next(iter(data.test))
    del data
    model = joblib.load(path_of(["sparse", size], ".joblib"))
    top, result = measure_search(
        model, (head, relation, None), int(size) <= MAX_EXHAUSTIVE_ENTITIES
    )
    rows = top[COLUMNS].itertuples(index=False, name=None)
    result["quality"]["top 1,000 withheld"] = np.mean([row in withheld for row in rows])
    return result


def search_hub(size: str) -> Result:
    """Hold out the same fraction at each size, so that no fixed cost hides the growth."""
    kg.predict_missing(fit_short(generate_hub(500), 0.1))  # loads the compiled kernels
    graph = generate_hub(int(size))
    model, spent = cost(lambda: fit_short(graph, 0.02))
    return {"fit": spent} | measure_search(model, (0, "knows", None), False)[1]


def search_real(name: str) -> Result:
    """Search with the model that ``accuracy.py`` has saved, or else fit it."""
    data, path = load(name), path_of(["completer", name, "with", 0, "balanced"], ".joblib")
    if not path.exists():
        model = kg.make_completer(random_state=0)
        joblib.dump(model.fit(data.train, model__X_val=data.valid), path)
    head, relation, _ = next(iter(data.test))
    return measure_search(joblib.load(path), (head, relation, None), True)[1]
