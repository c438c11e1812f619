"""A template for ROBOT, the tool that builds OBO ontologies."""

import re
from collections import Counter
from functools import cache, partial

import pandas as pd

from ..._errors import Parameter
from ._base import (
    ExportOptions,
    find_removals,
    get_labels,
    get_probabilities,
    get_reasons,
    select_statements,
    skip_invalid_rows,
    skip_rows,
)
from ._table import encode_delimited

_OBO = "http://purl.obolibrary.org/obo/"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_TEMPLATES = {
    **dict.fromkeys(
        ("is_a", "subClassOf", "rdfs:subClassOf", f"{_RDFS}subClassOf", "biolink:subclass_of"),
        "SC %",
    ),
    **dict.fromkeys(("equivalent_to", "owl:equivalentClass", f"{_OWL}equivalentClass"), "EC %"),
    **dict.fromkeys(("disjoint_from", "owl:disjointWith", f"{_OWL}disjointWith"), "DC %"),
}
# The other relations of OWL's own vocabulary are no object properties.
_RESERVED_PREFIXES = (_RDF, _RDFS, _OWL, "rdf:", "rdfs:", "owl:")
_RESERVED_RELATIONS = ("instance_of", "type", "subPropertyOf", "inverseOf")

# Only these characters are one token in Manchester syntax, where "#" starts a comment.
_CURIE = re.compile(r"[A-Za-z][\w.-]*:[\w.-]+")
_IRI = re.compile(r"([a-z]+:[\w./:%~+-]*[/#:])([\w.-]+)")
_QUOTABLE_LABEL = re.compile(r"(?!.*SPLIT=)[^%'\"\\\x00-\x1f]+")


def encode_robot(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return a template of the true rows."""
    table = select_statements(table)
    table = skip_rows(
        table,
        find_removals(table),
        t"they are removals, and a template only adds axioms. "
        t"{Parameter('format', 'robot-removals')} writes them for 'robot unmerge'",
    )
    table = skip_rows(table, ~get_labels(table), "they are labelled false, which is no axiom")
    # Beside an axiom that has annotations, the same one without them would be a duplicate.
    is_kept = find_removals(table, is_accepted=False)
    table = skip_rows(table, is_kept, "they are kept facts, which the ontology has already")
    return _encode_template(table, options)


def encode_robot_removals(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return a template of the axioms whose removal was accepted."""
    table = select_statements(table)
    reason = t"they are no accepted removals. {Parameter('format', 'robot')} writes the true rows"
    return _encode_template(skip_rows(table, ~find_removals(table), reason), options)


def _encode_template(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return a row for each triple, and a column of class expressions for each relation."""
    prefixes: dict[str, str] = {}
    compact_iri = cache(partial(_compact_iri, prefixes=prefixes))
    templates = _build_templates(table, prefixes)
    table = skip_invalid_rows(
        table,
        {"head": compact_iri, "relation": templates.get, "tail": compact_iri},
        "ROBOT needs classes with a CURIE or an IRI, linked by is_a or by an object property",
    )
    tails, relations = table["tail"].map(compact_iri), table["relation"]
    columns = [("ID", "ID", table["head"].map(compact_iri).tolist())]
    columns += [
        (relation, templates[relation] or "", tails.where(relations == relation, "").tolist())
        for relation in relations.unique()
    ]
    # A column with no template string is for the curator alone.
    for name in ("head_name", "tail_name"):
        if name in table:
            columns.append((name, "", [_escape_text(str(text)) for text in table[name].fillna("")]))
    if "probability" in table:
        columns.append(("probability", "", get_probabilities(table)))
    if "reason" in table:
        columns.append(("reason", "", list(map(_escape_text, get_reasons(table)))))
    headers = [_escape_text(header) for header, _, _ in columns]
    headers[0] += "".join(f" --prefix '{name}: {iri}'" for iri, name in prefixes.items())
    cells = pd.DataFrame(dict(enumerate([row[1], *row[2]] for row in columns)), dtype=object)
    return encode_delimited(cells.set_axis(headers, axis=1), options)


def _compact_iri(label: str, prefixes: dict[str, str]) -> str | None:
    """Return an id as a CURIE, or None if it has none. New namespaces are added to ``prefixes``."""
    if _CURIE.fullmatch(label):
        return label
    if not (parts := _IRI.fullmatch(label)):
        return None
    prefix = "obo" if parts[1] == _OBO else prefixes.setdefault(parts[1], f"ns{len(prefixes) + 1}")
    return f"{prefix}:{parts[2]}"


def _build_templates(table: pd.DataFrame, prefixes: dict[str, str]) -> dict[str, str | None]:
    """Return each relation's template string, or None if it has none."""
    names = dict(zip(table["relation"], table.get("relation_name", table["relation"]), strict=True))
    name_counts = Counter(names.values())
    templates: dict[str, str | None] = {}
    for relation, name in names.items():
        if relation in _TEMPLATES:
            templates[relation] = _TEMPLATES[relation]
        elif relation.startswith(_RESERVED_PREFIXES) or relation in _RESERVED_RELATIONS:
            templates[relation] = None
        else:
            is_named = isinstance(name, str) and name != relation and name_counts[name] == 1
            # ROBOT's documentation asks for a property's label, so the id is the second choice.
            term = (is_named and _quote_label(name)) or _compact_iri(relation, prefixes)
            term = term or _quote_label(relation)
            templates[relation] = term and f"SC {term} some %"
    return templates


def _quote_label(label: str) -> str | None:
    return f"'{label}'" if _QUOTABLE_LABEL.fullmatch(label) else None


def _escape_text(text: str) -> str:
    """ROBOT's CSV parser takes a backslash as an escape, which could join two cells."""
    return text.replace("\\", "\\\\")
