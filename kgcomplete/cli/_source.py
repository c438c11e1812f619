"""What a command works on: a saved model, or a graph to fit one on."""

import math
import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
lazy import joblib

from .._errors import InputError
from ..graph import KnowledgeGraph, Vocabulary
from ..graph._columns import TRIPLE_ROLES
from ..io import AnnotatedGraph, plain_name, read_annotated_graph, read_splits
from ._arguments import FITTING, FLAGS, MODEL_SUFFIXES, READING
from ._messages import print_status
from ._validation_report import print_report
lazy from ..inference import get_final_estimator
lazy from ..pipelines import make_completer

_TRIPLE_OPTIONS = ("columns", "sheet", "encoding", "max_bad_rows")
_SPLIT_OPTIONS = ("columns", "encoding", "max_bad_rows")
_NO_DECISIONS = pd.DataFrame(columns=list(TRIPLE_ROLES))
_FIT_ONLY_OPTIONS = [name for name in READING | FITTING if name not in _TRIPLE_OPTIONS]


def is_model(path: str) -> bool:
    """Whether the name is a model's. Loading one runs code, so the content never decides."""
    return plain_name(path).suffix.lower() in MODEL_SUFFIXES


def _get_options(arguments: Namespace, names: Any) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _refuse_models(paths: Sequence[str]) -> None:
    if model := next(filter(is_model, paths), None):
        raise ValueError(f"{model} is named as a saved model, but triples are expected there.")


def read_files(paths: Sequence[str], arguments: Namespace) -> AnnotatedGraph:
    """Read a graph with its text."""
    _refuse_models(paths)
    options = _get_options(arguments, READING)
    if options.get("language") == "multilingual":
        del options["language"]
    return read_annotated_graph(list(paths) or None, **options)


def _read_rows(paths: Sequence[str], arguments: Namespace) -> AnnotatedGraph:
    _refuse_models(paths)
    return read_annotated_graph(list(paths), **_get_options(arguments, _TRIPLE_OPTIONS))


def read_triples(paths: Sequence[str], arguments: Namespace) -> KnowledgeGraph:
    """Read triples that go with a graph, such as its test set."""
    return _read_rows(paths, arguments).select_stated()


def read_parts(
    paths: Sequence[str], arguments: Namespace
) -> tuple[dict[str, KnowledgeGraph], pd.DataFrame]:
    """Return the files as ``train``, or a directory's splits, and the rows from a review page."""
    if len(paths) > 1 or not Path(paths[0]).expanduser().is_dir():
        rows = read_files(paths, arguments)
        return {"train": rows.select_stated()}, rows.select_reviewed().to_decisions()
    # The language also chooses the encoder.
    if unused := _get_options(arguments, sorted(READING.keys() - {*_SPLIT_OPTIONS, "language"})):
        raise ValueError(
            f"{FLAGS[next(iter(unused))]} has no effect on the directory {paths[0]}, whose text is "
            "in its files entities and relations. Leave it out, or name the files of triples."
        )
    splits = read_splits(paths[0], **_get_options(arguments, _SPLIT_OPTIONS))
    print_status(arguments, f"The graph is the train file of {paths[0]}, without valid and test.")
    return splits, _NO_DECISIONS


class Source:
    """Reads its files at once and fits late, so that a mistake shows before the long wait.

    Attributes
    ----------
    graph : KnowledgeGraph or None
        What to fit on; None for a saved model.
    splits : dict of KnowledgeGraph
        A directory's ``valid`` and ``test``, among others.
    entities, relations : Vocabulary
    decisions : DataFrame
        As from ``read_decisions``. Files that follow a graph also join it. Files may follow a
        model only with ``takes_decisions``.
    """

    def __init__(
        self, paths: Sequence[str], arguments: Namespace, takes_decisions: bool = False
    ) -> None:
        self._arguments = arguments
        self.graph: KnowledgeGraph | None = None
        self.splits: dict[str, KnowledgeGraph] = {}
        if not is_model(paths[0]):
            self.splits, self.decisions = read_parts(paths, arguments)
            self.graph = self.splits["train"]
            self.entities = Vocabulary.from_table("entity", self.graph.entities)
            self.relations = Vocabulary.from_table("relation", self.graph.relations)
            return
        if len(paths) > 1 and not takes_decisions:
            raise ValueError(f"A saved model stands alone here, but {paths[1]} follows it.")
        if unused := _get_options(arguments, _FIT_ONLY_OPTIONS):
            raise ValueError(
                f"{FLAGS[next(iter(unused))]} has no effect on the saved model {paths[0]}. Leave "
                "it out, or give the graph's files in place of the model."
            )
        self.model, indexed = load_model(paths[0])
        self.entities, self.relations = indexed.entities, indexed.relations
        self.decisions = self._read_decisions(paths[1:]) if paths[1:] else _NO_DECISIONS

    @cached_property
    def model(self) -> Any:
        """The fitted model."""
        assert self.graph is not None
        valid = self.splits.get("valid_labelled", self.splits.get("valid"))
        if self._arguments.valid:
            valid = read_triples([self._arguments.valid], self._arguments)
        return _fit_model(self.graph, valid, self._arguments)

    def resolve_triple(self, labels: Sequence[str | None]) -> tuple[Any, ...]:
        """Return the ids that a typed head, relation and tail stand for. None stays."""
        vocabularies = (self.entities, self.relations, self.entities)
        return tuple(
            None if label is None else resolve_ids([label], vocabulary)[0]
            for label, vocabulary in zip(labels, vocabularies, strict=True)
        )

    def read_triples(self, paths: Sequence[str]) -> KnowledgeGraph:
        """Read more triples, and give their ids the types that they have here."""
        graph = cast_graph_ids(read_triples(paths, self._arguments), self.entities, self.relations)
        if (self.entities.find(graph.entities.index) < 0).all():
            raise ValueError(
                f"{paths[0]}: None of its entities is in the graph. It has "
                f"{graph.entities.index[0]!r}, and the graph has {self.entities.ids[0]!r}."
            )
        return graph

    def _read_decisions(self, paths: Sequence[str]) -> pd.DataFrame:
        """Read triples with the ids that their ids or names stand for. An unknown one raises."""
        rows = _read_rows(paths, self._arguments)
        try:
            entities = resolve_ids(rows.graph.entities.index, self.entities)
            relations = resolve_ids(rows.graph.relations.index, self.relations)
        except ValueError as error:
            raise InputError(t"{', '.join(paths)}: {error}") from error
        return replace(rows, graph=rows.graph.with_ids(entities, relations)).to_decisions()


def cast_graph_ids(
    graph: KnowledgeGraph, entities: Vocabulary, relations: Vocabulary
) -> KnowledgeGraph:
    """Return a graph from files with the ids of a model's types."""
    return graph.with_ids(
        _cast_ids(graph.entities.index, entities), _cast_ids(graph.relations.index, relations)
    )


def resolve_ids(labels: Sequence[str], vocabulary: Vocabulary) -> list[Any]:
    """Return the id that each id or name stands for, or raise with close matches."""
    return vocabulary.ids[vocabulary.resolve(_cast_ids(labels, vocabulary))].tolist()


def _cast_ids(labels: Any, vocabulary: Vocabulary) -> list[Any]:
    """A model fitted in Python may have numbers as ids, where files and arguments have text."""
    numbers = {str(label): label for label in vocabulary.ids if not isinstance(label, str)}
    known = vocabulary.find(labels) >= 0
    return [
        label if found else numbers.get(label, label)
        for label, found in zip(labels, known, strict=True)
    ]


def load_model(path: str) -> tuple[Any, Any]:
    """Return a saved model and its indexed graph."""
    with Path(path).expanduser().open("rb") as file:
        try:
            model = joblib.load(file)
        except MemoryError:
            raise
        except Exception as error:  # unpickling arbitrary bytes can raise anything
            raise ValueError(
                f"{path} is not a model that can be loaded ({type(error).__name__}: {error}). "
                "'kgcomplete fit' saves one."
            ) from error
    try:
        return model, get_final_estimator(model).graph_
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{path} holds a {type(model).__name__}, not a fitted kgcomplete model. "
            "'kgcomplete fit' saves one."
        ) from error


def _fit_model(graph: KnowledgeGraph, valid: KnowledgeGraph | None, arguments: Namespace) -> Any:
    print_status(
        arguments,
        f"Fitting on {len(graph):,} triples, {len(graph.entities):,} entities and "
        f"{len(graph.relations):,} relations.",
    )
    start = time.monotonic()
    model = _build_model(arguments).fit(graph, model__X_val=valid)
    score = model[-1].validation_score_
    quality = (
        "Too few facts could be held out: the quality is unknown, and probabilities are rough."
        if math.isnan(score)
        else f"MRR on held-out facts: {score:.3f} (1 is best)."
    )
    print_status(arguments, f"Fitted in {time.monotonic() - start:.0f} s. {quality}")
    if not arguments.quiet:
        print_report(model[-1])
    return model


def _build_model(arguments: Namespace) -> Any:
    language = (arguments.language or "en").split("-")[0]
    model = make_completer(
        language if language in ("en", "zh") else "multilingual",
        arguments.seed or 0,
        **_get_options(arguments, ["preset"]),
    )
    settings = {"embed__model": arguments.encoder, "model__missing_ratio": arguments.missing_ratio}
    settings["model__checkpoint"] = arguments.checkpoint
    settings["model__target_relations"] = arguments.target_relations
    for_every_step = {"device": arguments.device, "verbose": 0 if arguments.quiet else None}
    for name in model.get_params():
        if "__" in name:
            settings.setdefault(name, for_every_step.get(name.rpartition("__")[2]))
    return model.set_params(**{name: v for name, v in settings.items() if v is not None})
