"""Spreadsheets."""

import io
import math
import zipfile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import python_calamine as calamine
lazy import xlsxwriter

from ._files import check_size
from ._raw_table import TEXT, TOP_ROWS, RawTable, normalize_text

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 100_000_000
MAX_ROWS = 1_048_575
MAX_CELL_LENGTH = 32_767

# A sheet of this name is one that write_excel made, so its ids are exact.
_OWN_SHEET = "kgcomplete"


def read_sheets(data: bytes, sheet: str | None) -> dict[str, RawTable]:
    """Return the sheet of that name, or else all visible sheets that are not empty."""
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_size(sum(member.file_size for member in members), MAX_UNPACKED_BYTES)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"There is no sheet {sheet!r}; the sheets are {book.sheet_names}.")
        shown = calamine.SheetVisibleEnum.Visible
        visible = [about.name for about in book.sheets_metadata if about.visible == shown]
        tables = {}
        for name in visible if sheet is None else [sheet]:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            if cells.end and (cells.end[0] + 1) * (cells.end[1] + 1) > MAX_CELLS:
                raise ValueError(f"The sheet {name!r} spans more than {MAX_CELLS:,} cells.")
            if rows := cells.to_python(skip_empty_area=False, preserve_errors=True):
                tables[name] = _convert_rows(rows)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"It is not a workbook that can be read ({error}). It may be damaged, have a password, "
            "or have a stray cell far from its table."
        ) from error
    if _OWN_SHEET in tables:
        tables[_OWN_SHEET].parse_id = str
    return tables


def _convert_rows(rows: list[list[Any]]) -> RawTable:
    def format_cell(cell: Any) -> str:
        if isinstance(cell, calamine.CellError):
            return cell.value
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    def get_column(index: int) -> pa.ChunkedArray:
        cells = (row[index] for row in rows)
        texts = [None if isinstance(c, calamine.CellError) else format_cell(c) for c in cells]
        return pa.chunked_array([texts], TEXT)

    top = [[normalize_text(format_cell(cell)) for cell in row] for row in rows[:TOP_ROWS]]
    return RawTable(top, get_column)


def write_excel(frame: pd.DataFrame) -> bytes:
    """Return a workbook in which text is always text: never a formula, a link or a number."""
    if len(frame) > MAX_ROWS:
        raise ValueError(
            f"An Excel sheet holds {MAX_ROWS:,} rows, not {len(frame):,}. Write CSV or Parquet."
        )
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet(_OWN_SHEET)
        for row, values in enumerate([frame.columns, *frame.itertuples(index=False, name=None)]):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.set_column(0, frame.shape[1] - 1, 24)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
    return file.getvalue()


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float | np.number) and math.isfinite(value):
        sheet.write_number(row, column, value)
    elif pd.isna(value) is not True:
        text = str(value)
        if len(text) > MAX_CELL_LENGTH:
            raise ValueError(
                f"An Excel cell holds {MAX_CELL_LENGTH:,} characters, and one in row {row + 1} has "
                f"{len(text):,}. Write CSV or Parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter takes that for its XML
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)
