"""The graph container, its splits and the sparse index of known facts."""

lazy from ._container import KnowledgeGraph, as_graph, entity_text
lazy from ._cooccurrence import RelationCooccurrence
lazy from ._delta import GraphDelta, compute_delta, compute_entity_delta, find_described_entities
lazy from ._display import escape_controls, render_html, render_table
lazy from ._index import FactIndex, unique_rows
lazy from ._indexed import IndexedGraph, translate_triples
lazy from ._kernels import compile_kernel
lazy from ._metadata import GraphMetadata
lazy from ._mirrors import (
    count_mirrored_facts,
    count_shared_facts,
    find_equivalent_relations,
    find_mirror_relations,
    group_mirrored_triples,
)
lazy from ._reciprocal import (
    add_inverse_triples,
    count_directed_relations,
    decode_reciprocal,
    decode_relations,
    encode_reciprocal,
    encode_relations,
    invert_relations,
    invert_triples,
    is_inverse,
)
lazy from ._rows import DEFAULT_RELATION
lazy from ._runs import expand_runs
lazy from ._schema import Schema
lazy from ._split import GraphKFold, find_type_statements, hold_out, split_graph
lazy from ._union import FactUnion
lazy from ._values import parse_values, pivot_literals
lazy from ._vocabulary import Vocabulary

__all__ = [
    "DEFAULT_RELATION",
    "FactIndex",
    "FactUnion",
    "GraphDelta",
    "GraphKFold",
    "GraphMetadata",
    "IndexedGraph",
    "KnowledgeGraph",
    "RelationCooccurrence",
    "Schema",
    "Vocabulary",
    "add_inverse_triples",
    "as_graph",
    "compile_kernel",
    "compute_delta",
    "compute_entity_delta",
    "count_directed_relations",
    "count_mirrored_facts",
    "count_shared_facts",
    "decode_reciprocal",
    "decode_relations",
    "encode_reciprocal",
    "encode_relations",
    "entity_text",
    "escape_controls",
    "expand_runs",
    "find_described_entities",
    "find_equivalent_relations",
    "find_mirror_relations",
    "find_type_statements",
    "group_mirrored_triples",
    "hold_out",
    "invert_relations",
    "invert_triples",
    "is_inverse",
    "parse_values",
    "pivot_literals",
    "render_html",
    "render_table",
    "split_graph",
    "translate_triples",
    "unique_rows",
]
