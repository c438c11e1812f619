"""The vectors that the text encoders give."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from encoder_fixtures import MINILM, TEXTS, describe_modules, feature, graph_of, load_plainly, unit
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from sklearn.pipeline import make_pipeline

import kgcomplete as kg

pytest_plugins = ["encoder_fixtures"]

CHINESE = ["北京是中国的首都。", "阿司匹林（Aspirin）是一种药物。", "长江是亚洲最长的河流。"]


@pytest.fixture(scope="module")
def minilm():
    return load_plainly(MINILM)


@pytest.mark.parametrize(
    ("precision", "device", "tolerance"),
    [
        ("float32", "cpu", 1e-3),
        ("bfloat16", "cpu", 3e-2),
        pytest.param("auto", "cuda", 1e-3, marks=pytest.mark.gpu),
    ],
)
def test_matches_plain_transformers(minilm, monkeypatch, tmp_path, precision, device, tolerance):
    monkeypatch.setenv("KGCOMPLETE_CACHE", str(tmp_path))
    layers = feature(kg.BertCLSStacker(MINILM, precision=precision, device=device))
    vectors = feature(kg.SentenceEmbedder(precision=precision, device=device))
    assert (layers.shape, layers.dtype) == ((5, 6, 384), np.float16)
    assert (vectors.shape, vectors.dtype) == ((5, 384), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    for text, stack, vector in zip(TEXTS, layers, vectors, strict=True):
        plain = minilm(text)
        errors = np.linalg.norm(stack - plain[:, 0], axis=1) / np.linalg.norm(plain[:, 0], axis=1)
        assert errors.max() < tolerance
        assert np.linalg.norm(vector - unit(plain[-1].mean(axis=0))) < tolerance
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[3] + 0.3


needs_avx2 = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs AVX2")


@needs_avx2
def test_int8_approximates_float32_and_has_its_own_cache():
    plain, quantized = (feature(kg.SentenceEmbedder(precision=p)) for p in ("float32", "int8"))
    cosines = (plain * quantized).sum(axis=1)
    assert 0.99 < cosines.min() <= cosines.max() < 0.9999


@needs_avx2
def test_an_int8_vector_does_not_depend_on_its_batch(monkeypatch, tmp_path):
    texts, results = [*TEXTS, "A kitten is a young cat.", "A foal is a horse."], []
    for batch_tokens in (1, 1024):
        monkeypatch.setenv("KGCOMPLETE_CACHE", str(tmp_path / str(batch_tokens)))
        step = kg.SentenceEmbedder(precision="int8", batch_tokens=batch_tokens)
        results.append(feature(step, texts))
    np.testing.assert_allclose(*results, atol=1e-6)


def test_int8_is_refused_without_avx2(save_small_model, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    with pytest.raises(ValueError, match="precision='int8' needs a CPU with AVX2"):
        feature(kg.SentenceEmbedder(save_small_model(), precision="int8"))


def test_long_text_is_cut_where_the_model_says(minilm):
    long = "word " * 100_000
    vectors = feature(kg.SentenceEmbedder(precision="float32"), [long, ""])
    np.testing.assert_allclose(vectors[0], unit(minilm(long[:5000], 256)[-1].mean(0)), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "positions"), [("bert", 40), ("roberta", 38), ("mpnet", 38), ("distilbert", 40)]
)
@settings(max_examples=4)
@given(
    lengths=st.lists(st.integers(1, 60), min_size=4, max_size=12),
    batch_tokens=st.integers(1, 200),
    max_length=st.sampled_from([512, 9]),
)
def test_batching_changes_nothing(
    save_small_model, kind, positions, lengths, batch_tokens, max_length
):
    directory = save_small_model(kind, seed=hash((*lengths, batch_tokens)))  # so it is not cached
    texts = [" ".join((TEXTS[1].split() * 10)[:length]) for length in [*lengths, 60]]
    step = kg.BertCLSStacker(directory, max_length, precision="float32", batch_tokens=batch_tokens)
    plain = load_plainly(directory)
    expected = [plain(text, min(max_length, positions))[:, 0] for text in texts]
    np.testing.assert_allclose(feature(step, texts), expected, atol=3e-3)


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        (None, lambda tokens: tokens.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda tokens: tokens[0]),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
        ({"pooling_mode": "weightedmean"}, lambda tokens: np.arange(1, len(tokens) + 1) @ tokens),
        (
            {"pooling_mode_max_tokens": True, "pooling_mode_mean_sqrt_len_tokens": True},
            lambda tokens: np.append(tokens.max(0), tokens.sum(0) / len(tokens) ** 0.5),
        ),
    ],
)
def test_follows_the_models_own_pooling(save_small_model, config, pool):
    directory = save_small_model()
    if config:
        describe_modules(directory, Pooling=config)
    plain = load_plainly(directory)
    expected = [unit(pool(plain(text, 40)[-1])) for text in TEXTS]
    vectors = feature(kg.SentenceEmbedder(directory, precision="float32"))
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


@pytest.mark.parametrize("use_residual", [False, True])
def test_runs_the_models_dense_layer(save_small_model, use_residual):
    directory = save_small_model()
    dense = {"in_features": 16, "out_features": 16, "use_residual": use_residual}
    dense["activation_function"] = "torch.nn.modules.activation.Tanh"
    describe_modules(directory, Pooling={"pooling_mode": "cls"}, Dense=dense)
    weight, bias = torch.randn(16, 16) / 4, torch.randn(16)
    save_file({"linear.weight": weight, "linear.bias": bias}, directory / "Dense/model.safetensors")
    plain = load_plainly(directory)
    inputs = [plain(text, 40)[-1, 0] for text in TEXTS]
    expected = [unit(np.tanh(weight.numpy() @ x + bias.numpy()) + use_residual * x) for x in inputs]
    vectors = feature(kg.SentenceEmbedder(directory, precision="float32"))
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_adds_the_models_default_prompt(save_small_model):
    directory = save_small_model()
    describe_modules(directory, Pooling={"pooling_mode": "mean"})
    config = {"prompts": {"document": "the bond "}, "default_prompt_name": "document"}
    (directory / "config_sentence_transformers.json").write_text(json.dumps(config))
    expected = unit(load_plainly(directory)("the bond a dog")[-1].mean(0))
    vectors = feature(kg.SentenceEmbedder(directory, precision="float32"), ["a dog"])
    np.testing.assert_allclose(vectors[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("has_modules", "max_length", "expected_length"),
    [(True, None, 600), (True, 20, 20), (False, None, 512)],
)
def test_reads_the_models_own_length(save_small_model, has_modules, max_length, expected_length):
    directory = save_small_model(max_position_embeddings=700)
    if has_modules:
        describe_modules(directory, Pooling={"pooling_mode": "mean"})
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory, model_max_length=600)
    tokenizer.save_pretrained(directory)
    text = "dog " * 510 + "bond " * 300
    expected = unit(load_plainly(directory)(text, expected_length)[-1].mean(0))
    vectors = feature(kg.SentenceEmbedder(directory, max_length, precision="float32"), [text])
    np.testing.assert_allclose(vectors[0], expected, atol=1e-4)


def test_a_left_to_right_model_gives_the_mean_of_its_tokens(save_small_model):
    directory = save_small_model("llama")
    config = json.loads((directory / "config.json").read_text())
    config["architectures"] = ["LlamaForCausalLM"]
    (directory / "config.json").write_text(json.dumps(config))
    plain = load_plainly(directory)
    expected = [unit(plain(text, 40)[-1].mean(0)) for text in TEXTS]
    vectors = feature(kg.SentenceEmbedder(directory, precision="float32"))
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_a_changed_directory_is_encoded_again(save_small_model, capsys):
    directory = save_small_model(seed=1000)  # which no other test has cached
    step = kg.SentenceEmbedder(directory)
    first = feature(step)
    assert "0/4" in capsys.readouterr().err
    np.testing.assert_array_equal(feature(step), first)
    assert capsys.readouterr() == ("", "")
    save_small_model(directory=directory, seed=1)
    with pytest.raises(OSError, match="has changed since the fit"):
        step.transform(graph_of(TEXTS)).features["sentence"]
    assert not np.allclose(feature(step), first, atol=0.1)


def test_a_directory_is_identified_by_its_model_files(save_small_model, tmp_path):
    directory = save_small_model()
    step = kg.SentenceEmbedder(directory)
    expected = feature(step)
    copy = shutil.copytree(directory, tmp_path / "copy", copy_function=shutil.copyfile)
    (copy / "README.md").write_text("Notes do not change the model.")
    found = step.set_params(model=copy).transform(graph_of(TEXTS)).features["sentence"]
    np.testing.assert_array_equal(found, expected)


def test_leaves_no_trace(capfd, caplog):
    before = torch.get_rng_state(), transformers.logging.get_verbosity()
    step = kg.BertCLSStacker("distilbert/distilbert-base-uncased", verbose=False)
    assert feature(step, ["quietly"]).shape == (1, 6, 768)
    assert feature(kg.SentenceEmbedder(verbose=False), ["quietly"]).shape == (1, 384)
    assert capfd.readouterr() == ("", "")
    assert not [record for record in caplog.records if record.levelname != "INFO"]
    assert torch.equal(torch.get_rng_state(), before[0])
    assert transformers.logging.get_verbosity() == before[1]
    assert len(pickle.dumps(step)) < 500


PREDICT_THEN_READ = """
import os, pickle, sys
pipeline, graph, expected = pickle.load(sys.stdin.buffer)
result = pipeline.transform(graph)
assert not os.path.exists(os.environ["KGCOMPLETE_CACHE"])
assert "huggingface_hub" not in sys.modules
os.environ["KGCOMPLETE_CACHE"] = sys.argv[1]
assert (result.features["sentence"] == expected).all()
pipeline[-1].set_params(revision=pipeline[-1].revision_)
assert (pipeline.fit_transform(graph).features["sentence"] == expected).all()
assert not {"transformers", "hanlp", "sentence_transformers"} & set(sys.modules)
"""


def test_transform_needs_no_cache_and_a_warm_cache_no_model(tmp_path):
    pipeline = make_pipeline(kg.DescriptionCleaner(), kg.SentenceEmbedder())
    graph = graph_of([*TEXTS, CHINESE[0]])
    expected = pipeline.fit_transform(graph).features["sentence"]
    empty = {"KGCOMPLETE_CACHE": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "hub")}
    subprocess.run(
        [sys.executable, "-c", PREDICT_THEN_READ, os.environ["KGCOMPLETE_CACHE"]],
        input=pickle.dumps((pipeline, graph, expected)),
        env={**os.environ, **empty, "HF_HUB_OFFLINE": "1"},
        check=True,
    )


@pytest.mark.parametrize(
    ("step", "texts", "script", "language"),
    [
        (kg.BertCLSStacker(), CHINESE + TEXTS[:2], "Chinese", "zh"),
        (kg.SentenceEmbedder(), CHINESE * 4 + [None] * 30, "Chinese", "zh"),
        (kg.SentenceEmbedder(), ["Москва — столица России."], "Cyrillic", "multilingual"),
        (kg.SentenceEmbedder(), ["東京は日本の首都です。"], "Japanese", "multilingual"),
    ],
)
def test_an_english_encoder_refuses_other_scripts(step, texts, script, language):
    message = rf'mostly in {script}.*cannot read.*model=.*make_completer\(language="{language}"\)'
    with pytest.raises(ValueError, match=message):
        step.fit(graph_of(texts))


def test_a_few_foreign_descriptions_stop_nothing():
    step = kg.SentenceEmbedder()
    assert len(feature(step, TEXTS + CHINESE)) == 8
    assert len(step.transform(graph_of(CHINESE)).features["sentence"]) == 3
    named = kg.KnowledgeGraph(
        [(word, "in", "text") for word in TEXTS[0].split()], {"a": CHINESE[0]}
    )
    assert step.fit(named).has_input_


def test_a_multilingual_encoder_accepts_them():
    step = kg.BertCLSStacker("google-bert/bert-base-multilingual-cased")
    assert step.fit(graph_of(CHINESE)).has_input_
    assert step.fit(graph_of(["กรุงเทพมหานครเป็นเมืองหลวง"])).has_input_
