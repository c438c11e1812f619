"""The table of output formats. Each is one module and one row."""

from . import _cypher, _kgx, _ntriples, _robot, _sparql, _table
from ._base import Export, ExportOptions

TABLE_EXPORTS = (
    Export("tsv", (".tsv", ".txt"), _table.encode_delimited),
    Export("csv", (".csv",), _table.encode_delimited),
    Export("xlsx", (".xlsx",), _table.encode_excel, is_text=False),
    Export("parquet", (".parquet",), _table.encode_parquet, is_text=False),
)
EXPORTS = (
    *TABLE_EXPORTS,
    Export("ntriples", (".nt", ".ttl"), _ntriples.encode_ntriples),  # Turtle includes N-Triples
    Export("cypher", (".cypher", ".cql"), _cypher.encode_cypher, ("node_key", "delete_false")),
    Export("sparql", (".ru", ".sparql"), _sparql.encode_sparql, ("named_graph", "delete_false")),
    Export("robot", (".tsv", ".csv"), _robot.encode_robot),
    Export("robot-removals", (".tsv", ".csv"), _robot.encode_robot_removals),
    Export("kgx", (".tsv", ".jsonl"), _kgx.encode_kgx),
)

__all__ = ["EXPORTS", "TABLE_EXPORTS", "Export", "ExportOptions"]
