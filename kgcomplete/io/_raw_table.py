"""The cells of a table file as text, before anything is known of their meaning."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

TOP_ROWS = 50
TEXT = pa.large_string()
COMMENT = re.compile(r"[#%]+ |[#%]+$|##")

_INVISIBLE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"


def normalize_text(text: str) -> str:
    """Remove differences that nobody can see: outer and no-break spaces, and split accents."""
    return unicodedata.normalize("NFC", text.strip(_INVISIBLE).replace("\xa0", " "))


@dataclass
class RawTable:
    """Rows of text.

    Attributes
    ----------
    top : list of list of str
        The first ``TOP_ROWS`` rows, normalized.
    column : callable
        All cells at a column index: "" for an empty one, and null for a spreadsheet's error.
    parse_id : callable
        The id that a cell stands for. Never called for ASCII text with ordinary ends.
    ragged_rows : dict
        By row index, the cells of each row whose cell count is not the most common one.
    invalid_rows : dict
        By row index, why a row could not be split into cells.
    nested_columns : set of int
        The columns that hold lists or objects, as JSON.
    named : bool
        Whether the format itself gives the first row as the header. It then has no number.
    row_unit : str
        What a row is called in messages.
    """

    top: list[list[str]]
    column: Callable[[int], pa.ChunkedArray]
    parse_id: Callable[[str], str] = normalize_text
    ragged_rows: dict[int, list[str]] = field(default_factory=dict)
    invalid_rows: dict[int, str] = field(default_factory=dict)
    nested_columns: set[int] = field(default_factory=set)
    named: bool = False
    row_unit: str = "row"

    def sample_column(self, index: int, start: int, count: int = 1000) -> list[str]:
        """Return the cells that are not empty among ``count`` rows from ``start``."""
        cells = self.column(index)[start : start + count].drop_null().to_pylist()
        return list(filter(None, map(str.strip, cells)))
