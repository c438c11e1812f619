"""Downloading and loading the text encoders' models, and refusing bad ones."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from encoder_fixtures import TEXTS, describe_modules, feature, graph_of
from huggingface_hub import constants, hf_hub_download
from loopback_hub import serve_hub
from safetensors.torch import load_file, save_file

import kgcomplete as kg

pytest_plugins = ["encoder_fixtures"]

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def hub(monkeypatch, tmp_path, save_small_model):
    with serve_hub(monkeypatch, tmp_path) as server:
        server.commits[OLD] = save_small_model()
        describe_modules(server.commits[OLD], Pooling={"pooling_mode": "cls"})
        yield server


@pytest.mark.parametrize("step_class", [kg.SentenceEmbedder, kg.BertCLSStacker])
def test_a_saved_step_keeps_its_commit_after_an_upstream_change(hub, save_small_model, step_class):
    step = step_class("test/model")
    old_values = feature(step)
    hub.commits[NEW] = save_small_model(seed=1)
    latest = step_class("test/model", revision="main")
    assert not np.allclose(feature(latest), old_values, atol=0.1)
    assert (step.revision_, latest.revision_) == (OLD, NEW)
    np.testing.assert_array_equal(feature(step_class("test/model", revision=OLD)), old_values)

    shutil.rmtree(constants.HF_HUB_CACHE)
    loaded = pickle.loads(pickle.dumps(step))
    found = loaded.transform(graph_of(["the young bond"])).features[step.feature_name]
    np.testing.assert_array_equal(found, feature(step_class(hub.commits[OLD]), ["the young bond"]))


@pytest.mark.parametrize(
    ("status", "cause"), [(404, "404"), (401, "HF_TOKEN"), (503, "503"), (None, "disconnected")]
)
def test_a_failed_download_is_named_without_retries(hub, status, cause):
    hub.failures["/"] = status
    with pytest.raises(OSError, match=f"(?s)Cannot load the model 'test/model'.*{cause}"):
        feature(kg.SentenceEmbedder("test/model"))
    assert len(hub.requests) == 1


def test_a_refused_file_does_not_select_mean_pooling(hub):
    hub.failures["modules.json"] = 403
    with pytest.raises(OSError, match="Cannot load the model 'test/model'"):
        feature(kg.SentenceEmbedder("test/model"))


def test_a_partial_download_does_not_select_mean_pooling(hub, monkeypatch):
    for name in ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]:
        hf_hub_download("test/model", name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert feature(kg.BertCLSStacker("test/model")).shape == (5, 2, 16)
    with pytest.raises(OSError, match="Cannot load the model 'test/model'"):
        feature(kg.SentenceEmbedder("test/model"))


def test_one_format_of_weights_is_downloaded(hub):
    directory = hub.commits[OLD]
    torch.save(load_file(directory / "model.safetensors"), directory / "pytorch_model.bin")
    expected = feature(kg.SentenceEmbedder("test/model"))
    assert not any("pytorch_model" in request for request in hub.requests)
    (directory / "model.safetensors").unlink()
    hub.commits[NEW] = directory
    found = feature(kg.SentenceEmbedder("test/model", revision=NEW))
    np.testing.assert_array_equal(found, expected)


def test_a_downloaded_model_needs_no_network(hub):
    feature(kg.SentenceEmbedder("test/model"), ["a dog"])
    hub.requests.clear()
    assert feature(kg.SentenceEmbedder("test/model"), ["a puppy"]).shape == (1, 16)
    assert hub.requests == []


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match="offline mode is enabled"):
        feature(kg.BertCLSStacker("test/model"))


def test_a_missing_directory_is_named(tmp_path):
    for model in [tmp_path / "absent", "./absent"]:
        with pytest.raises(FileNotFoundError, match="no such directory"):
            kg.BertCLSStacker(model).fit(graph_of(TEXTS))


def test_a_broken_model_is_refused(save_small_model):
    directory = save_small_model()
    step, path = kg.BertCLSStacker(directory), directory / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file({name: tensor * torch.nan for name, tensor in weights.items()}, path)
    with pytest.raises(ValueError, match="NaN"):
        feature(step)
    save_file({name: tensor for name, tensor in weights.items() if "layer.1" not in name}, path)
    with pytest.raises(OSError, match="lack 16 weights"):
        feature(step)
    (directory / "tokenizer.json").unlink()
    with pytest.raises(OSError, match="no tokenizer files"):
        feature(step)


def test_a_model_that_would_give_wrong_values_is_refused(save_small_model):
    directory = save_small_model(is_decoder=True)
    with pytest.raises(ValueError, match="left to right"):
        feature(kg.BertCLSStacker(directory))


def test_code_that_ships_with_a_model_is_not_run(save_small_model):
    directory = save_small_model()
    (directory / "custom.py").write_text("raise SystemExit")
    modules = [{"name": "0", "path": "", "type": "custom.Module"}]
    (directory / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(OSError, match=r"Cannot load the model.*custom\.Module"):
        feature(kg.SentenceEmbedder(directory))
