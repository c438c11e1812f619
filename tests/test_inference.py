import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg

FALSE = [("person5", "citizen of", f"country{number}") for number in range(30)]


def rows_of(table):
    return list(table[["head", "relation", "tail"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def splits():
    return kg.split_graph(citizens(), 0.1, random_state=0)


@pytest.fixture(scope="module", params=["first stage", "re-ranked"])
def model(request, splits):
    graph = splits[0]
    false = [(*row, False) for row in FALSE if row not in set(graph) | set(splits[1])]
    labelled = kg.KnowledgeGraph(
        [(*row, True) for row in graph] + false, names=graph.entities["name"]
    )
    model = quick(max_epochs=6)
    if request.param == "re-ranked":
        model = kg.EvidenceReranker(model, shortlist_size=32)
    return model.fit(labelled)


def test_a_triple_has_one_probability(model):
    queries = [
        ("person3", "citizen of", None),
        (None, "born in", "city4"),
        ("person3", None, "city9"),
    ]
    for table in (kg.complete(model, queries, k=60), kg.predict_missing(model, top=40)):
        rows = rows_of(table)
        alone = [model.predict_proba([row])[0, 1] for row in rows[:8]]
        assert table["probability"].to_numpy() == pytest.approx(
            model.predict_proba(rows)[:, 1], rel=1e-3
        )
        assert table["probability"][:8].tolist() == pytest.approx(alone, rel=1e-3)
        assert kg.explain(model, rows[0]).probability == pytest.approx(alone[0], rel=1e-3)


def test_evaluate_ranks_as_complete_does(model, splits):
    test = set(splits[1])
    result = kg.evaluate(model, splits[1])
    ranks = result.ranks
    queries = [
        (h, r, None) if side == "tail" else (None, r, t)
        for (h, r, t), side in zip(rows_of(ranks), ranks["side"], strict=True)
    ]
    answers = kg.complete(model, queries, k=1000)
    expected = [
        [other for other in rows_of(found) if other == row or other not in test].index(row) + 1
        for (_, found), row in zip(answers.groupby("query"), rows_of(ranks), strict=True)
    ]
    assert ranks["rank"].tolist() == expected
    assert 0.3 < result.shortlist_recall < 1


def test_complete_gives_a_tidy_table_of_new_answers(model, splits):
    queries = [(None, "citizen of", "country3"), ("person3", None, "city9"), ("Ada", "knows", None)]
    table = kg.complete(model, queries, k=3)
    assert table.columns.tolist()[:6] == [
        "query",
        "head",
        "relation",
        "tail",
        "rank",
        "probability",
    ]
    assert table["query"].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert table["rank"].tolist() == [1, 2, 3] * 3
    assert table.iloc[-1][["head", "head_name"]].tolist() == ["person2", "Ada"]
    assert (table.groupby("query")["probability"].diff().dropna() <= 1e-6).all()
    assert not set(rows_of(table)) & set(splits[0])
    assert kg.complete(model, []).columns.equals(table.columns)


def test_complete_keeps_to_its_candidates(model):
    cities = ["city1", "city2", "city3"]
    assert (
        sorted(kg.complete(model, [("country1", "knows", None)], candidates=cities)["tail"])
        == cities
    )
    only = kg.complete(model, [("city1", None, "city2")], candidates=["knows"])
    assert only["relation"].tolist() == ["knows"]


def test_false_rows_are_never_suggested(model, splits):
    false = set(FALSE) - set(splits[0]) - set(splits[1])
    answers = kg.complete(model, [("person5", "citizen of", None)], k=1000, include_known=True)
    missing = kg.predict_missing(model, top=5000, entities=["person5"])
    assert not false & {*rows_of(answers), *rows_of(missing)}
    assert kg.explain(model, min(false)).status == "false"


def test_a_shared_name_lists_its_choices(model):
    with pytest.raises(ValueError, match="'person0'; 'person1'"):
        kg.complete(model, [("Twin", "knows", None)])


def test_an_id_wins_over_a_name():
    graph = kg.KnowledgeGraph([("a", "r", "b"), ("b", "r", "c")], names={"a": "c", "c": "a"})
    assert set(kg.complete(quick().fit(graph), [("a", "r", None)])["head"]) == {"a"}


@pytest.mark.parametrize(
    ("queries", "cause"),
    [
        ([("person1", "knows", "person2")], "exactly one None"),
        ([(None, "knows", None)], "exactly one None"),
        ([("person1", None)], "shape"),
    ],
)
def test_a_bad_query_is_named(model, queries, cause):
    with pytest.raises(ValueError, match=cause):
        kg.complete(model, queries)


def test_missing_triples_are_new_distinct_sorted_and_often_right(model, splits):
    table = kg.predict_missing(model, top=30)
    rows = rows_of(table)
    assert len(set(rows)) == 30
    assert not set(rows) & set(splits[0])
    assert table["probability"].is_monotonic_decreasing
    assert len(set(rows) & set(splits[1])) >= 10


def test_missing_triples_can_be_narrowed(model):
    assert set(kg.predict_missing(model, 20, relations=["lies in"])["relation"]) == {"lies in"}
    assert all("person2" in row for row in rows_of(kg.predict_missing(model, 20, entities="Ada")))
    plain = kg.predict_missing(model, 50, diverse=False)
    cut = plain["probability"].iloc[25:27].mean()
    pd.testing.assert_frame_equal(
        kg.predict_missing(model, 50, min_probability=cut, diverse=False),
        plain[plain["probability"] >= cut],
    )


def test_missing_triples_among_many_entities_take_bounded_memory():
    triples = [(i, "next", (i + 1) % 15_000) for i in range(15_000)]
    model = quick(max_epochs=1, embedding_dim=4, validation_fraction=0).fit(triples)
    tracemalloc.start()
    table = kg.predict_missing(model, top=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table) == 10
    assert peak < 15_000**2 / 2  # half a byte for each pair


def test_every_cited_fact_is_in_the_graph(model, splits):
    explanations = [kg.explain(model, row) for row in [*splits[1][:40], *splits[0][:10]]]
    cited = {fact for explanation in explanations for fact in explanation.facts}
    assert len(cited) > 50
    assert cited <= set(splits[0])
    assert all(explanation.triple not in explanation.facts for explanation in explanations)


def test_an_explanation_quotes_the_sentence_that_mentions_the_answer():
    descriptions = {"e1": "A poet. She was born in Lisbon. She wrote odes."}
    graph = kg.KnowledgeGraph(random_triples(), descriptions, {"e1": "Ana", "e2": "Lisbon"})
    explanation = kg.explain(quick().fit(graph), ("Ana", "r0", "Lisbon"))
    assert "She was born in Lisbon." in explanation.table["sentence"].tolist()
    assert "the description of Ana says “She was born in Lisbon.”" in str(explanation)


def test_breakdowns_add_up(model, splits):
    result = kg.evaluate(model, splits[1])
    assert result.mrr == pytest.approx(model.score(splits[1]))
    for table in (result.by_side, result.by_relation, result.by_degree):
        assert table["n"].sum() == 2 * len(splits[1])
        assert np.average(table["mrr"], weights=table["n"]) == pytest.approx(result.mrr)
        assert np.average(table["hits@3"], weights=table["n"]) == pytest.approx(result.hits_at(3))


def test_embeddings_are_indexed_by_id(model, splits):
    embeddings = kg.entity_embeddings(model)
    assert set(embeddings.index) == set(splits[0].entities.index)
    assert np.isfinite(embeddings.to_numpy()).all()
    assert set(kg.relation_embeddings(model).index) == set(splits[0].relations.index)


def test_functions_need_a_fitted_model():
    for unfitted in (quick(), kg.make_completer(), GridSearchCV(quick(), {})):
        with pytest.raises(NotFittedError):
            kg.predict_missing(unfitted)
    with pytest.raises(TypeError, match="got str"):
        kg.predict_missing("model.joblib")


@pytest.mark.parametrize("architecture", ["extended", "paper"])
def test_relation_embeddings_are_indexed_by_id_and_are_a_copy(architecture):
    triples = random_triples(12, 3, 60)
    model = quick(max_epochs=1, embedding_dim=8, architecture=architecture).fit(triples)
    embeddings, scores = kg.relation_embeddings(model), model.decision_function(triples)
    assert embeddings.shape == (3, 8)
    assert embeddings.index.tolist() == ["r0", "r1", "r2"]
    assert not embeddings.duplicated().any()
    embeddings.iloc[:] = 0
    np.testing.assert_array_equal(model.decision_function(triples), scores)
