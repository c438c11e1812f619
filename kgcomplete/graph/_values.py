"""Numbers, dates and categories, from text and from Python objects."""

import datetime
import re
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

TIME_DTYPE = "datetime64[us]"
# A column is categorical if it has at most this many values, or each occurs twice on average.
_MAX_UNREPEATED_CATEGORIES = 20
_MAX_CATEGORY_LENGTH = 100
# Attributes are dense, so a graph with thousands of literal relations keeps the most frequent.
_MAX_PIVOT_CELLS = 20_000_000
_MIN_PIVOT_COLUMNS = 32

_MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "?", "\\n"]
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_CODE = r"0[0-9]+|[0-9]{16,}"  # leading zeros, or more digits than a float holds
# Pattern, thousands separator and decimal mark.
_NUMBER_FORMATS = [
    (r"[+-]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?", ",", "."),
    (r"[+-]?(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})+|[0-9]+)(?:,[0-9]+)?", ".", ","),
]
_CLOCK = r"(?:[T ,]+[0-9]{1,2}:[0-9]{2}.*)?"
_ISO_DATE = rf"[0-9]{{4}}-[0-9]{{2}}(?:-[0-9]{{2}}{_CLOCK})?"
_NUMERIC_DATE = rf"([0-9]{{1,2}})[./-]([0-9]{{1,2}})[./-]([0-9]{{4}})({_CLOCK})"
_UNAMBIGUOUS_DATE = (
    rf"(?:[0-9]{{4}}[./-][0-9]{{1,2}}[./-][0-9]{{1,2}}"
    rf"|(?:[0-9]{{1,2}}[ -][A-Za-z]{{3,9}}|[A-Za-z]{{3,9}} [0-9]{{1,2}}),?[ -][0-9]{{4}}){_CLOCK}"
)


def parse_values(values: pd.Series) -> pd.Series | None:
    """Return a column as floats, dates or categories, with the same index and with gaps.

    The result is None for an empty column, for free text and identifiers, and where the text has
    two readings, as ``1,234`` and ``03/04/2020`` have unless another value decides.

    Examples
    --------
    >>> parse_values(pd.Series(["1,5", "", "2"])).tolist()
    [1.5, nan, 2.0]
    """
    if (typed := convert_typed_values(values)) is not None:
        return typed if typed.notna().any() else None
    if values.dtype == object and not values.map(pd.api.types.is_scalar).all():
        return None
    # Each distinct text is parsed once.
    codes, texts = pd.factorize(values.astype("str").str.strip().replace("", None))
    texts = pd.Series(texts)
    present = texts[~texts.str.casefold().isin(_MISSING)]
    if present.empty:
        return None
    readings = _read_numbers(present) or _read_dates(present)
    if not readings and _is_categorical(present, (codes >= 0).sum()):
        readings = [texts.astype("category")]  # "NA" may be Namibia
    if not readings or not readings[0].equals(readings[-1]):
        return None
    return readings[0].reindex(codes).set_axis(values.index).rename(values.name)


def convert_typed_values(values: pd.Series) -> pd.Series | None:
    """Return floats, dates in UTC or categories if the values' type says which, or else None."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values
    kind = pd.api.types.infer_dtype(values.dropna())
    if kind.startswith("mixed") and values.dropna().map(is_number).all():
        kind = "floating"
    match kind:
        case "integer" | "floating" | "mixed-integer-float" | "decimal":
            numbers = values.to_numpy(float, na_value=np.nan)
            return pd.Series(numbers, values.index, name=values.name)
        case "datetime64" | "datetime" | "date":
            return _convert_dates(values)
        case "timedelta64" | "timedelta":
            return pd.to_timedelta(values).dt.total_seconds()
        case "boolean":
            return values.astype("category")
    return None


def is_number(value: object) -> bool:
    """Return whether ``value`` is a real number and not a boolean."""
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def is_date(value: object) -> bool:
    """Return whether ``value`` is a date, with or without a time of day."""
    return isinstance(value, datetime.date | np.datetime64)


def _convert_dates(values: pd.Series, date_format: str | None = None) -> pd.Series:
    dates = pd.to_datetime(values, utc=True, format=date_format, errors="coerce")
    return dates.dt.tz_localize(None).astype(TIME_DTYPE)


def _read_numbers(texts: pd.Series) -> list[pd.Series]:
    """Return each reading of the texts as numbers."""
    if texts.str.fullmatch(_CODE).any():
        return []
    if texts.str.fullmatch(_NUMBER).all():
        return [texts.astype(float)]
    return [
        texts.str.replace(separator, "").str.replace(decimal_mark, ".").astype(float)
        for pattern, separator, decimal_mark in _NUMBER_FORMATS
        if texts.str.fullmatch(pattern).all()
    ]


def _read_dates(texts: pd.Series) -> list[pd.Series]:
    """Return each reading of the texts as dates."""
    readings = []
    if texts.str.fullmatch(_ISO_DATE).all():
        readings = [_convert_dates(texts, "ISO8601")]
    if texts.str.fullmatch(_NUMERIC_DATE).all():
        # Dates with full stops put the day first in every locale.
        day_first, month_first = r"\3-\2-\1\4", r"\3-\1-\2\4"
        orders = [day_first] if re.match(r"\d+\.", texts.iloc[0]) else [day_first, month_first]
        reordered = [texts.str.replace(_NUMERIC_DATE, order, regex=True) for order in orders]
        readings = [
            _convert_dates(dates, "mixed")
            for dates in reordered
            if dates.str.match(r"[0-9]{4}-(?:0?[1-9]|1[0-2])-").all()
        ]
    elif not readings and texts.str.fullmatch(_UNAMBIGUOUS_DATE).all():
        readings = [_convert_dates(texts, "mixed")]
    return [dates for dates in readings if dates.notna().all()]


def _is_categorical(texts: pd.Series, row_count: int) -> bool:
    # Measurements or dates with a few other values among them are not categories.
    measurement = rf"[+-]?[0-9]*[.,][0-9]+|{_ISO_DATE}|{_NUMERIC_DATE}"
    return bool(
        len(texts) <= max(_MAX_UNREPEATED_CATEGORIES, row_count / 2)
        and texts.str.len().max() <= _MAX_CATEGORY_LENGTH
        and texts.str.fullmatch(measurement).mean() < 0.5
    )


def pivot_literals(literals: pd.DataFrame) -> pd.DataFrame:
    """Return a frame of ``head``, ``relation`` and ``value`` as attributes by entity id.

    A relation that ``parse_values`` reads is a column. Of an entity's several values, it holds the
    median number, the earliest date or the first category in sorted order.
    """
    head_codes, heads = pd.factorize(literals["head"].astype(object))
    max_columns = max(_MIN_PIVOT_COLUMNS, _MAX_PIVOT_CELLS // max(1, len(heads)))
    groups = literals["value"].set_axis(head_codes).groupby(literals["relation"].to_numpy(object))
    columns: dict[object, pd.Series] = {}
    for relation, values in sorted(groups, key=lambda group: -len(group[1])):
        if len(columns) < max_columns and (parsed := parse_values(values)) is not None:
            parsed = parsed.replace([np.inf, -np.inf], np.nan) if parsed.dtype == float else parsed
            by_head = parsed.dropna().sort_values(key=_get_sort_key).groupby(level=0)
            columns[relation] = by_head.median() if parsed.dtype == float else by_head.first()
    frame = pd.DataFrame({relation: columns[relation] for relation in sorted(columns, key=str)})
    return frame.set_axis(heads[frame.index.to_numpy(int)].rename("id"))


def _get_sort_key(values: pd.Series) -> pd.Series:
    return values.astype("str") if isinstance(values.dtype, pd.CategoricalDtype) else values
