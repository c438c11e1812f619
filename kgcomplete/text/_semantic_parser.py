"""The step that parses each entity's text."""

from collections.abc import Collection, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from .._devices import resolve_device
from .._parameters import check_choice, check_integer
from .._persistence import public
from ..graph import KnowledgeGraph
from ._base import EntityTransformer
from ._cache._text_cache import TextCache
from ._cache._workers import check_n_jobs, run_on_workers
from ._language import check_language
from ._parsing._hanlp import HanLPParser
from ._parsing._loading import BUILTIN, resolve_revisions
from ._parsing._parse import TASK_OF_OUTPUT, Analysis, make_parse
from ._pretrained._hub import ModelName, check_model_name

# Raise this when a change to the code changes what is cached for a text.
_ANALYSIS_VERSION = 2


@public
@dataclass(eq=False, repr=False)
class SemanticParser(EntityTransformer):
    """Parse each entity's text with HanLP, and add the feature ``"parse"``.

    The feature is an object array with one :class:`~kgcomplete.text.Parse` per entity. A text is
    parsed once, and the cache then serves every ``output``.

    Parameters
    ----------
    model : str or path, default="builtin"
        ``"builtin"`` is the small English model in this package. Otherwise a HanLP multi-task
        model: a name in ``hanlp.pretrained.mtl``, its URL, or a directory. HanLP's own models are
        not licensed for commercial use.
    output : {"semantic", "syntactic", "roles"}, default="semantic"
        The edges to give: semantic dependencies, the syntax tree, or one from each predicate to
        the head word of each of its arguments. The built-in model's semantic graph joins the
        tree, enhanced Universal Dependencies and the roles; it is not the DM scheme.
    max_characters : int, default=3000
        Only this much of each text is parsed: about 500 English words.
    device : str, default="auto"
        A torch device. ``"auto"`` takes a GPU if there is one.
    verbose : bool, default=True
        Show progress on stderr while there are texts to parse.
    n_jobs : int, optional
        How many of joblib's workers share the texts. By default one, or all of a Dask back end.
    revision : str, optional
        Of the hub encoder under the built-in model, as in :class:`BertCLSStacker`.

    Examples
    --------
    >>> from kgcomplete import KnowledgeGraph
    >>> graph = KnowledgeGraph([("a", "treats", "b")], {"a": "Antibiotics killed the germs."})
    >>> parsed = SemanticParser(output="roles", verbose=False).fit_transform(graph)
    >>> parsed.features["parse"][0].edges
    ((1, 0, 'ARG0'), (1, 3, 'ARG1'))
    """

    feature_name = "parse"
    encoder_revision_ = None  # formats 1 and 2 recorded none

    model: ModelName = BUILTIN
    output: str = "semantic"
    _: KW_ONLY
    max_characters: int = 3000
    device: str = "auto"
    verbose: bool = True
    n_jobs: int | None = None
    revision: str | None = None

    def check_parameters(self) -> None:
        check_model_name("model", self.model, self.revision)
        check_choice("output", self.output, TASK_OF_OUTPUT)
        check_integer("max_characters", self.max_characters)
        check_n_jobs(self.n_jobs)
        resolve_device(self.device)

    def prepare(self, graph: KnowledgeGraph) -> None:
        if self.model == BUILTIN:
            advice = (
                "Give SemanticParser a HanLP model for the language, such as "
                'model="CLOSE_TOK_POS_NER_SRL_DEP_SDP_CON_ELECTRA_SMALL_ZH" for Chinese'
            )
            check_language(graph, "the built-in parser", advice)
        self.revision_, self.encoder_revision_ = resolve_revisions(self.model, None, self.revision)

    def encode(self, graph: KnowledgeGraph, positions: np.ndarray) -> np.ndarray:
        revisions = resolve_revisions(self.model, self.revision_, self.encoder_revision_)
        settings = {"revisions": revisions, "version": _ANALYSIS_VERSION}
        texts = [text[: self.max_characters] for text in graph.texts(positions)]
        compute = run_on_workers(partial(self._analyse, revisions[1]), self.n_jobs)
        analyses = TextCache("parse", settings, self.verbose).objects(texts, compute)
        parses = np.empty(len(texts), dtype=object)
        for row, sentences in enumerate(analyses):
            if sentences:
                self._check_has_output(sentences[0])
            parses[row] = make_parse(sentences, self.output)
        return parses

    def _analyse(
        self, encoder_revision: str | None, texts: list[str]
    ) -> Iterator[tuple[list[str], list[list[Analysis]]]]:
        parser = HanLPParser(self.model, self.device, self.verbose, encoder_revision)
        self._check_has_output(parser.tasks)
        return parser.analyse_texts(texts)

    def _check_has_output(self, tasks: Collection[Any]) -> None:
        if TASK_OF_OUTPUT[self.output] not in tasks:
            offered = [output for output, task in TASK_OF_OUTPUT.items() if task in tasks]
            raise ValueError(
                f"output={self.output!r} needs the task {TASK_OF_OUTPUT[self.output]!r}, which "
                f"the model {str(self.model)!r} lacks. Its outputs are {offered}."
            )
