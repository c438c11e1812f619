"""Reasons for and against a triple, checked against the graph's own rows."""

import re
from collections import Counter
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg
from kgcomplete.evidence import Context, Evidence
from kgcomplete.graph import FactIndex
from kgcomplete.inference import generate_explanations, summarise_reasons

KINDS = ["sycamore", "magnolia", "eucalyptus", "hornbeam", "juniper", "mulberry"]
SCHEMAS = [
    kg.Schema(),
    kg.Schema(transitive=["r0"], acyclic=["r0"], symmetric=["r1"], functional=["r1", "r2"]),
    kg.Schema(acyclic=["r0"], inverse={"r0": "r1"}, range={"r2": "even"}, deprecated=["e3"]),
    kg.Schema(transitive=["r0"], symmetric=["r0"], inverse={"r1": "r2"}, domain={"r1": "odd"}),
]


def fit_model(graph):
    return quick(max_epochs=1, embedding_dim=8).fit(graph)


def resolve_triples(model, triples):
    return model.graph_.resolve(kg.KnowledgeGraph(triples))


def explain_triples(model, triples, limit=100):
    return list(generate_explanations(model, resolve_triples(model, triples), limit))


def get_objection(model, triple, kind):
    objections = kg.explain(model, triple).objections
    return objections[objections["kind"] == kind].iloc[0]


def fit_ridge(graph):
    parameters = {"alpha": 1, "text_weight": 0.5, "degree_exponent": 0.25}
    return kg.RidgeCompleter(**parameters, random_state=0, verbose=0).fit(graph)


@pytest.mark.parametrize(
    ("schema", "fit"), [*zip(SCHEMAS, [fit_model, fit_ridge] * 2, strict=True)]
)
@settings(max_examples=2)
@given(st.integers(0, 10_000))
def test_every_cited_fact_is_in_the_graph_and_is_not_the_triple(schema, fit, seed):
    facts, random = random_triples(12, 3, 45, seed), np.random.default_rng(seed)
    entities = sorted({entity for fact in facts for entity in fact[::2]})
    types = {entity: ("even", "odd")[int(entity[1:]) % 2] for entity in entities}
    descriptions = {entity: f"It is near {random.choice(entities)}." for entity in entities}
    model = fit(kg.KnowledgeGraph(facts, descriptions, types=types, schema=schema))
    triples = sorted({*facts[::3], *product(entities[:4], ["r0", "r1", "r2"], entities[:4])})
    cited_count = 0
    for explanation in explain_triples(model, triples):
        for row in [*explanation.table.itertuples(), *explanation.objections.itertuples()]:
            assert set(row.facts) <= set(facts) - {explanation.triple}
            assert all("{} –[{}]→ {}".format(*fact) in row.reason for fact in row.facts)
            assert 0 < row.strength <= 1
            is_computed = row.similar is not None and row.source != "a fact in common"
            assert row.reason.startswith("Computed: " if is_computed else "Stated: ")
            assert row.similar is None or f"have {row.source}" in row.reason
            cited_count += len(row.facts)
        if explanation.status == "entailed":
            assert explanation.table["kind"].iloc[0] == "schema"
        if explanation.status == "inconsistent":
            assert explanation.objections["reason"].iloc[0].endswith("(declared)")
    assert cited_count > len(triples)


@settings(max_examples=4)
@given(st.integers(0, 10_000))
def test_a_rule_is_cited_by_its_most_specific_path_with_the_path_count(seed):
    facts = random_triples(14, 2, 110, seed)
    edges = {(h, (r, "→"), t) for h, r, t in facts} | {(t, (r, "←"), h) for h, r, t in facts}
    degrees, counts = Counter(edge[0] for edge in edges), []
    for explanation in explain_triples(fit_model(facts), facts[::8]):
        head, _, tail = explanation.triple
        for row in explanation.table.query("kind == 'paths'").itertuples():
            (h1, r1, t1), (_, r2, t2) = row.facts
            first, second = (r1, "→" if h1 == head else "←"), (r2, "→" if t2 == tail else "←")
            inner = [
                entity
                for entity in degrees.keys() - {head, tail}
                if {(head, first, entity), (entity, second, tail)} <= edges
            ]
            assert degrees[t1 if h1 == head else h1] == min(degrees[entity] for entity in inner)
            assert (f"1 of {len(inner)} such paths" in row.reason) == (len(inner) > 1)
            counts.append(len(inner))
    assert max(counts) > 1


@settings(max_examples=4)
@given(st.integers(0, 10_000))
def test_a_hierarchy_cites_the_shortest_path_that_entails_or_closes_a_cycle(seed):
    pairs = {(h, t) for h, _, t in random_triples(9, 1, 30, seed) if h < t}
    schema, network = kg.Schema(transitive=["is_a"], acyclic=["is_a"]), nx.DiGraph(sorted(pairs))
    model = fit_model(kg.KnowledgeGraph([(h, "is_a", t) for h, t in pairs], schema=schema))
    triples = [(h, "is_a", t) for h, t in product(network, repeat=2) if h != t]
    for explanation in explain_triples(model, triples, limit=1):
        head, _, tail = explanation.triple
        for table, ends, is_expected in [
            (explanation.table, (head, tail), (head, tail) not in pairs),
            (explanation.objections, (tail, head), True),
        ]:
            cited = table.loc[table["kind"] == "schema", "facts"].tolist()
            assert len(cited) == (is_expected and nx.has_path(network, *ends))
            for facts in cited:
                nodes = [facts[0][0], *(fact[2] for fact in facts)]
                assert nodes in nx.all_shortest_paths(network, *ends)


def test_a_ridge_completer_cites_its_regression_and_has_no_embeddings():
    facts = [(f"drug{i}", "binds", f"gene{i // 2}_{j}") for i in range(8) for j in range(3)]
    model = fit_ridge([*facts, ("drug1", "treats", "gout")])
    triple = ("drug0", "treats", "gout")
    (row,) = kg.explain(model, triple).table.query("kind == 'regression'").itertuples()
    assert (row.basis, row.measure, row.similar) == ("computed", "weight", ("drug0", "drug1"))
    assert row.facts == [("drug1", "treats", "gout")]
    assert row.strength == model.scorer.cite(resolve_triples(model, [triple])[0])[0].strength
    for function in (kg.entity_embeddings, kg.relation_embeddings):
        with pytest.raises(TypeError, match="no embeddings: it consists of RidgeCompleter"):
            function(model)
    with pytest.raises(TypeError, match="no learning curve"):
        kg.LearningCurveDisplay.from_estimator(model)


def test_a_weak_specific_path_precedes_stronger_analogies():
    facts = []
    for group in range(12):
        drugs, disease = [f"drug{group}_{index}" for index in range(5)], f"disease{group}"
        facts += [(drug, "treats", disease) for drug in drugs[group == 0 :]]
        for relation in ("resembles", "interacts with", "is sold with"):
            facts += [(a, relation, b) for a, b in product(drugs, repeat=2) if a < b]
        facts += [(drug, "binds", f"gene{group}") for drug in drugs]
        facts += [(disease, "associates", f"gene{(group + step) % 12}") for step in range(10)]
    model, triple = fit_model(facts), ("drug0_0", "treats", "disease0")
    table = kg.explain(model, triple, limit=30).table
    path = [("drug0_0", "binds", "gene0"), ("disease0", "associates", "gene0")]
    assert table["facts"][0] == path
    assert (table["strength"] > 3 * table["strength"][0]).sum() >= 3
    (line,) = summarise_reasons(model, resolve_triples(model, [triple]))
    assert "drug0_0 –[binds]→ gene0; disease0 –[associates]→ gene0" in line


@pytest.mark.parametrize("direction", [1, -1], ids=["to the parent", "to the child"])
def test_an_ancestor_is_no_alternative_to_a_parent(direction):
    links = [(f"{word} {kind}", kind) for word in ("red", "tall", "old") for kind in KINDS]
    links += [(kind, "plant") for kind in KINDS]
    facts = [(child, "link", parent)[::direction] for child, parent in links]
    model = fit_model(kg.KnowledgeGraph(facts, schema=kg.Schema(acyclic=["link"])))
    for explanation in explain_triples(model, facts):
        assert not any("speaks for plant" in text for text in explanation.objections["reason"])


@settings(max_examples=3)
@given(st.integers(2, 6), st.integers(1, 3))
def test_cardinality_counts_equal_those_of_the_other_heads(exception_count, size):
    sizes = [size + 1] * exception_count + [size] * 120 + [size - 1] * 5
    facts = [(f"h{i}", "r", f"t{i}_{j}") for i, count in enumerate(sizes) for j in range(count)]
    model = fit_model(facts)
    for head, tail in ((0, "t0_0"), (20, "t21_0")):  # a known fact, and a new one
        others = np.delete(sizes, head)
        expected = f"only {(others > size).sum()} of the {(others >= size).sum()} other"
        assert expected in kg.explain(model, (f"h{head}", "r", tail)).text


FACTS = list(citizens(200, 40, 20))
CITIES = {head: tail for head, relation, tail in FACTS if relation == "born in"}
COUNTRIES = {head: tail for head, relation, tail in FACTS if relation == "citizen of"}
SECOND_ANSWER, WRONG_ANSWER = (
    (person, "citizen of", f"country{(int(COUNTRIES[person][7:]) + 1) % 20}")
    for person in ("person10", "person11")
)
WRONG_ROLE = ("city3", "knows", "person12")
FACTS.remove(("person11", "citizen of", COUNTRIES["person11"]))
for number in range(20, 140):
    FACTS.append((f"person{number}", "lives on", f"island{number % 2}"))
    FACTS.append((f"person{number}", "speaks", f"language{number % 2}"))
EXCLUDED = ("person20", "speaks", "language1")
ERRORS = [SECOND_ANSWER, WRONG_ANSWER, WRONG_ROLE, EXCLUDED]
REJECTED = [(f"person{number}", "speaks", "city0") for number in range(150, 154)]


@pytest.fixture(scope="module", params=["absent", "known"])
def model(request):
    """An error has the same objections whether or not it is among the facts."""
    facts = FACTS + ERRORS * (request.param == "known")
    rows = [(*row, True) for row in facts] + [(*row, False) for row in REJECTED]
    return fit_model(kg.KnowledgeGraph(rows))


def test_a_second_answer_is_objected_to(model):
    objection = kg.explain(model, SECOND_ANSWER).objections.iloc[0]
    assert objection["facts"] == [("person10", "citizen of", COUNTRIES["person10"])]


def test_a_better_supported_answer_is_cited(model):
    objection, city = get_objection(model, WRONG_ANSWER, "alternative"), CITIES["person11"]
    path = [("person11", "born in", city), (city, "lies in", COUNTRIES["person11"])]
    assert objection["facts"] == path
    assert f"more speaks for {COUNTRIES['person11']}:" in objection["reason"]


def test_an_entity_in_an_unusual_role_is_objected_to(model):
    objection = get_objection(model, WRONG_ROLE, "role")
    assert objection["facts"] == [("city3", "lies in", "country3")]
    expected = "none of the 39 other entities that are a head of [lies in] are a head of [knows]"
    assert expected in objection["reason"]


def test_facts_that_never_occur_together_are_objected_to(model):
    objections = kg.explain(model, EXCLUDED).objections
    expected = (
        "Stated: person20 –[lives on]→ island0; none of the 59 other entities X with "
        "X –[lives on]→ island0 have X –[speaks]→ language1, where chance would give 30"
    )
    assert expected in objections["reason"].tolist()


def test_rejections_of_the_same_answer_are_counted_without_the_triple(model):
    for triple, count in ((("person160", "speaks", "city0"), 4), (REJECTED[0], 3)):
        reason = get_objection(model, triple, "rejections")["reason"]
        assert f"X –[speaks]→ city0 is labelled false for {count} other entities" in reason


def test_a_line_against_has_the_objections_and_correct_facts_have_none(model):
    correct = [fact for fact in FACTS if fact[1] == "citizen of"][20:60]
    rows = resolve_triples(model, ERRORS + correct)
    lines = summarise_reasons(model, rows, against=True)
    for triple, line in zip(ERRORS, lines, strict=False):
        assert line.split(" | ") == kg.explain(model, triple, 3).objections["reason"].tolist()
    assert all(line.startswith("No objection was found.") for line in lines[len(ERRORS) :])
    assert re.search(r" \| Against it\. Stated: ", summarise_reasons(model, rows[:1])[0])
    assert summarise_reasons(model, rows[:0]) == []


def test_a_similarity_names_its_source_unless_all_answers_have_it():
    facts = FactIndex(np.array([(index, 0, 20 + index) for index in range(20)]), 41, 1)
    distinct = np.random.default_rng(0).normal(size=(41, 32))
    distinct[40] = distinct[20]
    vectors = {"types": np.repeat(np.eye(2), [20, 21], axis=0), "text": distinct}
    context = Context(facts, np.full(41, ""), np.full(41, ""), vectors)
    (citation,) = Evidence(context, ["similarity_types", "similarity_text"]).cite((0, 0, 40))
    assert (citation.similar, citation.source) == ((40, 20), "similarity_text")
