import mmap
import os
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import joblib
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from joblib.externals.loky import get_reusable_executor
from toy_graphs import quick

import kgcomplete as kg
from kgcomplete.text import TextCache
from kgcomplete.text._cache import _stacking

TEXTS = [f"text {number}" for number in range(40)]


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("KGCOMPLETE_CACHE", str(tmp_path))
    return tmp_path / "text"


def vector(text):
    return np.random.default_rng(list(text.encode(errors="surrogatepass"))).random((2, 40))


class Encoder:
    def __init__(self, interrupt_after=None):
        self.seen = []
        self.interrupt_after = interrupt_after

    def __call__(self, texts):
        for start in range(0, len(texts), 10):
            if len(self.seen) == self.interrupt_after:
                raise KeyboardInterrupt
            batch = texts[start : start + 10][::-1]
            self.seen += batch
            yield batch, [vector(text) for text in batch]


def assert_gives_right_values(encoder, texts=TEXTS, **settings):
    values = TextCache("test", settings).arrays(texts, encoder)
    np.testing.assert_array_equal(values, [vector(text) for text in texts])


@given(st.lists(st.lists(st.text(max_size=2) | st.sampled_from(["\ud800", "\x00"])), max_size=4))
def test_each_distinct_text_is_computed_once(directory, calls):
    for path in directory.glob("*.sqlite"):
        path.unlink()
    encoder = Encoder()
    for texts in calls:
        assert_gives_right_values(encoder, texts)
    assert sorted(encoder.seen) == sorted({text for texts in calls for text in texts})


def test_settings_are_part_of_the_key():
    encoder = Encoder()
    for length in [1, 2, 1]:
        assert_gives_right_values(encoder, length=length)
    assert len(encoder.seen) == 2 * len(TEXTS)


def test_first_and_cached_objects_are_identical():
    def parse(texts):
        yield texts, [{"words": tuple(text.split())} for text in texts]

    texts = ["a b", "字", "a b"]
    first = TextCache("parse", {}).objects(texts, parse).tolist()
    assert first == [{"words": ["a", "b"]}, {"words": ["字"]}, {"words": ["a", "b"]}]
    assert TextCache("parse", {}).objects(texts, compute=None).tolist() == first


def test_concurrent_callers_share_the_work():
    encoder = Encoder()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: assert_gives_right_values(encoder, TEXTS[start:]), range(8)))
    assert sorted(encoder.seen) == sorted(TEXTS)


def test_an_interrupt_loses_no_encoded_text():
    interrupted, resumed = Encoder(interrupt_after=20), Encoder()
    with pytest.raises(KeyboardInterrupt):
        assert_gives_right_values(interrupted)
    assert_gives_right_values(resumed)
    assert sorted(interrupted.seen + resumed.seen) == sorted(TEXTS)


def test_only_a_damaged_entry_is_recomputed(directory):
    assert_gives_right_values(Encoder())
    (path,) = directory.glob("*.sqlite")
    path.write_bytes(path.read_bytes().replace(vector("text 7").tobytes()[:8], b"damaged!"))
    encoder = Encoder()
    assert_gives_right_values(encoder)
    assert_gives_right_values(encoder)
    assert encoder.seen == ["text 7"]


@given(
    offset=st.integers(0, 110) | st.integers(3900, 4200) | st.integers(0, 40_000),
    junk=st.binary(min_size=1, max_size=20) | st.none(),
)
@example(offset=4020, junk=b"\x80")
@example(offset=4024, junk=b"x")
@example(offset=18, junk=b"\x09")
def test_a_damaged_file_heals(directory, offset, junk):
    for path in directory.glob("*.sqlite"):
        path.unlink()
    assert_gives_right_values(Encoder())
    (path,) = directory.glob("*.sqlite")
    intact = path.read_bytes()
    path.write_bytes(intact[:offset] + (junk + intact[offset + len(junk) :] if junk else b""))
    assert_gives_right_values(Encoder())
    assert_gives_right_values(Encoder(), [*TEXTS, "new"])
    assert_gives_right_values(Encoder(), [*TEXTS, "new"])
    assert_gives_right_values(None, [*TEXTS, "new"])


def test_a_full_disk_is_named_and_loses_nothing(directory, monkeypatch):
    connect = sqlite3.connect

    def connect_to_small_disk(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 7")
        return database

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_to_small_disk)
        with pytest.raises(OSError, match=r"disk is full.*KGCOMPLETE_CACHE"):
            assert_gives_right_values(Encoder())
    with closing(connect(next(directory.glob("*.sqlite")))) as database:
        (n_saved,) = database.execute("SELECT count(*) FROM entries").fetchone()
    encoder = Encoder()
    assert_gives_right_values(encoder)
    assert 0 < len(encoder.seen) == len(TEXTS) - n_saved < len(TEXTS)


def test_an_unusable_directory_is_named(directory):
    directory.write_text("a file is in the way")
    with pytest.raises(OSError, match=r"Cannot use the text cache.*KGCOMPLETE_CACHE"):
        assert_gives_right_values(Encoder())


def test_progress_shows_only_while_there_is_work(capsys):
    cache = TextCache("test", {}, verbose=True)
    cache.arrays(TEXTS, Encoder())
    shown = capsys.readouterr()
    assert "0/40 [00:" in shown.err
    assert not shown.out
    cache.arrays(TEXTS, Encoder())
    TextCache("quiet", {}).arrays(TEXTS, Encoder())
    assert capsys.readouterr() == ("", "")


@pytest.fixture
def small_memory(monkeypatch):
    monkeypatch.setattr(_stacking, "_MAX_BYTES_IN_MEMORY", 1000)


def test_a_large_feature_is_mapped_and_leaves_no_file(directory, small_memory):
    assert_gives_right_values(Encoder(), TEXTS + TEXTS[::-3])
    values = TextCache("test", {}).arrays(TEXTS, None)
    assert isinstance(values.base.base.obj, mmap.mmap)
    assert {path.suffix for path in directory.iterdir()} == {".sqlite", ".lock"}
    assert joblib.Parallel(2)(joblib.delayed(np.sum)(values) for _ in range(2))[0] == values.sum()
    get_reusable_executor().shutdown()  # its workers would keep this test's KGCOMPLETE_CACHE


def test_a_model_reads_a_mapped_feature_as_one_in_memory(small_memory):
    rows = [(TEXTS[number], "r", TEXTS[number * 7 % 40]) for number in range(40)]
    graph = kg.KnowledgeGraph(rows)
    mapped = TextCache("test", {}).arrays(TEXTS, Encoder())
    scores = [
        quick().fit(graph.with_feature("layers", values)).decision_function(rows)
        for values in (mapped, np.array(mapped))
    ]
    assert np.array_equal(*scores)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_disk_too_full_for_the_map_is_named(small_memory, monkeypatch):
    with open("/dev/full", "wb", buffering=0) as full:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: full)
        with pytest.raises(OSError, match=r"No space.*KGCOMPLETE_CACHE"):
            assert_gives_right_values(Encoder())


def test_a_job_does_not_wait_for_one_with_other_texts():
    with ThreadPoolExecutor(1) as pool:

        def encode_around_other_job(texts):
            pool.submit(assert_gives_right_values, Encoder(), ["other"]).result(timeout=30)
            yield from Encoder()(texts)

        assert_gives_right_values(encode_around_other_job)
