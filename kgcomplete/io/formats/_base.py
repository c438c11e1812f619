"""What a format's reader takes and returns."""

import codecs
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string.templatelib import Template
from typing import Literal

import pandas as pd
import pyarrow as pa

from ..._errors import InputError, InputWarning, Parameter
from ...graph import Schema
from ...graph._columns import TRIPLE_ROLES
from .._files import MAX_BYTES
from .._raw_table import TEXT


@dataclass(frozen=True)
class ReadOptions:
    """The options for the files of one argument of ``read_graph``.

    ``content`` is what that argument provides. For the text of entities or relations,
    ``known_ids`` holds the ids that the triples use.
    """

    content: Literal["triples", "entities", "relations"] = "triples"
    columns: Mapping[str, str | int] = field(default_factory=dict)
    sheet: str | None = None
    language: str | None = None
    encoding: str = "utf-8"
    known_ids: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise InputError(t"{Parameter('encoding', self.encoding)} is not a codec.") from error


@dataclass(frozen=True, eq=False)
class Source:
    """The file ``paths[index]``, with its unpacked bytes and its format's lower-case suffix."""

    paths: list[Path]
    index: int
    data: bytes
    suffix: str
    options: ReadOptions

    @property
    def path(self) -> Path:
        return self.paths[self.index]


def warn_input(message: Template | str) -> None:
    """Issue an ``InputWarning`` at the first caller outside the package."""
    warnings.warn(InputWarning(message), skip_file_prefixes=(str(Path(__file__).parents[2]),))


def encode_triples(rows: pd.DataFrame | Iterable[tuple[str, str, str]] = ()) -> pa.Table:
    """Return triples with dictionary-encoded ids.

    A frame may also have ``label`` (bool), ``weight`` (float) and ``time`` (``datetime64[us]``).
    """
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(list(rows), columns=list(TRIPLE_ROLES[:3]), dtype=object)
    ids = {role: pa.array(rows[role], TEXT).dictionary_encode() for role in TRIPLE_ROLES[:3]}
    return pa.table(ids | {name: rows[name] for name in rows.columns if name not in ids})


@dataclass
class GraphParts:
    """What one file says. Every id is text.

    Attributes
    ----------
    triples : Table
        As ``encode_triples`` returns them, and perhaps the columns of ``extract_annotations``.
    entities, relations : DataFrame
        ``name`` and ``description`` by id, with "" for none. Each id of ``entities`` is an entity.
    literals : DataFrame
        ``head``, ``relation`` and ``value``. Those that ``parse_values`` reads are also attributes.
    types : DataFrame
        ``entity`` and ``type``. Like attributes, those of an id that is no entity are dropped.
    attributes : DataFrame
        By entity id, typed or as text. A column that ``parse_values`` rejects is ignored.
    schema : Schema
    ignored_columns : list of str
        The names of what was not read, without the file's name.
    skipped_rows : dict
        By row number, why a row was skipped, as in ``{50: "has no tail"}``. ``read_graph`` warns
        about a few of ``row_count`` (by default, the triples and these), and refuses many.
    row_unit : str
        What the numbers count, such as ``"line"``.
    may_hold_values : bool
        Whether the format cannot tell a tail that is a number or a date from an id.
    has_relation_column : bool
        False for a plain edge list.
    path : Path
        Set after the reader returns.
    """

    triples: pa.Table = field(default_factory=encode_triples)
    entities: pd.DataFrame | None = None
    relations: pd.DataFrame | None = None
    literals: pd.DataFrame | None = None
    types: pd.DataFrame | None = None
    attributes: pd.DataFrame | None = None
    schema: Schema | None = None
    ignored_columns: list[str] = field(default_factory=list)
    skipped_rows: dict[int, str] = field(default_factory=dict)
    row_count: int = 0
    row_unit: str = "row"
    may_hold_values: bool = False
    has_relation_column: bool = True
    path: Path | None = None


@dataclass(frozen=True)
class Format:
    """One row of the format table.

    A file is read by the first format that has its suffix and whose ``matches`` accepts it, or
    else by the one with no ``matches``. ``combine`` derives further parts from the parts of all
    files of one argument that share that function. The file's name is added to a reader's
    ``ValueError``.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Source], GraphParts]
    matches: Callable[[Source], bool] | None = None
    max_bytes: int = MAX_BYTES
    combine: Callable[[list[GraphParts], ReadOptions], GraphParts] | None = None
