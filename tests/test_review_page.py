"""What the page shows."""

import itertools
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from browser import build_errors, chromium_only, format_rows
from sample_model import AWKWARD, IMAGE, SAMPLE, SCRIPT, TRIPLE
from selenium.webdriver import Keys

import kgcomplete as kg
from kgcomplete.io import guard_formula

pytest_plugins = ["command_fixtures", "review_fixtures"]

CONTENT = re.compile(r'(?<=type="application/json">).*?(?=</script>)')


@chromium_only
def test_the_page_shows_text_and_evidence(page, model, suggestions):
    page.press("jjk")
    row, names = suggestions.iloc[1], format_rows(suggestions)[1]
    assert page.get_text("h2.triple") == page.get_text("[aria-selected=true] .triple") == names
    shown = re.search(r"(\d+)%", page.get_text(".about"))[1]
    assert int(shown) == pytest.approx(100 * row["probability"], abs=1)
    entities = kg.read_graph(None, SAMPLE / "entities.csv").entities
    assert entities["description"][row["head"]] in page.get_texts(".card")[0]
    assert page.get_texts(".lane")


@chromium_only
def test_the_page_shows_objections(browser, model):
    triple = ("ES", "lies in", "FR")
    objections = kg.explain(model, triple, 5).objections["reason"].tolist()
    kg.write_review(model, "page.html", [triple])
    browser.open("page.html")
    assert browser.get_texts("#detail li") == objections != []


@chromium_only
def test_a_fact_is_no_reason_for_its_own_replacement(browser, model):
    fact, replacement = ("ES", "borders", "FR"), ("ES", "borders", "IT")
    reasons = kg.explain(model, replacement, 5).table
    is_circular = reasons["facts"].map(lambda facts: fact in facts)
    assert 0 < is_circular.sum() < len(reasons)
    kg.write_review(
        model, "page.html", [], errors=build_errors((*fact, 0.5, "Doubted.", "ES", "IT"))
    )
    browser.open("page.html")
    browser.press("a")
    browser.export()
    exported = pd.read_csv("decisions.csv").set_index(TRIPLE).loc[replacement, "reason"]
    assert exported.split(" | ") == reasons["reason"][~is_circular].tolist()[:3]


@chromium_only
def test_the_report_is_shown_and_takes_the_keys(page, model):
    estimator = model[-1]
    assert page.get_texts("#figures b")[0] == f"{estimator.validation_score_:.2f}"
    page.find("#show-quality").click()
    row = estimator.validation_report_.loc["borders"]
    assert page.find("#report tr:nth-of-type(2)").text.startswith(
        f"borders {row['n']} {row['mrr']:.2f} {row['mrr_low']:.2f} to {row['mrr_high']:.2f} "
        f"{row['popularity_mrr']:.2f} {row['name_matching_mrr']:.2f}"
    )
    assert len(page.get_texts("#report tr")) == 1 + len(estimator.validation_report_)
    page.press("a", Keys.ESCAPE)
    assert "0 accepted" in page.get_text("#counts")


@chromium_only
def test_precision_is_compared_with_the_prediction(browser, model, suggestions):
    errors = build_errors(("ES", "borders", "FR", 0.01, "Doubted.", None, None))
    kg.write_review(model, "page.html", suggestions[:5], errors=errors)
    browser.open("page.html")
    browser.press("araajr")
    predicted = suggestions["probability"][:4].mean()
    assert browser.get_texts("#precision span") == [
        f"Additions: 75% accepted (3 of 4), {predicted:.0%} predicted",
        "Removals: 0% accepted (0 of 1), 1% predicted",
    ]


@chromium_only
def test_types_are_shown_and_an_unknown_quality_is_named(browser):
    graph = kg.KnowledgeGraph(
        [("a", "r", "b"), ("b", "r", "Q1")], names={"Q1": "Mill"}, types={"a": ["Q1", "Site"]}
    )
    kg.write_review(kg.ConvTransE(max_epochs=1).fit(graph), "page.html", [("a", "r", "Q1")])
    browser.open("page.html")
    assert sorted(browser.get_texts(".card:first-child .type")) == ["Mill", "Site"]
    assert browser.get_texts("#figures b")[0] == "Unknown"


def test_the_default_page_leaves_out_unlikely_suggestions(browser, model):
    kg.write_review(model, "page.html")
    browser.open("page.html")
    browser.press(Keys.END)
    likely_count = (kg.predict_missing(model)["probability"] >= 0.05).sum()
    assert 20 < likely_count < 500
    assert browser.get_text("#counts").startswith(f"{likely_count} shown")
    assert "<1%" not in browser.get_texts(".chance")


@chromium_only
def test_five_thousand_suggestions(page):
    # Explaining so many takes too long, so they borrow the evidence of the real ones.
    html = Path("review.html").read_text(encoding="utf-8")
    content = json.loads(CONTENT.search(html)[0])
    content["items"] = [
        item | {"cells": [f"n{index:04}", *item["cells"][1:]]}
        for index, item in zip(range(5000), itertools.cycle(content["items"]))
    ]
    data = json.dumps(content).replace("<", r"\u003c")
    Path("big.html").write_text(CONTENT.sub(lambda _: data, html), encoding="utf-8")
    page.open("big.html")
    page.press(Keys.END, "r")
    assert page.find("#row-4999.rejected").is_displayed()
    assert len(page.get_texts(".row")) < 50
    page.choose("#status", "open")
    assert page.get_text("#counts").startswith("4,999 shown")
    page.press("/N421", Keys.ENTER, "a")
    assert page.get_text("#counts") == "10 shown · 1 accepted · 1 rejected"
    assert {triple[0]: label for triple, label in page.export().items()} == {"n4999": 0, "n4210": 1}


def test_labels_stay_text(browser, model):
    triples = [(label, "$r$ <b>", "nato") for label in AWKWARD]
    errors = build_errors(("=1+1", "lies in", "eu", 0.0, f"=2 {IMAGE}", None, None))
    kg.write_review(model, "page.html", triples, errors=errors, title=SCRIPT)
    browser.open("page.html")
    assert browser.get_text("#title") == SCRIPT
    assert browser.get_texts(".card p")[0] == IMAGE
    for label in [*AWKWARD, "=1+1"]:
        assert label in browser.get_texts(".card")[0]
        assert not browser.get_texts("main script, main img, main .triple b")
        browser.press("r")
    assert browser.run_script("return window.ran") is None
    assert browser.export() == dict.fromkeys(triples, False) | {("=1+1", "lies in", "eu"): True}
    cells = pd.read_csv("decisions.csv", dtype=str, keep_default_na=False)
    assert cells["head"].tolist() == list(map(guard_formula, [*AWKWARD, "=1+1"]))
    assert not any(cell.startswith("=") for cell in cells.to_numpy().ravel())


@chromium_only
def test_test_figures_and_an_empty_list(browser, model):
    evaluation = kg.evaluate(model, kg.read_graph(SAMPLE / "left_out.csv"))
    kg.write_review(model, "page.html", pd.DataFrame(columns=TRIPLE), evaluation=evaluation)
    browser.open("page.html")
    browser.press("jaue")
    assert f"{evaluation.mrr:.2f}MRR on 37 test facts" in browser.get_text("#figures")
    assert browser.get_text("#detail") == "Nothing to show."


def test_errors_must_be_facts_from_find_errors(model, suggestions, tmp_path):
    errors = build_errors(("ES", "borders", "nato", 0.5, "Doubted.", None, None))
    with pytest.raises(ValueError, match="not a fact of the model"):
        kg.write_review(model, tmp_path / "page.html", [], errors=errors)
    with pytest.raises(ValueError, match="no column 'error_probability'"):
        kg.write_review(model, tmp_path / "page.html", [], errors=suggestions)
