import json

import pytest

import kgcomplete as kg

OBO = r"""format-version: 1.2
default-namespace: parts
! A comment
[Term]
id: M:1 ! the root
name: part

[Term] ! a comment
name: N-{2-[x]}amine, yes! \{a\} \! {source="x"} ! a comment
id: M:2
namespace: chemicals
def: "A \"quoted\" word! {Not} a\Wmodifier\: \
continued." [url:http\://x, a name with spaces] {source="y"}
synonym: "other" EXACT []
is_a: M:1 {is_inferred="true"} ! part
property_value: mass "1.5" xsd:decimal
[Term]
id: M\:3
is_a: M:2!no space
relationship: part_of M:2 {source="a ! b", cardinality="1"} ! comment
relationship: part_of M:1 {cardinality="0"}
relationship: part_of M:7 {all_only="true"}
relationship: part_of M:8 {gci_relation="in", gci_filler="T:1"}
intersection_of: M:1
intersection_of: near M:1

[Term]
id: M:4
name: obsolete vane
is_a: M:1
is_obsolete: true

[Term]
id: M:1
def: "From a second stanza." []

[Term]

[Instance]
id: north
instance_of: M:3

[Typedef]
id: part_of
name: part of
is_transitive: true
is_anti_symmetric: true
inverse_of: has_part ! has part
domain: M:2
is_a: overlaps

[Typedef]
id: has_part
is_symmetric: false
is_cyclic: false

[Typedef]
id: near
is_symmetric: true
is_functional: true
"""
FACTS = {
    ("M:2", "is_a", "M:1"),
    ("M:3", "is_a", "M:2"),
    ("M:3", "part_of", "M:2"),
    ("M:3", "near", "M:1"),
}


def read_content(directory, name, content, **options):
    (directory / name).write_bytes(content.encode(options.get("encoding", "utf-8")))
    return kg.read_graph(directory / name, **options)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.filterwarnings("error")
def test_obo(tmp_path, line_end, encoding):
    content = "\ufeff" * (encoding == "utf-8") + OBO.replace("\n", line_end)
    graph = read_content(tmp_path, "a.obo", content, encoding=encoding)
    assert set(graph) == FACTS | {("north", "instance_of", "M:3")}
    assert graph.entities.T.to_dict("list") == {
        "M:1": ["part", "From a second stanza."],
        "M:2": ["N-{2-[x]}amine, yes! {a} !", 'A "quoted" word! {Not} a modifier: continued.'],
        "M:3": ["M:3", ""],
        "north": ["north", ""],
    }
    assert graph.relations.loc["part_of", "name"] == "part of"
    assert graph.types.groupby("entity")["type"].agg(set).to_dict() == {
        "M:1": {"parts"},
        "M:2": {"chemicals", "M:2"},
        "M:3": {"parts", "M:2"},
        "north": {"M:3", "M:2"},
    }
    assert graph.attributes["mass"].dropna().to_dict() == {"M:2": 1.5}
    assert graph.schema == kg.Schema(
        transitive=["is_a", "part_of"],
        acyclic=["is_a", "part_of", "has_part"],
        symmetric=["near"],
        functional=["near"],
        inverse={"part_of": "has_part"},
        domain={"part_of": "M:2"},
        deprecated=["M:4"],
    )
    assert f"{tmp_path / 'a.obo'}: [Term] synonym" in graph.ignored_columns


@pytest.mark.parametrize(
    "line", ["relationship: part_of", "no tag", 'def: "Unclosed', "is_obsolete: maybe", "is_a:"]
)
def test_an_invalid_obo_line_is_skipped(tmp_path, line):
    with pytest.warns(UserWarning, match="Skipped 1 of .* line 6 "):
        graph = read_content(tmp_path, "a.obo", OBO.replace("name: part\n", f"{line}\n"))
    assert set(graph) >= FACTS


@pytest.mark.parametrize(
    ("header", "message"), [("", "Line 4 is a second id"), ("[Term", "Line 3 is no stanza header")]
)
def test_stanzas_never_merge(tmp_path, header, message):
    with pytest.raises(ValueError, match=message):
        read_content(tmp_path, "a.obo", f"[Term]\nid: a\n{header}\nid: b\nis_a: c\n")


@pytest.mark.filterwarnings("error")
def test_an_ontology_describes_the_entities_of_a_table(tmp_path):
    (tmp_path / "a.obo").write_text(OBO)
    graph = read_content(tmp_path, "a.tsv", "M:1\tr\tM:4\n", descriptions=tmp_path / "a.obo")
    assert list(graph) == [("M:1", "r", "M:4")]
    assert graph.entities["name"][["M:1", "M:4"]].tolist() == ["part", "obsolete vane"]
    assert graph.schema.deprecated == ["M:4"]


def build_edges(*rows):
    return [dict(zip(["sub", "pred", "obj"], row.split(), strict=False)) for row in rows]


@pytest.mark.filterwarnings("error")
def test_obo_graphs(tmp_path):
    namespace = "http://www.geneontology.org/formats/oboInOwl#hasOBONamespace"
    meta = {
        "definition": {"val": "The root."},
        "basicPropertyValues": [{"pred": namespace, "val": "parts"}],
        "synonyms": [{"val": "piece"}],
    }
    main = {
        "nodes": [
            {"id": "M:1", "lbl": "part", "type": "CLASS", "meta": meta},
            {"id": "M:4", "lbl": "obsolete", "type": "CLASS", "meta": {"deprecated": True}},
            {"id": "M:5", "type": "CLASS", "meta": None},
            {"id": "part_of", "lbl": "part of", "type": "PROPERTY"},
            {"id": "has_part", "lbl": "has part", "type": "PROPERTY"},
        ],
        "edges": build_edges(
            "M:2 is_a M:1",
            "M:4 is_a M:1",
            "north type M:3",
            "part_of inverseOf has_part",
            "part_of subPropertyOf overlaps",
        ),
        "domainRangeAxioms": [{"predicateId": "part_of", "rangeClassIds": ["M:1"]}],
        "logicalDefinitionAxioms": [
            {
                "definedClassId": "M:3",
                "genusIds": ["M:1"],
                "restrictions": [None, {"propertyId": "near", "fillerId": "M:1"}],
            }
        ],
    }
    imported = {"edges": build_edges("M:3 rdfs:subClassOf M:2", "M:3 part_of M:2")}
    graph = read_content(tmp_path, "a.json", json.dumps({"graphs": [main, imported]}))
    assert set(graph) == FACTS | {("north", "type", "M:3")}
    assert set(graph.entities.index) == {"M:1", "M:2", "M:3", "M:5", "north"}
    assert graph.entities.loc["M:1"].tolist() == ["part", "The root."]
    assert graph.relations.loc["part_of", "name"] == "part of"
    assert {("M:1", "parts"), ("M:2", "M:1"), ("north", "M:3")} <= set(
        map(tuple, graph.types.values)
    )
    assert graph.schema == kg.Schema(
        transitive=["is_a"],
        acyclic=["is_a"],
        inverse={"part_of": "has_part"},
        range={"part_of": "M:1"},
        deprecated=["M:4"],
    )
    assert f"{tmp_path / 'a.json'}: synonyms" in graph.ignored_columns


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"edges": build_edges("a is_a b", "a is_a")}, "edge 2 has no text under 'obj'"),
        ({"edges": {"sub": "a"}}, "'edges' must be an array of objects"),
        ({"nodes": [{"lbl": "a"}]}, "has no text under 'id'"),
        ({"nodes": [{"id": "a", "lbl": "a", "meta": "x"}]}, "'meta' must be an object"),
    ],
)
def test_invalid_obo_graphs_are_refused(tmp_path, graph, message):
    with pytest.raises(ValueError, match=message):
        read_content(tmp_path, "a.json", json.dumps({"graphs": [graph]}))
