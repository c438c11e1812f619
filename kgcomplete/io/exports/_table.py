"""Tables, which keep every row and column."""

import pandas as pd

from .._delimited import write_delimited
from .._excel import write_excel
from .._parquet import write_parquet
from ._base import ExportOptions


def encode_delimited(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return CSV for the suffix ``.csv``, and otherwise TSV."""
    return write_delimited(table, "," if options.suffix == ".csv" else "\t").encode()


def encode_excel(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return a workbook with one sheet."""
    return write_excel(table)


def encode_parquet(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return a Parquet file."""
    return write_parquet(table)
