"""The encoding of inverse relations. No other module depends on its arithmetic.

A *directed triple* ``(anchor, relation, answer)`` reads a fact from one of its ends. The fact
``(h, r, t)`` is ``(h, 2r, t)`` from its head and ``(t, 2r + 1, h)`` from its tail. A *query* is the
first two columns of a directed triple. The functions on relations take integers or arrays, and
numba can compile them.
"""

from typing import Any

import numpy as np


def count_directed_relations(n_relations: int) -> int:
    """Return the number of directed relations."""
    return 2 * n_relations


def encode_relations(relations: Any, inverse: Any = False) -> Any:
    """Return the directed relations that read facts from their heads, or from their tails."""
    return 2 * relations + inverse


def decode_relations(directed_relations: Any) -> Any:
    """Return the graph's relation of each directed relation."""
    return directed_relations >> 1


def is_inverse(directed_relations: Any) -> Any:
    """Return whether each directed relation reads a fact from its tail."""
    return directed_relations & 1 == 1


def invert_relations(directed_relations: Any) -> Any:
    """Return the directed relations that read the same facts from their other end."""
    return directed_relations ^ 1


def encode_reciprocal(triples: np.ndarray) -> np.ndarray:
    """Read ``(h, r, t)`` rows from their heads."""
    return triples * np.array([1, 2, 1])


def decode_reciprocal(directed_triples: np.ndarray) -> np.ndarray:
    """Return the ``(h, r, t)`` rows of directed triples."""
    from_tail = is_inverse(directed_triples[:, 1:2])
    return np.where(from_tail, directed_triples[:, ::-1], directed_triples) >> np.array([0, 1, 0])


def invert_triples(directed_triples: np.ndarray) -> np.ndarray:
    """Read directed triples from their other end."""
    return directed_triples[:, ::-1] ^ np.array([0, 1, 0])


def add_inverse_triples(triples: np.ndarray) -> np.ndarray:
    """Read ``(h, r, t)`` rows from their heads, and then all again from their tails."""
    forward = encode_reciprocal(triples)
    return np.concatenate([forward, invert_triples(forward)])
