"""OBO Graphs JSON, as ROBOT and the Ontology Access Kit write it."""

from typing import Any

from ._base import GraphParts, Source
from ._documents import get_array, has_json_keys, load_json_object
from ._namespaces import OBO_NAMESPACE, OWL, SUBCLASS_OF, SUBPROPERTY_OF, TYPE
from ._obo import IS_A, create_obo_ontology, remove_obsolete_facts
from ._ontology import Ontology, build_parts

_BUILTIN_PREDICATES = {
    spelling: name
    for name, spellings in {
        IS_A: ["subClassOf", "rdfs:subClassOf", SUBCLASS_OF],
        "type": ["rdf:type", TYPE],
        "inverseOf": ["owl:inverseOf", f"{OWL}inverseOf"],
        "subPropertyOf": ["rdfs:subPropertyOf", SUBPROPERTY_OF],
    }.items()
    for spelling in spellings
}
_NAMESPACE_PREDICATES = (OBO_NAMESPACE, "oio:hasOBONamespace", "oboInOwl:hasOBONamespace")


def is_obo_graphs(source: Source) -> bool:
    """Return whether a JSON file has the keys of OBO Graphs."""
    return has_json_keys(source, "graphs", "sub|lbl")


def read_obo_graphs(source: Source) -> GraphParts:
    """Read all graphs of a document: an ontology and its imports."""
    ontology, edge_count = create_obo_ontology(), 0
    skipped_rows = {}
    graphs = get_array(load_json_object(source), "graphs", dict)
    nodes = [node for graph in graphs for node in get_array(graph, "nodes", dict)]
    for node in nodes:
        _add_node(ontology, node)
    individuals = {node["id"] for node in nodes if node.get("type") == "INDIVIDUAL"}
    properties = set(ontology.relations)
    for graph in graphs:
        for edge in get_array(graph, "edges", dict):
            edge_count += 1
            if missing := [key for key in ("sub", "pred", "obj") if not _is_id(edge.get(key))]:
                skipped_rows[edge_count] = f"has no text under {missing[0]!r}"
            else:
                _add_edge(ontology, edge, individuals, properties)
        _add_axioms(ontology, graph)
    remove_obsolete_facts(ontology)
    return build_parts(ontology, skipped_rows=skipped_rows, row_count=edge_count, row_unit="edge")


def _is_id(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _get_id(record: dict[str, Any], key: str) -> str:
    if not _is_id(record.get(key)):
        raise ValueError(f"{str(record)[:80]} has no text under {key!r}.")
    return record[key]


def _get_object(record: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := record.get(key) or {}, dict):
        raise ValueError(f"{key!r} must be an object; it is {str(value)[:80]!r}.")
    return value


def _add_node(ontology: Ontology, node: dict[str, Any]) -> None:
    key, meta = _get_id(node, "id"), _get_object(node, "meta")
    if node.get("type") == "PROPERTY" or node.get("propertyType"):
        ontology.relations.append(key)
    elif node.get("type") in ("CLASS", "INDIVIDUAL"):
        ontology.terms.append(key)
    texts = {"name": node.get("lbl"), "description": _get_object(meta, "definition").get("val")}
    ontology.texts += [(key, role, "", 0, str(text)) for role, text in texts.items() if text]
    if str(meta.get("deprecated")).lower() == "true":
        ontology.deprecated.append(key)
    for item in get_array(meta, "basicPropertyValues", dict):
        if item.get("val") in (None, ""):
            continue
        if item.get("pred") in _NAMESPACE_PREDICATES:
            ontology.types.append((key, str(item["val"])))
        else:
            ontology.literals.append((key, _get_id(item, "pred"), str(item["val"])))
    ontology.ignored += node.keys() - {"id", "lbl", "type", "propertyType", "meta"}
    ontology.ignored += meta.keys() - {"definition", "deprecated", "basicPropertyValues"}


def _add_edge(
    ontology: Ontology, edge: dict[str, Any], individuals: set[str], properties: set[str]
) -> None:
    head, tail = edge["sub"], edge["obj"]
    relation = _BUILTIN_PREDICATES.get(edge["pred"], edge["pred"])
    if relation == "inverseOf":
        ontology.inverses.append((head, tail))
        return
    if relation == "subPropertyOf" or (relation == IS_A and head in properties):
        ontology.ignored.append("subPropertyOf")
        return
    ontology.facts.append((head, relation, tail))
    if relation == IS_A:
        ontology.superclasses.append((head, tail))
    elif relation == "type":
        ontology.types.append((head, tail))
    elif head not in individuals:
        ontology.class_relations.append(relation)
    if edge.get("meta"):
        ontology.ignored.append("meta of edges")


def _add_axioms(ontology: Ontology, graph: dict[str, Any]) -> None:
    for axiom in get_array(graph, "domainRangeAxioms", dict):
        relation = _get_id(axiom, "predicateId")
        for role in ("domain", "range"):
            classes = get_array(axiom, f"{role}ClassIds", str)
            ontology.constraints += [(relation, role, key) for key in classes if key]
        ontology.ignored += ["allValuesFromEdges"] * bool(axiom.get("allValuesFromEdges"))
    for axiom in get_array(graph, "logicalDefinitionAxioms", dict):
        head = _get_id(axiom, "definedClassId")
        for genus in filter(None, get_array(axiom, "genusIds", str)):
            ontology.definitions.append((head, IS_A, genus))
            ontology.superclasses.append((head, genus))
        # Older converters write null for a restriction that they cannot translate.
        present = {
            "restrictions": [item for item in get_array(axiom, "restrictions", object) if item]
        }
        for item in get_array(present, "restrictions", dict):
            ontology.definitions.append(
                (head, _get_id(item, "propertyId"), _get_id(item, "fillerId"))
            )
            ontology.class_relations.append(item["propertyId"])
    read = {"id", "lbl", "meta", "nodes", "edges", "domainRangeAxioms", "logicalDefinitionAxioms"}
    ontology.ignored += [key for key, value in graph.items() if value and key not in read]
