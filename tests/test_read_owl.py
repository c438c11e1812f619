import random
import sys

import networkx as nx
import pytest
from loopback import serve

import kgcomplete as kg
from kgcomplete.io.formats._rdf import RDF_SIZE_LIMITS

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "schema": "https://schema.org/",
    "": "e:",
}
PREFIXES = "".join(f"@prefix {prefix}: <{iri}> . " for prefix, iri in NAMESPACES.items())
TYPE, SUBCLASS_OF = NAMESPACES["rdf"] + "type", NAMESPACES["rdfs"] + "subClassOf"


@pytest.fixture
def read_turtle(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{index}.ttl" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(PREFIXES + content)
        return kg.read_graph(paths)

    return read


def get_types(graph, entity):
    return set(graph.types.loc[graph.types["entity"] == entity, "type"])


def list_ignored(graph):
    return [name.partition(": ")[2] for name in graph.ignored_columns]


def test_types_are_facts_too_except_declarations(read_turtle):
    graph = read_turtle(":ann a :Person, owl:NamedIndividual . :Person a owl:Class .")
    assert list(graph) == [("e:ann", TYPE, "e:Person")]
    assert get_types(graph, "e:ann") == {"e:Person"}


def test_property_axioms_are_the_schema(read_turtle):
    graph = read_turtle("""
        :ancestor a owl:TransitiveProperty, owl:IrreflexiveProperty .
        :above a owl:TransitiveProperty, owl:AsymmetricProperty .
        :beats a owl:AsymmetricProperty . :near a owl:SymmetricProperty .
        :mother a owl:FunctionalProperty . :owns a owl:InverseFunctionalProperty .
        :owns owl:inverseOf :owner . :meets owl:inverseOf :meets .
        :old owl:deprecated true ; rdfs:label "Old" . :new owl:deprecated false .
        :Older a owl:DeprecatedClass . :oldest schema:supersededBy :new .
        :A rdfs:subClassOf :B . :mother rdfs:subPropertyOf :ancestor .""")
    assert graph.schema == kg.Schema(
        transitive=["e:ancestor", "e:above", SUBCLASS_OF, NAMESPACES["rdfs"] + "subPropertyOf"],
        acyclic=["e:ancestor", "e:above"],
        symmetric=["e:near", "e:meets", NAMESPACES["owl"] + "inverseOf"],
        functional=["e:mother", "e:owner"],
        inverse={"e:owns": "e:owner"},
        deprecated=["e:old", "e:Older", "e:oldest"],
    )
    assert "e:old" not in graph.entities.index
    assert list_ignored(graph) == ["asymmetric"]


def test_contradictory_axioms_do_not_cost_the_file(read_turtle):
    graph = read_turtle(
        ":r a owl:TransitiveProperty, owl:SymmetricProperty, owl:IrreflexiveProperty . :a :r :b ."
    )
    assert graph.schema == kg.Schema(transitive=["e:r"])
    assert "e:r as both symmetric and acyclic" in list_ignored(graph)


@pytest.mark.parametrize("seed", range(8))
def test_a_domain_admits_exactly_the_instances_of_its_subclasses(read_turtle, seed):
    rng = random.Random(seed)
    hierarchy = nx.gnp_random_graph(12, 0.12, seed=seed, directed=True)  # cycles included
    classes = [0, *(rng.randrange(12) for _ in range(30))]
    members = nx.ancestors(hierarchy, 0) | {0}
    graph = read_turtle(
        ":x0 :r :y ." + "".join(f":x{index} a :C{name} ." for index, name in enumerate(classes)),
        ":r rdfs:domain :C0 ."
        + "".join(f":C{child} rdfs:subClassOf :C{parent} ." for child, parent in hierarchy.edges),
    )
    assert graph.schema.domain["e:r"] == ["e:C0"]
    for index, name in enumerate(classes):
        expected = {f"e:C{name}", "e:C0"} if name in members else {f"e:C{name}"}
        assert get_types(graph, f"e:x{index}") == expected


@pytest.mark.parametrize(
    ("declarations", "expected"),
    [
        (":r rdfs:range [ owl:unionOf (:Person :Firm) ] .", ["e:Firm", "e:Person"]),
        (":r schema:rangeIncludes :Person, :Firm .", ["e:Firm", "e:Person"]),
        (":r rdfs:range :Human . :Person owl:equivalentClass :Human .", ["e:Human"]),
        (":r rdfs:range :Boss . :Boss rdfs:subClassOf :Person .", ["e:Boss", "e:Person"]),
        (":r rdfs:range :Person . :a :r :c, :d . :c a :Person . :d a :Stone .", ["e:Person"]),
        (":r rdfs:range :AgentOfAnotherOntology .", None),
        (":r rdfs:range owl:Thing .", None),
        (":r schema:rangeIncludes :Person, schema:URL .", None),
    ],
)
def test_a_range_agrees_with_the_facts(read_turtle, declarations, expected):
    graph = read_turtle(":a :r :b . :b a :Person ." + declarations)
    assert graph.schema.range.get("e:r") == expected
    assert ("range of e:r" in list_ignored(graph)) == ("Another" in declarations)
    assert expected is None or get_types(graph, "e:b") & set(expected)


def test_whatever_has_a_superclass_is_a_class(read_turtle):
    graph = read_turtle(":Eagle a :Species ; rdfs:subClassOf :Bird . :Bird a rdfs:Class .")
    assert graph.schema.domain[SUBCLASS_OF] == [NAMESPACES["rdfs"] + "Class"]
    assert get_types(graph, "e:Eagle") == {"e:Species", NAMESPACES["rdfs"] + "Class"}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("owl:onProperty :r ; owl:someValuesFrom :B", [("e:r", "e:B")]),
        ("owl:onProperty :r ; owl:hasValue :b", [("e:r", "e:b")]),
        ("owl:onProperty :r ; owl:minQualifiedCardinality 2 ; owl:onClass :B", [("e:r", "e:B")]),
        ("owl:onProperty :r ; owl:qualifiedCardinality 10 ; owl:onClass :B", [("e:r", "e:B")]),
        (
            "owl:intersectionOf (:C [ owl:onProperty :r ; owl:someValuesFrom [ owl:intersectionOf"
            " (:B [ owl:onProperty :s ; owl:someValuesFrom :D ]) ] ])",
            [(SUBCLASS_OF, "e:C"), ("e:r", "e:B")],
        ),
        ("owl:onProperty :r ; owl:qualifiedCardinality 0 ; owl:onClass :B", []),
        ("owl:onProperty :r ; owl:maxQualifiedCardinality 1 ; owl:onClass :B", []),
        ("owl:onProperty :r ; owl:allValuesFrom :B", []),
        ("owl:onProperty :r ; owl:cardinality 1", []),
        ("owl:onProperty :r ; owl:someValuesFrom owl:Thing", []),
        ("owl:onProperty [ owl:inverseOf :r ] ; owl:someValuesFrom :B", []),
        ("owl:onProperty :r ; owl:someValuesFrom [ owl:unionOf (:B :C) ]", []),
        ("owl:complementOf [ owl:onProperty :r ; owl:someValuesFrom :B ]", []),
        ("owl:unionOf (:B [ owl:onProperty :r ; owl:someValuesFrom :B ])", []),
        (
            "owl:onProperty :r ; owl:someValuesFrom [ a rdfs:Datatype ; owl:onDatatype xsd:int ;"
            " owl:withRestrictions ([ xsd:minInclusive 5 ]) ]",
            [],
        ),
    ],
)
def test_an_expression_gives_only_the_facts_that_it_entails(read_turtle, expression, expected):
    graph = read_turtle(f":x :y :z . :A rdfs:subClassOf [ {expression} ] .")
    assert list(graph)[1:] == [("e:A", *pair) for pair in expected]
    assert not graph.entities.index.str.startswith("_:").any()
    assert graph.literals is None
    assert expected or graph.ignored_columns


def test_a_definition_fills_only_what_is_not_stated(read_turtle):
    definition = "owl:intersectionOf (:Root [ owl:onProperty :r ; owl:someValuesFrom :B ])"
    graph = read_turtle(f"""
        :A owl:equivalentClass [ {definition} ] ; rdfs:subClassOf :Parent .
        [ {definition} ] owl:equivalentClass :C . :D {definition} .""")
    assert set(graph) == {
        ("e:A", SUBCLASS_OF, "e:Parent"),
        *((head, SUBCLASS_OF, "e:Root") for head in ("e:C", "e:D")),
        *((head, "e:r", "e:B") for head in ("e:A", "e:C", "e:D")),
    }


def test_axioms_leave_no_entities(read_turtle):
    graph = read_turtle("""
        <e:onto> a owl:Ontology ; owl:imports <e:other> ; rdfs:label "Header" .
        :a :r :b {| :source :paper |} . :a :r [ :r :c ] .
        [ a owl:Axiom ; owl:annotatedSource :a ; owl:annotatedProperty :r ;
          owl:annotatedTarget :b ; rdfs:comment "Checked." ; :source :paper ] .
        [ a owl:AllDisjointClasses ; owl:members (:A :B) ] .
        [ owl:onProperty :r ; owl:someValuesFrom :A ] rdfs:subClassOf :B .
        :s a owl:ObjectProperty ; rdfs:label "unused" ; owl:propertyChainAxiom (:r :r) .
        [ a owl:NegativePropertyAssertion ; owl:sourceIndividual :b ; owl:assertionProperty :r ;
          owl:targetIndividual :a ] .""")
    assert len(graph.entities) == 4  # a, b, c and the anonymous individual
    assert list(graph[~graph.labels]) == [("e:b", "e:r", "e:a", False)]
    assert len(graph) == 4
    assert {"owl:imports", "general class axioms", "annotations of statements"} <= set(
        list_ignored(graph)
    )


def test_a_domain_of_restrictions_is_kept_only_if_every_class_is_below_it(read_turtle):
    content = """:r rdfs:domain :Part ; rdfs:range :Imported . :Axle a owl:Class ;
        rdfs:subClassOf :Part, [ owl:onProperty :r ; owl:someValuesFrom :Wheel ] ."""
    graph = read_turtle(content)
    assert graph.schema.domain["e:r"] == ["e:Part"]
    assert "e:Part" in get_types(graph, "e:Axle")
    assert "e:r" not in graph.schema.range


def test_cyclic_lists_and_expressions_terminate(read_turtle):
    graph = read_turtle("""
        :A rdfs:subClassOf _:x . _:x owl:intersectionOf _:a .
        _:a rdf:first :B ; rdf:rest _:b . _:b rdf:first _:x ; rdf:rest _:a .""")
    assert list(graph) == [("e:A", SUBCLASS_OF, "e:B")]


OWL_XML = """<?xml version="1.0"?>
<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="http://e.org/o"
    ontologyIRI="http://e.org/o">
  <Prefix name="rdfs" IRI="http://www.w3.org/2000/01/rdf-schema#"/>
  <Import>{url}/more.owl</Import>
  <TransitiveObjectProperty><ObjectProperty IRI="#r"/></TransitiveObjectProperty>
  <SubClassOf><Class IRI="#A"/>
    <ObjectSomeValuesFrom><ObjectProperty IRI="#r"/><Class IRI="#B"/></ObjectSomeValuesFrom>
  </SubClassOf>
  <AnnotationAssertion><AnnotationProperty abbreviatedIRI="rdfs:label"/>
    <IRI>#A</IRI><Literal xml:lang="en">an "axle"</Literal></AnnotationAssertion>
</Ontology>"""
FUNCTIONAL = """# A comment
Prefix(:=<http://e.org/o#>) Prefix(rdfs:=<http://www.w3.org/2000/01/rdf-schema#>)
Ontology(<http://e.org/o> Import(<{url}/more.owl>) TransitiveObjectProperty(:r)
SubClassOf(:A ObjectSomeValuesFrom(:r :B)) AnnotationAssertion(rdfs:label :A "an \\"axle\\""@en))"""
MANCHESTER = """Prefix: : <http://e.org/o#>
Prefix: rdfs: <http://www.w3.org/2000/01/rdf-schema#>
Ontology: <http://e.org/o>
Import: <{url}/more.owl>
ObjectProperty: r
    Characteristics: Transitive
Class: A
    Annotations: rdfs:label "an \\"axle\\""@en
    SubClassOf: r some B
"""


@pytest.mark.parametrize("is_named_owl", [False, True])
@pytest.mark.parametrize("suffix", ["owx", "ofn", "omn"])
def test_the_syntaxes_of_owl_are_read_without_their_imports(tmp_path, suffix, is_named_owl):
    pytest.importorskip("pyhornedowl")
    content = {"owx": OWL_XML, "ofn": FUNCTIONAL, "omn": MANCHESTER}[suffix]
    path = tmp_path / f"a.{'owl' if is_named_owl else suffix}"
    with serve(tmp_path) as (url, requested):
        path.write_text(content.format(url=url))
        graph = kg.read_graph(path)
    assert requested == []
    assert list(graph) == [tuple(f"http://e.org/o#{name}" for name in "ArB")]
    assert graph.entities["name"].tolist() == ['an "axle"', "B"]
    assert graph.schema.transitive == ["http://e.org/o#r"]


def test_owl_xml_is_refused_by_name_without_its_parser(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyhornedowl", None)
    (tmp_path / "a.owl").write_text(OWL_XML)
    with pytest.raises(ValueError, match=r"It is OWL/XML\. Save it as RDF/XML or Turtle"):
        kg.read_graph(tmp_path / "a.owl")


def test_owl_xml_with_entities_and_anonymous_individuals(tmp_path):
    pytest.importorskip("pyhornedowl")
    (tmp_path / "a.owl").write_text("""<!DOCTYPE Ontology [<!ENTITY e "http://e.org/">]>
        <Ontology xmlns="http://www.w3.org/2002/07/owl#"><ObjectPropertyAssertion>
        <ObjectProperty IRI="&e;r"/><NamedIndividual IRI="&e;a"/>
        <AnonymousIndividual nodeID="_:genid1"/></ObjectPropertyAssertion></Ontology>""")
    assert list(kg.read_graph(tmp_path / "a.owl")) == [
        ("http://e.org/a", "http://e.org/r", "_:f1b0")
    ]


@pytest.mark.parametrize("text", ["a &amp; &lt;b&gt; &#233;", "a <![CDATA[& <b>]]> &#233;"])
def test_escaped_text_in_owl_xml(tmp_path, text):
    pytest.importorskip("pyhornedowl")
    (tmp_path / "a.owl").write_text(OWL_XML.format(url="e:").replace('an "axle"', text))
    assert kg.read_graph(tmp_path / "a.owl").entities["name"].iloc[0] == "a & <b> é"


def test_the_size_limit_of_an_owl_file_is_that_of_its_syntax(tmp_path, monkeypatch):
    monkeypatch.setitem(RDF_SIZE_LIMITS, ".ofn", 10)
    (tmp_path / "a.owl").write_text(FUNCTIONAL)
    with pytest.raises(ValueError, match=r"a\.owl: .*larger than the limit"):
        kg.read_graph(tmp_path / "a.owl")


def test_invalid_functional_syntax_is_refused(tmp_path):
    pytest.importorskip("pyhornedowl")
    (tmp_path / "a.ofn").write_text("Ontology(SubClassOf(")
    with pytest.raises(ValueError, match="cannot be read as OWL functional syntax"):
        kg.read_graph(tmp_path / "a.ofn")
