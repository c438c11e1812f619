"""The suggestions and the suspected errors that a command lists: those without a decision."""

from argparse import Namespace
from typing import Any

import pandas as pd

import kgcomplete as kg

from ._source import Source, resolve_ids
lazy from ..inference import get_final_estimator

TRIPLE = ["head", "relation", "tail"]


def list_suggestions(
    source: Source, arguments: Namespace, top: int, reasons: bool = False
) -> pd.DataFrame:
    """Return the rows of ``predict_missing`` that the flags ask for."""
    relations, entities = _resolve_filters(source, arguments)
    decided = _list_decided(source)
    table = kg.predict_missing(
        source.model,
        top + len(decided),
        relations,
        entities,
        arguments.min_probability,
        include_entailed=arguments.include_entailed,
        reasons=reasons,
        max_queries=arguments.max_queries or "auto",
        verbose=not arguments.quiet,
    )
    return _drop_triples(table, decided).head(top)


def list_errors(source: Source, arguments: Namespace, top: int) -> pd.DataFrame:
    """Return the rows of ``find_errors`` that the flags ask for."""
    relations, entities = _resolve_filters(source, arguments)
    accepted = get_final_estimator(source.model).decisions_.query("label")
    decided = _list_decided(source) | set(map(tuple, accepted[TRIPLE].to_numpy()))
    table = kg.find_errors(source.model, top + len(decided), relations, verbose=not arguments.quiet)
    table = _drop_triples(table, decided).head(top)
    if entities:
        table = table[table["head"].isin(entities) | table["tail"].isin(entities)]
    return table[table["error_probability"] >= (arguments.min_probability or 0)]


def _resolve_filters(source: Source, arguments: Namespace) -> tuple[Any, Any]:
    return (
        arguments.only_relation and resolve_ids(arguments.only_relation, source.relations),
        arguments.only_entity and resolve_ids(arguments.only_entity, source.entities),
    )


def _list_decided(source: Source) -> set[tuple[Any, ...]]:
    return set(map(tuple, source.decisions.dropna(subset="label")[TRIPLE].to_numpy()))


def _drop_triples(table: pd.DataFrame, triples: set[tuple[Any, ...]]) -> pd.DataFrame:
    return table.loc[[tuple(row) not in triples for row in table[TRIPLE].to_numpy()]]
