"""Files in and out."""

from ._decisions import AnnotatedGraph, parse_decision_times
from ._delimited import guard_formula
from ._files import atomic_write, check_destination, plain_name
from ._read import read_annotated_graph, read_decisions, read_graph, read_splits
from ._write import check_output, encode_output, write_table, write_triples
from .formats._annotations import REMOVAL

__all__ = [
    "REMOVAL",
    "AnnotatedGraph",
    "atomic_write",
    "check_destination",
    "check_output",
    "encode_output",
    "guard_formula",
    "parse_decision_times",
    "plain_name",
    "read_annotated_graph",
    "read_decisions",
    "read_graph",
    "read_splits",
    "write_table",
    "write_triples",
]
