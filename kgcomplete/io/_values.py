"""What the text of a cell stands for: a number, a date, a truth value or an escaped string."""

import re

import pandas as pd

from ..graph._columns import listed

_CLOCK = r"(?:[T ,]+[0-9]{1,2}:[0-9]{2}.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_PATTERN = (
    r"(?:[0-9]{4}-[01][0-9]-[0-3][0-9]|[0-9]{4}/[01]?[0-9]/[0-3]?[0-9]"
    r"|[0-3]?[0-9][./-][0-3]?[0-9][./-][0-9]{4}|[0-3]?[0-9]/[0-3]?[0-9]/[0-9]{2}"
    rf"|(?:[0-9]{{1,2}}[ -]{_MONTH}|{_MONTH} [0-9]{{1,2}}),?[ -][0-9]{{4}}){_CLOCK}"
)
# A leading zero, as in 038.9, marks a code.
_INTEGER_PART = r"(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+|(?:\.[0-9]{3})+))"
NUMBER_PATTERN = rf"[+-]?(?:{_INTEGER_PART}(?:[.,][0-9]+)?|\.[0-9]+)(?:[eE][+-][0-9]+)?"
VALUE_PATTERN = f"(?:{NUMBER_PATTERN}|{DATE_PATTERN})"
MISSING_PATTERN = r"(?i:|na|n/a|#n/a|nan|null|none|-|\?)"

TRUTH_VALUES = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True)
TRUTH_VALUES |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "-1"], False)

# Seconds or milliseconds since 1970, and years.
_NUMERIC_TIME = r"[1-9][0-9]{8}|[12][0-9]{9}(?:[0-9]{3})?|1[0-9]{3}|20[0-9]{2}"


def infer_role(cells: list[str], is_named: bool) -> str | None:
    """Return ``"label"``, ``"time"`` or ``"weight"`` if a column's cells show that it is one.

    Under an unknown name, numbers could be anything, so only dates are times.
    """
    texts = {cell for cell in cells if not re.fullmatch(MISSING_PATTERN, cell)}
    if not texts:
        return None
    if all(re.fullmatch(DATE_PATTERN, text) for text in texts):
        return "time"
    if sum(cell.lower() in TRUTH_VALUES for cell in cells) == len(cells):
        return "label"
    if is_named or not all(re.fullmatch(NUMBER_PATTERN, text) for text in texts):
        return "label" if sum(c.lower() in TRUTH_VALUES for c in cells) > 0.9 * len(cells) else None
    if all(re.fullmatch(_NUMERIC_TIME, text) for text in texts):
        return "time"
    return None if all(text.lstrip("+-").isdigit() for text in texts) else "weight"


def unescape_text(text: str) -> str:
    """Resolve the backslash escapes of a KGTK or Turtle string."""

    def resolve(match: re.Match[str]) -> str:
        if len(match[1]) == 1:
            return {"n": "\n", "r": "\r", "t": "\t"}.get(match[1], match[1])
        code = int(match[1][1:], 16)
        return chr(code) if code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"

    return re.sub(r"\\(u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|.)", resolve, text)


def describe_unreadable(values: pd.Series) -> str:
    """Return why ``parse_values`` reads the values as neither numbers nor dates."""
    texts = values.dropna().astype("str").drop_duplicates()
    others = texts[~texts.str.fullmatch(f"{VALUE_PATTERN}|{MISSING_PATTERN}")]
    if len(others):
        return f"it has {others.iloc[0][:40]!r}, which is neither a number nor a date."
    return (
        f"values such as {listed(texts[texts != ''][:3].tolist())} are ambiguous or inconsistent. "
        "Write numbers as 1234.5 and dates as 2020-04-03."
    )
