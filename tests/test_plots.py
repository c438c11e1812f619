import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from sample_model import SAMPLE, fitted
from sklearn.pipeline import make_pipeline
from toy_graphs import quick

import kgcomplete as kg
from kgcomplete.plotting import build_evidence_chains
from kgcomplete.text import Parse

NO_FORMULA = r"$\oops{$"  # drawing it as a formula raises


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fitted(tmp_path_factory)[1]


@pytest.fixture(scope="module")
def left_out():
    return kg.read_graph(SAMPLE / "left_out.csv")


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn_texts(display):
    display.figure_.savefig(io.BytesIO(), format="svg")
    return {text.get_text() for text in display.figure_.findobj(Text)}


def test_matplotlib_is_imported_late():
    code = "import sys, kgcomplete.plotting; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_learning_curve(model):
    display = kg.LearningCurveDisplay.from_estimator(model)
    pyplot.close(display.figure_)
    net = model[-1].estimator_
    assert display.ax_.lines[0].get_ydata().tolist() == net.history[:, "train_loss"]
    assert display.mrr_ax_.lines[0].get_ydata().tolist() == net.history[:, "valid_mrr"]
    assert display.ax_.lines[1].get_xdata()[0] == net.best_epoch_


def test_learning_curve_with_nothing_held_out(ax):
    model = kg.ConvTransE(max_epochs=2).fit([("a", "r", "b"), ("b", "r", "c")])
    display = kg.LearningCurveDisplay.from_estimator(model, ax=ax)
    assert display.mrr_ax_ is None
    assert [line.get_xdata().tolist() for line in ax.lines] == [[1, 2]]


def test_quality_by_relation(model, left_out, ax):
    test = [*left_out, *[("ES", NO_FORMULA, tail) for tail in left_out.entities.index]]
    display = kg.RelationQualityDisplay.from_estimator(model, test, max_relations=3, ax=ax)
    expected = kg.evaluate(model, test).by_relation
    np.testing.assert_allclose(display.bars_.datavalues, expected["mrr"][:3])
    assert {NO_FORMULA, "borders", "The 3 commonest of 7 relations"} <= drawn_texts(display)


def test_quality_by_degree(model, left_out, ax):
    display = kg.DegreeQualityDisplay.from_estimator(model, left_out, metric="hits@1", ax=ax)
    expected = kg.evaluate(model, left_out).by_degree
    np.testing.assert_allclose(display.bars_.datavalues, expected["hits@1"])
    assert {"Hits@1", *expected.index} <= drawn_texts(display)
    with pytest.raises(ValueError, match="metric must be one of"):
        kg.DegreeQualityDisplay.from_estimator(model, left_out, metric="auc")


def test_parse_graph(model, ax):
    graph = kg.KnowledgeGraph([("a", "r", "b")], {"a": "Antibiotics <b>killed</b> the germs."})
    steps = make_pipeline(kg.DescriptionCleaner(), kg.SemanticParser(output="roles")).fit(graph)
    display = kg.ParseGraphDisplay.from_estimator(steps, graph, "a", ax=ax)
    assert display.parse == steps.transform(graph).features["parse"][0]
    assert {"kill", "germ", "ARG0", "ARG1"} <= drawn_texts(display)
    with pytest.raises(ValueError, match="has no SemanticParser"):
        kg.ParseGraphDisplay.from_estimator(model, graph, "a")


def test_a_long_parse_is_cut_and_says_so(ax):
    parse = Parse((NO_FORMULA, "b", "c"), ((0, 1, "kept"), (0, 2, "cut")), ("",) * 3)
    texts = drawn_texts(kg.ParseGraphDisplay(parse, NO_FORMULA).plot(ax, max_words=2))
    assert {NO_FORMULA, "kept", f"{NO_FORMULA} (the first 2 of 3 words)"} <= texts
    assert "cut" not in texts


def test_explanation(model, ax):
    display = kg.ExplanationDisplay.from_estimator(model, (NO_FORMULA, "$r$ <b>", "NATO"), ax=ax)
    probability = f"probability {display.explanation.probability:.2f}"
    assert {NO_FORMULA, "$r$ <b>", "NATO", probability} <= drawn_texts(display)


def test_an_objection_is_drawn_with_control_characters_escaped(ax):
    schema = kg.Schema(functional=["r"])
    model = quick(max_epochs=1).fit(kg.KnowledgeGraph([("a", "r", "b\x1b")], schema=schema))
    texts = drawn_texts(kg.ExplanationDisplay.from_estimator(model, ("a", "r", "a"), ax=ax))
    assert "breaks the declared schema" in texts
    assert any(text.startswith("Against it.") and "a –[r]→ b\\x1b" in text for text in texts)


def test_chains_run_from_head_to_tail_along_exactly_the_cited_facts(model, left_out):
    for triple in left_out:
        explanation = kg.explain(model, triple, limit=30)
        drawn = set()
        for chain in build_evidence_chains(explanation):
            at = explanation.names[0]
            dotted = [link.label for link in chain.links if not link.direction]
            assert all(label == "mention" or label.startswith("computed: ") for label in dotted)
            for label, direction, reached in chain.links:
                drawn |= {(at, label, reached)[::direction]} if direction else set()
                at = reached
            assert at == explanation.names[2]
        assert drawn == {fact for facts in explanation.table["named_facts"] for fact in facts}
