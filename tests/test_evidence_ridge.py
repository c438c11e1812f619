"""The closed form of the ridge evidence, against one regression per triple."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgcomplete.evidence import Context, Evidence
from kgcomplete.graph import FactIndex, encode_reciprocal

N_ENTITIES = 7


@given(st.integers(0, 10_000))
def test_a_value_is_that_of_a_regression_without_its_row_and_its_column(seed):
    random = np.random.default_rng(seed)
    ring = [(entity, 0, (entity + 1) % N_ENTITIES) for entity in range(N_ENTITIES)]
    facts = FactIndex(
        np.vstack([ring, random.integers([N_ENTITIES, 2, N_ENTITIES], size=(14, 3))]), N_ENTITIES, 2
    )
    texts = np.array([""] * N_ENTITIES, dtype=object)
    evidence = Evidence(Context(facts, texts, texts, {}, target_relations=np.array([0])), ["ridge"])

    matrix = np.zeros((N_ENTITIES, 4 * N_ENTITIES))
    matrix[facts.anchors, facts.relations * N_ENTITIES + facts.answers] = 1
    scale = np.outer(matrix.sum(axis=1), matrix.sum(axis=0).clip(1)) ** -0.25
    matrix *= scale
    penalty = 4 * (matrix**2).sum(axis=1).mean()
    triples = np.array(
        [(head, 0, tail) for head in range(N_ENTITIES) for tail in range(N_ENTITIES)]
    )
    expected = []
    for head, _, tail in triples:
        inputs, others = np.delete(matrix, tail, axis=1), np.arange(N_ENTITIES) != head
        gram = inputs[others].T @ inputs[others] + penalty * np.eye(inputs.shape[1])
        weights = np.linalg.solve(gram, inputs[others].T @ matrix[others, tail])
        expected.append(inputs[head] @ weights / scale[head, tail])
    values = evidence.score(encode_reciprocal(triples))[
        :, evidence.columns.index("ridge.head_value")
    ]
    assert values == pytest.approx(expected, abs=1e-6)
