"""What RDF, OWL, OBO and OBO Graphs have in common: text, types and the declared schema."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, partial
from operator import itemgetter
from typing import Any
from urllib.parse import unquote

import pandas as pd

from ..._errors import InputError, Parameter
from ...graph import Schema
from .._raw_table import normalize_text
from ._base import GraphParts, ReadOptions, encode_triples
from ._namespaces import BUILTIN_CONSTRAINTS, UNIVERSAL_CLASSES

type Triple = tuple[str, str, str]
type Pair = tuple[str, str]


@dataclass
class Ontology:
    """The statements of a file, whose meaning can depend on the other files."""

    facts: list[Triple] = field(default_factory=list)
    negative_facts: list[Triple] = field(default_factory=list)
    # The conjuncts of class definitions, which are facts unless the class has a stated one.
    definitions: list[Triple] = field(default_factory=list)
    literals: list[Triple] = field(default_factory=list)
    # The id, "name" or "description", the language tag, the rank of its source, and the text.
    texts: list[tuple[str, str, str, int, str]] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)  # entities even without a fact or a text
    relations: list[str] = field(default_factory=list)
    class_relations: list[str] = field(default_factory=list)  # in facts about a whole class
    deprecated: list[str] = field(default_factory=list)
    types: list[Pair] = field(default_factory=list)
    superclasses: list[Pair] = field(default_factory=list)
    characteristics: list[Pair] = field(default_factory=list)  # such as (relation, "transitive")
    inverses: list[Pair] = field(default_factory=list)
    constraints: list[Triple] = field(
        default_factory=list
    )  # (relation, "domain" or "range", class)
    ignored: list[str] = field(default_factory=list)


@dataclass
class OntologyParts(GraphParts):
    """The facts and literals of a file, and the input of ``combine_ontologies``."""

    ontology: Ontology = field(default_factory=Ontology)


def build_parts(ontology: Ontology, **details: Any) -> OntologyParts:
    """Return a file's distinct facts and its literals. ``details`` are fields of the result."""
    if ontology.definitions:
        # A definition's genus is often a distant ancestor, which would repeat the hierarchy.
        stated = {fact[:2] for fact in ontology.facts}
        ontology.facts += [fact for fact in ontology.definitions if fact[:2] not in stated]
    ontology.facts = list(dict.fromkeys(ontology.facts))
    columns = ["head", "relation", "tail"]
    rows = pd.DataFrame(ontology.facts + ontology.negative_facts, columns=columns, dtype=object)
    if ontology.negative_facts:
        rows["label"] = rows.index < len(ontology.facts)
    return OntologyParts(
        encode_triples(rows),
        literals=pd.DataFrame(ontology.literals, columns=[*columns[:2], "value"], dtype=object),
        ignored_columns=sorted(set(ontology.ignored)),
        ontology=ontology,
        **details,
    )


def combine_ontologies(files: list[Any], options: ReadOptions) -> GraphParts:
    """Return the text, types and schema of all files: labels and axioms often have their own."""
    merged = Ontology()
    for parts in files:
        for item in fields(Ontology):
            getattr(merged, item.name).extend(getattr(parts.ontology, item.name))
    texts = _choose_texts(merged, options.language)
    facts = merged.facts + merged.negative_facts
    relations = {*merged.relations, *map(itemgetter(1), facts + merged.literals)}
    excluded = relations.union(merged.deprecated).difference(options.known_ids)
    entities = [key for key in [*merged.terms, *texts.index] if key not in excluded]
    parts = GraphParts()
    constraints: dict[str, dict[str, list[str]]] = {}
    if options.content == "triples":
        ends = [end for fact in facts for end in fact[::2]]
        parts.entities = _add_local_names(texts, ends + entities)
        parts.relations = _add_local_names(texts, sorted(relations))
        constraints = _resolve_constraints(merged, parts.ignored_columns)
    else:
        # A blank node's label holds in its own file only.
        entities = [key for key in dict.fromkeys(entities) if not key.startswith("_:")]
        parts.entities = texts.reindex(entities, fill_value="")
        parts.relations = texts.reindex(texts.index.union(sorted(relations)), fill_value="")
        parts.ignored_columns += sorted({role for _, role, _ in merged.constraints})
    parts.types = pd.DataFrame(merged.types, columns=["entity", "type"], dtype=object)
    parts.schema = _build_schema(merged, parts.ignored_columns) | Schema(**constraints)
    return parts


def _group_pairs(pairs: Iterable[tuple[Any, Any]]) -> defaultdict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _choose_texts(ontology: Ontology, language: str | None) -> pd.DataFrame:
    """Return ``name`` and ``description`` by id, in ``language`` where possible."""
    preferred = (language or "en").lower()
    tags = {row[2] for row in ontology.texts} - {""}
    if language and tags and _get_subtag(preferred) not in map(_get_subtag, tags):
        raise InputError(
            t"No text is in {Parameter('language', language)}; there is {sorted(tags)[:30]}."
        )

    @cache
    def rank_tag(tag: str) -> tuple[Any, ...]:
        subtag = _get_subtag(tag)
        return tag != preferred, subtag != _get_subtag(preferred), tag != "", subtag != "en", tag

    choices = _group_pairs(
        ((key, role), (rank_tag(tag), rank, text))
        for key, role, tag, rank, raw_text in ontology.texts
        if (text := normalize_text(raw_text))
    )
    chosen: dict[str, dict[str, str]] = {"name": {}, "description": {}}
    for (key, role), candidates in choices.items():
        ranked = sorted(set(candidates))
        best = [row[2] for row in ranked if row[:2] == ranked[0][:2]]
        chosen[role][key] = best[0] if role == "name" else " ".join(best)
    frame = pd.DataFrame(chosen, dtype=object).fillna("")
    return frame.set_axis(frame.index.astype(object))


def _get_subtag(tag: str) -> str:
    return tag.replace("_", "-").partition("-")[0]


def _add_local_names(texts: pd.DataFrame, ids: Iterable[str]) -> pd.DataFrame:
    """Return the texts of ``ids``. An id with no label is named by the end of its IRI."""
    texts = texts.reindex(pd.Index(list(dict.fromkeys(ids)), dtype=object), fill_value="")
    names = [name or _get_local_name(key) for key, name in texts["name"].items()]
    return texts.assign(name=pd.Series(names, texts.index, dtype=object))


def _get_local_name(key: Any) -> str:
    if "://" not in key:
        return key
    return unquote(key.rstrip("/#").replace("#", "/").rpartition("/")[2])


def _build_schema(ontology: Ontology, ignored: list[str]) -> Schema:
    """Return all but domains and ranges. What ``Schema`` cannot hold is added to ``ignored``."""
    declared = defaultdict(set)
    for relation, characteristic in ontology.characteristics:
        declared[characteristic].add(relation)
    inverse: dict[str, str] = {}
    for first, second in ontology.inverses:
        if first == second:
            declared["symmetric"].add(first)
        elif (  # a relation with two inverses is the value of the second
            inverse.setdefault(first, second) != second
            and inverse.setdefault(second, first) != first
        ):
            ignored.append(f"{second} as an inverse of {first}")
    for first, second in ontology.inverses:
        for relation, other in [(first, second), (second, first)]:
            if relation in declared["inverse functional"]:
                declared["functional"].add(other)
    # With transitivity, a cycle would relate its members to themselves and to each other.
    strict = declared["asymmetric"] | declared["irreflexive"] | declared["antisymmetric"]
    acyclic = declared["acyclic"] | (strict & declared["transitive"])
    contradictory = acyclic & declared["symmetric"]
    ignored += [f"{key} as both symmetric and acyclic" for key in sorted(contradictory)]
    represented = dict.fromkeys(["asymmetric", "irreflexive", "antisymmetric"], acyclic)
    represented["inverse functional"] = {*inverse, *inverse.values()}
    represented["reflexive"] = set()
    ignored += [name for name, keys in represented.items() if declared[name] - keys]
    return Schema(
        transitive=declared["transitive"],
        acyclic=acyclic - contradictory,
        symmetric=declared["symmetric"] - contradictory,
        functional=declared["functional"],
        inverse=inverse,
        deprecated=ontology.deprecated,
    )


def _traverse(starts: Iterable[str], successors: Mapping[str, list[str]]) -> Iterator[str]:
    """Yield ``starts`` and every node that is reachable from them, once each."""
    queue = list(dict.fromkeys(starts))
    visited = set(queue)
    for node in queue:
        yield node
        for successor in successors.get(node, ()):
            if successor not in visited:
                visited.add(successor)
                queue.append(successor)


def _resolve_constraints(ontology: Ontology, ignored: list[str]) -> dict[str, Any]:
    """Return the domains and ranges of the facts' relations, and add the inherited types.

    ``Schema`` compares types by equality, so each member of a subclass gets the class that a
    constraint names as a further type. A constraint that the facts contradict is dropped, since
    the hierarchy that would satisfy it is then in an ontology that was not read.
    """
    declared = _group_pairs((row[:2], row[2]) for row in ontology.constraints)
    facts = _group_pairs((fact[1], fact) for fact in ontology.facts)
    instances = _group_pairs(pair[::-1] for pair in ontology.types)
    builtin = {
        key: present
        for key, classes in BUILTIN_CONSTRAINTS.items()
        if key[0] in facts and (present := [name for name in classes if name in instances])
    }
    constraints: dict[str, dict[str, list[str]]] = {"domain": {}, "range": {}}
    if not declared and not builtin:
        return constraints
    parents = _group_pairs(ontology.superclasses)
    children = _group_pairs(pair[::-1] for pair in ontology.superclasses)
    types, class_relations = _group_pairs(ontology.types), set(ontology.class_relations)

    @cache
    def find_members(name: str, includes_classes: bool) -> dict[str, None]:
        classes = list(_traverse([name], children))
        members = [entity for subclass in classes for entity in instances.get(subclass, ())]
        return dict.fromkeys(members + classes if includes_classes else members)

    entailed: list[Pair] = []
    inherited: dict[tuple[str, bool], None] = {}
    for (relation, role), classes in (declared | builtin).items():
        if relation not in facts or not UNIVERSAL_CLASSES.isdisjoint(classes):
            continue
        is_class_level, is_builtin = relation in class_relations, (relation, role) in builtin
        get_members = partial(find_members, includes_classes=is_class_level)
        ends = {fact[0 if role == "domain" else 2] for fact in facts[relation]}
        ends = ends if is_class_level else {end for end in ends if end in types}
        outliers = _subtract(ends, map(get_members, classes))
        if is_builtin:  # whatever has a superclass is a class, whether or not the file says so
            entailed += [(end, classes[0]) for end in sorted(outliers)]
            outliers = set()
        # A Person may be the Employee that a domain asks for: RDFS infers it.
        general = {name for end in outliers for name in types.get(end, ())}
        general = general.intersection(_traverse(classes, parents) if general else ())
        outliers = _subtract(outliers, map(get_members, general))
        # Among typed instances, a minority of outliers is the errors that a curator looks for.
        if len(outliers) > (0 if is_class_level else len(ends) / 2):
            ignored.append(f"{role} of {relation}")
            continue
        constraints[role][relation] = allowed = [*classes, *sorted(general)]
        inherited |= dict.fromkeys((name, is_class_level) for name in allowed)
    added = [
        (entity, name)
        for name, level in inherited
        for entity in find_members(name, includes_classes=level)
    ]
    ontology.types = list(dict.fromkeys(ontology.types + entailed + added))
    return constraints


def _subtract(ids: set[str], groups: Iterable[Mapping[str, None]]) -> set[str]:
    for group in groups:
        ids = {key for key in ids if key not in group}
    return ids
