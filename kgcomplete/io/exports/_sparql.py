"""A SPARQL 1.1 update for the store that the graph came from."""

import pandas as pd
lazy import pyoxigraph as ox

from ..._errors import InputError, Parameter
from ._base import ExportOptions, get_labels, select_changes, skip_invalid_rows, warn_caller
from ._ntriples import _OWN_BASE, serialize_triples


def encode_sparql(table: pd.DataFrame, options: ExportOptions) -> bytes:
    """Return ``DELETE DATA`` for any false rows, then ``INSERT DATA`` for the true ones."""
    start, end = b"{\n", b"}"
    if options.named_graph is not None:
        try:
            start, end = f"{{ GRAPH {ox.NamedNode(options.named_graph)} {{\n".encode(), b"} }"
        except ValueError as error:
            option = Parameter("named_graph", options.named_graph)
            raise InputError(t"{option} is not an absolute IRI: {error}.") from error
    # A blank node in INSERT DATA is a new node on every run.
    table = skip_invalid_rows(
        select_changes(table, options),
        dict.fromkeys(("head", "tail"), lambda label: not label.startswith("_:")),
        "an update cannot refer to a blank node of the store",
    )
    labels = get_labels(table)
    operations = [] if labels.all() else [(b"DELETE DATA ", table.loc[~labels])]
    operations.append((b"INSERT DATA ", table.loc[labels]))
    blocks = [verb + start + serialize_triples(rows) + end for verb, rows in operations]
    update = b" ;\n".join(blocks) + b"\n"
    if f"<{_OWN_BASE}".encode() in update:
        warn_caller(t"Ids that are not absolute IRIs are written under <{_OWN_BASE}>.")
    return update
