"""Decisions between the page, the browser's storage, the exported file and the model."""

import json
import re
from pathlib import Path

import joblib
import pytest
from browser import build_errors, chromium_only, format_rows
from sample_model import SAMPLE, TRIPLE, triples_of

import kgcomplete as kg
from kgcomplete.io import read_decisions

pytest_plugins = ["command_fixtures", "review_fixtures"]

FACT, REVERSE, REPLACEMENT = (
    ("ES", "borders", "FR"),
    ("FR", "borders", "ES"),
    ("ES", "borders", "IT"),
)
MOVE = (*FACT, 1.0, "Doubted.", "ES", "IT")


def get_status(path, triple):
    return kg.explain(joblib.load(path), triple, 1).status


def test_decisions_survive_a_reload_and_are_exported_with_reasons(page, model, suggestions):
    page.press("arau", "jrakc")
    page.driver.refresh()
    assert page.find("[aria-selected=true]").get_attribute("id") == "row-2"
    page.find("#accept").click()
    first = triples_of(suggestions)[:4]
    assert page.export() == dict(zip(first, [True, False] * 2, strict=True))
    row = read_decisions("decisions.csv").set_index(TRIPLE).loc[first[0]]
    assert row["reason"].startswith(kg.explain(model, first[0], 5).table["reason"][0])
    assert row["probability"] == pytest.approx(suggestions["probability"][0], rel=1e-5)
    assert row["tail_name"] == suggestions["tail_name"][0]


def test_two_tabs_keep_each_others_decisions(page):
    driver, first_tab = page.driver, page.driver.current_window_handle
    driver.switch_to.new_window("tab")
    page.open("review.html")
    page.press("a")
    driver.close()
    driver.switch_to.window(first_tab)
    page.wait_until(lambda: "1 accepted" in page.get_text("#counts"))
    page.press("jr")
    assert sorted(page.export().values()) == [False, True]


def test_a_full_storage_drops_reasons_first_and_is_then_announced(page):
    fill_storage = """
        for (let size = 2 ** 23; size >= 1; size /= 2)
            try { localStorage.setItem(Math.random(), "x".repeat(size)); } catch {}
    """
    page.press("aaaaaa")
    page.run_script(fill_storage)
    page.press("a")
    assert not page.find("#unsaved").is_displayed()
    page.driver.refresh()
    page.run_script(fill_storage)
    page.press("aaaaaa")
    assert page.find("#unsaved").is_displayed()
    assert len(page.export()) == 13


def test_an_undecided_row_is_open_again_in_the_model_too(page, run, suggestions):
    accepted, rejected = triples_of(suggestions)[:2]
    page.press("ar")
    page.export()
    run("update model.joblib decisions.csv -o second.joblib")
    run("review second.joblib --top 3 --errors 0")
    page.open("review.html")
    page.choose("#status", "earlier")
    page.press("cjc")
    assert len(page.get_texts(".row.open")) == 2
    assert page.export() == {accepted: None, rejected: None}
    printed = run("update second.joblib decisions.csv -o third.joblib")
    assert "Decisions taken back: 2." in printed.err
    assert {get_status("third.joblib", triple) for triple in (accepted, rejected)} == {"suggested"}
    run("review third.joblib decisions.csv --top 15 --errors 0")
    page.open("review.html")
    assert {*format_rows(suggestions)[:2]} <= {*page.get_texts(".row.open .triple")}


def test_a_swap_is_reported_whatever_columns_the_graph_has(page, run):
    page.press("ar")
    page.export()
    printed = run("update model.joblib decisions.csv --columns from,rel,to -o second.joblib")
    assert "Facts added: 1. False rows added: 1." in printed.err
    page.press("kkra")
    page.export()
    printed = run("update second.joblib decisions.csv --columns 2,1,0 -o third.joblib")
    assert printed.err.startswith("Decisions reversed: 2.")


def test_the_newer_decision_of_another_browser_holds(page, model, suggestions):
    triple = triples_of(suggestions)[0]
    page.press("a")
    first_storage = page.swap_storage({})
    page.driver.refresh()
    page.press("r")
    page.export()
    page.swap_storage(first_storage)
    kg.write_review(
        model, "review.html", suggestions[1:3], decisions=read_decisions("decisions.csv")
    )
    page.open("review.html")
    assert "1 triple" in page.find("#conflicts").text
    assert page.export() == {triple: False}
    page.find("#show-conflicts").click()
    assert "has this as accepted" in page.get_text(".note")
    page.press("a")
    page.driver.refresh()
    assert not page.find("#conflicts").is_displayed()
    assert page.export() == {triple: True}


def test_a_conflict_with_an_undated_decision_is_announced(page, model, suggestions):
    triple = triples_of(suggestions)[0]
    page.press("a")
    kg.write_review(model, "review.html", suggestions[1:3], decisions=[(*triple, False)])
    page.open("review.html")
    assert "1 triple" in page.find("#conflicts").text
    assert page.export() == {triple: True}


@pytest.mark.parametrize("carrier", ["storage", "file", "model"])
def test_earlier_rounds_have_names(page, model, suggestions, carrier):
    page.press("ar")
    page.export()
    decisions = read_decisions("decisions.csv") if carrier == "file" else None
    if carrier == "model":
        model = kg.update(model, read_decisions("decisions.csv"))
    if carrier != "storage":
        page.swap_storage({})
    kg.write_review(model, "review.html", [("nato", "$r$ <b>", "eu")], decisions=decisions)
    page.open("review.html")
    page.choose("#status", "earlier")
    assert sorted(page.get_texts(".row .triple")) == sorted(format_rows(suggestions)[:2])
    assert "Additions: 50% accepted (1 of 2)" in page.get_text("#precision")
    page.press("/", format_rows(suggestions)[0])
    assert page.get_text("#row-0 .triple") == format_rows(suggestions)[0]
    assert ("No description" in page.get_text(".cards")) == (carrier == "storage")


def test_storage_reaches_another_file_only_in_chromium(page):
    page.press("a")
    page.open(Path("review.html").copy("renamed.html"))
    assert page.find("#export").is_enabled() == (page.name == "chromium")


def test_another_graph_shares_no_decisions(page, suggestions):
    page.press("a")
    head, relation, tail = triple = triples_of(suggestions)[0]
    other = kg.ConvTransE(max_epochs=1).fit([(head, relation, "x"), ("x", relation, tail)])
    kg.write_review(other, "review.html", [triple])
    page.open("review.html")
    assert not page.find("#export").is_enabled()


def test_the_storage_of_version_0_2_is_read_and_stays_readable(page, suggestions):
    triples = triples_of(suggestions)[:4]
    names = ['kgcomplete/0/"{}","{}","{}"'.format(*triple) for triple in triples]
    sketch = json.loads(re.search(r'"sketch":(\[.*?\])', Path("review.html").read_text("utf-8"))[1])
    graphs = {"kgcomplete/graphs": json.dumps([{"prefix": "kgcomplete/0/", "sketch": sketch}])}
    page.swap_storage(graphs | dict(zip(names, ["true", "false", "null"], strict=False)))
    page.driver.refresh()
    page.press("ja")
    assert page.export() == dict(zip(triples, [True, False, None, True], strict=True))
    # Such a page takes every item of the prefix as a label, and changes nothing else.
    items = page.swap_storage({})
    assert {items[name] for name in items if name.startswith("kgcomplete/0/")} == {
        "true",
        "false",
        "null",
    }
    page.swap_storage(items | {names[3]: "false"})
    page.driver.refresh()
    assert page.export()[triples[3]] is False


@chromium_only
def test_each_choice_on_a_move_exports_its_triples(browser, model):
    kg.write_review(model, "page.html", [], errors=build_errors(MOVE))
    browser.open("page.html")
    for key, button, label, is_replaced in [
        ("a", "Move", False, True),
        ("r", "Keep", True, None),
        ("b", "Keep and add", True, True),
        ("d", "Remove only", False, None),
        ("u", "Keep and add", True, True),
        ("c", "Undecided", None, None),
    ]:
        browser.press(key)
        assert browser.get_texts("#actions [aria-pressed=true] span") == [button]
        assert (browser.get_text(".row .kind") == button) == (button not in ("Keep", "Undecided"))
        assert browser.export() == {FACT: label, REVERSE: label, REPLACEMENT: is_replaced}


@chromium_only
def test_a_move_leaves_alone_a_replacement_that_another_decision_needs(browser, model):
    other_move = ("IT", "borders", "FR", 1.0, "Doubted.", "IT", "ES")
    errors = build_errors(other_move, ("IT", "borders", "CH", *other_move[3:]), MOVE)
    kg.write_review(model, "page.html", [REPLACEMENT], errors=errors)
    browser.open("page.html")
    browser.press("aajakak", "r", "kkk", "r")
    labels = browser.export()
    assert labels[REPLACEMENT] is labels["IT", "borders", "ES"] is True
    browser.press("r")
    assert browser.export()["IT", "borders", "ES"] is None


@chromium_only
def test_a_move_reaches_an_update_and_a_refit_and_can_be_taken_back(browser, run, model):
    kg.write_review(model, "review.html", [], errors=build_errors(MOVE))
    browser.open("review.html")
    browser.press("a")
    browser.export()
    graph = kg.read_graph([SAMPLE / "triples.csv", "decisions.csv"])
    assert {row for row in graph if row[:3] in (FACT, REVERSE, REPLACEMENT)} == {
        *((*FACT, False), (*REVERSE, False), (*REPLACEMENT, True))
    }
    printed = run("update model.joblib decisions.csv -o moved.joblib")
    assert "Facts added: 1. Facts withdrawn: 2." in printed.err

    browser.swap_storage({})  # the model alone must tell a removal from a rejection
    run("review moved.joblib --top 1 --errors 0")
    browser.open("review.html")
    browser.choose("#status", "earlier")
    assert len(browser.get_texts(".row.accepted")) == 3
    browser.press("cjcjc")
    browser.export()
    run("update moved.joblib decisions.csv -o restored.joblib")
    assert [get_status("restored.joblib", t) for t in (FACT, REPLACEMENT)] == ["known", "suggested"]
