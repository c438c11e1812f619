import inspect
import io
import json
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn
import torch
from toy_graphs import citizens, described_topics, quick

import kgcomplete as kg
from kgcomplete._persistence import FORMAT_VERSION, _pickling

FIXTURES = sorted(Path(__file__).with_name("saved_models").glob("*/*.joblib"))
TRAIN, TEST = described_topics()

PREDICT_OFFLINE = """
import json, socket, sys
socket.socket.connect = None
import joblib, kgcomplete as kg
model, triples = joblib.load("model.joblib"), json.loads(sys.argv[1])
graph = kg.KnowledgeGraph(triples, {triples[0][0]: "A description that has changed."})
print(json.dumps({
    "list": model.predict_proba(triples).tolist(),
    "graph": model.predict_proba(graph).tolist(),
    "imported": sorted({"transformers", "hanlp"} & set(sys.modules)),
}))
"""


@pytest.fixture(scope="module")
def pipeline():
    model = kg.make_pge_wgcn().set_params(
        bert__model="sentence-transformers/all-MiniLM-L6-v2", model=kg.EvidenceReranker(quick())
    )
    return model.fit(TRAIN[8:], model__X_val=TRAIN[:8])


def test_a_new_process_predicts_alike_with_no_network_cache_or_text_model(pipeline, tmp_path):
    joblib.dump(pipeline, tmp_path / "model.joblib")
    empty = {"KGCOMPLETE_CACHE": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "hub")}
    output = subprocess.check_output(
        [sys.executable, "-c", PREDICT_OFFLINE, json.dumps(list(TEST))],
        cwd=tmp_path,
        env={**os.environ, **empty, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    found = json.loads(output)
    assert found["list"] == found["graph"]
    assert np.array(found["list"]) == pytest.approx(pipeline.predict_proba(TEST), rel=1e-4)
    assert found["imported"] == []
    assert os.listdir(tmp_path) == ["model.joblib"]


@pytest.mark.parametrize("source", ["fresh", "fixture"])
def test_a_file_names_only_public_classes_and_arrays(pipeline, source):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}".removesuffix(".allocate"))
            return super().find_class(module, name)

    model = pipeline if source == "fresh" else joblib.load(FIXTURES[0])[-1]
    Recorder(io.BytesIO(pickle.dumps(model))).load()
    steps = "DescriptionCleaner BertCLSStacker SemanticParser ParseGraphEncoder SentenceEmbedder"
    public = {
        f"kgcomplete.{name}"
        for name in f"{steps} ConvTransE EvidenceReranker CompletionPipeline".split()
    }
    others = {name for name in named - public if not name.startswith("numpy.")}
    assert not others


def test_a_file_holds_encoder_outputs_and_weights_but_no_layers(pipeline):
    state = pipeline[-1].estimator_.__getstate__()["state"]["model"]
    assert state["outputs"]["bert_layers"].shape == (len(TRAIN.entities), 64)
    assert "0.network.convolution.weight" in state["encoders"]["bert_layers"]["weights"]
    assert type(state["history"]) is list


def test_every_format_has_fixtures():
    expected = {f"format-{number + 1}" for number in range(FORMAT_VERSION)}
    assert {path.parent.name for path in FIXTURES} == expected


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_gives_its_recorded_scores(path):
    model, expected = joblib.load(path), json.loads(path.with_suffix(".json").read_text())
    assert model.decision_function(expected["triples"]) == pytest.approx(
        expected["scores"], abs=0.02
    )
    if "probabilities" in expected:
        probabilities = model.predict_proba(expected["triples"])[:, 1]
        assert probabilities == pytest.approx(expected["probabilities"], rel=0.02)
    if new := expected.get("new_entity"):
        graph = kg.KnowledgeGraph(new["triples"], new["descriptions"])
        assert model.decision_function(graph) == pytest.approx(new["scores"], abs=0.02)
    assert len(kg.predict_missing(model, top=5)) == 5


@pytest.mark.parametrize(
    "parameters",
    [{"loss": "sampled"}, {"graph_layers": 1}, {"architecture": "paper", "two_sided": False}],
)
def test_loading_restores_every_architecture_and_leaves_the_global_seed(parameters):
    graph = citizens(100, 10, 5)
    model = quick(**parameters).fit(graph).set_params(embedding_dim=3, architecture="paper")
    saved, seed = pickle.dumps(model), torch.get_rng_state()
    assert np.array_equal(
        pickle.loads(saved).decision_function(graph), model.decision_function(graph)
    )
    assert torch.equal(seed, torch.get_rng_state())


def test_a_memory_mapped_file_loads(pipeline, tmp_path):
    joblib.dump(pipeline, tmp_path / "model.joblib")
    loaded = joblib.load(tmp_path / "model.joblib", mmap_mode="r")
    assert np.array_equal(loaded.predict_proba(TEST), pipeline.predict_proba(TEST))


def test_a_model_opens_without_the_device_that_it_names():
    model = quick().fit(TRAIN)
    expected = model.decision_function(TEST)
    loaded = pickle.loads(pickle.dumps(model.set_params(device="cuda:99")))
    assert np.array_equal(loaded.decision_function(TEST), expected)


@pytest.mark.gpu
def test_a_model_from_a_gpu_gives_the_same_scores_on_a_cpu():
    graph = citizens()
    model = kg.EvidenceReranker(quick(device="cuda")).fit(graph)
    expected = model.decision_function(graph)
    model.estimator_.set_params(device="cpu")
    assert pickle.loads(pickle.dumps(model)).decision_function(graph) == pytest.approx(
        expected, abs=0.02
    )


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_pickling, "FORMAT_VERSION", FORMAT_VERSION + 1)
        saved = pickle.dumps(quick())
    with pytest.raises(ValueError, match="Upgrade kgcomplete"):
        pickle.loads(saved)


@pytest.mark.parametrize("fraction", [0.3, 0.5, 0.7])
def test_a_file_with_overwritten_arrays_is_refused(tmp_path, fraction):
    model, path = quick().fit(TRAIN), tmp_path / "model.joblib"
    joblib.dump(model, path)
    data, weights = (
        bytearray(path.read_bytes()),
        model.module_.entities.detach().cpu().numpy().tobytes(),
    )
    data[data.index(weights) + int(fraction * len(weights))] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match="ConvTransE is corrupt"):
        joblib.load(path)


def test_metadata_requests_are_saved():
    with sklearn.config_context(enable_metadata_routing=True):
        model = pickle.loads(pickle.dumps(quick().set_fit_request(X_val="held_out")))
        assert model.get_metadata_routing().fit.requests["X_val"] == "held_out"


def test_a_pipeline_loads_without_a_warning_under_another_scikit_learn(pipeline, monkeypatch):
    saved = pickle.dumps(pipeline)
    monkeypatch.setattr(sklearn.base, "__version__", "99.0")
    with warnings.catch_warnings(action="error"):
        assert pickle.loads(saved).named_steps.keys() == pipeline.named_steps.keys()


@pytest.mark.parametrize("cls", [kg.ConvTransE, kg.KnowledgeGraph, kg.SentenceEmbedder])
def test_a_public_class_shows_its_source(cls):
    assert f"class {cls.__name__}" in inspect.getsource(cls)
