"""Measure new entities and ``update``. A stopped run goes on where it was."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
from runs import Result, chosen, fit, load, once, path_of, show, timed

import kgcomplete as kg
from kgcomplete.ranking import PopularityScorer, compute_filtered_ranks


def new_entities(name: str) -> Result:
    """Hide a tenth of the entities from the fit, and then give their descriptions alone."""
    data = load(name)
    entities = data.train.entities
    hidden = np.random.default_rng(0).random(len(entities)) < 0.1

    def joining(graph: kg.KnowledgeGraph, n_hidden: int) -> kg.KnowledgeGraph:
        return graph[hidden[graph.codes[:, [0, 2]]].sum(axis=1) == n_hidden]

    model = kg.make_completer(random_state=0)
    seen = kg.KnowledgeGraph(joining(data.train, 0).triples, entities[~hidden].reset_index())
    fit(model, seen, kg.KnowledgeGraph(joining(data.valid, 0).triples))
    joblib.dump(model, path_of(["hidden", name], ".joblib"))
    later = kg.update(model, kg.KnowledgeGraph([], entities[hidden].reset_index()))

    known, result = [*data.train, *data.valid], {}
    for label, fitted in (("", later), ("first stage, ", later[-1].estimator_)):
        ranks = kg.evaluate(fitted, joining(data.train, 1), known).ranks
        answers = ranks["tail"].where(ranks["side"] == "tail", ranks["head"])
        is_answer = answers.isin(entities.index[hidden])
        result[f"{label}MRR about them"] = (1 / ranks["rank"][~is_answer]).mean()
        result[f"{label}MRR as the answer"] = (1 / ranks["rank"][is_answer]).mean()
    graph = later[-1].graph_
    triples, filtered = graph.find(joining(data.train, 1)), graph.find(kg.KnowledgeGraph(known))
    ranks = compute_filtered_ranks(
        PopularityScorer(graph.fact_index),
        triples,
        graph.filter_index,
        filtered[filtered.min(axis=1) >= 0],
    ).ranks
    is_answer = graph.is_cold_start[triples[:, [2, 0]].T]
    result["popularity, MRR about them"] = (1 / ranks[~is_answer]).mean()
    result["popularity, MRR as the answer"] = (1 / ranks[is_answer]).mean()
    for label, fitted in (("before", model), ("after", later)):
        result[f"others' test MRR {label}"] = kg.evaluate(
            fitted, joining(data.test, 0), [*known, *data.test]
        ).mrr
    top, true = (
        kg.predict_missing(later, 1000, entities=entities.index[hidden]),
        {*known, *data.test},
    )
    found = [row in true for row in zip(top["head"], top["relation"], top["tail"], strict=True)]
    return result | {
        "top 1,000: probability": top["probability"].mean(),
        "top 1,000: true": np.mean(found),
    }


def update(name: str) -> Result:
    """Keep a tenth of the facts back, and take them into a loaded model with the cache empty."""
    data = load(name)
    early, late = kg.split_graph(data.train, 0.1, random_state=0)
    model, refitted = kg.make_completer(random_state=0), kg.make_completer(random_state=0)
    fit(model, early, data.valid)
    refit = fit(refitted, data.train, data.valid)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, KGCOMPLETE_CACHE=folder),
    ):
        joblib.dump(model, Path(folder) / "model.joblib")
        loaded = joblib.load(Path(folder) / "model.joblib")
        updated, seconds = timed(lambda: kg.update(loaded, late))
        _, first_seconds = timed(lambda: updated.predict_proba(data.test[:1]))
    known = [*late, *data.valid]
    models = {"before": model, "updated": updated, "refitted": refitted}
    return {
        **{
            f"test MRR {label}": kg.evaluate(m, data.test, known).mrr for label, m in models.items()
        },
        "update, seconds": seconds,
        "first prediction, seconds": first_seconds,
        "refit, seconds": refit["fit_seconds"],
    }


if __name__ == "__main__":
    names = chosen(__doc__, ["codex-s", "fb15k-237"])
    for part in (new_entities, update):
        results = {name: once(part, name) for name in names}
        show(
            part.__name__,
            {key: {n: round(results[n][key], 3) for n in names} for key in results[names[0]]},
        )
