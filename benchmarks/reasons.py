"""Measure the reasons for Hetionet's suggestions, and the objections to CoDEx-S's triples."""

from functools import partial

import joblib
import pandas as pd
from real_graphs import get_data_directory, hetionet, list_triples
from runs import Result, chosen, load, path_of, show, timed

import kgcomplete as kg
from kgcomplete.inference import generate_explanations


def measure_gene_paths() -> Result:
    """Use the model that ``real_graphs.py hetionet`` has saved, or else fit it."""
    if not (path := path_of(["hetionet"], ".joblib")).exists():
        hetionet()
    model, directory = joblib.load(path), get_data_directory("hetionet-cut")
    graph = kg.read_graph(directory / "train.tsv.gz", descriptions=directory / "entities.tsv.gz")
    names, facts = graph.entities["name"], graph.triples
    genes = facts[facts["relation"].isin(["binds", "associates"])].groupby("head")["tail"].agg(set)

    top = kg.predict_missing(model, 20, reasons=True)
    path_count = listed_count = 0
    for row in top.itertuples():
        shared = genes.get(row.head, set()) & genes.get(row.tail, set())
        path_count += bool(shared)
        listed_count += any(
            f"{row.head_name} –[binds]→ {name}; {row.tail_name} –[associates]→ {name} "
            in row.reason
            for name in names[list(shared)]
        )
    cited = {fact for triple in list_triples(top) for fact in kg.explain(model, triple).facts}
    seconds = [
        timed(partial(kg.predict_missing, model, 1000, reasons=reasons))[1]
        for reasons in (False, True)
    ]
    return {
        "top 20: the graph has a path through a gene": path_count,
        "top 20: the reason column has one": listed_count,
        "top 20: cited facts": len(cited),
        "top 20: cited facts that are not in the graph": len(cited - set(graph)),
        "top 1,000: seconds without reasons": seconds[0],
        "top 1,000: seconds with reasons": seconds[1],
    }


def measure_objections() -> Result:
    """Objections hardly depend on the embeddings, so one epoch serves."""
    data = load("codex-s")
    model = kg.ConvTransE(max_epochs=1, random_state=0, verbose=0).fit(data.train)
    false = kg.read_graph(get_data_directory("codex-s") / "test_negatives.tsv.gz")
    result = {}
    for label, graph in (("true", data.test), ("false", false)):
        explanations = generate_explanations(model, model.graph_.resolve(graph), 8)
        kinds = pd.Series([list(set(own.objections["kind"])) for own in explanations])
        result[f"{label} test triples with an objection"] = kinds.map(bool).mean()
        for kind, count in kinds.explode().value_counts().items():
            result[f"{label} test triples with the objection {kind}"] = count / len(kinds)
    return result


PARTS = {"hetionet": measure_gene_paths, "codex-s": measure_objections}

if __name__ == "__main__":
    for part in chosen(__doc__, list(PARTS)):
        show(part, {name: {"value": round(value, 3)} for name, value in PARTS[part]().items()})
