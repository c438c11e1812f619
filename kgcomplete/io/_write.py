"""Triples to files."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

import pandas as pd

from .._errors import InputError, Parameter
from ..graph import KnowledgeGraph
from ._decisions import list_names
from ._files import FilePath, check_destination, plain_name, write_bytes
from .exports import EXPORTS, TABLE_EXPORTS, Export, ExportOptions
from .exports._base import TRIPLE, skip_rows
from .formats._annotations import NAME_COLUMNS, UNDECIDED


def write_triples(
    frame: pd.DataFrame | KnowledgeGraph,
    path: FilePath | TextIO,
    *,
    format: str | None = None,
    node_key: str | Mapping[str, str] | None = None,
    named_graph: str | None = None,
    delete_false: bool = False,
) -> None:
    """Write triples, such as suggestions, as a table or as changes to the graph's source.

    ``read_graph`` reads the same ids back from a table. A file is replaced only once the new one
    is complete. Text never becomes a spreadsheet formula or a part of a query.

    Parameters
    ----------
    frame : DataFrame or KnowledgeGraph
        ``head``, ``relation`` and ``tail``, which are written first and as text. Tables keep all
        other columns. The other formats read ``label``, ``weight``, ``probability``, ``reason``
        and the ``proposal`` of ``read_decisions``.
    path : str, path or text stream
        The suffix gives the format: ``.tsv``, ``.csv``, ``.xlsx``, ``.parquet``, ``.nt``,
        ``.cypher``, ``.ru`` (a SPARQL update) or ``.jsonl`` (KGX), and then perhaps ``.gz``,
        ``.bz2``, ``.xz`` or ``.zip``. An open text stream gets TSV by default.
    format : str, optional
        For a stream, or where the suffix does not tell: ``"robot"`` for a ROBOT template,
        ``"robot-removals"`` for one of the accepted removals, ``"kgx"``, ``"cypher"``,
        ``"sparql"``, ``"ntriples"``, ``"csv"`` or ``"tsv"``.
    node_key : str or dict, optional
        Cypher only. What holds an entity's id in the database: ``"property"``,
        ``"Label.property"``, ``"id()"`` or ``"elementId()"``. For ids such as ``Mill:1``, a dict
        from each id space to one of those. By default the property ``id``, unless all ids are
        numbers.
    named_graph : str, optional
        SPARQL only. The IRI of the graph to change, in place of the default graph.
    delete_false : bool, default=False
        Cypher and SPARQL only. Whether all rows labelled false delete their facts from the
        database. Otherwise only accepted removals do, and the others are left out, with a warning.

    Examples
    --------
    >>> import sys
    >>> import kgcomplete as kg
    >>> graph = kg.KnowledgeGraph([("aspirin", "treats", "pain")])
    >>> kg.write_triples(graph, sys.stdout)  # doctest: +NORMALIZE_WHITESPACE
    head relation tail
    aspirin treats pain
    """
    options = {"node_key": node_key, "named_graph": named_graph, "delete_false": delete_false}
    if isinstance(path, str | os.PathLike):
        write_bytes(path, encode_output(frame, path, format, **options))
    else:
        path.write(encode_output(frame, None, format, **options).decode())


def encode_output(
    frame: pd.DataFrame | KnowledgeGraph,
    path: FilePath | None,
    format: str | None = None,
    **options: Any,
) -> bytes:
    """Return what ``write_triples`` would write to ``path``, or for None to a stream."""
    export, suffix = _find_export(path, format, EXPORTS)
    for name, value in options.items():
        if value not in (None, False) and name not in export.option_names:
            formats = " and ".join(row.name for row in EXPORTS if name in row.option_names)
            raise InputError(t"{Parameter(name)} is for {formats}, not for {export.name}.")
    if isinstance(frame, KnowledgeGraph):
        frame = frame.triples if export in TABLE_EXPORTS else _add_names(frame)
    table = _move_ids_first(frame)
    if export not in TABLE_EXPORTS and "error_probability" in table and "label" not in table:
        raise InputError(
            t"{Parameter('format', export.name)} would state the suspected errors as facts. Write "
            t"a table, or export the decisions of a review page."
        )
    return export.encode(_convert_undecided(table, export), ExportOptions(suffix, **options))


def check_output(path: FilePath, *, triples: bool = True) -> None:
    """Raise now if ``write_triples``, or else ``write_table``, could not write ``path``."""
    _find_export(path, None, EXPORTS if triples else TABLE_EXPORTS)


def write_table(frame: pd.DataFrame, path: FilePath) -> None:
    """Write the columns of any frame as ``write_triples`` would, in any of its table formats."""
    export, suffix = _find_export(path, None, TABLE_EXPORTS)
    write_bytes(path, export.encode(frame.rename(columns=str), ExportOptions(suffix)))


def _find_export(
    path: FilePath | None, name: str | None, exports: Sequence[Export]
) -> tuple[Export, str]:
    """Return the format and its suffix, or raise if it cannot be written to ``path``."""
    candidates = [row for row in exports if name in (None, row.name)]
    if not candidates:
        names = ", ".join(row.name for row in exports)
        raise InputError(t"{Parameter('format')} must be one of {names}; got {name!r}.")
    if path is None:
        if not candidates[0].is_text:
            raise InputError(t"{Parameter('format', name)} is binary, and needs an output file.")
        return candidates[0], candidates[0].suffixes[0]
    suffix = plain_name(path).suffix.lower()
    for export in candidates:
        if suffix in export.suffixes:
            check_destination(path)
            return export, suffix
    problem = (
        t"{path} is not a name for {Parameter('format', name)}"
        if name
        else t"Cannot tell the format of {path} from its name"
    )
    suffixes = ", ".join(dict.fromkeys(suffix for row in candidates for suffix in row.suffixes))
    raise InputError(
        t"{problem}. End it with one of {suffixes}, and then perhaps .gz, .bz2, .xz or .zip."
    )


def _add_names(graph: KnowledgeGraph) -> pd.DataFrame:
    return graph.triples.assign(**dict(zip(NAME_COLUMNS, list_names(graph), strict=True)))


def _convert_undecided(table: pd.DataFrame, export: Export) -> pd.DataFrame:
    """A missing label marks a decision that was taken back, which only a table can state."""
    if "label" not in table or table["label"].dtype != "boolean":
        return table
    is_undecided = table["label"].isna().to_numpy()
    if export not in TABLE_EXPORTS:
        return skip_rows(table, is_undecided, "they are undecided")
    if not is_undecided.any():
        return table
    return table.assign(label=table["label"].astype("str").str.lower().fillna(UNDECIDED))


def _move_ids_first(frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"Expected a DataFrame or a KnowledgeGraph; got {type(frame).__name__}.")
    for name in TRIPLE:
        if name not in frame:
            raise ValueError(f"The frame has no column {name!r}; it has {list(frame.columns)}.")
        if (frame[name].isna() | (frame[name] == "")).any():
            raise ValueError(f"The column {name!r} has a missing value.")
    others = [name for name in frame.columns if name not in TRIPLE]
    ids = {name: frame[name].astype(object).map(str) for name in TRIPLE}
    return frame[[*TRIPLE, *others]].assign(**ids)
