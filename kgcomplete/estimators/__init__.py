"""The estimators, and their protocol."""

from ._base import GraphCompleter
from ._context import build_graph_context
from ._conv_transe import ConvTransE
from ._reranker import EvidenceReranker
from ._ridge import RidgeCompleter
from ._unwrapping import get_final_estimator, get_first_stage

__all__ = [
    "ConvTransE",
    "EvidenceReranker",
    "GraphCompleter",
    "RidgeCompleter",
    "build_graph_context",
    "get_final_estimator",
    "get_first_stage",
]
