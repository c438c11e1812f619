import json
import random

import networkx as nx
import pytest
from loopback import serve

import kgcomplete as kg

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WRITERS = {
    "a.graphml": nx.write_graphml,
    "a.xml": lambda network, path: nx.write_graphml(network, path, named_key_ids=True),
    "links.json": lambda network, path: write_json(path, nx.node_link_data(network, edges="links")),
    "edges.json": lambda network, path: write_json(path, nx.node_link_data(network, edges="edges")),
}


def write_json(path, document):
    path.write_text(json.dumps(document))


@pytest.fixture
def read_content(tmp_path):
    def read(name, content, **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode())
        return kg.read_graph(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("network_type", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_file_of_networkx_gives_the_graph_that_it_holds(tmp_path, name, network_type):
    rng, network = random.Random(name), network_type()
    ids = ["007", "7", "NA", "a <b> & c", "河", *"defgh"]
    for key in ids:
        properties = {"name": f"N {key}", "type": rng.choice("AB"), "mass": rng.random()}
        network.add_node(key, description=f"About\n{key}.", **properties)
    for _ in range(30):
        properties = {"relation": rng.choice(["r", "s"]), "weight": rng.random(), "note": "x"}
        network.add_edge(*rng.choices(ids[:-1], k=2), time="2020-04-03", **properties)
    WRITERS[name](network, tmp_path / name)
    graph, expected = kg.read_graph(tmp_path / name), kg.KnowledgeGraph(network)
    assert sorted(graph.triples.to_numpy().tolist()) == sorted(expected.triples.to_numpy().tolist())
    assert list(graph.triples) == ["head", "relation", "tail", "weight", "time"]
    assert graph.entities.equals(expected.entities)
    assert graph.types.equals(expected.types)
    assert graph.attributes.equals(expected.attributes)
    assert graph.schema.symmetric == ([] if network.is_directed() else ["r", "s"])
    assert graph.ignored_columns == [f"{tmp_path / name}: note"]


@pytest.mark.parametrize("name", WRITERS)
def test_the_keys_of_a_multigraph_are_relations(tmp_path, name):
    edges = [("a", "b", "r"), ("a", "b", "s"), ("b", "c", "r")]
    WRITERS[name](nx.MultiDiGraph(edges), tmp_path / name)
    assert list(kg.read_graph(tmp_path / name)) == [(h, r, t) for h, t, r in edges]


@pytest.mark.parametrize("name", WRITERS)
def test_the_relation_can_be_any_property(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](nx.DiGraph([(1, 2, {"verb": "eats", "p": 0.01})]), path)
    with pytest.warns(UserWarning, match="columns={'relation': 'verb'}"):
        assert list(kg.read_graph(path)) == [("1", "related_to", "2")]
    assert list(kg.read_graph(path, columns={"relation": "verb"})) == [("1", "eats", "2")]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("key", "is_true"), [("label", True), ("negated", False)])
def test_false_edges_are_not_facts(tmp_path, name, key, is_true):
    edges = [("a", "b", {key: is_true}), ("a", "c", {key: not is_true}), ("a", "d", {})]
    WRITERS[name](nx.DiGraph(edges), tmp_path / name)
    assert kg.read_graph(tmp_path / name).labels.tolist() == [True, False, True]


@pytest.mark.parametrize("name", WRITERS)
def test_negative_weights_are_refused_unless_the_ends_are_named(tmp_path, name):
    WRITERS[name](nx.DiGraph([("a", "b", {"weight": -1})]), tmp_path / name)
    with pytest.raises(ValueError, match="at least 0"):
        kg.read_graph(tmp_path / name)
    assert kg.read_graph(tmp_path / name, columns=["source", "target"]).weights is None


@pytest.mark.parametrize("name", WRITERS)
def test_the_nodes_can_describe_a_table(tmp_path, read_content, name):
    network = nx.DiGraph([("a", "c")])
    network.add_node("a", about="Text.", type="A")
    WRITERS[name](network, tmp_path / name)
    options = {"descriptions": tmp_path / name, "description_columns": {"description": "about"}}
    graph = read_content("a.tsv", "a\tr\tb\n", **options)
    assert list(graph) == [("a", "r", "b")]
    assert graph.entities.loc["a", "description"] == "Text."
    assert graph.types.to_numpy().tolist() == [["a", "A"]]


@pytest.mark.parametrize("name", WRITERS)
def test_ids_that_equal_the_names_of_their_keys_are_read(tmp_path, name):
    network = nx.DiGraph([("source", "target")])
    network.add_node("id")
    WRITERS[name](network, tmp_path / name)
    graph = kg.read_graph(tmp_path / name)
    assert (list(graph), len(graph.entities)) == ([("source", "related_to", "target")], 3)


def wrap_graphml(keys, body, edge_default="directed"):
    return f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="y:">{keys}
        <graph edgedefault="{edge_default}">{body}</graph></graphml>"""


def test_graphml_defaults_mixed_directions_and_nested_graphs(read_content):
    keys = """<key id="k" for="edge" attr.name="interaction"><default>near</default></key>
        <key id="s" for="edge" attr.name="source"/>
        <key id="m" attr.name="mass" attr.type="double" for="node"><default>2</default></key>"""
    body = """<edge source="a" target="b"><data key="s">a paper</data></edge>
        <node id="a"><data key="m">1.5</data><graph edgedefault="directed"><node id="b"/>
          <edge source="b" target="c"><data key="k">eats</data></edge></graph></node>
        <edge source="c" target="a" directed="true"><data key="k">eats</data></edge>"""
    graph = read_content("a.graphml", wrap_graphml(keys, body, "undirected"))
    assert [" ".join(row) for row in graph] == ["a near b", "b eats c", "c eats a", "b near a"]
    assert graph.schema == kg.Schema(symmetric=["near"])
    assert graph.attributes["mass"].dropna().to_dict() == {"a": 1.5, "b": 2}


@pytest.mark.parametrize(
    ("keys", "node", "edge", "types"),
    [
        (  # Neo4j's APOC
            "",
            ' labels=":P:Q"><data key="labels">:P:Q</data><data key="name">Ann</data>',
            ' label="knows"><data key="label">knows</data><data key="type">close</data>',
            ["P", "Q"],
        ),
        (  # TinkerPop
            "".join(f'<key id="{key}" attr.name="{key}"/>' for key in ["labelV", "labelE", "name"]),
            '><data key="labelV">P</data><data key="name">Ann</data>',
            '><data key="labelE">knows</data>',
            ["P"],
        ),
        (  # yEd
            '<key id="n" yfiles.type="nodegraphics"/><key id="e" yfiles.type="edgegraphics"/>',
            '><data key="n"><y:ShapeNode><y:NodeLabel>Ann<y:LabelModel/></y:NodeLabel>'
            "<y:Other>x</y:Other></y:ShapeNode></data>",
            '><data key="e"><y:ArcEdge><y:EdgeLabel>knows</y:EdgeLabel></y:ArcEdge></data>',
            [],
        ),
        (  # Gephi
            '<key id="l" attr.name="label"/><key id="e" attr.name="Edge Label"/>',
            '><data key="l">Ann</data>'
            + "".join(f'<data key="{key}">1</data>' for key in ["size", *"xyrgb"]),
            '><data key="e">knows</data>',
            [],
        ),
    ],
)
def test_graphml_in_the_dialects_of_other_tools(read_content, keys, node, edge, types):
    body = f'<node id="a"{node}</node><node id="b"/><edge source="a" target="b"{edge}</edge>'
    graph = read_content("a.graphml", wrap_graphml(keys, body))
    assert list(graph) == [("a", "knows", "b")]
    assert graph.entities.loc["a", "name"] == "Ann"
    assert graph.types["type"].tolist() == types
    assert graph.attributes.columns.empty


def test_graphml_fetches_nothing(tmp_path, read_content):
    body = '<node id="a"><data key="name">&e;</data></node><edge source="a" target="b"/>'
    with serve(tmp_path) as (url, requested):
        doctype = f'<!DOCTYPE graphml SYSTEM "{url}/g.dtd" [<!ENTITY e SYSTEM "{url}/e">]>'
        assert len(read_content("a.graphml", doctype + wrap_graphml("", body))) == 1
    assert requested == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (wrap_graphml("", '<edge source="a" target="b"/>')[:-5], "not well-formed"),
        (wrap_graphml("", '<edge source="a"/>'), "edge 1 has no tail"),
        (wrap_graphml("", '<hyperedge><endpoint node="a"/></hyperedge>'), "is a hyperedge"),
        (wrap_graphml("", '<node id="a"/><node id="a"><data key="x">1</data></node>'), "Two diff"),
        (wrap_graphml("", "<node/>"), "<node> has no id"),
        ("<gexf/>", "root element is <gexf>"),
    ],
)
def test_invalid_graphml_is_refused(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content("a.graphml", content)


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": [{"name": "b"}, {"name": "a"}], "links": [{"source": 1, "target": 0}]},
        {"nodes": [{"id": "b"}, {"id": "a"}], "links": [{"source": 1, "target": 0}]},
        {"nodes": ["a", "b"], "edges": [{"from": "a", "to": "b"}]},
        {"nodes": [], "links": [{"source": {"id": "a"}, "target": {"id": "b"}, "start": 1}]},
        {
            "nodes": [{"key": "a", "attributes": {"name": "a"}}],
            "edges": [{"key": "geid_1", "source": "a", "target": "b"}],
        },
        {
            "elements": {
                "nodes": [{"data": {"id": "a"}}],
                "edges": [{"data": {"id": "e", "source": "a", "target": "b"}}],
            }
        },
    ],
)
def test_node_link_json_in_the_dialects_of_other_tools(read_content, document):
    assert list(read_content("a.json", document)) == [("a", "related_to", "b")]


def test_indexed_nodes_with_one_name_stay_apart(read_content):
    document = {"nodes": [{"name": "a"}, {"name": "a"}], "links": [{"source": 1, "target": 0}]}
    graph = read_content("a.json", document)
    assert list(graph) == [("1", "related_to", "0")]
    assert graph.entities["name"].tolist() == ["a", "a"]


EDGE = {"source": "a", "target": "b", "relation": "r"}


def test_a_few_incomplete_edges_are_skipped(read_content):
    links = [*[EDGE] * 50, EDGE | {"target": None}, EDGE | {"relation": ""}]
    with pytest.warns(UserWarning, match="edge 51 has no tail; edge 52 has no relation"):
        assert len(read_content("a.json", {"nodes": [], "links": links})) == 50


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"nodes": [1, "1"], "links": [{"source": 1, "target": "1"}]}, "the same as text"),
        ({"nodes": [1, 5], "links": [{"source": 0, "target": 1}]}, "node ids or node indices"),
        ({"nodes": [{"id": "x", "name": "a"}], "links": [EDGE]}, "No edge names a node's 'id'"),
        ({"nodes": [{"id": "a"}, {}], "links": [EDGE]}, "Node 2 has no id"),
        ({"nodes": [], "links": [EDGE], "edges": [EDGE]}, "both 'links' and 'edges'"),
        ({"nodes": [], "links": [["a", "b"]]}, "'links' must be an array of objects"),
        ({"nodes": [], "links": [{"x": "a", "y": "b"}]}, "no 'source' and 'target'"),
        ({"nodes": [], "links": [EDGE], "directed": "maybe"}, "'directed' must be true or false"),
        ({"graph": {"nodes": [], "links": [EDGE]}}, "at its top level"),
        ('{"nodes": [], "links": [', "not valid JSON.*line 1"),
    ],
)
def test_invalid_node_link_json_is_refused(read_content, document, message):
    with pytest.raises(ValueError, match=message):
        read_content("a.json", document)


@pytest.mark.parametrize(
    "content",
    [
        "a r b  c\n\nlone\na r b\nb s a\t\n",
        "\ufeff# A comment\r\na\tr\tb\tc\t\r\nlone\t\t\r\n b \ts\ta",
        '"a" "r" "b" "c"\n"lone"\n"b" "s" "a"\n',
        "source\tinteraction\ttarget\na\tr\tb\tc\nlone\nb\ts\ta\n",
    ],
)
def test_sif(read_content, content):
    graph = read_content("a.sif", content)
    assert list(graph) == [("a", "r", "b"), ("a", "r", "c"), ("b", "s", "a")]
    assert list(graph.entities.index) == ["a", "b", "c", "lone"]


def test_sif_with_tabs_has_spaces_in_names(read_content):
    graph = read_content("a.sif", "Old Mill\tstands on\tAlder Brook\nDry Old Pond\n")
    assert list(graph) == [("Old Mill", "stands on", "Alder Brook")]
    assert "Dry Old Pond" in graph.entities.index


def test_the_columns_of_extended_sif_are_no_targets(read_content):
    content = """PARTICIPANT_A INTERACTION_TYPE PARTICIPANT_B INTERACTION_DATA_SOURCE
a r b Reactome

PARTICIPANT PARTICIPANT_TYPE PARTICIPANT_NAME
a ProteinReference A"""
    assert list(read_content("a.sif", content.replace(" ", "\t"))) == [("a", "r", "b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a r b\na r\n", "line 2 lacks a source, a relation or a target"),
        ("a\tr\tb\na\t\tb\tc\n", "line 2 lacks"),
        ("a\tr\tb\na r c\n", "line 2 has spaces where other lines have tabs"),
        ("a a;r r;b b\n", "separated by ';'"),
        ('a\tr\tb\n"a\ta"\tr\tb\n', "line 2 has an unclosed quote"),
        ("a r b 0.5\n", "Line 1 ends with the number 0.5"),
    ],
)
def test_ambiguous_sif_is_refused(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content("a.sif", content)
