"""The rows of the format table for tables and record files."""

from collections.abc import Callable

from .._json import MAX_JSON_BYTES
from . import _apoc, _gephi, _graphrag, _kgtk, _kgx, _neo4j, _openke, _primekg, _recbole, _table
from . import _networkx_edges as _networkx
from . import _sparql_results as _sparql
from ._base import Format, GraphParts, Source
from ._table_source import JSON_SUFFIXES, TABLE_SUFFIXES, TEXT_SUFFIXES


def _list_rows(
    name: str, read: Callable[[Source], GraphParts], matches: Callable[[Source], bool] | None
) -> tuple[Format, Format]:
    """Return the rows of a format that may be a table or JSON records, which have a lower limit."""
    combine = None if matches else _table.check_edge_lists
    return (
        Format(name, TABLE_SUFFIXES, read, matches, combine=combine),
        Format(name, JSON_SUFFIXES, read, matches, MAX_JSON_BYTES, combine),
    )


# These have nodes and edges too, so they are tested before the graph formats.
DOCUMENT_FORMATS = (
    Format("APOC JSON", JSON_SUFFIXES, _apoc.read_apoc_json, _apoc.is_apoc_json, MAX_JSON_BYTES),
    Format("KGX JSON", (".json",), _kgx.read_kgx_document, _kgx.is_kgx_document, MAX_JSON_BYTES),
    Format(
        "SPARQL JSON",
        (".json", ".srj"),
        _sparql.read_sparql_json,
        _sparql.is_sparql_json,
        MAX_JSON_BYTES,
    ),
)
TABLE_FORMATS = (
    Format("OpenKE", TEXT_SUFFIXES, _openke.read_openke, _openke.is_openke),
    Format(
        "networkx edge list",
        TEXT_SUFFIXES,
        _networkx.read_networkx_edges,
        _networkx.is_networkx_edges,
        MAX_JSON_BYTES,
    ),
    Format("APOC CSV", TABLE_SUFFIXES, _apoc.read_apoc_table, _apoc.is_apoc_table),
    Format("RecBole", TABLE_SUFFIXES, _recbole.read_recbole, _recbole.is_recbole),
    Format("RecBole", _recbole.SUFFIXES, _recbole.read_recbole),
    Format("KGTK", TEXT_SUFFIXES, _kgtk.read_kgtk, _kgtk.is_kgtk, 2**30, _kgtk.choose_texts),
    Format("Neo4j import", TABLE_SUFFIXES, _neo4j.read_neo4j, _neo4j.is_neo4j),
    *_list_rows("KGX", _kgx.read_kgx, _kgx.is_kgx),
    *_list_rows("GraphRAG", _graphrag.read_graphrag, _graphrag.is_graphrag),
    *_list_rows("Gephi", _gephi.read_gephi, _gephi.is_gephi),
    *_list_rows("PrimeKG", _primekg.read_primekg, _primekg.is_primekg),
    *_list_rows("SPARQL results", _sparql.read_sparql_table, _sparql.is_sparql_table),
    *_list_rows("table", _table.read_table, None),
)
