"""The saved state of evidence, the table of extractors, and compilation without a cache."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from kgcomplete.evidence import Context, Evidence, EvidenceConstants, check_kinds
from kgcomplete.evidence.extractors import EXTRACTORS, FeatureExtractor
from kgcomplete.graph import FactIndex, encode_reciprocal

WORDS = ["ash", "birch", "cedar", "elder", "hazel", "larch", "maple", "willow", "willowy"]
TRIPLES = np.random.default_rng(0).integers([40, 2, 40], size=(200, 3))


def make_context(triples=TRIPLES, table="text"):
    rng = np.random.default_rng(0)
    names, texts = (np.array([" ".join(r) for r in rng.choice(WORDS, (40, n))]) for n in (2, 9))
    return Context(FactIndex(triples, 40, 2), names, texts, {table: rng.normal(size=(40, 8))})


def compute_output(evidence):
    triples = encode_reciprocal(TRIPLES)
    return np.hstack([evidence.score(triples), evidence.propose(triples[:, :2], 5)])


@pytest.mark.parametrize(
    "change",
    [
        {"max_paths": 1},
        {"rule_prior_count": 50},
        {"min_proposed_confidence": 0.5},
        {"shared_prior_count": 9},
        {"max_vector_width": 4},
        {"max_compared_answers": 1},
        {"max_description_length": 10},
        {"mention_prior_count": 1},
        {"max_terms": 2},
        {"n_nearest": 4},
    ],
    ids=str,
)
def test_a_changed_default_does_not_change_rebuilt_evidence(change):
    original = Evidence(make_context())
    state = json.loads(json.dumps(original.to_state()))
    assert state == {"constants": asdict(EvidenceConstants()), "extractors": {}}
    later = replace(make_context(), constants=EvidenceConstants(**change))
    assert not np.array_equal(compute_output(Evidence(later)), compute_output(original))
    rebuilt = Evidence(later, original.kinds, state)
    np.testing.assert_array_equal(compute_output(rebuilt), compute_output(original))
    assert rebuilt.to_state() == state


class FittedDegree(FeatureExtractor):
    def __init__(self, context, kind):
        super().__init__(context, kind)
        self.columns = ["head"]

    def fit(self, context):
        self.degrees = context.facts.degrees

    def to_state(self):
        return {"degrees": self.degrees}

    def load_state(self, state):
        self.degrees = state["degrees"]

    def compute_features(self, batch):
        return self.degrees[batch.triples[:, :1]]


def test_a_registered_extractor_is_fitted_unless_its_state_is_given(monkeypatch):
    monkeypatch.setitem(EXTRACTORS, "fitted", FittedDegree)
    before, after = make_context(TRIPLES[:50]), make_context()
    original = Evidence(before)
    assert original.columns[-1] == "fitted.head"
    assert list(original.to_state()["extractors"]) == ["fitted"]
    for state, expected in [(original.to_state(), before), (None, after)]:
        scores = Evidence(after, original.kinds, state).score(encode_reciprocal(TRIPLES))
        assert scores[:, -1].tolist() == expected.facts.degrees[TRIPLES[:, 0]].tolist()


def test_a_table_of_any_name_has_a_similarity_kind():
    assert "similarity_fingerprint.cosine" in Evidence(make_context(table="fingerprint")).columns
    check_kinds(["counts", "similarity_fingerprint"])
    with pytest.raises(ValueError, match=r"\['similarity_fingerprint'\]"):
        check_kinds(["similarity_fingerprint"], ["text"])
    with pytest.raises(ValueError, match=r"\['path'\]"):
        check_kinds(["path", "similarity_text"])


def test_evidence_works_without_a_writable_cache_directory(tmp_path):
    (tmp_path / "file").touch()
    environment = {
        **os.environ,
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),  # not even root can create this
    }
    program = """
import numpy as np
from kgcomplete.evidence import Context, Evidence
from kgcomplete.graph import FactIndex
names = np.array(["oak", "oak"])
context = Context(FactIndex(np.array([[0, 0, 1]]), 2, 1), names, names, {})
print(Evidence(context, ["wording"]).score(np.array([[0, 0, 1]]))[0, 0])
"""
    output = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert float(output) == pytest.approx(1)
