"""Rerun the experiments of the PGE-WGCN paper. A stopped run goes on where it was."""

from typing import Any

import numpy as np
from paper_figures import FB15K_237, QUOTED_PEERS, UMLS
from paper_peers import PEERS, peer
from paper_sweeps import SWEEPS, plot_sweeps, sweep
from runs import Result, chosen, fit, load, measures, once, show, summary

import kgcomplete as kg
from kgcomplete.pipelines import VARIANTS

FULL = "bert-cnn+semge"
SEEDS = range(3)

# Changes to the paper's settings, chosen on validation triples. All but the first use AdaGrad.
RECIPES: dict[str, dict[str, Any]] = {
    "adam": {},
    "paper": {},
    "extended": {"architecture": "extended", "max_epochs": 100},
    "softmax-dropout": {"loss": "softmax", "max_epochs": 30, "hidden_dropout": 0.2},
    # Ten times the learning rate reaches the paper recipe's plateau in an eighth of the epochs.
    "short": {"lr": 0.1, "max_epochs": 100},
    "cheap": {
        "channels": 8,
        "loss": "sampled",
        "batch_size": 1024,
        "lr": 0.1,
        "hidden_dropout": 0.2,
        "max_epochs": 4,
        "encoder_steps": 531,  # one epoch
    },
}
# The word graph's dropout would fall on the candidates here.
SACN = {"graph_layers": 1, "wgcn_dropout": 0, "hidden_dropout": 0.2}


def shuffle_text(graph: kg.KnowledgeGraph, seed: int) -> kg.KnowledgeGraph:
    """Give each entity the cleaned text of a random other one."""
    texts = kg.DescriptionCleaner().fit_transform(graph).features["text"]
    return graph.with_feature("text", np.random.default_rng(seed).permutation(texts))


def paper(name: str, variant: str, recipe: str, text: str, seed: int) -> Result:
    data = load(name)
    model = kg.make_pge_wgcn(
        "baseline" if variant == "SACN" else variant,
        name,
        random_state=seed,
        optimizer="adam" if recipe == "adam" else "adagrad",
    )
    model[-1].set_params(**RECIPES[recipe] | (SACN if variant == "SACN" else {}))
    if text == "shuffled":
        data.train = shuffle_text(data.train, seed)
        model.set_params(clean="passthrough")
    cost = fit(model, data.train, data.valid)
    return {**measures(model, data), **cost}


def first_stage(name: str, text: str) -> Result:
    """Measure 3 epochs of our ConvTransE with sentence vectors, shuffled ones, or none."""
    data = load(name)
    model = kg.make_completer().set_params(model=kg.ConvTransE(max_epochs=3, random_state=0))
    if text == "shuffled":
        data.train = shuffle_text(data.train, 0)
        model.set_params(clean="passthrough")
    elif text == "none":
        model.set_params(embed="passthrough")
    cost = fit(model, data.train, data.valid)
    return {**measures(model, data), **cost}


def row(name: str, variant: str, recipe: str, text: str = "true") -> dict[str, str]:
    seeds = SEEDS if name == "umls" else [0]
    found = summary(once(paper, name, variant, recipe, text, seed) for seed in seeds)
    return {
        key: found[key] for key in ("mrr", "hits@10", "hits@3", "mr", "rare_mrr", "fit_seconds")
    }


def recipe_table() -> None:
    rows = {
        f"baseline, {name}": row("umls", "baseline", name) for name in ("adam", "paper", "short")
    }
    rows |= {
        f"full, {name}": row("umls", FULL, name)
        for name in ("adam", "short", "paper", "softmax-dropout", "extended")
    }
    show("UMLS, by recipe", rows)


def umls_table() -> None:
    rows = {v: {**row("umls", v, "short"), "quoted": UMLS[v]} for v in (*VARIANTS, "SACN")}
    show("UMLS; the paper's Hits@10, Hits@3 and MR are quoted", rows)


def fb15k_237_table() -> None:
    rows = {
        v: {**row("fb15k-237", v, "cheap"), "quoted": FB15K_237[v]}
        for v in ("baseline", "bert-cnn", "semge", FULL)
    }
    show("FB15k-237; the paper's Hits@10, Hits@3 and MR are quoted", rows)


def control_table() -> None:
    rows = {
        f"{name}, {label}": row(name, variant, recipe, text)
        for name, recipe in (("umls", "short"), ("fb15k-237", "cheap"))
        for label, variant, text in (
            ("no text", "baseline", "true"),
            ("shuffled", FULL, "shuffled"),
            ("true", FULL, "true"),
        )
    }
    show("The paper's model, by the text that it reads", rows)
    rows = {
        f"{name}, {text}": summary([once(first_stage, name, text)])
        for name in ("wn18rr", "fb15k-237")
        for text in ("none", "shuffled", "true")
    }
    show("Our ConvTransE, by the text that it reads", rows)


def peers_table() -> None:
    show("UMLS, run through PyKEEN", {name: summary([once(peer, name)]) for name in PEERS})
    show("Quoted from the paper, as Hits@10 and MR", QUOTED_PEERS)


def sweep_plots() -> None:
    results = {name: once(sweep, name) for name in SWEEPS}
    show(
        "Validation MRR by parameter",
        {
            name: {"mrr": dict(zip(SWEEPS[name], np.round(found["mrr"], 3).tolist(), strict=True))}
            for name, found in results.items()
        },
    )
    print(f"Plotted in {plot_sweeps(results)}")


PARTS = {
    "recipe": recipe_table,
    "umls": umls_table,
    "fb15k-237": fb15k_237_table,
    "control": control_table,
    "peers": peers_table,
    "sweeps": sweep_plots,
}

if __name__ == "__main__":
    for part in chosen(__doc__, list(PARTS)):
        PARTS[part]()
