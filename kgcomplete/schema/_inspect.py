"""What in a graph will mislead a model or its score."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..graph import (
    FactIndex,
    KnowledgeGraph,
    Schema,
    Vocabulary,
    as_graph,
    count_shared_facts,
    decode_relations,
    encode_reciprocal,
    encode_relations,
    escape_controls,
    expand_runs,
    is_inverse,
    render_html,
    render_table,
    translate_triples,
    unique_rows,
)
from ..graph._tables import lookalikes
lazy from ._indexed import IndexedSchema, build_type_matrix
lazy from ._reasoner import Reasoner

MIN_FACTS = 10
MIN_SHARED_FACTS = 5
MIN_OVERLAP = 0.8
_MAX_PRINTED_TYPES = 20
_NO_FINDING = "Nothing misleading was found."


class _Finding(NamedTuple):
    kind: str
    total: int
    message: str
    examples: list[Any]


@dataclass(frozen=True, repr=False)
class Inspection:
    """The result of ``inspect_graph``. ``print`` shows it as text, and a notebook as HTML.

    Attributes
    ----------
    findings : DataFrame
        One row per kind of fault that was found: ``kind``, ``count``, ``message`` and up to five
        ``examples``.
    relation_pairs : DataFrame
        Every relation that repeats another: ``relation``, ``other``, ``kind`` (``"duplicate"``,
        ``"inverse"`` or ``"symmetric"``) and ``overlap``, the smaller fraction of facts in common.
    n_triples, n_entities, n_relations : int
    types : Series
        The number of entities of each type, largest first.
    attributes : DataFrame
        Each attribute's ``kind`` (``"number"``, ``"date"`` or ``"category"``) and ``count``.
    schema : Schema
        What the graph declares.
    ignored_columns : list of str
    """

    findings: pd.DataFrame
    relation_pairs: pd.DataFrame
    n_triples: int
    n_entities: int
    n_relations: int
    types: pd.Series
    attributes: pd.DataFrame
    schema: Schema
    ignored_columns: list[str]

    def _format_sizes(self) -> str:
        return (
            f"{self.n_triples:,} triples, {self.n_entities:,} entities, "
            f"{self.n_relations:,} relations"
        )

    def _list_sections(self) -> list[tuple[str, list[str]]]:
        """Return the title and the rows of each part of the graph's metadata that is present."""
        types = [f"{name}: {count:,}" for name, count in self.types.items()]
        if len(types) > _MAX_PRINTED_TYPES:
            types[_MAX_PRINTED_TYPES:] = [f"and {len(types) - _MAX_PRINTED_TYPES:,} more"]
        attributes = [f"{name} ({kind}): {n:,}" for name, kind, n in self.attributes.itertuples()]
        sections = [
            ("Types", len(self.types), types),
            ("Attributes", len(attributes), attributes),
            ("Declared schema items", len(self.schema), repr(self.schema).splitlines()),
            ("Ignored columns", len(self.ignored_columns), self.ignored_columns),
        ]
        return [(f"{title}: {count:,}", rows) for title, count, rows in sections if count]

    def _list_findings(self) -> list[tuple[str, str, list[str]]]:
        """Return the title, the message and the first examples of each finding."""
        return [
            (f"{kind.replace('_', ' ').capitalize()}: {count:,}", message, [*map(repr, rows[:3])])
            for kind, count, message, rows in self.findings.itertuples(index=False, name=None)
        ]

    def __repr__(self) -> str:
        lines = [self._format_sizes()]
        for title, rows in self._list_sections():
            lines += ["", title, *(f"  {row}" for row in rows)]
        for title, message, examples in self._list_findings():
            lines += ["", title]
            lines += textwrap.wrap(message, 88, initial_indent="  ", subsequent_indent="  ")
            lines += [f"    {example}" for example in examples]
        if self.findings.empty:
            lines += [""] * (len(lines) > 1) + [_NO_FINDING]
        return "\n".join(map(escape_controls, lines))

    def _repr_html_(self) -> str:
        sections = [
            t"<details><summary>{title}</summary><ul>{[t'<li>{row}</li>' for row in rows]}</ul>"
            t"</details>"
            for title, rows in self._list_sections()
        ]
        rows = [
            [title, message, [t"<div><code>{example}</code></div>" for example in examples]]
            for title, message, examples in self._list_findings()
        ]
        findings = render_table("Findings", ["Count", "Meaning", "Examples"], rows)
        if self.findings.empty:
            findings = t"<p>{_NO_FINDING}</p>"
        return render_html(t"<p><b>{self._format_sizes()}</b></p>{sections}{findings}")


def inspect_graph(graph: Any, test: Any = None) -> Inspection:
    """Look for what will mislead a model or its score.

    Parameters
    ----------
    graph : KnowledgeGraph or triples
    test : KnowledgeGraph or triples, optional
        Test triples, to count those that ``graph`` gives away or cannot answer.

    Returns
    -------
    inspection : Inspection

    Examples
    --------
    >>> import kgcomplete as kg
    >>> inspection = kg.inspect_graph([("a", "likes", "b"), ("a", "likes", "b")])
    >>> inspection.findings["kind"].tolist()
    ['duplicate_triples', 'entities_without_text', 'rare_relations']
    """
    graph = as_graph(graph)
    entities = Vocabulary.from_table("entity", graph.entities)
    relations = Vocabulary.from_table("relation", graph.relations)
    sizes = len(entities), len(relations)
    facts = FactIndex(graph.codes[graph.is_fact()], *sizes)
    tests = None if test is None else as_graph(test)
    codes = np.empty((0, 3), dtype=np.int64)
    if tests is not None:
        tests = tests[tests.is_fact()]
        codes = translate_triples(tests, entities, relations)
    known_codes = codes[(codes >= 0).all(axis=1)]
    pairs = count_shared_facts(np.concatenate([facts.triples, known_codes]), facts.n_relations)
    pairs = pairs[
        (pairs["shared"] >= MIN_SHARED_FACTS) & (pairs["shared"] / pairs["size"] >= MIN_OVERLAP)
    ]
    table = _build_pair_table(graph, pairs)
    findings = [
        *_inspect_rows(graph),
        *([] if tests is None else _inspect_test_triples(tests, codes, facts, pairs)),
        *_inspect_relations(graph, facts, table),
        *_inspect_schema(graph, facts, entities, relations),
        *_inspect_entities(graph, known_codes),
    ]
    order = list(_MESSAGES)
    found = sorted((row for row in findings if row.total), key=lambda row: order.index(row.kind))
    frame = pd.DataFrame(found, columns=["kind", "count", "message", "examples"])
    type_counts = graph.types["type"].value_counts()
    attributes = _summarize_attributes(graph.attributes)
    return Inspection(
        frame,
        table,
        len(graph),
        *sizes,
        type_counts,
        attributes,
        graph.schema,
        graph.ignored_columns,
    )


def _summarize_attributes(attributes: pd.DataFrame) -> pd.DataFrame:
    kinds = [
        {"f": "number", "M": "date"}.get(dtype.kind, "category") for dtype in attributes.dtypes
    ]
    return pd.DataFrame({"kind": kinds, "count": attributes.count()}, attributes.columns)


_MESSAGES = {
    "duplicate_triples": "Rows that repeat an earlier row. Each fact counts once, but a split that "
    "is not made by split_graph or GraphKFold can put copies on both sides.",
    "contradictory_labels": "Triples that are labelled both true and false.",
    "zero_weight_rows": "Rows of weight 0. They are neither facts nor false triples.",
    "schema_violations": "Facts that break the declared schema: a cycle, a second tail, or a type "
    "outside the domain or range.",
    "unmatched_schema": "Relations that the schema names and no triple has.",
    "test_triples_in_graph": "Test triples that the graph itself holds. They inflate the score.",
    "leaked_test_triples": "Test triples that the graph states under an inverse, duplicate or "
    "symmetric relation. A look-up answers them, so the score overstates what a model finds.",
    "unseen_test_triples": "Test triples with an entity or relation that has no fact in the graph.",
    "inverse_relations": "Pairs of relations that state the same facts in opposite directions. "
    "They leak into a test set that separates the two rows, and give trivial suggestions.",
    "duplicate_relations": "Pairs of relations that state the same facts. They leak into a random "
    "test set, and give trivial suggestions.",
    "symmetric_relations": "Relations whose facts are stated in both directions. They leak into a "
    "test set that separates the two rows.",
    "lookalike_ids": "Ids that differ from another only in case, spaces, a final full stop or the "
    "width or encoding of letters. They count as different entities or relations.",
    "entities_without_text": "Entities with no description. Their name or id is read instead.",
    "unmatched_descriptions": "Ids that have a text, type or attribute but none of these triples. "
    "They are candidates like any entity; check that they are spelled as in the triples.",
    "rare_relations": f"Relations with fewer than {MIN_FACTS} facts, too few to learn from.",
    "literal_statements": "Statements whose object is a value that is not read as an attribute, "
    "such as free text. They are in graph.literals, and are neither learned nor predicted.",
}


def _make_finding(kind: str, items: Any) -> _Finding:
    """Count a graph's rows or a list's items, and keep the first few."""
    first = items[:5]
    examples = [row[:3] for row in first] if isinstance(first, KnowledgeGraph) else list(first)
    return _Finding(kind, len(items), _MESSAGES[kind], examples)


def _inspect_rows(graph: KnowledgeGraph) -> Iterator[_Finding]:
    _, copies = unique_rows(graph.codes)
    repeats = pd.Index(2 * copies + graph.truth()).duplicated()
    yield _make_finding("duplicate_triples", graph[repeats])
    yield _make_finding("contradictory_labels", graph[pd.Index(copies).duplicated() & ~repeats])
    if graph.literals is not None:
        unused = graph.literals[~graph.literals["relation"].isin(graph.attributes.columns)]
        yield _make_finding("literal_statements", list(unused.itertuples(index=False, name=None)))
    if graph.weights is not None:
        yield _make_finding("zero_weight_rows", graph[graph.weights == 0])


def _build_pair_table(graph: KnowledgeGraph, pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs[encode_relations(pairs["relation"]) < pairs["other"]]
    first, others = pairs[["relation", "other"]].to_numpy().T
    second = decode_relations(others)
    kinds = np.select([first == second, is_inverse(others)], ["symmetric", "inverse"], "duplicate")
    ids = graph.relations.index.to_numpy()
    overlap = (pairs["shared"] / pairs["size"]).to_numpy()
    return pd.DataFrame(
        {"relation": ids[first], "other": ids[second], "kind": kinds, "overlap": overlap}
    )


def _inspect_test_triples(
    tests: KnowledgeGraph, codes: np.ndarray, facts: FactIndex, pairs: pd.DataFrame
) -> Iterator[_Finding]:
    has_fact = np.append(facts.degrees > 0, False)  # the last stands for code -1
    relation_is_used = np.isin(codes[:, 1], decode_relations(facts.relations))
    seen = has_fact[codes[:, 0]] & has_fact[codes[:, 2]] & relation_is_used
    yield _make_finding("unseen_test_triples", tests[~seen])
    tests, triples = tests[seen], codes[seen]
    is_known = facts.contains(encode_reciprocal(triples))
    yield _make_finding("test_triples_in_graph", tests[is_known])
    counts = np.bincount(pairs["relation"], minlength=facts.n_relations)
    rows, indices = expand_runs((counts.cumsum() - counts)[triples[:, 1]], counts[triples[:, 1]])
    restated = triples[rows]
    restated[:, 1] = pairs["other"].to_numpy()[indices]
    is_leaked = np.bincount(rows, facts.contains(restated), len(triples)) > 0
    yield _make_finding("leaked_test_triples", tests[is_leaked & ~is_known])


def _inspect_schema(
    graph: KnowledgeGraph, facts: FactIndex, entities: Vocabulary, relations: Vocabulary
) -> Iterator[_Finding]:
    if not graph.schema:
        return
    unmatched = [key for key in graph.schema.list_relations() if key not in graph.relations.index]
    yield _make_finding("unmatched_schema", unmatched)
    types, type_names = build_type_matrix(graph.types, entities)
    schema = IndexedSchema.from_schema(graph.schema, entities, relations, type_names)
    # Deprecation forbids new facts only.
    schema = schema.select(item for item in schema.items if item[0] != "deprecated")
    violates = Reasoner(schema, facts, types).find_violations(graph.codes)
    yield _make_finding("schema_violations", graph[violates & graph.is_fact()])


def _inspect_relations(
    graph: KnowledgeGraph, facts: FactIndex, table: pd.DataFrame
) -> Iterator[_Finding]:
    for kind in ("inverse", "duplicate"):
        rows = table.loc[table["kind"] == kind, ["relation", "other"]]
        yield _make_finding(f"{kind}_relations", list(rows.itertuples(index=False, name=None)))
    yield _make_finding(
        "symmetric_relations", table["relation"][table["kind"] == "symmetric"].tolist()
    )
    counts = np.bincount(facts.triples[:, 1], minlength=facts.n_relations)
    yield _make_finding("rare_relations", graph.relations.index[counts < MIN_FACTS])


def _inspect_entities(graph: KnowledgeGraph, test_codes: np.ndarray) -> Iterator[_Finding]:
    ids, table = graph.entities.index, graph.entities
    described = (table["description"].str.strip() != "").to_numpy()
    yield _make_finding("entities_without_text", ids[~described])
    unused = np.ones(len(ids), dtype=bool)
    for codes in (graph.codes, test_codes):
        unused[codes[:, ::2]] = False
    named = table["name"].to_numpy() != np.array(list(map(str, ids)), dtype=object)
    has_data = ids.isin(graph.types["entity"]) | graph.attributes.notna().to_numpy().any(axis=1)
    yield _make_finding("unmatched_descriptions", ids[unused & (described | named | has_data)])
    yield _make_finding("lookalike_ids", lookalikes(graph.relations.index) + lookalikes(ids))
