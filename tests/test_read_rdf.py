import contextlib

import pyoxigraph as ox
import pytest
from loopback import serve

import kgcomplete as kg

EX = "http://example.org/"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
TURTLE = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:aspirin :treats :pain, :fever ; :mass 180.16 ; :brand "pain" ;
    rdfs:label "阿司匹林"@zh-Hans, "Aspirin"@en-GB, "Aspirine"@fr ;
    rdfs:comment "See also." ; skos:definition "A drug." .
:pain rdfs:label "Douleur"@fr .
:treats rdfs:label "is a remedy for" .
:lonely rdfs:comment "In no triple." .
"""


@pytest.fixture
def turtle(tmp_path):
    path = tmp_path / "graph.ttl"
    path.write_text(TURTLE, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("suffix", "syntax"),
    [
        *((suffix, suffix) for suffix in ["ttl", "nt", "nq", "trig", "n3", "rdf", "jsonld"]),
        *[("xml", "rdf"), ("owl", "rdf"), ("owl", "ttl"), ("json", "jsonld")],
    ],
)
def test_every_syntax_gives_the_same_graph(tmp_path, suffix, syntax):
    path = tmp_path / f"graph.{suffix}"
    ox.serialize(ox.parse(TURTLE, ox.RdfFormat.TURTLE), path, ox.RdfFormat.from_extension(syntax))
    graph = kg.read_graph(path)
    assert set(graph) == {(EX + "aspirin", EX + "treats", EX + end) for end in ("pain", "fever")}
    assert graph.entities.to_numpy().tolist() == [
        ["Aspirin", "A drug."],
        ["fever", ""],
        ["lonely", "In no triple."],
        ["Douleur", ""],
    ]
    assert graph.relations["name"].tolist() == ["is a remedy for"]
    assert sorted(graph.literals["value"]) == ["180.16", "pain"]


def test_a_choice_of_language(turtle):
    assert kg.read_graph(turtle, language="zh").entities.loc[EX + "aspirin", "name"] == "阿司匹林"
    with pytest.raises(ValueError, match="No text is in language='de'"):
        kg.read_graph(turtle, language="de")


def test_tables_and_rdf_describe_each_other(turtle, tmp_path):
    table = tmp_path / "table.tsv"
    table.write_text(f"{EX}aspirin\tA better text.\n")
    entities = kg.read_graph(turtle, table).entities
    assert entities.loc[EX + "aspirin"].tolist() == ["Aspirin", "A better text."]
    table.write_text(f"{EX}aspirin\tr\tb\n")
    assert kg.read_graph(table, turtle).entities.loc[EX + "aspirin", "name"] == "Aspirin"


def test_blank_nodes_are_repeatable_and_belong_to_one_file(tmp_path):
    paths = [tmp_path / "a.ttl", tmp_path / "b.ttl"]
    for path in paths:
        path.write_text("<a> <r> [ <r> _:x ] .")
    graph = kg.read_graph(paths)
    assert list(graph) == list(kg.read_graph(paths))
    assert len(graph.entities) == 5


def test_a_syntax_error_names_its_line(turtle):
    turtle.write_text("<a> <r> <b> .\n<a> <r> .\n")
    with pytest.raises(ValueError, match=r"graph.ttl: It is not valid Turtle.*line 2"):
        kg.read_graph(turtle)


XML = """<?xml version="1.0"?>{doctype}
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:owl="http://www.w3.org/2002/07/owl#">
  <rdf:Description rdf:about="http://example.org/a">
    <owl:imports rdf:resource="{url}/more.owl"/><owl:versionInfo>{text}</owl:versionInfo>
  </rdf:Description>
</rdf:RDF>"""


def test_nothing_is_fetched(tmp_path):
    with serve(tmp_path) as (url, requested):
        outside = f'<!DOCTYPE r SYSTEM "{url}/r.dtd" [<!ENTITY e SYSTEM "{url}/e">]>'
        files = {
            "imports.owl": XML.format(doctype="", url=url, text=""),
            "entity.rdf": XML.format(doctype=outside, url=url, text="&e;"),
            "context.jsonld": f'{{"@context": "{url}/context", "@id": "a", "r": {{"@id": "b"}}}}',
        }
        for name, content in files.items():
            (tmp_path / name).write_text(content)
            with contextlib.suppress(ValueError):
                kg.read_graph(tmp_path / name)
        assert kg.read_graph(tmp_path / "imports.owl").triples["tail"][0] == f"{url}/more.owl"
    assert requested == []


def test_xml_entities_are_expanded_up_to_the_size_limit(tmp_path):
    def read(depth):
        nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(depth))
        doctype = f'<!DOCTYPE r [<!ENTITY e0 "x">{nested}]>'
        (tmp_path / "a.rdf").write_text(XML.format(doctype=doctype, url=EX, text=f"&e{depth};"))
        return kg.read_graph(tmp_path / "a.rdf")

    assert read(1).literals["value"].tolist() == ["x" * 10]
    with pytest.raises(ValueError, match="larger than the limit"):
        read(12)


def write_files(directory, files):
    paths = [directory / name for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return paths


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.nq", "<e:a> <e:r> <e:b> <e:g> .\n<e:a> <e:r> <e:b> .\n<e:b> <e:r> <e:c> _:g .\n"),
        ("a.trig", "<e:g> { <e:a> <e:r> <e:b> } { <e:a> <e:r> <e:b> } _:g { <e:b> <e:r> <e:c> }"),
    ],
)
def test_named_graphs_are_merged(tmp_path, name, content):
    graph = kg.read_graph(write_files(tmp_path, {name: content}))
    assert list(graph) == [("e:a", "e:r", "e:b"), ("e:b", "e:r", "e:c")]


def test_n3_formulas_and_variables_are_not_asserted(tmp_path):
    content = """<a> <r> <b> . <c> is <r> of <b> .
    { <a> <r> <quoted> . <a> <says> { <x> <r> <y> } } a <Mistake> ; <weight> 3 .
    { ?x <r> ?y . ?y <r> ?z } => { ?x <far> ?z } . ?anything <r> <a> . <a> <r> [] ."""
    (path,) = write_files(tmp_path, {"a.n3": content})
    graph = kg.read_graph(path)
    assert list(graph)[:2] == [("a", "r", "b"), ("b", "r", "c")]
    assert (len(graph), len(graph.entities), graph.literals) == (3, 4, None)
    assert f"{path}: N3 formulas" in graph.ignored_columns


def test_relative_iris_are_resolved_against_their_file(tmp_path):
    files = {
        "ann/card.ttl": "<#me> <e:knows> <../bob/card.ttl#me> . <> <e:about> <#me> .",
        "bob/card.ttl": "<#me> <e:likes> <tea> .",
    }
    paths = write_files(tmp_path, files)
    assert list(kg.read_graph(paths)) == [
        ("ann/card.ttl#me", "e:knows", "bob/card.ttl#me"),
        ("ann/card.ttl", "e:about", "ann/card.ttl#me"),
        ("bob/card.ttl#me", "e:likes", "bob/tea"),
    ]
    assert list(kg.read_graph(paths[1])) == [("#me", "e:likes", "tea")]


VALID_LINES = [f"<e:a{index}> <e:r> <e:b> .\n" for index in range(60)]


@pytest.mark.parametrize(
    "line",
    ["<e:a b> <e:r> <e:b> .", "<e:a> <e:r> .", '<e:a> <e:r> "x"@en_US .', "<e:a> <e:r> <e:b ."],
)
@pytest.mark.parametrize("suffix", ["nt", "nq"])
def test_an_invalid_line_is_skipped_alone(tmp_path, suffix, line):
    content = "".join([*VALID_LINES[:30], line, "\n", *VALID_LINES[30:]])
    with pytest.warns(UserWarning, match="Skipped 1 of 61 lines: line 31 is not valid"):
        assert len(kg.read_graph(write_files(tmp_path, {f"a.{suffix}": content}))) == 60


def test_an_invalid_iri_costs_only_its_own_statement(tmp_path):
    content = "".join(VALID_LINES) + f'<e:c> <e:r> <e:a b>, <e:d> ; <{LABEL}> "C"@en-englishname .'
    with pytest.warns(UserWarning, match="Skipped 1 of 63 .* invalid IRI 'e:a b' in line 61"):
        graph = kg.read_graph(write_files(tmp_path, {"a.ttl": content}))
    assert list(graph)[60:] == [("e:c", "e:r", "e:d")]
    assert graph.entities.loc["e:c", "name"] == "C"


def test_many_invalid_iris_are_refused_unless_allowed(tmp_path):
    paths = write_files(tmp_path, {"a.ttl": "<e:a> <e:r> <e:b>, <e:c d>, <e:e f> ."})
    with pytest.raises(ValueError, match="max_bad_rows=2"):
        kg.read_graph(paths)
    with pytest.warns(UserWarning, match="Skipped 2 of 3"):
        assert list(kg.read_graph(paths, max_bad_rows=2)) == [("e:a", "e:r", "e:b")]


def test_an_unclosed_iri_does_not_hide_the_next_statements(tmp_path):
    content = "".join([*VALID_LINES, "<e:a> <e:r> <e:b .\n", "<e:c> .\n"])
    with pytest.raises(ValueError, match="line 61 has no closing '>'"):
        kg.read_graph(write_files(tmp_path, {"a.ttl": content}))


RDF_XML = """<?xml version="1.0" encoding="{encoding}"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="e:"
    xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
  <rdf:Description rdf:about="e:a"><rdfs:label>{name}</rdfs:label><r rdf:resource="e:b"/>
  </rdf:Description>
</rdf:RDF>"""


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("ISO-8859-1", "Rivière"), ("windows-1252", "€ Œ"), ("UTF-16", "河"), ("Shift_JIS", "川")],
)
def test_xml_is_read_in_its_declared_encoding(tmp_path, encoding, name):
    content = RDF_XML.format(encoding=encoding, name=name).encode(encoding)
    graph = kg.read_graph(write_files(tmp_path, {"a.owl": content}))
    assert graph.entities.loc["e:a", "name"] == name


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rdf", RDF_XML.format(encoding="UTF-8", name="x")[:-10], "not well-formed XML.*line 6"),
        ("a.rdf", RDF_XML.format(encoding="UTF-8", name="é").encode("cp1252"), "encoding, UTF-8"),
        ("a.rdf", RDF_XML.format(encoding="klingon", name="x"), "encoding, klingon"),
        ("a.jsonld", '{"@context": "https://schema.org", "@id": "a"}', "@context is a URL"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        kg.read_graph(write_files(tmp_path, {name: content}))


def test_typed_literals_are_attributes(tmp_path):
    content = """@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
    <a> <r> <b> ; <mass> 1.5 ; <born> "2020-04-03+02:00"^^xsd:date ; <open> true .
    <b> <mass> 2 ; <born> "1999-12-31"^^xsd:date ; <open> "1"^^xsd:boolean ."""
    attributes = kg.read_graph(write_files(tmp_path, {"a.ttl": content})).attributes
    assert attributes["mass"].to_dict() == {"a": 1.5, "b": 2}
    assert attributes["born"].astype(str).tolist() == ["2020-04-03", "1999-12-31"]
    assert attributes["open"].tolist() == ["true", "true"]
