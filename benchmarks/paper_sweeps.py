"""The paper's eight sensitivity sweeps of the full model, on UMLS's validation triples."""

from pathlib import Path
from typing import Any

import numpy as np
from runs import Result, load, path_of
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import kgcomplete as kg

EPOCHS, LR = 40, 0.1
SWEEPS: dict[str, list[float]] = {
    "channels": [50, 100, 200, 300],
    "bert_channels": [50, 100, 200, 300],
    "embedding_dim": [50, 100, 200, 300],
    "kernel_size": [2, 3, 5],
    "bert_kernel_size": [2, 3, 5],
    "wgcn_dropout": [0, 0.2, 0.5, 0.7],
    "hidden_dropout": [0, 0.2, 0.5, 0.7],
    "lr": [1e-5, 1e-4, 1e-3, 1e-2, 5e-2, 1e-1],
}


def sweep(parameter: str) -> Result:
    data = load("umls")
    model = kg.make_pge_wgcn(random_state=0, optimizer="adagrad")
    model[-1].set_params(max_epochs=EPOCHS, lr=LR, validation_fraction=0, verbose=0)
    entities = data.train.entities
    both = kg.KnowledgeGraph([*data.train, *data.valid], entities["description"], entities["name"])
    split = PredefinedSplit(np.repeat([-1, 0], [len(data.train), len(data.valid)]))

    def scoring(fitted: Any, valid: kg.KnowledgeGraph) -> Result:
        result = kg.evaluate(fitted, valid, known=data.test)  # test triples only filter
        return {"mrr": result.mrr, "hits@10": result.hits_at(10)}

    grid = {f"model__{parameter}": SWEEPS[parameter]}
    search = GridSearchCV(model, grid, scoring=scoring, cv=split, refit=False, error_score="raise")
    results = search.fit(both).cv_results_
    return {name: results[f"mean_test_{name}"].tolist() for name in ("mrr", "hits@10")}


def plot_sweeps(results: dict[str, Result]) -> Path:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5), layout="constrained")
    for axes, (parameter, found) in zip(figure.subplots(2, 4).flat, results.items(), strict=True):
        labels = [f"{value:g}" for value in SWEEPS[parameter]]
        axes.plot(labels, found["hits@10"], marker="o", label="Hits@10")
        axes.plot(labels, found["mrr"], marker="s", label="MRR")
        axes.set(xlabel=parameter, ylim=(0 if parameter == "lr" else 0.75, 1.01))
        axes.tick_params(labelsize=8)
        axes.grid(alpha=0.3)
    figure.axes[0].legend(loc="lower left")
    figure.suptitle(f"bert-cnn+semge on UMLS's validation triples, {EPOCHS} epochs, one seed")
    path = path_of(["sweeps"], ".png")
    figure.savefig(path, dpi=90)
    return path
