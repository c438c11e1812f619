"""Measure find_errors, and what decisions teach. A stopped run goes on where it was."""

import joblib
import numpy as np
import pandas as pd
from real_graphs import get_data_directory, list_triples
from runs import Result, chosen, cost, load, once, path_of, show
from sklearn.pipeline import Pipeline

import kgcomplete as kg
from kgcomplete.decisions import DecisionLog

# The settings were chosen with other relations, the seed 1 and the false test triples.
REJECTED_RELATION, SEED = "P530", 0
N_DECISIONS, N_FALSE_TRIPLES, N_LISTED_LINKS = 300, 1000, 200


def fit_model(name: str, graph: kg.KnowledgeGraph) -> Pipeline:
    """Return the default pipeline, from disk if an earlier run has fitted it."""
    path = path_of(["curation", name], ".joblib")
    if not path.exists():
        joblib.dump(kg.make_completer(random_state=SEED).fit(graph), path)
    return joblib.load(path)


def decisions() -> Result:
    """A curator accepts the validation and test facts, but for those of one relation."""
    data = load("codex-s")
    model = fit_model("codex-s", data.train)
    true_triples = {row for row in [*data.valid, *data.test] if row[1] != REJECTED_RELATION}
    decided = list_triples(kg.predict_missing(model, N_DECISIONS))
    rows = [(*triple, triple in true_triples) for triple in decided]
    updated, spent = cost(lambda: kg.update(model, rows))
    test = sorted(true_triples.intersection(data.test).difference(decided))

    def measure() -> Result:
        top = kg.predict_missing(updated, N_DECISIONS)
        rest = kg.predict_missing(updated, 10 * N_DECISIONS)[N_DECISIONS:]
        result = {"of the rejected relation": int((top["relation"] == REJECTED_RELATION).sum())}
        for name, table in (("next 300", top), ("the 2,700 after", rest)):
            result[f"{name}: precision"] = np.mean([t in true_triples for t in list_triples(table)])
            result[f"{name}: mean probability"] = table["probability"].mean()
        return result | {"test MRR": kg.evaluate(updated, test, known=data.valid).mrr}

    results = {"taught": measure() | {"update seconds": spent["seconds"]}}
    updated[-1].set_decisions(DecisionLog())  # the graph keeps the facts and the false rows
    return results | {"not taught": measure()}


def rank_by_score(model: Pipeline, graph: kg.KnowledgeGraph, top: int) -> pd.DataFrame:
    """Return the facts that the fitted model scores lowest."""
    return graph.triples.iloc[np.argsort(model.decision_function(graph), kind="stable")[:top]]


def errors() -> Result:
    """Add false validation triples to the training facts, and find them."""
    data = load("codex-s")
    negatives = list_triples(data.valid_labelled.triples.query("not label"))
    sample = np.random.default_rng(SEED).choice(len(negatives), N_FALSE_TRIPLES, replace=False)
    false_triples = [negatives[index] for index in sample]
    graph = kg.KnowledgeGraph([*data.train, *false_triples], data.train.entities.reset_index())
    model = fit_model("codex-s-with-errors", graph)
    table, spent = cost(lambda: kg.find_errors(model, N_FALSE_TRIPLES))

    def compute_precision(found: pd.DataFrame) -> float:
        return len(set(false_triples).intersection(list_triples(found))) / len(found)

    results = {
        name: {f"top {top}: precision": compute_precision(own[:top]) for top in (100, len(own))}
        for name, own in {
            "find_errors": table,
            "decision_function": rank_by_score(model, graph, N_FALSE_TRIPLES),
        }.items()
    }
    results["find_errors"] |= spent | {
        f"top {top}: mean probability": table["error_probability"][:top].mean()
        for top in (100, len(table))
    }
    return results | {
        "chance": dict.fromkeys(results["decision_function"], len(sample) / len(graph))
    }


def moved_terms() -> Result:
    """Count the listed links of 2016 whose child got another parent later."""
    directory = get_data_directory("disease-ontology")
    graph, added = (kg.read_graph(directory / name) for name in ("2016.obo.gz", "added.tsv.gz"))
    model, moved = fit_model("disease-ontology", graph), added.triples["head"]
    table, spent = cost(lambda: kg.find_errors(model, N_LISTED_LINKS))
    replacements = table[["replacement_head", "relation", "replacement_tail"]]
    n_right = len(set(added).intersection(replacements.itertuples(index=False, name=None)))
    lowest = rank_by_score(model, graph, N_LISTED_LINKS)
    return {
        "find_errors": {
            "moved": int(table["head"].isin(moved).sum()),
            "to the replacement": n_right,
        }
        | spent,
        "decision_function": {"moved": int(lowest["head"].isin(moved).sum())},
        "chance": {"moved": N_LISTED_LINKS * graph.triples["head"].isin(moved).mean()},
    }


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (decisions, errors, moved_terms)}
    for name in chosen(__doc__, list(measures)):
        show(name, once(measures[name]))
