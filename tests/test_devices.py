"""Every function on a device other than the CPU's, simulated and, where there is one, real."""

import contextlib
import pickle

import numpy as np
import pytest
import torch
from simulated_device import DEVICE, SimulatedDevice
from toy_graphs import citizens, quick

import kgcomplete as kg

QUERY = ("person1", "citizen of", None)


@pytest.fixture(params=["simulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    is_simulated = request.param == "simulated"
    with SimulatedDevice() if is_simulated else contextlib.nullcontext():
        yield str(DEVICE) if is_simulated else request.param


@pytest.fixture(scope="module")
def graph():
    triples = citizens(120, 30, 10).triples
    born = triples[triples["relation"] == "born in"]
    descriptions = {head: f"Born in {tail}." for head, _, tail in born.itertuples(index=False)}
    ids = kg.KnowledgeGraph(triples).entities.index
    return kg.KnowledgeGraph(
        triples.assign(weight=1 + np.arange(len(triples)) % 2),
        descriptions,
        types={entity: entity.rstrip("0123456789") for entity in ids},
        schema=kg.Schema(range={"born in": "city"}),
    )


def test_the_simulated_device_refuses_what_cuda_does():
    with SimulatedDevice():
        own, host = torch.ones(2).to(DEVICE), torch.ones(2)
        assert (own[torch.tensor([0])] * 2).device == DEVICE
        assert (own.cpu() + host).numpy().tolist() == [2, 2]
        for call in (lambda: own + host, lambda: host[own.long()]):
            with pytest.raises(RuntimeError, match="two devices"):
                call()
        with pytest.raises(TypeError, match="NumPy"):
            (own + 1).numpy()


def check_functions(model, graph):
    triples = list(graph[:20])
    assert len(kg.complete(model, [QUERY], k=200, candidates=graph.entities.index[:50])) > 20
    assert len(kg.predict_missing(model, top=5)) == 5
    assert kg.evaluate(model, triples).mrr > 0
    assert str(kg.explain(model, ("person1", "knows", "person2")))
    assert np.isfinite(kg.entity_embeddings(model).to_numpy()).all()
    changes = kg.KnowledgeGraph([("baby", "born in", "city1")], {"baby": "New.", "twin": "New."})
    updated = kg.update(model, changes)
    assert len(kg.complete(updated, [("twin", "born in", None)], k=3)) == 3
    unknown = [(tail, relation, head) for head, relation, tail in triples]
    loaded = pickle.loads(pickle.dumps(updated))
    np.testing.assert_allclose(loaded.predict_proba(unknown), updated.predict_proba(unknown))


@pytest.mark.parametrize(
    "parameters",
    [
        {"loss": "sampled", "n_negatives": 16, "label_smoothing": 0.1},
        {"architecture": "paper", "loss": "binary", "optimizer": "adam", "graph_layers": 1},
    ],
    ids=["sampled", "paper"],
)
def test_conv_transe_works_on_a_device(graph, device, parameters):
    model = quick(max_epochs=1, device=device, **parameters).fit(graph)
    assert str(model.module_.entities.device).startswith(device)
    check_functions(model, graph)


def test_the_re_ranker_works_on_a_device(graph, device):
    first_stage = quick(max_epochs=2, device=device, validation_fraction=0.2)
    second = kg.RidgeCompleter(n_neighbors=16)
    model = kg.EvidenceReranker(first_stage, second_estimator=second, shortlist_size=40).fit(graph)
    assert model.trust_ > 0
    check_functions(model, graph)


@pytest.mark.parametrize("variant", ["bert-cnn+semge", "bert-rel-att", "srl"])
def test_the_encoders_of_the_paper_train_on_a_device(graph, device, variant):
    model = kg.make_pge_wgcn(variant, random_state=0)
    if model["bert"] != "passthrough":
        model.set_params(bert__model="sentence-transformers/all-MiniLM-L6-v2")
    model[-1].set_params(max_epochs=1, embedding_dim=8, bert_channels=2, device=device, verbose=0)
    small = kg.KnowledgeGraph(graph[:60].triples, {"person1": "She was born in a city."})
    new = kg.KnowledgeGraph([("baby", "born in", "city1")], {"baby": "A baby lives here."})
    assert 0 < model.fit(small).predict_proba(new)[0, 1] < 1
