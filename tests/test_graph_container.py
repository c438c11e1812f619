import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

import kgcomplete as kg
from kgcomplete.graph import Vocabulary

TRIPLES = [("b", "r", "a"), ("a", "s", "c"), ("c", "r", "a"), ("c", "s", "b")]
texts = st.text("ab\0é", min_size=1, max_size=3)


@given(st.sampled_from([texts, st.integers(), st.sampled_from([7, "7", "007", "NA"])]), st.data())
def test_ids_stay_as_typed_and_tables_ignore_the_order_of_rows(ids, data):
    rows = data.draw(st.lists(st.tuples(ids, ids, ids), min_size=1))
    graph = kg.KnowledgeGraph(rows)
    assert list(graph) == rows
    expected = {end for row in rows for end in row[::2]}
    assert len(graph.entities) == len(expected)
    if len(set(map(type, expected))) == 1:
        assert list(graph.entities.index) == sorted(expected)
    assert graph.entities.equals(kg.KnowledgeGraph(rows[::-1]).entities)


FRAME = pd.DataFrame(TRIPLES, columns=["subject", "predicate", "object"])


@pytest.mark.parametrize(
    "triples",
    [
        np.array(TRIPLES),
        iter(TRIPLES),
        pd.DataFrame(TRIPLES),
        FRAME.set_axis(["drug", "effect", "disease"], axis=1),
        FRAME.iloc[:, ::-1].assign(source="a book", year=1),
        FRAME.astype(pd.CategoricalDtype([*"abcrs", "unused"])),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).cast(pl.Categorical).lazy(),
    ],
)
def test_arrays_and_frames(triples):
    graph = kg.KnowledgeGraph(triples)
    assert (list(graph), list(graph.entities.index)) == (TRIPLES, ["a", "b", "c"])


def test_given_columns_and_a_frame_of_descriptions():
    frame = pl.DataFrame({"x": ["a"], "y": ["b"], "z": ["r"]})
    entities = pl.DataFrame({"id": ["a", "c"], "name": ["A", None], "text": ["One.", "Two."]})
    graph = kg.KnowledgeGraph(frame, entities, columns=["x", "z", "y"])
    assert list(graph) == [("a", "r", "b")]
    assert graph.entities.to_numpy().tolist() == [["A", "One."], ["b", ""], ["c", "Two."]]
    assert kg.KnowledgeGraph(graph.triples, graph.entities).entities.equals(graph.entities)


def test_networkx_graphs():
    network = nx.MultiDiGraph()
    network.add_edge("a", "b", key="r")
    network.add_edge("a", "b", type="s")
    network.add_node("alone", label="Alone", description="No edges.")
    graph = kg.KnowledgeGraph(network)
    assert list(graph) == [("a", "r", "b"), ("a", "s", "b")]
    assert graph.entities.loc["alone"].tolist() == ["Alone", "No edges."]
    undirected = nx.Graph([((0, 0), (0, 1), {"kind": "r"})])
    graph = kg.KnowledgeGraph(undirected, columns={"relation": "kind"})
    assert list(graph) == [((0, 0), "r", (0, 1)), ((0, 1), "r", (0, 0))]
    with pytest.warns(UserWarning, match="columns={'relation': 'kind'}"):
        assert kg.KnowledgeGraph(undirected).ignored_columns == ["edges: kind"]
    network.add_edge("a", "c")
    with pytest.raises(ValueError, match="from 'a' to 'c' has no relation"):
        kg.KnowledgeGraph(network)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([[]], "empty"),
        ([[("a", "b")]], "shape"),
        ([("a", "r", "b")], "not a triple"),
        ([[*TRIPLES, ("a", "r")]], "Row 4 has 2 values"),
        ([[*TRIPLES, ("a", "r", None)]], "Row 4 has a missing value in place of its tail"),
        ([[("a", "", "b")]], "in place of its relation"),
        ([[("a", "r", ["b"])]], "text or a number"),
        ([[("a", "r", "b", "maybe")]], "True or False"),
        ([pd.DataFrame({"source": [1], "target": [2], "year": [3]})], "no column for the rel"),
        ([TRIPLES, pd.Series(["x", "y"], ["a", "a"])], "more than once"),
        ([TRIPLES, None, None, {"a": [1.0]}], "no vector for 2 entities"),
        (["triples.tsv"], "use read_graph"),
    ],
)
def test_bad_input_names_the_cause(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        kg.KnowledgeGraph(*arguments)


def test_slices_share_tables_and_carry_labels_and_features():
    rows = [(*row, index % 2 == 0) for index, row in enumerate(TRIPLES)]
    graph = kg.KnowledgeGraph(rows, features={"c": [3.0], "a": [1.0], "b": [2.0]})
    train, test, y_train, _ = train_test_split(graph, graph.labels, test_size=1, random_state=0)
    assert sorted([*train, *test]) == sorted(rows)
    assert (train.shape, train.labels.tolist()) == ((3, 3), y_train.tolist())
    assert train.entities is graph.entities
    assert test.features["vectors"].tolist() == [[1], [2], [3]]
    assert list(graph[-1]) == rows[-1:]
    assert list(pickle.loads(pickle.dumps(graph[1:3]))) == rows[1:3]


def test_text_is_the_description_then_the_name_then_the_id():
    graph = kg.KnowledgeGraph(TRIPLES, {"a": "A drug.", "b": None}, {"a": "Aspirin", "b": "Bee"})
    assert graph.texts(np.arange(3)).tolist() == ["Aspirin: A drug.", "Bee", "c"]
    assert graph.with_feature("text", lambda rows: rows * 2).texts(np.array([2])).tolist() == [4]
    assert "text" not in graph.features


def test_a_vocabulary_prefers_ids_and_explains_its_refusals():
    names = ["Paris", "Paris", "Q1", "London"]
    state = Vocabulary(
        "entity", ["Q1", "Q2", "Q3", 4], names, ["France", "Texas", "", ""]
    ).to_state()
    vocabulary = Vocabulary(**state)
    assert vocabulary.resolve(["Q1", "London", 4]).tolist() == [0, 3, 3]
    assert vocabulary.find(["Q2", "London"]).tolist() == [1, -1]
    with pytest.raises(ValueError, match="'Q1' France; 'Q2' Texas"):
        vocabulary.resolve(["Paris"])
    with pytest.raises(ValueError, match=r"Unknown entity 'Londn'.*'London'"):
        vocabulary.resolve(["Q1", "Londn"])
