"""The steps that turn entities' text into features, and their cache."""

from ._base import EntityTransformer
from ._bert_cls_stacker import BertCLSStacker
from ._cache._text_cache import TextCache
from ._description_cleaner import DescriptionCleaner
from ._parse_graph_encoder import ParseGraphEncoder
from ._parsing._parse import Parse
from ._semantic_parser import SemanticParser
from ._sentence_embedder import SentenceEmbedder
from ._word_graph import WordGraph

__all__ = [
    "BertCLSStacker",
    "DescriptionCleaner",
    "EntityTransformer",
    "Parse",
    "ParseGraphEncoder",
    "SemanticParser",
    "SentenceEmbedder",
    "TextCache",
    "WordGraph",
]
