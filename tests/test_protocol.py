"""A frozen first stage, and the architecture page's examples of extensions."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from toy_graphs import citizens, quick

import kgcomplete as kg
from kgcomplete.evidence.extractors import EXTRACTORS
from kgcomplete.io import formats

REST, TEST = kg.split_graph(citizens(600, 200, 100), 0.1, random_state=0)
TRAIN, VALID = kg.split_graph(REST, 0.12, random_state=0)


@pytest.fixture(scope="module")
def first_stage():
    return quick().fit(TRAIN, X_val=VALID)


def test_a_frozen_first_stage_is_reranked_and_not_changed(first_stage):
    expected = first_stage.predict_proba(TEST)
    frozen = FrozenEstimator(Pipeline([("model", first_stage)]))
    model = kg.EvidenceReranker(frozen, shortlist_size=32, missing_ratio=0.3).fit(TRAIN)
    assert model.score(TEST) > first_stage.score(TEST) + 0.05
    assert model.estimator_.module_ is first_stage.module_
    assert np.array_equal(first_stage.predict_proba(TEST), expected)

    loaded = pickle.loads(pickle.dumps(model))
    assert isinstance(loaded.estimator, FrozenEstimator)
    assert np.array_equal(loaded.predict_proba(TEST), model.predict_proba(TEST))
    assert (kg.update(loaded, TEST).predict_proba(TEST)[:, 1] == 1).all()


def test_a_search_over_a_frozen_first_stage_does_not_train_it(monkeypatch):
    frozen = FrozenEstimator(quick(validation_fraction=0).fit(TRAIN))
    with pytest.raises(ValueError, match="frozen estimator was trained on all but 0"):
        kg.EvidenceReranker(frozen).fit(TRAIN)
    monkeypatch.delattr(kg.ConvTransE, "fit_split")
    grid = {"shortlist_size": [2, 32]}
    search = GridSearchCV(
        kg.EvidenceReranker(frozen), grid, cv=kg.GraphKFold(2), error_score="raise"
    )
    assert search.fit(VALID).best_params_ == {"shortlist_size": 32}
    assert search.score(TEST) > frozen.score(TEST) + 0.05


def load_documented(name):
    """Run the architecture page's block that defines ``name``, here so that it can be pickled."""
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
    (code,) = [
        block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if name in block
    ]
    exec(code, globals())
    return globals()[name]


def test_the_documented_format_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", (load_documented("ROW"), *formats.FORMATS))
    (tmp_path / "graph.txt").write_text("old mill -> stands on -> river\n")
    assert list(kg.read_graph(tmp_path / "graph.txt")) == [("old mill", "stands on", "river")]


def test_the_documented_extractor_is_used(first_stage, monkeypatch):
    monkeypatch.setitem(EXTRACTORS, "lengths", load_documented("NameLengths"))
    model = kg.EvidenceReranker(FrozenEstimator(first_stage), shortlist_size=4).fit(TRAIN)
    assert "lengths.difference" in model.evidence_columns_


def test_the_documented_scorer_works_alone_and_as_a_first_stage():
    popularity = load_documented("Popularity")
    alone = popularity().fit(TRAIN)
    model = kg.EvidenceReranker(popularity(), shortlist_size=32, random_state=0).fit(TRAIN)
    assert model.score(TEST) > alone.score(TEST) + 0.2
    loaded = pickle.loads(pickle.dumps(model))
    assert np.array_equal(loaded.predict_proba(TEST), model.predict_proba(TEST))
    assert (kg.update(loaded, TEST).predict_proba(TEST)[:, 1] == 1).all()


def test_a_users_own_feature_is_evidence():
    vectors = np.random.default_rng(0).normal(size=(len(TRAIN.entities), 4))
    model = kg.EvidenceReranker(quick(max_epochs=1), shortlist_size=8)
    assert "similarity_colour" in model.fit(TRAIN.with_feature("colour", vectors)).evidence_kinds_
