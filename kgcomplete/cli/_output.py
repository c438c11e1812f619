"""Where a command's results go."""

import re
import sys
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from ..graph import KnowledgeGraph, escape_controls
from ..io import check_destination, encode_output, guard_formula, write_triples
from ._arguments import WRITING
from ._messages import print_status

_INPUTS = ("files", "descriptions", "relations", "valid", "test")
_NAMES = ["head_name", "relation_name", "tail_name"]
_SPLIT_NAME = re.compile(r"(?i)(train|valid|dev|test|entit|relation)")
_SAMPLE_SIZE = 10_000


def check_writable(path: str, arguments: Namespace, suffixes: tuple[str, ...] = ()) -> None:
    """Raise if the file cannot be written, lacks one of the suffixes or is an input."""
    if suffixes and Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"End the name of {path} with {suffixes[0]}.")
    target = check_destination(path)
    for name in _INPUTS:
        given = getattr(arguments, name, None) or []
        for source in map(Path, [given] if isinstance(given, str) else given):
            source = source.expanduser()
            inputs = [source]
            if source.is_dir():
                inputs = [file for file in source.iterdir() if _SPLIT_NAME.match(file.name)]
            if target.exists() and any(file.exists() and target.samefile(file) for file in inputs):
                raise ValueError(
                    f"{path} is an input, and would be overwritten. Name another file."
                )


def check_triples_output(arguments: Namespace, graph: KnowledgeGraph | None = None) -> None:
    """Raise before a fit if ``emit_triples`` would refuse the output options or the graph's ids."""
    sample: Any = pd.DataFrame(columns=["head", "relation", "tail"])
    if graph is not None:
        sample = graph[np.flatnonzero(graph.truth())[:: 1 + len(graph) // _SAMPLE_SIZE]]
    with warnings.catch_warnings(action="ignore"):
        encode_output(sample, arguments.output, **_get_write_options(arguments))
    if arguments.output:
        check_writable(arguments.output, arguments)


def emit_triples(triples: Any, arguments: Namespace, noun: str = "suggestions") -> None:
    """Write a frame or a graph to the output file, or else to stdout.

    A terminal gets the names of suggestions.
    """
    if noun == "suggestions" and sys.stdout.isatty() and not (arguments.output or arguments.format):
        names = triples[["probability", *_NAMES]]
        print_table(names.rename(columns=lambda column: column.removesuffix("_name")))
        return
    write_triples(triples, arguments.output or sys.stdout, **_get_write_options(arguments))
    if arguments.output:
        print_status(arguments, f"Wrote {arguments.output} from {len(triples):,} {noun}.")


def emit_errors(errors: pd.DataFrame, arguments: Namespace) -> None:
    """Write the rows of ``find_errors``. A terminal gets names, and a line per reason."""
    if arguments.output or not sys.stdout.isatty():
        emit_triples(errors, arguments, "suspected errors")
        return
    for row in errors.itertuples():
        lines = [
            f"{row.error_probability:.2f}  {row.head_name}  {row.relation_name}  {row.tail_name}"
        ]
        if pd.notna(row.replacement_head):
            names = row.replacement_head_name, row.relation_name, row.replacement_tail_name
            lines.append(f"      Instead: {'  '.join(names)}")
        lines += [f"      {reason}" for reason in row.reason.split(" | ")]
        print(*map(escape_controls, lines), sep="\n")


def _get_write_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name, None) for name in (*WRITING, "delete_false")}


def print_table(table: pd.DataFrame) -> None:
    """Print aligned columns on a terminal, and TSV elsewhere."""
    terminal = sys.stdout.isatty()

    def format_cell(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:.3f}" if terminal else f"{cell:.4f}"
        return escape_controls(str(cell) if terminal else guard_formula(str(cell)))

    rows = [list(map(format_cell, row)) for row in [table.columns, *table.itertuples(index=False)]]
    if terminal:
        print(tabulate(rows, tablefmt="plain", disable_numparse=True))
    else:
        print(*map("\t".join, rows), sep="\n")
