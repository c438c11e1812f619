"""The step that joins the entities' parses into one graph of words."""

import os
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .._parameters import allow, check_choice, check_integer, check_parameter
from .._persistence import public
from ..graph import KnowledgeGraph
from ._base import EntityTransformer
from ._cache._text_cache import TextCache
from ._language import check_language
from ._pretrained._hub import ModelName, PretrainedModel, check_model_name, compute_checksum
from ._pretrained._word_vectors import compute_encoder_vectors, read_file_vectors
from ._word_graph import WordGraph, join_parses

_GLOVE_REPOSITORY, _GLOVE_ARCHIVE = "stanfordnlp/glove", "glove.6B.zip"
_ENCODER_DIMENSIONS = 64
_GLOVE_DIMENSIONS = (None, 50, 100, 200, 300)


@public
@dataclass(eq=False, repr=False)
class ParseGraphEncoder(EntityTransformer):
    """Join the parses into one graph of words, and add the feature ``"parse_graph"``.

    The feature is a :class:`~kgcomplete.text.WordGraph`, on which the estimator trains a weighted
    graph convolution. A graph with no ``"parse"`` feature is passed on. Nothing is learned here:
    a word's vector is the same in every graph.

    Parameters
    ----------
    word_vectors : {"encoder", "glove"} or path, default="encoder"
        ``"encoder"`` takes the input embeddings of ``encoder``, reduced to their principal axes.
        ``"glove"`` downloads GloVe 6B from the model hub. A path names a text file with a word and
        its numbers on each line: plain, ``.gz`` or ``.zip``. A word that has no vector gets a small
        random one, always the same.
    encoder : str or path, default="sentence-transformers/all-MiniLM-L6-v2"
        A name on the model hub or a directory. The built-in parser also uses the default.
    n_dimensions : int, optional
        The vectors' length. By default 64 for the encoder, a file's own, and the smallest in an
        archive of several.
    verbose : bool, default=True
        Show progress on stderr while there are words to look up.
    revision : str, optional
        Of ``encoder`` or GloVe, as in :class:`BertCLSStacker`.

    Examples
    --------
    >>> from kgcomplete import SemanticParser
    >>> parsed = SemanticParser(verbose=False).fit_transform([("aspirin", "treats", "sore joints")])
    >>> ParseGraphEncoder(verbose=False).fit_transform(parsed).features["parse_graph"].words
    ['aspirin', 'joint', 'sore']
    """

    feature_name = "parse_graph"
    input_feature = "parse"

    word_vectors: str | os.PathLike[str] = "encoder"
    _: KW_ONLY
    encoder: ModelName = "sentence-transformers/all-MiniLM-L6-v2"
    n_dimensions: int | None = None
    verbose: bool = True
    revision: str | None = None

    def check_parameters(self) -> None:
        check_model_name("encoder", self.encoder, self.revision)
        allow(check_integer, None)("n_dimensions", self.n_dimensions)
        is_name = isinstance(self.word_vectors, str | os.PathLike)
        check_parameter("word_vectors", self.word_vectors, is_name, "'encoder', 'glove' or a path")
        if self.word_vectors == "glove":
            check_choice("n_dimensions of GloVe", self.n_dimensions, _GLOVE_DIMENSIONS)

    def prepare(self, graph: KnowledgeGraph) -> None:
        advice = (
            "Give ParseGraphEncoder a file of word_vectors for the language, or "
            'word_vectors="encoder" with encoder="google-bert/bert-base-multilingual-cased"'
        )
        if self.word_vectors == "glove":
            check_language(graph, "GloVe", advice)
        revision = self._resolve_revision(self.revision)
        if self.word_vectors == "encoder":
            check_language(graph, PretrainedModel(self.encoder, revision), advice)
        self.revision_ = revision

    def encode(self, graph: KnowledgeGraph, positions: np.ndarray) -> WordGraph:
        return join_parses(graph.features.rows("parse", positions), self._embed_words)

    def _resolve_revision(self, revision: str | None) -> str:
        if self.word_vectors in ("encoder", "glove"):
            name = self.encoder if self.word_vectors == "encoder" else _GLOVE_REPOSITORY
            return PretrainedModel(name, revision).revision
        path = Path(self.word_vectors).expanduser()
        if not path.is_file():
            raise FileNotFoundError(
                f"word_vectors must be 'encoder', 'glove' or a file; {str(path)!r} is no file."
            )
        return compute_checksum(path, revision)

    def _embed_words(self, words: list[str]) -> np.ndarray:
        revision = self._resolve_revision(self.revision_)
        settings = {"revision": revision, "n_dimensions": str(self.n_dimensions)}
        cache = TextCache("word-vectors", settings, self.verbose)
        # A graph of no words still has vectors of the right length.
        return cache.arrays(words or [""], partial(self._compute, revision))[: len(words)]

    def _compute(self, revision: str, words: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
        if self.word_vectors == "encoder":
            encoder = PretrainedModel(self.encoder, revision)
            n_dimensions = self.n_dimensions or _ENCODER_DIMENSIONS
            yield words, compute_encoder_vectors(words, encoder, n_dimensions, self.verbose)
            return
        path = Path(self.word_vectors).expanduser()
        if self.word_vectors == "glove":
            glove = PretrainedModel(_GLOVE_REPOSITORY, revision)
            path = glove.download(self.verbose, (_GLOVE_ARCHIVE,)) / _GLOVE_ARCHIVE
        yield words, read_file_vectors(words, path, self.n_dimensions)
