import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from loopback import serve
from loopback_hub import serve_hub
from sklearn.base import clone

import kgcomplete as kg
from kgcomplete.text import _semantic_parser
from kgcomplete.text._parsing._hanlp import HanLPParser
from kgcomplete.text._parsing._loading import BUILTIN_DIRECTORY
from kgcomplete.text._parsing._parse import make_parse
from kgcomplete.text._parsing._words import MAX_SENTENCE_CHARACTERS, split_sentences

CHINESE = ["人吃鱼。鱼吃虫。", "猫吃鱼。"]
TWO_SENTENCES = "The doctors wanted to treat the infection. Antibiotics killed the germs."


def graph_of(texts):
    return kg.KnowledgeGraph([(0, "r", len(texts) - 1)], dict(enumerate(texts)))


def parse(texts, **settings):
    parser = kg.SemanticParser(verbose=False, **settings)
    return parser.fit_transform(graph_of(texts)).features["parse"]


def named_edges(one):
    return {
        (one.lemmas[head], label, one.lemmas[dependent]) for head, dependent, label in one.edges
    }


@pytest.fixture(scope="module")
def loaded():
    return HanLPParser("builtin")


def save_chinese_model(tmp_path_factory, has_ud_task=False):
    """Save an untrained model laid out like HanLP's Chinese ones, or its multilingual ones."""
    from hanlp.common.vocab import Vocab
    from hanlp.components.mtl.multi_task_learning import MultiTaskLearning
    from hanlp.components.mtl.tasks.sdp import BiaffineSemanticDependencyParsing
    from hanlp.components.mtl.tasks.tok.tag_tok import TaggingTokenization
    from hanlp.components.mtl.tasks.ud import UniversalDependenciesParsing
    from hanlp.components.parsers.ud.lemma_edit import gen_lemma_rule
    from hanlp.layers.embeddings.contextual_word_embedding import ContextualWordEmbedding
    from transformers import BertConfig, BertModel, BertTokenizer

    encoder, directory = (str(tmp_path_factory.mktemp(name)) for name in ("encoder", "chinese"))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"人吃鱼虫猫。"]
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(encoder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(encoder)

    tasks = {"tok/coarse": TaggingTokenization(), "tok/fine": TaggingTokenization()}
    labels = {"tok/coarse": ("tag", "M"), "tok/fine": ("tag", "S")}
    for name, label in (("sdp/pas", "verb_ARG1"), ("sdp/dm", "ARG1")):
        tasks[name] = BiaffineSemanticDependencyParsing(
            dependencies="tok/fine", n_mlp_arc=4, n_mlp_rel=4, punct=True
        )
        labels[name] = ("rel", label)
    for name, (key, label) in labels.items():
        tasks[name].vocabs[key] = Vocab([label, "B"], pad_token=None, unk_token=label)
        tasks[name].vocabs.lock()
    if has_ud_task:
        tasks["ud"] = task = UniversalDependenciesParsing(
            dependencies="tok/fine", n_mlp_arc=4, n_mlp_rel=4, tree=True
        )
        rules = [gen_lemma_rule("人", f"人{number}") for number in range(30)]
        vocabularies = {"rel": ["nsubj", "obj"]} | dict.fromkeys(["lemma", "pos", "feat"], rules)
        for key, entries in vocabularies.items():
            task.vocabs[key] = Vocab(list(entries), pad_token=None, unk_token=entries[0])
        task.vocabs.lock()
    model = MultiTaskLearning()
    embedding = ContextualWordEmbedding("token", encoder, True, max_sequence_length=512)
    model.config.update(encoder=embedding, task_names=list(tasks), **tasks)
    model.on_config_ready()
    model.model = model.build_model()
    for weight in model.model.decoders.parameters():
        # Every edge is found, and ties give each task its first label.
        torch.nn.init.constant_(weight, 1.0 if weight.ndim != 2 else 0.0)
    model.save(directory)
    return directory


@pytest.fixture(scope="module")
def chinese_model(tmp_path_factory):
    return save_chinese_model(tmp_path_factory)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The address of ``tmp_path`` over HTTP."""
    monkeypatch.setenv("HANLP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve(tmp_path) as (url, _):
        yield url


def test_one_parse_serves_all_three_outputs(monkeypatch):
    [tree] = parse([TWO_SENTENCES], output="syntactic")
    monkeypatch.delattr(_semantic_parser, "HanLPParser")
    [roles] = parse([TWO_SENTENCES], output="roles")
    [semantic] = parse([TWO_SENTENCES])

    lemmas = "the doctor want to treat the infection . antibiotic kill the germ ."
    assert " ".join(tree.lemmas) == lemmas
    assert len(tree.edges) == len(tree.lemmas) - 2
    assert tree.tags[8:] == ("nsubj", "", "det", "obj", "punct")
    assert {("treat", "ARG0", "doctor"), ("kill", "ARG1", "germ")} <= named_edges(roles)
    assert roles.tags[8:] == ("ARG0", "PRED", "ARG1", "ARG1", "")
    assert named_edges(semantic) >= named_edges(tree) | named_edges(roles)
    assert ("treat", "nsubj:xsubj", "doctor") in named_edges(semantic)


def test_lemmas_are_real_words():
    [one] = parse(["The mice were studying viruses that had mutated and starred in films."])
    assert " ".join(one.lemmas) == "the mouse be study virus that have mutate and star in film ."


def test_awkward_texts_are_cut_and_not_lost():
    texts = [
        "",
        "word " * 100_000,
        "x" * 5000,
        "," * 2000,
        "a\nb@en Ã©",
        "\u200b",
        "人吃鱼。",
    ]
    parses = parse(texts)
    assert parses[0].lemmas == ("0",)
    assert len(parses[1].lemmas) == 600
    assert all(one.lemmas and len(one.tags) == len(one.lemmas) for one in parses)
    assert len(parse(texts[1:2], max_characters=50)[0].lemmas) == 10


def test_initials_do_not_end_a_sentence():
    first = "It was written by J. R. R. Tolkien in 1954."
    assert split_sentences(f"{first} It sold well.") == [first, "It sold well."]


@given(st.lists(st.text(max_size=20) | st.sampled_from([". ", "\n\n", "long " * 150])).map("".join))
def test_sentences_are_short_and_lose_nothing(text):
    sentences = split_sentences(text)
    assert all(0 < len(sentence) <= MAX_SENTENCE_CHARACTERS for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


@given(st.text(max_size=40))
def test_any_text_gives_a_tree_over_its_words(loaded, text):
    [(_, [sentences])] = loaded.analyse_texts([text])
    tree = make_parse(sentences, "syntactic")
    dependents = [dependent for _, dependent, _ in tree.edges]
    assert len(set(dependents)) == len(dependents) == len(tree.lemmas) - len(sentences)
    for head, dependent, _ in make_parse(sentences, "semantic").edges:
        assert head != dependent
        assert {head, dependent} <= set(range(len(tree.lemmas)))


@given(st.integers(0, 10_000))
def test_roles_are_the_best_well_formed_tags(seed):
    from itertools import product

    from kgcomplete.text._parsing._roles import RoleDecoder

    tags = ["O", "B-A", "I-A", "B-B", "I-B"]
    scores = torch.randn(1, 3, 3, 5, generator=torch.Generator().manual_seed(seed))
    output = (scores, torch.ones(1, 3, 3, dtype=torch.bool))
    [found] = RoleDecoder(tags, scores.device)(output, None, {"token": ["abc"]}, None)
    well_formed = [
        path
        for path in product(tags, repeat=3)
        if all(b[0] != "I" or a[2:] == b[2:] for a, b in zip(("O", *path), path, strict=False))
    ]
    for rows, spans in zip(scores[0].tolist(), found, strict=True):
        best = max(well_formed, key=lambda p: sum(rows[i][tags.index(p[i])] for i in range(3)))
        path = ["O"] * 3
        for role, begin, end in spans:
            path[begin:end] = [f"B-{role}"] + [f"I-{role}"] * (end - begin - 1)
        assert tuple(path) == best


def test_other_schemes_keep_their_own_edges():
    sentence = {
        "tok": ["大", "猫", "想", "吃", "鱼"],
        "dep": [[2, "amod"], [3, "nsubj"], [0, "root"], [3, "ccomp"], [4, "dobj"]],
        "sdp": [[], [[3, "Aft"], [4, "Agt"]], [[0, "Root"]], [[3, "dCont"]], [[4, "Pat"]]],
        "srl": [
            [["大猫", "ARG0", 0, 2], ["想", "PRED", 2, 3], ["吃鱼", "ARG1", 3, 5]],
            [["吃", "PRED", 3, 4], ["鱼", "ARG2", 4, 5]],
        ],
    }
    semantic, roles = (make_parse([sentence], output) for output in ("semantic", "roles"))
    assert semantic.lemmas == tuple(sentence["tok"])
    assert semantic.edges == ((2, 1, "Aft"), (3, 1, "Agt"), (2, 3, "dCont"), (3, 4, "Pat"))
    assert semantic.tags == ("", "Aft", "", "dCont", "Pat")
    assert roles.edges == ((2, 1, "ARG0"), (2, 3, "ARG1"), (3, 4, "ARG2"))
    assert roles.tags == ("ARG0", "ARG0", "PRED", "PRED", "ARG2")


def test_a_directory_with_its_own_tokenizer(chinese_model):
    first, _ = parse(CHINESE, model=chinese_model)
    assert first.lemmas == tuple(CHINESE[0])
    assert {label for _, _, label in first.edges} == {"ARG1"}
    assert all(head // 4 == dependent // 4 for head, dependent, _ in first.edges)
    for texts in (CHINESE, ["虫吃虫。"]):  # cached, and not
        with pytest.raises(ValueError, match=r"'srl'.*\['semantic'\]"):
            parse(texts, model=chinese_model, output="roles")


def test_the_ud_task_gives_the_tree_and_the_lemmas(tmp_path_factory):
    model = save_chinese_model(tmp_path_factory, has_ud_task=True)
    [tree] = parse(["人吃鱼"], model=model, output="syntactic")
    assert [lemma[0] for lemma in tree.lemmas] == list("人吃鱼")
    assert all(len(lemma) > 1 for lemma in tree.lemmas)  # every rule adds a suffix
    assert [label for _, _, label in tree.edges] == ["nsubj", "nsubj"]


def copy_model(source, target, transformer, **settings):
    """Copy a model with other settings, and return the directory of its original encoder."""
    config = json.loads((shutil.copytree(source, target) / "config.json").read_text())
    original, config["encoder"]["transformer"] = config["encoder"]["transformer"], transformer
    (target / "config.json").write_text(json.dumps(config | settings))
    return Path(original)


def test_a_directory_with_its_tokenizer_and_character_table_needs_no_network(
    chinese_model, tmp_path, monkeypatch
):
    from hanlp.utils import io_util

    # HanLP reads HANLP_HOME once, for this default.
    defaults = (str(tmp_path / "home"), *io_util.get_resource.__defaults__[1:])
    monkeypatch.setattr(io_util.get_resource, "__defaults__", defaults)
    model = tmp_path / "model"
    with serve(tmp_path) as (url, requested), serve_hub(monkeypatch, tmp_path) as hub:
        classpath = "hanlp.common.transform.NormalizeCharacter"
        table = {"classpath": classpath, "mapper": f"{url}/table.json", "src": "token"}
        shutil.copytree(
            copy_model(chinese_model, model, "test/model", transform=table), model / "encoder"
        )
        with pytest.raises(OSError, match=r"Could not download .*table\.json.*save the file as"):
            parse(["猫吃虫"], model=model)
        requested.clear()
        (model / "table.json").write_text("{}")
        assert parse(["猫吃虫"], model=model)[0].lemmas == tuple("猫吃虫")
    assert requested == hub.requests == []


def test_the_commit_of_a_frozen_encoder_is_recorded(chinese_model, tmp_path, monkeypatch):
    model = tmp_path / "model"
    encoder = copy_model(chinese_model, model, "test/model")
    config = json.loads((model / "config.json").read_text())
    config["encoder"]["trainable"] = False
    (model / "config.json").write_text(json.dumps(config))
    graph = graph_of(CHINESE)
    with serve_hub(monkeypatch, tmp_path) as hub:
        hub.commits["a" * 40] = encoder
        parser = kg.SemanticParser(model, verbose=False).fit(graph)
        hub.commits["b" * 40] = encoder
        assert kg.SemanticParser(model, revision="main").fit(graph).encoder_revision_ == "b" * 40
        assert parser.transform(graph).features["parse"][1].lemmas == tuple(CHINESE[1])
    assert any("a" * 40 in request for request in hub.requests)
    assert not any("b" * 40 in request for request in hub.requests)


def test_a_model_is_downloaded_once(chinese_model, server, tmp_path):
    directory = shutil.copytree(chinese_model, tmp_path / "model")
    archive = shutil.make_archive(directory, "zip", tmp_path, "model")
    assert parse(["猫吃虫"], model=f"{server}/model.zip")[0].lemmas == tuple("猫吃虫")
    os.remove(archive)
    assert parse(["猫吃猫"], model=f"{server}/model.zip")[0].lemmas == tuple("猫吃猫")


def test_a_failed_download_names_its_cause(server):
    with pytest.raises(OSError, match=r"Could not download .*404"):
        parse(["Dogs bark."], model=f"{server}/absent.zip")


def test_a_checkpoint_that_lacks_weights_is_refused(tmp_path):
    directory = shutil.copytree(BUILTIN_DIRECTORY, tmp_path / "copy")
    torch.save({}, directory / "model.pt")
    with pytest.raises(OSError, match=r"model\.pt lacks \d+ weights"):
        parse(["Dogs bark."], model=directory)


def test_chinese_text_needs_another_model():
    with pytest.raises(ValueError, match=r'Chinese.*model="CLOSE_TOK'):
        parse(CHINESE)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"output": "dm"}, ValueError, "output must be one of"),
        ({"max_characters": 0}, ValueError, "max_characters"),
        ({"model": None}, ValueError, "model must be"),
        ({"device": "abacus"}, ValueError, "device='abacus'"),
        ({"model": "EN_TOK_LEM_POS_MODERNBERT"}, OSError, "Close names: EN_TOK_LEM_POS_NER"),
    ],
)
def test_bad_settings(settings, error, message):
    with pytest.raises(error, match=message):
        parse(["Dogs bark."], **settings)


def test_a_fitted_parser_is_saved_and_cloned():
    graph = graph_of([TWO_SENTENCES, "Dogs bark."])
    parser = kg.SemanticParser(output="roles", verbose=False)
    expected = clone(parser).fit_transform(graph).features["parse"]
    restored = pickle.loads(pickle.dumps(parser.fit(graph)))
    assert restored.transform(graph).features.rows("parse", np.array([1]))[0] == expected[1]


def test_parsing_leaves_the_process_as_it_was():
    script = """
import os, random, numpy, torch, transformers.modeling_utils, kgcomplete as kg
step = kg.SemanticParser(verbose=False)
def state():
    numbers = torch.get_rng_state().tolist(), numpy.random.get_state()[1].tolist()
    return dict(os.environ), numbers, random.getstate()
before = state()
graph = step.fit_transform([("A text that no other test parses", "r", "b")])
assert len(graph.features["parse"][0].lemmas) == 7
assert state() == before
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_shipped_model_is_small():
    assert sum(path.stat().st_size for path in BUILTIN_DIRECTORY.iterdir()) < 10_000_000
