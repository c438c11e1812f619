"""The estimators inside scikit-learn's own tools."""

import os
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg
from kgcomplete.text import TextCache


@pytest.mark.parametrize(
    "estimator", [kg.ConvTransE(), kg.EvidenceReranker(kg.ConvTransE())], ids=repr
)
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_get_params_invariance",
        "check_set_params",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_valid_tag_types",
    ],
)
def test_the_checks_that_need_no_matrix(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_a_clone_of_a_fitted_model_has_its_parameters_alone():
    fitted = quick(lr=0.05).fit(random_triples())
    copy = clone(fitted)
    assert copy.get_params() == fitted.get_params()
    assert not hasattr(copy, "module_")
    assert "lr=0.05" in repr(fitted)
    with pytest.raises(ValueError, match="Invalid parameter 'rate'"):
        copy.set_params(rate=1)


@pytest.mark.parametrize("as_given", [lambda graph: graph, sorted], ids=["graph", "sorted list"])
def test_cross_validation_and_search_give_finite_scores(as_given):
    graph = citizens(150, 12, 6)
    X, chance = as_given(graph), np.mean(1 / np.arange(1, len(graph.entities) + 1))
    assert (cross_val_score(quick(max_epochs=8), X, cv=kg.GraphKFold(3)) > 3 * chance).all()
    search = GridSearchCV(quick(), {"lr": [1e-5, 0.03]}, cv=3, error_score="raise").fit(X)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert len(kg.complete(search, [("person1", "knows", None)], k=2)) == 2


def test_roc_auc_beats_chance_on_labelled_rows():
    true = list(citizens(150, 12, 6))
    tails = np.random.default_rng(0).permutation([tail for *_, tail in true])
    false = [(h, r, t) for (h, r, _), t in zip(true, tails, strict=True) if (h, r, t) not in true]
    labels = np.arange(len(true) + len(false)) < len(true)
    graph = kg.KnowledgeGraph(true + false)
    scores = cross_val_score(
        quick(max_epochs=8), graph, labels, scoring="roc_auc", cv=kg.GraphKFold(3)
    )
    assert (scores > 0.7).all()


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "last", [quick(), kg.EvidenceReranker(quick(), shortlist_size=8)], ids=["first", "second"]
)
def test_validation_rows_reach_the_last_step(routing, last):
    train, valid = kg.split_graph(random_triples(), 0.2, random_state=0)
    model = Pipeline([("clean", kg.DescriptionCleaner()), ("model", clone(last))])
    with sklearn.config_context(enable_metadata_routing=routing):
        model.fit(train, **{"X_val" if routing else "model__X_val": valid})
        weights = np.arange(len(valid))
        reciprocal_ranks = 1 / kg.evaluate(model, valid).ranks["rank"]
        expected = np.average(reciprocal_ranks, weights=np.tile(weights, 2))
        assert model.score(valid, sample_weight=weights) == pytest.approx(expected)
    assert len(model[-1].graph_.validation_triples) == len(valid)


class CountingEncoder(kg.EntityTransformer):
    feature_name = "letters"

    def __init__(self, log):
        self.log = log

    def encode(self, graph, positions):
        def compute(texts):
            with open(self.log, "a") as log:
                log.writelines(f"{text}\n" for text in texts)
            yield texts, np.array([[text.count(c) for c in "aeiou"] for text in texts], np.float32)

        return TextCache("letters", {"log": self.log}).arrays(graph.texts(positions), compute)


def test_a_parallel_grid_encodes_each_text_once_and_leaves_no_file(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    log = tmp_path / "encoded.txt"
    graph = kg.KnowledgeGraph(random_triples(n_triples=500))
    model = Pipeline(
        [
            ("clean", kg.DescriptionCleaner()),
            ("encode", CountingEncoder(str(log))),
            ("model", quick(patience=1)),
        ]
    )
    grid = {
        "clean": [
            "passthrough",
            kg.DescriptionCleaner(),
            kg.DescriptionCleaner(max_characters=500),
        ],
        "model__lr": [0.003, 0.01, 0.03],
    }

    def best_epoch_was_kept(pipeline, X):
        history = pipeline[-1].history[:, "valid_mrr"]
        return float(history[pipeline[-1].best_epoch_ - 1] == max(history))

    scoring = {"mrr": lambda pipeline, X: pipeline.score(X), "kept": best_epoch_was_kept}
    search = GridSearchCV(
        model,
        grid,
        cv=kg.GraphKFold(3),
        n_jobs=2,
        scoring=scoring,
        refit="mrr",
        error_score="raise",
    )
    results = search.fit(graph).cv_results_
    assert (results["mean_test_kept"] == 1).all()
    assert len(set(results["mean_test_mrr"])) > 1
    assert sorted(log.read_text().split()) == sorted(graph.entities.index)
    assert not os.listdir()
