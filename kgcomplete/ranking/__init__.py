"""Filtered ranks, top-k search and whole-graph search, over any scorer."""

from ._baselines import NameMatchingScorer, PopularityScorer
from ._candidates import POOL_SIZE, generate_candidates, generate_queries
from ._diversity import diversify_results
from ._intervals import compute_interval
from ._priority import Findings, search_by_priority
from ._ranks import Ranks, compute_filtered_ranks, rank_among_negatives
from ._retrieval import is_large_graph, retrieve_filtered
from ._screening import Screening, screen_queries
from ._search import (
    Block,
    Retrieval,
    Scorer,
    check_finite,
    find_top_answers,
    generate_shortlists,
    get_block_size,
)
from ._top import top_k
from ._vector_index import VectorIndex
from ._wrappers import ColdStartScorer, ConstrainedScorer, ScorerWrapper, TypedScorer

__all__ = [
    "POOL_SIZE",
    "Block",
    "ColdStartScorer",
    "ConstrainedScorer",
    "Findings",
    "NameMatchingScorer",
    "PopularityScorer",
    "Ranks",
    "Retrieval",
    "Scorer",
    "ScorerWrapper",
    "Screening",
    "TypedScorer",
    "VectorIndex",
    "check_finite",
    "compute_filtered_ranks",
    "compute_interval",
    "diversify_results",
    "find_top_answers",
    "generate_candidates",
    "generate_queries",
    "generate_shortlists",
    "get_block_size",
    "is_large_graph",
    "rank_among_negatives",
    "retrieve_filtered",
    "screen_queries",
    "search_by_priority",
    "top_k",
]
