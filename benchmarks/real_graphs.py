"""Measure the defaults on graphs like users' own. A stopped run goes on where it was."""

import os
from pathlib import Path

import joblib
import networkx as nx
import numpy as np
import pandas as pd
from accuracy import completer
from growth import new_entities
from runs import Result, chosen, fit, once, path_of, show

import kgcomplete as kg
from kgcomplete.ranking import NameMatchingScorer, PopularityScorer, compute_filtered_ranks

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"


def get_data_directory(name: str) -> Path:
    return Path(os.environ["KGCOMPLETE_DATA"]) / name


def list_triples(table: pd.DataFrame) -> list[tuple]:
    return list(table[["head", "relation", "tail"]].itertuples(index=False, name=None))


def measure_parents(model, terms: pd.DataFrame, parents: kg.KnowledgeGraph) -> Result:
    """Add terms by their text alone, and rank their parents among all terms, old and new."""
    result = {}
    for label, texts in (("definitions", terms), ("names", terms.assign(description=""))):
        later = kg.update(model, kg.KnowledgeGraph([], texts))
        graph = later[-1].graph_
        baseline = NameMatchingScorer(graph.entities, graph.fact_index)
        ranks = compute_filtered_ranks(baseline, graph.find(parents), graph.filter_index).ranks
        result[f"MRR by {label}"] = kg.evaluate(later, parents).by_side.loc["tail", "mrr"]
        result[f"MRR by {label}, baseline"] = (1 / ranks[0]).mean()
    return result


def disease_ontology_validation() -> Result:
    """Hide 1,000 leaves of the 2016 release. Settings are chosen here, never on later terms."""
    graph = kg.read_graph(get_data_directory("disease-ontology") / "2016.obo.gz")
    leaves = np.setdiff1d(graph.codes[:, 0], graph.codes[:, 2])
    is_hidden = np.isin(
        np.arange(len(graph.entities)), np.random.default_rng(0).choice(leaves, 1000, replace=False)
    )
    has_hidden, entities = is_hidden[graph.codes[:, 0]], graph.entities.reset_index()
    seen = kg.KnowledgeGraph(graph[~has_hidden].triples, entities[~is_hidden], schema=graph.schema)
    model = kg.make_completer(random_state=0)
    cost = fit(model, seen, None)
    joblib.dump(model, path_of(["disease-ontology-validation"], ".joblib"))
    described = entities[is_hidden & (entities["description"] != "")]
    parents = graph[has_hidden].triples
    parents = kg.KnowledgeGraph(parents[parents["head"].isin(described["id"])])
    return (
        cost
        | {"cold_start_score": model[-1].cold_start_score_}
        | measure_parents(model, described, parents)
    )


def disease_ontology() -> Result:
    directory = get_data_directory("disease-ontology")
    graph, model = kg.read_graph(directory / "2016.obo.gz"), kg.make_completer(random_state=0)
    result = fit(model, graph, None)
    joblib.dump(model, path_of(["disease-ontology"], ".joblib"))
    terms = pd.read_csv(directory / "new_terms.tsv.gz", sep="\t", quoting=3, keep_default_na=False)
    result |= measure_parents(model, terms, kg.read_graph(directory / "new_parents.tsv.gz"))

    added, top = (
        set(kg.read_graph(directory / "added.tsv.gz")),
        list_triples(kg.predict_missing(model, 200)),
    )
    known = nx.DiGraph((head, tail) for head, _, tail in graph)
    together = nx.DiGraph([*known.edges, *((head, tail) for head, _, tail in top)])
    scorer = NameMatchingScorer(model[-1].graph_.entities, model[-1].graph_.fact_index)
    similarities = scorer.compute_logits(np.arange(len(graph.entities))[:, None] * [1, 0]).numpy()
    ids = graph.entities.index
    pairs = zip(
        *np.unravel_index(np.argsort(-similarities, axis=None)[:20_000], similarities.shape),
        strict=True,
    )
    matched = [(ids[h], "is_a", ids[t]) for h, t in pairs if not known.has_edge(ids[h], ids[t])][
        :200
    ]

    def count_faults(triples: list[tuple], with_them: nx.DiGraph) -> int:
        return sum(
            (head in known and tail in known and nx.has_path(known, head, tail))
            or nx.has_path(with_them, tail, head)
            for head, _, tail in triples
        )

    return result | {
        "top 200: added later": len(added.intersection(top)),
        "top 200: added later, baseline": len(added.intersection(matched)),
        "top 200: entailed or in a cycle": count_faults(top, together),
        "top 200: entailed or in a cycle, baseline": count_faults(
            matched, nx.compose(known, nx.DiGraph((h, t) for h, _, t in matched))
        ),
    }


def schemaorg() -> Result:
    """A triple breaks the typing if no fact of its relation has an end with one of its types."""
    graph = kg.read_graph(get_data_directory("schemaorg") / "schemaorg.ttl.gz")
    model = kg.make_completer(random_state=0)
    result = fit(model, graph, None)
    joblib.dump(model, path_of(["schemaorg"], ".joblib"))
    facts, top = graph.triples, kg.predict_missing(model, 100)
    top.to_csv(path_of(["missing", "schemaorg"], ".tsv"), sep="\t", index=False)
    types = facts[facts["relation"] == RDF_TYPE].groupby("head")["tail"].agg(frozenset).to_dict()

    def count_mistyped(table: pd.DataFrame) -> int:
        is_mistyped = np.zeros(len(table), bool)
        for end in ("head", "tail"):
            used = facts.groupby("relation")[end].agg(
                lambda ids: {own for entity in ids for own in types.get(entity, [None])}
            )
            is_mistyped |= [
                used[r].isdisjoint(types.get(e, [None]))
                for r, e in zip(table["relation"], table[end], strict=True)
            ]
        return int(is_mistyped.sum())

    random = np.random.default_rng(0)
    heads, tails = random.choice(graph.entities.index, (2, 100))
    return result | {
        "top 100: break the typing": count_mistyped(top),
        "top 100: break the typing, baseline": count_mistyped(top.assign(head=heads, tail=tails)),
        "top 100: at 0.99 or more": int((top["probability"] >= 0.99).sum()),
        "top 100: mean probability": top["probability"].mean(),
    }


def hetionet() -> Result:
    directory = get_data_directory("hetionet-cut")
    train = kg.read_graph(directory / "train.tsv.gz", descriptions=directory / "entities.tsv.gz")
    test = kg.read_graph(directory / "test.tsv.gz")
    model = kg.make_completer(random_state=0, target_relations=["treats"])
    result = fit(model, train, None)
    joblib.dump(model, path_of(["hetionet"], ".joblib"))
    graph, evaluation = model[-1].graph_, kg.evaluate(model, test)
    baseline = compute_filtered_ranks(
        PopularityScorer(graph.fact_index), graph.find(test), graph.filter_index
    )
    low, high = evaluation.mrr_interval
    return result | {
        "test MRR": evaluation.mrr,
        "test MRR, low": low,
        "test MRR, high": high,
        "test MRR, baseline": baseline.mrr(),
    }


def measure_top_probabilities(name: str) -> Result:
    """The baseline is a probability of 1 for every suggestion."""
    result = once(completer, name, "with", 0)
    return {
        "test MRR": result["mrr"],
        "top 500: mean probability less the fraction in test": result["top_500_probability"]
        - result["top_500_in_test"],
        "top 500: the same, baseline": 1 - result["top_500_in_test"],
    }


PARTS = {
    "disease-ontology-validation": lambda: once(disease_ontology_validation),
    "disease-ontology": lambda: once(disease_ontology),
    "schemaorg": lambda: once(schemaorg),
    "hetionet": lambda: once(hetionet),
    "hidden-entities": lambda: once(new_entities, "fb15k-237"),
    "fb15k-237": lambda: measure_top_probabilities("fb15k-237"),
    "wn18rr": lambda: measure_top_probabilities("wn18rr"),
}

if __name__ == "__main__":
    for part in chosen(__doc__, list(PARTS)):
        show(part, {name: {"value": round(value, 3)} for name, value in PARTS[part]().items()})
