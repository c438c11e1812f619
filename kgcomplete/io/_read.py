"""Graphs from files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.utils import Bunch

from .._errors import Advice, InputError, Parameter
from ..graph import KnowledgeGraph
from ..graph._columns import NODE_ROLES, ROW_ROLES, Columns, by_role, listed
from ..graph._tables import text_series
from ._decisions import AnnotatedGraph
from ._files import FilePath, plain_name
from ._literal_rows import move_literal_rows
from ._merge import collect_ids, merge_parts, report_skipped_rows
from .formats import SIZE_LIMITS, GraphParts, ReadOptions, read_files, warn_input

type Paths = FilePath | Sequence[FilePath] | None

_SPLITS = ("train", "valid", "test")


def read_graph(
    path: Paths,
    descriptions: Paths | Mapping[Any, str] | pd.Series = None,
    *,
    relations: Paths = None,
    columns: Columns = None,
    description_columns: Columns = None,
    language: str | None = None,
    sheet: str | None = None,
    description_sheet: str | None = None,
    encoding: str = "utf-8",
    max_bad_rows: int | None = None,
) -> KnowledgeGraph:
    """Read a graph from tables, record files, graph files or ontologies.

    The suffix gives the format and any compression; where formats share a suffix, the content
    decides. Every id is text: ``007`` is not ``7``.

    Parameters
    ----------
    path : path, list of paths or None
        The triples: head, relation, tail and perhaps a true-or-false label, a weight and a time.
        Several files are joined in order, and the rows of one without labels are true. In a file
        of decisions, an accepted removal withdraws the fact from the other files, and an undecided
        row is left out. None reads descriptions alone.
    descriptions : path, list of paths, dict or Series, optional
        The entities: id, name, description and type, and attributes in the other columns. Later
        files override earlier ones, and the text in the files of ``path``.
    relations : path or list of paths, optional
        The relations: id and name, or id, name and description.
    columns, description_columns : list or dict, optional
        The columns, if they lack the usual names: in the orders above, or by those keys. A list of
        two is head and tail, or id and description. Give names for a file with a header, and
        indices from 0 for a file without.
    language : str, optional
        The language to prefer in labels and comments, such as ``"zh"``. By default English.
    sheet, description_sheet : str, optional
        A workbook's sheet, if more than one could be meant.
    encoding : str, default="utf-8"
        The encoding of text files.
    max_bad_rows : int, optional
        How many malformed rows of one file may be skipped, with a warning. By default 5% of them.

    Returns
    -------
    graph : KnowledgeGraph

    Raises
    ------
    ValueError
        With the file, the row and the cause, if a file is malformed or can be read in two ways, or
        if no id of a descriptions file occurs in the triples.
    """
    rows = read_annotated_graph(
        path,
        descriptions,
        relations=relations,
        columns=columns,
        description_columns=description_columns,
        language=language,
        sheet=sheet,
        description_sheet=description_sheet,
        encoding=encoding,
        max_bad_rows=max_bad_rows,
    )
    # Beside a graph's file, leaving such a row out is all that a fit needs.
    if rows.is_undecided.any() and len(_list_paths(path, "path")) == 1:
        advice = Advice(
            "read the file with read_decisions, and give them to update as undecided=",
            "give the file to 'kgcomplete update'",
        )
        warn_input(
            t"Left out {rows.is_undecided.sum():,} undecided rows. To take their decisions back "
            t"from a model, {advice}."
        )
    return rows.select_stated()


def read_decisions(path: FilePath | Sequence[FilePath]) -> pd.DataFrame:
    """Read what a review page exported, with its undecided rows and all its columns.

    Parameters
    ----------
    path : path or list of paths

    Returns
    -------
    decisions : DataFrame
        ``head``, ``relation``, ``tail`` and ``label``, which is missing where a decision was taken
        back. Then those that the files have of ``proposal``, ``probability``, the three names,
        ``reason`` and ``decided_at``. ``write_review`` and ``write_triples`` take it.
    """
    return read_annotated_graph(path).to_decisions()


def read_annotated_graph(
    path: Paths,
    descriptions: Any = None,
    *,
    relations: Paths = None,
    columns: Columns = None,
    description_columns: Columns = None,
    language: str | None = None,
    sheet: str | None = None,
    description_sheet: str | None = None,
    encoding: str = "utf-8",
    max_bad_rows: int | None = None,
) -> AnnotatedGraph:
    """Read as ``read_graph`` does, and keep the undecided rows and the annotations."""
    options = ReadOptions("triples", by_role(columns, ROW_ROLES), sheet, language, encoding)
    paths = _list_paths(path, "path")
    parts = read_files(paths, options)
    given = by_role(description_columns, NODE_ROLES)
    options = replace(options, columns=given, sheet=description_sheet)
    parts = _add_texts(parts, descriptions, relations, options, max_bad_rows)
    if paths and not any(len(part.triples) for part in parts):
        message = f"{paths[0]}: It holds no triples that link two entities."
        if any(part.may_hold_values and part.literals is not None for part in parts):
            message += " Its tails are numbers or dates. If they are ids, describe them in a file."
        raise ValueError(message)
    return AnnotatedGraph.from_parts(merge_parts(parts), parts).drop_overruled()


def read_splits(
    folder: FilePath,
    *,
    columns: Columns = None,
    encoding: str = "utf-8",
    max_bad_rows: int | None = None,
) -> Bunch:
    """Read a directory of training, validation and test triples as graphs that share their tables.

    Parameters
    ----------
    folder : path
        It holds files named ``train``, ``valid`` (or ``dev``) and ``test``, and perhaps
        ``entities``, ``relations``, ``valid_negatives`` and ``test_negatives``, with the suffix of
        any format that ``read_graph`` reads. OpenKE's ``train2id.txt`` and so on also serve.
    columns, encoding, max_bad_rows
        As in ``read_graph``.

    Returns
    -------
    splits : Bunch
        ``train``, ``valid`` and ``test``. Where the directory has false triples, also
        ``valid_labelled`` and ``test_labelled``: the true rows, then the false, with labels.
    """
    files = _find_split_files(Path(folder).expanduser())
    names = [name for name in files if name not in ("entities", "relations")]
    options = ReadOptions(columns=by_role(columns, ROW_ROLES), encoding=encoding)
    parts = read_files([files[name] for name in names], options)
    options = replace(options, columns={})
    parts = _add_texts(parts, files.get("entities"), files.get("relations"), options, max_bad_rows)
    graph = merge_parts(parts)
    stops = np.cumsum([len(part.triples) for part in parts[: len(names)]])
    rows = dict(zip(names, np.split(np.arange(len(graph)), stops[:-1]), strict=True))
    is_stated = ~AnnotatedGraph.from_parts(graph, parts).is_undecided
    rows = {name: indices[is_stated[indices]] for name, indices in rows.items()}
    splits = Bunch(**{part: graph[rows[part]] for part in _SPLITS})
    for part in _SPLITS:
        if (false_rows := rows.get(f"{part}_negatives")) is not None:
            labelled = splits[f"{part}_labelled"] = graph[np.append(rows[part], false_rows)]
            labelled.labels = np.append(splits[part].truth(), np.zeros(len(false_rows), bool))
    return splits


def _find_split_files(directory: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    names = (*_SPLITS, "valid_negatives", "test_negatives", "entities", "relations")
    numbered = {f"{name}2id": name for name in _SPLITS}
    for path in sorted(filter(Path.is_file, directory.iterdir())):
        stem, suffix = os.path.splitext(plain_name(path).name.lower())
        name = "valid" if stem in ("dev", "validation") else stem
        is_split = (name in names or name in numbered) and suffix in SIZE_LIMITS
        if is_split and found.setdefault(name, path) != path:
            raise ValueError(f"{directory} has both {found[name].name} and {path.name}. Keep one.")
    if "train" not in found:  # OpenKE's directory
        found |= {name: found[stem] for stem, name in numbered.items() if stem in found}
    if missing := [name for name in _SPLITS if name not in found]:
        raise FileNotFoundError(
            f"{directory} has no {missing[0]} file, such as {missing[0]}.tsv. To split a single "
            "file, use read_graph and split_graph."
        )
    return {name: found[name] for name in names if name in found}


def _list_paths(paths: Any, parameter: str) -> list[Path]:
    items = [] if paths is None else paths if isinstance(paths, list | tuple) else [paths]
    if not all(isinstance(path, str | os.PathLike) for path in items):
        raise TypeError(
            f"{parameter} must be a file's path or a list of paths; got {type(paths).__name__}. "
            "For data in memory, use KnowledgeGraph."
        )
    return list(map(Path, items))


def _add_texts(
    parts: list[GraphParts],
    descriptions: Any,
    relations: Paths,
    options: ReadOptions,
    max_bad_rows: int | None,
) -> list[GraphParts]:
    """Return ``parts`` and those of the files that describe their entities and relations."""
    if max_bad_rows is not None and not (isinstance(max_bad_rows, Integral) and max_bad_rows >= 0):
        raise InputError(t"{Parameter('max_bad_rows', max_bad_rows)} is not a count of rows.")
    report_skipped_rows(parts, max_bad_rows, warn=False)
    texts = []
    if isinstance(descriptions, Mapping | pd.Series):
        series = text_series(descriptions, "descriptions").rename(str)
        texts = [GraphParts(entities=pd.DataFrame({"name": "", "description": series}))]
        _check_overlap("descriptions", [texts[0].entities], collect_ids(parts, "head", "tail"))
    elif paths := _list_paths(descriptions, "descriptions"):
        known_ids = collect_ids(parts, "head", "tail")
        files = read_files(paths, replace(options, content="entities", known_ids=known_ids))
        texts = [replace(part, triples=GraphParts().triples) for part in files]
        _check_overlap(", ".join(map(str, paths)), [part.entities for part in texts], known_ids)
    for path in _list_paths(relations, "relations"):
        known_ids = collect_ids(parts, "relation")
        options = replace(options, content="relations", columns={}, sheet=None, known_ids=known_ids)
        files = read_files([path], options)
        _check_overlap(path, [part.relations for part in files], known_ids)
        omitted: dict[str, Any] = dict.fromkeys(["entities", "literals", "types", "attributes"])
        texts += [replace(part, triples=GraphParts().triples, **omitted) for part in files]
    report_skipped_rows(parts + texts, max_bad_rows, warn=True)
    move_literal_rows(parts + texts)
    return parts + texts


def _check_overlap(source: Any, frames: list[pd.DataFrame | None], known_ids: pd.Index) -> None:
    ids = pd.concat([pd.DataFrame(), *frames]).index
    if len(known_ids) and not (known_ids.get_indexer(ids) >= 0).any():
        advice = Advice("description_columns={'id': ...}", "--description-columns id=COLUMN")
        raise InputError(
            t"{source}: None of its ids occurs in the triples. It has {listed(ids[:3])}, and they "
            t"have {listed(known_ids[:3])}. Spell the ids alike or, if they are in another column, "
            t"name it with {advice}."
        )
