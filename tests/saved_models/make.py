"""Write one small model per configuration whose saved state differs, with its recorded scores.

Run it once for each new format. The fixtures of a released format are never written again.
"""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import kgcomplete as kg

sys.path.insert(0, str(Path(__file__).parents[1]))
from toy_graphs import FlatEncoder, citizens, quick

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TRAIN, TEST = kg.split_graph(citizens(60, 12, 6), 12, random_state=0)
DESCRIPTIONS = {head: f"{head} was born in {tail}." for head, r, tail in TRAIN if r == "born in"}
GRAPH = kg.KnowledgeGraph(TRAIN.triples, DESCRIPTIONS)
NEW_DESCRIPTIONS = {"infant": "An infant born in city3."}
NEW_TRIPLES = [("infant", "born in", "city3"), ("person1", "knows", "infant")]


def build_first_stage(**parameters):
    small = {"embedding_dim": 8, "bert_channels": 2, "max_epochs": 2, "validation_fraction": 0.2}
    return quick(**{**small, **parameters})


def build_reranker(**parameters):
    second = kg.RidgeCompleter(n_neighbors=16)
    return kg.EvidenceReranker(
        build_first_stage(**parameters), second_estimator=second, shortlist_size=16
    )


def fit_variant(variant, **parameters):
    model = kg.make_pge_wgcn(variant, random_state=0)
    small = {"embedding_dim": 8, "channels": 3, "bert_channels": 2, "max_epochs": 2, "verbose": 0}
    model[-1].set_params(**small, **parameters)
    if model["bert"] != "passthrough":
        model.set_params(bert__model=ENCODER)
    if model["graph"] != "passthrough":
        model.set_params(graph__n_dimensions=8)
    return model.fit(GRAPH)


def fit_completer():
    """Fit on a sparse graph, so that every evidence extractor is used."""
    train, _ = kg.split_graph(citizens(120, 40, 20), 12, random_state=0)
    descriptions = {
        head: f"{head} was born in {tail}." for head, r, tail in train if r == "born in"
    }
    model = kg.make_completer().set_params(model=build_reranker())
    model.fit(kg.KnowledgeGraph(train.triples, descriptions))
    assert model[-1].trust_ > 0
    return model


def fit_updated():
    rows = [("person1", "grew up in", "city1", True), ("person2", "born in", "country1", False)]
    return kg.update(fit_completer(), kg.KnowledgeGraph(rows, {"baby": "A baby born in city3."}))


def fit_decided():
    """Review the best suggestions, so that the model has a correction."""
    model = fit_completer()
    top = kg.predict_missing(model, 20)[["head", "relation", "tail"]]
    updated = kg.update(model, top.assign(label=np.arange(20) % 3 == 0))
    assert updated[-1].decisions_["reviewed"].any()
    return updated


def fit_features(estimator):
    graph = citizens(120, 40, 20)
    vectors = np.random.default_rng(0).normal(size=(len(graph.entities), 6))
    features = dict(zip(graph.entities.index, vectors, strict=True))
    return estimator.fit(kg.KnowledgeGraph(graph.triples, features=features))


def fit_labelled():
    """Label one relation's rows false, which only the triple classifier can learn."""
    train, valid = kg.split_graph(citizens(300, 30, 10), 120, random_state=0)
    pairs = [(f"person{index}", f"city{index % 30}") for index in range(120)]
    false = [(head, "knows", tail, False) for head, tail in pairs[:60]]
    true = [(*triple, True) for triple in valid]
    known = {*train, *valid}
    false += [
        (*triple, False)
        for index in range(300)
        if (triple := (f"person{index}", "citizen of", f"country{index % 3}")) not in known
    ][:90]
    return build_reranker().fit(train, X_val=true + false)


def fit_typed():
    """Fit a hierarchy with a schema, types, attributes, weights and a target relation."""
    graph = citizens(120, 40, 20)
    tree = pd.DataFrame(
        [(f"city{i}", "part of", f"city{i // 3}") for i in range(1, 40)],
        columns=graph.triples.columns,
    )
    triples = pd.concat([graph.triples.drop(graph.triples.index[::10]), tree])
    ids = graph.entities.index
    typed = kg.KnowledgeGraph(
        triples.assign(weight=1 + np.arange(len(triples)) % 3),
        DESCRIPTIONS,
        types={entity: entity.rstrip("0123456789") for entity in ids},
        attributes=pd.DataFrame({"size": np.arange(len(ids)) / 2, "code": ["a", "b"] * 90}, ids),
        schema=kg.Schema(transitive=["part of"], acyclic=["part of"]),
    )
    model = build_reranker(validation_fraction="auto").set_params(target_relations=["citizen of"])
    assert {"hierarchy", "types", "attributes", "ridge"} <= set(model.fit(typed).evidence_kinds_)
    assert model.trust_ > 0
    return model


def fit_trained_evidence():
    model = fit_features(build_reranker().set_params(evidence=["path_network", "text_head"]))
    assert model.trust_ > 0
    return model


def fit_search():
    pipeline = Pipeline([("clean", kg.DescriptionCleaner()), ("model", build_first_stage())])
    return GridSearchCV(pipeline, {"model__lr": [0.03, 0.1]}, cv=kg.GraphKFold(2)).fit(GRAPH)


CONFIGURATIONS = {
    "completer": fit_completer,
    "updated": fit_updated,
    "decided": fit_decided,
    "labelled": fit_labelled,
    "search": fit_search,
    "typed": fit_typed,
    "features": lambda: fit_features(build_reranker()),
    "trained-evidence": fit_trained_evidence,
    "custom-encoder": lambda: fit_features(build_first_stage(encoders={"vectors": FlatEncoder})),
    "ridge": lambda: kg.RidgeCompleter(n_neighbors=16, random_state=0).fit(GRAPH),
    "sacn": lambda: build_first_stage(graph_layers=2, label_weights="vector").fit(GRAPH),
    "sampled": lambda: build_first_stage(loss="sampled", n_negatives=16).fit(GRAPH),
    "paper-baseline": lambda: fit_variant("baseline"),
    "paper-sacn": lambda: fit_variant("baseline", graph_layers=1),
    "paper-full": lambda: fit_variant("bert-cnn+semge"),
    "paper-bert-linear": lambda: fit_variant("bert-linear"),
    "paper-bert-rel-att": lambda: fit_variant("bert-rel-att"),
    "paper-bert-mean": lambda: fit_variant("bert-mean+semge", pooling="mean"),
    "paper-bert-attention": lambda: fit_variant("bert-multi-att2+semge", pooling="max"),
    "paper-srl": lambda: fit_variant("srl"),
    "paper-syntge": lambda: fit_variant("syntge", label_weights="vector"),
    "extended-srl": lambda: fit_variant("bert-cnn+srl", architecture="extended"),
}


def record_scores(name, model):
    triples = list(TEST)
    record = {
        "triples": triples,
        "scores": model.decision_function(triples).tolist(),
        "probabilities": model.predict_proba(triples)[:, 1].tolist(),
    }
    # A new entity's scores depend on the saved weights of the text encoders.
    if name not in ("labelled", "features", "trained-evidence", "custom-encoder"):
        graph = kg.KnowledgeGraph(NEW_TRIPLES, NEW_DESCRIPTIONS)
        record["new_entity"] = {
            "triples": NEW_TRIPLES,
            "descriptions": NEW_DESCRIPTIONS,
            "scores": model.decision_function(graph).tolist(),
        }
    return record


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(exist_ok=True)
    for name in sys.argv[2:] or CONFIGURATIONS:
        model = CONFIGURATIONS[name]()
        joblib.dump(model, output_directory / f"{name}.joblib", compress=3)
        record = json.dumps(record_scores(name, model))
        (output_directory / f"{name}.json").write_text(record + "\n")
