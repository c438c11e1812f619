import hashlib

import pytest
from loopback import serve

import kgcomplete as kg
from kgcomplete.datasets._fetch import BENCHMARKS


def test_umls_is_pykeens_split_with_a_description_for_each_type():
    from pykeen.datasets import umls

    splits = kg.load_umls()
    paths = umls.UMLS_TRAIN_PATH, umls.UMLS_VALIDATE_PATH, umls.UMLS_TEST_PATH
    for part, path in zip(["train", "valid", "test"], paths, strict=True):
        assert list(splits[part]) == [tuple(line.split()) for line in path.read_text().splitlines()]
    assert splits.train.entities["description"].replace("", None).nunique() == 135


# One entity and one relation in the layout of each of the sources' files.
SAMPLES = {
    "train": "007\tr\tb\r\n",
    "valid": "b\tr\t007\r\n",
    "test": "007\tr\t007\r\n",
    "valid_negatives": "b\tr\tb\n",
    "test_negatives": "b\tr\tb\n",
    "names": "007\tBond\nunused\tNobody\n",
    "descriptions": '007\tA "spy",  in\tfilms.\n',
    "glosses": '007\tBond, A "spy", in films.\n',
    "sentences": '007\tBond -- A \\"spy\\",\\nin films.\n',
    "relations": "r\tknows\n",
}


def publish(name, directory, monkeypatch):
    """Put the samples at the benchmark's paths, and pin their hashes in place of the real ones."""
    for role, (path, _) in BENCHMARKS[name].items():
        is_json = path.endswith(".json")
        content = '{"r": {"label": "knows", "description": ""}}' if is_json else SAMPLES[role]
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content.encode())
        sha256 = hashlib.sha256(content.encode()).hexdigest()
        monkeypatch.setitem(BENCHMARKS[name], role, [path, sha256])


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_is_downloaded_once(name, tmp_path, monkeypatch):
    publish(name, tmp_path, monkeypatch)
    with serve(tmp_path) as (url, requested):
        for _ in range(2):
            splits = kg.fetch_benchmark(name, data_home=tmp_path / "home", mirror=url)
    assert sorted(requested) == sorted(f"/{path}" for path, _ in BENCHMARKS[name].values())
    assert (list(splits.train), list(splits.valid)) == ([("007", "r", "b")], [("b", "r", "007")])
    assert splits.test.entities.to_numpy().tolist() == [["Bond", 'A "spy", in films.'], ["b", ""]]
    assert splits.test.relations["name"].tolist() == ["knows"]
    assert ("test_labelled" in splits) == (name == "codex-s")


def test_damaged_wrong_and_missing_files(tmp_path, monkeypatch):
    publish("umls", tmp_path, monkeypatch)
    monkeypatch.setenv("KGCOMPLETE_CACHE", str(tmp_path / "cache"))
    cached = tmp_path / "cache/benchmarks/umls/downloads/train"
    served = tmp_path / BENCHMARKS["umls"]["train"][0]
    with serve(tmp_path) as (url, _):
        kg.fetch_benchmark("umls", mirror=url)
        cached.write_text("x\tr\ty\n")
        assert list(kg.fetch_benchmark("UMLS", mirror=url).train) == [("007", "r", "b")]
        cached.unlink()
        served.write_text("x\tr\ty\n")
        with pytest.raises(OSError, match="SHA-256 differs"):
            kg.fetch_benchmark("umls", mirror=url)
        assert not cached.exists()
        served.unlink()
        with pytest.raises(OSError, match="Could not download"):
            kg.fetch_benchmark("umls", mirror=url)
        with pytest.raises(ValueError, match="must be one of"):
            kg.fetch_benchmark("yago", mirror=url)
