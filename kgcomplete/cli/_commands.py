"""One function for each command. Each checks all that it can before it fits."""

from argparse import Namespace
from pathlib import Path
from typing import Any

lazy import joblib

import kgcomplete as kg  # its names load on first use, so reading a file does not wait for torch

from ..io import atomic_write, check_output, write_table
from ._arguments import DEFAULT_ERRORS, DEFAULT_TOP, MODEL_SUFFIXES
from ._demo import SCRIPT
from ._messages import print_status
from ._output import check_triples_output, check_writable, emit_errors, emit_triples, print_table
from ._proposals import TRIPLE, list_errors, list_suggestions
from ._source import (
    Source,
    cast_graph_ids,
    is_model,
    load_model,
    read_files,
    read_parts,
    read_triples,
)
lazy from ..inference import get_final_estimator
lazy from ..report import MIN_PROBABILITY, check_review_size, select_worth_reading


def run_demo(arguments: Namespace) -> None:
    print_status(
        arguments, "Fitting on UMLS, a graph of biomedical types. A first run downloads an encoder."
    )
    exec(SCRIPT, {})
    print(f"\nThe same in Python:\n\n{SCRIPT}")
    print_status(
        arguments,
        "On your files: kgcomplete predict triples.csv --descriptions entities.csv -o missing.csv",
    )


def run_inspect(arguments: Namespace) -> None:
    parts, _ = read_parts(arguments.files, arguments)
    test = read_triples([arguments.test], arguments) if arguments.test else parts.get("test")
    print(kg.inspect_graph(parts["train"], test))


def run_fit(arguments: Namespace) -> None:
    check_writable(arguments.output, arguments, MODEL_SUFFIXES)
    if arguments.embeddings:
        check_output(arguments.embeddings, triples=False)
        check_writable(arguments.embeddings, arguments)
    if is_model(arguments.files[0]):
        raise ValueError(
            f"{arguments.files[0]} is a saved model. To refit, give the graph's files; to add to "
            "it, use 'kgcomplete update'."
        )
    model = Source(arguments.files, arguments).model
    _save_model(model, arguments)
    if arguments.embeddings:
        write_table(kg.entity_embeddings(model).rename(str).reset_index(), arguments.embeddings)
        print_status(arguments, f"Wrote the embeddings to {arguments.embeddings}.")


def run_update(arguments: Namespace) -> None:
    check_writable(arguments.output, arguments, MODEL_SUFFIXES)
    first, *files = arguments.files
    if not is_model(first):
        raise ValueError(f"The first file must be a saved model (.joblib); got {first}.")
    if not files and not arguments.descriptions:
        raise ValueError("There is nothing to add. Give files of triples, or --descriptions.")
    rows = read_files(files, arguments)
    model, known = load_model(first)
    graph = cast_graph_ids(rows.graph, known.entities, known.relations)
    model = kg.update(model, graph[~rows.is_undecided], undecided=graph[rows.is_undecided])
    print_status(arguments, str(get_final_estimator(model).changes_))
    _save_model(model, arguments)


def _save_model(model: Any, arguments: Namespace) -> None:
    with atomic_write(arguments.output) as file:
        joblib.dump(model, file)
    print_status(arguments, f"Saved the model to {arguments.output}.")


def run_evaluate(arguments: Namespace) -> None:
    is_split_requested = bool(arguments.test_size or arguments.split_by)
    graph_files, test_files = arguments.files, arguments.test
    if not (test_files or is_split_requested):
        graph_files, test_files = graph_files[:1], graph_files[1:]
    if not test_files and is_model(first := graph_files[0]):
        raise ValueError(f"A saved model needs test triples: kgcomplete evaluate {first} test.csv")
    source = Source(graph_files, arguments)
    test = source.read_triples(test_files) if test_files else source.splits.get("test")
    known = source.read_triples([arguments.known]) if arguments.known else None
    if test is None:
        size, seed = arguments.test_size or 0.1, arguments.seed or 0
        by = arguments.split_by or "random"
        source.graph, test = kg.split_graph(source.graph, size, seed, by=by)
    elif is_split_requested:
        raise ValueError("--test-size and --split-by are for a graph that has no test file.")
    if known is None:
        known = source.splits.get("valid")
    result = kg.evaluate(source.model, test, known)
    if arguments.by:
        print_table(getattr(result, f"by_{arguments.by}").reset_index())
    else:
        print(result)
        print_status(
            arguments, "95% interval of the MRR: {:.3f} to {:.3f}.".format(*result.mrr_interval)
        )


def run_complete(arguments: Namespace) -> None:
    query = [None if (label := getattr(arguments, part)) == "?" else label for part in TRIPLE]
    if query.count(None) != 1:
        raise ValueError('Put "?" in place of exactly one of the head, the relation and the tail.')
    check_triples_output(arguments)
    source = Source(arguments.files, arguments)
    check_triples_output(arguments, source.graph)
    ids = source.resolve_triple(query)
    emit_triples(kg.complete(source.model, [ids], arguments.top).drop(columns="query"), arguments)


def run_predict(arguments: Namespace) -> None:
    check_triples_output(arguments)
    source = Source(arguments.files, arguments, takes_decisions=True)
    check_triples_output(arguments, source.graph)
    table = list_suggestions(source, arguments, arguments.top, not arguments.no_reasons)
    emit_triples(table, arguments)


def run_check(arguments: Namespace) -> None:
    if arguments.output:
        check_output(arguments.output, triples=False)
        check_writable(arguments.output, arguments)
    source = Source(arguments.files, arguments, takes_decisions=True)
    emit_errors(list_errors(source, arguments, arguments.top), arguments)


def run_explain(arguments: Namespace) -> None:
    source = Source(arguments.files, arguments)
    ids = source.resolve_triple([getattr(arguments, part) for part in TRIPLE])
    print(kg.explain(source.model, ids, arguments.top))


def run_review(arguments: Namespace) -> None:
    top = arguments.top or DEFAULT_TOP
    error_count = DEFAULT_ERRORS if arguments.errors is None else arguments.errors
    check_review_size(top)
    check_writable(arguments.output, arguments, (".html", ".htm"))
    source = Source(arguments.files, arguments, takes_decisions=True)
    test = source.read_triples([arguments.test]) if arguments.test else None
    suggestions = list_suggestions(source, arguments, top)
    errors = list_errors(source, arguments, error_count) if error_count else suggestions[:0]
    found_count = len(suggestions) + len(errors)
    if arguments.min_probability is None:
        suggestions = suggestions if arguments.top else select_worth_reading(suggestions)
        errors = errors if arguments.errors else select_worth_reading(errors)
    kg.write_review(
        source.model,
        arguments.output,
        suggestions,
        errors=errors if len(errors) else None,
        decisions=source.decisions,
        evaluation=None if test is None else kg.evaluate(source.model, test),
        title=Path(arguments.files[0]).name,
        verbose=not arguments.quiet,
    )
    if omitted_count := found_count - len(suggestions) - len(errors):
        print_status(
            arguments,
            f"Left out {omitted_count:,} rows with a probability below {MIN_PROBABILITY}. "
            "--min-probability 0 lists them.",
        )
    print_status(
        arguments,
        f"Wrote {len(suggestions):,} suggestions and {len(errors):,} suspected errors to "
        f"{arguments.output}. Open it in a browser.",
    )


def run_export(arguments: Namespace) -> None:
    check_triples_output(arguments)
    rows = read_files(arguments.files, arguments)
    is_plain = rows.annotations.empty and not rows.is_undecided.any()
    emit_triples(rows.graph if is_plain else rows.to_frame(), arguments, "triples")
