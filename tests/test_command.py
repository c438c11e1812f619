"""Reading a graph and querying a model from the command."""

import inspect
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sample_model import TRIPLE, parse_table, triples_of

import kgcomplete as kg

pytest_plugins = ["command_fixtures"]


@pytest.mark.parametrize(
    "line",
    [
        "complete model.joblib Spain borders ?",
        "explain model.joblib Spain borders Germany",
        "evaluate model.joblib left_out.csv",
    ],
)
def test_a_process_with_deferred_imports_prints_the_same(run, line):
    arguments = [sys.executable, "-X", "importtime", "-m", "kgcomplete", *line.split()]
    result = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=True)
    assert result.stdout == run(line).out
    imported = {row.rpartition("|")[2].strip() for row in result.stderr.splitlines()}
    assert "torch._tensor" in imported
    assert imported.isdisjoint({"scipy.stats._stats_py", "sympy", "torch._refs", "transformers"})


def test_predict_filters_and_prints_tsv(run):
    printed = run("predict model.joblib --only-relation borders --only-entity Spain --top 5 -q")
    table = parse_table(printed.out)
    assert len(table) == 5
    assert set(table["relation"]) == {"borders"}
    assert all("ES" in triple for triple in triples_of(table))
    assert not printed.err


@pytest.mark.filterwarnings("ignore:KGX expects", "ignore:Ids that are not")
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-o out.cypher --node-key Country.code", {"node_key": "Country.code"}),
        ("-o out.ru --named-graph x:g", {"named_graph": "x:g"}),
        ("-o edges.tsv --format kgx", {"format": "kgx"}),
    ],
)
def test_predict_exports_as_python_does(run, model, flags, options):
    run(f"predict model.joblib --top 5 {flags}")
    path = Path(flags.split()[1])
    kg.write_triples(
        kg.predict_missing(model, 5, reasons=True), expected := Path(f"python-{path}"), **options
    )
    assert path.read_bytes() == expected.read_bytes()


@pytest.mark.parametrize("query", ["Spain borders ?", "? borders ES", "Portugal ? Spain"])
def test_complete_answers_as_python_does(run, model, query):
    expected = kg.complete(model, [[None if part == "?" else part for part in query.split()]], 3)
    table = parse_table(run(f"complete model.joblib {query} --top 3").out)
    assert triples_of(table) == triples_of(expected)
    np.testing.assert_allclose(table["probability"], expected["probability"])


def test_a_terminal_gets_names_and_no_control_characters(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = run("complete model.joblib ' é\n中 ' ? Spain --top 2").out.splitlines()
    assert lines[0].split() == ["probability", *TRIPLE]
    assert len(lines) == 3
    assert r"é\n中" in lines[1]
    assert lines[1].endswith("Spain")


def test_explain(run, model):
    expected = kg.explain(model, ("PT", "borders", "ES"), 2)
    assert run("explain model.joblib Portugal borders Spain --top 2").out == f"{expected}\n"


def test_every_option_of_the_reader_and_the_writer_has_a_flag(run):
    text = run("export --help").out
    for function in (kg.read_graph, kg.write_triples):
        for name in inspect.signature(function).parameters.keys() - {"path", "frame"}:
            assert f"--{name.replace('_', '-')} " in text


def test_bad_rows_are_skipped_up_to_the_flag(run):
    Path("gaps.csv").write_text("head,relation,tail\na,r,b\nb,,c\nc,r,\nc,r,a\n")
    assert "--max-bad-rows" in run("inspect gaps.csv", code=1).err
    printed = run("inspect gaps.csv --max-bad-rows 2")
    assert printed.out.startswith("2 triples")
    assert printed.err.startswith("kgcomplete: warning: ")


def test_a_model_with_integer_ids(run):
    triples = [(n, n % 2, (n + 1) % 12) for n in range(12)]
    graph = kg.KnowledgeGraph(triples, names={n: str(11 - n) for n in range(12)})
    model = kg.ConvTransE(max_epochs=3, random_state=0).fit(graph)
    joblib.dump(model, "numbers.joblib")
    answers = parse_table(run("complete numbers.joblib 3 1 ?").out)
    assert triples_of(answers) == triples_of(kg.complete(model, [(3, 1, None)]))
    Path("test.tsv").write_text("3\t0\t7\n")
    assert run("evaluate numbers.joblib test.tsv").out == f"{kg.evaluate(model, [(3, 0, 7)])}\n"
    assert run("explain numbers.joblib 3 0 7").out == f"{kg.explain(model, (3, 0, 7))}\n"
    run("review numbers.joblib test.tsv --top 3 --only-entity 3")
    assert '"earlier":[{"cells":["3","0","7"],"label":true}]' in Path("review.html").read_text()


def test_inspect_names_what_will_mislead(run):
    rows = [f"p{n},parent of,c{n}\nc{n},child of,p{n}\n" for n in range(12)]
    Path("family.csv").write_text("".join(rows) + "p0,parent of,c0\np1,likes,p2\np3,child of,c9\n")
    Path("people.csv").write_text("id,description\np0,A parent.\nnobody,Not in the graph.\n")
    Path("test.csv").write_text("c9,parent of,p3\n")
    report = run("inspect family.csv --descriptions people.csv --test test.csv").out
    for finding in [
        *("Duplicate triples: 1", "Inverse relations: 1", "Leaked test triples: 1"),
        *("Entities without text: 23", "Unmatched descriptions: 1", "Rare relations: 1"),
    ]:
        assert finding in report


@pytest.mark.parametrize(
    "columns", ["drug,effect,disease", "head=drug,relation=effect,tail=disease"]
)
def test_reading_flags(run, columns):
    Path("odd.csv").write_text("disease;drug;effect\npain;café;treats\n", encoding="cp1252")
    Path("about.tsv").write_text("A drink.\tcafé\n", encoding="cp1252")
    flags = f"--columns {columns} --encoding cp1252 --descriptions about.tsv"
    report = run(f"inspect odd.csv {flags} --description-columns 1,0").out
    assert report.startswith("1 triples, 2 entities")
    assert "'pain'" in report
    assert "'café'" not in report


def test_a_limited_search_names_the_flag_that_widens_it(run):
    printed = run("predict model.joblib --max-queries 50 --top 5")
    assert len(parse_table(printed.out)) == 5
    assert "raise --max-queries" in printed.err
