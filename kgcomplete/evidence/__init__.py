"""Graph and text evidence for candidate triples."""

from ._arrays import find_keys, keep_largest
from ._constants import EvidenceConstants
from ._context import Context, ReferenceTables
from ._evidence import MIN_CITED_STRENGTH, Evidence, check_kinds, list_default_kinds
from ._terms import compute_tf_idf
from ._vectors import find_nearest, insert_neighbour
from ._words import split_words
from .extractors import SIMILARITY_PREFIX, Citation, compute_relation_statistics, to_facts

__all__ = [
    "MIN_CITED_STRENGTH",
    "SIMILARITY_PREFIX",
    "Citation",
    "Context",
    "Evidence",
    "EvidenceConstants",
    "ReferenceTables",
    "check_kinds",
    "compute_relation_statistics",
    "compute_tf_idf",
    "find_keys",
    "find_nearest",
    "insert_neighbour",
    "keep_largest",
    "list_default_kinds",
    "split_words",
    "to_facts",
]
