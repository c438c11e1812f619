"""Evaluation and queries, beside PyKEEN. Its model is untrained, which costs the same."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from runs import Result, cost, load, path_of, timed
from speed_setup import GRAPH, against, cached_completer, product_flops, pykeen_complex, rate

import kgcomplete as kg

N_QUERIES, N_SINGLE = 10_000, 300
NEW_ENTITY_COUNT = 3


def fit_completer(machine: str, name: str = GRAPH) -> Path:
    """Return the file of the model that the table of functions fitted, or else fit it."""
    path = path_of(["functions", machine, name], ".joblib")
    if not path.exists():
        data, model = cached_completer(name)
        joblib.dump(model.fit(data.train, model__X_val=data.valid), path)
    return path


def measure_each(call: Callable[[Any], Any], items: list[Any]) -> Result:
    """Return the mean time of a call for each item, and the peak memory."""
    spent = cost(lambda: deque(map(call, items), maxlen=0))[1]  # kept results fragment the heap
    return spent | {"seconds": spent["seconds"] / len(items)}


def evaluation(machine: str) -> Result:
    from pykeen.evaluation import RankBasedEvaluator

    data, model = load(GRAPH), joblib.load(fit_completer(machine))[-1].estimator_
    peer, _ = pykeen_complex(data.train, model.settings_["embedding_dim"])
    train, valid, test = (torch.tensor(data[part].codes) for part in ("train", "valid", "test"))

    def theirs(batch_size: int, triples: torch.Tensor) -> float:
        options = {"additional_filter_triples": [train, valid], "use_tqdm": False}
        evaluate = RankBasedEvaluator().evaluate
        return timed(lambda: evaluate(peer, triples, batch_size=batch_size, **options))[1]

    fastest = min((32, 128, 512), key=lambda size: theirs(size, test[:1024]))
    _, seconds = timed(lambda: kg.evaluate(model, data.test, data.valid))
    rows = against(seconds, PyKEEN=theirs(fastest, test))
    flops = product_flops(lambda: kg.evaluate(model, data.test, data.valid))
    rows["kgcomplete"] |= rate(flops, seconds, torch.float32)
    return rows


def completion(machine: str) -> Result:
    """PyKEEN takes one query a call, so its time for many is that for some, multiplied."""
    from pykeen.predict import predict_target

    data, model = load(GRAPH), joblib.load(fit_completer(machine))
    peer, factory = pykeen_complex(data.train, model[-1].estimator_.settings_["embedding_dim"])
    distinct = list(dict.fromkeys((head, relation, None) for head, relation, _ in data.test))
    queries = [distinct[n] for n in np.random.default_rng(0).permutation(len(distinct))[:N_QUERIES]]

    def ask_peer(query: Any) -> Any:
        return predict_target(peer, head=query[0], relation=query[1], triples_factory=factory)

    models = {"ConvTransE": model[-1].estimator_, "make_completer()": model}
    sides = {"PyKEEN": ask_peer} | {
        name: lambda query, own=own: kg.complete(own, [query]) for name, own in models.items()
    }
    for ask in sides.values():
        ask(queries[-1])
    rows = {f"{name}, 1": measure_each(ask, queries[:N_SINGLE]) for name, ask in sides.items()}
    theirs = rows["PyKEEN, 1"]["seconds"]
    for name, own in models.items():
        rows[f"{name}, 1"]["ratio"] = theirs / rows[f"{name}, 1"]["seconds"]
        spent = cost(lambda own=own: kg.complete(own, queries))[1]
        ratio = len(queries) * theirs / spent["seconds"]
        rows[f"{name}, {len(queries):,}"] = spent | {"ratio": ratio}
    return rows


def new_entities(machine: str) -> Result:
    """``predict_proba`` with heads that the model knows, and with new ones of the same text."""
    rows = {}
    for name in ("codex-s", GRAPH):
        data, model = load(name), joblib.load(fit_completer(machine, name))
        triples, texts = list(data.test), data.train.entities

        def rename_heads(own: list[Any], texts: Any = texts) -> kg.KnowledgeGraph:
            heads = texts.loc[list({head for head, _, _ in own})].rename("new {}".format)
            renamed = [(f"new {head}", relation, tail) for head, relation, tail in own]
            return kg.KnowledgeGraph(renamed, heads["description"], heads["name"])

        model[:-1].transform(data.train).features["sentence"]  # caches the text
        for size in (1, 1000):
            known = [triples[n : n + size] for n in range(NEW_ENTITY_COUNT + 1)]
            for side, inputs in (("known", known), ("new", list(map(rename_heads, known)))):
                model.predict_proba(inputs[0])
                rows[f"{name}, {size:,} {side}"] = measure_each(model.predict_proba, inputs[1:])
            new, old = (rows[f"{name}, {size:,} {side}"] for side in ("new", "known"))
            new["ratio"] = new["seconds"] / old["seconds"]
    return rows
