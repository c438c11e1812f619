"""Whole pipelines, with real text models."""

import copy

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from toy_graphs import TOPICS, described_topics, quick, random_triples

import kgcomplete as kg
from kgcomplete.pipelines import PRESETS, VARIANTS

SMALL_BERT = "sentence-transformers/all-MiniLM-L6-v2"
TRAIN, TEST = described_topics()


def five_steps(**parameters):
    return Pipeline(
        [
            ("clean", kg.DescriptionCleaner()),
            ("bert", kg.BertCLSStacker(SMALL_BERT)),
            ("parse", kg.SemanticParser()),
            ("graph", kg.ParseGraphEncoder()),
            ("model", quick(**parameters)),
        ]
    )


def remove_descriptions(graph):
    graph = copy.copy(graph)
    graph.entities = graph.entities.assign(description="")
    return graph


def use_features_only(pipeline):
    """Shared words alone solve the planted graph, so the model must not see the descriptions."""
    *steps, model = pipeline.steps
    return Pipeline([*steps, ("remove", FunctionTransformer(remove_descriptions)), model])


def accuracy(model):
    queries = [(item, "about", None) for item, *_ in TEST]
    best = kg.complete(model, queries, k=1, candidates=list(TOPICS))
    return np.mean(best["tail"] == TEST.triples["tail"])


def test_without_text_the_planted_graph_cannot_be_solved():
    assert accuracy(quick(max_epochs="auto").fit(remove_descriptions(TRAIN))) < 0.6


def test_shared_words_solve_the_planted_graph_without_an_encoder():
    assert accuracy(quick(max_epochs="auto").fit(TRAIN)) > 0.9


@pytest.mark.parametrize("kind", ["cnn", "last", "mean", "attention", "relation-attention"])
def test_each_layer_encoder_alone_solves_the_planted_graph(kind):
    model = five_steps(max_epochs=40, layer_encoder=kind).set_params(parse="passthrough")
    assert accuracy(use_features_only(model).fit(TRAIN)) > 0.9
    assert list(model[-1].encoders_) == ["bert_layers"]


@pytest.mark.parametrize(
    ("output", "parameters"),
    [
        ("semantic", {}),
        ("semantic", {"label_weights": "vector", "pooling": "mean"}),
        ("syntactic", {"pooling": "max", "loss": "sampled", "n_negatives": 16}),
        ("semantic", {"architecture": "paper"}),
        ("roles", {"parse_encoder": "bilstm", "encoder_steps": 60}),
    ],
)
def test_each_parse_encoder_alone_solves_the_planted_graph(output, parameters):
    model = five_steps(max_epochs=40, **parameters).set_params(
        bert="passthrough", parse__output=output
    )
    assert accuracy(use_features_only(model).fit(TRAIN)) > 0.9


def test_the_wgcn_is_trained_end_to_end():
    weights = five_steps().fit(TRAIN)[-1].encoders_["parse_graph"]["weights"]
    assert np.ptp(weights["0.wgcn.label_weights"][:-1]) > 0.01


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_solves_it_with_sentence_vectors(preset):
    model = kg.make_completer(random_state=0, preset=preset).set_params(embed__model=SMALL_BERT)
    assert accuracy(model.fit(TRAIN)) > 0.9


def test_an_unknown_preset_is_refused():
    with pytest.raises(ValueError, match=r"preset must be one of .*'balanced'"):
        kg.make_completer(preset="best")


def test_the_completer_needs_no_descriptions():
    model = kg.make_completer(random_state=0).fit(list(TRAIN))
    # The ridge scores a known fact as if it were missing, and an item has no other.
    assert model[-1].estimator_.score(list(TRAIN)) > 0.9
    assert set(kg.complete(model, [(None, "about", "sea")], k=5)["head"].str[:4]) == {"item"}


def test_chinese_text_needs_and_works_with_its_language():
    kinds = {
        "动物": "狗猫牛马羊猪虎象",
        "水果": ["苹果", "香蕉", "葡萄", "西瓜", "桃子", "橙子", "草莓", "芒果"],
    }
    triples = [(word, "属于", kind) for kind, words in kinds.items() for word in words]
    graph = kg.KnowledgeGraph(triples, {word: f"我昨天看见了{word}。" for word, *_ in triples})
    with pytest.raises(ValueError, match='language="zh"'):
        kg.make_completer().fit(graph)
    model = kg.make_completer("zh", random_state=0).fit(graph[1:-1])
    best = kg.complete(model, [("狗", "属于", None), ("芒果", "属于", None)], k=1)
    assert best["tail"].tolist() == ["动物", "水果"]


def test_awkward_descriptions_fit():
    awkward = ["", None, "word " * 100_000, "Caf\u00c3\u00a9\\n au lait@en", "北京是中国的首都。"]
    descriptions = TRAIN.entities["description"].to_dict()
    descriptions.update(zip(list(descriptions), awkward, strict=False))
    model = five_steps().fit(kg.KnowledgeGraph(TRAIN.triples, descriptions))
    assert np.isfinite(model.decision_function(TEST)).all()


def test_every_variant_of_the_paper_is_a_different_model():
    scores = set()
    for variant in VARIANTS:
        model = kg.make_pge_wgcn(variant, random_state=0).set_params(model__max_epochs=2)
        if model["bert"] != "passthrough":
            model.set_params(bert__model=SMALL_BERT)
        scores.add(tuple(model.fit(TRAIN).decision_function(TEST)))
        features = set(model["model"].encoders_)
        assert ("bert_layers" in features) == ("bert" in variant)
        assert ("parse_graph" in features) == ("srl" in variant or "ge" in variant)
    assert len(scores) == 14


def test_a_search_covers_steps_and_their_parameters():
    grid = [
        {"bert": ["passthrough"], "parse__output": ["semantic", "syntactic"]},
        {"parse": ["passthrough"], "model__layer_encoder": ["cnn", "mean"]},
    ]
    search = GridSearchCV(five_steps(max_epochs=2), grid, cv=2, error_score="raise").fit(TRAIN)
    assert len(set(search.cv_results_["mean_test_score"])) == 4


def test_a_users_own_step_and_encoder_plug_in():
    vocabulary = [word for words in TOPICS.values() for word in words]

    class Keywords(kg.EntityTransformer):
        feature_name = "keywords"

        def encode(self, graph, positions):
            return [[float(word in text) for word in vocabulary] for text in graph.texts(positions)]

    def encoder(shape, dim):
        return torch.nn.Sequential(torch.nn.Linear(*shape, dim), torch.nn.Tanh())

    model = Pipeline(
        [("keywords", Keywords()), ("model", quick(max_epochs=40, encoders={"keywords": encoder}))]
    )
    assert accuracy(model.fit(TRAIN)) > 0.9


@pytest.mark.parametrize(
    "call",
    [
        lambda: kg.make_pge_wgcn("bert"),
        lambda: kg.make_pge_wgcn(settings="x"),
        lambda: kg.make_pge_wgcn(optimizer="sgd"),
        lambda: kg.make_completer("fr"),
    ],
)
def test_a_bad_choice_lists_the_right_ones(call):
    with pytest.raises(ValueError, match="must be one of"):
        call()


def test_a_pipeline_accepts_none_as_validation_triples():
    pipeline = Pipeline([("clean", kg.DescriptionCleaner()), ("model", quick())])
    triples = random_triples()
    expected = clone(pipeline).fit(triples).decision_function(triples)
    pipeline.fit(triples, model__X_val=None)
    assert np.array_equal(pipeline.decision_function(triples), expected)
