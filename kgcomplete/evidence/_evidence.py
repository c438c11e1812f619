"""All feature extractors behind one interface."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ..graph import compile_kernel, decode_reciprocal
from ._arrays import Arrays, get_arrays
from ._batch import Batch
from ._constants import EvidenceConstants
from ._context import Context, ReferenceTables
from .extractors import SIMILARITY_PREFIX, Citation, list_extractors

TRIPLES_PER_BATCH = 2**17
QUERIES_PER_BATCH = 512
MIN_CITED_STRENGTH = 0.01


class Evidence:
    """Scores, proposes and explains triples from a graph's facts and texts. Thread-safe.

    Parameters
    ----------
    context : Context
    kinds : list of str, optional
        The kinds to build. By default, those of ``list_default_kinds``. Pass the ``kinds`` of an
        earlier instance to get its columns on other facts.
    state : dict, optional
        The result of :meth:`to_state`. Its constants replace the context's, and only a trained
        kind that it lacks is fitted.
    reference_tables : dict, optional
        Those of an instance with the same facts, reference entities and ``state``, to save time.

    Attributes
    ----------
    kinds : list of str
    columns : list of str
        ``"kind.column"`` for each column of :meth:`score`.
    reference_tables : dict
        As in :class:`Context`.
    """

    def __init__(
        self,
        context: Context,
        kinds: Iterable[str] | None = None,
        state: dict | None = None,
        reference_tables: ReferenceTables | None = None,
    ) -> None:
        if state is not None:
            context = replace(context, constants=EvidenceConstants(**state["constants"]))
            context.reference_tables.update(reference_tables or {})
        self.reference_tables = context.reference_tables
        classes = list_extractors(context.vectors)
        self.kinds = list_default_kinds(context) if kinds is None else list(kinds)
        check_kinds(self.kinds, context.vectors)
        self._facts, self._constants = context.facts, context.constants
        # The rounding of BLAS and LAPACK depends on their number of threads.
        with threadpool_limits(1, user_api="blas"):
            self._extractors = []
            for kind in self.kinds:
                self._extractors.append(extractor := classes[kind](context, kind))
                if state is None or (extractor.is_trained and kind not in state["extractors"]):
                    extractor.fit(context)
                else:
                    extractor.load_state(state["extractors"].get(kind, {}))
        self.columns = [f"{e.kind}.{column}" for e in self._extractors for column in e.columns]

    def to_state(self, include_trained: bool = True) -> dict[str, Any]:
        """Return the constants and what the extractors learned, as builtins and arrays."""
        extractors = [e for e in self._extractors if include_trained or not e.is_trained]
        learned = {e.kind: state for e in extractors if (state := e.to_state())}
        return {"constants": asdict(self._constants), "extractors": learned}

    def score(self, directed_triples: np.ndarray) -> np.ndarray:
        """Return a float32 row of ``columns`` per triple, the same from either end in any batch.

        A known fact is not its own evidence. Large batches are faster per triple.
        """
        checked = self._check_rows(directed_triples, 3, self._facts.n_directed_relations)
        triples = decode_reciprocal(checked)
        scores = np.empty((len(triples), len(self.columns)), np.float32)
        for start in range(0, len(triples), TRIPLES_PER_BATCH):
            rows = slice(start, start + TRIPLES_PER_BATCH)
            batch, stop = Batch(self._facts, triples[rows]), 0
            for extractor in self._extractors:
                first, stop = stop, stop + len(extractor.columns)
                scores[rows, first:stop] = extractor.compute_features(batch)
        return scores

    def propose(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Return ``k`` new answers per (anchor, directed relation), best first, padded with -1."""
        queries = self._check_rows(queries, 2, self._facts.n_directed_relations)
        proposals = np.full((len(queries), k), -1)
        totals = np.zeros(self._facts.n_entities, np.int64)
        for start in range(0, len(queries) if k else 0, QUERIES_PER_BATCH):
            rows = slice(start, start + QUERIES_PER_BATCH)
            if parts := [p for e in self._extractors for p in e.compute_votes(queries[rows])]:
                votes = get_arrays(sparse.vstack(parts, format="csr"))
                votes = tuple(array.astype(np.int64, copy=False) for array in votes)
                known = self._facts.answers, *self._facts.spans(queries[rows])
                _select_best(votes, known, totals, proposals[rows])
        return proposals

    def cite(self, triple: Any, limit: int | None = 10) -> list[Citation]:
        """Return up to ``limit`` reasons to believe ``(head, relation, tail)``, strongest first.

        A rule is cited once, by its path through the entities with the fewest facts.
        """
        batch = Batch(self._facts, self._check_rows([triple], 3, self._facts.n_relations))
        citations = [citation for e in self._extractors for citation in e.find_citations(batch)]
        distinct: dict[Citation, Citation] = {}
        for citation in sorted(citations, key=lambda citation: -citation.strength):
            if citation.strength >= MIN_CITED_STRENGTH:
                distinct.setdefault(replace(citation, strength=0), citation)
        return list(distinct.values())[:limit]

    def _check_rows(self, rows: Any, width: int, n_relations: int) -> np.ndarray:
        """Refuse indices outside the graph, since compiled loops do not check their bounds."""
        rows = np.asarray(rows)
        if rows.ndim != 2 or rows.shape[1] != width or rows.dtype.kind not in "iu":
            raise ValueError(f"Expected integers of shape (n, {width}): {rows.dtype} {rows.shape}.")
        sizes = [self._facts.n_entities, n_relations, self._facts.n_entities][:width]
        outside = (rows < 0) | (rows >= sizes)
        if outside.any():
            row = rows[outside.any(axis=1)][0].tolist()
            raise ValueError(f"The indices {row} are outside the graph, whose sizes are {sizes}.")
        return rows.astype(np.int64, copy=False)


def list_default_kinds(context: Context, include_trained: bool = False) -> list[str]:
    """Return the kinds that suit a context. The trained ones are slow to fit, and cite nothing."""
    return [
        kind
        for kind, extractor in list_extractors(context.vectors).items()
        if (include_trained or not extractor.is_trained) and extractor.is_default(context, kind)
    ]


def check_kinds(kinds: Iterable[str], tables: Iterable[str] | None = None) -> None:
    """Raise unless each kind exists with these ``tables`` of vectors; by default, with any."""
    if tables is None:
        kinds, tables = [k for k in kinds if not str(k).startswith(SIMILARITY_PREFIX)], ["<table>"]
    choices = list(list_extractors(tables))
    if unknown := [kind for kind in kinds if kind not in choices]:
        raise ValueError(f"Unknown kinds of evidence {unknown}. Choose from {choices}.")


@compile_kernel
def _select_best(votes: Arrays, known: Arrays, totals: np.ndarray, best: np.ndarray) -> None:
    """Sum the stacked tables of votes, and fill each row's best new answers; the lowest in a tie.

    ``totals`` holds zeros before and after.
    """
    (starts, answers, values), (known_answers, known_starts, known_counts) = votes, known
    n_rows, k = best.shape
    for row in range(n_rows):
        for part in range(row, len(starts) - 1, n_rows):
            for i in range(starts[part], starts[part + 1]):
                totals[answers[i]] += values[i]
        for i in range(known_starts[row], known_starts[row] + known_counts[row]):
            totals[known_answers[i]] = 0
        own, own_totals = best[row], np.zeros(k, np.int64)
        for part in range(row, len(starts) - 1, n_rows):
            for answer in answers[starts[part] : starts[part + 1]]:
                total, i = totals[answer], k
                totals[answer] = 0
                while i and (total, -answer) > (own_totals[i - 1], -own[i - 1]):
                    if (i := i - 1) + 1 < k:
                        own[i + 1], own_totals[i + 1] = own[i], own_totals[i]
                    own[i], own_totals[i] = answer, total
