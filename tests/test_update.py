"""Entities, facts and relations that come after the fit."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from toy_graphs import TOPICS, citizens, described_topics, quick, random_triples

import kgcomplete as kg

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TRAIN, TEST = described_topics()
TEXTS = TRAIN.entities["description"]
NEW_ITEMS = [head for head, _, _ in TEST]
SEEN = kg.KnowledgeGraph(TRAIN.triples, TEXTS.drop(NEW_ITEMS))
NEWCOMERS = kg.KnowledgeGraph([], TEXTS[NEW_ITEMS])
EVERY_TOPIC = [(item, "about", topic) for item in NEW_ITEMS for topic in TOPICS]


def five_steps(variant, **parameters):
    model = kg.make_pge_wgcn(variant)
    if "bert" in variant:
        model.set_params(bert__model=MINILM)
    kept = {name: model[-1].get_params()[name] for name in ("layer_encoder", "parse_encoder")}
    return model.set_params(model=quick(**{"max_epochs": 25, **kept, **parameters}))


PIPELINES = {
    "completer": lambda: kg.make_completer().set_params(model__estimator=quick(max_epochs=25)),
    "layers and words": lambda: five_steps("bert-cnn+semge"),
    "roles": lambda: five_steps("srl"),
    "paper": lambda: five_steps("bert-rel-att", architecture="paper", max_epochs=40),
}


@pytest.fixture(scope="module", params=PIPELINES)
def reader(request):
    return pickle.loads(pickle.dumps(PIPELINES[request.param]().fit(SEEN)))


@pytest.fixture(scope="module")
def splits():
    return kg.split_graph(citizens(), 60, random_state=0)


@pytest.fixture(scope="module")
def model(splits):
    return kg.EvidenceReranker(quick(max_epochs=15)).fit(splits[0])


def probabilities(model, triples):
    return model.predict_proba(triples)[:, 1]


def test_new_entities_are_answered_from_their_text(reader):
    graph = kg.KnowledgeGraph(EVERY_TOPIC, TEXTS[NEW_ITEMS])
    best = reader.decision_function(graph).reshape(-1, len(TOPICS)).argmax(axis=1)
    assert np.mean(np.array(list(TOPICS))[best] == TEST.triples["tail"]) >= 0.8
    with pytest.raises(ValueError, match="Unknown entity"):
        reader.predict_proba(EVERY_TOPIC)


def test_a_new_entity_has_one_probability(reader):
    graph = kg.KnowledgeGraph(EVERY_TOPIC, TEXTS[NEW_ITEMS])
    together = probabilities(reader, graph)
    alone = kg.KnowledgeGraph(EVERY_TOPIC[:4], TEXTS[NEW_ITEMS[:1]])
    assert probabilities(reader, alone) == pytest.approx(together[:4], rel=0.02)
    assert probabilities(kg.update(reader, NEWCOMERS), EVERY_TOPIC) == pytest.approx(together)


def test_old_text_encodes_as_it_did_in_the_fit(reader):
    item = SEEN.triples["head"][0]
    later = kg.update(reader, kg.KnowledgeGraph([], {"copy": TEXTS[item]}))
    estimator = getattr(later[-1], "estimator_", later[-1])
    own, copy = estimator.graph_.entities.find([item, "copy"])
    for channel in estimator.module_.projections:
        assert channel.outputs[copy].numpy() == pytest.approx(
            channel.outputs[own].numpy(), abs=0.01
        )


def test_after_descriptions_alone_every_function_knows_them_and_nothing_is_trained(reader):
    later, item = kg.update(reader, NEWCOMERS), NEW_ITEMS[0]
    before = kg.entity_embeddings(reader)
    assert kg.entity_embeddings(later).loc[before.index].to_numpy() == pytest.approx(
        before, abs=1e-5
    )
    result = kg.evaluate(later, TEST)
    assert result.n_unseen == 0
    assert result.by_side.loc["tail", "mrr"] > 0.8
    assert set(kg.complete(later, [(None, "about", "sea")], k=4)["head"]) <= set(NEW_ITEMS)
    assert item in kg.predict_missing(later, top=3, entities=[item])["head"].tolist()
    assert kg.explain(later, next(iter(TEST))).status == "suggested"
    reloaded = pickle.loads(pickle.dumps(later))
    assert np.array_equal(reloaded.predict_proba(TEST), later.predict_proba(TEST))


class Recorder(kg.EntityTransformer):
    feature_name = "length"
    read = ()

    def encode(self, graph, positions):
        Recorder.read += tuple(graph.texts(positions))
        return np.array([[len(text), 1] for text in graph.texts(positions)])


def test_only_new_and_changed_text_is_encoded():
    graph = kg.KnowledgeGraph(random_triples(), {"e0": "old", "e1": "same"}, {"e0": "Zero"})
    model = Pipeline([("length", Recorder()), ("model", quick())]).fit(graph)
    Recorder.read = ()
    changes = kg.KnowledgeGraph([("e2", "r0", "bare")], {"e0": "newer", "e1": "same", "x": "text"})
    later = kg.update(model, changes)
    assert sorted(Recorder.read) == ["Zero: newer", "bare", "text"]
    assert kg.complete(later, [("Zero", "r0", None)])["head"][0] == "e0"
    changed = kg.update(model, kg.KnowledgeGraph([], {"e0": "newer"}))
    moved = (kg.entity_embeddings(changed) != kg.entity_embeddings(model)).any(axis=1)
    assert moved[moved].index.tolist() == ["e0"]


def test_known_rows_are_not_moved_by_new_entities_beside_them():
    model = PIPELINES["completer"]().fit(SEEN)
    known = [(SEEN.triples["head"][0], "about", topic) for topic in TOPICS]
    graph = kg.KnowledgeGraph(known + EVERY_TOPIC, TEXTS)
    assert np.array_equal(model.predict_proba(graph)[:4], model.predict_proba(known))
    with pytest.raises(ValueError, match=r"Unknown entity 'see'.*'sea'"):
        model.predict_proba(kg.KnowledgeGraph([(NEW_ITEMS[0], "about", "see")], TEXTS))


def test_a_model_with_no_encoder_reads_new_entities_by_their_words():
    later = kg.update(quick(max_epochs=25).fit(SEEN), NEWCOMERS)
    assert kg.evaluate(later, TEST).by_side.loc["tail", "mrr"] > 0.8


def test_a_model_without_text_says_why_it_cannot_answer(model):
    with pytest.raises(ValueError, match="fitted without text"):
        model.predict_proba(kg.KnowledgeGraph([("x", "born in", "city1")], {"x": "A person."}))


def test_new_facts_are_evidence_at_once(model):
    later = kg.update(model, kg.KnowledgeGraph([("newborn", "born in", "city7")]))
    answers = kg.complete(later, [("newborn", "citizen of", None)], k=1)
    assert answers["tail"].tolist() == ["country7"]
    cited = kg.explain(later, ("newborn", "citizen of", "country7")).facts
    assert ("newborn", "born in", "city7") in cited


@pytest.mark.parametrize(
    "parameters",
    [{}, {"loss": "sampled"}, {"loss": "binary"}, {"graph_layers": 1}, {"architecture": "paper"}],
    ids=str,
)
def test_a_new_relation_is_learned_and_the_old_are_kept(parameters):
    umls = kg.load_umls()
    is_late = umls.train.triples["relation"].isin(["causes", "location_of"]).to_numpy()
    late_test = umls.test.triples["relation"].isin(["causes", "location_of"]).to_numpy()
    model = quick(max_epochs=10, **parameters).fit(umls.train[~is_late].triples)
    later = kg.update(model, umls.train[is_late])

    def mrr(fitted, rows):
        return kg.evaluate(fitted, umls.test[rows], known=umls.valid).mrr

    assert mrr(later, late_test) > 0.6 * mrr(model, ~late_test) > 0.2
    assert mrr(later, ~late_test) > mrr(model, ~late_test) - 0.04


def test_a_reranker_weighs_a_new_relation(model):
    people = [f"person{number}" for number in range(3, 60)]
    born = {h: t for h, r, t in citizens() if r == "born in"}
    later = kg.update(model, kg.KnowledgeGraph([(p, "grew up in", born[p]) for p in people[10:]]))
    answers = kg.complete(later, [(person, "grew up in", None) for person in people[:10]], k=3)
    assert (answers["tail"] == answers["head"].map(born)).sum() >= 7


@given(
    st.lists(st.lists(st.tuples(*[st.integers(0, 3)] * 3, st.booleans()), max_size=6), max_size=2)
)
def test_the_last_word_on_a_triple_holds(rounds):
    truth = {(0, 0, 1): True, (1, 0, 2): True, (2, 1, 0): False, (2, 1, 1): True, (9, 0, 9): True}
    model = quick(max_epochs=1, embedding_dim=4).fit(
        [(*row, label) for row, label in truth.items()]
    )
    for rows in filter(None, rounds):
        stated = {row[:3]: row[3] for row in rows}
        graph = model.graph_  # an unknown id in a false row is a mistake, and is refused
        for row in [row for row, label in stated.items() if not label]:
            if graph.find(kg.KnowledgeGraph([row])).min() < 0:
                stated[row] = True
        model = kg.update(model, kg.KnowledgeGraph([(*row, true) for row, true in stated.items()]))
        truth |= stated
    assert probabilities(model, list(truth)).tolist() == list(map(float, truth.values()))
    assert len(model.graph_.known_index) == sum(truth.values())
    assert not set(truth) & set(kg.KnowledgeGraph(kg.predict_missing(model, 99).iloc[:, :3]))


def test_validation_facts_stay_apart_until_an_update_states_them(splits):
    train, valid = splits
    later = kg.update(quick().fit(train, X_val=valid), valid[:10])
    assert (len(later.graph_.train_triples), len(later.graph_.validation_triples)) == (
        len(train) + 10,
        50,
    )
    assert probabilities(later, valid).min() == 1


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ([("persn5", "knows", "person6")], r"Unknown entity 'persn5'.*person5"),
        ([("person5", "nows", "person6")], r"Unknown relation 'nows'.*knows"),
        (
            kg.KnowledgeGraph([], features={"x": [1.0]}),
            "'vectors', but the model was fitted without",
        ),
        (kg.KnowledgeGraph(citizens().triples.assign(label=False)), "withdraw every fact"),
        (
            kg.KnowledgeGraph([("persn5", "knows", "Ada")]),
            "'persn5' looks like a misspelling of 'person5'",
        ),
        (kg.KnowledgeGraph([("CITY1", "lies in", "country2")]), "misspelling of 'city1'"),
        (kg.KnowledgeGraph([("Ada", "bron in", "city2")]), "misspelling of 'born in'"),
        (kg.KnowledgeGraph([("nobody", "knows", "Ada", False)]), "Unknown entity 'nobody'"),
        (kg.KnowledgeGraph([("Twin", "knows", "Ada")]), "belongs to 2 ids"),
        ([("Ada", "knows", "city1", True), ("person2", "knows", "city1", False)], "both true and"),
    ],
)
def test_a_failure_names_its_cause_and_no_update_changes_the_old_model(model, splits, graph, cause):
    before = joblib.hash(model)
    with pytest.raises(ValueError, match=cause):
        kg.update(model, graph)
    assert probabilities(kg.update(model, splits[1]), splits[1]).min() == 1
    assert before == joblib.hash(model)


def test_given_vectors_stand_in_for_text():
    random = np.random.default_rng(0)
    kinds = np.arange(90) % 3
    items = pd.DataFrame(np.eye(3)[kinds] + 0.1 * random.normal(size=(90, 3)))
    vectors = pd.concat([items, pd.DataFrame(-np.eye(3), index=list("abc"))])
    rows = [(item, "is", "abc"[kind]) for item, kind in enumerate(kinds)]
    model = quick(max_epochs=20).fit(kg.KnowledgeGraph(rows[9:], features=vectors[9:]))
    later = kg.update(model, kg.KnowledgeGraph([], features=vectors[:9]))
    assert kg.evaluate(later, rows[:9]).by_side.loc["tail", "mrr"] == 1
    assert probabilities(kg.update(later, rows[:1]), rows[:1]) == 1
    with pytest.raises(ValueError, match=r"'vectors'.*lacks.*features="):
        kg.update(model, kg.KnowledgeGraph(rows[:1]))
    with pytest.raises(ValueError, match=r"shape \(2,\).*\(3,\)"):
        kg.update(model, kg.KnowledgeGraph([], features={"x": [1, 2]}))


def test_a_search_is_updated_and_a_seed_repeats_it(splits):
    search = GridSearchCV(quick(), {"lr": [0.03]}, cv=kg.GraphKFold(2)).fit(splits[0])
    first, second = (kg.update(search, splits[1]) for _ in range(2))
    assert np.array_equal(first.decision_function(splits[0]), second.decision_function(splits[0]))
    assert probabilities(first, splits[1]).min() == 1 > probabilities(search, splits[1]).min()


def test_a_model_of_the_first_format_is_updated():
    model = joblib.load(Path(__file__).with_name("saved_models") / "format-1/all-steps.joblib")
    graph = kg.KnowledgeGraph([("x", "born in", "city3")], {"x": "x was born in city3."})
    assert 0 < probabilities(model, graph)[0] <= 1
    assert probabilities(kg.update(model, graph), graph)[0] == 1


@pytest.mark.gpu
def test_a_gpu_updates_as_a_cpu_does(splits):
    graph = kg.KnowledgeGraph(splits[1].triples, {"x": "A person."})
    scores = [
        kg.update(quick(max_epochs=15, device=device).fit(splits[0]), graph).score(splits[1])
        for device in ("cpu", "cuda")
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.15)


def test_a_description_by_name_updates_that_entity_and_a_bare_new_id_is_reported(model):
    later = kg.update(model, kg.KnowledgeGraph([], {"Ada": "A mathematician."}))
    assert kg.entity_embeddings(later).index.equals(kg.entity_embeddings(model).index)
    assert (
        later.graph_.entities.descriptions[later.graph_.entities.find(["person2"])[0]]
        == "A mathematician."
    )
    with pytest.warns(
        UserWarning, match=r"Adding 1 unknown entity ids with no text: \['person3000'\]"
    ):
        kg.update(model, kg.KnowledgeGraph([("person3000", "knows", "Ada")]))
