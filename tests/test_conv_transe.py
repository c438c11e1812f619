import numpy as np
import pandas as pd
import pytest
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, GradientNormClipping
from toy_graphs import citizens, quick, random_triples

import kgcomplete as kg

RING = [
    (f"n{i}", name, f"n{(i + step) % 8}")
    for name, step in (("next", 1), ("far", 3))
    for i in range(8)
]


@pytest.fixture(scope="module")
def split():
    return kg.split_graph(citizens(), 0.1, random_state=0)


@pytest.fixture(scope="module")
def model(split):
    return quick(max_epochs=8).fit(split[0])


@pytest.mark.parametrize("loss", ["auto", "sampled", "binary"])
def test_a_small_graph_is_memorised_from_every_side(loss):
    model = quick(max_epochs="auto", loss=loss, n_negatives=8).fit(RING)
    for blank in range(3):
        queries = [
            tuple(None if i == blank else part for i, part in enumerate(row)) for row in RING
        ]
        best = kg.complete(model, queries, k=1, include_known=True)
        assert list(best[["head", "relation", "tail"]].itertuples(index=False, name=None)) == RING
    assert np.isnan(model.validation_score_)


def test_the_defaults_learn_a_real_graph():
    umls = kg.load_umls()
    model = quick(max_epochs="auto").fit(umls.train, X_val=umls.valid)
    assert kg.evaluate(model, umls.test).mrr > 0.93


@pytest.mark.parametrize(
    "parameters",
    [
        {"batch_size": 2, "kernel_size": 4},
        {"batch_size": 1, "embedding_dim": 7},
        {"architecture": "paper", "loss": "binary", "batch_size": 2},
        {"architecture": "paper", "loss": "sampled", "graph_layers": 2},
        {"graph_layers": 1, "label_weights": "vector", "precision": "float32"},
    ],
)
@pytest.mark.parametrize("triples", [[("a", "r", "b"), ("a", "r", "c")], [("a", "r", "a")]])
def test_the_smallest_graphs_fit(parameters, triples):
    model = quick(**parameters).fit(triples)
    assert np.isfinite(model.decision_function(triples)).all()
    assert model.predict_proba(triples)[:, 1].tolist() == [1] * len(triples)


def test_sacn_learns_and_takes_in_its_held_out_edges(split):
    model = quick(graph_layers=1, architecture="paper", max_epochs=8).fit(split[0])
    assert model.score(split[1]) > 0.15
    n_entities = len(split[0].entities)
    assert len(model.module_.graph_layers[0].neighbours) == 2 * len(split[0]) + n_entities


@pytest.mark.parametrize("loss", ["softmax", "sampled"])
def test_a_seed_repeats_a_fit_and_leaves_the_global_seed(split, loss):
    train, test = split
    before = torch.get_rng_state()
    first, again, other = (
        quick(random_state=s, loss=loss).fit(train).decision_function(test) for s in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_test_triples_and_row_order_do_not_change_the_weights():
    train = random_triples()
    graphs = [
        kg.KnowledgeGraph([("e1", "r0", "e2"), *train])[1:],
        kg.KnowledgeGraph([("e7", "r2", "e7"), *train[::-1]])[1:],
    ]
    pd.testing.assert_frame_equal(
        *(kg.entity_embeddings(quick().fit(g)) for g in graphs), check_exact=True
    )


def test_bfloat16_trains_as_well_as_float32(split):
    models = [quick(max_epochs=8, precision=p).fit(split[0]) for p in ("float32", "bfloat16")]
    assert models[1].score(split[1]) == pytest.approx(models[0].score(split[1]), abs=0.04)


class Corrupt(Callback):
    """Ruins the model from the fourth epoch on."""

    def on_epoch_begin(self, net, **_):
        if len(net.history) == 4:
            self.entities_ = net.module_.entities.detach().clone()
        if len(net.history) >= 4:
            net.optimizer_.param_groups[1]["lr"] = 0
            torch.nn.init.normal_(net.module_.entities)


def test_early_stopping_keeps_the_best_epoch(split):
    corrupt = Corrupt()
    model = quick(max_epochs=12, patience=2, callbacks=[corrupt]).fit(split[0], X_val=split[1])
    assert isinstance(model, NeuralNet)
    assert model.history[:, "epoch"] == [1, 2, 3, 4, 5]
    assert model.best_epoch_ == 3 == 1 + np.argmax(model.history[:, "valid_mrr"])
    assert torch.equal(model.module_.entities, corrupt.entities_)


def test_skorchs_own_callbacks_work(split):
    callbacks = [GradientNormClipping(1.0), EarlyStopping(patience=1, threshold=0.9)]
    model = quick(max_epochs=9, callbacks=callbacks).fit(split[0])
    assert len(model.history) == 2
    assert model.history[0, "train_loss"] > model.history[1, "train_loss"]


def test_a_diverging_loss_raises():
    with pytest.raises(FloatingPointError, match=r"[Ll]ower lr"):
        quick(lr=1e30, max_epochs=5).fit(random_triples())


def test_verbose_two_prints_skorchs_table(capsys):
    quick(verbose=2).fit(random_triples())
    assert "valid_mrr" in capsys.readouterr().out


def test_every_fact_is_learned_when_the_model_holds_out_its_own(model, split):
    assert len(model.graph_.train_triples) == len(split[0])
    assert model.score(split[0]) > 0.9
    assert model.validation_score_ == pytest.approx(model.score(split[1]), abs=0.15)


def test_validation_facts_are_known_and_never_trained_on(split):
    train, valid = split
    model = quick().fit(train, X_val=valid.triples)
    assert len(model.graph_.train_triples) == len(train)
    assert (model.predict_proba(valid)[:, 1] == 1).all()


def test_false_rows_have_no_probability_and_train_nothing():
    true = random_triples()
    false = [row for row in random_triples(seed=1) if row not in true][:30]
    labels = [True] * len(true) + [False] * len(false)
    model = quick(validation_fraction=0).fit(true + false, labels)
    assert model.predict_proba(true + false)[:, 1].tolist() == labels
    assert model.predict(true + false).tolist() == labels
    plain = quick(validation_fraction=0).fit(true)
    pd.testing.assert_frame_equal(kg.entity_embeddings(model), kg.entity_embeddings(plain))


def test_given_vectors_answer_for_entities_with_no_facts():
    random = np.random.default_rng(0)
    vectors = {i: np.eye(4)[i % 4] + 0.1 * random.normal(size=4) for i in range(84)}
    graph = kg.KnowledgeGraph([(i, "kind", 80 + i % 4) for i in range(80)], features=vectors)
    model = quick(max_epochs="auto").fit(graph[12:])
    best = kg.complete(model, [(i, "kind", None) for i in range(12)], k=1)
    assert best["tail"].tolist() == [80 + i % 4 for i in range(12)]


def test_an_unknown_entity_raises_with_close_matches(model):
    with pytest.raises(ValueError, match=r"Unknown entity 'persom17'.*'person17'"):
        model.predict_proba([("person1", "knows", "person2"), ("persom17", "knows", "person2")])


def test_a_triple_with_an_unseen_label_ties_with_everything(model, split):
    result = kg.evaluate(model, [("nobody", "knows", "person2"), ("person1", "likes", "person2")])
    assert result.n_unseen == 2
    assert result.mr == (len(split[0].entities) + 1) / 2


def test_score_weighs_rows_and_skips_false_ones(model, split):
    test = split[1]
    first = np.arange(len(test)) < 10
    expected = kg.evaluate(model, test).ranks["rank"].to_numpy().reshape(2, -1)[:, first]
    assert model.score(test, sample_weight=first) == pytest.approx((1 / expected).mean())
    assert model.score(test, first) == model.score(test[first])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lr", 0),
        ("loss", "hinge"),
        ("embedding_dim", 2.5),
        ("channels", "auto"),
        ("max_epochs", 0),
        ("dropout", 1),
        ("pooling", "min"),
        ("device", "abacus"),
        ("missing_ratio", -1),
        ("validation_fraction", 1.5),
        ("encoders", {"absent": torch.nn.Identity}),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        quick(**{name: value}).fit(RING)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": []}, "empty"),
        ({"X": [("a", "r")]}, "shape"),
        ({"X": [("a", "r", None)]}, "missing value"),
        ({"X": RING, "y": [False] * 16}, "no true triple"),
        ({"X": RING, "y": [True]}, "one label for each"),
        ({"X": RING + RING[:1], "y": [True] * 16 + [False]}, "both true and false"),
        ({"X": RING, "X_val": RING[:3]}, "X_val has no true triple"),
        ({"X": RING, "y_val": [True]}, "without X_val"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        quick().fit(**arguments)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("loss", ["softmax", "sampled"])
def test_a_gpu_learns_as_a_cpu_does(split, model, precision, loss):
    on_gpu = quick(max_epochs=8, device="cuda", precision=precision, loss=loss).fit(split[0])
    assert on_gpu.score(split[1]) == pytest.approx(model.score(split[1]), abs=0.1)
