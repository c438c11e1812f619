"""What a fit does with a schema, types, weights and target relations."""

import itertools
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_model import triples_of
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg
from kgcomplete.ranking import compute_interval

TREE = [(f"t{child}", "is_a", f"t{child // 3}") for child in range(1, 400)]
HIERARCHY = kg.Schema(transitive=["is_a"], acyclic=["is_a"])


def build_reranker(**parameters):
    return kg.EvidenceReranker(quick(), shortlist_size=16, **parameters)


def compute_closure(triples, schema):
    closure, size = set(triples), 0
    while len(closure) > size:
        size = len(closure)
        closure |= {(t, r, h) for h, r, t in closure if r in schema.symmetric}
        for first, second in [*schema.inverse.items(), *map(reversed, schema.inverse.items())]:
            closure |= {(t, second, h) for h, r, t in closure if r == first}
        for relation in schema.transitive:
            pairs = [(h, t) for h, r, t in closure if r == relation]
            closure |= {(a, relation, d) for a, b in pairs for c, d in pairs if b == c}
    return closure


def is_consistent(triples, schema, types):
    closure = compute_closure(triples, schema)
    pairs = {r: [(h, t) for h, own, t in closure if own == r] for r in ("r0", "r1", "r2")}
    return (
        all(nx.is_directed_acyclic_graph(nx.DiGraph(pairs[r])) for r in schema.acyclic)
        and all(len(dict(pairs[r])) == len(pairs[r]) for r in schema.functional)
        and all(types[t] in allowed for r, allowed in schema.range.items() for _, t in pairs[r])
    )


SCHEMAS = [
    kg.Schema(transitive=["r0"], acyclic=["r0"], symmetric=["r1"], functional=["r2"]),
    kg.Schema(acyclic=["r0"], inverse={"r0": "r1"}, range={"r2": "even"}),
    kg.Schema(transitive=["r0"], inverse={"r0": "r1"}, symmetric=["r2"], functional=["r2"]),
    kg.Schema(transitive=["r0"], symmetric=["r0"], functional=["r1"], range={"r1": "odd"}),
]


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.sampled_from(SCHEMAS))
def test_suggestions_are_new_and_consistent_alone_and_together(seed, schema):
    types, facts = {f"e{i}": ("even", "odd")[i % 2] for i in range(9)}, []
    for triple in np.random.default_rng(seed).permutation(random_triples(9, 3, 22, seed)).tolist():
        if is_consistent([*facts, tuple(triple)], schema, types):
            facts.append(tuple(triple))
    model = quick(max_epochs=1, embedding_dim=4).fit(
        kg.KnowledgeGraph(facts, types=types, schema=schema)
    )
    suggestions = triples_of(kg.predict_missing(model, top=15))
    assert suggestions
    assert is_consistent(facts + suggestions, schema, types)
    for triple in suggestions:
        assert triple not in compute_closure({*facts, *suggestions} - {triple}, schema)


@pytest.fixture(scope="module")
def hierarchy():
    return build_reranker().fit(kg.KnowledgeGraph(TREE, schema=HIERARCHY))


def test_the_schema_decides_entailed_and_inconsistent_triples(hierarchy):
    triples = [("t40", "is_a", "t1"), ("t1", "is_a", "t40"), ("t40", "is_a", "t13")]
    assert hierarchy.predict_proba(triples)[:, 1].tolist() == pytest.approx([0.999, 0, 1])
    assert [kg.explain(hierarchy, row).status for row in triples] == [
        "entailed",
        "inconsistent",
        "known",
    ]
    assert np.isfinite(hierarchy.decision_function(triples)).all()
    query = {"entities": ["t40"], "top": 400}
    assert triples[0] not in triples_of(kg.predict_missing(hierarchy, **query))
    assert triples[0] in triples_of(kg.predict_missing(hierarchy, **query, include_entailed=True))


def test_a_fit_keeps_exactly_the_stated_facts(hierarchy):
    graph = hierarchy.graph_
    assert sorted(map(graph.get_ids, graph.train_triples)) == sorted(TREE)


def test_entailed_answers_are_not_counted_as_errors():
    model = quick().fit(kg.KnowledgeGraph(TREE[:100], schema=HIERARCHY))
    triple = ("t40", "is_a", "t2")
    answers = kg.complete(model, [("t40", "is_a", None)], k=200)["tail"].tolist()
    assert set(answers[:3]) == {"t4", "t1", "t0"}
    assert kg.evaluate(model, [triple]).ranks["rank"][0] == answers.index("t2") + 1 - 3


def build_random_edges(kind, n_edges=700):
    random = np.random.default_rng(0)
    pairs = random.permutation(list(itertools.combinations(range(150), 2)))[:n_edges]
    forward = [(f"n{a}", "link", f"n{b}") for a, b in random.permuted(pairs, axis=1)]
    mirrored = {"stated symmetric": "link", "stated inverse": "back"}.get(kind)
    triples = forward + [(t, mirrored, h) for h, _, t in forward if mirrored]
    schema = kg.Schema(symmetric=["link"] if kind == "declared symmetric" else [])
    vectors = {f"n{index}": random.normal(size=4) for index in range(150)}
    return kg.KnowledgeGraph(triples, schema=schema, features=vectors)


@pytest.mark.parametrize("targets", [None, ["link"]])
@pytest.mark.parametrize(
    "kind", ["directed", "declared symmetric", "stated symmetric", "stated inverse"]
)
def test_random_edges_score_no_better_than_chance_under_every_hold_out(kind, targets):
    train, test = kg.split_graph(build_random_edges(kind), 0.15, random_state=0)
    model = build_reranker(target_relations=targets).fit(train)
    chance = np.mean(1 / np.arange(1, 146))
    assert model.validation_score_ < 2 * chance
    assert model.score(test) < 2 * chance
    assert not model.validation_report_["beats_baselines"].any()
    assert kg.predict_missing(model, top=50)["probability"].mean() < 0.1


@pytest.mark.parametrize("kind", ["directed", "stated symmetric"])
def test_hidden_entities_with_random_edges_score_no_better_than_chance(kind):
    model = build_reranker().set_params(estimator__validation_fraction=0.4)
    assert model.fit(build_random_edges(kind, 1200)).cold_start_score_ < 2 * np.mean(
        1 / np.arange(1, 136)
    )


def test_facts_that_the_types_restate_are_never_held_out():
    types = {f"e{index}": f"class{index % 4}" for index in range(40)}
    graph = kg.KnowledgeGraph(
        random_triples() + [(e, "type", t) for e, t in types.items()], types=types
    )
    with pytest.warns(UserWarning, match=r"no fact of \['type'\]"):
        train, test = kg.split_graph(graph, 0.2, random_state=0)
    assert "type" not in {*test.triples["relation"], *quick().fit(train).validation_report_.index}


def test_an_undirected_fact_is_suggested_once():
    pairs = [
        (8 * c + a, 8 * c + b) for c in range(25) for a, b in itertools.combinations(range(8), 2)
    ]
    pairs = list(map(tuple, np.random.default_rng(0).permutation(pairs).tolist()))
    model = build_reranker().fit(kg.KnowledgeGraph(nx.Graph(pairs[60:])))
    top = kg.predict_missing(model, top=60)
    found = {tuple(sorted(pair)) for pair in top[["head", "tail"]].to_numpy().tolist()}
    assert len(found) == 60
    assert len(found & set(pairs[:60])) / 60 == pytest.approx(top["probability"].mean(), abs=0.3)


def test_exceptions_to_a_complete_rule_are_not_taken_for_gaps():
    graph = citizens(900, 90, 30)
    is_citizen = (graph.triples["relation"] == "citizen of").to_numpy()
    probabilities = []
    for n_absent in (3, 90):
        absent = np.flatnonzero(is_citizen)[:n_absent]
        model = build_reranker().fit(graph[np.setdiff1d(np.arange(len(graph)), absent)])
        probabilities.append(model.predict_proba(graph[absent])[:, 1].mean())
    assert probabilities[0] < 0.5 < probabilities[1] < 0.999


def test_target_relations_are_cross_fitted_reported_and_searched():
    graph = citizens(500, 50, 10)
    rows = np.flatnonzero(graph.triples["relation"] == "citizen of")
    test, train = graph[rows[:100]], graph[np.setdiff1d(np.arange(len(graph)), rows[:350])]
    model = build_reranker(target_relations=["citizen of"]).fit(train)
    report = model.validation_report_
    assert report.index.tolist() == ["citizen of"]
    assert report["n"].item() == 150
    assert report["mrr"].item() == pytest.approx(model.validation_score_)
    assert report["mrr_low"].item() < model.validation_score_ < report["mrr_high"].item()
    assert report["beats_baselines"].item()
    assert set(kg.predict_missing(model, top=20)["relation"]) == {"citizen of"}
    assert kg.evaluate(model, test).by_side.loc["tail", "mrr"] > 0.9
    assert len(model.graph_.train_triples) == len(set(train))
    with pytest.raises(ValueError, match="target_relations"):
        quick(target_relations=["citizen"]).fit(train)


@pytest.fixture(scope="module")
def typed():
    graph = kg.split_graph(citizens(400, 40, 10), 60, random_state=0)[0]
    ids = graph.entities.index
    attributes = pd.DataFrame(
        {
            "size": np.arange(len(ids), dtype=float),
            "founded": pd.Timestamp("2001-02-03"),
            "code": ["a", "b"] * (len(ids) // 2),
        },
        ids,
    )
    types = {entity: entity.rstrip("0123456789") for entity in ids}
    schema = kg.Schema(functional=["lies in"])
    return build_reranker().fit(
        kg.KnowledgeGraph(graph.triples, types=types, attributes=attributes, schema=schema)
    )


def test_inferred_types_restrict_candidates(typed):
    assert typed.schema_.range["born in"] == ["city"]
    assert "lies in" in typed.schema_.functional
    answers = kg.complete(typed, [("person1", "citizen of", None)], k=5)
    assert answers["tail"].str.startswith("country").all()
    missing = kg.predict_missing(typed, top=300)
    assert set(missing.loc[missing["relation"] == "born in", "tail"].str[:4]) == {"city"}


def test_types_attributes_and_schema_survive_saving_and_update(typed):
    attributes = pd.DataFrame({"size": [7.0], "code": ["c"]}, ["newcomer"])
    changes = kg.KnowledgeGraph(
        [("newcomer", "born in", "city3", 0.5)],
        types={"newcomer": "person"},
        attributes=attributes,
        schema=kg.Schema(symmetric=["knows"]),
    )
    later = kg.update(pickle.loads(pickle.dumps(typed)), changes)
    loaded = pickle.loads(pickle.dumps(later))
    metadata, triples = loaded.graph_.metadata, [("newcomer", "citizen of", "country3")]
    assert metadata.types.set_index("entity")["type"][["newcomer", "city1"]].tolist() == [
        "person",
        "city",
    ]
    assert metadata.attributes.loc["newcomer", ["size", "code"]].tolist() == [7, "c"]
    assert metadata.attributes.loc["city1", "founded"] == pd.Timestamp("2001-02-03")
    assert metadata.weights.tolist() == [0.5]
    assert metadata.declared_schema == kg.Schema(symmetric=["knows"], functional=["lies in"])
    assert np.array_equal(loaded.predict_proba(triples), later.predict_proba(triples))


@pytest.mark.parametrize("source", ["types", "attributes"])
def test_types_and_attributes_answer_for_entities_without_facts(source):
    groups = pd.Series(np.arange(120) % 3, [f"item{index}" for index in range(120)])
    data = groups.map("abc".__getitem__) if source == "types" else groups.to_frame("value") * 1.5
    facts = [(item, "in", f"group{group}") for item, group in groups.items()]
    model = quick(max_epochs="auto").fit(kg.KnowledgeGraph(facts[12:], **{source: data}))
    best = kg.complete(model, [(item, "in", None) for item, *_ in facts[:12]], k=1)
    assert triples_of(best) == facts[:12]


@pytest.mark.parametrize("loss", ["softmax", "sampled"])
def test_a_heavier_row_counts_for_more(loss):
    rows = [(f"a{index}", "r", tail) for index in range(20) for tail in ("x", "y")]
    for heavy, light in ("xy", "yx"):
        weights = [10 if tail == heavy else 1 for *_, tail in rows]
        model = quick(max_epochs=30, loss=loss).fit(rows, sample_weight=weights)
        scores = model.decision_function([("a0", "r", heavy), ("a0", "r", light)])
        assert scores[0] > scores[1]


def test_a_row_of_weight_zero_is_neither_a_fact_nor_false():
    rows = [(*triple, 1.0) for triple in random_triples()]
    rows[0] = (*rows[0][:3], 0.0)
    model = quick().fit(
        kg.KnowledgeGraph(pd.DataFrame(rows, columns=["head", "relation", "tail", "weight"]))
    )
    assert 0 < model.predict_proba([rows[0][:3]])[0, 1] < 1


def test_evaluate_ranks_among_candidates_with_an_interval(typed):
    test = [(f"person{index}", "born in", f"city{index}") for index in range(30)]
    test = [triple for triple in test if typed.predict_proba([triple])[0, 1] < 1]
    cities = [f"city{index}" for index in range(40)]
    result = kg.evaluate(typed.estimator_, test, candidates=cities[:30])
    answers = kg.complete(
        typed.estimator_, [(head, "born in", None) for head, *_ in test], 40, cities[:30]
    )
    expected = answers.merge(pd.DataFrame(test, columns=["head", "relation", "tail"]))["rank"]
    assert result.ranks["rank"].tolist() == expected.tolist()
    assert result.n_triples == len(test)
    assert result.mrr_interval[0] < result.mrr < result.mrr_interval[1]
    with pytest.warns(UserWarning, match="fitted on 5 of the 5 test triples"):
        kg.evaluate(typed, kg.split_graph(citizens(400, 40, 10), 60, random_state=0)[0][:5])


@given(st.floats(0.05, 0.95), st.integers(2, 200))
def test_an_interval_covers_the_mean(probability, size):
    samples = np.random.default_rng(size).random((200, size)) < probability
    bounds = np.array([compute_interval(sample.astype(float)) for sample in samples])
    assert ((bounds[:, 0] <= probability) & (probability <= bounds[:, 1])).mean() > 0.88


def test_suggestions_come_with_the_reasons_of_explain(typed):
    row = kg.predict_missing(typed, top=3, reasons=True).iloc[0]
    assert row["reason"].split(" | ")[0] in kg.explain(typed, tuple(row.iloc[:3])).text


def test_name_matching_is_reported_as_the_baseline_to_beat():
    words = ["".join(letters) for letters in itertools.product("bcdfgh", "aeiou", "klmnpr")]
    facts = [(f"item{index}", "made of", words[index % 150]) for index in range(600)]
    facts += [(f"item{index}", "near", f"item{(index * 7 + 1) % 600}") for index in range(600)]
    texts = {head: f"A thing of {tail}." for head, _, tail in facts[:600]}
    report = quick(max_epochs=1).fit(kg.KnowledgeGraph(facts, texts)).validation_report_
    assert report.loc["made of", "name_matching_mrr"] == 1
    assert report.loc["near", "name_matching_mrr"] < 0.1
    assert not report.loc["made of", "beats_baselines"]
