"""The tables and record files of other tools."""

import json

import pandas as pd
import pytest
from reading import (
    get_attribute,
    get_facts,
    get_types,
    read_silently,
    read_with_advice,
    write_files,
)

import kgcomplete as kg


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def format_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def format_tsv(*rows):
    return "".join("\t".join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        '{"head": 1.50, "relation": "r", "tail": "2020-01-01"}\r\n\r\n'
        '{"tail": 1.50, "head": "2020-01-01", "relation": "r"}',
        '[1.50, "r", "2020-01-01"]\n["2020-01-01", "r", 1.50]\n',
        '\ufeff[\n[1.50, "r", "2020-01-01"],\n["2020-01-01", "r", 1.50]\n]',
        '{"v": 2, "triples": [{"s": 1.50, "p": "r", "o": "2020-01-01"}, '
        '{"s": "2020-01-01", "p": "r", "o": 1.50}]}',
    ],
)
def test_json_records_keep_ids_as_typed(content):
    write_files({"t.json": content, "e.json": '{"1.50": {"label": "One"}, "x": "Other."}'})
    graph = read_silently("t.json", "e.json")
    assert list(graph) == [("1.50", "r", "2020-01-01"), ("2020-01-01", "r", "1.50")]
    assert (graph.entities.loc["1.50", "name"], graph.entities.loc["x", "description"]) == (
        "One",
        "Other.",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"head": "a", "relation": "r", "tail": ["b", "c"]}', "list or an object as its tail"),
        ('[{"head": "a",\n"relation": }]', "not valid JSON.*line 2"),
        ('{"head": "a", "relation": "r", "tail": "\\ud800"}', "surrogate"),
        ("[" * 200_000, "not valid JSON"),
        ("42", "no JSON object"),
    ],
    ids=range(5),
)
def test_malformed_json_is_refused(content, cause):
    write_files({"t.json": content})
    with pytest.raises(ValueError, match=f"t.json: .*{cause}"):
        kg.read_graph("t.json")


KGX_EDGES = [
    {
        "id": "e1",
        "subject": "X:1",
        "predicate": "biolink:treats",
        "object": "X:2",
        "relation": "RO:1",
    },
    {"id": "e2", "subject": "X:2", "predicate": "biolink:treats", "object": "X:1", "negated": True},
]
KGX_NODES = [
    {"id": "X:1", "category": ["biolink:Drug", "biolink:Entity"], "name": "One", "type": "T:9"},
    {"id": "X:2", "category": ["biolink:Disease"], "description": "The second."},
]


@pytest.mark.parametrize("layout", ["tsv", "jsonl", "json", "parquet"])
def test_kgx(layout):
    paths = [f"edges.{layout}", f"nodes.{layout}"]
    edges, nodes = pd.DataFrame(KGX_EDGES), pd.DataFrame(KGX_NODES)
    if layout == "tsv":
        edges.to_csv(paths[0], sep="\t", index=False)
        nodes.assign(category=nodes["category"].str.join("|")).to_csv(
            paths[1], sep="\t", index=False
        )
    elif layout == "parquet":
        edges.to_parquet(paths[0])
        nodes.to_parquet(paths[1])
    elif layout == "jsonl":
        write_files({paths[0]: format_lines(KGX_EDGES), paths[1]: format_lines(KGX_NODES)})
    else:
        write_files({paths.pop(0): json.dumps({"nodes": KGX_NODES, "edges": KGX_EDGES})})
        paths = ["edges.json"]
    graph = read_silently(*paths)
    assert list(graph) == [
        ("X:1", "biolink:treats", "X:2", True),
        ("X:2", "biolink:treats", "X:1", False),
    ]
    assert get_types(graph) == {
        "X:1": ["biolink:Drug", "biolink:Entity"],
        "X:2": ["biolink:Disease"],
    }
    assert graph.entities.to_numpy().tolist() == [["One", ""], ["X:2", "The second."]]
    assert graph.ignored_columns == [f"{paths[0]}: id", f"{paths[0]}: relation"]


@pytest.mark.parametrize(
    "names", [["subject", "edge_label", "object"], ["drug", "effect", "disease"]]
)
def test_negated_holds_beside_given_columns(names):
    write_files(
        {"e.tsv": format_tsv([*names, "negated"], ["a", "r", "b", "True"], ["b", "r", "c", ""])}
    )
    assert get_facts(read_silently("e.tsv", columns=names)) == [("b", "r", "c")]


def test_kgtk():
    claims = format_tsv(
        ["id", "node1", "label", "node2"],
        ["# a comment"],
        ["E1", "Q1", "P31", "Q5"],
        ["E2", "Q1", "_spouse", "Q2"],
        ["E3", "E2", "P2842", "Q90"],
        ["E4", "Q1", "P569", "^1911-00-00T00:00:00Z/9"],
        ["E5", "Q1", "P2048", "+1.8[+1.7,+1.9]Q11573"],
        ["E6", "Q2", "P2048", "170Q174728"],
        ["E7", "Q2", "P528", '"a, b"'],
    )
    labels = format_tsv(
        ["node1", "label", "node2"],
        ["Q1", "label", "'Anna'@de"],
        ["Q1", "label", r"'Ann O\'Hara'@en-gb"],
        ["P31", "label", "'instance of'@en"],
    )
    nodes = format_tsv(["id", "label", "description"], ["Q2", "'Bo'@de|'Bob'@en", r'"A \| \u00e9"'])
    write_files({"claims.tsv": claims, "labels.tsv": labels, "nodes.tsv": nodes})
    graph = read_silently(["claims.tsv", "labels.tsv"], "nodes.tsv")
    assert get_facts(graph) == [
        ("Q1", "P31", "Q5"),
        ("Q1", "_spouse", "Q2"),
        ("Q2", "_spouse", "Q1"),
    ]
    assert graph.entities.to_numpy().tolist() == [["Ann O'Hara", ""], ["Bob", "A | é"], ["Q5", ""]]
    assert graph.relations.loc["P31", "name"] == "instance of"
    assert (get_types(graph), graph.schema.symmetric) == ({"Q1": ["Q5"]}, ["_spouse"])
    assert get_attribute(graph, "P569") == {"Q1": pd.Timestamp(1911, 1, 1)}
    assert get_attribute(graph, "P2048 (Q11573)") == {"Q1": 1.8}
    assert graph.ignored_columns == ["claims.tsv: edges about other edges (1)"]
    assert (
        read_silently("claims.tsv", "labels.tsv", language="de").entities.loc["Q1", "name"]
        == "Anna"
    )


def test_numbered_nodes_under_kgtk_names_are_entities():
    write_files({"e.tsv": format_tsv(["id", "node1", "relation", "node2"], ["1", "1", "r", "2"])})
    assert get_facts(read_silently("e.tsv")) == [("1", "r", "2")]


def test_gephi():
    edges = (
        "Source,Target,Type,Id,Label,timeset,Weight\n"
        "a,b,Undirected,0,knows,,2\na,a,Undirected,1,knows,,1\nb,c,Directed,2,,,3\n"
    )
    write_files({"edges.csv": edges, "nodes.csv": "Id,Label,timeset,modularity_class\na,Ann,,3\n"})
    graph = read_silently("edges.csv", "nodes.csv")
    assert sorted(graph.triples.itertuples(index=False, name=None)) == [
        ("a", "knows", "a", 1),
        ("a", "knows", "b", 2),
        ("b", "knows", "a", 2),
        ("b", "related_to", "c", 3),
    ]
    assert (graph.schema.symmetric, graph.entities.loc["a", "name"]) == (["knows"], "Ann")


APOC_NODES = [
    {
        "type": "node",
        "id": "0",
        "labels": ["Actor", "Person"],
        "properties": {"name": "Ann", "born": 1964},
    },
    {"type": "node", "id": "1", "labels": ["Film"], "properties": {"title": "Up", "weight": 2.5}},
]
APOC_EDGE = {
    "type": "relationship",
    "id": "0",
    "label": "ACTED_IN",
    "start": {"id": "0"},
    "end": {"id": "1"},
}
APOC_EDGE["properties"] = {"roles": ["Ellie"], "weight": 0.5}
APOC_CSV = (
    '"_id","_labels","born","name","title","weight","_start","_end","_type","roles","weight"\n'
    '"0",":Actor:Person","1964","Ann","","",,,,,\n"1",":Film","","","Up","2.5",,,,,\n'
    ',,,,,,"0","1","ACTED_IN","[""Ellie""]","0.5"\n'
)
APOC_FILES = {
    "plain.csv": APOC_CSV,
    "typed.csv": APOC_CSV.replace('_id"', '_id:id"').replace("born", "born:long"),
    "lines.json": format_lines([*APOC_NODES, APOC_EDGE]),
    "array.json": json.dumps([*APOC_NODES, APOC_EDGE], indent=1),
    "lists.json": json.dumps({"nodes": APOC_NODES, "rels": [APOC_EDGE]}),
    "keys.json": json.dumps({"nodes": dict(enumerate(APOC_NODES)), "rels": {"0": APOC_EDGE}}),
}


@pytest.mark.parametrize("name", APOC_FILES)
def test_apoc(name):
    write_files({name: APOC_FILES[name]})
    graph = read_silently(name)
    assert (get_facts(graph), graph.weights.tolist()) == ([("0", "ACTED_IN", "1")], [0.5])
    assert graph.entities["name"].tolist() == ["Ann", "Up"]
    assert get_types(graph) == {"0": ["Actor", "Person"], "1": ["Film"]}
    assert (get_attribute(graph, "born"), get_attribute(graph, "weight")) == (
        {"0": 1964},
        {"1": 2.5},
    )
    assert [column.endswith("roles") for column in graph.ignored_columns] == [True]


def test_neo4j_properties_and_labels():
    people = "id:id(Person){label:Human},name,born:date,zip:string,tags:string[],x:IGNORE,:label\n"
    write_files(
        {
            "people.csv": people + "1,Ann,1964-09-02,12345,a;b,7,Actor;Writer\n",
            "films.csv": ":ID(Film),title,year:int\n1,Up,2009\n",
            "ACTED_IN-part1.csv": ":start_id(Person),type,:end_id(Film),weight:float\n"
            "1,lead,1,0.5\n",
        }
    )
    graph = read_silently("ACTED_IN-part1.csv", ["people.csv", "films.csv"])
    assert (get_facts(graph), graph.weights.tolist()) == (
        [("Person:1", "ACTED_IN", "Film:1")],
        [0.5],
    )
    assert get_types(graph) == {"Film:1": ["Film"], "Person:1": ["Actor", "Human", "Writer"]}
    assert sorted(graph.attributes) == ["born", "year"]
    assert [name.partition(": ")[2] for name in graph.ignored_columns] == [
        "type",
        "zip:string",
        "tags:string[]",
        "x:IGNORE",
    ]


def test_neo4j_header_files():
    write_files(
        {
            "roles-header.csv": ":START_ID;:END_ID;:TYPE\n",
            "roles-part1.csv": "a;b;KNOWS\n",
            "roles-part2.csv": "b;c;KNOWS\nc;d\n",
            "columns.csv": "personId:ID,name,:LABEL",
            "people.csv": "a,Ann,Person\n",
            "decisions.csv": "head,relation,tail,label\nc,KNOWS,a,true\n",
        }
    )
    assert get_facts(read_silently("roles-part1.csv")) == [("a", "KNOWS", "b")]
    paths = ["roles-header.csv", "roles-part1.csv", "roles-part2.csv", "decisions.csv"]
    with pytest.warns(UserWarning, match=r"roles-part2\.csv: .*row 2 has 2 cells"):
        graph = kg.read_graph(paths, ["columns.csv", "people.csv"], max_bad_rows=1)
    assert get_facts(graph) == [("a", "KNOWS", "b"), ("b", "KNOWS", "c"), ("c", "KNOWS", "a")]
    assert graph.entities.loc["a"].tolist() == ["Ann", ""]


def test_neo4j_composite_ids():
    write_files(
        {
            "nodes.csv": ":ID(P),:ID(P),name\n1,east,Ada\n1,west,Lin\n",
            "parts.csv": ":START_ID(P),:START_ID(P),:END_ID(P),:END_ID(P),:TYPE\n1,east,1,west,R\n",
            "joined.csv": ":START_ID(P),:END_ID(P),:TYPE\n1east,1west,R\n",
            "bars.csv": ":START_ID,:START_ID,:END_ID,:END_ID,:TYPE\na|b,c,a,b|c,R\n",
        }
    )
    for path, ids in {
        "parts.csv": ["P:1|east", "P:1|west"],
        "joined.csv": ["P:1east", "P:1west"],
    }.items():
        graph = read_silently(path, "nodes.csv")
        assert list(graph) == [(ids[0], "R", ids[1])]
        assert graph.entities["name"].tolist() == ["Ada", "Lin"]
    assert len(read_silently("bars.csv").entities) == 2


def test_openke():
    write_files({"train2id.txt": "2\n0 1 0\n1 2 1\n"})
    assert list(read_silently("train2id.txt")) == [("0", "0", "1"), ("1", "1", "2")]
    write_files(
        {
            "entity2id.txt": "3\nOld Mill\t0\nArea 51\t1\nc\t2\n",
            "relation2id.txt": "2\r\nnear 0\r\nfar 1\r\n",
            "valid2id.txt": "1\n2\t0\t0",
            "test2id.txt": "1\n0 2 1\n",
        }
    )
    splits = kg.read_splits(".")
    assert list(splits.train) == [("Old Mill", "near", "Area 51"), ("Area 51", "far", "c")]
    assert list(splits.valid) + list(splits.test) == [
        ("c", "near", "Old Mill"),
        ("Old Mill", "far", "c"),
    ]
    graph = read_silently("train2id.txt", "entity2id.txt", relations="relation2id.txt")
    assert set(graph.entities["description"]) == {""}
    write_files({"numbers.tsv": "0\t0\t1\n", "cut.txt": "3\n0 1 0\n", "unknown.txt": "1\n0 9 0\n"})
    assert read_silently("numbers.tsv", "entity2id.txt").entities.loc["1", "name"] == "Area 51"
    for path, cause in {
        "cut.txt": "announces 3 triples",
        "unknown.txt": "tail that entity2id lacks",
    }.items():
        with pytest.raises(ValueError, match=cause):
            kg.read_graph(path)


def test_recbole():
    write_files(
        {
            "ml.kg": format_tsv(
                ["head_id:token", "relation_id:token", "tail_id:token"], ["m1", "by", "m2"]
            ),
            "ml.link": format_tsv(["item_id:token", "entity_id:token"], ["1", "m1"]),
            "ml.inter": format_tsv(
                ["user_id:token", "item_id:token", "rating:float", "timestamp:float"],
                ["1", "1", "4", "1577836800"],
            ),
            "ml.item": format_tsv(
                ["item_id:token", "movie_title:token_seq", "year:float"], ["1", "Up", "2009"]
            ),
            "ml.user": format_tsv(["user_id:token", "age:float"], ["1", "24"]),
        }
    )
    graph = read_silently(["ml.kg", "ml.link", "ml.inter"], ["ml.item", "ml.user"])
    assert list(graph.triples.iloc[:, :3].itertuples(index=False, name=None)) == [
        ("m1", "by", "m2"),
        ("item:1", "linked_to", "m1"),
        ("user:1", "interacts_with", "item:1"),
    ]
    assert graph.triples["time"][2] == pd.Timestamp(2020, 1, 1)
    assert (graph.entities.loc["item:1", "name"], get_attribute(graph, "age")) == (
        "Up",
        {"user:1": 24},
    )


def test_graphrag():
    own = {"id": ["u0", "u1", "u2"], "human_readable_id": range(3), "text_unit_ids": [["t"]] * 3}
    entities = {"title": ["A", "B", "A"], "type": ["GEO", "GEO", "PERSON"], "degree": 1}
    pd.DataFrame(own | entities | {"description": ["One.", "Two.", "Three."]}).to_parquet(
        "e.parquet"
    )
    edges = {"source": "A", "target": "B", "description": "A is near B.", "weight": 7.0}
    pd.DataFrame(own | edges)[:1].to_parquet("r.parquet")
    graph = read_silently("r.parquet", "e.parquet")
    assert (get_facts(graph), graph.weights.tolist()) == ([("A", "related_to", "B")], [7])
    assert graph.entities["description"].to_dict() == {"A": "One. Three.", "B": "Two."}
    assert (get_types(graph), list(graph.attributes)) == (
        {"A": ["GEO", "PERSON"], "B": ["GEO"]},
        [],
    )


def test_primekg():
    write_files(
        {
            "kg.csv": "relation,display_relation,x_index,x_id,x_type,x_name,y_index,y_id,"
            "y_type,y_name\ndrug_gene,target,0,7,drug,Aspirin,1,7,gene/protein,PTGS1\n",
            "edges.csv": "relation,display_relation,x_index,y_index\ndrug_gene,target,0,1\n",
            "nodes.csv": "node_index,node_id,node_type,node_name\n"
            "0,7,drug,Aspirin\n1,7,gene/protein,PTGS1\n",
        }
    )
    by_id = read_with_advice(
        "kg.csv", "several values of x_type", columns=["x_id", "relation", "y_id"]
    )
    for graph in read_silently("kg.csv"), read_silently("edges.csv", "nodes.csv"), by_id:
        assert list(graph) == [("0", "drug_gene", "1")]
        assert graph.entities["name"].tolist() == ["Aspirin", "PTGS1"]
        assert get_types(graph) == {"0": ["drug"], "1": ["gene/protein"]}


Q1, Q2, Q3, P1 = (f"http://www.wikidata.org/entity/{name}" for name in ("Q1", "Q2", "Q3", "P1"))
RESULTS = [
    {
        "mouth": Q2,
        "mouthLabel": "Sea",
        "item": Q1,
        "itemLabel": "Ash",
        "type": Q3,
        "length": "3.5",
        "image": "http://example.org/1.png",
    },
    {"mouth": Q2, "mouthLabel": "Sea", "item": Q1, "itemLabel": "Ash", "type": Q2, "length": "3.5"},
    {"item": Q3, "itemLabel": "Elm"},
]


def format_term(value):
    return "" if pd.isna(value) else f"<{value}>" if value.startswith("http") else f'"{value}"@en'


@pytest.mark.parametrize(
    "name", ["query.csv", "verbose.tsv", "query.json", "verbose.json", "query.srj"]
)
def test_query_results_with_a_column_per_relation(name):
    frame = pd.DataFrame(RESULTS)
    bindings = [{key: {"value": value} for key, value in row.items()} for row in RESULTS]
    verbose = json.dumps({"head": {"vars": list(frame)}, "results": {"bindings": bindings}})
    contents = {
        "query.csv": frame.to_csv(index=False),
        "verbose.tsv": format_tsv([f"?{key}" for key in frame], *frame.map(format_term).to_numpy()),
        "query.json": json.dumps(RESULTS),
    }
    write_files({name: contents.get(name, verbose)})
    graph = read_silently(name)
    assert get_facts(graph) == [(Q1, "mouth", Q2), (Q1, "type", Q2), (Q1, "type", Q3)]
    assert graph.entities["name"].to_dict() == {Q1: "Ash", Q2: "Sea", Q3: "Elm"}
    assert get_attribute(graph, "length") == {Q1: 3.5}


def test_query_results_with_a_row_per_statement():
    rows = f"{Q1},Ash,{P1},flows into,{Q2},Sea\n{Q1},Ash,{P1}0,length,3.5,3.5\n"
    write_files({"query.csv": "river,riverLabel,wd,wdLabel,v,vLabel\n" + rows})
    graph = read_silently("query.csv")
    assert list(graph) == [(Q1, P1, Q2)]
    assert graph.entities["name"].tolist() + graph.relations["name"].tolist() == [
        "Ash",
        "Sea",
        "flows into",
    ]
    assert get_attribute(graph, f"{P1}0") == {Q1: 3.5}
