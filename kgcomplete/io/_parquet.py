"""Parquet."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from ._json import format_value
from ._raw_table import TEXT, RawTable, normalize_text

MAX_ROWS = 200_000_000


def read_parquet(data: bytes) -> RawTable:
    """Return a file's columns as text, each decoded only if it is used."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"It is not a Parquet file, or is damaged ({error}).") from error
    if file.metadata.num_rows > MAX_ROWS:
        raise ValueError(f"It has more than the limit of {MAX_ROWS:,} rows for one file.")
    fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]

    def get_column(index: int) -> pa.ChunkedArray:
        name = fields[index].name
        try:
            values = _format_values(file.read([name]).column(0)).fill_null("")
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"The column {name!r} cannot be read as text ({error}).") from error
        return pa.chunked_array([[name], *values.chunks], TEXT)

    nested = {index for index, field in enumerate(fields) if pa.types.is_nested(field.type)}
    header = [normalize_text(field.name) for field in fields]
    return RawTable([header], get_column, parse_id=str, nested_columns=nested, named=True)


def _format_values(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_nested(values.type):
        return pa.chunked_array([list(map(format_value, values.to_pylist()))], TEXT)
    if not pa.types.is_floating(values.type):
        return values.cast(TEXT)
    # pandas stores integer ids as floats if one is missing, and Arrow would write 9.78e+12.
    texts = pc.if_else(pc.is_nan(values), None, values.cast(TEXT))
    values = values.cast(pa.float64())
    is_integer = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
    return pc.coalesce(pc.if_else(is_integer, values, None).cast(pa.int64()).cast(TEXT), texts)


def write_parquet(frame: pd.DataFrame) -> bytes:
    """Return the frame as a Parquet file."""
    return frame.to_parquet(index=False)
