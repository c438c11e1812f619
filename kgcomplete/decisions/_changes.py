"""The counts of what an update changed."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..graph import GraphDelta, IndexedGraph
from ._log import DecisionLog, Status, find_rows, find_statuses


def _define_count(label: str) -> Any:
    return field(default=0, metadata={"label": label})


@dataclass(frozen=True)
class Changes:
    """What an update changed. A triple is in at most one count, and ``str`` lists those above 0.

    Attributes
    ----------
    n_facts_added, n_false_rows_added : int
        Open triples that became facts, and false rows.
    n_facts_withdrawn : int
        Facts that became false rows, other than by a reversal.
    n_decisions_reversed : int
        Accepted triples that are rejected now, and rejected ones that are accepted.
    n_decisions_taken_back : int
        The triples of ``undecided`` that had a decision.
    n_undecided_facts : int
        The triples of ``undecided`` that stay facts, since they came with the fit.
    n_entities_added, n_relations_added : int
    n_texts_changed : int
        Known entities with another name or description.
    """

    n_facts_added: int = _define_count("Facts added")
    n_facts_withdrawn: int = _define_count("Facts withdrawn")
    n_false_rows_added: int = _define_count("False rows added")
    n_decisions_reversed: int = _define_count("Decisions reversed")
    n_decisions_taken_back: int = _define_count("Decisions taken back")
    n_undecided_facts: int = _define_count("Undecided triples that stay facts of the fitted graph")
    n_entities_added: int = _define_count("Entities added")
    n_relations_added: int = _define_count("Relations added")
    n_texts_changed: int = _define_count("Names or descriptions changed")

    def __str__(self) -> str:
        counts = [(own.metadata["label"], getattr(self, own.name)) for own in fields(self)]
        sentences = [f"{label}: {count:,}." for label, count in counts if count]
        return " ".join(sentences) or "No fact, false row, entity or description changed."


def count_changes(
    previous: IndexedGraph,
    log: DecisionLog,
    delta: GraphDelta,
    decisions: DecisionLog,
    undecided: np.ndarray,
) -> Changes:
    """Compare an update's ``decisions`` and ``undecided`` with the earlier graph and log."""

    def find_decided(triples: np.ndarray) -> np.ndarray:
        is_false = find_statuses(previous, triples) == Status.FALSE
        return is_false | (find_rows(log.triples, triples) >= 0)

    is_reversal, is_taken_back = find_decided(decisions.triples), find_decided(undecided)
    was_open = find_statuses(previous, decisions.triples) == Status.OPEN
    masks = {
        "n_facts_added": was_open & decisions.is_accepted,
        "n_facts_withdrawn": ~was_open & ~is_reversal,
        "n_false_rows_added": was_open & ~decisions.is_accepted,
        "n_decisions_reversed": is_reversal,
        "n_decisions_taken_back": is_taken_back,
        "n_undecided_facts": ~is_taken_back & (find_statuses(previous, undecided) != Status.OPEN),
        "n_texts_changed": delta.has_new_text & (delta.entity_indices < len(previous.entities)),
    }
    return Changes(
        **{name: int(mask.sum()) for name, mask in masks.items()},
        n_entities_added=len(delta.graph.entities) - len(previous.entities),
        n_relations_added=len(delta.graph.relations) - len(previous.relations),
    )
