import gzip
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback_hub import serve_hub

import kgcomplete as kg
from kgcomplete.text import Parse

VECTORS = "cat 1 2\ndog 3 -4.5\ncafé 5 6\n"


def parsed(parses, descriptions=None):
    graph = kg.KnowledgeGraph([(i, "r", 0) for i in range(len(parses))], descriptions)
    values = np.empty(len(parses), dtype=object)
    values[:] = parses
    return graph.with_feature("parse", values)


def word_graph(parses, **settings):
    encoder = kg.ParseGraphEncoder(verbose=False, **settings)
    return encoder.fit_transform(parsed(parses)).features["parse_graph"]


def vectors_of(words, **settings):
    graph = word_graph([Parse(tuple(words), (), ("",) * len(words))], **settings)
    return graph.vectors[graph.tokens]


def tokens_of(graph, entity):
    span = slice(*graph.offsets[entity : entity + 2])
    return [
        (graph.words[token], ["", *graph.labels][tag])
        for token, tag in zip(graph.tokens[span], graph.tags[span], strict=True)
    ]


@pytest.fixture(scope="module")
def vector_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text(VECTORS, encoding="utf-8")
    return path


@st.composite
def random_parses(draw):
    lemmas = draw(st.lists(st.sampled_from(["cat", "Cat", "dog", "eat", "鱼"]), max_size=5))
    tags = [draw(st.sampled_from(["", "ARG0", "PRED"])) for _ in lemmas]
    token = st.integers(0, max(len(lemmas) - 1, 0))
    edge = st.tuples(token, token, st.sampled_from(["ARG0", "BV"]))
    return Parse(tuple(lemmas), tuple(draw(st.lists(edge, max_size=len(lemmas)))), tuple(tags))


@given(st.lists(random_parses(), min_size=1, max_size=5), st.data())
def test_the_graph_holds_exactly_what_the_parses_do(vector_file, parses, data):
    graph = word_graph(parses, word_vectors=vector_file)
    edges = {
        (one.lemmas[head].lower(), label, one.lemmas[dependent].lower())
        for one in parses
        for head, dependent, label in one.edges
    }
    found = [(graph.words[h], graph.labels[label], graph.words[d]) for h, label, d in graph.edges]
    assert found == sorted(edges)
    assert (graph.vectors.shape, graph.vectors.dtype) == ((len(graph.words), 2), np.float32)
    assert {a.dtype.name for a in (graph.edges, graph.tokens, graph.tags, graph.offsets)} == {
        "int64"
    }

    expected = [
        list(zip(map(str.lower, one.lemmas), one.tags, strict=True)) or [("", "")] for one in parses
    ]
    assert [tokens_of(graph, i) for i in range(len(graph))] == expected
    positions = data.draw(st.lists(st.integers(-len(parses), len(parses) - 1)))
    chosen = graph[np.array(positions, dtype=int)]
    assert [tokens_of(chosen, i) for i in range(len(chosen))] == [expected[i] for i in positions]
    assert chosen.words == graph.words


def test_the_encoders_vectors_carry_meaning_and_ignore_the_graph(monkeypatch, tmp_path):
    doctor, physician, granite, rare = vectors_of(["doctor", "physician", "granite", "archaeon"])
    assert doctor.shape == (64,)
    assert doctor @ physician > doctor @ granite + 20
    monkeypatch.setenv("KGCOMPLETE_CACHE", str(tmp_path))
    np.testing.assert_array_equal(vectors_of(["archaeon", "zebra"])[0], rare)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", VECTORS.encode()),
        ("windows.txt", (VECTORS + "\n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("tabs.txt", VECTORS.replace(" ", "\t").encode()),
        ("fasttext.vec", ("3 2\n" + VECTORS).replace("\n", " \n").encode()),
        ("cased.txt", ("Dog 9 9\ncat and 7 7\n" + VECTORS.replace("cat", "Cat")).encode()),
        ("small.txt.gz", gzip.compress(VECTORS.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    found = vectors_of(["cat", "dog", "café"], word_vectors=tmp_path / name)
    assert found.tolist() == [[1, 2], [3, -4.5], [5, 6]]


def test_the_glove_archive_by_path_and_from_the_hub(tmp_path, monkeypatch, capsys):
    path = tmp_path / "repository" / "glove.6B.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        for size in (100, 50):
            archive.writestr(f"glove.6B.{size}d.txt", "cat" + f" {size}" * size)
    assert vectors_of(["cat"], word_vectors=path).tolist() == [[50] * 50]
    with pytest.raises(ValueError, match="none of its files"):
        vectors_of(["cat"], word_vectors=path, n_dimensions=300)

    path.with_name("glove.840B.300d.zip").write_text("not needed")
    encoder = kg.ParseGraphEncoder("glove", n_dimensions=100)
    with serve_hub(monkeypatch, tmp_path) as hub:
        hub.commits["a" * 40] = path.parent
        monkeypatch.setenv("TQDM_POSITION", "-1")  # the hub's client hides bars from a pipe
        graph = encoder.fit_transform(parsed([Parse(("cat",), (), ("",))]))
    assert graph.features["parse_graph"].vectors.tolist() == [[100] * 100]
    assert encoder.revision_ == "a" * 40
    assert "Downloading bytes" in capsys.readouterr().err
    assert not any("840B" in request for request in hub.requests)


def test_unknown_words_get_small_fixed_vectors(vector_file, monkeypatch, tmp_path):
    emu, yak = vectors_of(["emu", "yak"], word_vectors=vector_file)
    assert 0 < np.abs(emu).max() < 1
    assert (emu != yak).all()
    monkeypatch.setenv("KGCOMPLETE_CACHE", str(tmp_path))
    np.testing.assert_array_equal(vectors_of(["yak"], word_vectors=vector_file)[0], yak)


def test_a_changed_file_is_read_again(tmp_path):
    path = tmp_path / "vectors.txt"
    for value in (1, 22):
        path.write_text(f"cat {value} 0")
        assert vectors_of(["cat"], word_vectors=path).tolist() == [[value, 0]]
    graph = parsed([Parse(("cat",), (), ("",))])
    encoder = kg.ParseGraphEncoder(path).fit(graph)
    path.write_text("cat 333 0")
    with pytest.raises(OSError, match="has changed since the fit"):
        encoder.transform(graph).features["parse_graph"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "does not start with a word"),
        ("a.csv", b"cat,1,2\n", "separated by spaces"),
        ("a.txt", b"some plain prose\n", "could not convert"),
        ("a.txt", b"dog 1 2\ncat 1\n", "line 2"),
        ("a.txt", b"dog 1 2\ncat 1 nan\n", "line 2"),
        ("a.bin", b"1 2\ncat \xff\xfe\x80", "utf-8"),
        ("a.gz", gzip.compress(VECTORS.encode(), mtime=0)[:-9], "ended before"),
        ("a.zip", b"cat 1 2", "not a zip"),
    ],
)
def test_broken_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        vectors_of(["cat"], word_vectors=tmp_path / name)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"word_vectors": "GloVe"}, FileNotFoundError, "'encoder', 'glove' or a file"),
        ({"word_vectors": None}, ValueError, "word_vectors must be"),
        ({"word_vectors": "glove", "n_dimensions": 64}, ValueError, "n_dimensions of GloVe"),
        ({"n_dimensions": 0}, ValueError, "n_dimensions"),
        ({"n_dimensions": 1000}, ValueError, "more than the 384"),
    ],
)
def test_bad_settings(settings, error, message):
    with pytest.raises(error, match=message):
        vectors_of(["cat"], **settings)


@pytest.mark.parametrize("word_vectors", ["encoder", "glove"])
def test_chinese_text_needs_other_vectors(word_vectors):
    graph = parsed([Parse(("鱼",), (), ("",))], {0: "人吃鱼。"})
    with pytest.raises(ValueError, match=r"Chinese.*multilingual"):
        kg.ParseGraphEncoder(word_vectors).fit(graph)


def test_a_graph_with_no_parse_is_passed_on():
    graph = kg.KnowledgeGraph([("a", "r", "b")])
    assert kg.ParseGraphEncoder().fit_transform(graph) is graph


def test_a_saved_encoder_builds_the_graph_of_the_requested_entities(vector_file):
    graph = parsed([Parse(("cat",), (), ("",)), Parse(("dog",), (), ("",))])
    encoder = pickle.loads(pickle.dumps(kg.ParseGraphEncoder(vector_file).fit(graph)))
    features = encoder.transform(graph).features
    assert features.rows("parse_graph", np.array([1])).words == ["dog"]
    assert features.rows("parse_graph", np.array([], dtype=int)).vectors.shape == (0, 2)
