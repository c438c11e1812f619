"""Choose among the citations for a triple, and word them."""

from collections import Counter
from collections.abc import Hashable

import numpy as np
from scipy import sparse

from ...evidence import SIMILARITY_PREFIX, Citation
from ...graph import IndexedGraph, encode_relations
from ._reason import Fact, Reason, format_facts

_SOURCES = {
    "shared_fact": "a fact in common",
    "regression": "similar facts or texts by ridge regression",
    "spelling": "similar spellings",
    "name_in_name": "overlapping names",
    "same_name": "the same name",
    "same_stem": "names with a common prefix",
    f"{SIMILARITY_PREFIX}embedding": "similar learned embeddings",
    f"{SIMILARITY_PREFIX}text": "similar text vectors",
    f"{SIMILARITY_PREFIX}features": "similar feature vectors",
    f"{SIMILARITY_PREFIX}metadata": "similar types and attributes",
}
# A citation's strength is divided by this once for each level, and for each better one of its kind.
_DISCOUNT = 3
_SPECIFIC, _ANALOGY, _COMPUTED = range(3)


def rank_citations(
    graph: IndexedGraph, types: sparse.csr_array, triple: Fact, citations: list[Citation]
) -> list[Citation]:
    """Return the distinct citations, specific before analogous before computed, in varied kinds.

    ``citations`` are strongest first within each kind. The best specific path precedes every
    analogy, and is first or second.
    """
    distinct: dict[Hashable, Citation] = {}
    for citation in citations:
        # Several kinds may find the same facts, and a symmetric fact may be stated both ways.
        links = frozenset((min(h, t), r, max(h, t)) for h, r, t in citation.facts)
        distinct.setdefault((links or citation.similar, citation.sentence), citation)
    citations = list(distinct.values())
    inner_entities = [_get_inner_entities(citation, triple) for citation in citations]
    peers = _select_peers(graph, types, triple, set().union(*inner_entities))

    counts: Counter[tuple[str, int]] = Counter()
    levels, priorities = {}, []
    for citation, entities in zip(citations, inner_entities, strict=True):
        level = _SPECIFIC if peers.isdisjoint(entities) else _ANALOGY
        # A regression's weight is a part of the score, and is far smaller than a cosine.
        if _is_computed(citation):
            level = _ANALOGY if citation.kind == "regression" else _COMPUTED
        levels[citation] = level
        priorities.append(citation.strength * _DISCOUNT ** -(level + counts[citation.kind, level]))
        counts[citation.kind, level] += 1
    specific_paths = [own for own in citations if levels[own] == _SPECIFIC and len(own.rule) > 1]
    ranked = [citations[index] for index in np.argsort(np.negative(priorities), kind="stable")]
    if specific_paths and ranked[0] != specific_paths[0]:
        ranked.remove(specific_paths[0])
        ranked.insert(int(levels[ranked[0]] == _SPECIFIC), specific_paths[0])
    return ranked


def _is_computed(citation: Citation) -> bool:
    return citation.similar is not None and citation.source != "shared_fact"


def _get_inner_entities(citation: Citation, triple: Fact) -> set[int]:
    return {entity for fact in citation.facts for entity in fact[::2]}.difference(triple[::2])


def _select_peers(
    graph: IndexedGraph, types: sparse.csr_array, triple: Fact, entities: set[int]
) -> set[int]:
    """Return the entities that could be an end of the triple, by their facts or their types."""

    def get_types(entity: int) -> list[int]:
        return types.indices[types.indptr[entity] : types.indptr[entity + 1]].tolist()

    head, relation, tail = triple
    roles = [encode_relations(relation, is_tail) for is_tail in (False, True)]
    queries = np.array([(entity, role) for entity in entities for role in roles], np.int64)
    queries = queries.reshape(-1, 2)
    peers = set(queries[graph.fact_index.spans(queries)[1] > 0, 0].tolist())
    end_types = {*get_types(head), *get_types(tail)}
    return peers | {entity for entity in entities if not end_types.isdisjoint(get_types(entity))}


def get_measure(citation: Citation) -> str | None:
    """Return what the citation's strength measures, or None if it only orders citations."""
    if citation.kind.startswith((SIMILARITY_PREFIX, "wording")):
        return "similarity"
    return {"mentions": None, "regression": "weight"}.get(citation.kind, "confidence")


def describe_citation(graph: IndexedGraph, citation: Citation) -> Reason:
    """Return the citation in words."""
    names, clauses, source = graph.entities.names, [], None
    if citation.similar:
        key = citation.source or citation.kind
        source = _SOURCES.get(key, f"a similarity by {key.removeprefix(SIMILARITY_PREFIX)!r}")
        clauses.append("{} and {} have {}".format(*names[list(citation.similar)], source))
    if citation.sentence is not None:
        clauses.append(f"the description of {names[citation.entity]} says “{citation.sentence}”")
    if citation.facts:
        clauses.append(format_facts(graph, citation.facts))
    statement = "; ".join(clauses)
    if measure := get_measure(citation):
        paths = f"1 of {citation.path_count} such paths, " if citation.path_count > 1 else ""
        statement += f" ({paths}{measure} {citation.strength:.2f})"
    return Reason(citation, statement, measure, source, _is_computed(citation))
