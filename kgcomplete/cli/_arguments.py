"""The commands and their flags. This module imports nothing heavy, so that help is instant."""

import argparse
import csv
import math
import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NoReturn

DEFAULT_TOP = 1000
DEFAULT_ERRORS = 100
MODEL_SUFFIXES = (".joblib", ".pkl", ".pickle")
_EXAMPLES = """examples:
  kgcomplete demo
  kgcomplete predict triples.csv --descriptions entities.csv -o missing.csv
  kgcomplete fit triples.csv --descriptions entities.csv -o model.joblib
  kgcomplete complete model.joblib aspirin treats "?"
  kgcomplete check model.joblib
  kgcomplete review model.joblib -o review.html
  kgcomplete update model.joblib decisions.csv -o updated.joblib
  kgcomplete export decisions.csv -o accepted.cypher
"""
_FILES = (
    "files of triples, which are joined: TSV, CSV, Excel, Parquet, JSON Lines, RDF, OWL, OBO, OBO "
    "Graphs, KGX, KGTK, Neo4j CSV, APOC, GraphML, Gephi, SIF, node-link JSON, OpenKE, RecBole, "
    "GraphRAG or SPARQL results"
)
_GRAPH = f"{_FILES}; or a directory with train, valid and test files"
_SOURCE = "a saved model (.joblib), or a graph to fit one on, as 'fit' takes it"
_SOURCE_AND_DECISIONS = f"{_SOURCE}; files of decisions may follow either"
_OUTPUT = (
    "a .tsv, .csv, .xlsx, .parquet, .nt, .cypher, .ru (SPARQL update) or .jsonl (KGX) file "
    "(default: stdout)"
)


def _make_type(convert: Callable[[str], Any], is_valid: Callable[[Any], Any], expected: str) -> Any:
    """Return an argparse type, so that a bad value is refused before a long fit."""

    def parse_value(text: str) -> Any:
        try:
            if is_valid(value := convert(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {expected}; got {text!r}")

    return parse_value


def _parse_columns(text: str) -> list[str | int] | dict[str, str | int]:
    def parse_column(cell: str) -> str | int:
        return int(cell) if cell.isdecimal() else cell

    cells = _split_cells(text)
    if cells and all("=" in cell for cell in cells):
        return {role: parse_column(name) for role, name in (cell.split("=", 1) for cell in cells)}
    return list(map(parse_column, cells))


def _parse_node_key(text: str) -> str | dict[str, str]:
    if "=" not in text:
        return text
    return {space: key for space, _, key in (cell.partition("=") for cell in _split_cells(text))}


def _split_cells(text: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text]))]


_COUNT = _make_type(int, lambda count: count > 0, "a whole number of at least 1")
_WHOLE_NUMBER = _make_type(int, lambda count: count >= 0, "a whole number")
_LANGUAGE = _make_type(
    str.lower,
    re.compile(r"[a-z]{2,3}(-\w+)*|multilingual").fullmatch,
    "a language code such as en, zh or de, or multilingual",
)

# By their names in read_graph.
READING: dict[str, dict[str, Any]] = {
    "descriptions": {
        "metavar": "FILE",
        "action": "append",
        "help": "the entities: id, name, description, type and attributes; may be repeated",
    },
    "relations": {"metavar": "FILE", "action": "append", "help": "the relations: id and name"},
    "columns": {
        "metavar": "HEAD,RELATION,TAIL",
        "type": _parse_columns,
        "help": "the triples' columns, if not named as usual; indices from 0 if there is no "
        "header; also as head=from,tail=to,weight=score,time=date",
    },
    "description_columns": {
        "metavar": "ID,NAME,DESCRIPTION",
        "type": _parse_columns,
        "help": "the same for the entities; also as id=code,description=about",
    },
    "sheet": {"metavar": "NAME", "help": "the workbook's sheet of triples"},
    "description_sheet": {"metavar": "NAME", "help": "the workbook's sheet of entities"},
    "encoding": {"metavar": "NAME", "help": "of text files (default: utf-8)"},
    "max_bad_rows": {
        "metavar": "N",
        "type": _WHOLE_NUMBER,
        "help": "malformed rows of one file that may be skipped (default: 5%% of its rows)",
    },
    "language": {
        "metavar": "CODE",
        "type": _LANGUAGE,
        "help": "of the text: en (default), zh, de, ... or multilingual; chooses the encoder, and "
        "which labels to read",
    },
}
FITTING: dict[str, dict[str, Any]] = {
    "preset": {
        "choices": ["fast", "balanced", "accurate"],
        "help": "time against accuracy (default: balanced)",
    },
    "valid": {"metavar": "FILE", "help": "validation triples (default: hold some out)"},
    "seed": {
        "metavar": "N",
        "type": _make_type(int, lambda seed: 0 <= seed < 2**32, "an integer from 0 to 2^32 - 1"),
        "help": "the random seed (default: 0)",
    },
    "target_relations": {
        "metavar": "NAME",
        "action": "append",
        "help": "a relation to complete; the others are still evidence; may be repeated",
    },
    "missing_ratio": {
        "metavar": "X",
        "type": _make_type(float, lambda ratio: 0 < ratio < math.inf, "a number above 0"),
        "help": "missing facts per known fact; scales the probabilities (default: estimated)",
    },
    "encoder": {"metavar": "MODEL", "help": "another sentence encoder: a hub name or a directory"},
    "device": {"metavar": "NAME", "help": "cpu, cuda, ... (default: a GPU if there is one)"},
    "checkpoint": {"metavar": "DIR", "help": "keep progress here, so that a killed fit resumes"},
}
# By their names in write_triples.
WRITING: dict[str, dict[str, Any]] = {
    "format": {
        "metavar": "NAME",
        "help": "where no suffix tells: robot (a ROBOT template), robot-removals (one for robot "
        "unmerge), kgx, cypher, sparql, ntriples, csv or tsv",
    },
    "node_key": {
        "metavar": "KEY",
        "type": _parse_node_key,
        "help": "Cypher: what holds a node's id. PROPERTY (default: id), LABEL.PROPERTY, 'id()' "
        "for an APOC export, or one for each id space, as in Mill=Mill.millId,River=River.riverId",
    },
    "named_graph": {"metavar": "IRI", "help": "SPARQL: the graph to change (default: the default)"},
}
_OTHER_PARAMETERS = ("test_size", "known", "top", "min_probability", "max_queries", "delete_false")
# The flag of each of the library's parameters that has one.
FLAGS = {
    name: f"--{name.replace('_', '-')}"
    for name in (*READING, *FITTING, *WRITING, *_OTHER_PARAMETERS)
} | {"X_val": "--valid", "random_state": "--seed", "by": "--split-by"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"kgcomplete: error: {message}. See '{self.prog} --help'.\n")


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of all commands."""
    parser = _Parser(
        prog="kgcomplete",
        description="Find the missing facts of a knowledge graph.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version("kgcomplete"))
    _add_common(parser, default=False)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add_command(name: str, summary: str, files: str = "", fits: bool = True) -> Any:
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=False,
        )
        _add_common(command, default=argparse.SUPPRESS)  # they may stand before the command too
        if files:
            command.add_argument("files", nargs="+", metavar="FILE", help=files)
            _add_group(command, "reading a graph", READING)
            if fits:
                _add_group(command, "fitting a model", FITTING)
        return command

    add_command("demo", "try it on a small biomedical graph, and see the Python that does the same")

    inspect = add_command(
        "inspect", "summarize a graph, and what will mislead a model", _GRAPH, fits=False
    )
    inspect.add_argument("--test", metavar="FILE", help="test triples, to count those that leak")

    fit = add_command("fit", "fit a model and save it", _GRAPH)
    fit.add_argument("-o", "--output", required=True, metavar="FILE", help="a .joblib file")
    fit.add_argument("--embeddings", metavar="FILE", help="also write the entities' vectors here")

    update = add_command(
        "update",
        "add facts, decisions and descriptions to a saved model",
        "a saved model (.joblib), then any files of triples",
        fits=False,
    )
    update.add_argument("-o", "--output", required=True, metavar="FILE", help="a new .joblib file")

    evaluate = add_command(
        "evaluate",
        "measure how well held-out facts are found",
        "a saved model or a graph's file, then the test files; or a directory with train, valid "
        "and test files. A graph alone is split. With --test, --test-size or --split-by, all the "
        "files are the graph",
    )
    evaluate.add_argument(
        "--test", metavar="FILE", action="append", help="test triples; may be repeated"
    )
    evaluate.add_argument(
        "--split-by",
        choices=["random", "time"],
        help="of a graph alone, test on random facts (default) or on the latest",
    )
    evaluate.add_argument(
        "--test-size",
        metavar="FRACTION",
        type=_make_type(float, lambda size: 0 < size < 1, "a number between 0 and 1"),
        help="of a graph alone, the fraction to test on (default: 0.1)",
    )
    evaluate.add_argument("--known", metavar="FILE", help="more true facts to filter from ranks")
    evaluate.add_argument("--by", choices=["relation", "degree", "side"], help="one row for each")

    complete = add_command("complete", 'answer a query such as: aspirin treats "?"', _SOURCE)
    _add_triple(complete, 'an id, a name or "?"')
    _add_listing(complete, 10, _OUTPUT)
    _add_group(complete, "writing triples", WRITING)

    predict = add_command("predict", "list the likeliest missing facts", _SOURCE_AND_DECISIONS)
    _add_listing(predict, DEFAULT_TOP, _OUTPUT)
    _add_group(predict, "writing triples", WRITING)
    _add_search(predict)
    predict.add_argument("--no-reasons", action="store_true", help="leave out the reason column")

    check = add_command(
        "check", "list the known facts that are likeliest to be wrong", _SOURCE_AND_DECISIONS
    )
    _add_listing(check, DEFAULT_ERRORS, "a .tsv, .csv, .xlsx or .parquet file (default: stdout)")
    _add_filters(check, ("relation",))
    check.set_defaults(only_entity=None)

    explain = add_command("explain", "show what speaks for and against a triple", _SOURCE)
    _add_triple(explain, "an id or a name")
    explain.add_argument("--top", type=_COUNT, default=8, metavar="N", help="reasons (default: 8)")

    review = add_command(
        "review", "write a page for judging additions, removals and moves", _SOURCE_AND_DECISIONS
    )
    _add_listing(review, DEFAULT_TOP, "an .html file (default: review.html)")
    _add_search(review)
    review.add_argument(
        "--errors",
        type=_WHOLE_NUMBER,
        metavar="N",
        help=f"the most suspected errors to list; 0 skips their search (default: {DEFAULT_ERRORS})",
    )
    review.add_argument("--test", metavar="FILE", help="test triples, for the page's figures")
    review.set_defaults(output="review.html", top=None)
    review.epilog = "Unlikely rows are left out, unless --min-probability or their number is given."

    export = add_command(
        "export", "write decisions or other triples in another format", _FILES, fits=False
    )
    export.add_argument("-o", "--output", metavar="FILE", help=_OUTPUT)
    _add_group(export, "writing triples", WRITING)
    export.add_argument(
        "--delete-false",
        action="store_true",
        help="Cypher and SPARQL: delete the facts of all rows labelled false (default: only those "
        "of accepted removals)",
    )
    return parser


def _add_common(parser: argparse.ArgumentParser, default: Any) -> None:
    switch: dict[str, Any] = {"action": "store_true", "default": default}
    parser.add_argument("-q", "--quiet", help="show no progress", **switch)
    parser.add_argument("--debug", help="show an error's traceback", **switch)


def _add_group(parser: argparse.ArgumentParser, title: str, options: dict[str, Any]) -> None:
    group = parser.add_argument_group(title)
    for name, settings in options.items():
        group.add_argument(FLAGS[name], **settings)


def _add_triple(parser: argparse.ArgumentParser, meaning: str) -> None:
    for part in ("head", "relation", "tail"):
        parser.add_argument(part, metavar=part.upper(), help=meaning)


def _add_listing(parser: argparse.ArgumentParser, top: int, output: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=output)
    parser.add_argument(
        "--top", type=_COUNT, default=top, metavar="N", help=f"the most to list (default: {top})"
    )


def _add_filters(parser: argparse.ArgumentParser, kinds: tuple[str, ...]) -> None:
    for kind in kinds:
        parser.add_argument(
            f"--only-{kind}",
            action="append",
            metavar="NAME",
            help=f"only triples with this {kind}, by id or name; may be repeated",
        )
    parser.add_argument(
        "--min-probability",
        metavar="P",
        type=_make_type(float, lambda probability: 0 <= probability <= 1, "a number from 0 to 1"),
        help="only rows with at least this probability",
    )


def _add_search(parser: argparse.ArgumentParser) -> None:
    _add_filters(parser, ("relation", "entity"))
    parser.add_argument(
        "--include-entailed",
        action="store_true",
        help="also list what follows from the known facts",
    )
    parser.add_argument(
        "--max-queries",
        metavar="N",
        type=_COUNT,
        help="search at most so many in full (default: until little is missed)",
    )
