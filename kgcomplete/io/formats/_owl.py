"""The meaning of RDF statements under RDFS, OWL and schema.org.

OWL writes one axiom as several statements about blank nodes. Those are no entities.
"""

from collections import defaultdict
from collections.abc import Iterator

from . import _namespaces as ns
from ._namespaces import EQUIVALENT_CLASS, OWL, RDF, RDFS, SUBCLASS_OF, SWRL, TYPE, XSD
from ._ontology import Ontology, Triple

type Literal = tuple[str, str, str, str]  # subject, predicate, lexical form and language tag

_FIRST, _REST = f"{RDF}first", f"{RDF}rest"
_INTERSECTION, _UNION = f"{OWL}intersectionOf", f"{OWL}unionOf"
_INDIVIDUAL_TYPES = {f"{OWL}Thing", f"{OWL}NamedIndividual"}
_AXIOM_PREDICATES = {
    *ns.expand_names(OWL, "onProperty intersectionOf unionOf complementOf oneOf inverseOf"),
    *ns.expand_names(OWL, "onDatatype annotatedSource members distinctMembers sourceIndividual"),
    f"{RDF}reifies",
}
_CHARACTERISTICS = {
    f"{OWL}{name.title()}Property": name
    for name in ("transitive", "symmetric", "asymmetric", "reflexive", "irreflexive", "functional")
} | {f"{OWL}InverseFunctionalProperty": "inverse functional"}
_CONSTRAINT_ROLES = {
    predicate: role
    for role in ("domain", "range")
    for predicate in [RDFS + role, *ns.expand_schema_org(f"{role}Includes")]
}
_INVERSE_OF = {f"{OWL}inverseOf", *ns.expand_schema_org("inverseOf")}
_SUPERSEDED_BY = set(ns.expand_schema_org("supersededBy"))
_DEPRECATED_TYPES = set(ns.expand_names(OWL, "DeprecatedClass DeprecatedProperty"))
_LOWER_BOUNDS = ns.expand_names(
    OWL, "qualifiedCardinality minQualifiedCardinality cardinality minCardinality"
)


def interpret_statements(links: list[Triple], literals: list[Literal]) -> Ontology:
    """Return the facts, text, types and declarations in one file's statements."""
    ontology = Ontology()
    axioms = _AxiomNodes(links, literals, ontology)
    # Several ontologies in one file are its data, as in a catalogue.
    headers = {h for h, r, t in links if t == f"{OWL}Ontology" and r == TYPE}
    headers = headers if len(headers) == 1 else set()
    ontology.ignored += ["owl:Ontology"] * len(headers)
    for link in links:
        head, relation, tail = link
        if head in headers:
            ontology.ignored += ["owl:imports"] * (relation == f"{OWL}imports")
        elif head in axioms.nodes or tail in axioms.nodes:
            axioms.add_link(head, relation, tail)
        else:
            _add_link(ontology, link)
    for head, relation, value, language in literals:
        if head in axioms.nodes or head in headers:
            continue
        if relation in ns.TEXT_PREDICATES:
            role, rank = ns.TEXT_PREDICATES[relation]
            ontology.texts.append((head, role, language, rank, value))
        elif relation == f"{OWL}deprecated":
            ontology.deprecated += [head] * (value.strip().lower() in ("true", "1"))
        elif relation == ns.OBO_NAMESPACE and value:
            ontology.types.append((head, value))
        else:
            ontology.literals.append((head, relation, value))
    used = {fact[1] for fact in ontology.facts + ontology.definitions}
    ontology.characteristics += [pair for pair in ns.BUILTIN_CHARACTERISTICS if pair[0] in used]
    ontology.inverses += [pair for pair in ns.BUILTIN_INVERSES if used.issuperset(pair)]
    return ontology


def _add_link(ontology: Ontology, link: Triple) -> None:
    """Add a statement between two resources as a fact, and as what it declares."""
    head, relation, tail = link
    if relation == TYPE:
        if tail in _CHARACTERISTICS:
            ontology.characteristics.append((head, _CHARACTERISTICS[tail]))
            ontology.relations.append(head)
        elif tail in _DEPRECATED_TYPES:
            ontology.deprecated.append(head)
        elif tail not in _INDIVIDUAL_TYPES:
            ontology.types.append((head, tail))
        if tail in ns.PROPERTY_TYPES:
            ontology.relations.append(head)
        elif tail in (f"{OWL}Class", *_INDIVIDUAL_TYPES):
            ontology.terms.append(head)
        if tail.startswith((OWL, SWRL)):
            return  # a declaration, which nearly every entity has: nothing to predict
    elif relation == SUBCLASS_OF:
        ontology.superclasses.append((head, tail))
    elif relation == EQUIVALENT_CLASS:
        ontology.superclasses += [(head, tail), (tail, head)]
    elif relation in _CONSTRAINT_ROLES:
        ontology.constraints.append((head, _CONSTRAINT_ROLES[relation], tail))
    elif relation in _INVERSE_OF:
        ontology.inverses.append((head, tail))
    elif relation in _SUPERSEDED_BY:
        ontology.deprecated.append(head)
    ontology.facts.append(link)


class _AxiomNodes:
    """The blank nodes that encode axioms, class expressions and their lists."""

    def __init__(self, links: list[Triple], literals: list[Literal], ontology: Ontology) -> None:
        self.ontology = ontology
        blank: defaultdict[str, dict[str, str]] = defaultdict(dict)
        roots = []
        for head, relation, tail in links:
            if head.startswith("_:"):
                blank[head][relation] = tail
                if relation in _AXIOM_PREDICATES or (relation == TYPE and _is_axiom_type(tail)):
                    roots.append(head)
        self.values: dict[tuple[str, str], str] = {}
        for head, relation, value, _ in literals:
            if head.startswith("_:"):
                self.values[head, relation] = value
                if relation in _AXIOM_PREDICATES or relation.startswith(XSD):  # a facet
                    roots.append(head)
        self.nodes = {node: blank[node] for node in roots}
        for head, relation, cell in links:
            if cell in blank and (head in self.nodes or relation.startswith(OWL)):
                while cell not in self.nodes and _REST in blank.get(cell, ()):
                    self.nodes[cell] = blank[cell]
                    cell = blank[cell][_REST]

    def add_link(self, head: str, relation: str, tail: str) -> None:
        """Add what a statement means whose subject or object is one of these nodes."""
        ontology = self.ontology
        if head in self.nodes and relation == EQUIVALENT_CLASS:
            head, tail = tail, head
        if head in self.nodes:
            if relation == f"{OWL}sourceIndividual":
                self._add_negative_assertion(tail, self.nodes[head])
            elif relation in (SUBCLASS_OF, EQUIVALENT_CLASS):
                ontology.ignored.append("general class axioms")
            elif relation in (f"{OWL}annotatedSource", f"{RDF}reifies"):
                ontology.ignored.append("annotations of statements")
            elif relation in (f"{OWL}members", f"{OWL}distinctMembers", f"{SWRL}body"):
                ontology.ignored.append(_abbreviate(self.nodes[head].get(TYPE, relation)))
        elif relation in (SUBCLASS_OF, TYPE):
            self._add_expression(head, relation, [tail], ontology.facts)
        elif relation == EQUIVALENT_CLASS:
            self._add_expression(head, SUBCLASS_OF, [tail], ontology.definitions)
        elif relation == _INTERSECTION:
            self._add_expression(head, SUBCLASS_OF, self._read_list(tail), ontology.definitions)
        elif relation in _CONSTRAINT_ROLES and (classes := self._read_union(tail)):
            ontology.constraints += [(head, _CONSTRAINT_ROLES[relation], key) for key in classes]
        else:
            ontology.ignored.append(f"{_abbreviate(relation)} with an expression or a list")

    def _add_negative_assertion(self, head: str, node: dict[str, str]) -> None:
        relation, tail = node.get(f"{OWL}assertionProperty"), node.get(f"{OWL}targetIndividual")
        if relation and tail and relation not in self.nodes:
            self.ontology.negative_facts.append((head, relation, tail))
        else:
            self.ontology.ignored.append("owl:NegativePropertyAssertion")

    def _add_expression(
        self, head: str, relation: str, expressions: list[str], facts: list[Triple]
    ) -> None:
        """Add the ``facts`` about a ``head`` that is a subclass or instance of ``expressions``."""
        ontology = self.ontology
        for conjunct in self._find_conjuncts(expressions):
            if conjunct not in self.nodes:
                facts.append((head, relation, conjunct))
                (ontology.types if relation == TYPE else ontology.superclasses).append(
                    (head, conjunct)
                )
                continue
            predicate = self.nodes[conjunct].get(f"{OWL}onProperty", conjunct)
            fillers = [] if predicate in self.nodes else list(self._find_fillers(conjunct))
            if fillers:
                facts += [(head, predicate, filler) for filler in fillers]
                ontology.class_relations.append(predicate)
            elif (value := self.values.get((conjunct, f"{OWL}hasValue"))) is not None:
                ontology.literals.append((head, predicate, value))
            else:
                keys = self.nodes[conjunct].keys() - {TYPE, f"{OWL}onProperty"}
                keys = {_abbreviate(key) for key in keys if key.startswith(OWL)}
                ontology.ignored += [f"class expressions with {key}" for key in keys] or [
                    "class expressions with a cardinality"
                ]

    def _find_fillers(self, restriction: str) -> Iterator[str]:
        """Yield the named classes or individuals that an existential restriction links to."""
        node = self.nodes[restriction]
        filler = node.get(f"{OWL}someValuesFrom") or node.get(f"{OWL}hasValue")
        bounds = (self.values.get((restriction, key), "0") for key in _LOWER_BOUNDS)
        if not filler and any(bound.strip("+0 ") for bound in bounds):
            filler = node.get(f"{OWL}onClass")
        for key in self._find_conjuncts([filler] if filler else []):
            if key not in self.nodes and not key.startswith((XSD, OWL, RDFS)):
                yield key

    def _find_conjuncts(self, expressions: list[str]) -> Iterator[str]:
        """Yield the operands of nested intersections, and every other expression itself."""
        queue, visited = list(expressions), set()
        for expression in queue:
            if _INTERSECTION not in self.nodes.get(expression, ()):
                yield expression
            elif expression not in visited:
                visited.add(expression)
                queue += self._read_list(self.nodes[expression][_INTERSECTION])

    def _read_union(self, expression: str) -> list[str]:
        """Return the classes of a union, or none unless all are named."""
        classes = self._read_list(self.nodes[expression].get(_UNION, ""))
        return [] if any(key in self.nodes for key in classes) else classes

    def _read_list(self, cell: str) -> list[str]:
        items: dict[str, str] = {}
        while cell not in items and _FIRST in self.nodes.get(cell, ()):
            items[cell] = self.nodes[cell][_FIRST]
            cell = self.nodes[cell].get(_REST, "")
        return list(items.values())


def _is_axiom_type(name: str) -> bool:
    return name == f"{RDFS}Datatype" or (
        name.startswith((OWL, SWRL)) and name not in _INDIVIDUAL_TYPES
    )


def _abbreviate(iri: str) -> str:
    for prefix, namespace in {"owl:": OWL, "rdfs:": RDFS, "rdf:": RDF, "swrl:": SWRL}.items():
        iri = iri.replace(namespace, prefix)
    return iri
