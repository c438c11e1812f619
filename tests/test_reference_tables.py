"""Evidence from saved reference tables, against evidence that is built from nothing."""

import pickle

import numpy as np
import pytest
from sample_model import fitted
from test_evidence_context import SMALL_CAPS, make_context

import kgcomplete as kg
from kgcomplete.evidence import Evidence, EvidenceConstants, _context
from kgcomplete.evidence._rules import Rules
from kgcomplete.graph import Vocabulary
from kgcomplete.models._features import count_words
from kgcomplete.models.ridge._neighbors import find_neighbors


def forbid_recomputation(monkeypatch):
    monkeypatch.delattr(Rules, "_find_support")
    monkeypatch.setattr(_context, "find_principal_axes", lambda *_: pytest.fail("recomputed"))


@pytest.mark.parametrize("constants", [EvidenceConstants(), SMALL_CAPS], ids=["default", "capped"])
def test_reference_tables_hold_after_entities_are_added(constants, monkeypatch):
    entities = np.r_[:45, 90:100]
    before, after, plain = (
        make_context(0, own, n_reference=0, constants=constants)[0]
        for own in (entities, np.r_[entities, 60:70], np.r_[entities, 60:70])
    )
    original = Evidence(before)
    expected = Evidence(plain, original.kinds, original.to_state())
    forbid_recomputation(monkeypatch)
    actual = Evidence(after, original.kinds, original.to_state(), original.reference_tables)
    triples = np.stack(np.meshgrid(range(65), [0, 3], range(65)), axis=-1).reshape(-1, 3)
    np.testing.assert_array_equal(actual.score(triples), expected.score(triples))
    queries = triples[:130, :2]
    np.testing.assert_array_equal(actual.propose(queries, 5), expected.propose(queries, 5))


@pytest.fixture
def pipeline(tmp_path_factory):
    model = fitted(tmp_path_factory)[1]
    assert model[-1].trust_
    return model


def copy_without_tables(pipeline):
    plain = pickle.loads(pickle.dumps(pipeline))
    plain[-1]._get_reference_tables = dict
    plain[-1]._reference_tables = {}
    return plain


def test_a_loaded_model_scores_known_and_new_entities_from_its_tables(pipeline, monkeypatch):
    rows = [("FR", "borders", "PT"), ("new", "borders", "ES"), ("FR", "borders", "new")]
    graph = kg.KnowledgeGraph(rows, {"new": "A small country between France and Spain."})
    expected = copy_without_tables(pipeline).decision_function(graph)
    forbid_recomputation(monkeypatch)
    actual = pickle.loads(pickle.dumps(pipeline)).decision_function(graph)
    np.testing.assert_array_equal(actual, expected)


def test_new_facts_replace_the_tables(pipeline):
    updated = kg.update(pipeline, [("FR", "borders", "PT"), ("PT", "borders", "DE")])
    rows = [("PT", "borders", "FR"), ("DE", "borders", "ES")]
    np.testing.assert_array_equal(
        updated.decision_function(rows), copy_without_tables(updated).decision_function(rows)
    )


def test_word_counts_from_a_base_vocabulary_equal_those_of_all_texts():
    columns = [0, 1, 2, 3], ["oak", "elm", "ash", "fir"], ["a tree", "", "an old tree", "a conifer"]
    plain, extended = Vocabulary("entity", *columns), Vocabulary("entity", *columns)
    extended.base = Vocabulary("entity", *(column[:3] for column in columns))
    entities = np.array([3, 0, 2])
    assert (count_words(extended, entities) != count_words(plain, entities)).nnz == 0


def test_the_ridge_neighbors_of_a_few_entities_equal_those_found_for_all(pipeline):
    scorer = pipeline[-1].second_estimator_.scorer
    design, entities = scorer.inputs.build_design(scorer.settings), np.array([20, 30])
    expected = find_neighbors(design, np.arange(len(design.row_scales)), 8)[entities]
    np.testing.assert_array_equal(np.sort(find_neighbors(design, entities, 8)), np.sort(expected))
