"""Evidence from types and attributes, against brute force and on planted patterns."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from kgcomplete.evidence import Context, Evidence
from kgcomplete.graph import FactIndex, encode_reciprocal


def compute_columns(triples, n_entities, kind, probes, **options):
    blank = np.full(n_entities, "")
    context = Context(FactIndex(np.array(triples), n_entities, 2), blank, blank, {}, **options)
    evidence = Evidence(context, [kind])
    scores = evidence.score(encode_reciprocal(np.array(probes)))
    return pd.DataFrame(scores, columns=[name.split(".")[1] for name in evidence.columns])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weighted", [False, True])
def test_types_equal_brute_force_without_the_triple_itself(seed, weighted):
    rng = np.random.default_rng(seed)
    triples = FactIndex(rng.integers([12, 2, 12], size=(50, 3)), 12, 2).triples
    weights = rng.random(len(triples)) if weighted else np.ones(len(triples))
    facts = dict(zip(map(tuple, triples), np.minimum(weights / weights.mean(), 1), strict=True))
    table = rng.random((12, 5)) < 0.25
    types = [set(np.flatnonzero(row & (table.sum(axis=0) > 1))) for row in table]
    labels = [each or {"untyped"} for each in types]
    probes = list(itertools.product(range(12), range(2), range(12)))

    def get_base_rate(label):
        return (sum(label in each for each in labels) + 1) / 13

    def compute_expected(triple):
        others = {f: weight for f, weight in facts.items() if f[1] == triple[1] and f != triple}
        total, row, rates = sum(others.values()), {}, {}
        for side, end in [("head", 0), ("tail", 2)]:
            rates[side] = {
                a: (sum(w for f, w in others.items() if a in labels[f[end]]) + 2 * get_base_rate(a))
                / (total + 2)
                for a in labels[triple[end]]
            }
            row[f"{side}_frequency_max"] = np.log(max(rates[side].values()))
            row[f"{side}_lift_min"] = np.log(
                min(p / get_base_rate(a) for a, p in rates[side].items())
            )
            row[f"{side}_typed"] = bool(types[triple[end]])
        lifts = [
            (sum(w for (h, _, t), w in others.items() if a in labels[h] and b in labels[t]) + 2)
            / (p * q * total + 2)
            for (a, p), (b, q) in itertools.product(rates["head"].items(), rates["tail"].items())
        ]
        head, tail = types[triple[0]], types[triple[2]]
        jaccard = len(head & tail) / max(len(head | tail), 1)
        return {**row, "pair_lift_mean": np.log(lifts).mean(), "same_type": jaccard}

    options = {"types": sparse.csr_array(table), "weights": weights if weighted else None}
    actual = compute_columns(triples, 12, "types", probes, **options)
    expected = pd.DataFrame(map(compute_expected, probes), dtype=float)
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, atol=1e-4)


YEARS = np.arange(200)


@pytest.mark.parametrize(
    "column",
    [
        YEARS,
        np.exp(YEARS / 3),
        pd.array(YEARS, "Int64"),
        pd.date_range("1800", periods=200, freq="YS"),
        pd.date_range("1800", periods=200, freq="YS", tz="UTC"),
    ],
    ids=["integer", "skewed", "nullable", "date", "zoned date"],
)
def test_the_usual_difference_of_an_ordered_attribute_is_found_in_any_unit(column):
    triples = [(i, 0, i + 3) for i in range(190) if i != 100]
    frame = pd.DataFrame({"year": column}).mask(pd.Series(YEARS == 199), axis=0)
    probes = [(100, 0, 103), (100, 0, 97), (100, 0, 170), (100, 0, 199), (101, 0, 104)]
    columns = compute_columns(triples, 200, "attributes", probes, attributes=frame)
    usual, opposite, distant, missing, known = columns["difference_lift_mean"]
    assert usual > 2 > 0 > max(opposite, distant)
    assert missing == columns["compared"][3] == 0
    assert np.exp(known - usual) == pytest.approx(190 / 191)


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_categories_count_as_labels_and_as_equal_or_not(dtype):
    frame = pd.DataFrame({"country": pd.array(list("abcd") * 50, dtype)})
    triples = [(i, 0, (i + 4) % 200) for i in range(200) if i % 4 != 3]
    probes = [(0, 0, 8), (0, 0, 9), (3, 0, 7)]
    columns = compute_columns(triples, 200, "attributes", probes, attributes=frame)
    assert np.sign(columns["difference_lift_mean"]).tolist() == [1, -1, 1]
    assert np.sign(columns["head_lift_mean"]).tolist() == [1, 1, -1]
    assert np.sign(columns["pair_lift_mean"][:2]).tolist() == [1, -1]
    assert columns["head_answers_max"].tolist() == [1, 0, 0]


@pytest.mark.parametrize("seed", range(3))
def test_closeness_to_the_known_answers_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    triples = rng.integers([12, 2, 12], size=(60, 3))
    sizes = pd.Series(rng.integers(6, size=12)).mask(rng.random(12) < 0.2)
    quantiles = (sizes.rank() - 0.5) / sizes.count()
    probes = list(itertools.product(range(12), range(2), range(12)))
    actual = compute_columns(triples, 12, "attributes", probes, attributes=sizes.to_frame())
    for row, (head, relation, tail) in enumerate(probes):
        others = list({t for h, r, t in triples if (h, r) == (head, relation)} - {tail})
        closeness = 1 - (quantiles[others] - quantiles[tail]).abs()
        expected = np.nan_to_num([closeness.max(), closeness.mean()])
        assert actual.loc[row, ["head_answers_max", "head_answers_mean"]].tolist() == pytest.approx(
            expected, abs=1e-5
        )


def test_closeness_favours_the_attribute_that_answers_have_in_common():
    entities = np.arange(400)
    frame = pd.DataFrame(
        {"group": (entities // 10).astype(str), "other": (entities % 10).astype(str)}
    )
    triples = [(i // 10, 0, i) for i in entities if i != 5]
    columns = compute_columns(triples, 400, "attributes", [(0, 0, 5), (0, 0, 16)], attributes=frame)
    assert columns["head_answers_max"].tolist() == pytest.approx([1, 0], abs=0.01)


@pytest.mark.parametrize("kind", ["types", "attributes"])
def test_a_kind_is_no_default_without_its_data_but_keeps_its_columns(kind):
    blank, facts = np.full(3, ""), FactIndex(np.array([[0, 0, 1]]), 3, 1)
    empty = {
        "types": sparse.csr_array((3, 0), dtype=bool),
        "attributes": pd.DataFrame(index=range(3)),
    }
    full = {"types": sparse.csr_array(np.ones((3, 1), bool)), "attributes": pd.DataFrame([1, 2, 3])}
    fitted = Evidence(Context(facts, blank, blank, {}, **full))
    assert kind in fitted.kinds
    for options in ({}, empty):
        context = Context(facts, blank, blank, {}, **options)
        assert kind not in Evidence(context).kinds
        scores = Evidence(context, fitted.kinds).score(np.array([[0, 0, 1], [2, 0, 1]]))
        assert scores.shape == (2, len(fitted.columns))
        assert np.isfinite(scores).all()
