"""A file as text or as one JSON object."""

import json
import re
from typing import Any

from ._base import Source

_JSON_LINES = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")


def decode_text(source: Source) -> str:
    """Return the file's text without a byte-order mark."""
    return source.data.decode(source.options.encoding).removeprefix("\ufeff")


def has_json_keys(source: Source, *patterns: str) -> bool:
    """Return whether the file is one JSON document with a key that matches each pattern.

    It is not parsed, since its size has not been checked against its format's limit.
    """
    text = source.data.decode(source.options.encoding, "replace").removeprefix("\ufeff")
    return not _JSON_LINES.match(text) and all(
        re.search(rf'"(?:{pattern})"\s*:', text) for pattern in patterns
    )


def load_json_object(source: Source) -> dict[str, Any]:
    """Return the file's JSON object."""
    try:
        document = json.loads(decode_text(source))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"It is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        raise ValueError("Its top level is not a JSON object.")
    return document


def get_array[T](parent: dict[str, Any], key: str, item_type: type[T]) -> list[T]:
    """Return the array under ``key``, which may be absent or null, and check its items' type."""
    items = parent.get(key)
    if items is None:
        return []
    if not isinstance(items, list) or not all(isinstance(item, item_type) for item in items):
        expected = "objects" if item_type is dict else "strings"
        raise ValueError(f"{key!r} must be an array of {expected}; it is {str(items)[:80]}.")
    return items
