"""Results as HTML and as text, in which users' labels stay text."""

from xml.etree import ElementTree

import pandas as pd
import pytest
from toy_graphs import citizens, quick

import kgcomplete as kg
from kgcomplete.calibration import ValidationReport

LABEL = '<script>$x$ & "a"</script>\n- invented \x1b[31m\u202e\u2028'
ESCAPED = r"<script>$x$ & \"a\"</script>\n- invented \x1b[31m\u202e\u2028".replace('\\"', '"')
TRIPLE = (LABEL, f"citizen of{LABEL}", "country0")


@pytest.fixture(scope="module")
def graph():
    ids = {"person3": LABEL, "citizen of": TRIPLE[1]}
    triples = [tuple(ids.get(part, part) for part in row) for row in citizens(120, 20, 10)]
    return kg.KnowledgeGraph(triples, {LABEL: f"{LABEL} of country0."}, types={LABEL: LABEL})


@pytest.fixture(scope="module")
def model(graph):
    return quick(max_epochs=1, embedding_dim=8).fit(graph)


def parse_html(result):
    """Return the text and the table rows of well-formed HTML that has no element from a label."""
    root = ElementTree.fromstring(result._repr_html_())
    assert root.find(".//script") is None
    assert "mathjax_ignore" in root.get("class")
    rows = [["".join(cell.itertext()) for cell in row] for row in root.iterfind(".//tbody/tr")]
    return "".join(root.itertext()), rows


def test_an_explanation_has_one_line_and_one_row_for_each_reason(model):
    explanation = kg.explain(model, TRIPLE)
    reasons = [*explanation.table["reason"], *explanation.objections["reason"]]
    assert len(explanation.table)
    assert len(explanation.objections)
    title, *lines = str(explanation).splitlines()
    assert title.startswith(f"{ESCAPED} –[citizen of{ESCAPED}]→ country0")
    assert [line[2:] for line in lines if line != "Against:"] == reasons
    assert all(map(str.isprintable, lines))
    assert explanation.names == TRIPLE
    text, rows = parse_html(explanation)
    assert title in text
    assert [row[1] for row in rows] == reasons


def test_the_reason_column_has_no_control_character(model):
    reasons = kg.predict_missing(model, 20, entities=[LABEL], reasons=True)["reason"]
    assert any(ESCAPED in reason for reason in reasons)
    assert all(map(str.isprintable, reasons))


def test_an_evaluation_shows_its_breakdowns(model):
    result = kg.evaluate(model, [TRIPLE, ("city0", "lies in", "country5")])
    text, rows = parse_html(result)
    assert repr(result) in text
    assert "{:.3f} to {:.3f}".format(*result.mrr_interval) in text
    mrr = result.by_relation.loc[TRIPLE[1], "mrr"]
    assert [f"citizen of{ESCAPED}", f"{mrr:.3f}"] in [row[:2] for row in rows]


def test_an_inspection_shows_its_findings_and_types(graph):
    inspection = kg.inspect_graph(graph, [TRIPLE, (LABEL, "<script>", "city0")])
    text, rows = parse_html(inspection)
    assert [row[1] for row in rows] == inspection.findings["message"].tolist()
    assert f"{ESCAPED}: 1" in text
    assert f"  {ESCAPED}: 1" in str(inspection).splitlines()


def test_a_validation_report_shows_its_intervals_and_stays_a_frame(model):
    report = ValidationReport(model.validation_report_)
    row = report.loc[TRIPLE[1]]
    expected = [f"citizen of{ESCAPED}", str(row["n"])]
    expected += ["{mrr:.2f} ({mrr_low:.2f} to {mrr_high:.2f})".format(**row)]
    assert expected in [cells[:3] for cells in parse_html(report)[1]]
    assert "too few facts" in parse_html(ValidationReport(report[:0]))[0]
    assert type(report[["mrr"]]) is pd.DataFrame
    report["note"] = "<b>"
    assert "&lt;b&gt;" in report._repr_html_()
