"""The data rows of a table."""

import copy
from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..graph._columns import listed
from ._layout import Layout
from ._raw_table import TEXT, RawTable, normalize_text

ID_ROLES = ("head", "relation", "tail", "id")

_UNUSUAL_ENDS = "".join(chr(code) for code in range(33)) + "'"


class TableRows:
    """A table's data rows, less those that are blank, repeat the header or are malformed.

    Attributes
    ----------
    columns : dict of DictionaryArray
        The cells by role. Like every mask, they include the rows that are not kept.
    is_kept : ndarray of bool
    skipped : dict
        By row number, why a malformed row is not kept.
    header : list of str
        A name for each column.
    """

    def __init__(self, table: RawTable, layout: Layout) -> None:
        self.table, self.layout = table, layout
        self.header = [f"column {index}" for index in range(len(layout.model))]
        if layout.header is not None:
            self.header = layout.model
        self.skipped: dict[int, str] = {}
        self._used: set[int] = set()
        self._errors: dict[int, np.ndarray] = {}
        self.columns = {
            role: self.read_column(index, role in ID_ROLES)
            for role, index in layout.indices.items()
        }
        self.is_kept = np.ones(len(next(iter(self.columns.values()))), dtype=bool)
        self._skip_malformed_rows()
        self._drop_blank_rows()
        if layout.header is not None:  # concatenated files repeat it
            self.is_kept &= ~self._match_all({r: self.header[i] for r, i in layout.indices.items()})
        self.row_count = len(self) + len(self.skipped)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.is_kept))

    def read_column(self, index: int, is_id: bool = False) -> pa.DictionaryArray:
        """Return a column's normalized cells, and mark it as used."""
        self._used.add(index)
        cells = self.table.column(index)[self.layout.start :]
        if cells.null_count:
            self._errors[index], cells = cells.is_null().to_numpy(), cells.fill_null("")
        encoded = cells.dictionary_encode().combine_chunks()
        texts = _clean_texts(encoded.dictionary, self.table.parse_id if is_id else normalize_text)
        return replace_texts(encoded, texts)

    def add_roles(self, indices: dict[str, int]) -> None:
        """Read more columns by role."""
        self.layout.indices.update(indices)
        self.columns |= {role: self.read_column(i, role in ID_ROLES) for role, i in indices.items()}

    def list_unused(self) -> list[int]:
        """Return the indices of the columns that were not read, less blank ones with no name."""
        is_named = self.layout.header is not None
        return [
            index
            for index, name in enumerate(self.header)
            if index not in self._used
            and ((is_named and name) or self.table.sample_column(index, self.layout.start))
        ]

    def select_rows(self, mask: np.ndarray, roles: Iterable[str]) -> Self:
        """Return a view of some rows and roles, which shares the skipped rows and used columns."""
        view = copy.copy(self)
        view.is_kept = self.is_kept & mask
        view.columns = {role: self.columns[role] for role in roles if role in self.columns}
        return view

    def select_distinct(self, columns: Iterable[pa.DictionaryArray]) -> Self:
        """Return a view without the rows that repeat an earlier one in these columns."""
        codes = {key: column.indices.to_numpy()[self.is_kept] for key, column in enumerate(columns)}
        is_first = self.is_kept.copy()
        is_first[is_first] = ~pd.DataFrame(codes).duplicated().to_numpy()
        return self.select_rows(is_first, self.columns)

    def get_values(self, column: pa.DictionaryArray) -> pd.Series:
        """Return a column's kept cells, indexed by their index among all data rows."""
        texts = column.filter(self.is_kept).dictionary_decode()
        return pd.Series(pd.array(texts, dtype="str"), np.flatnonzero(self.is_kept))

    def get_row_number(self, row: int) -> int:
        """Return the number by which the user knows a row."""
        return self.layout.start + int(row) + (not self.table.named)

    def skip_rows(self, mask: np.ndarray, cause: str) -> None:
        """Record the kept rows of ``mask`` as malformed. ``cause`` follows "row 5"."""
        rows = np.flatnonzero(mask & self.is_kept)
        self.skipped.update(dict.fromkeys((rows + self.get_row_number(0)).tolist(), cause))
        self.is_kept[rows] = False

    def require_ids(self) -> None:
        """Skip the rows in which an id is missing."""
        for role in filter(self.columns.__contains__, ID_ROLES):
            column = self.columns[role]
            if (is_empty := match_cells(column, "")).any():
                self.skip_rows(is_empty, f"has no {role}")
            if self.layout.indices.get(role) in self.table.nested_columns:
                is_nested = map_cells(
                    column, pc.match_substring_regex(column.dictionary, r"^[\[{]")
                )
                self.skip_rows(is_nested, f"has a list or an object as its {role}")

    def _skip_malformed_rows(self) -> None:
        model, start = self.layout.model, self.layout.start
        causes = dict(self.table.invalid_rows)
        min_count = max(index for index, cell in enumerate(model) if cell) + 1
        for row, cells in self.table.ragged_rows.items():
            if row >= start and (len(cells) < min_count or "".join(cells[len(model) :]).strip()):
                if len(cells) == 1 and cells[0].strip()[:1] in ("", "#"):
                    self.is_kept[row - start] = False
                else:
                    count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
                    causes[row] = f"has {count}, not {len(model)}: {listed(cells)}"
        for row, cause in causes.items():
            self.is_kept[row - start] = False
            self.skipped[self.get_row_number(row - start)] = cause
        for role, index in self.layout.indices.items():
            if role in ID_ROLES and index in self._errors:
                self.skip_rows(self._errors[index], f"has an error such as #N/A as its {role}")

    def _drop_blank_rows(self) -> None:
        is_blank = self._match_all(dict.fromkeys(self.columns, "")) & self.is_kept
        if is_blank.any() and self.layout.header is not None:
            rows = np.flatnonzero(is_blank)
            for index in filter(self.header.__getitem__, self.list_unused()):
                cells = self.table.column(index).take(rows + self.layout.start).fill_null("")
                is_blank[rows] &= pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy()
        self.is_kept &= ~is_blank

    def _match_all(self, cells: dict[str, str]) -> np.ndarray:
        mask = np.ones_like(self.is_kept)
        for role, cell in cells.items():
            if not (mask := mask & match_cells(self.columns[role], cell)).any():
                break
        return mask


def map_cells(column: pa.DictionaryArray, values: pa.Array | np.ndarray) -> np.ndarray:
    """Return for each row the one of ``values`` that belongs to its distinct text."""
    return np.asarray(values)[column.indices.to_numpy()]


def match_cells(column: pa.DictionaryArray, text: str) -> np.ndarray:
    """Return whether each cell is ``text``."""
    matches = np.asarray(pc.equal(column.dictionary, text))
    return map_cells(column, matches) if matches.any() else np.zeros(len(column), dtype=bool)


def replace_texts(column: pa.DictionaryArray, texts: pa.Array | list[str]) -> pa.DictionaryArray:
    """Return a column with each of its distinct texts replaced."""
    return pa.DictionaryArray.from_arrays(column.indices, pa.array(texts, TEXT), safe=False)


def prefix_cells(column: pa.DictionaryArray, prefix: str) -> pa.DictionaryArray:
    """Return a column with ``prefix`` before each cell that is not empty."""
    texts = column.dictionary
    prefixed = pc.utf8_replace_slice(texts, 0, 0, prefix)
    return replace_texts(column, pc.if_else(pc.equal(texts, ""), texts, prefixed))


def fill_cells(column: pa.DictionaryArray, other: pa.DictionaryArray) -> pa.DictionaryArray:
    """Return a column whose empty cells are those of ``other``."""
    others = other.indices.to_numpy() + len(column.dictionary)
    indices = np.where(match_cells(column, ""), others, column.indices.to_numpy())
    texts = pa.concat_arrays([column.dictionary, other.dictionary])
    return pa.DictionaryArray.from_arrays(indices.astype(np.int32), texts)


def repeat_cell(text: str, count: int) -> pa.DictionaryArray:
    """Return a column that holds ``text`` in every row."""
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), pa.array([text], TEXT))


def _clean_texts(texts: pa.Array, clean: Callable[[str], str]) -> pa.Array:
    """Apply ``clean``, in Python, only to the texts that it might change."""
    trimmed = pc.not_equal(pc.ascii_trim(texts, _UNUSUAL_ENDS), texts)
    unusual = pc.or_(trimmed, pc.invert(pc.string_is_ascii(texts)))
    cleaned = [clean(text) for text in texts.filter(unusual).to_pylist()]
    return pc.replace_with_mask(texts, unusual, pa.array(cleaned, TEXT)) if cleaned else texts
