"""The entities or relations that a fitted model knows, found by id or by name."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._errors import Advice, InputError


class Vocabulary:
    """Ids with their names and descriptions. ``kind`` is "entity" or "relation", for messages."""

    base: Vocabulary | None = None  # one with the same first rows, whose derived tables then serve

    def __init__(
        self, kind: str, ids: Sequence[Any], names: Sequence[str], descriptions: Sequence[str]
    ) -> None:
        self.kind = kind
        self.ids = pd.Index(ids, dtype=object, tupleize_cols=False)
        self.names = np.array(names, dtype=object)
        self.descriptions = np.array(descriptions, dtype=object)

    @classmethod
    def from_table(cls, kind: str, table: pd.DataFrame) -> Vocabulary:
        """Copy a graph's entity or relation table."""
        return cls(kind, table.index, table["name"], table["description"])

    def to_state(self) -> dict[str, Any]:
        """Return the constructor's arguments as builtins."""
        return {
            "kind": self.kind,
            "ids": [label.item() if isinstance(label, np.generic) else label for label in self.ids],
            "names": self.names.tolist(),
            "descriptions": self.descriptions.tolist(),
        }

    def with_table(self, positions: np.ndarray, table: pd.DataFrame) -> Vocabulary:
        """Return a copy with a table's rows at these positions. New ids go on from the end."""
        size = max(len(self), positions.max(initial=-1) + 1)
        columns = [
            np.resize(old, size) for old in (self.ids.to_numpy(), self.names, self.descriptions)
        ]
        is_new = positions >= len(self)
        columns[0][positions[is_new]] = table.index.to_numpy()[is_new]
        columns[1][positions], columns[2][positions] = table["name"], table["description"]
        return Vocabulary(self.kind, *columns)  # type: ignore[arg-type]

    def has_name(self, labels: Iterable[Any]) -> np.ndarray:
        """Return whether each label is somebody's name."""
        return np.array([label in self._by_name for label in labels], dtype=bool)

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, ids: Any) -> np.ndarray:
        """Return the position of each id, or -1 for an unknown one."""
        return self.ids.get_indexer(pd.Index(ids, dtype=object, tupleize_cols=False))

    def resolve(self, labels: Sequence[Any]) -> np.ndarray:
        """Return the position of each id or name. An id wins; anything unclear raises."""
        positions = self.find(labels)
        for row in np.flatnonzero(positions < 0).tolist():
            positions[row] = self._resolve_name(labels[row])
        return positions

    def resolve_distinct(self, labels: Any) -> np.ndarray:
        """Return the sorted positions of one id or name, or of several."""
        is_several = isinstance(labels, Iterable) and not isinstance(labels, str)
        return np.unique(self.resolve(list(labels) if is_several else [labels]))

    def unknown(self, label: Any) -> ValueError:
        """Return the error for a label that is not here, with the closest ones that are."""
        # Comparing with a million labels would take a minute, so only likely ones are compared.
        text = str(label).casefold()
        known = {str(other): other for other in [*self.names, *self.ids]}
        likely = sorted(known, key=lambda other: other[:2].casefold() != text[:2])[:50_000]
        spellings = {other.casefold(): known[other] for other in likely}
        close = [spellings[match] for match in difflib.get_close_matches(text, spellings)]
        hint = f" Close matches: {', '.join(map(repr, close))}." if close else ""
        advice = Advice("give it to update in a KnowledgeGraph", "add it with 'kgcomplete update'")
        return InputError(
            t"Unknown {self.kind} {label!r}: the model was not fitted on it.{hint} "
            t"If it is new, {advice}."
        )

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[name].append(position)
        return dict(positions)

    def _resolve_name(self, label: Any) -> int:
        matches = self._by_name.get(label, [])
        if not matches:
            raise self.unknown(label)
        if len(matches) > 1:
            choices = "; ".join(
                f"{self.ids[match]!r} {self.descriptions[match][:60]}".strip()
                for match in matches[:20]
            )
            raise ValueError(
                f"The {self.kind} name {label!r} belongs to {len(matches)} ids. "
                f"Give one of them: {choices}"
            )
        return matches[0]
