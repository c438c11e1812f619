"""One module per group of features. A new extractor is a module and a row of ``EXTRACTORS``."""

from collections.abc import Iterable

from ._attributes import Attributes
from ._base import Citation, FeatureExtractor, to_facts
from ._bridges import Bridges
from ._counts import Counts, compute_relation_statistics
from ._hierarchy import Hierarchy
from ._mentions import Mentions
from ._path_network import LearnedPaths
from ._paths import PATH_LENGTHS, Paths
from ._ridge import Ridge
from ._shared_facts import SharedFacts
from ._similarity import SIMILARITY_PREFIX, Similarity
from ._text_head import LearnedText
from ._types import Types
from ._wording import Wording

__all__ = [
    "EXTRACTORS",
    "SIMILARITY_PREFIX",
    "Citation",
    "FeatureExtractor",
    "compute_relation_statistics",
    "list_extractors",
    "to_facts",
]

# Saved models hold these kinds. One that ends in "_" is a prefix, for each table of vectors.
EXTRACTORS: dict[str, type[FeatureExtractor]] = {
    "counts": Counts,
    **dict.fromkeys(PATH_LENGTHS, Paths),
    "shared": SharedFacts,
    SIMILARITY_PREFIX: Similarity,
    "mentions": Mentions,
    "wording": Wording,
    "hierarchy": Hierarchy,  # before the bridges, which reuse its nearest neighbours
    "bridges": Bridges,
    "ridge": Ridge,
    "types": Types,
    "attributes": Attributes,
    "path_network": LearnedPaths,
    "text_head": LearnedText,
}


def list_extractors(tables: Iterable[str]) -> dict[str, type[FeatureExtractor]]:
    """Return the class of each kind that exists with these ``tables`` of vectors."""
    suffixes = {kind: tables if kind.endswith("_") else [""] for kind in EXTRACTORS}
    return {kind + suffix: cls for kind, cls in EXTRACTORS.items() for suffix in suffixes[kind]}
