"""Evidence from names, descriptions and text vectors."""

import itertools

import numpy as np
import pytest

from kgcomplete.evidence import Context, Evidence
from kgcomplete.graph import FactIndex


def build_evidence(entities, kinds, triples=(), vectors=None):
    names, descriptions = (np.array(column, object) for column in zip(*entities, strict=True))
    facts = FactIndex(np.array(triples, int).reshape(-1, 3), len(names), 1)
    return Evidence(Context(facts, names, descriptions, vectors or {}), kinds)


def get_column(evidence, name, pairs):
    scores = evidence.score(np.array([(head, 0, tail) for head, tail in pairs]))
    return scores[:, evidence.columns.index(name)].tolist()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("words", "space"), [(["oak", "elm", "fir"], " "), (list("山水火"), "")])
def test_mentions_equal_brute_force(seed, words, space):
    rng = np.random.default_rng(seed)
    entities = [
        [space.join(rng.choice(words, rng.integers(*sizes))) for sizes in [(1, 4), (0, 7)]]
        for _ in range(20)
    ]
    pairs = list(itertools.product(range(20), repeat=2))
    expected = [h != t and entities[t][0] in entities[h][1] for h, t in pairs]
    evidence = build_evidence(entities, ["mentions"])
    assert get_column(evidence, "mentions.head_names", pairs) == expected
    assert get_column(evidence, "mentions.tail_names", [pair[::-1] for pair in pairs]) == expected


def test_a_mention_is_whole_words_in_any_case_or_plural_and_cites_its_sentence():
    text = "A painter of BERRIES. She left St. Louis for New York! Her art sold."
    names = ["berry", "St. Louis", "new_york", "York", "paint"]
    evidence = build_evidence([("Ann", text), *((name, "") for name in names)], ["mentions"])
    pairs = [(0, tail) for tail in range(1, 6)]
    assert get_column(evidence, "mentions.head_names", pairs) == [1, 1, 1, 1, 0]
    assert get_column(evidence, "mentions.head_whole", pairs) == [1, 1, 1, 0, 0]
    assert get_column(evidence, "mentions.head_first", pairs[:3]) == pytest.approx(
        [1, 1 / 2, 1 / 3]
    )
    (citation,) = evidence.cite((2, 0, 0))
    assert (citation.entity, citation.sentence) == (0, "She left St. Louis for New York!")


def test_a_chinese_mention_cites_its_sentence():
    evidence = build_evidence(
        [("故宫", "明清两代的皇宫。位于北京市中心。"), ("北京", "")], ["mentions"]
    )
    assert [citation.sentence for citation in evidence.cite((0, 0, 1))] == ["位于北京市中心。"]


def test_the_word_before_a_mention_is_learnt_and_a_fact_does_not_teach_itself():
    people = [(f"p{i}", f"born in c{i} and died near c{(i + 1) % 20}") for i in range(20)]
    cities = [(f"c{i}", "") for i in range(20)]
    evidence = build_evidence(people + cities, ["mentions"], [(i, 0, 20 + i) for i in range(1, 20)])
    born, died, known = get_column(
        evidence, "mentions.head_cue_before", [(0, 20), (0, 21), (1, 21)]
    )
    assert np.expm1([born, died, known]) / 300 == pytest.approx([19 / 30, 0, 18 / 30], abs=1e-4)


def test_a_name_that_thousands_share_and_a_huge_description_stay_bounded():
    entities = [("bank", "a bank by a shore")] * 20_000 + [("shore", "bank " * 100_000)]
    evidence = build_evidence(entities, None, [(i, 0, i + 1) for i in range(500)])
    assert get_column(evidence, "mentions.head_unique", [(20_000, 7)]) == pytest.approx(
        [1 / 20_000]
    )
    assert np.expm1(get_column(evidence, "bridges.path_count", [(100, 102)])[0]) < 100


def test_wording_sees_stems_and_words_but_not_the_digits_of_ids():
    entities = [
        ("resuscitate", "cause to regain consciousness"),
        ("resuscitation", "the act of reviving"),
        ("revive", ""),
        ("white broom", ""),
        ("SpanishBroom", ""),
        ("Q123456", ""),
        ("Q123457", ""),
    ]
    evidence = build_evidence(entities, ["wording"])
    pairs = [(0, 1), (1, 2), (3, 4), (5, 6)]
    assert np.expm1(get_column(evidence, "wording.prefix", pairs)) == pytest.approx([10, 2, 0, 0])
    assert get_column(evidence, "wording.same_last_word", pairs) == [0, 0, 1, 0]
    assert get_column(evidence, "wording.head_has_name_words", pairs)[1] == pytest.approx(1)
    assert get_column(evidence, "wording.tail_has_name_words", pairs)[1] == 0
    assert get_column(evidence, "wording.name_letters", pairs)[3] == 0
    assert get_column(evidence, "wording.text_words", [(0, 0), (0, 3)]) == pytest.approx([1, 0])
    assert [citation.similar for citation in evidence.cite((0, 0, 1))] == [(0, 1)]


def test_an_entity_without_facts_gets_the_answer_that_its_text_names():
    entities = [(f"e{i}", f"a sort of e{i + 40}") for i in range(40)]
    entities += [(f"e{i}", "") for i in range(40, 80)]
    evidence = build_evidence(entities, None, [(i, 0, i + 40) for i in range(1, 40)])
    assert evidence.propose(np.array([[0, 0], [40, 1]]), 1).tolist() == [[40], [0]]


@pytest.mark.parametrize("n_groups", [40, 12_600], ids=["exact search", "tree search"])
def test_an_entity_without_facts_gets_the_answer_of_its_text_neighbours(n_groups):
    rng = np.random.default_rng(0)
    members = np.arange(3 * n_groups)
    groups = members // 3
    centres = rng.normal(size=(2 * n_groups, 32))
    vectors = np.concatenate([centres[groups], centres[n_groups:]])
    vectors += rng.normal(scale=0.1, size=vectors.shape)
    triples = np.column_stack([members, 0 * members, len(members) + groups])
    hidden = triples[:60:3]
    known = np.delete(triples, hidden[:, 0], axis=0)
    evidence = build_evidence([("", "")] * len(vectors), ["bridges"], known, {"text": vectors})

    assert evidence.propose(hidden[:, :2], 1)[:, 0].tolist() == hidden[:, 2].tolist()
    citation = evidence.cite(hidden[0], 1)[0]
    assert citation.similar in [(0, 1), (0, 2)]
    assert citation.facts == ((citation.similar[1], 0, hidden[0, 2]),)
