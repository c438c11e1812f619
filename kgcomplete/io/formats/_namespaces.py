"""The IRIs of standard vocabularies, and what their specifications declare about them."""

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
SWRL = "http://www.w3.org/2003/11/swrl#"
TYPE = f"{RDF}type"
SUBCLASS_OF = f"{RDFS}subClassOf"
SUBPROPERTY_OF = f"{RDFS}subPropertyOf"
EQUIVALENT_CLASS = f"{OWL}equivalentClass"
OBO_NAMESPACE = "http://www.geneontology.org/formats/oboInOwl#hasOBONamespace"


def expand_names(namespace: str, names: str) -> list[str]:
    """Return the IRI of each of the space-separated ``names``."""
    return [namespace + name for name in names.split()]


def expand_schema_org(names: str) -> list[str]:
    """Return the IRIs of ``names`` in both of schema.org's namespaces."""
    return expand_names("https://schema.org/", names) + expand_names("http://schema.org/", names)


def _expand_dublin_core(name: str) -> list[str]:
    return [f"http://purl.org/dc/terms/{name}", f"http://purl.org/dc/elements/1.1/{name}"]


_TEXT_PREDICATES = {  # best first
    "name": [
        f"{SKOS}prefLabel",
        f"{RDFS}label",
        *expand_schema_org("name"),
        "http://xmlns.com/foaf/0.1/name",
        *_expand_dublin_core("title"),
    ],
    "description": [
        f"{SKOS}definition",
        "http://purl.obolibrary.org/obo/IAO_0000115",
        f"{RDFS}comment",
        *expand_schema_org("description"),
        *_expand_dublin_core("description"),
        "http://dbpedia.org/ontology/abstract",
        f"{SKOS}scopeNote",
    ],
}
TEXT_PREDICATES = {
    predicate: (role, rank)
    for role, predicates in _TEXT_PREDICATES.items()
    for rank, predicate in enumerate(predicates)
}

# Any resource belongs to these. Where schema.org expects text or a URL, it also takes any IRI.
UNIVERSAL_CLASSES = {f"{OWL}Thing", f"{RDFS}Resource", *expand_schema_org("Thing Text URL")}

BUILTIN_CHARACTERISTICS = [
    *((key, "transitive") for key in (SUBCLASS_OF, SUBPROPERTY_OF)),
    *((key, "transitive") for key in expand_names(SKOS, "broaderTransitive narrowerTransitive")),
    *(
        (key, "symmetric")
        for key in (
            *expand_names(OWL, "sameAs differentFrom disjointWith inverseOf"),
            *expand_names(OWL, "equivalentClass equivalentProperty"),
            *expand_names(SKOS, "related relatedMatch closeMatch exactMatch"),
            *expand_schema_org("inverseOf"),
        )
    ),
]
BUILTIN_INVERSES = [
    (f"{SKOS}broader", f"{SKOS}narrower"),
    (f"{SKOS}broaderTransitive", f"{SKOS}narrowerTransitive"),
    (f"{SKOS}broadMatch", f"{SKOS}narrowMatch"),
]

_CLASS_TYPES = [f"{RDFS}Class", f"{RDFS}Datatype", f"{OWL}Class"]
PROPERTY_TYPES = [
    f"{RDF}Property",
    *expand_names(OWL, "ObjectProperty DatatypeProperty AnnotationProperty"),
]
BUILTIN_CONSTRAINTS = {
    (relation, role): classes
    for relations, roles, classes in [
        ([SUBCLASS_OF, EQUIVALENT_CLASS, f"{OWL}disjointWith"], "domain range", _CLASS_TYPES),
        ([TYPE, f"{RDFS}domain", f"{RDFS}range"], "range", _CLASS_TYPES),
        ([f"{RDFS}domain", f"{RDFS}range"], "domain", PROPERTY_TYPES),
        ([SUBPROPERTY_OF, f"{OWL}equivalentProperty"], "domain range", PROPERTY_TYPES),
    ]
    for relation in relations
    for role in roles.split()
}
