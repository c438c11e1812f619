"""The commands that take decisions: update, check, review and export."""

import json
import re
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sample_model import TRIPLE, parse_table, triples_of

import kgcomplete as kg

pytest_plugins = ["command_fixtures"]

HEADER = "head,relation,tail,label,proposal,probability,head_name,relation_name,tail_name,reason\n"
MISWIRED = [("pump a0", "feeds", "pump b5"), ("pump b2", "feeds", "pump c7")]


def test_export_writes_decisions(run):
    Path("decided.csv").write_text("head,relation,tail,label\nA:1,r,B:1,true\nA:2,r,B:1,false\n")
    printed = run("export decided.csv --format cypher --node-key A=Mill.key,B=River.key")
    assert "(n:`Mill`) WHERE n.`key` IN ['1', 1]" in printed.out
    assert "DELETE" not in printed.out
    assert "labelled false. --delete-false deletes" in printed.err
    assert "DELETE DATA {\n<A:2> " in run("export decided.csv --format sparql --delete-false").out
    run("export decided.csv --format robot -o template.csv")
    assert Path("template.csv").read_text().splitlines()[1].startswith("ID,SC 'r' some %")


def test_decisions_after_a_model_are_left_out(run, model):
    first = kg.predict_missing(model, 4)[TRIPLE].assign(label=[True, False] * 2)
    kg.write_triples(first, "decisions.csv")
    found = triples_of(parse_table(run("predict model.joblib decisions.csv --top 10").out))
    assert len(found) == 10
    assert not set(found) & set(triples_of(first))


def test_update_adds_facts_decisions_and_descriptions(run):
    Path("new.csv").write_text(
        "head,relation,tail,label\nad,borders,Spain,true\nPortugal,borders,France,false\n"
    )
    Path("ad.csv").write_text("id,name,description\nad,Andorra,A state between Spain and France.\n")
    printed = run("update model.joblib new.csv --descriptions ad.csv -o later.joblib")
    assert "Facts added: 1. False rows added: 1. Entities added: 1." in printed.err
    rows = [("Andorra", "borders", "Spain"), ("Portugal", "borders", "France")]
    assert joblib.load("later.joblib").predict_proba(rows)[:, 1].tolist() == [1, 0]

    assert not run("update model.joblib --descriptions ad.csv -o described.joblib -q").err
    answers = parse_table(run("complete described.joblib Andorra borders ?").out)
    assert {"Spain", "France"} & set(answers["tail_name"])


def test_update_keeps_integer_ids(run):
    joblib.dump(kg.ConvTransE(max_epochs=1).fit([(1, "r", 2), (2, "r", 3)]), "numbers.joblib")
    Path("more.tsv").write_text("1\tr\t3\n")
    assert "Facts added: 1.\n" in run("update numbers.joblib more.tsv -o later.joblib").err
    assert joblib.load("later.joblib").predict_proba([(1, "r", 3)])[0, 1] == 1


def test_decisions_may_use_names_but_no_unknown_id(run):
    Path("decisions.csv").write_text("head,relation,tail,label\nPortugal,borders,Spain,false\n")
    assert "PT\tborders\tES" in run("predict model.joblib --only-entity PT --top 5").out
    assert (
        "PT\tborders\tES"
        not in run("predict model.joblib decisions.csv --only-entity PT --top 5").out
    )
    Path("decisions.csv").write_text("head,relation,tail,label\nPortugl,borders,ES,false\n")
    assert "'Portugal'" in run("predict model.joblib decisions.csv", code=1).err


def test_export_carries_the_names_and_reasons_of_decisions(run):
    Path("decisions.csv").write_text(
        f"{HEADER}A:1,part_of,A:2,false,removal,0.1,wheel,part of,dam,Too far.\n"
        "A:1,part_of,A:3,true,replacement,0.8,wheel,part of,mill,'=Next to it.\n"
    )
    printed = run("export decisions.csv --format robot")
    assert printed.out.splitlines()[1:] == [
        "ID\tSC 'part of' some %\t\t\t\t",
        "A:1\tA:3\twheel\tmill\t0.8\t'=Next to it.",
    ]
    assert "--format robot-removals writes them" in printed.err
    removals = run("export decisions.csv --format robot-removals").out
    assert removals.endswith("A:1\tA:2\twheel\tdam\t0.1\tToo far.\n")


def test_a_page_of_a_graph_carries_the_decisions_that_joined_it(run, quick_fits):
    Path("decisions.csv").write_text(f"{HEADER}PT,borders,ES,true,addition,0.75,,,,A reason.\n")
    run("review graph.csv decisions.csv --top 2 --errors 0")
    assert ("PT", "borders", "ES", True) in quick_fits[0][0]
    assert '"probability":0.75,"reason":"A reason."' in Path("review.html").read_text("utf-8")


def test_review_says_what_it_leaves_out(run):
    printed = run("review model.joblib --only-entity PT --errors 0")
    assert "Wrote 20 suggestions" in printed.err
    assert re.search(r"Left out \d+ rows with a probability below 0.05", printed.err)
    assert (
        "Wrote 25 suggestions"
        in run("review model.joblib --only-entity PT --top 25 --errors 0").err
    )


@pytest.fixture(scope="module")
def miswired_model():
    """Rings of ten pumps in which each feeds the next three, and two that feed another ring."""
    rows = [
        (f"pump {ring}{index}", "feeds", f"pump {ring}{(index + step) % 10}")
        for ring in "abc"
        for index in range(10)
        for step in (1, 2, 3)
    ]
    return kg.RidgeCompleter(verbose=0, random_state=0).fit([*rows, *MISWIRED])


def test_check_lists_the_wrong_facts_that_have_no_decision(run, miswired_model, monkeypatch):
    joblib.dump(miswired_model, "pumps.joblib")
    run("check pumps.joblib --top 2 -o errors.csv")
    table = pd.read_csv("errors.csv")
    assert set(triples_of(table)) == set(MISWIRED)
    assert table["reason"].tolist() == kg.find_errors(miswired_model, 2)["reason"].tolist()
    assert "suspected errors as facts" in run("export errors.csv --format sparql", code=1).err

    Path("kept.csv").write_text(f"{HEADER}{','.join(MISWIRED[0])},true,removal,,,,,\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    first, second, *reasons = run("check pumps.joblib kept.csv --top 1").out.splitlines()
    assert first.split("  ")[1:] == list(MISWIRED[1])
    assert second.startswith("      Instead: pump ")
    assert reasons


def test_review_proposes_to_move_the_wrong_facts(run, miswired_model):
    joblib.dump(miswired_model, "pumps.joblib")
    assert "2 suspected errors" in run("review pumps.joblib --top 1 --errors 2").err
    html = Path("review.html").read_text("utf-8")
    items = json.loads(re.search(r'"application/json">(.*?)</script>', html)[1])["items"]
    assert {tuple(item["cells"]) for item in items if "replacement" in item} == set(MISWIRED)
    line = "review pumps.joblib --top 1 --errors 2 --only-entity 'pump a0'"
    assert " 1 suspected errors" in run(line).err
