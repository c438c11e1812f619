"""Whether an id that a model does not know is new, or a misspelling of a known one."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._errors import Advice, InputError, InputWarning
from ._columns import listed
from ._tables import normalize_label
from ._vocabulary import Vocabulary

_MIN_EDITED_LENGTH = 5  # shorter ids are often one letter apart
_MAX_EDITED_IDS = 1000


def check_new_ids(
    vocabulary: Vocabulary, ids: pd.Index, is_described: np.ndarray, is_in_fact: np.ndarray
) -> None:
    """Refuse unknown ``ids`` that are likely mistakes, and warn about the others without a text."""
    if len(unsupported := ids[~is_described & ~is_in_fact]):
        raise vocabulary.unknown(unsupported[0])
    if not len(bare := ids[~is_described].tolist()):
        return
    known = {normalize_label(label): label for label in (*vocabulary.names, *vocabulary.ids)}
    for index, label in enumerate(bare):
        key = normalize_label(label)
        spellings = _generate_edits(key) if index < _MAX_EDITED_IDS else iter([key])
        if matches := [known[spelling] for spelling in spellings if spelling in known]:
            option = "descriptions" if vocabulary.kind == "entity" else "relations"
            advice = Advice("the KnowledgeGraph", f"--{option}")
            raise InputError(
                t"Unknown {vocabulary.kind} {label!r} looks like a misspelling of {matches[0]!r}. "
                t"Correct it or, if it is new, give it a name or a description in {advice}."
            )
    message = t"Adding {len(bare):,} unknown {vocabulary.kind} ids with no text: {listed(bare)}."
    warnings.warn(InputWarning(message), stacklevel=6)


def _generate_edits(text: str) -> Iterator[Any]:
    """Yield the text, and those one letter away. Ids that differ in a digit are no mistakes."""
    yield text
    if sum(map(str.isalpha, text)) < _MIN_EDITED_LENGTH:
        return
    letters = sorted({*"abcdefghijklmnopqrstuvwxyz _-", *filter(str.isalpha, text)})
    for index in range(len(text) + 1):
        start, end = text[:index], text[index:]
        yield from (start + letter + end for letter in letters)
        if end and not end[0].isdigit():
            yield from (start + letter + end[1:] for letter in ("", *letters))
            yield start + end[1:2] + end[0] + end[2:]
