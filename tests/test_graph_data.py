"""Types, attributes, weights, times and the declared schema of a graph."""

import datetime
import json
import pickle
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import kgcomplete as kg
from kgcomplete.graph import parse_values, pivot_literals

pytestmark = pytest.mark.filterwarnings("error")

TRIPLES = [("a", "r", "b"), ("b", "r", "c"), ("c", "s", "a")]
FRAME = pd.DataFrame(TRIPLES, columns=["head", "relation", "tail"])
DAY = datetime.datetime(2020, 4, 3)


def list_values(column):
    return column.astype(object).where(column.notna(), None).tolist()


def build_full_graph():
    return kg.KnowledgeGraph(
        FRAME.assign(label=[1, 1, 0], confidence=[0.5, 0, None], time=[DAY, None, DAY], note="x"),
        types={"a": ["T", "U"], "b": "T", "c": None},
        attributes=pd.DataFrame({"mass": [1, 2], "colour": ["red", None]}, ["c", "a"]),
        schema=kg.Schema(transitive=["r"], domain={"r": "T"}, deprecated=["c"]),
        ignored_columns=["nodes.csv: notes"],
    )


def test_fields_are_read_back():
    graph = build_full_graph()
    assert graph.weights.tolist() == [0.5, 0, 1]
    assert graph.times.tolist() == [DAY, None, DAY]
    assert graph.truth().tolist() == [True, True, False]
    assert graph.is_fact().tolist() == [True, False, False]
    assert graph.is_fact([0, 1, 1]).tolist() == [False, False, True]
    assert graph.types.to_numpy().tolist() == [["a", "T"], ["a", "U"], ["b", "T"]]
    assert list_values(graph.attributes["mass"]) == [2, None, 1]
    assert graph.attributes["colour"].dtype == "category"
    assert graph.ignored_columns == ["nodes.csv: notes", "triples: note"]
    assert next(iter(graph)) == ("a", "r", "b", True)
    assert kg.KnowledgeGraph(graph.triples).triples.equals(graph.triples)


@pytest.mark.parametrize(
    "derive",
    [
        lambda graph: graph[1:],
        lambda graph: graph.with_feature("x", np.zeros(3))[[1, 2]],
        lambda graph: pickle.loads(pickle.dumps(graph[1:])),
    ],
)
def test_fields_survive(derive):
    graph = build_full_graph()
    derived = derive(graph)
    assert derived.triples.equals(graph.triples[1:].reset_index(drop=True))
    assert derived.types.equals(graph.types)
    assert derived.attributes.equals(graph.attributes)
    assert (derived.schema, derived.ignored_columns) == (graph.schema, graph.ignored_columns)


def test_a_graph_pickled_without_the_fields_gets_empty_ones():
    graph = kg.KnowledgeGraph(TRIPLES)
    released = ["codes", "labels", "entities", "relations", "features", "introduces_entities"]
    graph.__dict__ = {name: getattr(graph, name) for name in released}
    loaded = pickle.loads(pickle.dumps(graph))
    assert vars(loaded).keys() == vars(kg.KnowledgeGraph(TRIPLES)).keys()
    assert list(loaded[loaded.is_fact()]) == TRIPLES
    assert (loaded.attributes.shape, len(loaded.types), loaded.schema) == ((3, 0), 0, kg.Schema())


def test_other_ids_reach_every_table():
    graph = build_full_graph().with_ids([1, 2, 3], ["R", "S"])
    assert graph.types["entity"].tolist() == [1, 1, 2]
    assert graph.attributes.loc[3, "mass"] == 1
    assert graph.schema == kg.Schema(transitive=["R"], domain={"R": "T"}, deprecated=[3])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((True,), {"label": True}),
        ((0,), {"label": False}),
        ((1.0,), {"weight": 1.0}),
        ((0.25,), {"weight": 0.25}),
        ((DAY.date(),), {"time": DAY}),
        (("2020-04-03T02:00:00+02:00",), {"time": DAY}),
        ((np.datetime64(DAY), 2.5, False), {"label": False, "weight": 2.5, "time": DAY}),
    ],
)
def test_values_after_the_tail_are_told_apart_by_type(values, expected):
    graph = kg.KnowledgeGraph([("a", "r", "b", *values)])
    assert graph.triples.iloc[0, 3:].to_dict() == expected


def test_unclear_columns_are_refused_or_reported():
    with pytest.raises(ValueError, match="Column 3 has") as error:
        kg.KnowledgeGraph([("a", "r", "b", 7)])
    columns = {"head": 0, "relation": 1, "tail": 2, "weight": 3}
    assert f"columns={columns}" in str(error.value)
    assert kg.KnowledgeGraph([("a", "r", "b", 7)], columns=columns).weights.tolist() == [7]
    with pytest.warns(UserWarning, match="read as weights"):
        assert kg.KnowledgeGraph([("a", "r", "b", 0.0)]).labels is None
    with pytest.warns(UserWarning, match="'confidence' is not a weight"):
        graph = kg.KnowledgeGraph(FRAME.assign(confidence="high"))
    assert (graph.weights, graph.ignored_columns) == (None, ["triples: confidence"])
    with pytest.raises(ValueError, match="row 1 has -1"):
        kg.KnowledgeGraph(FRAME.assign(weight=[1, -1, 1]))


@pytest.mark.parametrize(
    ("value", "expected"),
    [(2020, datetime.datetime(2020, 1, 1)), (1585872000, DAY), (1585872000000, DAY)],
)
def test_numeric_times_are_years_or_unix_times(value, expected):
    graph = kg.KnowledgeGraph(FRAME.assign(time=[value, None, value]))
    assert graph.times.tolist() == [expected, None, expected]


def test_frames_with_other_headers():
    frame = FRAME.set_axis(["drug", "effect", "disease"], axis=1)
    assert kg.KnowledgeGraph(frame.assign(score=0.5)).weights.tolist() == [0.5] * 3
    assert kg.KnowledgeGraph(frame.assign(weight=2, time=DAY)).weights.tolist() == [2] * 3
    edges = kg.KnowledgeGraph(pl.DataFrame({"source": [1], "target": [2], "weight": [3]}))
    assert edges.triples.to_numpy().tolist() == [[1, "related_to", 2, 3]]


def test_relations_of_decimals_or_dates_are_attributes():
    values = [("a", "mass", 2), ("d", "mass", 2.5), ("a", "made", DAY.date())]
    graph = kg.KnowledgeGraph([*values, *TRIPLES, ("a", "code", 7.0)])
    assert list(graph) == [*TRIPLES, ("a", "code", 7.0)]
    assert graph.literals.to_numpy().tolist() == list(map(list, values))
    assert graph.attributes.loc["a"].to_dict() == {"made": DAY, "mass": 2}
    assert graph.attributes.loc["d", "mass"] == 2.5
    assert len(kg.KnowledgeGraph([(1.5, "next", 2.5), (2.5, "next", 3.5)])) == 2
    with pytest.warns(UserWarning, match="1 attribute values are false"):
        graph = kg.KnowledgeGraph([("a", "mass", 2.5, True), ("a", "mass", 9.5, False)])
    assert graph.attributes["mass"].tolist() == [2.5]


def test_a_pipeline_learns_from_a_list_with_attributes_but_does_not_score_it():
    rows = [("a", "mass", 1.5), *TRIPLES]
    model = kg.make_completer(random_state=0).set_params(embed="passthrough")
    with warnings.catch_warnings(action="ignore"):
        assert model.fit(rows).predict_proba(TRIPLES).shape == (3, 2)
        with pytest.raises(ValueError, match="read as attributes"):
            model.predict_proba(rows)


def test_text_that_spells_decimals_stays_an_id_with_a_warning():
    rows = [(f"mill {index}", "diameter", f"{index}.5") for index in range(10)]
    with pytest.warns(UserWarning, match=r"tails of \['diameter'\] look like decimals"):
        assert list(kg.KnowledgeGraph(rows)) == rows
    assert list(kg.KnowledgeGraph(rows, names={"0.5": "A code with a name"})) == rows


def test_node_tables_and_networks_give_types_and_attributes():
    nodes = pl.DataFrame({"id": ["a", "b"], "name": ["A", "B"], "type": ["T", "U"], "mass": [1, 2]})
    network = nx.Graph([("a", "b", {"weight": 0.5, "timestamp": DAY})])
    network.add_node("a", type="T", mass=1, position=(0, 1))
    network.add_node("b", type=["U"], mass=2)
    undirected = kg.KnowledgeGraph(network)
    by_parameter = kg.KnowledgeGraph(
        [("a", "r", "b")], types=nodes["id", "type"], attributes=nodes["id", "mass"]
    )
    for graph in (undirected, by_parameter, kg.KnowledgeGraph([("a", "r", "b")], nodes)):
        assert graph.types.to_numpy().tolist() == [["a", "T"], ["b", "U"]]
        assert graph.attributes.to_dict() == {"mass": {"a": 1, "b": 2}}
    assert undirected.triples.to_numpy().tolist() == [
        ["a", "related_to", "b", 0.5, DAY],
        ["b", "related_to", "a", 0.5, DAY],
    ]
    assert undirected.schema == kg.Schema(symmetric=["related_to"])
    assert undirected.ignored_columns == ["nodes: position"]


def test_an_integer_index_of_attributes_holds_ids_unless_a_column_does():
    frame = pd.DataFrame({"code": [5, 6, 7]}, [2, 4, 1])
    assert kg.KnowledgeGraph([(1, "r", 2)], attributes=frame).attributes.loc[1, "code"] == 7
    graph = kg.KnowledgeGraph(TRIPLES, attributes=frame.assign(id=[*"cba"]))
    assert graph.attributes["code"].tolist() == [7, 6, 5]


def test_ids_that_do_not_match_are_kept_and_reported():
    assert "new" in kg.KnowledgeGraph(TRIPLES, types={"a": "T", "new": "T"}).entities.index
    with pytest.warns(UserWarning, match="None of the ids of types"):
        kg.KnowledgeGraph(TRIPLES, types={"A": "T"})
    with pytest.warns(UserWarning, match=r"relations that the graph lacks: \['R'\]"):
        assert kg.KnowledgeGraph(TRIPLES, schema=kg.Schema(acyclic="R")).schema.acyclic == ["R"]
    with pytest.warns(UserWarning, match=r"types that no entity has: \['t'\]"):
        kg.KnowledgeGraph(TRIPLES, types={"a": "T"}, schema=kg.Schema(range={"r": "t"}))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"types": ["T"]}, "types must map"),
        ({"types": pd.DataFrame({"x": ["a"], "y": ["T"]})}, "'entity' and 'type'"),
        ({"attributes": pd.DataFrame({"mass": [1, 2, 3]})}, "Index it by entity id"),
        ({"attributes": pd.DataFrame({"mass": [1, 2]}, ["a", "a"])}, "more than once"),
        ({"attributes": {"a": {"mass": np.inf}}}, "infinite for the entity 'a'"),
        ({"attributes": {"a": {"mass": 1}, "b": {"mass": "x"}}}, "only numbers"),
        ({"schema": {"acyclic": ["r"]}}, "must be a kgcomplete.Schema"),
    ],
)
def test_bad_entity_data_names_the_cause(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        kg.KnowledgeGraph(TRIPLES, **arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"symmetric": ["r"], "acyclic": ["r"]}, "both symmetric and acyclic"),
        ({"transitive": True}, "list of ids"),
        ({"transitive": [["r"]]}, "not text or a number"),
        ({"inverse": [("r", "s")]}, "must be a dict"),
        ({"inverse": {"r": ["s", "t"]}}, "several inverses"),
        ({"domain": {"r": []}}, "gives none"),
    ],
)
def test_a_bad_schema_names_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kg.Schema(**arguments)


def test_schemas_merge_and_are_saved_as_builtins():
    first = kg.Schema(functional=np.array([2, 1]), inverse={"r": "s"}, domain={"r": "T"})
    merged = first | kg.Schema(inverse={"r": "t", "s": "r", "u": "u"}, domain={"r": "U"})
    assert merged == kg.Schema(
        symmetric=["u"], functional=[1, 2], inverse={"s": "r", "t": "r"}, domain={"r": ["U", "T"]}
    )
    assert kg.Schema(**json.loads(json.dumps(merged.to_state()))) == merged != first
    assert eval(repr(merged), {"Schema": kg.Schema}) == merged
    assert "988 more" in repr(kg.Schema(deprecated=range(1000)))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([" 1.5", "", "2e3", "N/A", None], [1.5, None, 2000, None, None]),
        (["1,5", "1.000,25"], [1.5, 1000.25]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["1,234", "5"], None),
        (["2020-04-03", ""], [DAY, None]),
        (["03.04.2020"], [DAY]),
        (["3 April 2020", "Apr 3, 2020", "2020/4/3"], [DAY] * 3),
        (["03/04/2020", "13/04/2020"], [DAY, DAY.replace(day=13)]),
        (["04/03/2020", "04/13/2020"], [DAY, DAY.replace(day=13)]),
        (["03/04/2020"], None),
        (["1.5", "2.5", "heavy"], None),
        (["NA", "DE", ""], ["NA", "DE", None]),
        (["007", "12"], ["007", "12"]),
        ([f"note {index}" for index in range(30)], None),
        (["", None], None),
    ],
)
def test_text_is_parsed_unless_it_is_ambiguous(texts, expected):
    parsed = parse_values(pd.Series(texts, index=[7] * len(texts)))
    assert (None if parsed is None else list_values(parsed)) == expected


def test_literals_are_pivoted_whatever_their_order():
    rows = [("a", "mass", "1"), ("a", "mass", "2"), ("b", "colour", "red"), ("b", "colour", "blue")]
    rows += [("b", "made", "2021-01-01"), ("b", "made", "2020-04-03"), ("c", "note", "x" * 200)]
    for ordered in (rows, rows[::-1]):
        attributes = pivot_literals(pd.DataFrame(ordered, columns=["head", "relation", "value"]))
        assert {key: row.dropna().to_dict() for key, row in attributes.iterrows()} == {
            "a": {"mass": 1.5},
            "b": {"colour": "blue", "made": DAY},
        }
    assert pivot_literals(pd.DataFrame(columns=["head", "relation", "value"])).empty
