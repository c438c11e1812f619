"""The command's errors, warnings and exit codes."""

import errno
import os
import resource
import signal
import subprocess
import sys
import sysconfig
import warnings
from functools import partial
from pathlib import Path

import joblib
import pytest
from sample_model import SAMPLE

import kgcomplete as kg
from kgcomplete._errors import Advice, InputError, InputWarning, Parameter
from kgcomplete.cli import main

pytest_plugins = ["command_fixtures"]


COMMAND = Path(sysconfig.get_path("scripts")) / "kgcomplete"


@pytest.mark.parametrize(("line", "code"), [("--help", 0), ("fit --help", 0), ("predict", 2)])
def test_help_and_usage_errors_import_nothing_heavy(line, code):
    arguments = [sys.executable, "-X", "importtime", "-m", "kgcomplete", *line.split()]
    result = subprocess.run(arguments, capture_output=True, text=True)
    imported = {row.rpartition("|")[2].strip() for row in result.stderr.splitlines()}
    assert result.returncode == code
    assert "kgcomplete.cli" in imported
    assert not imported & {"torch", "pandas", "numpy"}


def test_a_locked_output_does_not_cost_the_result(run, monkeypatch):
    run("predict model.joblib --top 5 -o expected.csv")
    Path("missing.csv").write_text("old")
    replace = os.replace

    def replace_unless_locked(source, target):  # as Windows does while Excel has the file open
        if Path(target).name == "missing.csv":
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_locked)
    message = run("predict model.joblib --top 5 -o missing.csv", code=1).err
    [kept] = Path().glob("missing-*.csv")
    assert kept.name in message
    assert kept.read_bytes() == Path("expected.csv").read_bytes()
    assert Path("missing.csv").read_text() == "old"


def test_a_failed_write_names_its_file(run):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2000, 2000))
    arguments = [sys.executable, "-B", "-m", "kgcomplete", "export", "graph.csv", "-o", "out.tsv"]
    names = set(os.listdir())
    result = subprocess.run(arguments, preexec_fn=limit, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (
        1,
        "kgcomplete: error: out.tsv: File too large.\n",
    )
    assert set(os.listdir()) == names


MISTAKES = {
    "predict nothing.csv": "nothing.csv: No such file",
    "predict nothing.joblib": "nothing.joblib: No such file",
    "predict junk.joblib": "junk.joblib is not a model",
    "predict cut.joblib": "cut.joblib is not a model",
    "predict dict.joblib": "holds a dict, not a fitted",
    "predict model.bin": "must end with .joblib",
    "predict graph.csv model.joblib": "triples are expected there",
    "predict model.joblib --descriptions entities.csv": "--descriptions has no effect",
    "predict model.joblib --preset fast": "--preset has no effect",
    "predict graph.csv -o out.docx": "Cannot tell the format",
    "predict graph.csv -o no/out.csv": "folder does not exist",
    "predict graph.csv -o ./graph.csv": "would be overwritten",
    "predict graph.csv --only-relation border": "Close matches: 'borders'",
    "predict latin.csv": "--encoding cp1252",
    "predict header.csv": "pass --columns 'the drug,effect,disease' in the order",
    "predict wide.csv": "pass --columns HEAD,RELATION,TAIL",
    "predict graph.csv --descriptions other.csv": "--description-columns id=COLUMN",
    "predict graph.csv --encoding nope": "--encoding nope is not",
    "predict chinese.csv -q": "Use --language zh.",
    "predict graph.csv --format robot": "ROBOT needs classes with a CURIE",
    "predict graph.csv --format owl": "--format must be one of",
    "predict graph.csv --format xlsx": "--format xlsx is binary",
    "predict graph.csv --format kgx -o out.csv": "out.csv is not a name for --format kgx",
    "predict graph.csv --node-key code -o out.csv": "--node-key is for cypher",
    "predict numbers.tsv -o out.cypher": "pass --node-key 'id()'",
    "export graph.csv -o graph.csv": "would be overwritten",
    "fit graph.csv -o model.csv": "with .joblib",
    "fit model.joblib -o new.joblib": "To refit, give the graph's files",
    "fit graph.csv -o new.joblib --embeddings e.nt": "Cannot tell the format",
    "fit graph.csv -o new.joblib --valid graph.csv --descriptions entities.csv -q": "--valid has",
    "evaluate graph.csv --split-by time": "--split-by time",
    "evaluate graph.csv --test left_out.csv --test-size 0.2": "has no test file",
    "evaluate model.joblib": "needs test triples",
    "evaluate model.joblib chinese.csv": "None of its entities is in the graph",
    "evaluate graph.csv --test-size 0.99": "--test-size 0.99 asks for",
    "complete model.joblib Spain borders France": 'Put "?" in place',
    "complete model.joblib Spian borders ?": "Close matches: 'Spain'",
    "explain model.joblib Twin borders Spain": "belongs to 2 ids",
    "check graph.csv -o errors.cypher": "End it with one of .tsv, .txt, .csv, .xlsx, .parquet,",
    "check graph.csv --only-relation border": "Close matches: 'borders'",
    "review model.joblib --top 50001": "at most 50,000",
    "review model.joblib -o page.csv": "with .html",
}


USAGE_ERRORS = {
    "": "required: COMMAND",
    "predict graph.csv --top 0": "--top: expected a whole number",
    "predict graph.csv --min-probability 50": "from 0 to 1",
    "predict graph.csv --language Chinese": "a language code",
    "predict graph.csv --preset best": "invalid choice: 'best'",
    "fit graph.csv": "required: -o/--output",
}


@pytest.mark.parametrize(("line", "cause"), [*MISTAKES.items(), *USAGE_ERRORS.items()])
def test_a_mistake_gets_one_line(run, line, cause):
    Path("junk.joblib").write_text("head,relation,tail\n")
    Path("cut.joblib").write_bytes(Path("model.joblib").read_bytes()[:5000])
    joblib.dump({}, "dict.joblib")
    joblib.dump({}, "model.bin")
    Path("latin.csv").write_bytes(b"caf\xe9,is,hot\n")
    Path("header.csv").write_text("the drug,effect,disease\n" + "a,r,b\nb,r,c\nc,r,d\n")
    Path("wide.csv").write_text("1,2,3,4,5\n")
    Path("numbers.tsv").write_text("0\tSHOWS\t1\n1\tSHOWS\t2\n")
    Path("other.csv").write_text("id,description\nx,An x.\n")
    Path("chinese.csv").write_text("北京,位于,中国\n上海,位于,中国\n", encoding="utf-8")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    printed = run(line, code=1 if line in MISTAKES else 2)
    assert not printed.out
    assert printed.err.startswith("kgcomplete: error: ")
    assert printed.err.count("\n") == 1
    assert cause in printed.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (Parameter("X_val"), "--valid"),
        (Parameter("test_size", 0.5), "--test-size 0.5"),
        (Parameter("columns", [0, 2, 1]), "--columns 0,2,1"),
        (Parameter("columns", ["a, b", "c"]), """--columns '"a, b",c'"""),
        (Parameter("description_columns", {"id": ...}), "--description-columns id=COLUMN"),
        (Parameter("shortlist_size", 5), "shortlist_size=5"),
        (Advice(python="relations=", command="--only-relation"), "--only-relation"),
        ("columns=[0, 1, 2]", "columns=[0, 1, 2]"),  # a label or a path is never rewritten
    ],
)
def test_parameters_are_rendered_as_flags(monkeypatch, capsys, part, expected):
    def inspect_graph(*arguments):
        warnings.warn(InputWarning(t"Try {part}."), stacklevel=1)
        raise InputError(t"Pass {part}.")

    monkeypatch.setattr(kg, "inspect_graph", inspect_graph)
    assert main(["inspect", str(SAMPLE / "triples.csv")]) == 1
    assert capsys.readouterr().err.splitlines() == [
        f"kgcomplete: warning: Try {expected}.",
        f"kgcomplete: error: Pass {expected}.",
    ]


def test_a_warning_gets_one_line(run):
    Path("case.csv").write_text("a,treats,b\nb,Treats,c\n")
    [line] = run("inspect case.csv").err.splitlines()
    assert line.startswith("kgcomplete: warning: The relations")


@pytest.mark.parametrize("line", ["--debug inspect nothing.csv", "inspect nothing.csv --debug"])
def test_debug_lets_the_error_through(run, line):
    with pytest.raises(FileNotFoundError):
        run(line)


def test_a_quiet_fit_prints_nothing_at_exit(run):
    Path("tiny.csv").write_text("ES,borders,FR\nFR,borders,ES\n")
    arguments = [sys.executable, "-m", "kgcomplete", "fit", "tiny.csv", "-o", "tiny.joblib", "-q"]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [COMMAND, "inspect", SAMPLE / "triples.csv"]
    result = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_ctrl_c_while_saving_ends_quietly_and_keeps_the_old_file(run, monkeypatch):
    old, names = Path("model.joblib").read_bytes(), set(os.listdir())
    Path("tiny.csv").write_text("ES,borders,FR\nFR,borders,ES\n")
    monkeypatch.setattr(joblib, "dump", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    assert run("fit tiny.csv -o model.joblib -q", code=130) == ("", "")
    assert Path("model.joblib").read_bytes() == old
    assert set(os.listdir()) == names | {"tiny.csv"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("graph.csv -o x.joblib", "must be a saved model"),
        ("model.joblib -o x.joblib", "nothing to add"),
        ("model.joblib left_out.csv -o model.joblib", "would be overwritten"),
    ],
)
def test_a_bad_update_is_named(run, line, cause):
    assert cause in run(f"update {line}", code=1).err
