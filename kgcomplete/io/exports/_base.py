"""What an output format's encoder takes, and the rows that it may state as facts."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string.templatelib import Template
from typing import Any

import numpy as np
import pandas as pd

from ..._errors import InputError, InputWarning, Parameter
from ...graph import escape_controls
from ...graph._rows import convert_labels
from ..formats._annotations import REMOVAL

TRIPLE = ["head", "relation", "tail"]
_IO_DIRECTORY = (str(Path(__file__).parents[1]),)


@dataclass(frozen=True)
class ExportOptions:
    """The output's suffix, and the keyword arguments of ``write_triples``."""

    suffix: str
    node_key: str | Mapping[str, str] | None = None
    named_graph: str | None = None
    delete_false: bool = False


@dataclass(frozen=True)
class Export:
    """One row of the table of output formats.

    A suffix selects the first row that has it; later rows need their ``name`` as ``format``.
    ``encode`` gets a frame that starts with ``head``, ``relation`` and ``tail`` as text.
    ``option_names`` are the fields of ``ExportOptions`` that it reads.
    """

    name: str
    suffixes: tuple[str, ...]
    encode: Callable[[pd.DataFrame, ExportOptions], bytes]
    option_names: tuple[str, ...] = ()
    is_text: bool = True


def iterate_triples(table: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    """Yield each row's head, relation and tail."""
    return zip(*(table[name].tolist() for name in TRIPLE), strict=True)


def get_labels(table: pd.DataFrame) -> np.ndarray:
    """Return whether each row is true."""
    return convert_labels(table.get("label", np.ones(len(table), bool)), len(table))


def find_removals(table: pd.DataFrame, is_accepted: bool = True) -> np.ndarray:
    """Return whether each row is a known fact whose removal a curator accepted, or rejected."""
    if "proposal" not in table:
        return np.zeros(len(table), bool)
    return table["proposal"].isin([REMOVAL]).to_numpy() & (get_labels(table) != is_accepted)


def get_reasons(table: pd.DataFrame) -> list[str]:
    """Return each row's reason on one line, or "". That of a kept fact would speak against it."""
    if "reason" not in table:
        return [""] * len(table)
    reasons = table["reason"].astype(object).mask(find_removals(table, is_accepted=False))
    return [escape_controls(str(text)) for text in reasons.fillna("")]


def select_statements(table: pd.DataFrame) -> pd.DataFrame:
    """Return each triple's last row, which overrules its earlier ones as in ``update``."""
    if "weight" in table:
        table = skip_rows(table, table["weight"] == 0, "a row of weight 0 states nothing")
    # drop_duplicates would compare text only up to its first NUL.
    last_indices = {triple: index for index, triple in enumerate(iterate_triples(table))}
    return table.iloc[sorted(last_indices.values())]


def select_changes(table: pd.DataFrame, options: ExportOptions) -> pd.DataFrame:
    """Return what to apply to a database. Without ``delete_false``, only removals delete."""
    table = select_statements(table)
    if options.delete_false:
        return table
    reason = t"they are labelled false. {Parameter('delete_false', True)} deletes such facts"
    return skip_rows(table, ~get_labels(table) & ~find_removals(table), reason)


def skip_rows(table: pd.DataFrame, mask: Any, reason: Template | str) -> pd.DataFrame:
    """Return the rows outside ``mask``, with a warning that counts the others."""
    if mask.any():
        first = tuple(table.loc[mask, TRIPLE].iloc[0])
        warn_caller(t"Left out {mask.sum():,} of {len(table):,} rows, such as {first}: {reason}.")
    return table.loc[~mask]


def skip_invalid_rows(
    table: pd.DataFrame, validators: Mapping[str, Callable[[str], Any]], reason: Template | str
) -> pd.DataFrame:
    """Skip the rows with an id that its column's validator rejects, or raise if all have one."""
    mask = np.zeros(len(table), bool)
    for column, is_valid in validators.items():
        ids = table[column].tolist()
        invalid_ids = {label for label in dict.fromkeys(ids) if not is_valid(label)}
        mask |= np.array([label in invalid_ids for label in ids], bool)
    if len(table) and mask.all():
        first = tuple(table[TRIPLE].iloc[0])
        raise InputError(t"No row can be written, such as {first}: {reason}.")
    return skip_rows(table, mask, reason)


def warn_caller(message: Template) -> None:
    """Warn at the line that called ``write_triples``."""
    warnings.warn(InputWarning(message), stacklevel=2, skip_file_prefixes=_IO_DIRECTORY)


def get_probabilities(table: pd.DataFrame) -> list[float | None]:
    """Return each row's probability to six significant digits, or None where it has none."""
    if "probability" not in table:
        return [None] * len(table)
    values = table["probability"].to_numpy(float, na_value=np.nan)
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in values]
